"""The simulation's cameras: the rover's streams, and the true depth, labels and outside views.

The renderer is imported and set up when the first picture is asked for, so cameras that nobody reads cost nothing.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from grouser.interface.messages import Frame, StreamInfo, camera_stream
from grouser.rovers.cameras import CameraSettings
from grouser.rovers.solids import rotation_from_rpy
from grouser.sensors.camera import calibrate, calibrations, stereo_partner
from grouser.sensors.camera_depth import DEPTH, depth_streams
from grouser.sensors.device import DeviceBase
from grouser.sensors.scene_view import SceneView
from grouser.sensors.settings import DepthSettings
from grouser.sensors.timing import Schedule, generator
from grouser.simulation.camera_setup import CameraSetup
from grouser.simulation.truth import recent_time
from grouser.simulation.warm_up import finish_renderer
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.pending import Pending, ready
from grouser.support.settings import validate

if TYPE_CHECKING:
    from grouser.render.renderer import Renderer
    from grouser.sensors.camera_exposure import Exposure
    from grouser.sensors.camera_head import CameraHead
    from grouser.sensors.camera_truth import FrameTruth
    from grouser.sensors.stereo import StereoMatcher
    from grouser.simulation.frames import FrameMaker

_UNNAMED = ("loose rock", "proxy")  # kinds of object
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
    """`sim.cameras`: ground truth for the cameras, and outside views.

    Each result is for the present, unless `time` is that of a frame that was just read. `name=None` means the depth
    stream's camera.
    """

    def __init__(self, setup: CameraSetup, depth: DepthSettings) -> None:
        super().__init__()
        self._setup, self._depth = setup, depth
        engine = self._engine = setup.engine
        self._settings = engine.rover.cameras
        self.depth_streams = depth_streams(engine.rover, depth)
        self.calibrations = calibrations(engine.rover, self.depth_streams)
        #: The camera whose pixels the depth stream has.
        self.main = self.depth_streams[DEPTH].camera if self.depth_streams else None
        self._right = stereo_partner(engine.rover, self.main) if self.main and depth.source == "stereo" else None
        #: The cameras that each depth stream is made from.
        self.sources = {name: [one.camera] for name, one in self.depth_streams.items()}
        self.sources.get(DEPTH, []).extend(filter(None, [self._right]))
        self._name = next(name for name, one in setup.rovers.items() if one is engine)
        self._kept_for: tuple[object, ...] = ()
        #: Cached for later reads of the same instant: the stereo pair's pictures, or the main camera's depth.
        self._kept: dict[str, Pending] = {}
        #: The pictures of that scene that were started before they were read, by camera and sequence.
        self._started: dict[tuple[str, int], Pending] = {}
        #: By rate and delay: the last trigger that was read, and the cameras that were read at it.
        self._last_read: dict[tuple[float, float], tuple[int, list[str]]] = {}
        self._depth_was_read = False
        for name in self.calibrations:
            camera, stream = self._settings[self._known(name)], self.depth_streams.get(name)
            schedule = stream.schedule if stream else Schedule(camera.rate, camera.delay)
            frame = functools.partial(self._depth_frame if stream else self._frame, name)
            self.streams[camera_stream(name)] = _CameraStream(StreamInfo(name, "Frame"), schedule, frame)

    def pose(self, name: str, time: float | None = None) -> Floats:
        """Return the pose of the camera's optical frame in the world."""
        return self._pose(self._known(name), self._at(time))

    def image(self, name: str, time: float | None = None) -> Array:
        """Return the camera's image, ignoring its rate, delay and faults."""
        name, view = self._known(name), self._at(time)
        return self._picture(name, view, round(view.time * self._settings[name].rate))()

    def request(self, *names: str) -> Callable[[], dict[str, Array]]:
        """Start rendering cameras or depth streams, and return a function that waits and gives the images by name.

        A GPU renders them while the simulation continues.
        """
        for name in names:
            if not isinstance(name, str):
                raise InputError(f'request: takes names, such as request("left", "depth"), and not {name!r:.60}')
            self._known(name)
        view, started = self._at(None), {}
        self._depth_was_read |= DEPTH in names
        for name in sorted(names, key=self.depth_streams.__contains__):  # a camera's depth comes with its picture
            start = self._measure if name in self.depth_streams else self._picture
            started[name] = start(name, view, round(view.time * self.calibrations[name].rate))
        self.renderer.submit()
        return lambda: {name: started[name]() for name in names}

    def start(self, name: str, view: SceneView, sequence: int) -> None:
        """Internal: a picture is about to be read. A GPU draws all such in one submission."""
        if self._setup.backend == "gpu":
            picture = self._picture(name, view, sequence)
            self._started[name, sequence] = picture

    def exposure(self, name: str, time: float | None = None) -> "Exposure":
        """Return the image's exposure `time` and `gain`."""
        return self._maker.exposure(self._known(name), self._at(time))

    def depth(self, name: str | None = None, time: float | None = None) -> Array:
        """Return each pixel's true depth, which is infinite for the sky."""
        return self._true_depth(self._known(name), self._at(time))()

    def truth(self, name: str | None = None, time: float | None = None) -> "FrameTruth":
        """Return all the ground truth of an image."""
        name, view = self._known(name), self._at(time)
        return self.truth_through(self._maker.head(name), self._pose(name, view), view)

    def truth_through(self, head: "CameraHead", X_WC: Floats, view: SceneView) -> "FrameTruth":
        """Internal: `truth` of any lens at any pose."""
        from grouser.render.labels import FIRST_OBJECT
        from grouser.sensors.camera_truth import frame_truth

        ground, names = self._engine.ground, dict(enumerate(view.rovers, 1))
        names |= {FIRST_OBJECT + i: one.name for i, one in enumerate(ground.objects) if one.kind not in _UNNAMED}
        depth, seen = head.truth(self._maker.show(view), X_WC)
        return frame_truth(calibrate(head.settings), view.time, X_WC, depth, seen, ground.surface, names)

    def triggered(self, name: str, view: SceneView, sequence: int) -> Array:
        """Internal: a picture at any recent instant, with its faults and the noise of `sequence`."""
        return self.distorted(name, self._picture(name, view, sequence)(), view.cutoff)

    def preview(self, name: str, longest: int) -> Array:
        """Internal: a camera's picture, or the true depth, at this instant and with at most `longest` pixels a side.

        It shows the camera's faults. A frozen one's has its full size.
        """
        camera, view = self._known(name), self._at(None)
        head, X_WC = self._maker.head(camera, longest, view), self._pose(camera, view)
        if name in self.depth_streams:
            return self.distorted(name, head.start_depth(self._maker.show(view), X_WC)(), view.cutoff)
        image = head.picture(self._maker.show(view), X_WC, self._noise(camera, self._engine.steps), view.sky)
        return self.distorted(name, image, view.cutoff)

    def distorted(self, name: str, image: Array, time: float) -> Array:
        """Internal: what faults make of a sound picture of that time."""
        return self._setup.distortions.apply(camera_stream(name), Frame(image, time, 0), time).image

    def rendered_with(self, camera: str) -> list[str]:
        """Internal: the depth streams that come from this camera alone."""
        return [name for name, cameras in self.sources.items() if cameras == [camera]]

    def measured_depth(self, time: float | None = None) -> Array:
        """Internal: what the depth stream would give at that instant, from whichever source it has."""
        self._known(DEPTH)
        view = self._at(time)
        return self._measure(DEPTH, view, round(view.time * self.depth_streams[DEPTH].schedule.rate))()

    def labels(self, name: str | None = None, time: float | None = None) -> Array:
        """Return each pixel's label: 0 sky, 1 soil, 2 rock, 3 rover, 4 object, 5 rut or pit (over 1 mm deep), 7 heap
        (over 1 cm high).
        """
        name, view = self._known(name), self._at(time)
        return self._maker.head(name).truth(self._maker.show(view), self._pose(name, view))[1].labels

    def view(self, eye: Sequence[float], target: Sequence[float], time: float | None = None, **camera: object) -> Array:
        """Return an image from the point `eye` toward `target`.

        It takes a camera's keys, such as `fov_deg`, and is 960 x 600 RGB by default.
        """
        from grouser.render.view import look_at

        settings = validate(CameraSettings, {"width": 960, "height": 600, "color": True} | camera, "view")
        if fault := settings.lens_fault():
            raise InputError(f"view: {fault}")
        points = np.array([eye, target], float) if len(eye) == len(target) == 3 else np.full((2, 3), np.nan)
        if not (np.abs(points) < 1e8).all() or math.dist(*points) < 1e-6:
            raise InputError(f"view: needs two different points (x, y, z), not {eye!r:.60} and {target!r:.60}")
        if settings.exposure_of or settings.exposure_lag:
            raise InputError("view: exposure_of and exposure_lag are for a rover's cameras; leave them out")
        engine, view, X_WC = self._engine, self._at(time), look_at(*points)
        X_WC[:3, :3] = X_WC[:3, :3] @ rotation_from_rpy(0, 0, math.radians(settings.roll_deg))
        noise = self._noise("view", max(engine.steps - round((engine.time - view.time) / engine.step), 0))
        return self._maker.take(self._maker.head_type(settings), lambda _: X_WC, view, noise)[0]()

    def chase(self, time: float | None = None, **camera: object) -> Array:
        """Return a `view` of the rover from behind, on its sunlit side."""
        X_WB = self._at(time).pose(self._name)
        heading, sun = math.atan2(X_WB[1, 0], X_WB[0, 0]), self._setup.view(time).sun
        bearing = heading + math.copysign(_CHASE_BEARING, X_WB[:3, 1] @ sun)
        rover = self._engine.rover
        radius = max(math.hypot(*point) for point in (*(link.origin for link in rover.links), (0.1, 0, 0)))
        radius += max((wheel.radius for wheel in rover.wheels), default=0.5 * radius)
        way = _CHASE_DISTANCE * radius * np.array([math.cos(bearing), math.sin(bearing)])
        heights = self._engine.ground.undisturbed_height(*(X_WB[:2, 3] + np.outer([0, 0.5, 1], way)).T)
        eye = [*(X_WB[:2, 3] + way), heights.max() + _CHASE_HEIGHT * radius]
        return self.view(eye, list(X_WB[:3, 3] + (0, 0, 0.3 * radius)), time, **({"fov_deg": 55} | camera))

    def resume(self) -> None:
        self._kept_for = ()
        if "_maker" in vars(self):
            self._maker.forget()

    @property
    def renderer(self) -> "Renderer":
        return self._maker.renderer

    @functools.cached_property
    def _maker(self) -> "FrameMaker":
        from grouser.simulation.frames import FrameMaker

        finish_renderer()
        return FrameMaker(self._setup, self._pose)

    @functools.cached_property
    def _matcher(self) -> "StereoMatcher":
        from grouser.sensors.stereo import StereoMatcher

        return StereoMatcher(self.calibrations[DEPTH], self.calibrations[str(self._right)], self._depth)

    def _known(self, name: str | None) -> str:
        stream = self.depth_streams.get(DEPTH if name is None else name)
        name = stream.camera if stream else name
        if name is None or name not in self._settings:
            raise InputError(unknown_name("camera", name, self._settings))
        return name

    def _pose(self, name: str, view: SceneView) -> Floats:
        calibration, links = self.calibrations[name], self._engine.rover.links
        index = [link.name for link in links].index(calibration.link)
        X_LC = calibration.X_BC.copy()
        X_LC[:3, 3] -= links[index].origin
        return view.link_poses(self._name)[index] @ X_LC

    def _at(self, time: float | None) -> SceneView:
        """The view of a recent time that a user has asked for, or of the present."""
        return self._setup.view(time if time is None else recent_time(self._engine, time))

    def _noise(self, name: str, sequence: int) -> int:
        return int(generator(self._setup.seed, camera_stream(name), sequence).integers(2**31))

    def _keep_for(self, view: SceneView) -> None:
        if (key := self._maker.key(view)) != self._kept_for:
            self._kept, self._started, self._kept_for = {}, {}, key

    def _true_depth(self, name: str, view: SceneView) -> Pending:
        return self._maker.head(name).start_depth(self._maker.show(view), self._pose(name, view))

    def _picture(self, name: str, view: SceneView, sequence: int) -> Pending:
        self._keep_for(view)
        if started := self._started.pop((name, sequence), None):
            return started
        if not (image := self._kept.get(name)):
            with_depth = name == self.main and self._depth_was_read and not self._right
            image, depth = self._maker.picture(name, view, self._noise(name, sequence), with_depth)
            if with_depth and depth:
                self._kept[DEPTH] = depth
            if not (self._right and name in (self.main, self._right)):
                return image
            self._kept[name] = image
        return lambda: image().copy()

    def _start_rig(self, name: str, view: SceneView, sequence: int) -> None:
        """At a trigger's first read, start the cameras that were read together at the last one."""
        schedule = self.streams[camera_stream(name)].schedule
        last, names = self._last_read.get((schedule.rate, schedule.delay), (-1, []))
        if last != sequence:
            for other in names:
                self.start(other, view, sequence)
            names = []
        if name in self._settings and name not in names:  # a frozen camera reads one trigger again and again
            names.append(name)
        self._last_read[schedule.rate, schedule.delay] = sequence, names

    def _frame(self, name: str, sequence: int) -> Frame:
        time = sequence / self._settings[name].rate
        self._start_rig(name, view := self._setup.view(time), sequence)
        return Frame(self._picture(name, view, sequence)(), time, sequence)

    def _depth_frame(self, name: str, sequence: int) -> Frame:
        view = self._setup.view(self.depth_streams[name].schedule.trigger(sequence))
        self._depth_was_read |= name == DEPTH
        self._start_rig(name, view, sequence)
        return Frame(self._measure(name, view, sequence)(), view.time, sequence)

    def _measure(self, name: str, view: SceneView, sequence: int) -> Pending:
        stream = self.depth_streams[name]
        if name == DEPTH and self._right:
            trigger = round(view.time * self._settings[stream.camera].rate)
            started = {one: self._picture(one, view, trigger) for one in self.sources[name]}
            pair = [self.distorted(one, image(), view.cutoff) for one, image in started.items()]
            with self.renderer.stopwatch("match"):
                depth = ready(self._matcher.depth(*pair))
        else:
            self._keep_for(view)
            is_kept = name == DEPTH and DEPTH in self._kept
            depth = self._kept.pop(DEPTH) if is_kept else self._true_depth(stream.camera, view)
        random = functools.partial(generator, self._setup.seed, camera_stream(name), sequence)
        return lambda: stream.measured(depth(), random)
