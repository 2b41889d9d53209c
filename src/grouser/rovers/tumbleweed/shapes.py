"""The shapes that a Tumbleweed takes to brake and to steer, as its leg motors' positions."""

import math

import numpy as np

from grouser.rovers.tumbleweed.figures import Tumbleweed
from grouser.support.arrays import Floats

MAX_LEAN = 0.25  # of the radius
_TETRAHEDRON = np.array([[0, 0, 1], [0.943, 0, -0.333], [-0.471, 0.816, -0.333], [-0.471, -0.816, -0.333]])
_STEERING_GAIN = 10.0  # leans for each radian of error; assumed


def braced(rover: Tumbleweed) -> Floats:
    """A caltrop: four legs stay out and catch the ground, and the rest draw in, which gives the wind less to push."""
    positions = np.full(len(rover.directions), rover.shortest - rover.radius)
    positions[(rover.directions @ _TETRAHEDRON.T).argmax(axis=0)] = 0.0
    return positions


def leaning(rover: Tumbleweed, lean_B: Floats) -> Floats:
    """Leg positions that put the tips on a sphere centred behind the hub, so that it rolls toward `lean_B`.

    The lean is in the chassis frame, and a length of 1 is the most. A lean of k radii pulls as a slope of k does.
    """
    lean = lean_B / max(float(np.linalg.norm(lean_B)), 1.0)
    travel = -rover.radius * MAX_LEAN * rover.directions @ lean
    travel -= max(travel.max() - (rover.longest - rover.radius), 0.0)
    return np.maximum(travel, rover.shortest - rover.radius)


def lean_to_steer(rover: Tumbleweed, velocity: Floats, heading: float) -> Floats:
    """The lean, in the world, that turns its travel toward a heading.

    From rest it leans that way. Once it rolls it leans only to the side, along the axis of its spin, for then the legs
    hardly have to move; a lean along the track would need every leg to go in and out on every turn.
    """
    wanted = np.array([math.cos(heading), math.sin(heading), 0.0])
    speed = math.hypot(velocity[0], velocity[1])
    if speed < 1e-6:
        return wanted
    left = np.array([-velocity[1], velocity[0], 0.0]) / speed
    error = math.remainder(heading - math.atan2(velocity[1], velocity[0]), math.tau)
    rolling = min(MAX_LEAN * speed / rover.motor_speed, 1.0) ** 2
    return (1 - rolling) * wanted + rolling * min(max(_STEERING_GAIN * error, -1.0), 1.0) * left
