"""Scaffolding that the benchmarks of this folder share."""
