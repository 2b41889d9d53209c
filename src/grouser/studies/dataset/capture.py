"""The second pass over a sequence: it brings a simulation to a frame's trigger, and takes every sensor there."""

import json
import math
from collections import deque
from typing import Any

import cv2
import numpy as np

from grouser.interface.messages import Reading
from grouser.records.commands import Entry
from grouser.sensors.camera_head import CameraHead
from grouser.sensors.mounted import MountedDevice
from grouser.sensors.timing import generator
from grouser.simulation.overrides import apply_overrides
from grouser.simulation.scenario import load_scenario
from grouser.simulation.scene import Scene
from grouser.studies.dataset.drive import chosen_rover
from grouser.studies.dataset.layouts.base import Shot
from grouser.studies.dataset.options import Options
from grouser.studies.dataset.rig import Rig, mounted_devices
from grouser.studies.dataset.sequence import Trigger
from grouser.support.arrays import Array
from grouser.support.errors import GrouserError, InputError

_SAME_PLACE = 1e-6  # m
_PLACINGS = 50  # tries at a place where a rover can stand
_POSE_PERIOD = 0.02  # s between the poses with which a lidar's sweep is deskewed


class Capture:
    """The rig on one scene's rover. All its sensors share a trigger, whatever their own rates and delays."""

    def __init__(self, scene: Scene, options: Options, rig: Rig) -> None:
        self.scene, self.rover, self._rig = scene, chosen_rover(scene, options), rig
        cameras, left = self.rover.cameras, rig.left
        self._maps = {
            role: camera.maps(cameras.calibrations[camera.name])
            for role, camera in rig.cameras.items()
            if camera.is_resampled
        }
        settings = self.rover.kind.description.cameras[left.name]
        if left.is_resampled:  # the truth is rendered for the ideal lens, and not resampled
            fov_deg = math.degrees(2 * math.atan(left.width / 2 / left.K[0, 0]))
            ideal = {"projection": "pinhole", "distortion": (), "principal_point": None, "fov_deg": fov_deg}
            settings = settings.model_copy(update=ideal)
        self._head = CameraHead(settings)

    def shot(self, time: float, stamp: float) -> Shot:
        """Read every sensor at a recent `time` of the scene. `stamp` is the dataset's time, and chooses the noise."""
        rig, cameras, view = self._rig, self.rover.cameras, self.scene.view(time)
        pictures, notes = {}, []
        rates = {camera.name: max(rig.rate, cameras.calibrations[camera.name].rate) for camera in rig.cameras.values()}
        for name, rate in rates.items():
            cameras.start(name, view, round(stamp * rate))
        for role, camera in rig.cameras.items():
            picture = cameras.triggered(camera.name, view, round(stamp * rates[camera.name]))
            pictures[role] = cv2.remap(picture, *self._maps[role], cv2.INTER_LINEAR) if role in self._maps else picture
        X_WR = cameras.pose(rig.left.name, time) @ rig.left.X_CR
        truth, scans, mounts = cameras.truth_through(self._head, X_WR, view), {}, mounted_devices(self.rover)
        for name, X_RL in rig.lidars.items():
            if self.rover.outages.is_off(name, time):
                scans[name] = np.zeros((0, 4), np.float32)
                notes.append(f"The lidar {name} was off, and its scan is empty")
                continue
            reading = mounts[name].sample_at(time, round(stamp * max(rig.rate, mounts[name].schedule.rate)))
            reading = self.rover.distortions.apply(f"device/{name}", reading, time)
            scans[name] = self._deskewed(reading, mounts[name], np.linalg.inv(X_WR @ X_RL))
        if not view.is_sun_up(X_WR[:3, 3]):
            notes.append("The Sun is below the horizon, so the pictures are dark")
        facts = {
            "chassis_pose": view.pose(self.rover.name).tolist(),
            "lidar_poses": {name: mounts[name].pose(view).tolist() for name in rig.lidars},
            "sun": view.sun.tolist(),
        }
        return Shot(stamp, pictures, truth, scans, facts, notes)

    def _deskewed(self, reading: Reading, mount: MountedDevice, X_LW: Array) -> Array:
        """[point, x y z and intensity] in the frame L, from each point's own frame of the instant that its ray left."""
        knots = np.linspace(-reading.duration, 0, math.ceil(reading.duration / _POSE_PERIOD) + 1)
        poses = np.array([X_LW @ mount.pose(self.scene.view(reading.time + knot)) for knot in knots])
        entries = [np.interp(reading.time_offset, knots, entry) for entry in poses[:, :3].reshape(-1, 12).T]
        X_LP = np.transpose(entries).reshape(-1, 3, 4)
        points = np.einsum("pij,pj->pi", X_LP[:, :, :3], reading.points) + X_LP[:, :, 3]
        return np.column_stack([points, reading.intensity]).astype("<f4")


class Replay:
    """A drive, repeated from its command log. It only goes forward."""

    def __init__(self, tables: dict[str, Any], commands: bytes, options: Options, rig: Rig) -> None:
        self._scene = Scene(load_scenario(tables), None, None)
        for rover in self._scene.rovers.values():
            rover.stop_own_driver()
        self._entries = deque(Entry(**json.loads(line)) for line in commands.splitlines()[1:])
        self._capture = Capture(self._scene, options, rig)

    def can_reach(self, trigger: Trigger) -> bool:
        return self._scene.physics.steps <= trigger.step

    def shot(self, index: int, trigger: Trigger) -> Shot:
        timeline = self._scene.timeline
        while self._entries and self._entries[0].step < trigger.step:
            timeline.replay([self._entries.popleft()], None)
        timeline.advance(trigger.step - self._scene.physics.steps)
        shot = self._capture.shot(trigger.time, trigger.time)
        if (gap := math.dist(shot.truth.pose[:3, 3], trigger.position or ())) > _SAME_PLACE:
            raise GrouserError(
                f"frame {index}: a worker's replay is {gap:.2g} m from the drive; use workers with the same processor "
                "and packages as the machine that began the dataset"
            )
        return shot


class Scatter:
    """The rover is put down anew for each frame: anywhere in a disc about its start, on any heading."""

    def __init__(self, tables: dict[str, Any], options: Options, rig: Rig) -> None:
        self._tables, self._options, self._rig = tables, options, rig
        self._scenario = load_scenario(tables)

    def can_reach(self, trigger: Trigger) -> bool:
        return True

    def shot(self, index: int, trigger: Trigger) -> Shot:
        fleet, random = self._scenario.fleet, generator(self._scenario.seed, "scatter", index)
        name = self._options.rover or next(iter(fleet))
        key = f'rovers."{name}"' if name in self._scenario.rovers else "rover"
        for _ in range(_PLACINGS):
            radius, bearing = (self._options.scatter or 0.0) * math.sqrt(random.random()), random.uniform(0, math.tau)
            position = np.add(fleet[name].rover.position, [radius * math.cos(bearing), radius * math.sin(bearing)])
            placing = {f"{key}.position": position, f"{key}.heading_deg": random.uniform(-180, 180)}
            try:
                scenario = load_scenario(apply_overrides(self._tables, placing))
                for one, member in fleet.items():  # no pilot has to be built
                    scenario = scenario.with_drive(member.drive.handed_over("external"), one)
                capture = Capture(Scene(scenario, None, None), self._options, self._rig)
            except InputError as error:
                fault = str(error)
                continue
            if any(capture.rover.outages.is_off(camera.name, 0.0) for camera in self._rig.cameras.values()):
                raise InputError("--scatter: a camera is off at time 0, when each view is taken; remove its fault")
            if not (fault := capture.rover.outcome or ""):
                return capture.shot(0.0, trigger.time)
        raise InputError(f"--scatter: the rover could stand at none of {_PLACINGS} places ({fault}); change the radius")
