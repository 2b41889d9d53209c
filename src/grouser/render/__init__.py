"""Draws the ground, rocks, objects and rovers: on the processor, or with `gpu/` on a GPU."""
