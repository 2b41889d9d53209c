"""What the IMU and the encoders would read without their errors, compiled. `Imu` and `Encoders` say how."""

import math

from grouser.dynamics.loop import StepData
from grouser.support.arrays import Array, Floats, Record, record_type
from grouser.support.jit import kernel
from grouser.support.vectors import length, rotate, rotation_matrix, scale, store

#: A `Schedule`, and the number of the sample that was last read.
SAMPLING = record_type(rate="f8", delay="f8", sequence="i8")
Quaternion = tuple[float, float, float, float]


@kernel
def read_imu(step_data: StepData, sampling: Record, gravity: float, rows: Floats, out: Floats) -> None:
    """`rows` is room for two of the history's."""
    time, period, before, after = _newest(step_data, sampling), 1 / sampling.rate, rows[0], rows[1]
    _recall(step_data, time - period, before)
    _recall(step_data, time, after)
    (a, b, c, d), (w, x, y, z), v = _attitude(before), _attitude(after), len(step_data.body.qpos)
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
def read_encoders(step_data: StepData, sampling: Record, coordinates: Array, row: Floats, out: Floats) -> None:
    """The positions, and then the speeds. `coordinates` are each joint's first and last in qpos."""
    _recall(step_data, _newest(step_data, sampling), row)
    count, speeds = len(coordinates), len(step_data.body.qpos) - 1
    for joint in range(count):
        out[joint] = out[count + joint] = 0.0
        for coordinate in range(coordinates[joint, 0], coordinates[joint, 1] + 1):
            out[joint] += row[coordinate]
            out[count + joint] += row[speeds + coordinate]


@kernel
def _newest(step_data: StepData, sampling: Record) -> float:
    """Move on to the newest sample, and return the time of its trigger."""
    sampling.sequence = math.floor((step_data.metrics[0].time - sampling.delay + 1e-9) * sampling.rate)
    return sampling.sequence / sampling.rate


@kernel
def _recall(step_data: StepData, time: float, row: Floats) -> None:
    """As `StateHistory.at`."""
    history, metrics = step_data.logs.history, step_data.metrics[0]
    place = metrics.epoch_steps + (time - metrics.epoch_time) / step_data.control[0].step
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
