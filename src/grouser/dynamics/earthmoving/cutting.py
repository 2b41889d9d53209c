"""A tool against the lattice: it takes out the soil that it has moved into, and finds how strongly the rest resists."""

import math
from typing import NamedTuple

from grouser.dynamics.earthmoving.loads import room_for_soil
from grouser.dynamics.earthmoving.model import MOST_EDGES, PADS, Tools
from grouser.dynamics.slumping import add_soil, unsettle
from grouser.dynamics.soft import passive_thrust
from grouser.support.arrays import Floats, Record
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, clamp, dot, rotate, store, subtract, vector
from grouser.world.terrain.rut_window import NOBODY, RuttedSurface, RutWindow, rut_at, rut_to_change, undisturbed_at

TOUCHING = 0.08  # of a cell: soil that is this near under a tool rests against it
_STEEP = 0.5  # a face whose normal has less of a vertical component than this is a side


class Outline(NamedTuple):
    """A tool's bounds in the world: nodes, inclusive, and heights."""

    west: int
    south: int
    east: int
    north: int
    bottom: float
    top: float


@kernel
def outline_of(tools: Tools, tool: Record, position: Vector, R: Floats, cell: float) -> Outline:
    low, high = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)
    for corner in range(tool.corners[0], tool.corners[1]):
        x, y, z = rotate(R, vector(tools.corners[corner]))
        low, high = (
            (min(low[0], x), min(low[1], y), min(low[2], z)),
            (max(high[0], x), max(high[1], y), max(high[2], z)),
        )
    return Outline(
        math.ceil((position[0] + low[0]) / cell - 0.5),
        math.ceil((position[1] + low[1]) / cell - 0.5),
        math.floor((position[0] + high[0]) / cell + 0.5),
        math.floor((position[1] + high[1]) / cell + 0.5),
        position[2] + low[2],
        position[2] + high[2],
    )


@kernel
def cut_soil(terrain: RuttedSurface, tools: Tools, index: int, soil: Record, outline: Outline, moved: Vector) -> None:
    """For a tool that has its new pose, and has `moved` since the last call: carve the lattice, and renew its pads."""
    tool, window = tools.states[index], terrain.window
    release_nodes(window, tool)
    for pad in tools.pads[index]:
        pad.nodes, pad.bearing, pad.cut = 0, 0.0, -math.inf
        store(pad.point, (0.0, 0.0, 0.0))
        pad.passive[0] = pad.passive[1] = pad.passive[2] = pad.passive[3] = 0.0
    _place_planes(tools, tool, window.cell)
    descent = max(-dot(moved, vector(tool.normal)), 0.0)
    pushed, passed = _carve(terrain, tools, index, soil, outline, descent)
    if tool.touching:
        edges = _find_edges(window, tools, index, soil, outline.top - outline.bottom)
        if edges == 0:
            tools.states[tool.carrier].falling += pushed + passed
        _spread(window, tools, edges, pushed, (moved[0], moved[1], descent))
        _spread(window, tools, edges, passed, (-moved[0], -moved[1], descent))
    _finish_pads(tools, index)


@kernel
def release_nodes(window: RutWindow, tool: Record) -> None:
    for row in range(tool.box[1], tool.box[3] + 1):
        for column in range(tool.box[0], tool.box[2] + 1):
            node = rut_at(window, column, row)
            if node.holder == tool.part + 1:
                node.holder = NOBODY
                unsettle(window, column, row)
    tool.box[0] = tool.box[1] = 2**62
    tool.box[2] = tool.box[3] = -(2**62)
    tool.touching = False


@kernel(forceinline=True)
def _place_planes(tools: Tools, tool: Record, cell: float) -> None:
    """Sides move out by half a cell, so that even a thin blade meets every cell that it stands in."""
    for face in range(tool.faces[0], tool.faces[1]):
        x, y, z = rotate(tool.rotation, vector(tools.planes[face]))
        plane = tools.placed_planes[face - tool.faces[0]]
        plane[0], plane[1], plane[2] = x, y, 1.0 / math.copysign(max(abs(z), 1e-9), z)
        plane[3] = tools.planes[face, 3] - (0.5 * cell * (abs(x) + abs(y)) if abs(z) < _STEEP else 0.0)


@kernel(forceinline=True)
def _span(tools: Tools, tool: Record, outline: Outline, x: float, y: float) -> tuple[float, float]:
    """The heights between which a vertical line is inside the tool. The first is the greater if it misses."""
    x, y, low, high = x - tool.position[0], y - tool.position[1], outline.bottom, outline.top
    for face in range(tool.faces[1] - tool.faces[0]):
        planes = tools.placed_planes
        height = tool.position[2] - (planes[face, 0] * x + planes[face, 1] * y + planes[face, 3]) * planes[face, 2]
        low, high = (max(low, height), high) if planes[face, 2] < 0.0 else (low, min(high, height))
    return low, high


@kernel(forceinline=True)
def _quarter(tool: Record, x: float, y: float) -> int:
    return int(x > tool.middle[0]) + 2 * int(y > tool.middle[1])


@kernel(forceinline=True)
def _carve(
    terrain: RuttedSurface, tools: Tools, index: int, soil: Record, outline: Outline, descent: float
) -> tuple[float, float]:
    """Returns the volumes that the tool pushes before it, and that pass over its top.

    The soil under it bears Bekker's pressure, up to its bearing capacity c Nc + ρ g z Nq + ½ ρ g B Nγ.
    """
    window, tool, cell = terrain.window, tools.states[index], terrain.window.cell
    carrier = tools.states[tool.carrier]
    share = min(tool.thickness / cell + abs(rotate(tool.rotation, vector(tool.thin_axis))[2]), 1.0)  # of each cell
    breadth = max(tool.breadth * share**2, tool.thickness)
    modulus = max(soil.kc / breadth + soil.kphi, 0.5 * soil.kphi)
    at_surface = soil.sheared_cohesion * soil.n_c + 0.5 * soil.unit_weight * breadth * soil.n_gamma
    room = max(room_for_soil(carrier, soil.repose) - carrier.load, 0.0) / cell**2
    pushed = passed = lifted = 0.0
    tool.gap = math.inf
    for row in range(outline.south, outline.north + 1):
        for column in range(outline.west, outline.east + 1):
            x, y = column * cell, row * cell
            low, high = _span(tools, tool, outline, x, y)
            if low > high:
                continue
            node = rut_at(window, column, row)
            surface = undisturbed_at(terrain, column, row) - node.depth - node.others
            tool.gap = min(tool.gap, max(low - surface, 0.0))
            if surface < low - TOUCHING * cell or (node.holder != NOBODY and not _outranks(tools, node, surface - low)):
                continue
            node = rut_to_change(window, column, row, NOBODY)
            lowered = max(surface - low, 0.0)
            node.depth, node.loose = node.depth + lowered, max(node.loose - lowered, 0.0)
            capacity = at_surface + soil.unit_weight * max(node.depth + node.others, 0.0) * soil.n_q
            pressure = modulus * (node.preload + lowered) ** soil.n
            if lowered > 0.0:
                deepest = node.preload + lowered if pressure < capacity else (capacity / modulus) ** (1.0 / soil.n)
                node.preload, node.mark = max(node.preload, deepest), 0.0
                compacted = clamp(node.preload - node.compacted, 0.0, min(lowered, descent))
                node.compacted += compacted
                taken = clamp(surface - high, 0.0, min(room - lifted, lowered - compacted))
                over = 0.0 if carrier.is_bucket else clamp(surface - outline.top, 0.0, lowered - compacted) - taken
                lifted, passed = lifted + taken, passed + max(over, 0.0)
                pushed += lowered - compacted - taken - max(over, 0.0)
            node.holder, tool.touching = tool.part + 1, True
            tool.box[0], tool.box[1] = min(tool.box[0], column), min(tool.box[1], row)
            tool.box[2], tool.box[3] = max(tool.box[2], column), max(tool.box[3], row)
            pad = tools.pads[index, _quarter(tool, x, y)]
            pad.nodes, pad.cut = pad.nodes + 1, max(pad.cut, node.depth + node.others)
            pad.bearing += share * cell * cell * min(pressure, capacity)
            store(pad.point, (pad.point[0] + x, pad.point[1] + y, pad.point[2] + low))
    carrier.load += lifted * cell * cell
    return pushed * cell * cell, passed * cell * cell


@kernel(forceinline=True)
def _outranks(tools: Tools, node: Record, overlap: float) -> bool:
    """Whether a tool takes over a node that something else holds: it does if it reaches deeper, but not a wheel's."""
    return overlap > 0.0 and node.holder > tools.states[0].part


@kernel(forceinline=True)
def _find_edges(window: RutWindow, tools: Tools, index: int, soil: Record, height: float) -> int:
    """List the free nodes beside the contact, and add the passive thrust of their soil, heaps included."""
    tool, cell, count = tools.states[index], window.cell, 0
    for row in range(tool.box[1], tool.box[3] + 1):
        for column in range(tool.box[0], tool.box[2] + 1):
            if rut_at(window, column, row).holder != tool.part + 1:
                continue
            pad = tools.pads[index, _quarter(tool, column * cell, row * cell)]
            for way in range(4):
                east, north = _step(way)
                beside = rut_at(window, column + east, row + north)
                if beside.holder == NOBODY and count < MOST_EDGES:
                    tools.edges[count, 0], tools.edges[count, 1], tools.edges[count, 2] = (
                        column + east,
                        row + north,
                        way,
                    )
                    count += 1
                    wall = max(pad.cut - beside.depth - beside.others, 0.0)
                    thrust = passive_thrust(soil, wall) - passive_thrust(soil, max(wall - height, 0.0))
                    pad.passive[way] += soil.side_wedge * cell * thrust
    return count


@kernel(forceinline=True)
def _step(way: int) -> tuple[int, int]:
    """West, east, south or north."""
    sign = 2 * (way & 1) - 1
    return (sign, 0) if way < 2 else (0, sign)


@kernel
def _spread(window: RutWindow, tools: Tools, edges: int, volume: float, push: Vector) -> None:
    """Heap soil on the edges that face the way of a push. Its last component presses the soil out on all sides."""
    if volume <= 0.0:
        return
    total = 0.0
    for second_pass in range(2):
        for edge in range(edges):
            east, north = _step(tools.edges[edge, 2])
            weight = max(east * push[0] + north * push[1], 0.0) + 0.1 * push[2] + 1e-9
            if second_pass:
                thickness = volume * weight / (total * window.cell**2)
                add_soil(window, tools.edges[edge, 0], tools.edges[edge, 1], thickness, NOBODY)
            else:
                total += weight


@kernel(forceinline=True)
def _finish_pads(tools: Tools, index: int) -> None:
    """Turn each pad's sum of points into their mean, in the tool's frame."""
    tool, nodes, east, north = tools.states[index], 0, 0.0, 0.0
    R = tool.rotation
    for slot in range(PADS):
        pad = tools.pads[index, slot]
        if pad.nodes:
            nodes, east, north = nodes + pad.nodes, east + pad.point[0], north + pad.point[1]
            mean = pad.point[0] / pad.nodes, pad.point[1] / pad.nodes, pad.point[2] / pad.nodes
            offset = subtract(mean, vector(tool.position))
            for axis in range(3):
                pad.point[axis] = dot((R[axis], R[3 + axis], R[6 + axis]), offset)
    if nodes:
        tool.middle[0], tool.middle[1] = east / nodes, north / nodes
