"""How much of the time each cell of a grid sees the Sun and the Earth."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from grouser.support.arrays import Array, Floats
from grouser.support.jit import kernel
from grouser.world.horizon_grid import HorizonGrid
from grouser.world.skyline import angles_of, disc_share
from grouser.world.sun import Track

_AZIMUTHS = 360  # at which skylines are found; those between are interpolated
_SETTING = disc_share(np.linspace(1, -1, 1024), 1.0).astype(np.float32)  # as the skyline rises over a disc
_MOST_BITS = 2**31  # of cells and times that are kept at once, as whether each is lit


class LightMaps(NamedTuple):
    """float32 [row, column]. A body counts as hidden while its centre is."""

    sunlit: Array  # the mean share of the Sun's disc that is in view
    longest_darkness: Array  # s
    earth_visible: Array | None  # the share of the times


def light_maps(grid: HorizonGrid, track: Track, step: float) -> LightMaps:
    """For a track whose times are `step` seconds apart."""
    count, shape = len(track.sun), grid.heights.shape
    sunlit, dark, longest = np.zeros(grid.heights.size), *np.zeros((2, grid.heights.size), np.int32)
    batch = max(_MOST_BITS // grid.heights.size, 1)
    for first in range(0, count, batch):
        times = slice(first, first + batch)
        bits = np.zeros((len(track.sun[times]), -(-grid.heights.size // 8)), np.uint8)
        for index, shares in each_visible(grid, track.sun[times], track.sun_radius[times]):
            sunlit += shares.ravel()
            bits[index] = np.packbits(shares >= 0.5)
        for row in bits:
            _count_darkness(np.unpackbits(row, count=grid.heights.size), dark, longest)
    earth = None
    if track.earth is not None:
        seen = np.zeros(shape, np.int32)
        for _, shares in each_visible(grid, track.earth, np.zeros(count)):
            seen += shares >= 0.5
        earth = (seen / count).astype(np.float32)
    hidden = np.minimum(longest, count - 1) * step
    return LightMaps(
        (sunlit / count).reshape(shape).astype(np.float32), hidden.reshape(shape).astype(np.float32), earth
    )


def each_visible(grid: HorizonGrid, directions: Floats, radii: Floats) -> Iterator[tuple[int, Array]]:
    """The index of each disc, and the share of it that each cell sees, which the next one overwrites.

    They come in the order of their azimuths, so that each skyline is found once.
    """
    azimuths, elevations = angles_of(directions)
    shares, (low, high) = np.empty(grid.heights.shape, np.float32), grid.bounds
    is_up, is_down = elevations - radii > high, elevations + radii < low
    for value, certain in ((1.0, is_up), (0.0, is_down)):
        shares[:] = value
        for index in np.flatnonzero(certain).tolist():
            yield index, shares
    doubtful = np.flatnonzero(~(is_up | is_down))
    if not len(doubtful):
        return
    places = (azimuths - azimuths[doubtful[0]]) % math.tau * (_AZIMUTHS / math.tau)  # so a fixed Sun's is exact
    needed = np.unique([np.floor(places[doubtful]), np.ceil(places[doubtful])])
    skylines = zip(needed, grid.each_tangents(azimuths[doubtful[0]] + needed * (math.tau / _AZIMUTHS)), strict=True)
    reached, after = next(skylines)
    before = after
    for index in doubtful[np.argsort(places[doubtful], kind="stable")].tolist():
        while reached < places[index]:
            before, (reached, after) = after, next(skylines)
        edges = np.clip(elevations[index] + np.multiply((-1, 1), max(radii[index], 1e-7)), -1.57, 1.57)
        bottom, top = np.tan(edges).tolist()
        back = float(reached - places[index])
        _disc_shares(before.ravel(), after.ravel(), back, (bottom, max(top - bottom, 1e-9)), _SETTING, shares.ravel())
        yield index, shares


@kernel
def _disc_shares(before: Array, after: Array, back: float, disc: tuple[float, float], table: Array, out: Array) -> None:
    """Over the skyline that is `back` of the way to the one before. `disc` has the bottom and height, as tangents."""
    last = len(table) - 1.0
    scale = last / disc[1]
    for cell in range(len(out)):
        tangent = after[cell] + back * (before[cell] - after[cell])
        out[cell] = table[np.uint32(min(max((tangent - disc[0]) * scale + 0.5, 0.0), last))]


@kernel
def _count_darkness(lit: Array, dark: Array, longest: Array) -> None:
    for cell in range(len(lit)):
        dark[cell] = 0 if lit[cell] else dark[cell] + 1
        longest[cell] = max(longest[cell], dark[cell])
