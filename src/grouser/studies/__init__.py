"""Test rigs, calibration and benchmarks."""
