"""`grouser dataset`: a rover's pictures, lidar and IMU with their truth, in the layouts of public datasets."""
