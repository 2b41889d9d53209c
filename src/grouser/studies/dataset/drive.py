"""The first pass over a sequence: it drives once, for the command log, the IMU and the times of the frames."""

import math
from typing import Any, cast

import numpy as np

from grouser.interface.messages import IMU
from grouser.sensors.imu import Imu
from grouser.simulation.notes import run_notes
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.run import Run, drive_to_the_end
from grouser.simulation.scene import Scene
from grouser.simulation.timeline import Alarm
from grouser.studies.dataset.layouts.base import imu_table, state_table
from grouser.studies.dataset.options import MAX_IMU_SAMPLES, Options
from grouser.studies.dataset.rig import Rig, make_rig, rig_notes
from grouser.studies.dataset.sequence import Sequence, Trigger
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.mujoco_library import mujoco

_LOOK_PERIOD = 1.0  # s, well within the time for which the motion is kept
_STILL, _STANDING = 0.01, 0.05  # m


def chosen_rover(scene: Scene, options: Options) -> RoverEntity:
    return scene.rovers[options.rover] if options.rover else scene.first


def checked_rig(scene: Scene, options: Options) -> Rig:
    """The rig of a scene that has not begun, if the options can be met in it."""
    rover = chosen_rover(scene, options)
    rig = make_rig(rover, options, scene.view())
    if options.scatter is None:
        span, imu_rate = options.frames_of(0) / rig.rate, rover.member.sensors.imu.rate
        if (span - 1 / rig.rate) * imu_rate > MAX_IMU_SAMPLES:
            raise InputError(
                f"--frames: a drive of {span:,.0f} s has over {MAX_IMU_SAMPLES:,} samples of the IMU, which is the "
                "limit; raise --rate or --sequences, or lower sensors.imu.rate"
            )
    else:
        room = min(np.divide(scene.ground.size, 2) - np.abs(rover.member.rover.position)) - rover.kind.reach
        if options.scatter > max(room, 0):
            raise InputError(f"--scatter: reaches off the map; from this start, take at most {max(room, 0):.3g} m")
    return rig


def survey(scene: Scene, options: Options, number: int, values: dict[str, Any]) -> tuple[Sequence, dict[str, bytes]]:
    """The sequence, and the contents of a drive's "commands", "imu" and "states"."""
    rover, rig, wanted = chosen_rover(scene, options), checked_rig(scene, options), options.frames_of(number)
    notes, gravity = rig_notes(rover, rig, options), scene.ground.planet.gravity
    if not options.is_drive:
        notes += _scene_notes(scene, rover)
        triggers = [Trigger(index / rig.rate) for index in range(wanted)]
        return Sequence(number, values, gravity, None, rig, None, notes, triggers), {}

    run = _Drive(scene, rover, rig, wanted)
    summary = drive_to_the_end(run)
    if summary["outcome"] == "interrupted":
        raise KeyboardInterrupt
    if not scene.physics.diverged:
        run.look()
    shortfall = None
    if len(run.triggers) < wanted:
        ending = f"as {summary['outcome']}" + (f" ({summary['reason']})" if summary.get("reason") else "")
        ending = f"ended {ending}" if run.steps_left > 0 else "ran out of time with a camera off"
        shortfall = f"the run {ending} at {summary['sim_time']:g} s, after {len(run.triggers):,} of {wanted:,} frames"
    imu = rover.member.sensors.imu.model_dump(exclude={"delay"})
    notes += [*_scene_notes(scene, rover), *run.notes()]
    files = {"commands": scene.timeline.log.save(), "imu": imu_table(run.samples), "states": state_table(run.states)}
    return Sequence(number, values, gravity, imu, rig, shortfall, notes, run.triggers), files


def _scene_notes(scene: Scene, rover: RoverEntity) -> list[str]:
    faults = scene.faults.results(rover.name)
    named = [f"The data has a fault: {one['kind']} of {one['target']}, from {one['time']:g} s" for one in faults]
    return [*run_notes(scene), *named]


class _Drive(Run):
    """It ends with the IMU's first sample that is not before the last frame, and may pass the scenario's duration."""

    def __init__(self, scene: Scene, rover: RoverEntity, rig: Rig, wanted: int) -> None:
        super().__init__(scene, save=False)
        self._rover, self._rig, self._wanted = rover, rig, wanted
        self._imu = cast(Imu, rover.devices["imu"])
        self._link = [link.name for link in rover.kind.description.links].index(rig.link)
        rate = self._imu.schedule.rate
        self._end = min(max(scene.scenario.duration, 2 * wanted / rig.rate), MAX_IMU_SAMPLES / rate) + 2 / rate
        self.triggers: list[Trigger] = []
        #: Rows of the time, the angular velocity and the acceleration.
        self.samples: list[Floats] = []
        #: Rows of the time, p_WS, the quaternion of R_WS, v_WS, and the biases of the gyro and the accelerometer.
        self.states: list[Floats] = []
        self._next_frame = self._next_sample = self._lost_frames = self._lost_samples = 0
        self._before, self._last_sample = self._state(-1 / rate), math.inf
        scene.timeline.alarms.append(Alarm(self._due, self.look))
        self.look()

    @property
    def steps_left(self) -> int:
        return self.scene.physics.steps_until(self._end)

    def is_over(self) -> bool:
        return self._next_sample > self._last_sample or super().is_over()

    def _due(self) -> float:
        if len(self.triggers) < self._wanted:
            return min(self._next_frame / self._rig.rate, self._imu.schedule.trigger(self._next_sample) + _LOOK_PERIOD)
        return self._imu.schedule.trigger(self._next_sample)

    def look(self) -> None:
        """Take note of all that has been triggered since the last look."""
        physics, schedule = self.scene.physics, self._imu.schedule
        while len(self.triggers) < self._wanted and physics.steps_until(self._next_frame / self._rig.rate) <= 0:
            self._take_frame(self._next_frame / self._rig.rate)
            self._next_frame += 1
        while self._next_sample <= self._last_sample and physics.steps_until(schedule.trigger(self._next_sample)) <= 0:
            self._take_sample(self._next_sample)
            self._next_sample += 1

    def _take_frame(self, time: float) -> None:
        if any(self._rover.outages.is_off(camera.name, time) for camera in self._rig.cameras.values()):
            self._lost_frames += 1
            return
        position = self._rover.cameras.pose(self._rig.left.name, time)[:3, 3].tolist()
        self.triggers.append(Trigger(time, self.scene.physics.steps, position))
        self.states.append(self._state(time))
        if len(self.triggers) == self._wanted:
            self._last_sample = math.ceil(time * self._imu.schedule.rate - 1e-6)

    def _take_sample(self, sequence: int) -> None:
        time = self._imu.schedule.trigger(sequence)
        before, after = self._before, self._state(time)
        self._before = after
        self.states.append(after)
        if self._rover.outages.is_off(self._imu.info.device, time):
            self._lost_samples += 1
            return
        turned_from = math.copysign(1.0, before[4:8] @ after[4:8]) * before[4:8]
        reading = self._imu.measure(sequence, turned_from, after[4:8], after[8:11] - before[8:11])
        reading = self._rover.distortions.apply(IMU, reading, time)
        self.samples.append(np.concatenate([[time], reading.angular_velocity, reading.acceleration]))

    def _state(self, time: float) -> Floats:
        history, bias = self._rover.engine.history, self._imu.bias
        X_WS, velocity, _ = history.link_motion(history.at(time), self._link)
        mujoco.mju_mat2Quat(quaternion := np.empty(4), X_WS[:3, :3].ravel())
        return np.concatenate([[time], X_WS[:3, 3], quaternion, velocity, bias[3:], bias[:3]])

    def notes(self) -> list[str]:
        scenario, notes = self.scene.scenario, []
        if self.triggers and self.triggers[-1].time > scenario.duration:
            notes.append(f"The drive goes on to {self.triggers[-1].time:g} s, past the scenario's duration")
        if len(self.triggers) > 1 and np.ptp(np.array([one.position for one in self.triggers]), axis=0).max() < _STILL:
            notes.append("The camera moves under 1 cm in all the frames; see --rate, --scatter and the rover's drive")
        elif (
            self._rover.pilot and len(self.triggers) > 1 and (driven := self._rover.engine.totals.distance) < _STANDING
        ):
            fix = "take more frames, or set drive.mode=waypoints"
            notes.append(f"The rover drives only {driven:.2f} m, so the frames mostly show its mast turning; {fix}")
        if self._lost_frames:
            notes.append(f"{self._lost_frames:,} triggers found a camera off, and the times pass over them")
        if self._lost_samples:
            notes.append(f"The IMU was off for {self._lost_samples:,} samples, which are missing")
        return notes
