"""The device "power": what a rover's own instruments tell of its battery and its temperatures."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from grouser.rovers.power.figures import PowerSystem
from grouser.rovers.power.nodes import ZERO_CELSIUS, temperature_field
from grouser.sensors.plugin import Device, DeviceSettings, Trigger
from grouser.sensors.scene_view import SceneView
from grouser.support.arrays import Record

NAME = "power"
_RATE = 1.0  # Hz
_CHARGING, _DISCHARGING = 1, 2  # in ROS's BatteryState


def charge_of(ledger: Record, power: PowerSystem) -> float:
    """The last step before a battery is found empty may take it a hair under zero."""
    return min(max(float(ledger["stored"]) / power.battery.capacity, 0.0), 1.0)


def readings(ledger: Record, power: PowerSystem) -> dict[str, float]:
    values = {"charge": charge_of(ledger, power), "voltage": float(ledger["voltage"])}
    values["generated"] = float(ledger["generation"])
    values["load"] = float(ledger["load"] + ledger["heating"] + ledger["motor_power"])
    temperatures = zip(power.nodes, ledger["temperature"].tolist(), strict=False)
    return values | {temperature_field(name): value - ZERO_CELSIUS for name, value in temperatures}


class PowerMonitor(Device):
    ros_type = "sensor_msgs/msg/BatteryState"

    def __init__(self, power: PowerSystem, ledger_at: Callable[[float], Record]) -> None:
        super().__init__(DeviceSettings(kind=NAME, rate=_RATE))
        self._power, self._ledger_at = power, ledger_at

    def sample(self, view: SceneView, trigger: Trigger) -> Mapping[str, Any]:
        return readings(self._ledger_at(trigger.time), self._power)

    def to_ros(self, fields: Mapping[str, Any]) -> Mapping[str, Any]:
        battery, surplus = self._power.battery, fields["generated"] - fields["load"]
        capacity = battery.capacity / battery.voltage / 3600  # Ah
        return {
            "voltage": fields["voltage"],
            "temperature": math.nan,
            "current": surplus / fields["voltage"],
            "charge": fields["charge"] * capacity,
            "capacity": capacity,
            "design_capacity": capacity,
            "percentage": fields["charge"],
            "power_supply_status": _CHARGING if surplus > 0 else _DISCHARGING,
            "present": True,
        }
