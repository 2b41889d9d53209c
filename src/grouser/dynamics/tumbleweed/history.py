"""The Tumbleweed's recent motion, for sensors."""

import numpy as np

from grouser.dynamics.history import KinematicState, chassis_rows, row_at
from grouser.dynamics.tumbleweed.loop import MOTOR_EFFICIENCY
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Record
from grouser.support.mujoco_library import mujoco


class LegHistory:
    """A leg's position is its tip's, outward from the nominal sphere: the motor's travel less the compression."""

    def __init__(self, rover: RoverDescription, history: Floats, body: Record, step: float) -> None:
        assert rover.tumbleweed
        self.joints = self.motors = list(rover.joints)
        motors = [joint.motor for joint in rover.joints.values() if joint.motor]
        self.torque_constants = np.array([MOTOR_EFFICIENCY * motor.voltage / motor.max_speed for motor in motors])
        self._design, self._history, self._body, self._step = rover.tumbleweed, history, body, step

    def at(self, time: float) -> KinematicState:
        return self.state(row_at(self._history, int(self._body["steps"]), time / self._step))

    def chassis_at(self, times: Floats) -> Floats:
        return chassis_rows(self._history, int(self._body["steps"]), times / self._step, 7 + len(self.joints))

    def positions(self, ages: Array) -> Floats:
        return self._history[(int(self._body["steps"]) - ages) % len(self._history), :3]

    def state(self, row: Floats) -> KinematicState:
        legs = len(self.joints)
        return KinematicState(row[: 7 + legs], row[7 + legs : -2 * legs], row[-2 * legs : -legs], row[-legs:])

    def joint_positions(self, state: KinematicState) -> Floats:
        return state.qpos[7:]

    def joint_speeds(self, state: KinematicState) -> Floats:
        return state.qvel[6:]

    def link_poses(self, state: KinematicState) -> Floats:
        R_WB, poses = np.zeros((3, 3)), np.tile(np.eye(4), (len(self.joints) + 1, 1, 1))
        mujoco.mju_quat2Mat(R_WB.ravel(), state.qpos[3:7])
        poses[:, :3, :3], poses[:, :3, 3] = R_WB, state.qpos[:3]
        poses[1:, :3, 3] += (self._design.radius + state.qpos[7:, None]) * (self._design.directions @ R_WB.T)
        return poses

    def link_motion(self, state: KinematicState, link: int) -> tuple[Floats, Floats, Floats]:
        X_WL = self.link_poses(state)[link]
        spin = X_WL[:3, :3] @ state.qvel[3:6]
        sliding = X_WL[:3, :3] @ self._design.directions[link - 1] * state.qvel[5 + link] if link else 0.0
        return X_WL, state.qvel[:3] + np.cross(spin, X_WL[:3, 3] - state.qpos[:3]) + sliding, spin
