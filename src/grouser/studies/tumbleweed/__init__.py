"""The Tumbleweed's own studies: its drop rig and fit, its benchmark, and its chart in a sweep."""
