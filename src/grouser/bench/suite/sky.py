"""A month's light over a polar site with a horizon map, beside a ray for each cell and time."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from grouser.bench.measurement import Measurement, peak_memory
from grouser.simulation.scenario import load_scenario
from grouser.studies.sky.site_maps import choose_cells, site_grid
from grouser.support.arrays import Floats
from grouser.support.cores import usable_cores
from grouser.world.ground import Ground
from grouser.world.light_maps import light_maps
from grouser.world.skyline import Skyline
from grouser.world.sun import make_sun

_WORLD = {"latitude_deg": -88.0, "longitude_deg": 40.0, "time": "2030-01-01"}
_SITE, _WIDE_CELL, _WIDE_CELLS = 2000.0, 200.0, 1000  # m, m, and along a side
_HOURS, _STEP = 720, 3600.0


def measure(quick: bool) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        np.save(wide := Path(folder, "wide.npy"), _mountains())
        terrain = {"size": _SITE, "hills": True, "horizon": {"source": wide, "cell_size": _WIDE_CELL}}
        scenario = load_scenario(None, {"world": _WORLD, "terrain": terrain})
        ground = Ground(scenario.world, scenario.terrain, 1)
    times, origin, side = _STEP * np.arange(_HOURS + 1), np.zeros(2), 300 if quick else 1000
    track, skyline = make_sun(scenario.world, ground).track(times), Skyline(ground)
    light_maps(site_grid(ground, *choose_cells(ground, origin, None, _SITE / 20, 1), 1.0), track, _STEP)  # compiles

    began, used = time.perf_counter(), time.process_time()
    grid = site_grid(ground, *choose_cells(ground, origin, None, _SITE / side, len(times)), 1.0)
    maps = light_maps(grid, track, _STEP)
    seconds, used = time.perf_counter() - began, time.process_time() - used
    note = f"all three maps, by the hour, to 100 km; {usable_cores()} cores, {used:.0f} s of processor time"
    yield Measurement(f"a month over {side:,} x {side:,} cells", seconds, "s", at_most=None if quick else 60, note=note)

    (x, y), (columns, rows) = grid.axes, np.random.default_rng(0).integers(0, side, (2, 20 if quick else 100))
    points = np.column_stack([x[columns], y[rows], grid.heights[rows, columns] + 1.0])
    skyline.visible(points[0], track.sun[0], 0.0)
    began = time.process_time()
    exact = np.array([skyline.visible(point, track.sun, track.sun_radius).mean() for point in points])
    each = (time.process_time() - began) / len(points)
    note = f"the Sun alone, on one core; from {len(points)} cells"
    yield Measurement("a ray for each cell and time", each * side**2, "s", note=note)
    yield Measurement("one ray", 1e6 * each / len(times), "µs")
    errors = 100 * abs(maps.sunlit[rows, columns] - exact)
    note = f"from those rays; {errors.max():.2g} at worst, where {100 * exact.mean():.0f} % is sunlit"
    yield Measurement("mean difference in the sunlit share", float(errors.mean()), "% of the time", note=note)
    yield Measurement("peak memory", peak_memory(), "MB")


def _mountains() -> Floats:
    """Seeded hills of 300 m RMS."""
    scenario = load_scenario(None, {"terrain": {"source": "flat", "hills": {"height": 300, "wavelength": 40_000}}})
    axis = _WIDE_CELL * (np.arange(_WIDE_CELLS) - (_WIDE_CELLS - 1) / 2)
    return Ground(scenario.world, scenario.terrain, 2).undisturbed_height(axis, axis[:, None])
