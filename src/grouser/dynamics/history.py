"""The rover's recent motion, for sensors that are read some time after their trigger."""

import math
from typing import NamedTuple

import numpy as np

from grouser.dynamics.loop import StepData
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco


class KinematicState(NamedTuple):
    """MuJoCo's coordinates at one instant, and each motor's torque and power.

    qpos starts with p_WB and the quaternion (w, x, y, z) of R_WB. qvel starts with the chassis's velocity in the world
    and its angular velocity in its own frame.
    """

    qpos: Floats
    qvel: Floats
    torque: Floats
    power: Floats


def row_at(history: Floats, newest: int, place: float) -> Floats:
    """A ring's row at a step's number, which may be a fraction. It is held to the steps that the ring still has."""
    kept = len(history)
    place = min(max(place, newest - kept + 1), newest)
    step = math.floor(place + 1e-6)
    row = history[step % kept].copy()
    if place - step > 1e-6:
        row += (place - step) * (history[(step + 1) % kept] - row)
        mujoco.mju_normalize4(row[3:7])
    return row


class StateHistory:
    """`rows` is a ring buffer with one row a step, which the step loop writes."""

    def __init__(self, rover: RoverDescription, model: mujoco.MjModel, step_data: StepData) -> None:
        self.joints = list(rover.joints)
        self.motors = [name for name, joint in rover.joints.items() if joint.motor]
        self.torque_constants = step_data.drives["torque_constant"].copy()
        self._model, self._data = model, mujoco.MjData(model)
        self.rows, self._metrics = step_data.logs.history, step_data.metrics[0]
        # A motor behind a spring has two coordinates, which add up. They are all that follow the chassis's.
        self._firsts = np.array([model.joint(name).dofadr[0] - 6 for name in self.joints])

    def at(self, time: float) -> KinematicState:
        """Interpolated between steps. Before the start the rover stood as it does at the start."""
        place = (
            int(self._metrics["epoch_steps"]) + (time - float(self._metrics["epoch_time"])) / self._model.opt.timestep
        )
        row = row_at(self.rows, int(self._metrics["steps"]), place)
        velocities = self._model.nq
        torques = velocities + self._model.nv
        powers = torques + len(self.motors)
        return KinematicState(row[:velocities], row[velocities:torques], row[torques:powers], row[powers:])

    def joint_positions(self, state: KinematicState) -> Floats:
        return np.add.reduceat(state.qpos[7:], self._firsts)

    def joint_speeds(self, state: KinematicState) -> Floats:
        return np.add.reduceat(state.qvel[6:], self._firsts)

    def link_poses(self, state: KinematicState) -> Floats:
        """X_WL [link, 4, 4], in the order of the rover's links."""
        self._data.qpos[:] = state.qpos
        mujoco.mj_kinematics(self._model, self._data)
        poses = np.tile(np.eye(4), (self._model.nbody - 1, 1, 1))
        poses[:, :3, :3], poses[:, :3, 3] = self._data.xmat[1:].reshape(-1, 3, 3), self._data.xpos[1:]
        return poses
