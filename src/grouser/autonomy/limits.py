"""What a rover can drive over and what driving costs it, judged from its description. It is not told the soil."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from grouser.rovers.description import RoverDescription
from grouser.rovers.kinematics import Kinematics, moved
from grouser.rovers.settling import undersides
from grouser.rovers.steering import Steering
from grouser.support.arrays import Floats

# The tallest rock, in wheel radii. Assumed; the first gives 0.22 m for Yutu, which is rated for 0.20 m.
_CLIMB_WITH_BOGIES, _CLIMB_WITH_SUSPENSION, _CLIMB_RIGID = 1.5, 1.1, 0.7
_LOOSE_SLOPE, _FIRM_SLOPE = math.radians(20), math.radians(28)  # Yutu's rating; assumed
_SURE_SHARE = 2 / 3  # of a limit, which leaves room for the map's errors and for bad luck
_SINKAGE = 0.15  # wheel radii in loose soil; assumed. Leo sinks by 0.14 in lunar regolith.
_LEAST_SCALE = 0.46  # at which the narrowest margin is still a cell
_ROLLING_RESISTANCE = 0.14  # assumed, with the gears' friction
_EFFICIENCY = 0.85  # assumed


@dataclass(frozen=True, eq=False)
class Limits:
    """Ground is safe up to a `sure_` figure, uncertain from there to the limit, and blocked beyond the limit.

    Positions on the rover are measured from its turning point.
    """

    step: float
    slope: float
    tilt: float  # at which the pilot aborts a segment
    clearance: float  # under the belly; a part in line with the wheels may be lower
    turning_point: tuple[float, float]
    wheels: Floats  # [wheel, xy]
    body: Floats  # [point, xy and height above the ground] on its underside, the lowest first
    height: float  # of the chassis above level ground
    wheel_radius: float
    wheel_width: float
    top_speed: float
    weight: float
    cell: float  # of the local map
    climb: float  # the tallest rock that a wheel could take, if the body did not matter
    sinkage: float  # expected

    @classmethod
    def of(cls, rover: RoverDescription, gravity: float) -> Self:
        steering = Steering(rover)
        hubs = np.array([wheel.center for wheel in rover.wheels])
        radius = min(wheel.radius for wheel in rover.wheels)
        height = float(np.mean([wheel.radius - wheel.center[2] for wheel in rover.wheels]))
        cell = min(max(radius / 3, 0.03), 0.1)
        stowed = {link: X for link, X in Kinematics(rover).standing().items() if link in rover.arm_links}
        scale, origin = _scale(radius, cell), np.array([*steering.turning_point, -height])
        parts = [
            (moved(stowed[link], part) if link in stowed else part) - origin
            for link, part in undersides(rover, scale * cell).items()
        ]
        body, wheels = np.vstack(parts), hubs[:, :2] - steering.turning_point
        beside_wheels = np.linalg.norm(body[:, None, :2] - wheels, axis=2).min(axis=1) < 1.2 * radius
        body = body[~beside_wheels] if not beside_wheels.all() else body
        between_tracks = np.abs(body[:, 1]) < 0.6 * np.abs(hubs[:, 1] - steering.turning_point[1]).max()
        clearance = max(float(body[between_tracks, 2].min(initial=body[:, 2].max())), 0.3 * radius)
        hinged = any(joint.role == "suspension" for joint in rover.joints.values())
        climb = _CLIMB_RIGID if not hinged else _CLIMB_WITH_BOGIES if len(hubs) >= 6 else _CLIMB_WITH_SUSPENSION
        centre = np.sum([link.mass * np.array(link.center_of_mass) for link in rover.links], axis=0) / rover.mass
        inside = np.minimum(hubs.max(axis=0) - centre, centre - hubs.min(axis=0))[:2].min()
        tipping = max(math.atan2(inside, height + centre[2]), math.radians(10))
        motors = [(rover.joints[wheel.name].motor, wheel.radius) for wheel in rover.wheels]
        pull = sum(motor.max_torque / r for motor, r in motors if motor) / (rover.mass * gravity)
        powered = math.asin(min(max(pull - _ROLLING_RESISTANCE, 0.1), 1.0))
        grip = _LOOSE_SLOPE if rover.contact in ("soft", "bekker") else _FIRM_SLOPE
        return cls(
            step=min(climb * radius, 0.75 * clearance),
            slope=min(grip, powered, 0.6 * tipping),
            tilt=min(grip + math.radians(10), 0.8 * tipping),
            clearance=clearance,
            turning_point=steering.turning_point,
            wheels=wheels,
            body=_thinned(body, 3 * cell) if scale == 1 else _outlined(body, parts, 2 * cell),
            height=height,
            wheel_radius=radius,
            wheel_width=max(wheel.width for wheel in rover.wheels),
            top_speed=steering.top_speed,
            weight=rover.mass * gravity,
            cell=cell,
            climb=climb * radius,
            sinkage=_SINKAGE * radius if rover.contact in ("soft", "bekker") else 0.0,
        )

    @property
    def scale(self) -> float:
        """Of the margins round the rover: 1, or less for one that is small beside the map's cells."""
        return _scale(self.wheel_radius, self.cell)

    @property
    def sure_step(self) -> float:
        return _SURE_SHARE * self.step

    @property
    def sure_slope(self) -> float:
        return _SURE_SHARE * self.slope

    @property
    def descent(self) -> float:
        """The steepest way down, and the most that it may lean in all. Assumed: a descent needs no traction."""
        return min(1.25 * self.slope, 0.85 * self.tilt)

    @property
    def cross_slope(self) -> float:
        """The most that it may roll."""
        return self.slope

    @property
    def half_width(self) -> float:
        return float(np.abs(self.wheels[:, 1]).max() + self.wheel_width / 2)

    @property
    def reach(self) -> float:
        """The radius that it sweeps in a turn on the spot."""
        return float(max(np.hypot(*self.wheels.T).max() + self.wheel_radius, np.hypot(*self.body.T[:2]).max()))

    def slip(self, slope: ArrayLike) -> Floats:
        """Expected when climbing. Fitted to `grouser rig slope` for Yutu on lunar regolith: 0.65 at the limit."""
        share = np.maximum(slope, 0) / self.slope
        return np.minimum(0.28 * share + 0.37 * share**8, 0.9)

    def energy(self, slope: ArrayLike) -> Floats:
        """Joules for each metre, up a slope or, where it is negative, down."""
        force = self.weight * np.maximum(_ROLLING_RESISTANCE + np.sin(slope) / _EFFICIENCY, 0.02)
        return force / (1 - self.slip(slope))

    def pace(self, slope: ArrayLike) -> Floats:
        """The share of the cruising speed to drive at: all of it on the level, and a third at the limit."""
        return 1 / (1 + 2 * (np.asarray(slope) / self.slope) ** 2)


def _thinned(points: Floats, spacing: float) -> Floats:
    """The lowest point of each square, the lowest of all first."""
    points = points[np.argsort(points[:, 2], kind="stable")]
    return points[np.sort(np.unique(np.round(points[:, :2] / spacing), axis=0, return_index=True)[1])]


def _scale(radius: float, cell: float) -> float:
    """It falls faster than the size, since the smaller the rocks that matter, the more of them there are."""
    return 1.0 if radius > 2.99 * cell else max((radius / (3 * cell)) ** 2, _LEAST_SCALE)


def _outlined(body: Floats, parts: list[Floats], spacing: float) -> Floats:
    """The thinned body, and the left and right edges of each part's lowest face, which a narrow margin would miss.

    The edges go on beside the wheels, unless they are lower there than all the rest.
    """
    lowest, points = body[:, 2].min(), [_thinned(body, spacing)]
    for part in parts:
        face = part[part[:, 2] > lowest - spacing / 20]
        face = face[face[:, 2] < face[:, 2].min(initial=math.inf) + spacing / 6]
        strips = np.round(face[:, 0] / spacing)
        for strip in (face[strips == index] for index in np.unique(strips)):
            points.append(strip[[strip[:, 1].argmin(), strip[:, 1].argmax()]])
    outline = np.unique(np.vstack(points), axis=0)
    return outline[np.argsort(outline[:, 2], kind="stable")]
