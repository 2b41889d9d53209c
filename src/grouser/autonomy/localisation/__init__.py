"""Where the rover believes that it is."""
