"""Finds a model's wheels, and from them which way is up and which is forward.

A wheel is a round link at the end of a branch, on a hinge that turns freely. Of such links, the wheels are the largest
set that could stand on one plane with their axles parallel to it. That leaves out scanners, drills and pulleys.
"""

import math
import re
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from grouser.rovers.description import Wheel
from grouser.rovers.draft import named, resized
from grouser.rovers.importing.raw_model import WHOLE_TURN, Body, RawModel
from grouser.rovers.importing.rims import RimGeometry, measure
from grouser.rovers.settings import JointDesign, RoverDesign, WheelDesign
from grouser.rovers.solids import vec3
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_AXES = {sign + name: side * np.eye(3)["xyz".index(name)] for name in "zyx" for sign, side in (("", 1), ("-", -1))}
_MAX_CAMBER = math.sin(math.radians(25))
_SNAP = math.cos(math.radians(5))  # a direction this close to one of the file's axes is that axis
_OFF_THE_PLANE = 1.2  # radii that a wheel may hang above or below another, in a model posed over uneven ground
_MAX_TRIED = 8  # of the largest candidates, for the plane to pass under
_ARM_DEPTH = 4  # joints between the chassis and a link, from which on it may be at the end of an arm
# Assumed, for wheels with no shape: after the bundled rovers, and between a disc (0.71) and a hoop (1).
_RADIUS_PER_SPAN, _WIDTH_PER_RADIUS, _GYRATION_PER_RADIUS = 0.1, 0.8, 0.78
_FRONT, _REAR = re.compile("front|fwd", re.I), re.compile("rear|back", re.I)


class _Candidate(NamedTuple):
    body: Body
    center: Floats
    radius: float


def find_wheels(raw: RawModel, design: RoverDesign) -> list[Wheel]:
    """The wheels, after turning the whole model so that x is forward and z is up."""
    span, parents = raw.span, {body.parent for body in raw.bodies.values()}
    ends = [body for body in raw.jointed.values() if body.joint.kind == "hinge" and body.name not in parents]
    ends = [
        body for body in raw.jointed.values() if body.joint.role == "wheel" or (body in ends and not body.joint.role)
    ]
    rims = _without_hands(raw, {body: measure(body, span) for body in ends})
    strict, loose = (_standing(rims, span, design, strictly) for strictly in (True, False))
    radii = [one.radius for one in strict[0]]
    are_twins = all(np.isclose(one.radius, radii, rtol=0.01).any() and rims[one.body] for one in loose[0])
    standing, up = loose if len(strict[0]) < (len(loose[0]) if are_twins else min(len(loose[0]), 3)) else strict
    if len(standing) < 2:
        raise InputError(
            "has no wheels that can be recognised: no two round links on hinges could stand on one plane; "
            'name each with joints.NAME.role = "wheel"'
        )
    up = _AXES[design.up] if design.up else _upright(raw, standing, _levelled(standing, up))
    forward = _forward(raw, standing, up, design)
    R_BM = np.array([forward, np.cross(up, forward), up])
    if not np.allclose(R_BM, np.eye(3)) and not (design.up and design.forward):
        raw.notes.add(
            f"The file's {_axis_name(up)} is taken as up and its {_axis_name(forward)} as forward (keys: up, forward)"
        )
    raw.move(raw.bodies.values(), R_BM, np.zeros(3))
    own = {named(raw.jointed, name, "joint", "joints"): one for name, one in (design.joints or {}).items() if one.wheel}
    measured = {one.body: rim._replace(center=R_BM @ rim.center) for one in standing if (rim := rims[one.body])}
    return [_wheel(raw, one.body, measured, design.wheels, own.get(one.body, JointDesign()).wheel) for one in standing]


def _without_hands(raw: RawModel, rims: dict[Body, RimGeometry | None]) -> dict[Body, RimGeometry | None]:
    """Leave out fingers and flanges: they hang from many more joints than the wheels, and are not a set of wheels."""
    depths = {body: len(raw.ancestors(body)) for body in rims}
    spinning = [body for body, rim in rims.items() if _spins(body) and (not rim or rim.is_round)]
    if len(spinning) < 2:
        return rims
    shallow = sorted(depths[body] for body in spinning)[1]
    deep = [body for body in rims if depths[body] >= max(shallow + 3, _ARM_DEPTH) and not body.joint.role]
    sure = [body for body in deep if body in spinning and rims[body]]
    return {body: rim for body, rim in rims.items() if body not in deep or (body in sure and len(sure) > 2)}


def _spins(body: Body) -> bool:
    return not body.joint.limits or body.joint.limits[1] - body.joint.limits[0] >= WHOLE_TURN


def _standing(
    rims: dict[Body, RimGeometry | None], span: float, design: RoverDesign, strictly: bool
) -> tuple[list[_Candidate], Floats]:
    """The largest set on one plane, and its normal. Unless `strictly`, a link need only spin freely or be round."""
    radii = [rim.radius for rim in rims.values() if rim and rim.is_round]
    typical = float(np.median(radii)) if len(radii) > len(rims) / 3 else _RADIUS_PER_SPAN * span
    candidates = []
    for body, rim in rims.items():
        spins, is_round = _spins(body), not rim or rim.is_round
        if body.joint.role or ((spins and is_round) if strictly else (spins or is_round)):
            candidates.append(
                _Candidate(body, rim.center, rim.radius) if rim else _Candidate(body, body.origin, typical)
            )
    candidates = _without_nested(candidates)
    ups = [_AXES[design.up]] if design.up else [*_AXES.values(), *_normals(candidates)]
    options = [(*_level_with(one, candidates, up), up) for up in ups for one in candidates[:_MAX_TRIED]]
    _, standing, up = max(options, key=lambda option: (len(option[1]) > 1, option[0]), default=(0, [], _AXES["z"]))
    return [one for body in rims for one in standing if one.body is body], up


def _without_nested(candidates: list[_Candidate]) -> list[_Candidate]:
    """The largest first, less those that lie inside another, as a motor's rotor does in its wheel."""
    kept: list[_Candidate] = []
    for one in sorted(candidates, key=lambda one: (not one.body.joint.role, -one.radius, -one.body.mass)):
        if all(np.linalg.norm(one.center - other.center) > 0.25 * other.radius for other in kept):
            kept.append(one)
    return kept


def _normals(candidates: list[_Candidate]) -> list[Floats]:
    """The normals of the planes through each three of the largest candidates."""
    centers = [one.center for one in candidates[:_MAX_TRIED]]
    normals = [np.cross(b - a, c - a) for a, b, c in combinations(centers, 3)]
    return [normal / np.linalg.norm(normal) for normal in normals if np.linalg.norm(normal) > 1e-9]


def _level_with(first: _Candidate, candidates: list[_Candidate], up: Floats) -> tuple[float, list[_Candidate]]:
    """Those that stand on the plane under `first`, and a score in which large wheels and a close fit count most.

    Radii are capped at the set's median, or a turret would outweigh four small wheels.
    """
    fits, standing = [], []
    for one in candidates:
        gap = abs((one.center - first.center) @ up - one.radius + first.radius)
        misfit = max(
            gap / (_OFF_THE_PLANE * min(one.radius, first.radius)), abs(one.body.joint.axis @ up) / _MAX_CAMBER
        )
        if misfit < 1 or one.body.joint.role:
            fits.append(1 - misfit / 2)
            standing.append(one)
    radii = [one.radius for one in standing]
    return round(float(np.minimum(radii, np.median(radii or 0.0)) @ fits), 9), standing


def _snapped(direction: Floats) -> Floats:
    nearest = max(_AXES.values(), key=lambda axis: float(axis @ direction))
    return nearest if nearest @ direction > _SNAP else direction


def _levelled(standing: list[_Candidate], up: Floats) -> Floats:
    """The normal of the plane that best fits the wheels' contact points and axles.

    Wheels on one axle fit any plane along it. Then it is the first of the file's axes that will do, and z comes first.
    """
    _, spreads, directions = np.linalg.svd([one.center - standing[0].center for one in standing])
    if spreads[1] < 0.05 * spreads[0] and all(abs(one.body.joint.axis @ directions[0]) > 0.8 for one in standing):
        return next((axis for axis in _AXES.values() if abs(axis @ directions[0]) < _MAX_CAMBER), up)
    feet = np.array([one.center - one.radius * up for one in standing])
    feet = (feet - feet.mean(axis=0)) / np.ptp(feet, axis=0).max()
    _, spreads, directions = np.linalg.svd([*feet, *(one.body.joint.axis for one in standing)])
    return up if spreads[1] < 0.05 * spreads[0] else _snapped(directions[2] * np.sign(directions[2] @ up))


def _upright(raw: RawModel, standing: list[_Candidate], up: Floats) -> Floats:
    """`up` or its opposite: whichever puts the rest of the rover above the ground."""
    wheels = {one.body for one in standing}
    rest = [body for body in raw.bodies.values() if body not in wheels]
    points = [body.points() for body in rest] + [[body.center] for body in rest if body.mass]
    points += [[body.origin] for body in rest if body.parent]
    heights = (np.vstack([*points, standing[0].center]) - np.mean([one.center for one in standing], axis=0)) @ up
    above, below = heights.max(), -heights.min()
    # The file's +z is up unless that would bury the rover.
    trusted = np.median([one.radius for one in standing]) if up[2] == 1 else 0.0
    return -up if below > max(above, trusted) else up


def _forward(raw: RawModel, standing: list[_Candidate], up: Floats, design: RoverDesign) -> Floats:
    """The direction in which the wheels roll. If they are splayed, as for a point turn, it is the file's x."""
    steered = [any(abs(body.joint.axis @ up) > 0.8 for body in raw.ancestors(one.body)) for one in standing]
    straight = [one for one, steers in zip(standing, steered, strict=True) if not steers] or standing
    _, spreads, directions = np.linalg.svd([np.cross(one.body.joint.axis, up) for one in straight])
    is_splayed = len(spreads) > 1 and spreads[1] > 0.3 * spreads[0]
    rolling = np.eye(3)[int(abs(up[0]) > 0.9)] if is_splayed else _snapped(directions[0])
    if design.forward:
        asked = _AXES[design.forward]
        if abs(asked @ up) > 0.7 or (abs(asked @ rolling) < 0.7 and not all(steered)):
            raise InputError(f"forward: the wheels roll along {_axis_name(rolling)}; give that or its opposite")
        rolling = asked if abs(asked @ rolling) < 0.7 else rolling * np.sign(asked @ rolling)
    else:
        rolling = rolling * _front_side(raw, standing, steered, rolling)
    rolling = rolling - (rolling @ up) * up
    return rolling / np.linalg.norm(rolling)


def _front_side(raw: RawModel, standing: list[_Candidate], steered: list[bool], rolling: Floats) -> float:
    """+1 or -1. Geometry cannot tell a rover's front from its back, so this takes the first hint that there is."""
    along = np.array([one.center @ rolling for one in standing])
    along = (along - along.mean()) / (np.ptp(along) + standing[0].radius)
    names = [f"{one.body.joint.name} {one.body.name}" for one in standing]
    hints = (
        rolling[0] * (abs(rolling[0]) > _SNAP),  # ROS's convention
        along @ [bool(_FRONT.search(name)) - bool(_REAR.search(name)) for name in names],
        sum(camera.ahead @ rolling for camera in raw.cameras.values()),
        along @ steered,
        rolling[np.argmax(abs(rolling))],
    )
    return next(math.copysign(1.0, hint) for hint in hints if abs(hint) > 0.25)


def _axis_name(direction: Floats) -> str:
    exact = [name for name, axis in _AXES.items() if np.allclose(axis, direction, atol=1e-3)]
    return exact[0] if exact else f"({', '.join(f'{part:.2f}' for part in direction)})"


def _wheel(raw: RawModel, body: Body, rims: dict[Body, RimGeometry], *designs: WheelDesign | None) -> Wheel:
    joint, rim = body.joint, rims.get(body)
    given = {key for design in designs if design for key, value in design if value is not None}
    if joint.limits:
        raw.notes.add("Wheels turn without the limits that the model gives them", joint.name)
    joint.role, joint.limits = "wheel", None
    if rim is None:
        twin = next(iter(rims.values()), None)
        radius, source = (twin.radius, "the other wheels") if twin else _guess_radius(raw, body)
        along = (body.center - body.origin) @ joint.axis if body.mass else 0.0  # a joint may be at either face
        rim = RimGeometry(body.origin + along * joint.axis, radius, twin and twin.width, True)
        if "radius" not in given:
            raw.notes.add(f"Wheels with no shape take their radius from {source} (key: wheels.radius)", joint.name)
    elif not rim.is_round and "radius" not in given:
        raw.notes.add("Wheels that are not round get the radius of their reach (key: wheels.radius)", joint.name)
    wheel = Wheel(joint.name, body.name, vec3(rim.center), rim.radius, 0.0)
    ribbed = WheelDesign.model_construct(grouser_height=rim.grouser_height, grouser_count=rim.grouser_count or None)
    wheel = resized(wheel, ribbed, *designs)
    if not (rim.width or wheel.width):
        raw.notes.add(f"Wheels with no width get {_WIDTH_PER_RADIUS} radii (key: wheels.width)", joint.name)
    width = wheel.width or max(rim.width or _WIDTH_PER_RADIUS * wheel.radius, 0.05 * wheel.radius)
    return replace(wheel, radius=round(wheel.radius, 6), width=round(width, 6))


def _guess_radius(raw: RawModel, body: Body) -> tuple[float, str]:
    """The best evidence for a radius that is plausible in a rover of this size, and its name."""
    footprint = raw.footprint
    spin_inertia = body.joint.axis @ body.inertia @ body.joint.axis if body.mass and not body.is_estimated else 0.0
    guesses = {
        "the Gazebo drive plug-in": raw.stated_radius or 0.0,
        "the axle's height above the root link": body.origin[2] - footprint.origin[2] if footprint else 0.0,
        "their inertia": math.sqrt(spin_inertia / (body.mass or 1)) / _GYRATION_PER_RADIUS,
    }
    plausible = [(radius, source) for source, radius in guesses.items() if 0.04 < radius / raw.span < 0.35]
    return plausible[0] if plausible else (_RADIUS_PER_SPAN * raw.span, "the size of the rover")
