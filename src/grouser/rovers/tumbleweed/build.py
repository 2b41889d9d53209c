"""Builds a Tumbleweed from its design. The paper gives no figures, so every default here is assumed."""

import math
from dataclasses import replace

import numpy as np

from grouser.rovers.cameras import CameraSettings
from grouser.rovers.description import Joint, Link, Motor, RoverDescription, Shape, with_assumptions
from grouser.rovers.draft import EARTH_GRAVITY, Draft, Mount
from grouser.rovers.finishing import fit_cameras
from grouser.rovers.settings import RoverDesign
from grouser.rovers.solids import frame_along, vec3
from grouser.rovers.tumbleweed.figures import Tumbleweed
from grouser.rovers.tumbleweed.layouts import leg_directions
from grouser.rovers.tumbleweed.settings import LegDesign
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_STIFFNESS = 600.0  # m/s², K R / m: on Mars it then sags by 0.2 % of its radius, whatever its size
_DAMPING_RATIO = 0.15  # of the whole mass on one leg
_GYRATION = 0.5  # of the radius
_CORE = 0.15  # of the diameter
_FASTEST_VIBRATION = 1e5  # rad/s, beyond which a run would never end
_SAIL_COLORS = ((0.75, 0.75, 0.72), (0.75, 0.28, 0.08))
_STRUT_COLOR, _CORE_COLOR = (0.2, 0.2, 0.22), (0.65, 0.5, 0.15)


def build_tumbleweed(design: RoverDesign) -> RoverDescription:
    """The core is the chassis. Each leg is a sprung slide whose link's origin is its tip."""
    rover = _figures(design)
    _check(rover)
    motor = Motor(rover.motor_force, rover.motor_speed)
    travel = (rover.shortest - rover.radius, rover.longest - rover.radius)
    sleeves, legs = [], []
    for index, u in enumerate(rover.directions):
        name, tip, R_BL = f"leg_{index:02}", vec3(rover.radius * u), frame_along(u)
        joint = Joint(name, "suspension", vec3(u), "slide", travel, rover.stiffness, rover.damping, motor=motor)
        sleeves.append(_strut(0.012 * rover.radius, 0.6 * rover.radius, 0.3 * rover.radius * u, R_BL))
        shapes = (
            _strut(0.006 * rover.radius, 0.6 * rover.radius, 0.7 * rover.radius * u, R_BL),
            _sails(rover, index, R_BL),
        )
        legs.append(Link(name, "core", tip, joint, 0.0, tip, np.zeros((3, 3)), shapes))
    ball, origin = Shape("sphere", (rover.core_radius, 0.0, 0.0), color=_CORE_COLOR), (0.0, 0.0, 0.0)
    core = Link("core", None, origin, None, rover.mass, origin, rover.inertia * np.eye(3), (ball, *sleeves))
    built = RoverDescription(design.name or "tumbleweed", (core, *legs), (), contact="rigid", tumbleweed=rover)
    if design.legs and design.legs.layout and design.legs.directions:
        built = with_assumptions(built, "legs.layout is not used, because legs.directions is given")
    mounts = dict.fromkeys(("chassis", "core"), Mount("core", origin))
    return replace(built, cameras=fit_cameras(Draft(built, mounts), _stereo_pair(rover), design.cameras or {}))


def _figures(design: RoverDesign) -> Tumbleweed:
    legs, mass, radius = design.legs or LegDesign(), design.mass or 20.0, (design.diameter or 6.0) / 2
    stiffness = legs.stiffness or _STIFFNESS * mass / radius
    return Tumbleweed(
        directions=leg_directions(legs),
        radius=radius,
        core_radius=design.core_diameter / 2 if design.core_diameter else _CORE * radius,
        mass=mass,
        inertia=design.inertia or mass * (_GYRATION * radius) ** 2,
        drag_coefficient=_given(design.drag_coefficient, 0.85),
        stiffness=stiffness,
        softening=_given(legs.softening, 0.0),
        damping=_given(legs.damping, 2 * _DAMPING_RATIO * math.sqrt(stiffness * mass)),
        friction=_given(legs.friction, 0.6),
        viscous=legs.friction_law == "viscous",
        tip_mass=_given(legs.tip_mass, 0.0),
        shortest=radius * (1 - _given(legs.retraction, 0.5)),
        longest=radius * (1 + _given(legs.extension, 0.1)),
        motor_speed=legs.max_speed or 0.2 * radius,
        motor_force=legs.max_force or 2 * mass * EARTH_GRAVITY,
    )


def _given(value: float | None, default: float) -> float:
    return default if value is None else value


def _check(rover: Tumbleweed) -> None:
    if rover.core_radius >= rover.shortest:
        raise InputError(f"core_diameter: must be under {2 * rover.shortest:g} m, the diameter with the legs drawn in")
    shell = 2 / 3 * rover.mass * rover.radius**2
    if not shell / 100 <= rover.inertia <= shell:
        raise InputError(f"inertia: must be from {shell / 100:.3g} to {shell:.3g} kg m², a hollow ball's of this size")
    heaviest = 0.75 * rover.inertia / (len(rover.directions) * rover.radius**2)
    if rover.tip_mass and not 1e-6 * rover.mass <= rover.tip_mass <= heaviest:
        raise InputError(f"legs.tip_mass: must be 0 for massless legs, or {1e-6 * rover.mass:.2g} to {heaviest:.2g} kg")
    lightest = rover.tip_mass or rover.mass
    if max(math.sqrt(rover.stiffness / lightest), rover.damping / lightest / 100) > _FASTEST_VIBRATION:
        raise InputError("legs: stiffness or damping is too high for this mass to be simulated; lower it")


def _strut(radius: float, length: float, middle: Floats, R_BL: Floats) -> Shape:
    return Shape("cylinder", (radius, length, 0.0), vec3(middle), R_BL, color=_STRUT_COLOR, collides=False)


def _sails(rover: Tumbleweed, index: int, R_BL: Floats) -> Shape:
    """The eggbeater: three crossed petals that end at the tip, each with both of its sides."""
    along = np.array([0.5, 0.66, 0.8, 0.9, 0.97, 1.0])
    width = np.array([0.0, 0.09, 0.15, 0.14, 0.08, 0.0]) * math.sqrt(32 / max(len(rover.directions), 20))
    across, along = np.concatenate([width, -width[-2:0:-1]]), np.concatenate([along, along[-2:0:-1]])
    petals = [
        np.column_stack([across * math.cos(turn), across * math.sin(turn), along])
        for turn in np.arange(3) * math.pi / 3
    ]
    fan = np.array([(0, corner, corner + 1) for corner in range(1, len(along) - 1)])
    faces = np.vstack([(fan[:, ::-1] if side % 2 else fan) + side * len(along) for side in range(6)])
    vertices = rover.radius * np.repeat(petals, 2, axis=0).reshape(-1, 3)
    return Shape(
        "mesh", rotation=R_BL, vertices=vertices, faces=faces, color=_SAIL_COLORS[index % 3 == 0], collides=False
    )


def _stereo_pair(rover: Tumbleweed) -> dict[str, CameraSettings]:
    """On the core, looking out between the legs."""
    pitches = np.radians(np.arange(0.0, 40.0))
    looks = np.column_stack([np.cos(pitches), np.zeros_like(pitches), -np.sin(pitches)])
    clearest = int((looks @ rover.directions.T).max(axis=1).argmin())
    x, _, z = (1.05 * rover.core_radius * looks[clearest]).tolist()
    half = 0.2 * rover.core_radius
    return {
        "left": CameraSettings(position=(x, half, z), pitch_deg=clearest),
        "right": CameraSettings(position=(x, -half, z), pitch_deg=clearest, right_of="left"),
    }
