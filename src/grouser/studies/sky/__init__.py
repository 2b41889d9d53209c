"""The Sun and the Earth against the skyline: at one place over time, and as maps of a site."""
