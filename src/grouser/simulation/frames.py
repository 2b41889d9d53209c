"""Takes a rover's pictures: it sets the renderer to the instants that each one needs, and chooses the exposure."""

import functools
import warnings
from collections.abc import Callable

import numpy as np

from grouser.dynamics.scene.body_set import as_matrix
from grouser.interface.messages import camera_stream
from grouser.render.cpu import CpuRenderer
from grouser.render.lamps import Beam
from grouser.render.renderer import Renderer
from grouser.render.view import look_at
from grouser.rovers.cameras import LONGEST_BLUR, CameraSettings
from grouser.sensors.camera_exposure import METERED, Exposure, exposure_rule, is_automatic, lagging
from grouser.sensors.camera_head import CameraHead, Incoming
from grouser.sensors.camera_shutter import MOST_INSTANTS, integrated, swept_angle
from grouser.sensors.scene_view import SceneView
from grouser.sensors.timing import generator
from grouser.simulation.camera_setup import CameraSetup
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputWarning
from grouser.support.pending import Pending, ready

_TOO_FAST = f"A picture moved by over {2 * MOST_INSTANTS} pixels in its exposure, so its blur shows as separate copies"
Pose = Callable[[SceneView], Floats]  # of a camera


def _implementation(backend: str) -> tuple[type[Renderer], type[CameraHead]]:
    if backend == "cpu":
        return CpuRenderer, CameraHead
    from grouser.render.gpu.adapter import open_device

    open_device()  # which says so if wgpu is not installed
    from grouser.render.gpu.renderer import GpuRenderer
    from grouser.sensors.gpu_camera.head import GpuCameraHead

    return GpuRenderer, GpuCameraHead


class FrameMaker:
    """`pose` gives a camera's pose in the world, from its name and a view."""

    def __init__(self, setup: CameraSetup, pose: Callable[[str, SceneView], Floats]) -> None:
        engine, rovers, ruts, view, seed, self._distortions, backend = setup
        self._engine, self._ruts, self._view, self._pose, self._seed = engine, ruts, view, pose, seed
        self._cameras = engine.rover.cameras
        self._leaders = {camera.exposure_of for camera in self._cameras.values()}
        renderer, self.head_type = _implementation(backend)
        self.renderer = renderer(engine.ground, [rover.rover for rover in rovers.values()], ruts)
        self._shown: tuple[object, ...] = ()
        self._head = functools.cache(self._make_head)
        self._reading = functools.lru_cache(maxsize=64)(self._read_meter_at)

    def head(self, name: str, longest: int | None = None, view: SceneView | None = None) -> CameraHead:
        """A camera's lens and chip. With a view, the lens has the dust that faults had put on it by then."""
        return self._head(name, longest, self._distortions.dust(camera_stream(name), view.cutoff) if view else 0.0)

    def _make_head(self, name: str, longest: int | None, dust: float) -> CameraHead:
        camera = self._cameras[name].reduced(longest) if longest else self._cameras[name]
        if dust:
            camera = camera.model_copy(update={"dust": 1 - (1 - camera.dust) * (1 - dust)})
        return self.head_type(camera, int(generator(self._seed, f"dust/{name}").integers(2**31)))

    def key(self, view: SceneView) -> tuple[object, ...]:
        """A cache key, which is equal for two views only if they show the same scene."""
        lamps = [(lamp.name, *np.asarray(lamp.candela)) for lamp in view.lamps]
        changes = self._engine.steps, self._ruts.revision, self._engine.ground.objects.revision
        return view.time, view.cutoff, *changes, *lamps

    def forget(self) -> None:
        """Clear the caches, after a jump in time."""
        self._shown = ()
        self._reading.cache_clear()

    def show(self, view: SceneView) -> Renderer:
        if (key := self.key(view)) != self._shown:
            beams = [
                Beam(
                    look_at(lamp.position, lamp.position - lamp.direction), lamp.candela, lamp.half_angle, lamp.softness
                )
                for lamp in view.lamps
                if lamp.position is not None and lamp.candela is not None
            ]
            links = [view.link_poses(name) for name in view.rovers]
            self.renderer.set_scene(view.sun, links, view.body_poses, view.time, view.sky.earth, beams)
            self._shown = key
        return self.renderer

    def picture(
        self, name: str, view: SceneView, noise: int, with_depth: bool = False
    ) -> tuple[Pending, Pending | None]:
        """A camera's image, and if asked its true depth."""
        pose = functools.partial(self._pose, name)
        head = self.head(name, None, view)
        return self.take(head, pose, view, noise, with_depth, self._shared_exposure(name, view))

    def exposure(self, name: str, view: SceneView) -> Exposure:
        if shared := self._shared_exposure(name, view):
            return shared
        light = self.head(name).light(self.show(view), self._pose(name, view), None)
        return self._choose(self._cameras[name], light.metered)

    def take(
        self,
        head: CameraHead,
        pose: Pose,
        view: SceneView,
        noise: int,
        with_depth: bool = False,
        exposure: Exposure | None = None,
    ) -> tuple[Pending, Pending | None]:
        camera = head.settings
        if not (camera.motion_blur or camera.rolling_shutter > 0):
            return head.start_picture(self.show(view), pose(view), noise, view.sky, exposure, with_depth)
        light = head.light(self.show(view), pose(view), view.sky, with_depth=True)
        exposure = exposure or self._choose(camera, light.metered)
        image = head.develop(self.renderer, self._over_time(head, pose, view, light, exposure), exposure, noise)
        return ready(image), ready(np.asarray(light.depth))

    def _choose(self, camera: CameraSettings, metered: float) -> Exposure:
        return exposure_rule(camera, self._engine.ground.planet.sunlight).choose(metered)

    def _shared_exposure(self, name: str, view: SceneView) -> Exposure | None:
        """The exposure of a camera that is manual, lags or shares it; None for one that meters its own frame."""
        name = self._cameras[name].exposure_of or name
        camera = self._cameras[name]
        if not is_automatic(camera):
            return self._choose(camera, 0.0)
        if camera.exposure_lag:
            return self._choose(camera, lagging(functools.partial(self._reading, name), view.time, camera.exposure_lag))
        if name not in self._leaders:
            return None
        is_present = view.cutoff > view.time  # which further commands can still change
        return self._choose(camera, self._read_meter(name, view) if is_present else self._reading(name, view.time))

    def _read_meter_at(self, name: str, time: float) -> float:
        return self._read_meter(name, self._view(time))

    def _read_meter(self, name: str, view: SceneView) -> float:
        return self.head(name, 2 * METERED).light(self.show(view), self._pose(name, view), None).metered

    def _over_time(self, head: CameraHead, pose: Pose, view: SceneView, light: Incoming, exposure: Exposure) -> Array:
        camera = head.settings
        open_for = min(exposure.time, LONGEST_BLUR) * camera.motion_blur

        def before(seconds: float) -> SceneView:
            return self._view(max(view.time - seconds, 0.0))

        def earlier(seconds: float) -> Array:
            then = before(seconds)
            return head.light(self.show(then), pose(then), then.sky).radiance

        assert light.depth is not None
        first = before(open_for + camera.rolling_shutter)
        there = np.flatnonzero(np.isfinite(first.body_poses[:, 0] + view.body_poses[:, 0]))
        moved = there[(first.body_poses[there] != view.body_poses[there]).any(axis=1)]
        frames = [
            np.array(
                [*(X for name in one.rovers for X in one.link_poses(name)), *map(as_matrix, one.body_poses[moved])]
            )
            for one in (first, view)
        ]
        nearest = max(float(light.depth[::4, ::4].min()), 0.3)
        angle = swept_angle((pose(first), pose(view)), nearest, (frames[0], frames[1]), head.half_angle)
        if angle * camera.focal > 2 * MOST_INSTANTS:
            warnings.warn(_TOO_FAST, InputWarning, stacklevel=1)
        return integrated(light.radiance.copy(), earlier, open_for, camera.rolling_shutter, angle * camera.focal)
