"""The rover in ROS 2 messages, for DDS and for recordings. None of it needs ROS to be installed."""
