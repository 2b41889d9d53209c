"""Onboard software for a Tumbleweed."""
