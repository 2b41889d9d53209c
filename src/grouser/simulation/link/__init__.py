"""The link between each rover and its operator: its geometry, the radio on board, and the ground station behind it."""
