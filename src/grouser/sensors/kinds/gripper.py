"""The device `kind = "gripper"`. `rovers/arms/grippers.py` builds its parts."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import numpy as np

from grouser.dynamics.engine import Engine
from grouser.dynamics.grips import SEATING
from grouser.rovers.arms.settings import GripperDesign
from grouser.rovers.description import RoverDescription
from grouser.sensors.kinds.base import BuiltInDevice, Carrier
from grouser.sensors.plugin import DeviceSettings, Trigger
from grouser.sensors.scene_view import SceneView
from grouser.sensors.settings import Rate
from grouser.world.ground import Ground

_STILL, _SHUT = 0.02, 0.015  # shares of a finger's top speed, and of its travel
_RESPONSE = 0.25  # s after a command within which it counts as moving
_SPAN = 0.02  # s over which a finger's acceleration is measured
_LATCHING = 1.5  # s in which a dock draws a port home


class GripperSettings(GripperDesign, DeviceSettings):
    """A gripper, on its arm's flange unless you place it, pointing along its own x. Readings have `opening` (m, with
    RMS `noise`), `holding` and `moving`. Its parameter `grip` is the fraction of `force` to apply; 0 releases. For a
    model's own fingers, the table sets `force`, `friction` and `camera`. All defaults are assumed. ROS type:
    `std_msgs/Float64MultiArray`.
    """

    rate: Rate = 20.0
    """Sample rate in Hz."""


class GripperDevice(BuiltInDevice):
    """`grip` is the share of its force: 0 lets go. Fingers hold something if they stall before they meet."""

    Settings = GripperSettings
    ranges: ClassVar = {"grip": (0.0, 1.0)}

    def __init__(self, settings: GripperSettings) -> None:
        super().__init__(settings)
        self.parameters = {"grip": 0.0}

    def refusal(self, ground: Ground, rover: RoverDescription) -> str | None:
        return None if rover.wheels else "a gripper is for a rover with wheels; remove it"

    def attach(self, carrier: Carrier, random: np.random.Generator) -> None:
        super().attach(carrier, random)
        self._engine = engine = cast(Engine, carrier.engine)
        self._gripper = engine.rover.grippers[carrier.name]
        self._index = list(engine.rover.grippers).index(carrier.name)
        drives = engine.step_data.drives[[engine.motors.index(joint) for joint in self._gripper.travel]]
        self._still_speeds = _STILL * drives["max_speed"]
        #: What its whole force would add to the speed of free fingers within _SPAN.
        self._free_gains = _SPAN * drives["max_torque"] * engine.model.dof_invweight0[drives["dof"]]

    def obey(self, parameters: Mapping[str, float]) -> None:
        engine, share = self._engine, parameters["grip"]
        grip = engine.step_data.grips.states[self._index]
        if (share > 0) != grip["closed"]:
            grip["seating"] = SEATING if share else 0.0
        grip["closed"], grip["share"] = share > 0, share
        for joint, (closed, opened) in self._gripper.travel.items():
            motor = engine.motors.index(joint)
            push = share * np.sign(closed - opened) * engine.step_data.drives[motor]["max_torque"]
            engine.command(motor, *(("torque", float(push)) if share else ("position", opened)))

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        gripper, share, time = self._gripper, trigger.parameters["grip"], trigger.time
        grip = self._engine.step_data.grips.states[self._index]
        moving = time - self.carrier.last_set(view) < _RESPONSE
        if gripper.kind == "dock":
            spans = grip[["taken_at", "lost_at"]].item(), grip["held_before"].tolist()
            ages = [time - taken for taken, lost in spans if taken + 1e-9 < time <= lost + 1e-9]
            holding, moving = bool(ages), moving or any(age < _LATCHING for age in ages)
            return {"opening": 0.0, "holding": holding, "moving": moving}
        history = self._engine.history
        state, columns = history.at(time), [history.joints.index(joint) for joint in gripper.travel]
        closed, opened = np.transpose(list(gripper.travel.values()))
        apart = float(np.mean((history.joint_positions(state)[columns] - closed) / (opened - closed)))
        speeds, earlier = (history.joint_speeds(one)[columns] for one in (state, history.at(time - _SPAN)))
        moving |= bool(np.any(abs(speeds) > self._still_speeds))
        # Under a gentle force they gather speed slowly, and are no more stalled for that.
        moving |= bool(share and np.any(abs(speeds - earlier) > 0.5 * share * self._free_gains))
        opening = max(apart, 0.0) * gripper.opening + self.settings.noise * trigger.random.standard_normal()
        return {"opening": opening, "holding": share > 0 and apart > _SHUT and not moving, "moving": moving}
