"""A rover's devices, which turn the true state into messages: cameras, the IMU, encoders, lidars and users' own."""
