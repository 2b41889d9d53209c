"""What the pilot remembers of the ground."""
