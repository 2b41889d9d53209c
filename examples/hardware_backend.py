"""A `Rover` for real hardware: six methods over your own drivers, and every controller runs on it unchanged.

`Board` stands in for a motor controller on a serial port or a CAN bus, so that this runs anywhere. Replace it.
"""

import math
import time

import numpy as np
from controller import ahead

import grouser

RATE = 100  # Hz, at which the board is polled


class Board:
    """Perfect servos, with the wheels off the ground."""

    def __init__(self, joints):
        self.positions, self.speeds = dict.fromkeys(joints, 0.0), dict.fromkeys(joints, 0.0)
        self._polled = time.monotonic()

    def send(self, motor, mode, setpoint):
        self.poll()
        self.speeds[motor] = setpoint if mode == "speed" else 0.0
        if mode == "position":
            self.positions[motor] = setpoint

    def poll(self):
        last, self._polled = self._polled, time.monotonic()
        for joint, speed in self.speeds.items():
            self.positions[joint] += speed * (self._polled - last)
        return dict(self.positions), dict(self.speeds)


class Hardware:
    """Implements `grouser.Backend`."""

    def __init__(self, description):
        self.briefing = grouser.Briefing(description, start_pose=np.eye(4), gravity=9.81)
        self._motors = [name for name, joint in description.joints.items() if joint.motor]
        self._board = Board(description.joints)
        self._start = time.monotonic()

    def now(self):
        return time.monotonic() - self._start

    def wait_until(self, until):
        time.sleep(max(until - self.now(), 0.0))

    def command(self, commands):
        for motor, mode, setpoint in commands:
            self._board.send(motor, mode, setpoint)

    def read(self, stream, after, most):
        if stream != "joints":
            raise grouser.InputError(f"this rover has no {stream}")
        self.wait_until((after + 1) / RATE)
        sequence = max(math.floor(self.now() * RATE), after + 1)
        unmeasured = dict.fromkeys(self._motors, math.nan)
        return [grouser.JointReading(*self._board.poll(), unmeasured, unmeasured, unmeasured, self.now(), sequence)]

    def call(self, service, arguments):
        if service != "newest":
            raise grouser.InputError(f"this rover has no service {service!r}")
        return math.floor(self.now() * RATE)

    def close(self):
        self.command([(motor, "speed", 0.0) for motor in self._motors])


# The description can come from your own URDF: {"rover.model": "my_rover.urdf"}
description = grouser.load_rover(grouser.load_scenario(None, {"rover.model": "lru"}).rover)
with grouser.Rover(Hardware(description)) as rover:
    ahead(rover, 0.15)
    print(f"the wheels rolled 0.15 m in {rover.time:.2f} s")
    assert rover.time >= 0.15 / 0.3
