"""From pictures to the shape of the ground."""
