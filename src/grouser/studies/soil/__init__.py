"""Comparing soils with measurements, and fitting them."""
