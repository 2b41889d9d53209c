"""A simulation's ground truth, which onboard software never sees."""

import math
from numbers import Real

import numpy as np

from grouser.dynamics.history import KinematicState
from grouser.dynamics.protocol import Dynamics, WheelTruth
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.mujoco_library import mujoco


def recent_time(engine: Dynamics, time: float | None) -> float:
    """Now, or a time that was asked for, such as a frame's. The motion is kept only as long as sensors need it."""
    now = engine.time
    if time is None:
        return now
    if not isinstance(time, Real) or not now - engine.memory <= time <= now + 1e-6:
        raise InputError(
            f"the time {time!r:.40} is not that of a recent frame or reading: it is now {now:g} s, and the truth is "
            f"kept for {engine.memory:.3g} s; pass the time of one that was just read"
        )
    return float(time)


class Truth:
    """`sim.truth`: a live view of a rover's true state. Each value is a copy, which later steps do not change."""

    def __init__(self, engine: Dynamics, past: KinematicState | None = None) -> None:
        self._engine, self._past = engine, past

    def at(self, time: float) -> "Truth":
        """Return the state, without `wheels`, at the time of a recent frame or reading.

        It reaches back 2 s plus the sensors' delay.
        """
        return Truth(self._engine, self._engine.history.at(recent_time(self._engine, time)))

    @property
    def _state(self) -> KinematicState:
        return KinematicState(*(part.copy() for part in self._past)) if self._past else self._engine.now

    @property
    def position(self) -> Floats:
        """The chassis's position in the world."""
        return self._state.qpos[:3]

    @property
    def orientation(self) -> Floats:
        """The chassis's quaternion in the world."""
        return self._state.qpos[3:7]

    @property
    def pose(self) -> Floats:
        """The chassis's pose in the world."""
        rotation, X_WB = np.zeros(9), np.eye(4)
        mujoco.mju_quat2Mat(rotation, self.orientation)
        X_WB[:3, :3], X_WB[:3, 3] = rotation.reshape(3, 3), self.position
        return X_WB

    @property
    def heading(self) -> float:
        """The heading. Heading, pitch and roll are the z-y-x Euler angles of the chassis."""
        w, x, y, z = self.orientation.tolist()
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    @property
    def pitch(self) -> float:
        """The pitch, positive nose down."""
        w, x, y, z = self.orientation.tolist()
        return math.asin(min(max(2 * (w * y - z * x), -1.0), 1.0))

    @property
    def roll(self) -> float:
        """The roll, positive left side up."""
        w, x, y, z = self.orientation.tolist()
        return math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))

    @property
    def velocity(self) -> Floats:
        """The linear velocity in the world."""
        return self._state.qvel[:3]

    @property
    def angular_velocity(self) -> Floats:
        """The angular velocity in the chassis frame."""
        return self._state.qvel[3:6]

    @property
    def power(self) -> float:
        """Internal: what all the motors draw."""
        return float(self._state.power.sum())

    @property
    def joints(self) -> dict[str, float]:
        """Each joint's position, by name."""
        past = self._engine.history
        return dict(zip(past.joints, past.joint_positions(self._state).tolist(), strict=True))

    @property
    def links(self) -> dict[str, Floats]:
        """Each link's pose in the world, by name."""
        poses = self._engine.history.link_poses(self._state)
        return {link.name: pose for link, pose in zip(self._engine.rover.links, poses, strict=True)}

    @property
    def wheels(self) -> dict[str, WheelTruth]:
        """Each wheel's state, by name."""
        if self._past:
            raise InputError("the wheels' slip, sinkage and load are not kept for past times; read sim.truth.wheels")
        return self._engine.wheels
