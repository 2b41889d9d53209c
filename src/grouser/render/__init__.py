"""A rasteriser that needs no GPU: the ground, rocks, placed objects and the rover, in sunlight."""
