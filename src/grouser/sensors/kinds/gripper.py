"""The device `kind = "gripper"`. `rovers/arms/grippers.py` builds its parts."""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

import numpy as np

from grouser.dynamics.engine import Engine
from grouser.rovers.arms.settings import GripperDesign
from grouser.rovers.description import RoverDescription
from grouser.sensors.kinds.base import BuiltInDevice, Carrier
from grouser.sensors.plugin import DeviceSettings, Trigger
from grouser.sensors.scene_view import SceneView
from grouser.sensors.settings import Rate
from grouser.world.ground import Ground

_STILL, _SHUT = 0.02, 0.015  # shares of a finger's top speed, and of its travel
_RESPONSE = 0.25  # s after a command within which it counts as moving
_LATCHING = 1.5  # s in which a dock draws a port home


class GripperSettings(GripperDesign, DeviceSettings):
    rate: Rate = 20.0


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
        self._gripper, self._index = (
            engine.rover.grippers[carrier.name],
            list(engine.rover.grippers).index(carrier.name),
        )

    def obey(self, parameters: Mapping[str, float]) -> None:
        engine, share = self._engine, parameters["grip"]
        grip = engine.step_data.grips.states[self._index]
        grip["closed"], grip["commanded_at"] = share > 0, engine.time
        for joint, (closed, opened) in self._gripper.travel.items():
            motor = engine.motors.index(joint)
            push = share * np.sign(closed - opened) * engine.step_data.drives[motor]["max_torque"]
            engine.command(motor, *(("torque", float(push)) if share else ("position", opened)))

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        gripper, share, time = self._gripper, trigger.parameters["grip"], trigger.time
        grip = self._engine.step_data.grips.states[self._index]
        moving = bool(0 <= time - grip["commanded_at"] < _RESPONSE)
        if gripper.kind == "dock":
            holding = bool(grip["taken_at"] <= time < grip["lost_at"])
            moving |= holding and time < grip["taken_at"] + _LATCHING
            return {"opening": 0.0, "holding": holding, "moving": moving}
        history = self._engine.history
        state, columns = history.at(time), [history.joints.index(joint) for joint in gripper.travel]
        closed, opened = np.transpose(list(gripper.travel.values()))
        apart = float(np.mean((history.joint_positions(state)[columns] - closed) / (opened - closed)))
        top = [self._engine.step_data.drives[self._engine.motors.index(one)]["max_speed"] for one in gripper.travel]
        moving |= bool(np.any(abs(history.joint_speeds(state)[columns]) > _STILL * np.array(top)))
        opening = max(apart, 0.0) * gripper.opening + self.settings.noise * trigger.random.standard_normal()
        return {"opening": opening, "holding": share > 0 and apart > _SHUT and not moving, "moving": moving}
