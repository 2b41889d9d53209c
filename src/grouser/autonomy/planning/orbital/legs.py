"""A journey's legs on the orbital map: the quickest way of each, and the cells about it that a search may use."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from grouser.autonomy.planning.orbital.search import Nodes
from grouser.autonomy.planning.orbital.terrain import MoveGraph, OrbitalTerrain
from grouser.support.arrays import Array
from grouser.support.settings import Point

_NODES = 16_000  # for all legs. Each takes the cells that need the least detour.
_LEAST_WIDTH = 6  # nodes for each cell of a leg's quickest way


class NoPlan(Exception):
    """The message says why."""


class Site(NamedTuple):
    name: str  # for messages
    place: Point
    stay: float = 0.0


class Corridor:
    """The nodes of the first leg come first."""

    def __init__(self, terrain: OrbitalTerrain, graph: MoveGraph, start: Point, sites: Sequence[Site]) -> None:
        ends = terrain.cells([start, *(site.place for site in sites)]).tolist()
        #: Each leg's cells on its quickest way, from end to end.
        self.quickest: list[list[int]] = []
        legs: list[Array] = []
        to_go = []
        for site, origin, end in zip(sites, ends, ends[1:], strict=False):
            seconds, following = graph.seconds_to(end)
            _check(terrain, site, graph.open[end], seconds[origin])
            way = [origin]
            while way[-1] != end:
                way.append(int(following[way[-1]]))
            detour = graph.seconds_from(origin) + seconds
            detour[way] = 0.0
            most = min(max(_NODES // len(sites), _LEAST_WIDTH * len(way)), np.isfinite(detour).sum())
            legs.append(np.sort(np.argsort(detour, kind="stable")[:most]))
            to_go.append(seconds)
            self.quickest.append(way)
        self._firsts = np.cumsum([0, *map(len, legs)])
        every = np.concatenate(legs)
        self.cells, spots = np.unique(every, return_inverse=True)
        neighbours, onward = graph.neighbours[every], np.full(len(every), -1)
        remaining, stays = np.zeros((2, len(every)))
        following_node, after = len(every), 0.0
        for leg in reversed(range(len(sites))):
            own = slice(*self._firsts[leg : leg + 2])
            numbers = np.full(terrain.heights.size + 1, -1, np.int32)  # the last is for the neighbour −1
            numbers[legs[leg]] = np.arange(own.start, own.stop)
            neighbours[own], remaining[own] = numbers[neighbours[own]], to_go[leg][legs[leg]] + sites[leg].stay + after
            onward[numbers[ends[leg + 1]]], stays[numbers[ends[leg + 1]]] = following_node, sites[leg].stay
            following_node = int(numbers[ends[leg]])
            after = float(remaining[following_node])
        self.nodes = Nodes(neighbours, graph.seconds[every], graph.joules[every], spots, remaining, onward, stays)
        #: The start's node, and the least time from it to the end.
        self.first, self.seconds = following_node, after
        self.move_seconds = float(graph.seconds[every].min())

    def leg_of(self, node: int) -> int:
        return int(np.searchsorted(self._firsts, node, side="right")) - 1


def _check(terrain: OrbitalTerrain, site: Site, is_open: bool, seconds: float) -> None:
    steepest = f"{math.degrees(terrain.steepest):.0f}°"
    if not terrain.map.covers(site.place):
        raise NoPlan(f"{site.name} is off the orbital map")
    if not is_open:
        slope = math.degrees(terrain.slope.flat[terrain.cells(site.place)])
        raise NoPlan(f"{site.name} is on a slope of {slope:.0f}°, and the rover's plans keep within {steepest}")
    if math.isinf(seconds):
        raise NoPlan(f"the orbital map has no way to {site.name} on slopes within {steepest}")
