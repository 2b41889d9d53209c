"""Precision and recall of the craters and rocks that the pilot detects from a single stop."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.interface.guidance import Crater, Plan
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.studies.bench import Measurement
from grouser.support.arrays import Array, Floats, Records
from grouser.world.terrain.obstacles import obstacle_points

FIRST_SEED = 2001  # the pilot was developed on other seeds
_HALF_SECTOR = math.radians(50)
_CRATER_RANGE, _MIN_DIAMETER, _MIN_DEPTH = 15.0, 1.5, 0.1
_ROCK_RANGE = 5.0

#: Each figure is the share of its trials that came out True.
_TARGETS = {
    "Recall on hazardous craters": 0.8,
    "Precision on craters": 0.8,
    "Precision on hazardous craters": None,
    "Recall on unclimbable rocks": 0.95,
    "Precision on rocks": None,
}
Trial = tuple[str, bool]


def measure(quick: bool) -> Iterator[Measurement]:
    results = defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + (2 if quick else 20)):
        for name, success in trials(seed):
            results[name].append(success)
    for name, least in _TARGETS.items():
        outcomes = results[name]
        share, target = 100 * float(np.mean(outcomes)) if outcomes else None, None if quick else least
        yield Measurement(name, share, "%", target and 100 * target, note=f"{sum(outcomes)} of {len(outcomes)}")


def trials(seed: int) -> Iterator[Trial]:
    """Start moon-traverse under a random Sun, and score the pilot's first plan toward each of three bearings."""
    random = np.random.default_rng(seed)
    sun = {"azimuth_deg": random.uniform(0, 360), "elevation_deg": random.uniform(10, 60)}
    ground = {"terrain.craters.max_diameter": 30, "terrain.rocks.coverage": 0.06}
    simulation = Simulation(load_scenario("moon-traverse", {"seed": seed, "world.sun": sun} | ground))
    start = simulation.save_state()
    for bearing in simulation.truth.heading + np.radians([-110, 0, 110]):
        simulation.restore_state(start)
        simulation.ground_station.order(goal=(30 * math.cos(bearing), 30 * math.sin(bearing)))
        while not (plan := simulation.ground_station.plan) and not simulation.ground_station.finished:
            simulation.rover.sleep(0.2)
        yield from _craters(simulation, plan or Plan(time=0), bearing)
        yield from _rocks(simulation, plan or Plan(time=0), bearing)


def _in_sector(places: Floats, bearing: float, reach: float) -> Array:
    x, y = np.reshape(places, (-1, 2)).T
    ranges = np.hypot(x, y)
    return (ranges < reach) & (x * math.cos(bearing) + y * math.sin(bearing) > ranges * math.cos(_HALF_SECTOR))


def _matches(found: Crater, craters: Records) -> Array:
    """Which true craters match `found`: one's centre is inside the other, and their sizes differ by under 2 times."""
    apart = np.hypot(craters["x"] - found.position[0], craters["y"] - found.position[1])
    alike = np.abs(np.log2(craters["diameter"] / found.diameter)) < 1
    return alike & (apart < np.maximum(craters["diameter"], found.diameter) / 2)


def _craters(simulation: Simulation, plan: Plan, bearing: float) -> Iterator[Trial]:
    craters = simulation.scene.ground.craters_in((-30, -30, 30, 30), _MIN_DIAMETER / 2)
    hazardous = (craters["diameter"] > _MIN_DIAMETER) & (craters["depth"] >= _MIN_DEPTH * craters["diameter"])
    found = np.zeros(len(craters), bool)
    for crater in plan.craters:
        found |= (same := _matches(crater, craters))
        if _in_sector(np.array(crater.position), bearing, _CRATER_RANGE):
            yield "Precision on craters", bool(same.any())
            if crater.diameter > _MIN_DIAMETER and crater.depth >= _MIN_DEPTH * crater.diameter:
                yield "Precision on hazardous craters", bool(np.any(same & hazardous))
    in_range = _in_sector(np.column_stack([craters["x"], craters["y"]]), bearing, _CRATER_RANGE)
    yield from (("Recall on hazardous craters", bool(hit)) for hit in found[hazardous & in_range])


def _rocks(simulation: Simulation, plan: Plan, bearing: float) -> Iterator[Trial]:
    ground, rover = simulation.scene.ground, simulation.rover
    limits = Limits.of(rover.description, rover.gravity)
    rocks = ground.obstacles_in((-7, -7, 7, 7), limits.sure_step)
    places = rocks["position"][:, :2]
    heights = obstacle_points(ground.obstacles, rocks)[..., 2].max(axis=1) - ground.height(*places.T)
    reported = np.reshape([rock.position for rock in plan.rocks], (-1, 2))
    same = np.linalg.norm(reported[:, None] - places, axis=2) < rocks["diameter"] / 2 + 3 * limits.cell
    tall = (heights > limits.step) & _in_sector(places, bearing, _ROCK_RANGE)
    yield from (("Recall on unclimbable rocks", bool(hit)) for hit in same.any(axis=0)[tall])
    near = _in_sector(reported, bearing, _ROCK_RANGE)
    yield from (("Precision on rocks", bool(hit)) for hit in same.any(axis=1)[near])
