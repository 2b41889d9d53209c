"""Lays the items of a `[fetch]` mission out in its yard, at given or seeded places."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from grouser.sensors.timing import generator
from grouser.simulation.fetch_settings import FetchSettings, ItemSettings
from grouser.simulation.object_settings import ObjectSettings
from grouser.simulation.scenario import Scenario
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.settings import validate
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import PlacedObject

_FROM_FENCE, _FROM_BASE, _FROM_OTHERS = 1.0, 3.0, 2.0  # m, for a seeded item; less in a yard too small for them
_STEEPEST = math.tan(math.radians(10))  # of the ground round it
BURIED = 0.02  # m, so that no gap opens under an item on a slope
_DRAWS = 400
_DENSITY = 400.0  # kg/m³ of the box that holds an item, if it has no mass; assumed


def add_ideal_items(scenario: Scenario, ground: Ground) -> None:
    """Add the items to the ground's objects, after all the others."""
    objects = []
    for item, place, heading in _lay_out_items(scenario, ground):
        points = _solid(item, heading) + np.array([*place, ground.height(*place)])
        objects.append(PlacedObject(item.name, "item", (points,), item.color))
    ground.objects.add(objects)


def items_as_objects(scenario: Scenario, ground: Ground) -> dict[str, ObjectSettings]:
    """The items as bodies, for a rover with a gripper."""
    objects = {}
    for item, place, heading in _lay_out_items(scenario, ground):
        if item.name in (*scenario.objects, *scenario.fleet):
            raise InputError(f"{scenario.name}: fetch.items: {item.name!r} is the name of an object too; rename one")
        keys: dict[str, Any] = {
            "shape": item.shape,
            "size": item.size,
            "color": item.color,
            "position": place,
            "port": True,
        }
        keys |= {"mass": item.mass or _DENSITY * math.prod(item.size), "heading_deg": math.degrees(heading)}
        objects[item.name] = validate(ObjectSettings, keys, f"{scenario.name}: fetch.items: {item.name}")
    return objects


def _lay_out_items(scenario: Scenario, ground: Ground) -> list[tuple[ItemSettings, tuple[float, float], float]]:
    """Each item with its place and its heading."""
    assert scenario.fetch
    fetch, random = scenario.fetch, generator(scenario.seed, "fetch")
    if any(abs(edge) > size / 2 for edge, size in zip(fetch.bounds, 2 * tuple(ground.size), strict=True)):
        raise InputError(f"{scenario.name}: fetch.yard: reaches off the map; make it smaller, or move it")
    homes = [scenario.rover.position, fetch.base or scenario.rover.position]
    taken = [item.position for item in fetch.items if item.position]
    laid = []
    for item in fetch.items:
        place = item.position or _free_place(fetch, item, ground, homes, taken, random)
        if not place:
            raise InputError(
                f"{scenario.name}: fetch.items: the yard has no level ground free of rocks for {item.name!r}; "
                "give it a position, or widen fetch.yard"
            )
        taken.append(place)
        laid.append((item, place, random.uniform(0, math.pi)))
    return laid


def _free_place(
    fetch: FetchSettings,
    item: ItemSettings,
    ground: Ground,
    homes: Sequence[tuple[float, float]],
    taken: Sequence[tuple[float, float]],
    random: np.random.Generator,
) -> tuple[float, float] | None:
    west, south, east, north = fetch.bounds
    room, inset = min(min(east - west, north - south) / 10, 1.0), max(item.size[:2])
    for share_x, share_y in random.random((_DRAWS, 2)).tolist():
        x = west + room * _FROM_FENCE + share_x * (east - west - 2 * room * _FROM_FENCE)
        y = south + room * _FROM_FENCE + share_y * (north - south - 2 * room * _FROM_FENCE)
        apart = all(math.dist((x, y), home) > fetch.base_radius + room * _FROM_BASE for home in homes)
        apart &= all(math.dist((x, y), other) > room * _FROM_OTHERS for other in taken)
        rise = ground.height(x + np.array([0.5, -0.5, 0, 0]), y + np.array([0, 0, 0.5, -0.5]))
        rocks = ground.obstacles_in((x - inset, y - inset, x + inset, y + inset), item.size[2] / 2)
        if apart and math.hypot(rise[0] - rise[1], rise[2] - rise[3]) < _STEEPEST and not len(rocks):
            return x, y
    return None


def _solid(item: ItemSettings, heading: float) -> Floats:
    """Its corners, about the middle of its foot."""
    turns = np.linspace(0, math.tau, 16, endpoint=False)
    plan = np.exp(1j * turns) if item.shape == "cylinder" else np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
    plan = (plan.real * item.size[0] + 1j * plan.imag * item.size[1]) / 2 * np.exp(1j * heading)
    return np.array([(at.real, at.imag, z) for at, z in itertools.product(plan, (-BURIED, item.size[2]))])
