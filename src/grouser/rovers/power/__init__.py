"""A rover's battery, panels, loads and thermal nodes: their keys, and their figures."""
