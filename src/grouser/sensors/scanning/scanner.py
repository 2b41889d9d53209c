"""One sensor's sweeps against the whole scene."""

import itertools

import numpy as np

from grouser.render.photometry import APPEARANCES
from grouser.rovers.description import Shape
from grouser.sensors.scanning.clipmap import centered, empty_clipmap
from grouser.sensors.scanning.fans import FAN, Echoes, Pattern, aim_fans, scan_solids
from grouser.sensors.scanning.ground_rays import ScannedGround, scan_ground
from grouser.sensors.scanning.moved_soil import MovedSoilCache, mark_blocks
from grouser.sensors.scene_view import SceneView
from grouser.support.arrays import Floats, Records
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import CYLINDER, SPHERE, PlacedObject

_CORNERS = np.transpose(list(itertools.product((-1.0, 1.0), repeat=3)))


class Scanner:
    """It keeps caches of the ground, on which no result depends."""

    def __init__(self, ground: Ground, pattern: Pattern, max_range: float) -> None:
        self._ground, self._pattern, self._max_range = ground, pattern, max_range
        self.clipmap, self._moved = empty_clipmap(max_range), MovedSoilCache(ground.ruts, max_range)
        appearance = APPEARANCES[ground.planet.name]
        #: Of the soil and of rock. Red is nearest to its light.
        self.albedos = appearance.soil[0], appearance.rock[0]
        self._of_pieces: tuple[object, Floats] = (None, np.zeros(0))
        self._scans, self.fans_at_rest = 0, self._fans(np.eye(4)[None])

    def sweep(self, view: SceneView, poses: Floats, rover: str) -> Echoes:
        """`poses` are the sensor's at even times through the sweep, which ends at the view's instant.

        The ground, the objects and the other rovers are as at that instant. The sensor's own `rover` moves with it.
        A ray that meets nothing has the greatest range as its distance.
        """
        shape, elevations = (len(self._pattern.azimuths), len(self._pattern.elevations)), self._pattern.elevations
        echoes = Echoes(np.full(shape, self._max_range), np.zeros(shape, np.float32), np.zeros(shape, np.float32))
        fans, objects = self._fans(poses), self._ground.objects
        for name in view.rovers:
            solids, planes = view.rover_solids(name)
            if name == rover:
                solids = self._in_view(_in_frame(solids, poses[-1]))
            aimed = self.fans_at_rest if name == rover else fans
            scan_solids(aimed, elevations, solids, planes, np.full(len(solids), Shape.color[0]), echoes)
        obstacles, first = view.obstacles, 0
        scan_solids(fans, elevations, obstacles.placed, objects.planes(), self.piece_albedos(), echoes)
        while first < len(fans):
            x, y, _ = fans["origin"][first].tolist()
            self.clipmap = centered(self.clipmap, self._ground, x, y, self._max_range)
            moved, self._scans = self._moved.at(view.cutoff, x, y), self._scans + 1
            marks = self._scans, mark_blocks(moved, self.clipmap, self._scans)
            parts = self.clipmap, moved, objects.planes(), obstacles.displaced
            ground = ScannedGround(*parts, *marks, *self.albedos)
            first = scan_ground(ground, fans, elevations, first, echoes)
        return echoes

    def _fans(self, poses: Floats) -> Records:
        aim_fans(poses, self._pattern.azimuths, fans := np.empty(len(self._pattern.azimuths), FAN))
        return fans

    def _in_view(self, solids: Records) -> Records:
        """Without the parts, in the sensor's frame, whose boxes lie in the blind cone under its lowest ray."""
        sizes, kinds = solids["size"], solids["kind"][:, None]
        halves = np.select([kinds == SPHERE, kinds == CYLINDER], [sizes[:, [0, 0, 0]], sizes[:, [0, 0, 1]]], sizes)
        corners = solids["position"][..., None] + (solids["matrix"].reshape(-1, 3, 3) * halves[:, None]) @ _CORNERS
        lowest = min(self._pattern.elevations[:, 1].min(), 0.0)
        return solids[(corners[:, 2] >= lowest * np.linalg.norm(corners, axis=1)).any(axis=1)]

    def piece_albedos(self) -> Floats:
        objects = self._ground.objects
        if self._of_pieces[0] is not objects.pieces:
            self._of_pieces = objects.pieces, np.array([self._albedo(one) for one in objects])[objects.pieces["owner"]]
        return self._of_pieces[1]

    def _albedo(self, placed: PlacedObject) -> float:
        if color := placed.color or next((one.color for one in placed.visuals), None):
            return float(color[0])
        return self.albedos[1] if "rock" in placed.kind else Shape.color[0]


def _in_frame(solids: Records, X_WD: Floats) -> Records:
    """Moves the solids from the world into a sensor's frame."""
    solids["position"] = (solids["position"] - X_WD[:3, 3]) @ X_WD[:3, :3]
    solids["matrix"] = (X_WD[:3, :3].T @ solids["matrix"].reshape(-1, 3, 3)).reshape(-1, 9)
    return solids
