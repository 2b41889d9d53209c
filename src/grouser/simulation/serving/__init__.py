"""A simulation that hands its rover to other processes."""
