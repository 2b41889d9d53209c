"""Camera previews for the operator: scaled down and encoded as JPEG."""

import math

import cv2
import numpy as np

from grouser.operations.view import JpegImage
from grouser.simulation.simulation import Simulation
from grouser.support.arrays import Array
from grouser.support.errors import InputError, unknown_name

LONGEST_SIDE = 512  # pixels
DEPTH_RANGE = 1.0, 32.0  # m, coloured from red to blue on a logarithmic scale
_QUALITY = 80


class CameraPreviews:
    """Captures all the watched cameras at the same instant, so that a stereo pair stays synchronised."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self.cameras = tuple(simulation.rover.cameras)
        self._watched: tuple[str, ...] = ()
        self._period, self._due = 0.1, -math.inf

    def watch(self, cameras: tuple[str, ...], rate: float) -> None:
        for name in set(cameras) - set(self.cameras):
            raise InputError(f"watch: {unknown_name('camera', name, self.cameras)}")
        self._due = min(self._due, self._simulation.time + 1 / rate)
        if not set(cameras) <= set(self._watched):
            self.make_due()
        self._watched, self._period = cameras, 1 / rate

    @property
    def is_on(self) -> bool:
        return bool(self._watched)

    def make_due(self) -> None:
        self._due = -math.inf

    def is_due(self) -> bool:
        return bool(self._watched) and self._simulation.time + 1e-9 >= self._due

    def capture(self) -> dict[str, JpegImage]:
        now = self._simulation.time
        self._due = self._due + self._period if now < self._due + self._period else now + self._period
        return {name: JpegImage(now, as_jpeg(self._picture(name))) for name in self._watched}

    def _picture(self, name: str) -> Array:
        cameras = self._simulation.cameras
        if not self._simulation.scene.first.outages.is_off(name):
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
