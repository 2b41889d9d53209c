"""Faults: their keys, the parts that they fit, their conditions, and when they begin and end."""
