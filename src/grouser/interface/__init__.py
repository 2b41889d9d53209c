"""What onboard software sees: the Rover protocol and its messages."""
