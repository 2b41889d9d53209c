"""Three-vectors for kernels, as tuples, which live in registers. Arguments may also be arrays of three."""

import math
from typing import Any, TypeAlias

from grouser.support.jit import kernel

Vector: TypeAlias = tuple[float, float, float]


@kernel
def vector(a: Any) -> Vector:
    return a[0], a[1], a[2]


@kernel
def store(out: Any, a: Vector) -> None:
    out[0], out[1], out[2] = a


@kernel
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def subtract(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def scale(k: float, a: Vector) -> Vector:
    return k * a[0], k * a[1], k * a[2]


@kernel
def combine(j: float, a: Vector, k: float, b: Vector) -> Vector:
    """j a + k b"""
    return j * a[0] + k * b[0], j * a[1] + k * b[1], j * a[2] + k * b[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@kernel
def unit(a: Vector) -> Vector:
    return scale(1.0 / length(a), a)


@kernel
def rotate(R: Any, a: Vector) -> Vector:
    """R a, for a matrix stored as nine numbers, row after row."""
    return (
        R[0] * a[0] + R[1] * a[1] + R[2] * a[2],
        R[3] * a[0] + R[4] * a[1] + R[5] * a[2],
        R[6] * a[0] + R[7] * a[1] + R[8] * a[2],
    )


@kernel(forceinline=True)
def unrotate(R: Any, a: Vector) -> Vector:
    """Rᵀ a"""
    return dot((R[0], R[3], R[6]), a), dot((R[1], R[4], R[7]), a), dot((R[2], R[5], R[8]), a)


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel(forceinline=True)
def rotation_matrix(quaternion: tuple[float, float, float, float]) -> tuple[float, ...]:
    """Row by row, from a unit quaternion (w, x, y, z)."""
    w, x, y, z = quaternion
    return (
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )
