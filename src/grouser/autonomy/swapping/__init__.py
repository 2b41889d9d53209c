"""Puts a user's planner, localiser or follower, or a stand-in from the simulation, in place of the pilot's own."""
