"""How the rover reaches other processes: shared memory, ROS 2 and the delayed radio link."""
