"""The Tumbleweed's own studies: its drop rig and fit, and its chart in a sweep."""
