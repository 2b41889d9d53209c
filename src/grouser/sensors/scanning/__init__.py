"""Casts a lidar's rays, millions a second: against a cache of the ground, and against solids fan by fan."""
