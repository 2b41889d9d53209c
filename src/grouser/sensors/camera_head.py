"""One simulated camera: its lens, the renderer and its chip, in that order."""

import math
from typing import NamedTuple

import numpy as np

from grouser.render.renderer import PixelTruth, Renderer
from grouser.render.sky import draw_sky, sunlight_at
from grouser.rovers.cameras import CameraSettings
from grouser.sensors.camera_chip import develop
from grouser.sensors.camera_exposure import Exposure, choose_exposure, electron_rate, meter
from grouser.sensors.camera_lens import Face, Lens, bend
from grouser.support.arrays import Array, Floats
from grouser.world.sun import Sky

_GLARE_REACH = math.radians(20)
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
        light = self.light(renderer, X_WC, sky)
        exposure = choose_exposure(self.settings, renderer.ground.planet.sunlight, light.metered)
        return self.develop(renderer, light.radiance, exposure, noise_key)

    def light(self, renderer: Renderer, X_WC: Floats, sky: Sky | None, with_depth: bool = False) -> Incoming:
        """The true depth costs little more. Without a `sky`, nothing is drawn in it."""
        camera, ground, radiance, plain, depth = self.settings, renderer.ground, None, None, None
        longest = choose_exposure(camera, ground.planet.sunlight, math.inf).time
        faintest = _FAINTEST_STAR / (longest * electron_rate(camera, ground.planet.sunlight))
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
        sun_C = sky.sun @ X_WC[:3, :3] if sky else np.array([0, 0, -1.0])
        dazzled = sky and sun_C[2] > math.cos(self.half_angle + _GLARE_REACH)
        if not (dazzled or self.settings.focus_distance):
            return self._veil.over(radiance) if self._veil else radiance
        from grouser.sensors.camera_optics import add_glare, defocused

        if self.settings.focus_distance and depth is not None:
            radiance = defocused(radiance, depth, self.settings)
        if sky and dazzled and (sunlight := sunlight_at(renderer, X_WC[:3, 3], sky.sun, len(radiance))).any():
            add_glare(radiance, self.lens.coarse_rays, sun_C, sunlight, _GLARE_REACH)
            if self.lens.faces[0].used is not None:
                radiance *= np.any([np.asarray(face.used) for face in self.lens.faces], axis=0)
        return self._veil.over(radiance) if self._veil else radiance

    def develop(self, renderer: Renderer, radiance: Array, exposure: Exposure, noise_key: int) -> Array:
        electrons = exposure.time * electron_rate(self.settings, renderer.ground.planet.sunlight)
        return develop(radiance, self.settings, electrons, exposure.gain, noise_key, renderer.stopwatch)

    def depth(self, renderer: Renderer, X_WC: Floats) -> Array:
        depth = None
        for face in self.lens.faces:
            depth = self._bent_depth(face, renderer.render(face.pinhole, X_WC @ face.X_CF, 0, depth=True).depth, depth)
        assert depth is not None
        return self._own(depth[0])

    def truth(self, renderer: Renderer, X_WC: Floats) -> tuple[Array, PixelTruth]:
        """The depth, and the rest with the normals as [row, column, xyz]."""
        depth = labels = instances = normals = None
        for face in self.lens.faces:
            rendering = renderer.render(face.pinhole, X_WC @ face.X_CF, 0, depth=True, with_truth=True)
            assert rendering.truth
            depth, normals = (
                self._bent_depth(face, rendering.depth, depth),
                bend(face, rendering.truth.normals, normals),
            )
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
