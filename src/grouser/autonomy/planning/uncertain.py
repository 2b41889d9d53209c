"""Finds and measures the first uncertain obstacle on a path: one between the rover's safe figure and its limit."""

import math
from dataclasses import dataclass

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.local_map import LocalTerrain
from grouser.autonomy.planning.costs import crater_slope
from grouser.autonomy.planning.planner import PlannedPath, transformed
from grouser.autonomy.planning.routes import resampled
from grouser.autonomy.world_model import WorldModel
from grouser.support.arrays import Array, Floats

_CRATER_NOTICE = 12.0  # m along the path, since a detour round a crater has to begin early


@dataclass(frozen=True, eq=False)
class UncertainObstacle:
    subject: str
    disc: Floats
    measurements: dict[str, float]
    text: str


def first_uncertain(
    path: PlannedPath, terrain: LocalTerrain, world: WorldModel, limits: Limits
) -> UncertainObstacle | None:
    """The first one that lies in no zone, and so has not been decided yet."""
    grid, ruled = terrain.grid, np.reshape([zone.disc for zone in world.zones if zone.kind != "soft"], (-1, 3))
    wheels = transformed(np.linspace(path.poses[:-1], path.poses[1:], 3, axis=1).reshape(-1, 3), limits.wheels)
    places = wheels.reshape(-1, 2)[len(limits.wheels) :]
    at = grid.index(places)
    bump = grid.spread(terrain.bump, limits.wheel_width + 3 * grid.cell)[at]
    brushed = grid.spread(terrain.bump, limits.wheel_width / 2 + 2 * grid.cell)[at] > limits.sure_step
    rocky = brushed & (bump <= limits.step)
    steep, hidden = terrain.slope[at] > limits.sure_slope, terrain.hidden[at]
    for index in np.flatnonzero((rocky | steep | hidden) & ~_inside(places, ruled))[:1]:
        place = places[index]
        if rocky[index]:
            return _rock(place, terrain, limits)
        return _crater(place, world, limits) or (unseen if hidden[index] else _slope)(place, terrain, limits)
    line = resampled(path.line, 0.25)[: int(_CRATER_NOTICE / 0.25)]
    craters = (_crater(place, world, limits) for place in line[~_inside(line, ruled)])
    return next((one for one in craters if one and one.measurements["slope"] > limits.sure_slope), None)


def _inside(places: Floats, discs: Floats) -> Array:
    return np.any(np.linalg.norm(places[:, None] - discs[:, :2], axis=2) < discs[:, 2], axis=1)


def _rock(place: Floats, terrain: LocalTerrain, limits: Limits) -> UncertainObstacle:
    bump = np.where(terrain.grid.discs([*place, limits.wheel_width + 3 * limits.cell]), terrain.bump, 0)
    row, column = np.unravel_index(bump.argmax(), bump.shape)
    height, hole = float(bump.max()), terrain.relief[row, column] < 0
    measurements = {"height": height, "height_limit": limits.step, "slope": float(terrain.slope[row, column])}
    text = f"A {'hole' if hole else 'rock'} {height:.2f} m {'deep' if hole else 'high'} is in a wheel's way."
    disc = np.array([*terrain.grid.middle(row, column), 2 * limits.step + limits.wheel_width])
    return UncertainObstacle("rock", disc, measurements, f"{text} The rover's limit is {limits.step:.2f} m.")


def _crater(place: Floats, world: WorldModel, limits: Limits) -> UncertainObstacle | None:
    for crater in world.craters:
        if math.dist(place, crater.disc[:2]) < crater.disc[2]:
            diameter = 2 * float(crater.disc[2])
            slope = crater_slope(crater.depth, diameter, limits)
            measurements = {"diameter": diameter, "depth": crater.depth, "slope": slope}
            text = f"A crater {diameter:.1f} m across and about {crater.depth:.2f} m deep is in the way. "
            disc = crater.disc + np.array([0, 0, limits.half_width])
            return UncertainObstacle("crater", disc, measurements, text + _steepness(slope, limits))
    return None


def _slope(place: Floats, terrain: LocalTerrain, limits: Limits) -> UncertainObstacle:
    disc = np.array([*place, 2 * limits.reach])
    slope = float(terrain.slope[terrain.grid.discs(disc)].max())
    return UncertainObstacle("slope", disc, {"slope": slope}, "A slope is in the way. " + _steepness(slope, limits))


def _steepness(slope: float, limits: Limits) -> str:
    return f"It would tilt the rover by {math.degrees(slope):.0f}°, and the limit is {math.degrees(limits.slope):.0f}°."


def unseen(place: Floats, terrain: LocalTerrain, limits: Limits) -> UncertainObstacle:
    disc = np.array([*place, limits.reach])
    inside = terrain.grid.discs(disc)
    area = float(np.sum(inside & ~terrain.known)) * terrain.grid.cell**2
    figures = {"unseen_area": area, "slope": float(terrain.slope[inside].max())}
    return UncertainObstacle("unseen", disc, figures, f"{area:.1f} m² of ground in the way is in shadow or hidden.")
