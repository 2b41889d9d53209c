"""A rover's motor drivers between steps: their commands, and how far faults have weakened each motor."""

from grouser.dynamics.drivetrain import MODES, command_drive
from grouser.dynamics.protocol import DriveCondition
from grouser.support.arrays import Records

_LEAST_TORQUE, _LOCKING_FRICTION = 1e-9, 1e3  # of a motor's rated torque


class MotorDrivers:
    """`drives` has the DRIVE records that the step loop reads. A motor is named by its index in them."""

    def __init__(self, drives: Records) -> None:
        self._drives, self._rated = drives, drives.copy()

    def command(self, motor: int, mode: str, setpoint: float) -> None:
        command_drive(self._drives[motor], MODES[mode], setpoint)

    def command_of(self, motor: int) -> tuple[str, float]:
        drive = self._drives[motor]
        return list(MODES)[drive["mode"]], float(drive["setpoint"])

    def holds(self, motor: int, mode: str, setpoint: float) -> bool:
        drive = self._drives[motor]
        return bool(drive["setpoint"] == setpoint and drive["mode"] == MODES[mode])

    def set_condition(self, motor: int, condition: DriveCondition) -> None:
        drive, rated = self._drives[motor], self._rated[motor]
        drive["max_torque"] = max(condition.torque, _LEAST_TORQUE) * rated["max_torque"]
        drive["no_load_speed"] = condition.voltage * rated["no_load_speed"]
        drive["friction"] = _LOCKING_FRICTION * rated["max_torque"] if condition.locked else rated["friction"]

    def are_idle(self) -> bool:
        """Whether no motor that has power is told to turn, or strains at its limit."""
        drives = self._drives
        turning = (drives["mode"] == MODES["speed"]) & (drives["setpoint"] != 0)
        powered = drives["max_torque"] > 2 * _LEAST_TORQUE * self._rated["max_torque"]
        return not (powered & (turning | (abs(drives["torque"]) >= drives["max_torque"]))).any()
