"""Compiled versions of the readings of `Imu` and `Encoders`."""

import math
from typing import NamedTuple

from grouser.gym.random_streams import normal, restart
from grouser.sensors.timing import NOISE_BLOCK
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import length, rotate, rotation_matrix, scale, store

#: A `Schedule`, the number of the sample that was last read, and that of the last whose noise has been drawn.
SAMPLING = record_type(rate="f8", delay="f8", sequence="i8", drawn="i8")
LARGEST = 1e8  # of any observed number
Quaternion = tuple[float, float, float, float]


class Motion(NamedTuple):
    """The few parts of a `StepData` that sensors read. Kernels that take it whole are slow to compile."""

    history: Floats
    metrics: Records
    control: Records
    qpos: Floats
    qvel: Floats


@kernel
def read_imu(motion: Motion, sampling: Record, gravity: float, rows: Floats, out: Floats) -> None:
    """`rows` is room for two of the history's."""
    time, period, before, after = _newest(motion, sampling), 1 / sampling.rate, rows[0], rows[1]
    recall(motion, time - period, before)
    recall(motion, time, after)
    (a, b, c, d), (w, x, y, z), v = _attitude(before), _attitude(after), len(motion.qpos)
    R_BW = rotation_matrix(_normalized((-a - w, b + x, c + y, d + z)))
    change = after[v] - before[v], after[v + 1] - before[v + 1], after[v + 2] - before[v + 2] + gravity * period
    store(out[:3], rotate(R_BW, scale(1 / period, change)))
    # The turn from one attitude to the other, in the frame of the first.
    axis = a * x - b * w - c * z + d * y, a * y + b * z - c * w - d * x, a * z - b * y + c * x - d * w
    sine = length(axis)
    angle = 2 * math.atan2(sine, a * w + b * x + c * y + d * z)
    angle -= 2 * math.pi if angle > math.pi else 0.0
    store(out[3:], scale(angle / (sine * period) if sine > 0.0 else 0.0, axis))


@kernel
def read_encoders(motion: Motion, sampling: Record, coordinates: Array, row: Floats, out: Floats) -> None:
    """The positions, and then the speeds. `coordinates` are each joint's first and last in qpos."""
    recall(motion, _newest(motion, sampling), row)
    count, speeds = len(coordinates), len(motion.qpos) - 1
    for joint in range(count):
        out[joint] = out[count + joint] = 0.0
        for coordinate in range(coordinates[joint, 0], coordinates[joint, 1] + 1):
            out[joint] += row[coordinate]
            out[count + joint] += row[speeds + coordinate]


@kernel
def add_errors(sampling: Record, stream: Record, bias: Floats, spread: Floats, out: Floats) -> None:
    """The noise is that of `WhiteNoise`, which draws a block of samples from one stream."""
    first = sampling.sequence // NOISE_BLOCK * NOISE_BLOCK
    if not first <= sampling.drawn < sampling.sequence:
        restart(stream, sampling.sequence // NOISE_BLOCK)
        sampling.drawn = first - 1
    for _ in range((sampling.sequence - sampling.drawn - 1) * len(out)):
        normal(stream)
    for index in range(len(out)):
        out[index] += bias[index] + spread[index] * normal(stream)
    sampling.drawn = sampling.sequence


@kernel
def store_bounded(values: Array, out: Array) -> None:
    """As `episode.bounded`."""
    for index in range(len(values)):
        out[index] = min(max(values[index], -LARGEST), LARGEST) if math.isfinite(values[index]) else 0.0


@kernel
def _newest(motion: Motion, sampling: Record) -> float:
    """Move on to the newest sample, and return the time of its trigger."""
    sampling.sequence = math.floor((motion.metrics[0].time - sampling.delay + 1e-9) * sampling.rate)
    return sampling.sequence / sampling.rate


@kernel
def recall(motion: Motion, time: float, row: Floats) -> None:
    """As `StateHistory.at`."""
    history, metrics = motion.history, motion.metrics[0]
    place = metrics.epoch_steps + (time - metrics.epoch_time) / motion.control[0].step
    place = min(max(place, metrics.steps - len(history) + 1.0), float(metrics.steps))
    step = math.floor(place + 1e-6)
    share = place - step if place - step > 1e-6 else 0.0
    first, second = history[step % len(history)], history[(step + 1) % len(history)]
    for column in range(len(row)):
        row[column] = first[column] + share * (second[column] - first[column])


@kernel
def _attitude(row: Floats) -> Quaternion:
    return _normalized((row[3], row[4], row[5], row[6]))


@kernel
def _normalized(q: Quaternion) -> Quaternion:
    size = math.sqrt(q[0] ** 2 + q[1] ** 2 + q[2] ** 2 + q[3] ** 2)
    return q[0] / size, q[1] / size, q[2] / size, q[3] / size
