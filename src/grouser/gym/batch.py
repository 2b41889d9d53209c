"""The arrays through which the compiled loop reaches a batch of episodes, and the checks of which it can step."""

import math
from collections.abc import Mapping
from typing import Any, cast

import numba
import numpy as np

from grouser.dynamics.engine import Engine
from grouser.dynamics.loop import advance
from grouser.dynamics.model import joint_coordinates
from grouser.gym.commands import make_controls
from grouser.gym.episode import Episode, Observation
from grouser.gym.height_scan import HeightScan, scan_heights
from grouser.gym.lidars import Lidars, lidar_columns
from grouser.gym.loop import ENDED, JOB, WAITING, Batch, Sensors, World, step_worlds
from grouser.gym.random_streams import make_stream
from grouser.gym.readings import Motion
from grouser.gym.rut_store import BufferedRuts
from grouser.gym.sweeps import Sweeper, copy_moved_soil, sweep
from grouser.interface.messages import IMU, JOINTS, camera_stream
from grouser.sensors.encoders import Encoders
from grouser.sensors.imu import Imu
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.progress import PERIOD
from grouser.simulation.wheeled import WheeledKind
from grouser.support.arrays import Floats
from grouser.support.linking import address_of, entry_point
from grouser.support.tuple_table import tuple_table
from grouser.support.undo_log import CAPACITY


def hindrance(episode: Episode) -> str | None:
    """What keeps the compiled loop from stepping an episode as `Episode.step` would, or None if nothing does."""
    scene, agent = episode.simulation.scene, episode.agent
    scenario, rocks = scene.scenario, scene.ground.settings.rocks
    found = {
        "a rover without wheels": not agent.kind.description.wheels,
        "several rovers": len(scene.rovers) > 1,
        "a [fetch] or [deploy] mission": agent.task,
        "objects that can move": (scene.physics.bodies.states["mass"] > 0).any(),
        "loose rocks": rocks and rocks.loose,
        "[[faults]]": scenario.faults,
        "a battery": agent.power,
        "a radio link": agent.radio,
        "an orbital map": agent.survey,
        "a [require] table": scenario.require,
        "an arm that moves by itself": scene.timeline.has_busy_servos(),
        "models with clocks of their own": scene.timeline.alarms or len(scene.timeline.tasks) > 1,
    }
    if reason := next((name for name, is_there in found.items() if is_there), None):
        return reason
    cameras = episode.simulation.rover.cameras
    streams = [IMU, JOINTS, *(f"device/{one.info.device}" for one in episode.devices)]
    for stream in (*streams, *(camera_stream(cameras[name].name) for name in episode.rules.cameras)):
        if (source := agent.backend.streams[stream]).schedule.rate * episode.step_seconds < 1 - 1e-9:
            return f"a sensor that is slower than the steps ({source.info.device}, at {source.schedule.rate:g} Hz)"
    return None


class _Parts:
    """Keeps an episode's arrays alive, since a table has only their addresses. `before` is the previous episode's."""

    def __init__(self, episode: Episode, before: "_Parts | None" = None) -> None:
        self.episode, self.engine = episode, cast(Engine, episode.agent.engine)
        engine, agent, self._ruts = self.engine, episode.agent, cast(BufferedRuts, self.engine.ruts)
        self.sensors = cast(Imu, agent.devices["imu"]), cast(Encoders, agent.devices["encoders"])
        scan = (episode.height_scan or HeightScan(np.zeros((0, 2)), engine)).scan
        sensed = np.zeros(6 + 2 * len(engine.rover.joints) + 15 + len(scan.points))
        self.columns: Mapping[str, range] = before.columns if before else lidar_columns(episode, len(sensed))
        self.lidars = Lidars(episode, self.columns)
        self.sweepers: list[Sweeper] = self.lidars.sweepers([])
        #: The devices that Python reads, because the loop does not.
        self.other_devices = [one for one in episode.devices if one not in self.lidars.mounted]
        step_data, body = engine.step_data, engine.step_data.body
        sensors = Sensors(
            Motion(step_data.logs.history, step_data.metrics, step_data.control, body.qpos, body.qvel),
            scan,
            np.array([joint_coordinates(engine.model, name) for name in engine.rover.joints], np.int64),
            np.zeros((2, engine.model.nq + engine.model.nv)),
            np.concatenate([make_stream(one.noise.seed, one.noise.sensor) for one in self.sensors]),
            np.hstack([[one.bias, one.spread] for one in self.sensors]),
            sensed,
        )
        kept = before.world.controls if before and before.engine is engine else None
        controls = kept or make_controls(cast(WheeledKind, agent.kind), episode.rules.actions == "motors")
        lidars = self.lidars.timers, tuple_table(self.sweepers)
        self.world: World = World(step_data, engine.ground.obstacles, controls, self._ruts.buffer, sensors, *lidars)

    def make_room(self) -> None:
        if self.lidars.timers["is_crowded"].any():
            self.lidars.make_room()
        else:
            x, y = self.engine.data.qpos[:2].tolist()
            self._ruts.refill(x, y, self.lidars.sight)
            if self._ruts.buffer is self.world.tiles:
                return
        self.sweepers = self.lidars.sweepers(self.sweepers)
        self.world = self.world._replace(tiles=self._ruts.buffer, sweepers=tuple_table(self.sweepers))


class Worlds:
    """The worlds of a vector environment. `first` gives the arrays' sizes, and `is_drawn` allows rendering."""

    def __init__(self, first: Episode, count: int, is_drawn: bool, most_steps: int | None) -> None:
        self._is_drawn, self._most_steps, self._first = is_drawn, most_steps, _Parts(first)
        self._parts, like, sweepers = [self._first] * count, self._first.world, self._first.sweepers
        self.jobs, step_data, sensors = np.zeros(count, JOB), like.step_data, like.sensors
        observed = np.zeros((count, len(sensors.sensed) + sum(map(len, self._first.columns.values()))), np.float32)
        lidar = 0, 0
        if sweepers:
            given = like.sweepers[0], numba.typeof(sweepers[0]), like.timers[0]
            copying = address_of(copy_moved_soil, *given, step_data.terrain.window, like.tiles)
            lidar = copying, address_of(sweep, *given, sensors.motion, observed[0])
        self._batch = Batch(
            tuple_table([like] * count),
            self.jobs,
            np.arange(count),
            np.zeros(1, np.int64),
            float(first.rules.period),
            np.zeros((count, first.action_size)),
            observed,
            address_of(advance, step_data, like.obstacles, 1, True, True),
            address_of(scan_heights, sensors.scan, step_data.body.qpos, sensors.sensed) if first.height_scan else 0,
            *lidar,
        )
        self._loop = entry_point(step_worlds, self._batch, like, -1)

    def views(self, observations: Mapping[str, Any]) -> Observation:
        """Arrays for those of the `observations` that the loop writes, [world, ...]."""
        first, column, views = self._first, 0, {}
        joints, scan, truth = len(first.world.sensors.coordinates), first.episode.height_scan, first.episode.rules.truth
        shapes = [("imu", (6,)), ("joint_position", (joints,)), ("joint_speed", (joints,))]
        shapes += [(name if truth else "", (size,)) for name, size in (("pose", 7), ("twist", 6), ("goal", 2))]
        shapes += [("height_scan", scan.shape)] if scan else []
        for mounted, sweeper in zip(first.lidars.mounted, first.sweepers, strict=True):
            shapes.append((f"{mounted.info.device}_ranges", sweeper.scratch.returns.ranges.shape))
        for name, shape in shapes:
            if name in observations:
                views[name] = self._batch.observed[:, column : column + math.prod(shape)].reshape(-1, *shape)
            column += math.prod(shape)
        return views

    def attach(self, index: int, episode: Episode) -> None:
        """Put an episode that has just begun in a world's place."""
        self._parts[index] = parts = _Parts(episode, self._parts[index])
        self._batch.worlds[index] = tuple_table([parts.world])[0]
        job, rules, mission = self.jobs[index], episode.rules, episode.simulation.rover.mission
        job["imu"], job["encoders"] = ((one.schedule.rate, one.schedule.delay, 0, -1) for one in parts.sensors)
        job["has_goal"], job["goal"], job["tolerance"] = bool(mission.goal), mission.goal or 0, mission.tolerance
        job["duration"], job["gravity"] = episode.simulation.scenario.duration, parts.engine.ground.planet.gravity
        job["stage"], job["steps_left"], job["lacks_room"] = WAITING, self._most_steps or -1, False
        job["keeps_log"] = bool(self._is_drawn or parts.other_devices or rules.cameras or rules.reward)
        self.aim(index)

    def aim(self, index: int) -> None:
        """Point a world's job at the episode's next waypoint, or at its goal."""
        job, parts = self.jobs[index], self._parts[index]
        episode, rules = parts.episode, parts.episode.rules
        job["landmark"] = episode.target() or episode.simulation.rover.start_pose[:2, 3]
        is_on_the_way = episode.agent.progress.waypoints_left > 0
        job["pause"] = max(round(PERIOD / parts.engine.step), 1) * is_on_the_way
        job["is_attended"] = bool(is_on_the_way or parts.other_devices or rules.cameras or rules.reward)

    def begin(self, actions: Floats) -> None:
        """Begin a step of all the worlds. Those that are to be reset go first, since that takes longest."""
        batch = self._batch
        batch.actions[:], batch.taken[0] = actions, 0
        batch.order[:] = (self.jobs["stage"] != ENDED).argsort(stable=True)

    def run(self, resumed: int) -> int:
        return int(self._loop(self._batch, self._first.world, resumed))

    def service(self, index: int) -> None:
        """Do what the loop has returned for in the middle of a world's step."""
        job, parts = self.jobs[index], self._parts[index]
        if job["lacks_room"]:
            parts.make_room()
            self._batch.worlds[index] = tuple_table([parts.world])[0]
            job["lacks_room"] = False
            return
        if (log := parts.engine.ruts.log).buffer.cursor[0]["count"] > CAPACITY // 2:
            log.drain()
        if job["pause"] and parts.engine.steps % job["pause"] == 0:
            parts.episode.agent.progress.update()

    def hand_over(self, index: int) -> list[MountedDevice]:
        """Call this before Python takes part in a world's step. Returns the devices that the loop does not read."""
        self._parts[index].lidars.tell_reader()
        return self._parts[index].other_devices
