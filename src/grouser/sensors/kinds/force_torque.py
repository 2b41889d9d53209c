"""The device `kind = "force_torque"`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, cast

import numpy as np
from pydantic import Field

from grouser.dynamics.history import StateHistory
from grouser.rovers.description import RoverDescription
from grouser.sensors.kinds.base import BuiltInDevice
from grouser.sensors.plugin import DeviceSettings, Trigger
from grouser.sensors.scene_view import SceneView
from grouser.support.errors import unknown_name
from grouser.world.ground import Ground


class ForceTorqueSettings(DeviceSettings):
    """A force-torque sensor in a joint. Readings have `force` (N) and `torque` (N m), including the motor's, about the
    device's origin and along its axes. `noise` is the RMS force noise in N, and `link` defaults to the joint's child.
    ROS type: `geometry_msgs/WrenchStamped`.
    """

    joint: str
    """The joint to measure. A model's fixed joint first needs `joints.NAME.role = "held"`."""
    torque_noise: Annotated[float, Field(ge=0, le=1e6)] = 0.0
    """RMS torque noise in N m."""
    direction: Literal["parent_to_child", "child_to_parent"] = "parent_to_child"
    """Which link's wrench on the other is reported. Gazebo's default is `child_to_parent`, the negative of
    `parent_to_child`.
    """


class ForceTorque(BuiltInDevice):
    """The wrench of a joint's parent on its child, motor included, about the device's origin and along its axes."""

    Settings = ForceTorqueSettings
    ros_type = "geometry_msgs/msg/WrenchStamped"
    needs_loads = True

    def refusal(self, ground: Ground, rover: RoverDescription) -> str | None:
        if not rover.wheels:
            return "a force and torque sensor is for a rover with wheels; remove it"
        if self.settings.joint not in rover.joints:
            fix = 'a fixed joint is measured once it has joints.NAME.role = "held"'
            return f"{unknown_name('moving joint', self.settings.joint, rover.joints)} ({fix})"
        return None

    def default_link(self, rover: RoverDescription) -> str:
        return next(link.name for link in rover.links if link.joint and link.joint.name == self.settings.joint)

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        history, R_WD = cast(StateHistory, self.carrier.engine.history), trigger.pose[:3, :3]
        force, torque = history.joint_wrench(trigger.time, self.settings.joint, self.carrier.link, self.carrier.X_LD)
        R_WD = R_WD if self.settings.direction == "parent_to_child" else -R_WD
        noise = np.array([[self.settings.noise], [self.settings.torque_noise]]) * trigger.random.standard_normal((2, 3))
        return {"force": force @ R_WD + noise[0], "torque": torque @ R_WD + noise[1]}

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        return {"wrench": fields}
