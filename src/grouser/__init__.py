"""Grouser: a planetary rover simulator with soft soil and stereo cameras that needs no GPU."""

__version__ = "0.1.0"
