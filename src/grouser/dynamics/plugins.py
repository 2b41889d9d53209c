"""Users' own wheel force laws and collision detectors, called from Python in the middle of every step."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from grouser.dynamics.collisions import MAX_CONTACTS, PLUG_IN
from grouser.dynamics.engine import Engine
from grouser.dynamics.stress import Reaction
from grouser.dynamics.wheels import set_reaction
from grouser.rovers.description import Wheel
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name

_SLOWEST_SLIDE = 1e-4  # m/s: a floor under the speed that a tangential force is divided by


@dataclass(frozen=True, eq=False)
class WheelState:
    """What a `wheel_force` plug-in is given."""

    wheel: Wheel
    """The wheel."""
    time: float
    """The simulated time."""
    position: Floats
    """Its deepest point, in the world."""
    normal: Floats
    """The ground's normal there."""
    sinkage: float
    """Its depth in the ground."""
    forward_speed: float
    """The hub's speed along the ground."""
    side_speed: float
    """The hub's speed to the left."""
    normal_speed: float
    """The hub's speed out of the ground."""
    spin: float
    """The angular speed, positive when rolling forward."""
    slip: float
    """The slip ratio, from −1 to 1."""


@dataclass(frozen=True)
class WheelForce:
    """What a `wheel_force` plug-in returns: the ground's action on the wheel."""

    load: float
    """The force out of the ground."""
    pull: float = 0.0
    """The forward force."""
    side: float = 0.0
    """The force to the left."""
    torque: float | None = None
    """The torque against forward spin; by default, `pull` times the radius."""


@dataclass(frozen=True, eq=False)
class ContactPoint:
    """What a `collision_detector` plug-in returns, in the world frame."""

    link: str
    """The name of the rover's link."""
    position: Sequence[float] | Floats
    """The contact point."""
    normal: Sequence[float] | Floats
    """The normal, pointing at the rover."""
    depth: float
    """The penetration depth.

    Reporting gaps of a few mm, as negative depths, keeps a sliding contact from chattering.
    """
    other: str = "obstacle"
    """The name of what the link touches."""
    friction: float = 0.8
    """The coefficient of friction."""


WheelForceLaw = Callable[[WheelState], WheelForce]
CollisionDetector = Callable[[dict[str, Floats]], Iterable[ContactPoint]]


def apply_force_law(engine: Engine, law: WheelForceLaw) -> None:
    """Ask `law` for the force on each wheel that touches. Its secant slopes go into the implicit step."""
    wheels, step = engine.step_data.wheels, engine.step
    for index, slot in np.argwhere(wheels.wrenches["depth"] > 0):
        wrench, wheel = wheels.wrenches[index, slot], engine.rover.wheels[index]
        forward, sideways, upward, spin = wrench["motion"].tolist()
        depth, slip = float(wrench["depth"]), float(wheels.states[index]["slip"])
        place = wrench["point"].copy(), wrench["normal"].copy()
        # The loop counts forward from each joint's own axis, which a mirrored wheel has the other way.
        sense = math.copysign(1.0, engine.rover.joints[wheel.name].axis[1])
        state = WheelState(
            wheel, engine.time, *place, depth, sense * forward, sense * sideways, upward, sense * spin, slip
        )
        force = law(state)
        if not isinstance(force, WheelForce):
            raise InputError(f"the wheel force law must return a grouser.WheelForce, not {force!r:.60}")
        torque = wheel.radius * force.pull if force.torque is None else force.torque
        if not math.isfinite(force.load + force.pull + force.side + torque):
            raise InputError(f"the wheel force law gave {force} for {wheel.name}; every figure must be finite")
        damping = step * 2 * abs(force.load) / depth
        sliding = max(math.hypot(wheel.radius * spin - forward, sideways), _SLOWEST_SLIDE)
        drag = math.hypot(force.pull, force.side) / sliding
        load = force.load - damping * upward
        set_reaction(wrench, Reaction(load, sense * force.pull, sense * force.side, sense * torque, damping, drag, 0.0))


def apply_detector(engine: Engine, detector: CollisionDetector) -> None:
    """Hand `detector` each link's pose X_WL by name, and put its contacts before the loop's own."""
    collisions, links = engine.step_data.collisions, [link.name for link in engine.rover.links]
    parts = {links[engine.model.geom_bodyid[geom] - 1]: index for index, geom in enumerate(collisions.parts["geom"])}
    points = list(detector(dict(zip(links, engine.history.link_poses(engine.now), strict=True))) or ())
    if len(points) > MAX_CONTACTS // 2:
        raise InputError(f"the collision detector gave {len(points)} contact points; the limit is {MAX_CONTACTS // 2}")
    for contact, point in zip(collisions.contacts, points, strict=False):
        if not isinstance(point, ContactPoint):
            raise InputError(f"the collision detector must return grouser.ContactPoint objects, not {point!r:.60}")
        if point.link not in parts:
            raise InputError(f"the collision detector named an {unknown_name('solid link', point.link, parts)}")
        if np.shape(point.position) != (3,) or np.shape(point.normal) != (3,):
            raise InputError(f"the collision detector gave {point}; the position and the normal need x, y and z")
        length = math.hypot(*point.normal)
        if not (length > 0 and math.isfinite(length + sum(point.position) + point.depth + point.friction)):
            raise InputError(f"the collision detector gave {point}; figures must be finite, and the normal not zero")
        contact["part"], contact["other"], contact["depth"] = parts[point.link], PLUG_IN, point.depth
        contact["position"], contact["normal"] = point.position, np.divide(point.normal, length)
        contact["friction"] = max(point.friction, 1e-3)
    collisions.settings[0]["plug_in_count"] = len(points)
    engine.plug_in_bodies = [point.other for point in points]
