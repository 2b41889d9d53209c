"""Where an object comes to lie when it is let down, and whether two things are inside each other."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from grouser.dynamics.narrowphase import Narrowphase
from grouser.dynamics.placement import attitude
from grouser.dynamics.protocol import Dynamics
from grouser.dynamics.scene.body_set import BodySet, as_matrix, as_pose
from grouser.dynamics.scene.rigid_objects import RigidObject
from grouser.support.arrays import Floats, Record, Records
from grouser.world.terrain.obstacles import FIXED, SPHERE, pose_pieces

_DEEPEST_OVERLAP = 0.005  # m that two things may start inside each other
_GRAZING = 2e-4  # m of overlap that do not stop an object on its way down
_STEEPEST_SUPPORT = 0.8  # the cosine of a face's slope, up to which an object is laid square to it
_BASE = 0.02  # of its height: the points so near its lowest are those that it stands on


class Solids(NamedTuple):
    records: Records  # OBSTACLE
    shapes: Floats


class Placer:
    """`rovers` holds those that have been set down so far."""

    def __init__(self, bodies: BodySet, rovers: Mapping[str, Dynamics]) -> None:
        self._bodies, self._ground, self._rovers = bodies, bodies.ground, rovers
        self._narrowphase = Narrowphase()

    def _posed(self, index: int, X_WB: Floats) -> Solids:
        objects = self._bodies.objects
        pieces = objects.pieces[slice(*objects.spans[index])]
        pose_pieces(pieces, as_pose(X_WB), posed := pieces.copy())
        return Solids(posed, objects.obstacles.shapes)

    def _neighbours(self, index: int, center: Floats, reach: float, rocks: bool) -> Iterator[tuple[str | None, Solids]]:
        """What lies above or below a disc. The obstacles have no one name."""
        x, y = center[:2]
        found = self._ground.obstacles_in((x - reach, y - reach, x + reach, y + reach), 0.0 if rocks else np.inf)
        yield None, Solids(found[found["owner"] != index], self._ground.obstacles.shapes)
        for name, engine in self._rovers.items():
            parts, shapes = engine.solids()
            yield name, Solids(parts[np.hypot(*(parts["position"][:, :2] - (x, y)).T) < parts["reach"] + reach], shapes)

    def let_down(
        self, index: int, solid: RigidObject, place: tuple[float, float], heading: float, R_tilt: Floats
    ) -> Floats:
        """The pose X_WB of an object that rests on whatever is highest at a place, and lies square to that."""
        points = _surface_points(solid) @ solid.X_OB[:3, :3].T + solid.X_OB[:3, 3]
        X_WO = as_matrix(np.array([*place, 0.0, *attitude(np.array([0.0, 0.0, 1.0]), heading)]))
        base = (points @ R_tilt.T @ X_WO[:3, :3].T + X_WO[:3, 3])[:, :2]
        offsets = np.column_stack([base - base.mean(axis=0), np.ones(len(base))])
        east, north, _ = np.linalg.lstsq(offsets, self._bodies.height_under(index, *base.T))[0]
        up = np.array([-east, -north, 1.0]) / np.linalg.norm([east, north, 1.0])
        for _ in range(2):
            X_WO = as_matrix(np.array([*place, 0.0, *attitude(up, heading)]))
            X_WO[:3, :3] = X_WO[:3, :3] @ R_tilt
            X_WB, support = self._lower(index, solid, X_WO @ solid.X_OB)
            if support is None or support[2] < _STEEPEST_SUPPORT:
                break
            up = support
        return X_WB

    def _lower(self, index: int, solid: RigidObject, X_WB: Floats) -> tuple[Floats, Floats | None]:
        """Move it straight down from above. Also returns the normal of what stops it, unless that is the soil."""
        sinkage, reach = self._bodies.fit_soil(index, solid, X_WB), self._bodies.states[index]["reach"]
        clearances = self._clearances(index, _surface_points(solid), X_WB)
        # A fixed object is sunk until no part of its base is in the air, so that a ramp's foot meets the ground.
        lifts = _surface_points(solid) @ (solid.X_OB[2, :3])
        standing = clearances[lifts <= lifts.min() + _BASE * np.ptp(lifts)].max()
        lowest = X_WB[2, 3] - (sinkage - self.depth_in_soil(index, solid, X_WB) if solid.mass else standing)
        others = [
            solids for _, solids in self._neighbours(index, X_WB[:3, 3], reach, bool(solid.mass)) if len(solids.records)
        ]
        tops = [(one.records["position"][:, 2] + one.records["reach"]).max() for one in others]

        def gap_at(height: float) -> tuple[float, Floats]:
            X_WB[2, 3] = height
            own = self._posed(index, X_WB)
            gap, _, normal = min(self._narrowphase.gap(own, other, reach) for other in others)
            return gap, np.array(normal)

        free = max(tops, default=-np.inf) + reach
        while free > lowest:
            blocked = max(free - max(gap_at(free)[0], 0.02 * reach), lowest)
            if gap_at(blocked)[0] < -_GRAZING:
                for _ in range(16):
                    middle = (free + blocked) / 2
                    free, blocked = (free, middle) if gap_at(middle)[0] < -_GRAZING else (middle, blocked)
                return X_WB, gap_at(free + _GRAZING)[1]
            free = blocked
        X_WB[2, 3] = lowest
        return X_WB, None

    def _clearances(self, index: int, points: Floats, X_WB: Floats) -> Floats:
        x, y, z = (points @ X_WB[:3, :3].T + X_WB[:3, 3]).T
        return z - self._bodies.height_under(index, x, y)

    def depth_in_soil(self, index: int, solid: RigidObject, X_WB: Floats) -> float:
        """Negative if it is clear of the soil. Over moved soil, the points of its faces count too."""
        points, finer = _surface_points(solid), self._bodies.beds.points(index)
        if len(finer) and self._bodies.beds.lowering(index, *(finer @ X_WB[:2, :3].T + X_WB[:2, 3]).T).any():
            points = np.vstack([points, finer])
        return float(-self._clearances(index, points, X_WB).min())

    def gap(self, index: int, X_WB: Floats, limit: float) -> float:
        """From an object to the nearest other solid, or `limit`."""
        own, reach = self._posed(index, X_WB), self._bodies.states[index]["reach"] + limit
        return min(
            self._narrowphase.gap(own, other, limit)[0]
            for _, other in self._neighbours(index, X_WB[:3, 3], reach, True)
        )

    def object_overlap(self, index: int, X_WB: Floats) -> str | None:
        """The name of something that an object would be inside.

        Fixed objects may overlap at their edges, to build a structure, but neither's middle may be inside the other.
        """
        own, body = self._posed(index, X_WB), self._bodies.states[index]
        for name, other in self._neighbours(index, X_WB[:3, 3], body["reach"], bool(body["mass"])):
            if name is None and not body["mass"]:
                fixed = other._replace(records=other.records[other.records["mobility"] == FIXED])
                if found := self._overlap(_middles(own), None, fixed) or self._overlap(own, None, _middles(fixed)):
                    return found
                other = other._replace(records=other.records[other.records["mobility"] != FIXED])
            if found := self._overlap(own, name, other):
                return found
        return None

    def rover_overlap(self, name: str, named: int) -> str | None:
        """The name of another rover that one is inside, or of an object from the index `named` on."""
        own = Solids(*self._rovers[name].solids())
        reach = (
            np.linalg.norm(own.records["position"] - own.records["position"][0], axis=1) + own.records["reach"]
        ).max()
        for other_name, other in self._neighbours(-1, own.records["position"][0], reach, False):
            if other_name is None:
                other = other._replace(records=other.records[other.records["owner"] >= named])
            if other_name != name and (found := self._overlap(own, other_name, other)):
                return found
        return None

    def is_pinned(self, rock: Record) -> bool:
        """Whether a seeded rock lies partly inside a fixed object, which would throw it out if it broke loose."""
        _, near = next(self._neighbours(-1, rock["position"], rock["reach"], False))
        fixed = near._replace(records=near.records[near.records["mobility"] == FIXED])
        return bool(self._overlap(near._replace(records=np.array([rock])), "a fixed object", fixed))

    def _overlap(self, own: Solids, name: str | None, other: Solids) -> str | None:
        gap, nearest, _ = self._narrowphase.gap(own, other, 0.0) if len(other.records) else (0.0, -1, None)
        if gap > -_DEEPEST_OVERLAP:
            return None
        owner = other.records[nearest]["owner"]
        return name or (self._ground.objects[owner].name if owner >= 0 else "a seeded rock")


def _surface_points(solid: RigidObject) -> Floats:
    """In the body's frame. A primitive's mesh is finer than its hull."""
    placed = solid.placed
    return np.vstack([solid.probes, *([placed.mesh[0]] if placed.mesh and not len(solid.probes) else [])])


def _middles(solids: Solids) -> Solids:
    """A small ball at the middle of each solid."""
    balls = solids.records.copy()
    balls["position"] += np.einsum(
        "oij,oj->oi", balls["matrix"].reshape(-1, 3, 3), solids.shapes[balls["shape"]].mean(axis=1)
    )
    balls["kind"], balls["size"], balls["skin"] = SPHERE, _DEEPEST_OVERLAP, 0.0
    return solids._replace(records=balls)
