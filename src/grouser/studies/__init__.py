"""Test rigs, calibration, sweeps and datasets."""
