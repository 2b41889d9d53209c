"""Follows a line over the undisturbed ground, to the crest that stands highest in view from its start."""

import math

from grouser.support.arrays import Floats
from grouser.support.jit import kernel
from grouser.support.vectors import Vector
from grouser.world.terrain.surface import Surface, surface_height

NEAREST = 0.05  # m
# Steps are shares of the distance: the longer on seeded ground, and down to the shorter on a file's cells.
_LONGEST_STEP, _SHORTEST_STEP = 1 / 16, 1 / 256
_FINEST = 1 / 32  # of the distance: smaller craters and waves are left out
_CLOSE = 0.3  # a gradient. A sample that is within this of the best over one step may lie beside a higher crest.
_REFINEMENTS = 4
_STEEPEST = 1.5  # the gradient of seeded ground, by which a line high above it takes longer steps; assumed


@kernel
def find_crest(
    surface: Surface, eye: Vector, way: tuple[float, float], span: tuple[float, float], wanted: tuple[float, float]
) -> tuple[float, float]:
    """The tangent of the greatest elevation along the level unit vector `way`, and the distance of that ground.

    `span` has the least and the greatest distance. The answer need be exact only between the two tangents `wanted`.
    """
    base, best, source = surface.base[0], -math.inf, span[1]
    distance, before, last, last_distance, last_step = span[0], -math.inf, -math.inf, span[0], 0.0
    outward, gradient = eye[0] * way[0] + eye[1] * way[1], 0.0 if surface.far.size else base.gradient
    ceiling = base.datum + base.highest + gradient * eye[0] - eye[2]
    while best < wanted[1]:
        tangent = _tangent(surface, eye, way, distance)
        if tangent > best:
            best, source = tangent, distance
        if before < last >= tangent and last + _CLOSE * last_step / distance > max(best, wanted[0]):
            peak, at = last, last_distance
            for _ in range(_REFINEMENTS):
                last_step, middle = 0.5 * last_step, at
                for side in (-last_step, last_step):
                    beside = _tangent(surface, eye, way, max(middle + side, span[0]))
                    if beside > peak:
                        peak, at = beside, max(middle + side, span[0])
            if peak > best:
                best, source = peak, at
        if distance >= span[1]:
            break
        # Stop once the line has left behind all that the ground can reach.
        rise, along = max(best, wanted[0]) - gradient * way[0], max(outward + last_distance, 0.0)
        if ceiling - base.curvature * along**2 < rise * last_distance and rise + 2 * base.curvature * along >= 0.0:
            break
        clearance = (max(best, wanted[0]) - tangent) * distance
        cell = _cell(surface, eye[0] + distance * way[0], eye[1] + distance * way[1])
        step = max(_LONGEST_STEP * distance, clearance / (_STEEPEST + abs(tangent)))
        before, last, last_distance = last, tangent, distance
        distance = min(distance + min(step, max(cell, _SHORTEST_STEP * distance)), span[1])
        last_step = distance - last_distance
    return best, source


@kernel
def _tangent(surface: Surface, eye: Vector, way: tuple[float, float], distance: float) -> float:
    x, y = eye[0] + distance * way[0], eye[1] + distance * way[1]
    return (surface_height(surface, x, y, _FINEST * distance) - eye[2]) / distance


@kernel(forceinline=True)
def _cell(surface: Surface, x: float, y: float) -> float:
    """The longest step from a place that passes over no cell of a file."""
    base, cell = surface.base[0], math.inf
    if surface.far.size:
        cell = max(0.5 * base.file_cell, max(abs(x) - base.half_x, abs(y) - base.half_y) * _SHORTEST_STEP)
    if surface.grid.size:
        rows, columns = surface.grid.shape
        mirrors = 0.0 if surface.far.size else 1.0  # of the grid, on each side of it
        outside_x = abs((x - base.west) / base.cell_x / columns - 0.5) - 0.5 - mirrors
        outside_y = abs((y - base.south) / base.cell_y / rows - 0.5) - 0.5 - mirrors
        gap = max(outside_x * base.cell_x * columns, outside_y * base.cell_y * rows)
        cell = min(cell, max(min(base.cell_x, base.cell_y), gap))
    return cell


@kernel
def find_crests(surface: Surface, rays: Floats, out: Floats) -> None:
    """Each ray is x, y, z, azimuth, length and the two tangents `wanted`. `out` gets a tangent and a distance each.

    A start that is under the ground is raised onto it.
    """
    for index in range(len(rays)):
        x, y, z, azimuth = rays[index, 0], rays[index, 1], rays[index, 2], rays[index, 3]
        ground = surface_height(surface, x, y, 0.0)
        span = min(max(NEAREST, 0.25 * (z - ground)), rays[index, 4]), rays[index, 4]
        way, wanted = (math.sin(azimuth), math.cos(azimuth)), (rays[index, 5], rays[index, 6])
        out[index, 0], out[index, 1] = find_crest(surface, (x, y, max(z, ground)), way, span, wanted)
