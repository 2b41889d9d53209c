"""The rover's recent motion, for sensors that are read some time after their trigger."""

import math
from typing import NamedTuple

import numpy as np

from grouser.dynamics.loop import StepData
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats
from grouser.support.jit import kernel, monomorphic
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


def chassis_rows(history: Floats, newest: int, places: Floats, velocities: int) -> Floats:
    """The chassis's quaternion and velocity as `row_at` gives them, at several places. `velocities` is their column."""
    rows = np.empty((len(places), 7))
    _interpolate_chassis(history, newest, places, velocities, rows)
    return rows


@monomorphic
@kernel
def _interpolate_chassis(history: Floats, newest: int, places: Floats, velocities: int, out: Floats) -> None:
    for index in range(len(places)):
        place, row = min(max(places[index], newest - len(history) + 1), newest), out[index]
        step = math.floor(place + 1e-6)
        earlier, later = history[step % len(history)], history[(step + 1) % len(history)]
        for i in range(7):
            column = 3 + i if i < 4 else velocities + i - 4
            row[i] = earlier[column]
            if place - step > 1e-6:
                row[i] += (place - step) * (later[column] - earlier[column])
        size = math.sqrt(row[0] ** 2 + row[1] ** 2 + row[2] ** 2 + row[3] ** 2)
        for i in range(4):
            row[i] /= size


class StateHistory:
    """`rows` is a ring buffer with one row a step, which the step loop writes."""

    def __init__(self, rover: RoverDescription, model: mujoco.MjModel, step_data: StepData) -> None:
        self.joints = list(rover.joints)
        self.motors = [name for name, joint in rover.joints.items() if joint.motor]
        self.torque_constants = step_data.drives["torque_constant"].copy()
        self._model = model
        #: A second MjData, in which the rover's earlier poses are computed.
        self.data = mujoco.MjData(model)
        self.rows, self._metrics = step_data.logs.history, step_data.metrics[0]
        self.loads = step_data.logs.loads
        # A motor behind a spring has two coordinates, which add up. They are all that follow the chassis's.
        self._firsts = np.array([model.joint(name).dofadr[0] - 6 for name in self.joints])

    def _place(self, time: float) -> float:
        since = time - float(self._metrics["epoch_time"])
        return float(int(self._metrics["epoch_steps"]) + since / self._model.opt.timestep)

    def at(self, time: float) -> KinematicState:
        """Interpolated between steps. Before the start the rover stood as it does at the start."""
        row = row_at(self.rows, int(self._metrics["steps"]), self._place(time))
        velocities = self._model.nq
        torques = velocities + self._model.nv
        powers = torques + len(self.motors)
        return KinematicState(row[:velocities], row[velocities:torques], row[torques:powers], row[powers:])

    def chassis_at(self, times: Floats) -> Floats:
        since = times - float(self._metrics["epoch_time"])
        places = int(self._metrics["epoch_steps"]) + since / self._model.opt.timestep
        return chassis_rows(self.rows, int(self._metrics["steps"]), places, self._model.nq)

    def positions(self, ages: Array) -> Floats:
        return self.rows[(int(self._metrics["steps"]) - ages) % len(self.rows), :3]

    def joint_positions(self, state: KinematicState) -> Floats:
        return np.add.reduceat(state.qpos[7:], self._firsts)

    def joint_speeds(self, state: KinematicState) -> Floats:
        return np.add.reduceat(state.qvel[6:], self._firsts)

    def link_poses(self, state: KinematicState) -> Floats:
        """X_WL [link, 4, 4], in the order of the rover's links."""
        self.data.qpos[:] = state.qpos
        mujoco.mj_kinematics(self._model, self.data)
        poses = np.zeros((self._model.nbody - 1, 4, 4))
        poses[:, 3, 3] = 1.0
        poses[:, :3, :3], poses[:, :3, 3] = self.data.xmat[1:].reshape(-1, 3, 3), self.data.xpos[1:]
        return poses

    def link_motion(self, state: KinematicState, link: int) -> tuple[Floats, Floats, Floats]:
        model, data, twist = self._model, self.data, np.empty(6)
        self._set(state)
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, link + 1, twist, 0)
        X_WL = np.eye(4)
        X_WL[:3, :3], X_WL[:3, 3] = data.xmat[link + 1].reshape(3, 3), data.xpos[link + 1]
        return X_WL, twist[3:], twist[:3]

    def _set(self, state: KinematicState) -> None:
        self.data.qpos[:], self.data.qvel[:] = state.qpos, state.qvel
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(self._model, self.data)

    def loads_at(self, time: float) -> Floats:
        """The links' loads in the last step that was complete at that time."""
        newest = int(self._metrics["steps"])
        step = min(max(math.floor(self._place(time) + 1e-6), newest - len(self.loads) + 1), newest)
        return self.loads[step % len(self.loads)]

    def resample(self, step: float, length: int) -> tuple[Floats, Floats]:
        """Replace `rows` and `loads` by ring buffers of `length` rows that are `step` apart, and return them.

        Call this while the model still has the old step.
        """
        ages = np.arange(length)
        slots, times = (int(self._metrics["steps"]) - ages) % length, float(self._metrics["time"]) - ages * step
        rows, loads = np.empty((length, self.rows.shape[1])), self.loads
        rows[slots] = [np.concatenate(self.at(time)) for time in times]
        if len(loads):
            loads = np.empty((length, *loads.shape[1:]))
            loads[slots] = [self.loads_at(time) for time in times]
        self.rows, self.loads = rows, loads
        return rows, loads

    def joint_wrench(self, time: float, joint: str, link: int, X_LD: Floats) -> tuple[Floats, Floats]:
        """The force and the torque of a joint's parent on its child, in the world and about a point of a link.

        By Newton and Euler, it is what the child and all that it carries need for their motion, less their loads.
        """
        model, data, step = self._model, self.data, self._model.opt.timestep
        end = time - (self._place(time) + 1e-6) % 1 * step
        before, after, loads = self.at(end - step), self.at(end), self.loads_at(time)
        self._set(before)
        center = data.subtree_com[1]
        data.qacc[:] = (after.qvel - before.qvel) / step
        data.xfrc_applied[1:, :3] = loads[:, :3]
        data.xfrc_applied[1:, 3:] = loads[:, 3:] - np.cross(data.xipos[1:] - center, loads[:, :3])
        mujoco.mj_rnePostConstraint(model, data)
        torque, force = data.cfrc_int[model.joint(joint).bodyid[0]].reshape(2, 3)
        point = data.xpos[link + 1] + data.xmat[link + 1].reshape(3, 3) @ X_LD[:3, 3]
        return force.copy(), torque - np.cross(point - center, force)
