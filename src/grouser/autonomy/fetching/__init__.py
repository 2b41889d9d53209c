"""Finding objects by camera, and bringing them to a base."""
