"""Notices failed wheels and cameras from the rover's own readings, and makes do without them."""
