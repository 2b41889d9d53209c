"""Picking things up with an arm, and setting them down."""
