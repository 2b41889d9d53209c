"""What onboard software sees: `Rover` and its messages."""
