"""One simulated camera: its lens, the renderer and its chip, in that order."""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.renderer import PixelTruth, Renderer
from grouser.render.sky import draw_sky, sunlight_at
from grouser.rovers.cameras import CameraSettings
from grouser.sensors.camera_chip import develop
from grouser.sensors.camera_exposure import Exposure, electron_rate, exposure_rule, meter
from grouser.sensors.camera_lens import Face, Lens, bend
from grouser.support.arrays import Array, Floats
from grouser.support.pending import Pending, ready
from grouser.world.sun import Sky

GLARE_REACH = math.radians(20)
_FAINTEST_STAR = 3.0  # electrons


class Incoming(NamedTuple):
    """What reaches the chip at one instant. The next rendering may overwrite it."""

    radiance: Array
    depth: Array | None
    metered: float  # from the ground and the air, without the Sun, the Earth and the stars


class CameraHead:
    """One camera, at whatever pose it is given. `seed` places the dust on its lens."""

    def __init__(self, settings: CameraSettings, seed: int = 0) -> None:
        self.settings, self.lens, self._veil = settings, Lens(settings), None
        self.half_angle = self.lens.half_angle
        if settings.vignetting or settings.dust:
            from grouser.sensors.camera_optics import Veil

            self._veil = Veil(settings, self.lens.own, seed)

    def picture(self, renderer: Renderer, X_WC: Floats, noise_key: int, sky: Sky | None = None) -> Array:
        """The 8-bit image of one instant, with an exposure of its own."""
        return self.start_picture(renderer, X_WC, noise_key, sky)[0]()

    def start_picture(
        self,
        renderer: Renderer,
        X_WC: Floats,
        noise_key: int,
        sky: Sky | None,
        exposure: Exposure | None = None,
        with_depth: bool = False,
    ) -> tuple[Pending, Pending | None]:
        """The 8-bit image of one instant, and if asked its true depth."""
        light = self.light(renderer, X_WC, sky, with_depth)
        exposure = exposure or exposure_rule(self.settings, renderer.ground.planet.sunlight).choose(light.metered)
        image = self.develop(renderer, light.radiance, exposure, noise_key)
        return ready(image), None if light.depth is None else ready(light.depth)

    def start_depth(self, renderer: Renderer, X_WC: Floats) -> Pending:
        depth = None
        for face in self.lens.faces:
            depth = self._bent_depth(face, renderer.render(face.pinhole, X_WC @ face.X_CF, 0, depth=True).depth, depth)
        assert depth is not None
        return ready(self._own(depth[0]))

    def _faintest_star(self, sunlight: float) -> float:
        """The least radiance that a star needs in one pixel to be drawn."""
        return _FAINTEST_STAR / (
            exposure_rule(self.settings, sunlight).longest * electron_rate(self.settings, sunlight)
        )

    def _sun_in_glare(self, X_WC: Floats, sky: Sky | None) -> Floats | None:
        """The way to the Sun in the camera's frame, if its glare reaches the picture."""
        sun_C = None if sky is None else sky.sun @ X_WC[:3, :3]
        return sun_C if sun_C is not None and sun_C[2] > math.cos(self.half_angle + GLARE_REACH) else None

    def light(self, renderer: Renderer, X_WC: Floats, sky: Sky | None, with_depth: bool = False) -> Incoming:
        """The light on the chip, and `with_depth` the true depth. Without a `sky`, no Sun, Earth or star is drawn."""
        camera, ground, radiance, plain, depth = self.settings, renderer.ground, None, None, None
        faintest = self._faintest_star(ground.planet.sunlight)
        with_depth, metered = with_depth or bool(camera.focus_distance), 0.0
        for face in self.lens.faces:
            X_WF = X_WC @ face.X_CF
            rendering = renderer.render(face.pinhole, X_WF, 3 if camera.color else 1, with_depth)
            with renderer.stopwatch("develop"):
                plain = bend(face, rendering.radiance[len(rendering.radiance) // 2][None], plain)
                metered = meter(plain, camera.width)
                if sky:
                    draw_sky(rendering, face.pinhole, X_WF, sky, ground, faintest)
                radiance = bend(face, rendering.radiance, radiance, smooth=True)
                depth = self._bent_depth(face, rendering.depth, depth) if with_depth else None
        assert radiance is not None
        depth = None if depth is None else self._own(depth[0])
        with renderer.stopwatch("optics"):
            return Incoming(self._through_optics(renderer, X_WC, sky, radiance, depth), depth, metered)

    def _through_optics(
        self, renderer: Renderer, X_WC: Floats, sky: Sky | None, radiance: Array, depth: Array | None
    ) -> Array:
        sun_C = self._sun_in_glare(X_WC, sky)
        if sun_C is None and not self.settings.focus_distance:
            return self._veil.over(radiance) if self._veil else radiance
        from grouser.sensors.camera_optics import add_glare, defocused

        if self.settings.focus_distance and depth is not None:
            radiance = defocused(radiance, depth, self.settings)
        if sky and sun_C is not None and (sunlight := sunlight_at(renderer, X_WC[:3, 3], sky.sun, len(radiance))).any():
            add_glare(radiance, self.lens.coarse_rays, sun_C, sunlight, GLARE_REACH)
            if self.lens.faces[0].used is not None:
                radiance *= np.any([np.asarray(face.used) for face in self.lens.faces], axis=0)
        return self._veil.over(radiance) if self._veil else radiance

    def develop(self, renderer: Renderer, radiance: Array, exposure: Exposure, noise_key: int) -> Array:
        electrons = exposure.time * electron_rate(self.settings, renderer.ground.planet.sunlight)
        return develop(radiance, self.settings, electrons, exposure.gain, noise_key, renderer.stopwatch)

    def truth(self, renderer: Renderer, X_WC: Floats) -> tuple[Array, PixelTruth]:
        """The depth, and the rest with the normals as [row, column, xyz]."""
        depth = labels = instances = normals = None
        for face in self.lens.faces:
            rendering = renderer.render(face.pinhole, X_WC @ face.X_CF, 0, depth=True, with_truth=True)
            assert rendering.truth
            depth = self._bent_depth(face, rendering.depth, depth)
            normals = bend(face, rendering.truth.normals, normals)
            labels = bend(face, rendering.truth.labels[None], labels)
            instances = bend(face, rendering.truth.instances[None], instances)
        assert depth is not None and labels is not None and instances is not None and normals is not None
        planes = labels[0], instances[0], np.moveaxis(normals, 0, -1)
        return self._own(depth[0]), PixelTruth(*map(self._own, planes))

    @staticmethod
    def _bent_depth(face: Face, depth: Array | None, onto: Array | None) -> Array:
        """A fisheye's depth is along each ray."""
        assert depth is not None
        bent = bend(face, depth[None], onto, empty=math.inf)
        return bent if face.used is None else np.where(face.used, bent * face.stretch, bent)

    def _own(self, plane: Array) -> Array:
        return np.ascontiguousarray(plane[:, : self.settings.width])
