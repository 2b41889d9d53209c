"""Plans on an orbital map: the way, and with a battery also the time."""
