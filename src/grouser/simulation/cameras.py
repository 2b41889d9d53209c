"""The simulation's cameras: the rover's streams, and the true depth, labels and outside views.

The renderer is imported and set up when the first picture is asked for, so cameras that nobody reads cost nothing.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from grouser.dynamics.protocol import Dynamics
from grouser.interface.messages import Frame, StreamInfo, camera_stream
from grouser.rovers.cameras import CameraSettings
from grouser.sensors.camera import DEPTH, calibrations, depth_camera, stereo_partner
from grouser.sensors.device import DeviceBase
from grouser.sensors.scene_view import SceneView
from grouser.sensors.settings import DepthSettings
from grouser.sensors.timing import Schedule, generator
from grouser.simulation.truth import recent_time
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import validate
from grouser.world.terrain.ruts import Ruts

if TYPE_CHECKING:
    from grouser.render.renderer import Renderer
    from grouser.sensors.camera_head import CameraHead
    from grouser.sensors.stereo import StereoMatcher

_CHASE_BEARING = math.radians(145)  # from the rover's heading
_CHASE_DISTANCE, _CHASE_HEIGHT = 4.2, 1.5  # in the rover's radii


@dataclass
class _CameraStream:
    info: StreamInfo
    schedule: Schedule
    frame: Callable[[int], Frame]

    def sample(self, sequence: int) -> Frame:
        return self.frame(sequence)


class Cameras(DeviceBase):
    """`sim.cameras`. All but the rover's own streams are the truth: now, or at the `time` of a frame just read."""

    def __init__(
        self,
        engine: Dynamics,
        rovers: Mapping[str, Dynamics],
        ruts: Ruts,
        view: Callable[[float | None], SceneView],
        depth: DepthSettings,
        seed: int,
    ) -> None:
        super().__init__()
        self._engine, self._rovers, self._ruts, self._view = engine, rovers, ruts, view
        self._depth, self._seed = depth, seed
        self._settings = engine.rover.cameras
        self.calibrations = calibrations(engine.rover, depth)
        #: The camera whose pixels the depth stream has.
        self.main = depth_camera(engine.rover, depth)
        self._right = stereo_partner(engine.rover, self.main) if self.main and depth.source == "stereo" else None
        self._heads: dict[str, CameraHead] = {}
        self._scene: tuple[object, ...] = ()
        self._X_WL = np.zeros(0)
        #: What a later read of the same scene will need again: the pair's pictures, or the main camera's depth.
        self._kept: dict[str, Array] = {}
        self._depth_was_read = False
        for name in self.calibrations:
            camera = self._settings[self._known(name)]
            schedule = Schedule(camera.rate, camera.delay + (depth.delay if name == DEPTH else 0.0))
            frame = self._depth_frame if name == DEPTH else functools.partial(self._frame, name)
            self.streams[camera_stream(name)] = _CameraStream(StreamInfo(name, "Frame"), schedule, frame)

    def pose(self, name: str, time: float | None = None) -> Floats:
        """X_WC, 4 x 4: a camera's optical frame in the world."""
        return self._pose(self._known(name), self._link_poses(recent_time(self._engine, time)))

    def image(self, name: str, time: float | None = None) -> Array:
        """A camera's picture at that very instant, whatever its rate and delay."""
        name, time = self._known(name), self._show(time)
        return self._picture(name, round(time * self._settings[name].rate))

    def depth(self, name: str | None = None, time: float | None = None) -> Array:
        """The true depth of each of a camera's pixels: float32 metres along its axis, and infinite for the sky."""
        name = self._known(name)
        self._show(time)
        return self._head(name).depth(self.renderer, self._pose(name, self._X_WL))

    def preview(self, name: str, longest: int) -> Array:
        """A camera's picture, or the true depth, at this instant and with at most `longest` pixels a side."""
        from grouser.sensors.camera_head import CameraHead

        camera = self._known(name)
        if (key := f"{camera}/{longest}") not in self._heads:
            self._heads[key] = CameraHead(self._settings[camera].reduced(longest))
        self._show(None)
        head, X_WC = self._heads[key], self._pose(camera, self._X_WL)
        if name == DEPTH:
            return head.depth(self.renderer, X_WC)
        return head.picture(self.renderer, X_WC, self._noise(camera, self._engine.steps))[0]

    def measured_depth(self, time: float | None = None) -> Array:
        """What the depth stream would give at that instant, from whichever source it has."""
        if not self._right:
            return self.depth(time=time)
        return self._matcher.depth(self.image(DEPTH, time), self.image(self._right, time))

    def labels(self, name: str | None = None, time: float | None = None) -> Array:
        """The `Label` of each of a camera's pixels, as uint8."""
        name = self._known(name)
        self._show(time)
        return self._head(name).labels(self.renderer, self._pose(name, self._X_WL))

    def view(self, eye: Sequence[float], target: Sequence[float], time: float | None = None, **camera: object) -> Array:
        """A picture from any point in the world toward another. `camera` has the keys of a rover's cameras."""
        from grouser.render.view import look_at
        from grouser.sensors.camera_head import CameraHead

        settings = validate(CameraSettings, {"width": 960, "height": 600, "color": True} | camera, "view")
        if fault := settings.lens_fault():
            raise InputError(f"view: {fault}")
        points = np.array([eye, target], float) if len(eye) == len(target) == 3 else np.full((2, 3), np.nan)
        if not (np.abs(points) < 1e8).all() or math.dist(*points) < 1e-6:
            raise InputError(f"view: needs two different points (x, y, z), not {eye!r:.60} and {target!r:.60}")
        engine, time = self._engine, self._show(time)
        noise = self._noise("view", max(engine.steps - round((engine.time - time) / engine.step), 0))
        return CameraHead(settings).picture(self.renderer, look_at(*points), noise)[0]

    def chase(self, time: float | None = None, **camera: object) -> Array:
        """A picture from behind the rover and to one side: the side that the Sun is on."""
        X_WB = self._link_poses(recent_time(self._engine, time))[0]
        heading, sun = math.atan2(X_WB[1, 0], X_WB[0, 0]), self._view(time).sun
        bearing = heading + math.copysign(_CHASE_BEARING, X_WB[:3, 1] @ sun)
        rover = self._engine.rover
        radius = max(math.hypot(*point) for point in (*(link.origin for link in rover.links), (0.1, 0, 0)))
        radius += max((wheel.radius for wheel in rover.wheels), default=0.5 * radius)
        way = _CHASE_DISTANCE * radius * np.array([math.cos(bearing), math.sin(bearing)])
        heights = self._engine.ground.undisturbed_height(*(X_WB[:2, 3] + np.outer([0, 0.5, 1], way)).T)
        eye = [*(X_WB[:2, 3] + way), heights.max() + _CHASE_HEIGHT * radius]
        return self.view(eye, list(X_WB[:3, 3] + (0, 0, 0.3 * radius)), time, **({"fov_deg": 55} | camera))

    @functools.cached_property
    def renderer(self) -> "Renderer":
        from grouser.render.renderer import Renderer

        return Renderer(self._engine.ground, [engine.rover for engine in self._rovers.values()], self._ruts)

    @functools.cached_property
    def _matcher(self) -> "StereoMatcher":
        from grouser.sensors.stereo import StereoMatcher

        return StereoMatcher(self.calibrations[DEPTH], self.calibrations[str(self._right)], self._depth)

    def _known(self, name: str | None) -> str:
        name = self.main if name in (None, DEPTH) else name
        if name is None or name not in self._settings:
            raise InputError(unknown_name("camera", name, self._settings))
        return name

    def _head(self, name: str) -> "CameraHead":
        if name not in self._heads:
            from grouser.sensors.camera_head import CameraHead

            self._heads[name] = CameraHead(self._settings[name])
        return self._heads[name]

    def _link_poses(self, time: float) -> Floats:
        return self._engine.history.link_poses(self._engine.history.at(time))

    def _pose(self, name: str, X_WL: Floats) -> Floats:
        calibration, links = self.calibrations[name], self._engine.rover.links
        index = [link.name for link in links].index(calibration.link)
        X_LC = calibration.X_BC.copy()
        X_LC[:3, 3] -= links[index].origin
        return X_WL[index] @ X_LC

    def _show(self, time: float | None) -> float:
        """Set the renderer to a recent time that a user has asked for, or to the present. Returns that time."""
        view = self._view(time if time is None else recent_time(self._engine, time))
        self._show_view(view)
        return view.time

    def _show_view(self, view: SceneView) -> None:
        scene = view.time, view.cutoff, self._engine.steps, self._ruts.revision, self._engine.ground.objects.revision
        if scene != self._scene:
            poses = {engine: view.link_poses(name) for name, engine in self._rovers.items()}
            self._X_WL, self._kept = poses[self._engine], {}
            self.renderer.set_scene(view.sun, list(poses.values()), view.body_poses, view.time)
            self._scene = scene

    def _noise(self, name: str, sequence: int) -> int:
        return int(generator(self._seed, camera_stream(name), sequence).integers(2**31))

    def _picture(self, name: str, sequence: int) -> Array:
        if name in self._kept:
            return self._kept[name].copy()
        with_depth = name == self.main and self._depth_was_read and not self._right
        X_WC, noise = self._pose(name, self._X_WL), self._noise(name, sequence)
        image, depth = self._head(name).picture(self.renderer, X_WC, noise, with_depth)
        if depth is not None:
            self._kept[DEPTH] = depth
        if self._right and name in (self.main, self._right):
            self._kept[name] = image.copy()
        return image

    def _frame(self, name: str, sequence: int) -> Frame:
        time = sequence / self._settings[name].rate
        self._show_view(self._view(time))
        return Frame(self._picture(name, sequence), time, sequence)

    def _depth_frame(self, sequence: int) -> Frame:
        left = str(self.main)
        time = sequence / self._settings[left].rate
        self._show_view(self._view(time))
        self._depth_was_read = True
        if self._right:
            pair = self._picture(left, sequence), self._picture(self._right, sequence)
            with self.renderer.stopwatch("match"):
                return Frame(self._matcher.depth(*pair), time, sequence)
        depth = self._kept.pop(DEPTH, None)
        if depth is None:
            depth = self._head(left).depth(self.renderer, self._pose(left, self._X_WL))
        return Frame(depth, time, sequence)
