"""One simulated camera: its lens, the renderer and its chip, in that order."""

import numpy as np

from grouser.render.renderer import Renderer
from grouser.rovers.cameras import CameraSettings
from grouser.sensors.camera_chip import develop
from grouser.sensors.camera_lens import Lens
from grouser.support.arrays import Array, Floats


class CameraHead:
    """One camera, at whatever pose it is given."""

    def __init__(self, settings: CameraSettings) -> None:
        self.settings = settings
        self._lens = Lens(settings)

    def picture(
        self, renderer: Renderer, X_WC: Floats, noise_key: int, with_depth: bool = False
    ) -> tuple[Array, Array | None]:
        """The 8-bit image, and if asked the true depth, which costs little more."""
        rendering = renderer.render(self._lens.pinhole, X_WC, 3 if self.settings.color else 1, with_depth)
        radiance = rendering.radiance
        if any(self.settings.distortion):
            with renderer.stopwatch("develop"):
                radiance = np.array([self._lens.bend(plane, smooth=True) for plane in radiance])
        image = develop(radiance, self.settings, noise_key, renderer.stopwatch)
        return image, self._own(rendering.depth) if with_depth else None

    def depth(self, renderer: Renderer, X_WC: Floats) -> Array:
        return self._own(renderer.render(self._lens.pinhole, X_WC, 0, depth=True).depth)

    def labels(self, renderer: Renderer, X_WC: Floats) -> Array:
        return self._own(renderer.render(self._lens.pinhole, X_WC, 0, with_truth=True).truth.labels)

    def _own(self, plane: Array | None) -> Array:
        assert plane is not None
        return np.ascontiguousarray(self._lens.bend(plane, smooth=False)[:, : self.settings.width])
