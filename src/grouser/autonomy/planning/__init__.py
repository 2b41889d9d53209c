"""From maps to routes."""
