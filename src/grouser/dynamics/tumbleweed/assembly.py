"""Fills the kernels' records from a Tumbleweed and its ground."""

import math

import numpy as np

from grouser.dynamics.settings import PhysicsSettings
from grouser.dynamics.tumbleweed.model import (
    BODY,
    CONTACT,
    FACE,
    LEG,
    NOBODY,
    PARAMETERS,
    PROBE,
    SOIL,
    Environment,
    Parts,
)
from grouser.rovers.tumbleweed.figures import Tumbleweed
from grouser.support.arrays import Floats, records
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import FIXED, OBSTACLE
from grouser.world.terrain.rut_cache import MovedSoil

#: Assumed: the core's shell gives by a quarter of its radius at this speed, in m/s.
_CORE_SPEED = 30.0
#: A point mass's leg is stiffer across than along by this much times the rover's mass over the tip's, so that the
#: limit of no mass is also the paper's limit of legs that do not bend.
_LATERAL_SHARE = 0.1
_LATERAL_DAMPING_RATIO = 0.5
_STEEPEST = 3.0  # the steepest ground that a survey allows for
_NEARBY_ROCKS = 256


def make_parts(rover: Tumbleweed, ground: Ground, physics: PhysicsSettings, density: float, rate: float) -> Parts:
    count, core_rate = len(rover.directions), 4 * _CORE_SPEED / rover.core_radius
    damping_ratio = rover.damping / (2 * math.sqrt(rover.stiffness * rover.mass))
    shared = ("mass", "inertia", "radius", "stiffness", "damping", "friction", "viscous", "core_radius")
    figures = {key: getattr(rover, key) for key in (*shared, "shortest", "longest", "motor_speed", "motor_force")} | {
        "gravity": ground.planet.gravity,
        "drag": 0.5 * density * rover.drag_coefficient * math.pi,
        "softening": rover.softening / rover.radius,
        "core_stiffness": rover.mass * core_rate**2,
        "core_damping": 2 * min(damping_ratio, 1.0) * rover.mass * core_rate,
        "phase": min(0.04 + damping_ratio, 0.2),  # the less it loses, the less error in its energy is hidden
        "step": physics.step,
        "iterations": physics.iterations,
        "planar": is_planar(ground),
        "clearance_share": 0.7 / math.hypot(1.0, _steepest(ground)),  # the rest is for rocks too low to be listed
        "half_size": np.divide(ground.size, 2),
        "telemetry_rate": rate,
    }
    legs, faces = np.zeros(count, LEG), np.zeros((count + 1, 2), FACE)
    legs["direction"], legs["length"] = rover.directions, rover.radius
    faces["owner"], faces["touched"] = NOBODY, -2
    if figures["planar"]:
        gradient = float(ground.surface.base[0]["gradient"])
        faces["normal"][:, 0], faces["owner"][:, 0] = np.array([-gradient, 0, 1]) / math.hypot(gradient, 1), SOIL
    return Parts(
        records(PARAMETERS, [figures | (_tip_figures(rover) if rover.tip_mass else {})]),
        records(BODY, [{"silhouette": rover.radius**2, "last_collision": -math.inf}]),
        legs,
        np.zeros(count + 1, PROBE),
        faces,
        np.zeros(2 * count + 2, CONTACT),
        np.zeros((6, 7)),
    )


def _tip_figures(rover: Tumbleweed) -> dict[str, float]:
    """The tips take their share of the mass and the inertia from the core. The substep is half the longest stable."""
    tips = len(rover.directions) * rover.tip_mass
    stiffness = _LATERAL_SHARE * rover.stiffness * rover.mass / rover.tip_mass
    inertia = rover.inertia - 2 / 3 * tips * rover.radius**2
    mobility = 1 / rover.tip_mass + len(rover.directions) * rover.radius**2 / inertia
    return {
        "mass": rover.mass - tips,
        "inertia": inertia,
        "tip_mass": rover.tip_mass,
        "lateral_stiffness": stiffness,
        "lateral_damping": 2 * _LATERAL_DAMPING_RATIO * math.sqrt(stiffness * rover.tip_mass),
        "least_substep_rate": 1.6 * math.sqrt(max(stiffness, rover.stiffness) * mobility) + rover.damping * mobility,
    }


def is_planar(ground: Ground) -> bool:
    surface, obstacles = ground.surface, ground.obstacles
    detail = (surface.grid, surface.noise, surface.craters, surface.placed_craters, surface.far)
    if surface.base[0]["datum"]:  # the plane would not pass through the origin
        return False
    return not any(map(len, (*detail, obstacles.rock_octaves))) and not (obstacles.placed["mobility"] == FIXED).any()


def _steepest(ground: Ground) -> float:
    """A slope that the soil rarely passes. A bowl's is 4 depth / diameter, and a wave's about 1.5 height / length."""
    surface, base = ground.surface, ground.surface.base[0]
    slopes = [abs(base["gradient"]), 0.8 * bool(len(surface.craters) or len(surface.far))]
    slopes += [1.5 * (surface.noise["amplitude"] / surface.noise["wavelength"]).sum()]
    slopes += [4 * (surface.placed_craters["depth"] / surface.placed_craters["diameter"]).max(initial=0.0)]
    if surface.grid.size:
        slopes += [
            np.abs(np.diff(surface.grid, axis=axis)).max() / base[cell]
            for axis, cell in enumerate(("cell_y", "cell_x"))
        ]
    return min(math.hypot(*slopes), _STEEPEST)


def make_environment(ground: Ground, soil: MovedSoil) -> Environment:
    """The legs meet only what is fixed."""
    obstacles = ground.obstacles
    fixed = obstacles._replace(placed=obstacles.placed[obstacles.placed["mobility"] == FIXED])
    return Environment(
        ground.surface, fixed, ground.objects.planes(), np.zeros(len(fixed.placed) + _NEARBY_ROCKS, OBSTACLE), soil
    )


def inscribed_radius(directions: Floats) -> float:
    """Of the polyhedron whose corners are these unit vectors."""
    from scipy.spatial import ConvexHull

    return float(-ConvexHull(directions).equations[:, 3].max())
