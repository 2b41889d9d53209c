"""Picks single rocks out of the local map's relief, where they may touch each other or stand on a crater's rim."""

import cv2
import numpy as np

from grouser.autonomy.mapping.local_map import LocalTerrain
from grouser.interface.guidance import Rock
from grouser.support.arrays import Array

_CONTOURS = (0.5, 0.65, 0.8)  # shares of a summit's height at which its outline is tried, in turn
_FLATTEST = 3.0  # length over height, beyond which an outline is taken to hold more than one rock
_THINNEST = 0.35  # share of the circle round it that an outline fills, below which it is a ridge


def find_rocks(terrain: LocalTerrain, lowest: float) -> tuple[Rock, ...]:
    """Each summit that stands at least `lowest` above the ground and is not part of a ridge, the tallest first."""
    relief, grid = terrain.relief, terrain.grid
    summits = np.argwhere((relief > lowest) & (relief == cv2.dilate(relief, np.ones((3, 3), np.uint8))))
    taken, rocks = np.zeros(grid.shape, bool), []
    for row, column in sorted(summits.tolist(), key=lambda at: -relief[*at]):
        if not taken[row, column] and (body := _body(relief, row, column, grid.cell)) is not None:
            taken[*body.T] = True
            diameter = grid.cell * float(np.mean(np.ptp(body, axis=0) + 1))
            position = tuple(grid.middle(*body.mean(axis=0)))
            rocks.append(Rock(position=position, diameter=diameter, height=float(relief[row, column])))
    return tuple(rocks)


def _body(relief: Array, row: int, column: int, cell: float) -> Array | None:
    """The cells [cell, row and column] of the rock that has its summit here."""
    height = relief[row, column]
    for share in _CONTOURS:
        inside = (relief > share * height).view(np.uint8)
        _, _, _, (west, south, across, up) = cv2.floodFill(inside, None, (column, row), 2, flags=8)
        body = np.argwhere(inside[south : south + up, west : west + across] == 2) + np.array([south, west])
        radius = cv2.minEnclosingCircle(body.astype(np.float32))[1] + 0.5
        alone = relief[*body.T].max() == height
        squat = 2 * radius * cell > _FLATTEST * height and share < _CONTOURS[-1]
        if alone and not squat and len(body) > _THINNEST * np.pi * radius**2:
            return body
    return None
