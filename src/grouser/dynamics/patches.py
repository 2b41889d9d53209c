"""Where a wheel meets the ground: the places on its rim that are deepest in the real local surface."""

import math
from typing import NamedTuple

import numpy as np

from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, clamp, combine, cross, dot, scale, unit
from grouser.world.terrain.rut_window import RuttedSurface, RutWindow, rut_at, undisturbed_at

# The rim is searched every 20 degrees, out to 80 degrees either side of straight down.
_SCAN = math.radians(20)
_SCAN_COS, _SCAN_SIN = np.cos(_SCAN * np.arange(-4, 5)), np.sin(_SCAN * np.arange(-4, 5))
# A patch's surface is fitted through its middle and its ends, but over no less and no more than these half-angles.
_NARROWEST_COS, _WIDEST_COS = math.cos(0.2), math.cos(0.5)
_LANE = 1 / 3  # of the width, either side of the middle, where the cross slope is felt


class Feel(NamedTuple):
    """How one wheel feels moved soil: as a lowering of `level` + `relief` x the true one."""

    owner: int  # the wheel, as the lattice knows it
    relief: float
    level: float


class Rim(NamedTuple):
    """A wheel's cylinder in the world. `forward` and `down` span its plane, with `forward` level."""

    hub: Vector
    axle: Vector  # to the left of `forward`
    forward: Vector
    down: Vector
    radius: float
    width: float
    feel: Feel


class Bed(NamedTuple):
    """The soil under a wheel, as the wheel found it."""

    lowering: float
    preload: float
    loose: float


class PatchGeometry(NamedTuple):
    """The ground under one patch. At an angle θ from `radial`, the rim is depth − curvature r (1 − cos θ) deep."""

    radial: Vector  # from the hub to the deepest point
    along: Vector  # the rim's forward tangent there
    normal: Vector  # the ground's
    depth: float  # on the wheel's middle plane; negative if clear of the ground
    tilt: float  # how much the depth grows for each metre along the axle
    curvature: float  # 1 on a plane, less in a hollow, more on a crest


@kernel
def rim_in_world(hub: Vector, axle: Vector, radius: float, width: float) -> Rim:
    level = max(math.sqrt(axle[0] * axle[0] + axle[1] * axle[1]), 1e-9)
    forward = (axle[1] / level, -axle[0] / level, 0.0)
    return Rim(hub, axle, forward, cross(axle, forward), radius, width, Feel(1, 1.0, 0.0))


@kernel(forceinline=True)
def ground_height(terrain: RuttedSurface, feel: Feel, x: float, y: float) -> float:
    """The ground's height as one wheel feels it, interpolated between the window's nodes."""
    window = terrain.window
    u, v = x * (1 / window.cell), y * (1 / window.cell)  # one division, which the compiler hoists
    column, row = math.floor(u), math.floor(v)
    u, v = u - column, v - row
    south = (1 - u) * _felt(terrain, feel, column, row) + u * _felt(terrain, feel, column + 1, row)
    north = (1 - u) * _felt(terrain, feel, column, row + 1) + u * _felt(terrain, feel, column + 1, row + 1)
    return south + v * (north - south) - feel.level


@kernel(forceinline=True)
def _felt(terrain: RuttedSurface, feel: Feel, column: int, row: int) -> float:
    node = rut_at(terrain.window, column, row)
    lowering = node.others + (node.found_depth if node.owner == feel.owner else node.depth)
    return undisturbed_at(terrain, column, row) - feel.relief * lowering


@kernel
def bed_under(window: RutWindow, owner: int, point: Vector) -> Bed:
    u, v = point[0] / window.cell, point[1] / window.cell
    column, row = math.floor(u), math.floor(v)
    lowering = preload = loose = 0.0
    for north in range(2):
        for east in range(2):
            node = rut_at(window, column + east, row + north)
            weight, own = (1 - abs(u - column - east)) * (1 - abs(v - row - north)), node.owner == owner
            lowering += weight * (node.others + (node.found_depth if own else node.depth))
            preload += weight * (node.found_preload if own else node.preload)
            loose += weight * (node.found_loose if own else node.loose)
    return Bed(lowering, preload, loose)


@kernel(forceinline=True)
def _burial(terrain: RuttedSurface, rim: Rim, center: Vector, distance: float, direction: Vector) -> float:
    """How far below the ground, vertically, the point at `distance` from `center` along `direction` is."""
    x, y, z = combine(1.0, center, distance, direction)
    return ground_height(terrain, rim.feel, x, y) - z


@kernel
def deepest_places(terrain: RuttedSurface, rim: Rim) -> tuple[int, int]:
    """The scan indices of the rim's two deepest local maxima of burial, or −1. A wheel in a corner has two."""
    first = second = -1
    first_burial = second_burial = -0.2 * rim.radius
    if rim.down[2] > -0.2:  # the wheel lies on its side
        return first, second
    before = here = -math.inf
    for index in range(len(_SCAN_COS) + 1):
        after = -math.inf
        if index < len(_SCAN_COS):
            direction = combine(_SCAN_COS[index], rim.down, _SCAN_SIN[index], rim.forward)
            after = _burial(terrain, rim, rim.hub, rim.radius, direction)
        if here > before and here >= after and here > second_burial:
            second, second_burial = index - 1, here
            if second_burial > first_burial:
                first, second, first_burial, second_burial = second, first, second_burial, first_burial
        before, here = here, after
    return first, second


@kernel(forceinline=True)
def place_of(rim: Rim, radial: Vector) -> int:
    """The scan index that is nearest to a direction from the hub."""
    middle = len(_SCAN_COS) // 2
    return middle + round(clamp(math.atan2(dot(radial, rim.forward), dot(radial, rim.down)) / _SCAN, -middle, middle))


@kernel
def patch_geometry(terrain: RuttedSurface, rim: Rim, place: int) -> PatchGeometry:
    """Refine one of `deepest_places`.

    On a plane, burial round the rim is exactly a + A cos α + B sin α, so three samples give the deepest point. A
    second round, centred there and as wide as the patch, makes the result all but independent of the scan.
    """
    radial = combine(_SCAN_COS[place], rim.down, _SCAN_SIN[place], rim.forward)
    cos, sin, burial, amplitude = math.cos(_SCAN), math.sin(_SCAN), 0.0, 0.0
    for refined in range(2):
        if refined:
            cos = clamp(1.0 - burial / amplitude, _WIDEST_COS, _NARROWEST_COS)
            sin = math.sqrt(1.0 - cos * cos)
        along = cross(radial, rim.axle)
        middle = _burial(terrain, rim, rim.hub, rim.radius, radial)
        ahead = _burial(terrain, rim, rim.hub, rim.radius, combine(cos, radial, sin, along))
        behind = _burial(terrain, rim, rim.hub, rim.radius, combine(cos, radial, -sin, along))
        a = max((2 * middle - ahead - behind) / (2 * (1 - cos)), 0.3 * rim.radius)
        b = clamp((ahead - behind) / (2 * sin), -0.4 * a, 0.4 * a)
        amplitude = math.sqrt(a * a + b * b)
        burial = middle - a + amplitude
        radial = combine(a / amplitude, radial, b / amplitude, along)

    point = add(rim.hub, scale(rim.radius, radial))
    lane = _LANE * rim.width
    cross_slope = (_burial(terrain, rim, point, lane, rim.axle) - _burial(terrain, rim, point, -lane, rim.axle)) / (
        2 * lane
    )
    # Burial falls by 1 for each metre of rise, which fixes how fast it grows along the radius.
    gradient = max(1.0 + cross_slope * rim.axle[2], 0.1) / max(-radial[2], 0.1)
    return PatchGeometry(
        radial,
        cross(radial, rim.axle),
        unit(combine(-gradient, radial, -cross_slope, rim.axle)),
        burial / gradient,
        cross_slope / gradient,
        min(amplitude / (rim.radius * gradient), 4.0),
    )


@kernel
def level_depth(geometry: PatchGeometry, width: float, exponent: float) -> tuple[float, float]:
    """For a wheel that leans on one edge: the depth at which an upright one would bear the same load, and how far
    along the axle that load acts. The load on each slice of the width goes as its depth to the power `exponent`.
    """
    spread = abs(geometry.tilt) * width
    deep, shallow = geometry.depth + spread / 2, max(geometry.depth - spread / 2, 0.0)
    if deep <= 0.0 or spread < 1e-3 * deep:
        return max(geometry.depth, 0.0), 0.0
    deep_load, shallow_load = deep ** (exponent + 1), shallow ** (exponent + 1)
    load = (deep_load - shallow_load) / (exponent + 1)
    moment = (deep_load * deep - shallow_load * shallow) / (exponent + 2)
    return (load / spread) ** (1 / exponent), (moment / load - geometry.depth) / geometry.tilt
