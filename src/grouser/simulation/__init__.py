"""Scenarios, the Simulation that runs them, and the ways to drive one."""
