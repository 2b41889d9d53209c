"""Turns a scenario's placed rocks and boxes into solids that stand on the ground."""

import itertools
import math

import numpy as np

from grouser.support.arrays import Floats, Records, records
from grouser.world.terrain.obstacles import MAX_VERTICES, OBSTACLE, PlacedObject
from grouser.world.terrain.placed import PlacedSettings
from grouser.world.terrain.rocks import ROCK_SHAPES, rock_shapes
from grouser.world.terrain.surface import Surface, surface_height


def place_objects(places: tuple[PlacedSettings, ...], surface: Surface) -> list[PlacedObject]:
    objects = []
    for index, place in enumerate(places):
        name = place.name or f"{place.kind}-{index}"
        if place.kind == "rock" and place.diameter:
            stretch = [place.diameter, place.diameter, 2 * place.height if place.height else place.diameter]
            objects.append(
                PlacedObject(name, "rock", (_stand(rock_shapes()[index % ROCK_SHAPES] * stretch, place, surface),))
            )
        elif place.kind == "box" and place.size:
            objects.append(PlacedObject(name, "box", (_box(place, np.array(place.size), surface),), place.color))
    return objects


def _stand(points: Floats, place: PlacedSettings, surface: Surface) -> Floats:
    """Turn an object's own points to its heading, and put its origin on the ground at its position."""
    cos, sin = math.cos(math.radians(place.heading_deg)), math.sin(math.radians(place.heading_deg))
    origin = [*place.position, surface_height(surface, *place.position, 0.0) + (place.lift or 0.0)]
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + origin


def _box(place: PlacedSettings, size: Floats, surface: Surface) -> Floats:
    """An upright box. Unless it is lifted, it goes on below the ground, so that no slope or rut opens a gap."""
    corners = _stand(np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (0, 1)))) * size, place, surface)
    if not place.lift:
        lowest = min(surface_height(surface, x, y, 0.0) for x, y, _ in corners)
        corners[::2, 2] = min(lowest, corners[0, 2]) - 0.2
    return corners


def placed_solids(objects: list[PlacedObject]) -> tuple[Records, Floats]:
    """The obstacle records of the objects' pieces, and the table of shapes, the rocks' included, that they index."""
    rows, shapes = [], list(rock_shapes())
    for owner, placed in enumerate(objects):
        for points in placed.pieces:
            center = (points.min(axis=0) + points.max(axis=0)) / 2
            reach = np.linalg.norm(points - center, axis=1).max()
            row = {"position": center, "matrix": np.eye(3).ravel(), "diameter": np.ptp(points[:, :2], axis=0).mean()}
            rows.append(row | {"reach": reach, "shape": len(shapes), "owner": owner, "key": len(rows) + 1})
            shapes.append(np.resize(points - center, (MAX_VERTICES, 3)))
    return records(OBSTACLE, rows), np.array(shapes)
