"""The loop's logs: the state history, for sensors with a delay, and the rows of telemetry."""

import math
from typing import NamedTuple

from grouser.dynamics.native import Multibody
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel

CHASSIS_COLUMNS = ("time", "x", "y", "z", "roll", "pitch", "heading", "speed", "distance", "power", "energy")
WHEEL_COLUMNS = ("slip", "sinkage", "load", "torque")

TELEMETRY_BUFFER = 256  # rows that the loop writes before it returns them to Python
CURSOR = record_type(rate="f8", rows_taken="i8", rows_waiting="i8")


class Logs(NamedTuple):
    history: Floats  # [step modulo its length]: qpos, qvel, then each motor's torque and each motor's power
    cursor: Records  # one CURSOR
    rows: Floats  # CHASSIS_COLUMNS, each wheel's WHEEL_COLUMNS, then the logged joints' angles
    joints: Array  # for each logged joint, the first and last of its indices in qpos
    loads: Floats  # [step modulo its length, link, 6], as `record_loads` has them; empty unless a sensor needs them
    part_links: Array


@kernel
def record_state(logs: Logs, body: Multibody, drives: Records, steps: int) -> None:
    past = logs.history[steps % len(logs.history)]
    positions, velocities = len(body.qpos), len(body.qvel)
    for i in range(positions):
        past[i] = body.qpos[i]
    for i in range(velocities):
        past[positions + i] = body.qvel[i]
    for i in range(len(drives)):
        past[positions + velocities + i] = drives[i].torque
        past[positions + velocities + len(drives) + i] = drives[i].power


@kernel
def write_row(logs: Logs, body: Multibody, wheels: Records, drives: Records, metrics: Record) -> None:
    cursor = logs.cursor[0]
    row = logs.rows[cursor.rows_waiting]
    cursor.rows_waiting += 1
    w, x, y, z = body.qpos[3], body.qpos[4], body.qpos[5], body.qpos[6]
    chassis = (
        metrics.time,
        body.qpos[0],
        body.qpos[1],
        body.qpos[2],
        math.atan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y)),
        math.asin(min(max(2 * (w * y - z * x), -1.0), 1.0)),
        math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)),
        math.sqrt(body.qvel[0] ** 2 + body.qvel[1] ** 2 + body.qvel[2] ** 2),
        metrics.distance,
        metrics.power,
        metrics.energy,
    )
    column = 0
    for value in chassis:
        row[column] = value
        column += 1
    for wheel in wheels:
        for value in (wheel.slip, wheel.sinkage, wheel.load, drives[wheel.drive].torque if wheel.drive >= 0 else 0.0):
            row[column] = value
            column += 1
    for joint in range(len(logs.joints)):
        row[column + joint] = 0.0
        for coordinate in range(logs.joints[joint, 0], logs.joints[joint, 1] + 1):
            row[column + joint] += body.qpos[coordinate]
