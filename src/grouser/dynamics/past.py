"""The rover's recent motion, for sensors that are read some time after their trigger."""

import math
from typing import NamedTuple

import numpy as np

from grouser.dynamics.loop import Machine
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco


class Moment(NamedTuple):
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


class Past:
    """`history` is the logbook's: one row a step, in a ring."""

    def __init__(self, rover: RoverDescription, model: mujoco.MjModel, machine: Machine) -> None:
        self.joints = list(rover.joints)
        self.motors = [name for name, joint in rover.joints.items() if joint.motor]
        self.torque_constants = machine.drives["torque_constant"].copy()
        self._model, self._data = model, mujoco.MjData(model)
        self.history, self._tally = machine.logbook.history, machine.tally[0]
        # A motor behind a spring has two coordinates, which add up. They are all that follow the chassis's.
        self._firsts = np.array([model.joint(name).dofadr[0] - 6 for name in self.joints])

    def at(self, time: float) -> Moment:
        """Interpolated between steps. Before the start the rover stood as it does at the start."""
        place = int(self._tally["epoch_steps"]) + (time - float(self._tally["epoch_time"])) / self._model.opt.timestep
        row = row_at(self.history, int(self._tally["steps"]), place)
        velocities = self._model.nq
        torques = velocities + self._model.nv
        powers = torques + len(self.motors)
        return Moment(row[:velocities], row[velocities:torques], row[torques:powers], row[powers:])

    def joint_positions(self, moment: Moment) -> Floats:
        return np.add.reduceat(moment.qpos[7:], self._firsts)

    def joint_speeds(self, moment: Moment) -> Floats:
        return np.add.reduceat(moment.qvel[6:], self._firsts)

    def link_poses(self, moment: Moment) -> Floats:
        """X_WL [link, 4, 4], in the order of the rover's links."""
        self._data.qpos[:] = moment.qpos
        mujoco.mj_kinematics(self._model, self._data)
        poses = np.tile(np.eye(4), (self._model.nbody - 1, 1, 1))
        poses[:, :3, :3], poses[:, :3, 3] = self._data.xmat[1:].reshape(-1, 3, 3), self._data.xpos[1:]
        return poses
