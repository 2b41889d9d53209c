"""The arrays through which the compiled loop reaches a number of episodes, and what it cannot step."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from grouser.dynamics.engine import Engine
from grouser.dynamics.loop import advance
from grouser.gym.commands import make_controls
from grouser.gym.episode import Episode, Observation, bounded
from grouser.gym.height_scan import HeightScan, scan_heights
from grouser.gym.loop import JOB, WAITING, Batch, World, step_worlds
from grouser.interface.messages import IMU, JOINTS, camera_stream
from grouser.sensors.encoders import Encoders
from grouser.sensors.imu import Imu
from grouser.simulation.progress import PERIOD
from grouser.simulation.wheeled import WheeledKind
from grouser.support.arrays import Floats
from grouser.support.jit import undispatched
from grouser.support.linking import address_of
from grouser.support.tuple_table import tuple_table


def hindrance(episode: Episode) -> str | None:
    """What keeps the compiled loop from stepping an episode as `Episode.step` would."""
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
    cameras, engine = episode.simulation.rover.cameras, agent.engine
    streams = [IMU, JOINTS, *(f"device/{one.info.device}" for one in episode.devices)]
    seconds = np.ceil(episode.rules.period / engine.step - 1e-6) * engine.step
    for stream in (*streams, *(camera_stream(cameras[name].name) for name in episode.rules.cameras)):
        if (source := agent.backend.streams[stream]).schedule.rate * seconds < 1 - 1e-9:
            return f"a sensor that is slower than the steps ({source.info.device}, at {source.schedule.rate:g} Hz)"
    return None


class Worlds:
    """`first` gives the sizes. `is_drawn` says whether pictures may be made of the worlds."""

    def __init__(self, first: Episode, count: int, is_drawn: bool, most_steps: int | None) -> None:
        self._is_drawn, self._most_steps, like = is_drawn, most_steps, self._world(first)
        self._like, self._kept = like, [like] * count
        self.jobs, self._joints, self._first = np.zeros(count, JOB), len(like.coordinates), first
        noisy, heights = 6 + 2 * self._joints, np.zeros((count, len(like.scan.points)))
        self._bias, self._spread, self._noise = np.zeros((3, count, noisy))
        self._sensors: list[Any] = [None] * count
        self._batch = Batch(
            tuple_table(self._kept),
            self.jobs,
            np.arange(count),
            np.zeros(1, np.int64),
            float(first.rules.period),
            np.zeros((count, first.action_size)),
            np.zeros((count, noisy + 15)),
            heights,
            address_of(advance, like.step_data, like.obstacles, 1, True, True),
            address_of(scan_heights, like.scan, like.step_data.body.qpos, heights[0]) if first.height_scan else 0,
        )
        self._batch.taken[0] = count
        step_worlds(self._batch, like, -1)
        self._loop: Callable[..., int] = undispatched(step_worlds)

    @staticmethod
    def _world(episode: Episode) -> World:
        engine, kind = cast(Engine, episode.agent.engine), cast(WheeledKind, episode.agent.kind)
        return World(
            engine.step_data,
            engine.ground.obstacles,
            make_controls(kind, episode.rules.actions == "motors"),
            (episode.height_scan or HeightScan(np.zeros((0, 2)), engine)).scan,
            np.array([engine.coordinates(name) for name in engine.rover.joints], np.int64),
            np.zeros((2, engine.model.nq + engine.model.nv)),
        )

    def attach(self, index: int, episode: Episode) -> None:
        """Put an episode that has just begun in a world's place."""
        self._kept[index] = world = self._world(episode)
        self._batch.worlds[index] = tuple_table([world])[0]
        job, agent, rules, mission = self.jobs[index], episode.agent, episode.rules, episode.simulation.rover.mission
        imu, encoders = cast(Imu, agent.devices["imu"]), cast(Encoders, agent.devices["encoders"])
        self._sensors[index] = imu.noise, encoders.noise
        self._bias[index] = np.append(imu.bias, encoders.bias)
        self._spread[index] = np.append(imu.spread, encoders.spread)
        job["imu"], job["encoders"] = ((one.schedule.rate, one.schedule.delay, 0) for one in (imu, encoders))
        job["has_goal"], job["goal"], job["tolerance"] = bool(mission.goal), mission.goal or 0, mission.tolerance
        job["duration"], job["gravity"] = episode.simulation.scenario.duration, agent.engine.ground.planet.gravity
        job["stage"], job["steps_left"] = WAITING, self._most_steps or -1
        job["keeps_log"] = bool(self._is_drawn or episode.devices or rules.cameras or rules.reward)
        if not job["keeps_log"]:
            cast(Engine, agent.engine).ruts.log.dropped_until = np.inf
        self.aim(index, episode)

    def aim(self, index: int, episode: Episode) -> None:
        """Take up the episode's progress along its route."""
        job, rules = self.jobs[index], episode.rules
        job["landmark"] = episode.target() or episode.simulation.rover.start_pose[:2, 3]
        is_on_the_way = episode.agent.progress.waypoints_left > 0
        job["pause"] = max(round(PERIOD / episode.agent.engine.step), 1) * is_on_the_way
        job["is_attended"] = bool(is_on_the_way or episode.devices or rules.cameras or rules.reward)

    def begin(self, actions: Floats) -> None:
        """Worlds that are to be reset go first, since that takes longest."""
        batch = self._batch
        batch.actions[:], batch.order[:], batch.taken[0] = actions, np.argsort(-self.jobs["stage"], kind="stable"), 0

    def run(self, resumed: int) -> int:
        return self._loop(self._batch, self._like, resumed)

    def observe(self) -> Observation:
        """What the loop has sensed, for each world that it has taken through a whole step."""
        sensed, joints, noise = self._batch.sensed.copy(), self._joints, self._noise
        numbers: list[Sequence[int]] = [self.jobs[name]["sequence"].tolist() for name in ("imu", "encoders")]
        noise[:, :6] = [imu[number] for (imu, _), number in zip(self._sensors, numbers[0], strict=True)]
        noise[:, 6:] = [encoders[number] for (_, encoders), number in zip(self._sensors, numbers[1], strict=True)]
        sensed[:, : noise.shape[1]] += self._bias + self._spread * noise
        parts = np.split(bounded(sensed), np.cumsum([6, joints, joints, 7, 6]), axis=1)
        names = ["imu", "joint_position", "joint_speed", *(["pose", "twist", "goal"] * self._first.rules.truth)]
        seen = dict(zip(names, parts, strict=False))
        if scan := self._first.height_scan:
            seen["height_scan"] = bounded(self._batch.heights).reshape(-1, *scan.shape)
        return seen
