"""Test rigs for a single wheel and for a whole wheeled rover."""
