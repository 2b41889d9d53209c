"""The grounds, lights and lenses under which perception is scored. A seed has the same Sun and rocks in each."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.support.shapes import Shape, cratered
from grouser.bench.perception_trials import SMALLEST_LISTED, listed_craters, rough_traverse
from grouser.rovers.load import load_rover
from grouser.simulation.scenario import Scenario, load_scenario
from grouser.support.arrays import Records
from grouser.support.errors import InputError
from grouser.world.ground import Ground

_SITE = 70.0  # m across, which holds the pilot's goals
_CELL = 0.08  # m, of the grids with other shapes
#: Barrel distortion, dark corners, a veil from dust, a wide lens that is focused too near, and a small, noisy pixel.
_POOR_CAMERA = {
    "distortion": [-0.15, 0.03],
    "vignetting": 0.4,
    "dust": 0.2,
    "f_number": 2,
    "focus_distance": 0.7,
    "full_well": 6000,
    "read_noise": 10,
}
#: The keys of `[terrain]` that say how a file is read.
_READING = ("source", "cell_size", "height_scale", "height_offset", "units", "up", "ceiling", "columns", "nodata")


class Scene(NamedTuple):
    scenario: Scenario
    craters: Records | None = None  # the true ones, where the ground cannot list them


#: Makes a seed's scene, and may keep files for it in a folder.
Condition = Callable[[int, Path], Scene]


def standard(seed: int, folder: Path) -> Scene:
    return Scene(rough_traverse(seed, {}))


def _reshaped(shape: Shape, seed: int, folder: Path) -> Scene:
    """The seed's own craters in another shape. Those too small to be scored stay as they are."""
    usual = rough_traverse(seed, {})
    craters, file = listed_craters(Ground(usual.world, usual.terrain, seed)), folder / f"{seed}.npy"
    np.save(file, cratered(craters, shape, _SITE, _CELL, seed))
    terrain = {"source": str(file), "cell_size": _CELL, "smooth_terraces": False, "nodata": []}
    terrain |= {"roughness": usual.terrain.with_defaults().roughness, "craters.max_diameter": SMALLEST_LISTED}
    return Scene(rough_traverse(seed, {f"terrain.{key}": value for key, value in terrain.items()}), craters)


def _on_planet(planet: str, seed: int, folder: Path) -> Scene:
    return Scene(rough_traverse(seed, {"world.planet": planet}))


def _poor_cameras(seed: int, folder: Path) -> Scene:
    cameras = load_rover(rough_traverse(seed, {}).rover).cameras
    return Scene(rough_traverse(seed, {f"rover.cameras.{name}": _POOR_CAMERA for name in cameras}))


def on_map(file: Path) -> Condition:
    """The seed's craters and rocks, laid on a site that it draws from an elevation file or from a scenario's.

    Only those craters are true, so a report of one of the map's own hollows counts as false.
    """
    given = load_scenario(file) if file.suffix.lower() == ".toml" else load_scenario({"terrain.source": str(file)})
    if not given.terrain.from_file or given.terrain.from_sdf:
        raise InputError(f"--terrain: {file} has no elevation map; give one, or a scenario with one as terrain.source")
    keys = {f"terrain.{key}": getattr(given.terrain, key) for key in (*_READING, "smooth_terraces")}
    keys = {key: value for key, value in keys.items() if value is not None}
    whole = Ground(given.world, load_scenario(keys).terrain, 0, survey=True)
    if min(whole.size) < _SITE:
        raise InputError(f"--terrain: {file} is {min(whole.size):.3g} m across; give a map of {_SITE:g} m or more")
    keys |= {"world.planet": whole.planet.name, "terrain.size": _SITE}

    def condition(seed: int, folder: Path) -> Scene:
        centre = np.random.default_rng([seed, 1]).uniform(-0.4, 0.4, 2) * np.subtract(whole.size, _SITE)
        roughness = rough_traverse(seed, {}).terrain.with_defaults().roughness
        return Scene(rough_traverse(seed, keys | {"terrain.center": centre.tolist(), "terrain.roughness": roughness}))

    return condition


CONDITIONS: dict[str, Condition] = {
    "Cones": functools.partial(_reshaped, Shape(power=1)),
    "Flat floors": functools.partial(_reshaped, Shape(power=1, floor=0.5)),
    "Ellipses": functools.partial(_reshaped, Shape(elongation=1.5)),
    "No rims": functools.partial(_reshaped, Shape(rim=0)),
    "Mars's soil and sky": functools.partial(_on_planet, "mars"),
    "Nearly Lambertian soil": functools.partial(_on_planet, "earth"),
    "Poor cameras": _poor_cameras,
}
