"""Synthetic views of a chessboard, rendered through a rover's own cameras with their distortion and noise."""

import itertools
import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from grouser.interface.messages import Calibration
from grouser.render.cpu import CpuRenderer
from grouser.rovers.cameras import CameraSettings
from grouser.rovers.kinematics import moved
from grouser.sensors.camera import calibrate
from grouser.sensors.camera_head import CameraHead
from grouser.sensors.timing import generator
from grouser.studies.camera.board import Chessboard
from grouser.studies.camera.pictures import BoardView
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.ground import Ground
from grouser.world.settings import WorldSettings
from grouser.world.terrain.obstacles import PlacedObject
from grouser.world.terrain.settings import TerrainSettings

_WHITE, _BLACK = (0.8, 0.8, 0.8), (0.04, 0.04, 0.04)  # paper and toner; assumed
_TABLE = 1.0  # m above the ground, where the board lies face up
_TILTS = (math.radians(20), math.radians(48))
_SPANS = (0.55, 0.95)  # of the picture, that the board would cover if it faced the camera
_BASELINES_AWAY = 6.0
_WIDEST = 2.4  # times its distance: the most of a wide view that the board is made to fill
_DRAWS = 3000


def square_for(cameras: Sequence[CameraSettings], columns: int) -> float:
    """A size of square that fills the view from far enough away for both cameras of a pair to see the board."""
    first = cameras[0]
    width = _BASELINES_AWAY * math.dist(first.position, cameras[-1].position) * min(first.width / first.focal, 0.9)
    return max(round(width / (columns + 3), 3), 0.01)


def render_views(cameras: Sequence[CameraSettings], board: Chessboard, count: int, seed: int) -> Iterator[BoardView]:
    """Render `count` views. The seed sets the poses, the sensor noise, and a Sun 10 to 60 degrees high."""
    random, ground = generator(seed, "calibration"), Ground(WorldSettings(), TerrainSettings(source="flat"), seed)
    ground.objects.add(_squares(board))
    renderer, lenses = CpuRenderer(ground), [calibrate(camera) for camera in cameras]
    sun = Rotation.from_euler("ZY", random.uniform((0, -60), (360, -10)), degrees=True).apply((1, 0, 0))
    renderer.set_scene(sun)
    heads = [CameraHead(camera) for camera in cameras]
    for index in range(count):
        poses = _poses(lenses, board, random)
        images = [head.picture(renderer, X, int(random.integers(2**31))) for head, X in zip(heads, poses, strict=True)]
        greys = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image for image in images)
        yield BoardView(f"{index + 1:02}", tuple(greys))


def _squares(board: Chessboard) -> list[PlacedObject]:
    """Thin tiles, with a white border one square wide."""
    tile = np.array(list(itertools.product((0, 1), (0, 1), (-0.02, 0))))
    tiles = []
    for column, row in itertools.product(range(board.columns + 3), range(board.rows + 3)):
        black = 0 < column < board.columns + 2 and 0 < row < board.rows + 2 and (column + row) % 2 == 0
        corner = np.array([column - (board.columns + 3) / 2, row - (board.rows + 3) / 2, _TABLE / board.square])
        tiles.append(PlacedObject("square", "box", (board.square * (tile + corner),), _BLACK if black else _WHITE))
    return tiles


def _poses(lenses: Sequence[Calibration], board: Chessboard, random: np.random.Generator) -> list[Floats]:
    """X_WC of each camera, for a view in which all see the whole board: tilted, and anywhere in the picture."""
    first, size = lenses[0], board.square * np.array([board.columns + 3, board.rows + 3])
    extent = np.array([first.width, first.height]) / first.K[0, 0]
    outline = Chessboard(board.columns + 2, board.rows + 2, 1.04 * board.square).points + np.array([0, 0, _TABLE])
    for draw in range(_DRAWS):
        lean, tilt, roll = random.uniform((0, _TILTS[0], -0.6), (math.tau, _TILTS[1], 0.6))
        distance = (size / np.minimum(extent, _WIDEST)).max() / random.uniform(*_SPANS) * (1 + draw / 1000)
        ray = np.append(random.uniform(-0.4, 0.4, 2) * extent, 1)
        toward = Rotation.align_vectors([(0, 0, 1)], [ray / np.linalg.norm(ray)])[0]
        X_WC = np.eye(4)
        X_WC[:3, :3] = (Rotation.from_euler("ZXZ", [lean, math.pi + tilt, lean + roll]) * toward).as_matrix()
        X_WC[:3, 3] = (0, 0, _TABLE) - distance * X_WC[:3, :3] @ ray
        poses = [X_WC @ np.linalg.inv(first.X_BC) @ lens.X_BC for lens in lenses]
        if all(_shows(lens, moved(np.linalg.inv(X), outline)) for lens, X in zip(lenses, poses, strict=True)):
            return poses
    raise InputError("--square: the two cameras cannot both see a board of this size; give a larger one")


def _shows(lens: Calibration, points: Floats) -> bool:
    pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), lens.K, lens.distortion)[0].reshape(-1, 2)
    unbent = np.abs(points[:, :2] / points[:, 2:]) * lens.K[0, 0] < (lens.width, lens.height)  # a lens folds far out
    return bool(
        np.all(points[:, 2] > 0) and np.all(unbent & (pixels > 2) & (pixels < (lens.width - 3, lens.height - 3)))
    )
