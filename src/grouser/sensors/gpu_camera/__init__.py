"""A camera whose lens and chip are on the GPU too, so that only its 8-bit picture comes back."""
