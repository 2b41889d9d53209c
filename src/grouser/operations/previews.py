"""Previews for the operator: pictures that are scaled down and encoded as JPEG, and thinned lidar sweeps."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from grouser.operations.view import JpegImage, LidarScan
from grouser.rovers.solids import rigid, rotation_from_rpy
from grouser.sensors.kinds.lidar import Lidar
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError, unknown_name

LONGEST_SIDE = 512  # pixels
DEPTH_RANGE = 1.0, 32.0  # m, coloured from red to blue on a logarithmic scale
_QUALITY = 80
_MOST_POINTS = 4000  # of a lidar's sweep
_PICTURES_A_SCAN = 8  # a sweep is sent with every eighth picture


class CameraPreviews:
    """Captures all the watched cameras at the same instant, so that a stereo pair stays synchronised."""

    def __init__(self, scene: Scene, rover: RoverEntity) -> None:
        self._scene, self._rover = scene, rover
        self.cameras = tuple(rover.onboard.cameras)
        mounts = {name.removeprefix("device/"): one for name, one in rover.devices.items()}
        self._lidars = {
            name: mount
            for name, mount in mounts.items()
            if isinstance(mount, MountedDevice) and isinstance(mount.device, Lidar)
        }
        self.lidars = tuple(self._lidars)
        #: Whether a picture may be made now. The console lets a command that is waiting go first.
        self.has_time: Callable[[], bool] = lambda: True
        self._watched: tuple[str, ...] = ()
        self._period, self._due, self._scanned_at = 0.1, -math.inf, -math.inf

    def watch(self, cameras: tuple[str, ...], rate: float) -> None:
        for name in set(cameras) - {*self.cameras, *self.lidars}:
            raise InputError(f"watch: {unknown_name('camera', name, [*self.cameras, *self.lidars])}")
        self._due = min(self._due, self._scene.physics.time + 1 / rate)
        if not set(cameras) <= set(self._watched):
            self.make_due()
        self._watched, self._period = cameras, 1 / rate

    @property
    def is_on(self) -> bool:
        return bool(self._watched)

    def make_due(self) -> None:
        self._due = self._scanned_at = -math.inf

    def is_due(self) -> bool:
        return bool(self._watched) and self._scene.physics.time + 1e-9 >= self._due and self.has_time()

    def capture(self) -> dict[str, JpegImage | LidarScan]:
        now, taken = self._scene.physics.time, dict[str, JpegImage | LidarScan]()
        self._due = self._due + self._period if now < self._due + self._period else now + self._period
        if now >= self._scanned_at + _PICTURES_A_SCAN * self._period:
            self._scanned_at = now
            taken |= {name: self.scan(name, self._believed_world()) for name in self._watched if name in self._lidars}
        return taken | {name: self.picture(name) for name in self._watched if name in self.cameras}

    def picture(self, name: str) -> JpegImage:
        return JpegImage(self._scene.physics.time, as_jpeg(self._image(name)))

    def scan(self, name: str, X_PW: Floats) -> LidarScan:
        """The newest sweep, in a world P. A lidar that is off gives no points."""
        mount, now = self._lidars[name], self._scene.physics.time
        if self._rover.outages.is_off(name) or (newest := mount.schedule.newest(now)) < 0:
            return LidarScan(now, np.zeros((0, 3)))
        points, time = np.asarray(mount.output(newest).points), mount.schedule.trigger(newest)
        X_PL = X_PW @ mount.pose(self._scene.view(time))
        kept = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
        return LidarScan(time, points[kept] @ X_PL[:3, :3].T + X_PL[:3, 3])

    def _believed_world(self) -> Floats:
        """X_PW, from the rover's true and reported poses at one instant."""
        status, true = self._rover.ground_station.status, self._rover.ground_station.pose_at_status
        if not (status and true):
            return np.eye(4)
        X_PB = rigid(rotation_from_rpy(status.roll, status.pitch, status.heading), status.position)
        return X_PB @ np.linalg.inv(rigid(rotation_from_rpy(*true[3:]), true[:3]))

    def _image(self, name: str) -> Array:
        cameras = self._rover.cameras
        if not self._rover.outages.is_off(name):
            return cameras.preview(name, LONGEST_SIDE)
        lens, text = cameras.calibrations[name], "no signal"
        image = np.zeros((max(LONGEST_SIDE * lens.height // lens.width, 64), LONGEST_SIDE), np.uint8)
        (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 1, 2)
        corner = (LONGEST_SIDE - width) // 2, (len(image) + height) // 2
        return cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 1, 160, 2, cv2.LINE_AA)


def as_jpeg(image: Array) -> bytes:
    """Encode an image, scaled to fit `LONGEST_SIDE`. Depth is colour-mapped, and black where it has no value."""
    scale = LONGEST_SIDE / max(image.shape[:2])
    if scale < 1:
        sampling = cv2.INTER_AREA if image.dtype == np.uint8 else cv2.INTER_NEAREST
        image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=sampling)
    if image.dtype != np.uint8:
        near, far = DEPTH_RANGE
        seen = np.isfinite(image)
        proximity = np.log(far / np.where(seen, image, far).clip(near, far)) / math.log(far / near)
        image = cv2.applyColorMap((15 + 235 * proximity).astype(np.uint8), cv2.COLORMAP_TURBO)
        image[~seen] = 0
    elif image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _QUALITY))[1].tobytes()
