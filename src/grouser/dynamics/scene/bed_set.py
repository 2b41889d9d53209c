"""Holds the arrays of the free bodies' beds. `beds.py` says what a bed is, and has the kernels."""

import math
from typing import Any

import numpy as np

from grouser.dynamics.scene.model import (
    BED,
    BED_BORDER,
    BED_NODES,
    NODE_HEIGHT,
    RIM_POINTS,
    SECTORS,
    SOIL_CONTACT,
    Beds,
    Probing,
)
from grouser.dynamics.scene.rigid_objects import RigidObject, surface_grid
from grouser.support.arrays import Array, Floats, records
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import CYLINDER, SPHERE
from grouser.world.terrain.rut_cache import RutCache

NOWHERE = (math.inf, math.inf, -math.inf, -math.inf)  # an area that meets no other
_CELL = 0.025  # m, as in the lattices of most rovers
_FINEST, _COARSEST = 1 / 13, 1 / 4  # of a body's reach: the limits of its bed's cell
_ROUND_CELL = 1 / 8  # of the radius of a ball or a cylinder, which rolls on the nodes themselves
_KNOWN_HEIGHTS = 2**15
_POINT_SPACING = 1 / 8  # of a body's reach


class BedSet:
    """Bed k is that of body k. A bed's cell depends on its body alone, and not on the rovers in the scene."""

    def __init__(self, ground: Ground, count: int) -> None:
        self._ground = ground
        self.soil = RutCache(ground.ruts if ground.settings.ruts else ())
        self.views = Beds(
            np.zeros(count, BED),
            np.tile(NOWHERE, (count, 1)),
            np.zeros((count, BED_NODES, BED_NODES), np.float32),
            np.zeros((0, 3)),
            np.zeros(1, bool),
        )
        heights, sectors = np.zeros(_KNOWN_HEIGHTS, NODE_HEIGHT), np.zeros(2 * SECTORS, SOIL_CONTACT)
        heights["x"] = math.nan
        self.probing = Probing(np.zeros(0, SOIL_CONTACT), sectors, heights, np.zeros((BED_NODES, BED_NODES)))
        self._spans: dict[bytes, tuple[int, int]] = {}  # bodies of one shape share their points

    def add(self, solid: RigidObject, reach: float) -> None:
        kind, cell = solid.placed.fields.get("kind"), min(_CELL, _COARSEST * reach)
        if kind in (SPHERE, CYLINDER):
            cell = min(cell, _ROUND_CELL * solid.placed.fields["size"][0])
        cell = max(cell, _FINEST * reach)
        row: dict[str, Any] = {"cell": cell, "nodes": 2 * math.ceil(reach / cell + BED_BORDER + 0.5 - 1e-9) + 1}
        if solid.mass and kind != SPHERE and solid.placed.kind not in ("loose rock", "proxy"):
            row["points"] = self._span_of(solid, reach)
        if len(self.probing.contacts) < (most := len(solid.probes) + 2 * RIM_POINTS + 2 * SECTORS):
            self.probing = self.probing._replace(contacts=np.zeros(most, SOIL_CONTACT))
        views = self.views
        if len(views.lowerings) == len(views.states):  # only the beds with moved soil take up memory
            moved, lowerings = views.states["moved"], np.zeros((2 * len(views.states) + 8, BED_NODES, BED_NODES), "f4")
            lowerings[: len(moved)][moved] = views.lowerings[moved]
            views = views._replace(lowerings=lowerings)
        self.views = views._replace(
            states=np.concatenate([views.states, records(BED, [row])]), areas=np.vstack([views.areas, NOWHERE])
        )

    def _span_of(self, solid: RigidObject, reach: float) -> tuple[int, int]:
        shape, points = np.vstack(solid.placed.pieces).tobytes(), self.views.points
        if shape not in self._spans:
            self.views = self.views._replace(
                points=np.vstack([points, surface_grid(solid.placed.pieces, _POINT_SPACING * reach)])
            )
            self._spans[shape] = len(points), len(self.views.points)
        return self._spans[shape]

    def points(self, index: int) -> Floats:
        return self.views.points[slice(*self.views.states[index]["points"])]

    def truncate(self, count: int) -> None:
        views, last = self.views, self.views.states["points"][:count].max(initial=0)
        self.views = views._replace(states=views.states[:count], areas=views.areas[:count], points=views.points[:last])
        self._spans = {shape: span for shape, span in self._spans.items() if span[1] <= last}

    def forget(self, index: int) -> None:
        """A body that is put in a new place meets the ground as it is."""
        bed = self.views.states[index]
        bed["known"] = bed["moved"] = bed["due"] = False
        bed["tallest"], self.views.areas[index] = 0.0, NOWHERE

    def load_due(self) -> None:
        """Load the spilled tiles that the loop has returned for."""
        self.soil.load(self.views.areas[self.views.states["due"]].tolist())

    def lowering(self, index: int, x: Floats, y: Floats) -> Floats:
        """How far the ground is lowered at some points, as a new bed of one body would have it."""
        cell = self.views.states[index]["cell"]
        u, v = x / cell, y / cell
        columns, rows = np.add.outer([0, 1, 0, 1], np.floor(u)), np.add.outer([0, 0, 1, 1], np.floor(v))
        weights = (1 - abs(u - columns)) * (1 - abs(v - rows))
        return (weights * self.soil.lowering(columns * cell, rows * cell)).sum(axis=0)

    def save(self) -> dict[str, Array]:
        views = self.views
        lowerings = views.lowerings[: len(views.states)][views.states["moved"]]
        return {"beds": views.states.copy(), "bed_areas": views.areas.copy(), "bed_lowerings": lowerings}

    def restore(self, saved: dict[str, Array]) -> None:
        views = self.views
        if "beds" in saved:
            views.states[:], views.areas[:] = saved["beds"], saved["bed_areas"]
            views.lowerings[: len(views.states)][views.states["moved"]] = saved["bed_lowerings"]
        else:
            for index in range(len(views.states)):
                self.forget(index)
