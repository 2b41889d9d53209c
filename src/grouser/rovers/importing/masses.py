"""Repairs masses and inertias that are missing or cannot be true."""

import math

import numpy as np

from grouser.rovers.description import Wheel
from grouser.rovers.importing.raw_model import Body, Notes, RawModel
from grouser.rovers.solids import rod, solid, spread_over
from grouser.support.errors import InputError

MASS_RANGE = (0.05, 2e4)  # kg, as for the key `mass`
# Assumed shares of the rover's mass, for each link that has none: in a model with no masses, and in one with some.
_WHEEL_SHARE, _LINK_SHARE, _STRAY_SHARE = 0.025, 0.015, 0.001
_MAX_OFF_CHASSIS = 0.5
_NEGLIGIBLE = 1e-4  # of the rover's mass: a placeholder
_DENSITY = 500.0  # kg/m³, assumed for the ball that stands for a link with no shapes


def repair_link(body: Body, span: float, notes: Notes) -> None:
    """Make one link of the file physically possible, in a rover whose joints span `span`."""
    if not 0 <= body.mass < math.inf:
        notes.add("Masses that are negative or not finite are taken as missing", body.name)
        body.mass = 0.0
    if not body.mass:
        body.inertia = np.zeros((3, 3))
        return
    points = body.points()
    if np.linalg.norm(body.center - (points.mean(axis=0) if len(points) else body.origin)) > 3 * span:
        notes.add("Centres of mass far outside the rover are moved into their links", body.name)
        body.center = spread_over(body.shapes, 1.0).center if body.shapes else body.origin
    # Shapes often cover only a part of their link, so it counts as at least a quarter of the rover.
    known = len(points) and not body.lacks_meshes
    reach = max(np.linalg.norm(points - body.center, axis=1).max(), span / 4) if known else span
    low, middle, high = np.linalg.eigvalsh(body.inertia)
    if not (low > 0 and low + middle >= 0.99 * high and high > body.mass * _gyration_floor(body, span) ** 2):
        notes.add("Inertias that are missing, zero or invalid are computed from the links' shapes", body.name)
        _compute_inertia(body, keep_center=True)
    elif high > body.mass * (1.5 * reach) ** 2:
        notes.add("Inertias too large for the size of their links are computed from the links' shapes", body.name)
        _compute_inertia(body, keep_center=True)


def _gyration_floor(body: Body, span: float) -> float:
    """The radius of gyration below which an inertia is a placeholder. A real link's is about a third of its size."""
    return max(0.01 * float(np.ptp(body.points(), axis=0).max()) if body.shapes else 0.0, 3e-4 * span)


def _compute_inertia(body: Body, keep_center: bool) -> None:
    """The inertia of the body's mass, spread evenly through its shapes."""
    shapes = [shape for shape in body.shapes if solid(shape).mass > 0]
    shapes = [shape for shape in shapes if shape.collides] or shapes
    radius = (3 * body.mass / (4 * math.pi * _DENSITY)) ** (1 / 3)
    center, body.inertia = body.origin, 0.4 * body.mass * radius**2 * np.eye(3)
    if shapes:
        _, center, body.inertia = spread_over(shapes, body.mass)
    body.center, body.is_estimated = body.center if keep_center else center, True


def distribute_mass(raw: RawModel, wheels: list[Wheel], total: float | None) -> None:
    """Give a mass to every moving link that lacks one. The total stays the file's, or is scaled to `total`."""
    bodies, chassis = list(raw.bodies.values()), raw.root
    stated = sum(body.mass for body in bodies)
    is_massless = stated < MASS_RANGE[0]
    if total is None and not MASS_RANGE[0] <= stated <= MASS_RANGE[1]:
        fault = f"its links add up to {stated:.3g} kg" if stated else "has no mass"
        raise InputError(f"{fault}; give the whole rover's in kilograms as rover.mass, as in --set rover.mass=20")
    total = total or stated
    rims = {wheel.link: wheel for wheel in wheels}
    lacking = [body for body in bodies if is_massless or body.mass < _NEGLIGIBLE * stated]
    shares = {
        body: _WHEEL_SHARE if body.name in rims else _LINK_SHARE if is_massless else _STRAY_SHARE
        for body in lacking
        if body is not chassis
    }
    crowding = max(sum(shares.values()) / _MAX_OFF_CHASSIS, 1.0)
    shares = {body: share / crowding for body, share in shares.items()}
    kept = sum(body.mass for body in bodies if body not in lacking)
    if chassis in lacking:
        shares[chassis] = max(1 - sum(shares.values()) - kept / total, 1 - _MAX_OFF_CHASSIS - sum(shares.values()), 0.3)
    for body in bodies:
        if body in shares:
            body.mass = shares[body] * total
            _compute_massless(body, rims.get(body.name))
        else:
            factor = total * (1 - sum(shares.values())) / kept
            body.mass, body.inertia = factor * body.mass, factor * body.inertia
    if is_massless:
        raw.notes.add(f"The model has no masses, so {total:g} kg is shared out in a typical rover's proportions")
    elif lacking:
        raw.notes.add("Links with no mass get a share of the rover's (key: mass)", *(body.name for body in lacking))
    if not is_massless and not math.isclose(total, stated):
        raw.notes.add(f"The model's {stated:.4g} kg is scaled to {total:g} kg")
    for wheel in wheels:
        _balance(raw.bodies[wheel.link], wheel, raw.notes)


def distribute_arm_mass(raw: RawModel, total: float | None, key: str) -> None:
    """Give a mass to every moving link of an arm that lacks one. The total stays the file's, or is `total`."""
    stated, moving = sum(body.mass for body in raw.bodies.values()), list(raw.jointed.values())
    if total is None and not MASS_RANGE[0] <= stated <= MASS_RANGE[1]:
        raise InputError(f"its links add up to {stated:.3g} kg; give the arm's mass in kilograms as {key}")
    lacking = [body for body in moving if stated < MASS_RANGE[0] or body.mass < _NEGLIGIBLE * stated]
    for body in lacking:
        body.mass = 1.0 if lacking == moving else _LINK_SHARE * stated
        _compute_inertia(body, keep_center=False)
        raw.notes.add(f"Links with no mass get a share of the arm's (key: {key})", body.name)
    factor = (total or stated) / sum(body.mass for body in raw.bodies.values())
    for body in raw.bodies.values():
        body.mass, body.inertia = factor * body.mass, factor * body.inertia


def _compute_massless(body: Body, wheel: Wheel | None) -> None:
    if wheel is None:
        _compute_inertia(body, keep_center=False)
    else:
        half = wheel.width / 2 * body.joint.axis
        drum = rod(wheel.center - half, wheel.center + half, wheel.radius, (0, 0, 0))
        _, body.center, body.inertia = spread_over([drum], body.mass)


def _balance(body: Body, wheel: Wheel, notes: Notes) -> None:
    if np.linalg.norm(np.cross(body.center - wheel.center, body.joint.axis)) > 0.2 * wheel.radius:
        notes.add("Wheels whose centre of mass is off the axle are balanced", wheel.name)
        body.center = np.array(wheel.center)
