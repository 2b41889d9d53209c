"""Rotations, rigid motions and their angles. SciPy's `Rotation` has too much overhead for single small matrices."""

import math

import cv2
import numpy as np

from grouser.rovers.kinematics import skew
from grouser.rovers.solids import rigid
from grouser.support.arrays import Floats

_IDENTITY = np.eye(3)
_CROSS = np.array([skew(axis).ravel() for axis in _IDENTITY])


def rotation(turn: Floats) -> Floats:
    """The matrix of a rotation vector."""
    return np.asarray(cv2.Rodrigues(np.ascontiguousarray(turn, float))[0])


def rotations(turns: Floats) -> Floats:
    """The matrices of rotation vectors [turn, xyz], by Rodrigues' formula."""
    angles = np.sqrt((turns * turns).sum(axis=1) + 1e-200)[:, None, None]
    cross = turns.dot(_CROSS).reshape(-1, 3, 3) / angles
    return _IDENTITY + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross)


def turn_of(R: Floats) -> Floats:
    """The rotation vector of a matrix, up to a quarter turn. It keeps its precision near zero."""
    sines = np.array([R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1]]) / 2
    sine = float(np.linalg.norm(sines))
    return sines * (np.arctan2(sine, (np.trace(R) - 1) / 2) / sine) if sine else sines


def inverse(X: Floats) -> Floats:
    return rigid(X[:3, :3].T, -X[:3, 3] @ X[:3, :3])


def between(X: Floats, Y: Floats, share: float) -> Floats:
    """The pose that lies that share of the way from X to Y."""
    R = rotation(share * turn_of(Y[:3, :3] @ X[:3, :3].T)) @ X[:3, :3]
    return rigid(R, X[:3, 3] + share * (Y[:3, 3] - X[:3, 3]))


def heading_of(X_WB: Floats) -> float:
    """The angle from the world's x axis to the body's, anticlockwise from above."""
    return math.atan2(X_WB[1, 0], X_WB[0, 0])


def tilt_of(X_WB: Floats) -> float:
    """The angle between the body's z axis and the vertical."""
    return math.acos(min(X_WB[2, 2], 1.0))


def azimuth_to(X_WB: Floats, place: Floats) -> float:
    """The angle to the left of the body's heading at which a place (x, y) lies."""
    x, y = (place - X_WB[:2, 3]) @ X_WB[:2, :2]
    return math.atan2(y, x)


def azimuth_and_depression(direction: Floats) -> tuple[float, float]:
    """A vector's angles to the left of the x axis and below the xy plane."""
    x, y, z = direction
    return math.atan2(y, x), math.atan2(-z, math.hypot(x, y))
