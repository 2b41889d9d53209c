"""Planets, the Sun, soil and the one ground."""
