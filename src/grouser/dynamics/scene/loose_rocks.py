"""Decides when a seeded rock breaks loose from the soil, and makes it a free body.

The soil holds a rock by friction under it and by Rankine's passive thrust on its buried part. A rock that a rover
pushes sideways harder than that becomes a free body, which rises out of its bed as it moves away.
"""

import functools
import math

import numpy as np

from grouser.dynamics.scene.rigid_objects import RigidObject, principal_frame, solid_properties
from grouser.support.arrays import Floats, Record
from grouser.support.jit import kernel
from grouser.support.vectors import length
from grouser.world.terrain.obstacles import PlacedObject
from grouser.world.terrain.rocks import rock_shapes

ROCK_DENSITY = 2900.0  # kg/m³; assumed, as for a vesicular basalt
_BURIED = 0.3  # of a rock's vertical scale, as `rock_shapes` has it
_MEAN_VOLUME = 0.3  # of the rock shapes, at unit scale


@kernel
def passive_resistance(soil: Record, rock: Record) -> float:
    """Rankine's thrust on the buried part of a rock, D (½ γ Kp d² + 2 c √Kp d) for a depth d."""
    depth = _BURIED * length((rock.matrix[2], rock.matrix[5], rock.matrix[8]))
    return float(
        rock.diameter
        * (0.5 * soil.unit_weight * (soil.passive * depth) ** 2 + 2 * soil.cohesion * soil.passive * depth)
    )


@kernel
def breaks_loose(soil: Record, rock: Record, force: Floats, gravity: float) -> bool:
    """Whether a push is more than the soil holds, by friction under the rock and passive pressure before it.

    `force` is that on the rover.
    """
    volume = _MEAN_VOLUME * rock.diameter**2 * length((rock.matrix[2], rock.matrix[5], rock.matrix[8]))
    load = ROCK_DENSITY * volume * gravity + max(force[2], 0.0)
    return bool(math.hypot(force[0], force[1]) > soil.friction * load + passive_resistance(soil, rock))


@functools.cache
def shape_properties() -> list[tuple[float, Floats, Floats]]:
    """The `solid_properties` of each rock shape."""
    return [solid_properties([shape]) for shape in rock_shapes()]


def rock_object(rock: Record, soil: Record, gravity: float) -> tuple[RigidObject, Floats]:
    """The body of a seeded rock, and its pose X_WB."""
    matrix = rock["matrix"].reshape(3, 3)
    points = rock_shapes()[rock["shape"]] @ matrix.T
    volume, center, inertia = shape_properties()[rock["shape"]]
    center, spread = matrix @ center, matrix @ (np.trace(inertia) / 2 * np.eye(3) - inertia) @ matrix.T
    moments, X_OB = principal_frame(center, np.trace(spread) * np.eye(3) - spread)
    R_BO, mass = X_OB[:3, :3].T, ROCK_DENSITY * volume * abs(np.linalg.det(matrix))
    fields = {name: rock[name] for name in ("shape", "key", "diameter", "reach")}
    fields |= {"position": -R_BO @ center, "matrix": (R_BO @ matrix).ravel()}
    placed = PlacedObject("rock", "loose rock", ((points - center) @ R_BO.T,), fields=fields)
    X_WB = X_OB.copy()
    X_WB[:3, 3] += rock["position"]
    body = {"bed": X_WB[:2, 3], "embedded": 1.0, "hold": passive_resistance(soil, rock) / (mass * gravity)}
    return RigidObject(placed, mass, mass * moments, np.eye(4), placed.pieces[0], body), X_WB
