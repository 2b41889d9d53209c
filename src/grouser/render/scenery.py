"""What there is to draw besides the ground: the rocks round the eye, the objects and the rovers."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from grouser.render.atlas import make_atlas
from grouser.render.casters import CASTER, MAX_CAPS, Casters, make_casters
from grouser.render.labels import FIRST_OBJECT, FIRST_ROCK, HASHES, Label
from grouser.render.meshes import (
    ROCK_LEVELS,
    Mesh,
    convex_mesh,
    creased,
    hull,
    in_blocks,
    make_library,
    rock_family,
    shape_mesh,
    simplified,
)
from grouser.render.photometry import APPEARANCES
from grouser.render.solids import SOLID
from grouser.rovers.description import RoverDescription, Shape, Vec3
from grouser.support.arrays import Array, Floats, Record, Records, records
from grouser.support.pictures import Texture
from grouser.support.vectors import rotation_matrix
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import OBSTACLE, PlacedObject
from grouser.world.terrain.rocks import ROCK_SHAPES, rock_shapes

_ROCK_RANGE = 600.0  # diameters, at which a rock is 2 pixels wide to the LRU's cameras
_MOST_ROCKS = 12_000  # of one size class round the eye; a denser field is drawn less far
_MOST_CELLS = 80  # of a size class that are searched, each way
_MOST_FACES = 60_000  # of a rover's meshes together, or of one placed object's
_PLAIN_COLOR = (0.5, 0.5, 0.5)
_ROCK_TONES = 0.45  # the range of a rock's brightness about that of its kind; assumed


class _Skin(NamedTuple):
    """The triangles of one material, at each level of detail."""

    levels: list[Mesh]
    color: Vec3 | None = None
    texture: Texture | None = None


class _DrawnPart(NamedTuple):
    skins: list[_Skin]
    pieces: list[Floats]  # the convex solids that cast its shadow


@functools.cache
def _rock_meshes() -> list[tuple[Array, Array]]:
    return [in_blocks(mesh) for variant, points in enumerate(rock_shapes()) for mesh in rock_family(points, variant)]


class DrawnRover:
    """A rover's visible shapes as solids, with each one's link and its pose in that link."""

    def __init__(self, parts: Records, links: list[int], X_LP: Floats) -> None:
        self.parts, self._links, self._X_LP = parts, links, X_LP
        self._center, self._radius = np.zeros(3), 0.0

    def set_pose(self, X_WL: Floats) -> None:
        X_WP, self._center = X_WL[self._links] @ self._X_LP, X_WL[0, :3, 3]
        self.parts["position"], self.parts["matrix"] = X_WP[:, :3, 3], X_WP[:, :3, :3].reshape(-1, 9)
        self._radius = (np.linalg.norm(X_WP[:, :3, 3] - self._center, axis=1) + self.parts["reach"]).max(initial=0.0)

    def is_within(self, eye: Floats, radii: float) -> bool:
        return bool(math.dist(eye, self._center) < radii * self._radius)


class Scenery:
    """Keeps one library of meshes, and lists the solids that use it."""

    def __init__(self, ground: Ground, rovers: Sequence[RoverDescription], textures: Sequence[Texture]) -> None:
        """`textures` come first in the atlas."""
        self._ground, self._appearance = ground, APPEARANCES[ground.planet.name]
        self._textures = {texture: index for index, texture in enumerate(textures)}
        self.atlas, self._in_atlas = make_atlas([]), 0
        self._meshes = list(_rock_meshes())
        self.rovers = [DrawnRover(*self._rover_parts(rover, 1 + index)) for index, rover in enumerate(rovers)]
        self._fixed_meshes = len(self._meshes)
        self._objects: list[tuple[int, PlacedObject]] | None = None
        self._built: dict[PlacedObject, list[_DrawnPart]] = {}
        self._rock_ranges = [_rock_range(octave) for octave in ground.obstacles.rock_octaves]
        self._rocks = functools.lru_cache(maxsize=3 * len(ground.obstacles.rock_octaves))(self._list_rocks)
        self._squares = functools.lru_cache(maxsize=45 * len(ground.obstacles.rock_octaves))(self._rocks_in_square)
        self._newest: dict[int, tuple[Casters, Array]] = {}  # of each size class
        self._poses, self._displaced, self._loose = np.zeros((0, 7)), np.zeros(0, np.uint64), list[Casters]()
        self.pose_objects(ground.objects.poses.copy())

    def pose_objects(self, poses: Floats) -> None:
        """`poses` has a position and a quaternion for each of the ground's objects."""
        objects = self._ground.objects
        drawn = [(index, one) for index, one in enumerate(objects) if one.kind not in ("loose rock", "proxy")]
        if drawn != self._objects:
            self._objects, self._poses = drawn, np.zeros((0, 7))
            del self._meshes[self._fixed_meshes :]
            self._placed, self._owners = self._place(drawn)
            self._middles = self._placed.solids["position"].copy()
            self.library = make_library(self._meshes)
            if self._in_atlas < len(self._textures):
                self.atlas, self._in_atlas = make_atlas(list(self._textures)), len(self._textures)
        if np.array_equal(poses, self._poses):
            return
        moved = np.ones(len(poses), bool) if poses.shape != self._poses.shape else (poses != self._poses).any(axis=1)
        self._poses, (solids, casters, shapes, faces, _, _) = poses, self._placed
        for solid in np.flatnonzero(moved[self._owners]):
            pose = poses[self._owners[solid]]
            R_WO, present = np.reshape(rotation_matrix(tuple(pose[3:])), (3, 3)), math.isfinite(pose[0])
            solids[solid]["position"] = R_WO @ self._middles[solid] + (pose[:3] if present else 0.0)
            solids[solid]["matrix"], solids[solid]["range"] = R_WO.ravel(), math.inf if present else 0.0
            casters[solid]["sun"] = 0  # so that its shadow is worked out again
        self._placed = make_casters(solids, casters, shapes, faces)
        obstacles = objects.obstacles_at(poses)
        loose = obstacles.placed[
            (obstacles.placed["shape"] < ROCK_SHAPES) & np.isfinite(obstacles.placed["position"][:, 0])
        ]
        self._displaced, self._loose = obstacles.displaced, [self._rock_casters(loose)] if len(loose) else []

    def around(self, eye: Floats) -> list[Casters]:
        """The objects, the rocks that have come loose, and each size class of the other rocks out to its range."""
        fields = [self._placed] * bool(self._objects) + self._loose
        east, north = eye[:2].tolist()
        for index, farthest in enumerate(self._rock_ranges):
            field, keys = self._rocks(index, round(2 * east / farthest), round(2 * north / farthest))
            if len(self._displaced) and (gone := np.isin(keys, self._displaced)).any():
                field = field._replace(bounds=field.bounds.copy())
                field.bounds[4, : len(keys)][gone] = 0.0  # their range
            fields.append(field)
        return fields

    def _add(self, family: list[Mesh], texture: Texture | None) -> dict[str, object]:
        """Put meshes into the library, and return the fields of a solid that draws them."""
        first = len(self._meshes)
        self._meshes += map(in_blocks, family)
        reach = np.linalg.norm(family[-1].vertices[:, :3], axis=1).max(initial=0.0)
        solid = {"mesh": first, "levels": len(family), "reach": reach, "range": math.inf, "matrix": np.eye(3).ravel()}
        return solid | {"texture": 1 + self._textures.setdefault(texture, len(self._textures)) if texture else 0}

    def _rover_parts(self, rover: RoverDescription, instance: int) -> tuple[Records, list[int], Floats]:
        """The visible shapes as solids, each one's link, and its pose in that link."""
        links = rover.links
        shapes = [(index, shape) for index, link in enumerate(links) for shape in link.shapes if shape.visible]
        counts = [0 if shape.faces is None else len(shape.faces) for _, shape in shapes]
        rows, X_LP = [], np.tile(np.eye(4), (len(shapes), 1, 1))
        for (index, shape), count, pose in zip(shapes, counts, X_LP, strict=True):
            mesh, middle = _centered(shape_mesh(shape, max(500, _MOST_FACES * count // max(sum(counts), 1))))
            pose[:3, :3], pose[:3, 3] = shape.rotation, shape.rotation @ middle + shape.position - links[index].origin
            looks = {"color": shape.color, "label": Label.ROVER, "instance": instance, "backs": count > 0}
            rows.append(self._add([mesh], shape.texture) | looks)
        return records(SOLID, rows), [index for index, _ in shapes], X_LP

    def _place(self, objects: list[tuple[int, PlacedObject]]) -> tuple[Casters, Array]:
        """Each object is drawn as a solid for each material, and each of its convex pieces is a further one that casts.

        The solids are in their objects' own frames. Also returns the index of each one's object.
        """
        solids: list[dict[str, Any]] = []
        casters: list[dict[str, int]] = []
        shapes: list[Floats] = []
        owners: list[int] = []
        levels = ROCK_LEVELS if len(self._ground.settings.place) < 50 else 3
        self._built = {one: self._built.get(one) or _drawn(one, index, levels) for index, one in objects}
        for index, placed in objects:
            for skins, pieces in self._built[placed]:
                middle, first = _centered(skins[0].levels[-1])[1], len(solids)
                looks: dict[str, object] = {"label": Label.OBJECT, "backs": placed.kind == "mesh"}
                if placed.kind == "rock":
                    looks = {"label": Label.ROCK, "stone": 1 + index % 50}
                plain = self._appearance.rock if placed.kind == "rock" else _PLAIN_COLOR
                looks |= {"position": middle, "instance": FIRST_OBJECT + index}
                for family, color, texture in skins:
                    family = [level._replace(vertices=level.vertices - (*middle, 0, 0, 0)) for level in family]
                    solids.append(self._add(family, texture) | looks | {"color": color or plain})
                last, reach = len(solids) - 1, max(float(solid["reach"]) for solid in solids[first:])
                for solid in solids[first:]:  # so that they are in view together
                    solid["reach"] = reach
                solids += [solids[first] | {"levels": 0}] * (len(pieces) - len(skins))
                for number in range(len(solids) - first):
                    casters.append({"shape": len(shapes) if number < len(pieces) else -1, "owner": first, "last": last})
                    shapes += [points - middle for points in pieces[number : number + 1]]
                    owners.append(index)
        size = max(map(len, shapes), default=1)
        points = np.array([np.resize(shape, (size, 3)) for shape in shapes]).reshape(-1, size, 3)
        faces = np.array([_few_faces(shape) for shape in shapes]).reshape(-1, MAX_CAPS, 4)
        return make_casters(records(SOLID, solids), records(CASTER, casters), points, faces), np.array(owners, int)

    def _list_rocks(self, index: int, column: int, row: int) -> tuple[Casters, Array]:
        """The rocks of one size class that are in range from anywhere in one cell of a grid, and their keys."""
        squares = [self._squares(index, column + i, row + j) for j in range(-2, 3) for i in range(-2, 3)]
        found = np.concatenate(squares, dtype=OBSTACLE)
        field, keys = self._rock_casters(found), found["key"].copy()
        field.casters["bedded"] = True
        if index in self._newest:
            _keep_light(*self._newest[index], field, keys)
        self._newest[index] = field, keys
        return field, keys

    def _rocks_in_square(self, index: int, column: int, row: int) -> Records:
        """Those of one size class whose middles are in one cell of that grid."""
        side = self._rock_ranges[index] / 2
        west, south = (column - 0.5) * side, (row - 0.5) * side
        found = self._ground.rocks_in((west, south, west + side, south + side), index)
        return found[(np.rint(found["position"][:, :2] / side) == (column, row)).all(axis=1)]

    def _rock_casters(self, found: Records) -> Casters:
        octaves = self._ground.obstacles.rock_octaves
        classes = np.argmax(octaves["diameter"] <= found["diameter"][:, None], axis=1)  # the largest come first
        farthest = np.array(self._rock_ranges)[classes]
        solids, casters = np.zeros(len(found), SOLID), np.zeros(len(found), CASTER)
        for name in ("position", "matrix", "reach"):
            solids[name] = found[name]
        largest = 2 * octaves["diameter"][classes]
        solids["range"] = farthest * found["diameter"] / largest
        solids["mesh"], solids["levels"], solids["label"] = found["shape"] * ROCK_LEVELS, ROCK_LEVELS, Label.ROCK
        shares, colors = zip(*self._appearance.rarer_rocks, (1.0, self._appearance.rock), strict=True)
        kinds = np.searchsorted(np.cumsum(shares), found["key"] % 1009 / 1009)
        solids["color"] = np.array(colors)[kinds] * (1 + _ROCK_TONES * (found["key"] % 251 / 251 - 0.5))[:, None]
        solids["instance"] = FIRST_ROCK + found["key"] % HASHES
        solids["stone"] = 1 + (found["key"] % 4099) / 80
        casters["shape"] = found["shape"]
        casters["owner"] = casters["last"] = np.arange(len(found))
        return make_casters(solids, casters, rock_shapes(), np.zeros((ROCK_SHAPES, MAX_CAPS, 4)))


def _rock_range(octave: Record) -> float:
    density = octave["mean_count"] / octave["cell"] ** 2
    return float(
        min(2 * _ROCK_RANGE * octave["diameter"], math.sqrt(_MOST_ROCKS / density) / 2.5, _MOST_CELLS * octave["cell"])
    )


def _keep_light(old: Casters, old_keys: Array, new: Casters, new_keys: Array) -> None:
    """Rocks that are in both lists keep the shade and the shadows that have been worked out for them."""
    lit = np.flatnonzero(old.casters["sun"])
    _, there, here = np.intersect1d(old_keys[lit], new_keys, return_indices=True)
    new.solids[here], new.casters[here] = old.solids[lit[there]], old.casters[lit[there]]
    new.casters["owner"][here] = new.casters["last"][here] = here


def _drawn(placed: PlacedObject, variant: int, levels: int) -> list[_DrawnPart]:
    """The meshes that an object is drawn as, each with the convex pieces that cast its shadow."""
    decals = _skins(placed.decals, 0)
    if placed.visuals and not placed.color:
        return [_DrawnPart(_skins(placed.visuals, _MOST_FACES) + decals, list(placed.pieces))]
    if placed.mesh:
        whole = _Skin([creased(*simplified(*placed.mesh, _MOST_FACES))], placed.color)
        return [_DrawnPart([whole, *decals], list(placed.pieces))]
    if placed.kind == "rock":
        return [
            _DrawnPart([_Skin(rock_family(points, variant, levels), placed.color)], [points])
            for points in placed.pieces
        ]
    return [_DrawnPart([_Skin([convex_mesh(points)], placed.color), *decals], [points]) for points in placed.pieces]


def _skins(shapes: Sequence[Shape], most_faces: int) -> list[_Skin]:
    """`shapes` are meshes in the object's own frame, which share `most_faces`."""
    counts = [0 if shape.faces is None else len(shape.faces) for shape in shapes]
    shares = [max(500, most_faces * count // sum(counts)) for count in counts]
    return [_Skin([shape_mesh(one, share)], one.color, one.texture) for one, share in zip(shapes, shares, strict=True)]


def _centered(mesh: Mesh) -> tuple[Mesh, Floats]:
    points = mesh.vertices[:, :3]
    middle = (points.min(axis=0) + points.max(axis=0)) / 2 if len(points) else np.zeros(3)
    return mesh._replace(vertices=mesh.vertices - (*middle, 0, 0, 0)), middle


def _few_faces(points: Floats) -> Floats:
    """The planes of a box or the like, and zeros for a solid with more faces."""
    planes, faces = np.unique(hull(points)[1].round(6) + 0.0, axis=0), np.zeros((MAX_CAPS, 4))
    if len(planes) <= MAX_CAPS:
        faces[: len(planes)] = planes
    return faces
