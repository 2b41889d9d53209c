"""One arm's ROS 2 topics: trajectories, target poses and grips come in, and its status goes out."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from grouser.interface.arm import Arm
from grouser.interface.messages import JOINTS
from grouser.links.ros.names import ARM_INPUTS, Names
from grouser.links.ros.trajectory import trajectory_keys
from grouser.links.ros.types import message
from grouser.rovers.kinematics import Kinematics
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.serving.served_rover import ServedRover
from grouser.simulation.topics import Outlet
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.mujoco_library import mujoco


class RosArm:
    """Its status is "moving", "done", "refused: REASON" or "stopped: REASON".

    That is sent in answer to each move, at each change, and to the first subscriber.
    """

    def __init__(self, name: str, rover: ServedRover, names: Names, outlet: Outlet) -> None:
        self._rover, self._frames, self._outlet = rover, names.frames, outlet
        self._arm, self._topic = Arm(rover.backend, name), f"{names.prefix}{names.arms[name]}/status"
        self._status, self._is_heard = "done", False
        handlers: dict[str, Callable[[Any], None]] = {
            "joint_trajectory": partial(self._answered, self._follow),
            "target_pose": partial(self._answered, self._move_to),
        } | ({"grip": self._grip} if self._arm.gripper else {})
        #: For each topic, without the rover's prefix: its type, and what obeys its messages.
        self.handlers = {f"{names.arms[name]}/{topic}": (ARM_INPUTS[topic], one) for topic, one in handlers.items()}

    def update(self, always: bool = False) -> None:
        # The service is asked directly, since a recording would hold every call.
        state: Any = self._rover.backend.services["arm"](self._arm.name)
        status = "moving" if state["moving"] else f"stopped: {state['fault']}" if state["fault"] else "done"
        is_heard = self._outlet.wants(self._topic)
        if always or status != self._status or (is_heard and not self._is_heard):
            self._say(status)
        self._status, self._is_heard = status, is_heard

    def _say(self, status: str) -> None:
        text, now = message("std_msgs/String", status), self._rover.backend.now()
        self._rover.send_down(partial(self._outlet.publish, self._topic, text, now))

    def _answered(self, obey: Callable[[Any], None], order: Any) -> None:
        try:
            obey(order)
        except InputError as error:
            self._say(f"refused: {error}")
            raise
        self.update(always=True)

    def _follow(self, trajectory: Any) -> None:
        """An empty trajectory stops the arm."""
        if trajectory.points:
            keys = trajectory_keys(trajectory, self._rover.backend.now())
            self._rover.watchdog.follow(self._topic, {"arm": self._arm.name} | keys)
        else:
            self._arm.stop()

    def _move_to(self, stamped: Any) -> None:
        """With a quaternion of zeros, the tool may point anywhere."""
        if self._rover.entity.outages.is_off("encoders"):
            raise InputError("the encoders give no readings, so the arm's pose is not known")
        place, turn = stamped.pose.position, stamped.pose.orientation
        X_FT, quaternion = np.eye(4), np.array([turn.w, turn.x, turn.y, turn.z])
        X_FT[:3, 3], norm = (place.x, place.y, place.z), float(np.linalg.norm(quaternion))
        if not (abs(X_FT) < 1e9).all() or not np.isfinite(norm):
            raise InputError("its position and orientation must be finite numbers")
        if norm:
            mujoco.mju_quat2Mat(R_FT := np.zeros(9), quaternion / norm)
            X_FT[:3, :3] = R_FT.reshape(3, 3)
        X_BT = self._pose_of(stamped.header.frame_id.lstrip("/") or self._frames.base) @ X_FT
        self._arm.move_to(X_BT if norm else X_BT[:3, 3], wait=False)
        self._rover.watchdog.take_arm(self._topic, self._arm.name, self._arm.joints)

    def _pose_of(self, frame: str) -> Floats:
        """X_BF of one of the rover's frames, as the encoders have it now."""
        backend, known = self._rover.backend, self._frames.links | self._frames.sensors
        if frame not in known:
            raise InputError(
                f"{unknown_name('frame', frame, known)} (give the pose in one such as {self._frames.base})"
            )
        motions = Kinematics(backend.briefing.description).motions(backend.read(JOINTS, -1, 1)[-1].position)
        return motions[known[frame].link] @ known[frame].X_BF

    def _grip(self, share: Any) -> None:
        """A repeated command is ignored, since the gripper would report its fingers as moving again."""
        name = self._arm.description.gripper
        if cast(MountedDevice, self._rover.backend.streams[f"device/{name}"]).setpoints["grip"] != share.data:
            self._rover.backend.call(f"set/{name}", {"values": {"grip": share.data}})
