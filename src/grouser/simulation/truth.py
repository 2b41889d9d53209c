"""What is really so in a simulation. Onboard software never sees this."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from grouser.dynamics.engine import Engine
from grouser.support.arrays import Floats


@dataclass(frozen=True)
class WheelTruth:
    slip: float  # from −1 (locked) to 1 (spinning)
    sinkage: float  # below the undisturbed surface
    load: float  # along the ground's normal
    torque: float  # its motor's


class Truth:
    """A live view of the rover. Each property gives a copy, which later steps leave alone."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @property
    def position(self) -> Floats:
        """Of the chassis's centre of mass, in the world."""
        return self._engine.data.qpos[:3].copy()

    @property
    def orientation(self) -> Floats:
        """The quaternion (w, x, y, z) of R_WB."""
        return self._engine.data.qpos[3:7].copy()

    @property
    def pose(self) -> Floats:
        """X_WB, 4 x 4."""
        rotation, X_WB = np.zeros(9), np.eye(4)
        mujoco.mju_quat2Mat(rotation, self.orientation)
        X_WB[:3, :3], X_WB[:3, 3] = rotation.reshape(3, 3), self.position
        return X_WB

    @property
    def heading(self) -> float:
        """Anticlockwise from x. R_WB is the heading about z, then the pitch about y, then the roll about x."""
        w, x, y, z = self.orientation.tolist()
        return math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))

    @property
    def pitch(self) -> float:
        """Positive nose down."""
        w, x, y, z = self.orientation.tolist()
        return math.asin(min(max(2 * (w * y - z * x), -1.0), 1.0))

    @property
    def roll(self) -> float:
        """Positive left side up."""
        w, x, y, z = self.orientation.tolist()
        return math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))

    @property
    def velocity(self) -> Floats:
        """In the world."""
        return self._engine.data.qvel[:3].copy()

    @property
    def angular_velocity(self) -> Floats:
        """In the chassis frame."""
        return self._engine.data.qvel[3:6].copy()

    @property
    def joints(self) -> dict[str, float]:
        """Each joint's position."""
        past = self._engine.past
        return dict(zip(past.joints, past.joint_positions(self._engine.now).tolist(), strict=True))

    @property
    def links(self) -> dict[str, Floats]:
        """Each link's pose X_WL."""
        poses = self._engine.past.link_poses(self._engine.now)
        return {link.name: pose for link, pose in zip(self._engine.rover.links, poses, strict=True)}

    @property
    def wheels(self) -> dict[str, WheelTruth]:
        machine = self._engine.machine
        torques = [*machine.drives["torque"].tolist(), 0.0]  # a free wheel's drive is −1
        rows = machine.wheels.states[["slip", "sinkage", "load", "drive"]].tolist()
        return {
            wheel.name: WheelTruth(slip, sinkage, load, torques[drive])
            for wheel, (slip, sinkage, load, drive) in zip(self._engine.rover.wheels, rows, strict=True)
        }
