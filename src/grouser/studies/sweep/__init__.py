"""Sweeps: many runs of one scenario, over grids and seeded distributions of its keys."""
