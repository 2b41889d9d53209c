"""Truth in, messages out: cameras, the IMU and the encoders."""
