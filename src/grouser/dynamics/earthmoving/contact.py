"""The soil's forces on a rover's tools in one step.

A tool meets the lattice again whenever it has moved a small part of a cell. In between, its pads are springs that yield
at the strengths which were found then. So the soil holds what is at rest, and takes energy from what moves.
"""

import math

from grouser.dynamics.collisions import Collisions
from grouser.dynamics.earthmoving.cutting import TOUCHING, cut_soil, outline_of, release_nodes
from grouser.dynamics.earthmoving.loads import pour
from grouser.dynamics.earthmoving.model import PADS, Tools
from grouser.dynamics.implicit import Twist, chain_twist, point_velocity
from grouser.dynamics.native import Multibody
from grouser.dynamics.soils import soil_at
from grouser.dynamics.stress import within
from grouser.support.arrays import Record, Records
from grouser.support.jit import kernel
from grouser.support.vectors import (
    Vector,
    add,
    clamp,
    combine,
    cross,
    dot,
    length,
    rotate,
    scale,
    store,
    subtract,
    unit,
    vector,
)
from grouser.world.terrain.rut_window import RuttedSurface, in_window
from grouser.world.terrain.surface import Surface, surface_height

_GIVE = 0.001  # m that soil gives before it yields; assumed
_RELAXATION = 0.005  # s: the viscosity of that give, over its stiffness
_NEAR = 0.1  # of a tool's reach, for the ground that may rise between its probes
_SLIDE = 0.25  # of a cell, by which a tool slides before it meets the lattice again
_LONGEST_IDLE = 40  # steps, after which a tool that stands near the soil meets it again, as that may have moved
_LONGEST_UNCHECKED = 0.25  # m


@kernel(forceinline=True)
def sense_tools(
    body: Multibody, tools: Tools, collisions: Collisions, terrain: RuttedSurface, soils: Records, step: float
) -> None:
    """Fill the tools' wrenches, and tell `collisions` the size of the soil's force on them."""
    collisions.settings[0].soil_force = 0.0
    for index in range(len(tools.states)):
        tool = tools.states[index]
        if tool.near or tool.load + tool.falling > 0.0 or _progress(collisions, tool, terrain) >= tool.due:
            collisions.settings[0].soil_force += _sense_tool(body, tools, index, collisions, terrain, soils, step)


@kernel(forceinline=True)
def _progress(collisions: Collisions, tool: Record, terrain: RuttedSurface) -> float:
    """Grows by at least as much as a tool and the soil come nearer."""
    return collisions.parts[tool.part].travel + terrain.window.activity[0].tallest


@kernel
def _sense_tool(
    body: Multibody,
    tools: Tools,
    index: int,
    collisions: Collisions,
    terrain: RuttedSurface,
    soils: Records,
    step: float,
) -> float:
    tool, part = tools.states[index], collisions.parts[tools.states[index].part]
    position, R = vector(body.geom_xpos[tool.geom]), body.geom_xmat[tool.geom]
    soil, progress = soil_at(soils, position[0], position[1]), _progress(collisions, tool, terrain)
    if not tool.touching and progress >= tool.due:
        clearance = _clearance(body, collisions, terrain.surface, part) - terrain.window.activity[0].tallest
        was_near, tool.near = tool.near, clearance < _NEAR * part.reach
        tool.due = progress + clamp(0.5 * clearance, 0.5 * _NEAR * part.reach, _LONGEST_UNCHECKED)
        part.in_lattice, part.ground_due = True, 0.0
        if tool.near and not was_near:
            _keep_pose(tool, position, R)
            tool.idle_steps = _LONGEST_IDLE
    if tool.near and _has_moved(tool, position, R, part.reach, terrain.window.cell):
        _meet_lattice(body, tools, index, part, terrain, soil)

    force = 0.0
    twist = chain_twist(body, tool.chain, tool.chain_length, body.qvel)
    for slot in range(PADS):
        pad, wrench = tools.pads[index, slot], tools.wrenches[index, slot]
        wrench.depth = max(pad.cut, _GIVE) if pad.nodes else 0.0
        if pad.nodes:
            store(wrench.point, add(position, rotate(R, vector(pad.point))))
            _yield(body, twist, pad, wrench, vector(tool.normal), soil, step)
            force += length(vector(wrench.force))
        else:
            store(pad.held, (0.0, 0.0, 0.0))
    _carry(body, tools, index, terrain, soil, step)
    return force


@kernel(forceinline=True)
def _clearance(body: Multibody, collisions: Collisions, surface: Surface, part: Record) -> float:
    """The least height of a part's probes above the undisturbed ground, or less."""
    position, least = vector(body.geom_xpos[part.geom]), math.inf
    center = position[2] - surface_height(surface, position[0], position[1], 0.0)
    for number in range(part.first_probe, part.last_probe):
        x, y, z = rotate(body.geom_xmat[part.geom], vector(collisions.probes[number].point))
        if center + z - math.sqrt(x * x + y * y) < least:  # on slopes up to 45 degrees, no other can be nearer
            least = min(least, position[2] + z - surface_height(surface, position[0] + x, position[1] + y, 0.0))
    return least


@kernel(forceinline=True)
def _keep_pose(tool: Record, position: Vector, R: Record) -> None:
    store(tool.position, position)
    for i in range(9):
        tool.rotation[i] = R[i]


@kernel(forceinline=True)
def _has_moved(tool: Record, position: Vector, R: Record, reach: float, cell: float) -> bool:
    moved, turned = subtract(position, vector(tool.position)), 0.0
    for i in range(9):
        turned += (R[i] - tool.rotation[i]) ** 2
    tool.idle_steps += 1
    sunk = abs(dot(moved, vector(tool.normal))) + 0.5 * reach * math.sqrt(turned)
    slid = length(moved) > max(_SLIDE * cell, min(0.5 * tool.gap, 2.0 * cell))
    return slid or sunk > max(0.5 * TOUCHING * cell, 0.5 * tool.gap) or tool.idle_steps > _LONGEST_IDLE


@kernel
def _meet_lattice(
    body: Multibody, tools: Tools, index: int, part: Record, terrain: RuttedSurface, soil: Record
) -> None:
    tool, window = tools.states[index], terrain.window
    position, R = vector(body.geom_xpos[tool.geom]), body.geom_xmat[tool.geom]
    moved, outline = subtract(position, vector(tool.position)), outline_of(tools, tool, position, R, window.cell)
    _keep_pose(tool, position, R)
    tool.idle_steps = 0
    part.in_lattice = in_window(window, outline.west - 1, outline.south - 1)
    part.in_lattice &= in_window(window, outline.east + 1, outline.north + 1)
    if not part.in_lattice:  # its probes meet the ground rigidly
        release_nodes(window, tool)
        for pad in tools.pads[index]:
            pad.nodes = 0
        return
    if not tool.touching:
        tool.middle[0], tool.middle[1] = position[0], position[1]
    x, y, span, surface = tool.middle[0], tool.middle[1], 0.5 * tool.breadth, terrain.surface
    east = surface_height(surface, x + span, y, 0.0) - surface_height(surface, x - span, y, 0.0)
    north = surface_height(surface, x, y + span, 0.0) - surface_height(surface, x, y - span, 0.0)
    store(tool.normal, unit((-east, -north, 2.0 * span)))
    carrier = tools.states[tool.carrier]
    if not carrier.near:
        _keep_pose(carrier, vector(body.geom_xpos[carrier.geom]), body.geom_xmat[carrier.geom])
    cut_soil(terrain, tools, index, soil, outline, moved)


@kernel(forceinline=True)
def _yield(
    body: Multibody, twist: Twist, pad: Record, wrench: Record, normal: Vector, soil: Record, step: float
) -> None:
    """Advance a pad's springs. Sliding meets friction, and the passive thrust of the soil that is in its way."""
    velocity = point_velocity(body, twist, vector(wrench.point))
    east = unit(cross((0.0, 1.0, 0.0), normal))
    north = cross(normal, east)
    u, v, w, ahead = dot(velocity, east), dot(velocity, north), dot(velocity, normal), step + _RELAXATION

    stiffness = pad.bearing / _GIVE
    pad.held[2] = clamp(pad.held[2] - step * stiffness * w, 0.0, pad.bearing)
    load = clamp(pad.held[2] - ahead * stiffness * w, 0.0, pad.bearing)
    normal_damping = min(ahead * stiffness, pad.bearing / max(abs(w), 1e-30)) if load > 0.0 or w <= 0.0 else 0.0

    friction = soil.shear_strength * soil.rim_friction * soil.friction * load
    stiffness = (friction + max(pad.passive[0] + pad.passive[2], pad.passive[1] + pad.passive[3])) / _GIVE
    x, y = pad.held[0] + step * stiffness * u, pad.held[1] + step * stiffness * v
    size = max(math.hypot(x, y), 1e-30)
    strength = friction + (pad.passive[int(x > 0.0)] * abs(x) + pad.passive[2 + int(y > 0.0)] * abs(y)) / size
    pad.held[0], pad.held[1] = within(x, y, strength)
    x, y = within(pad.held[0] + ahead * stiffness * u, pad.held[1] + ahead * stiffness * v, strength)
    slip_damping = min(ahead * stiffness, strength / max(math.hypot(u, v), 1e-30))

    store(wrench.normal, normal)
    store(wrench.along, east)
    store(wrench.hub, vector(wrench.point))
    store(wrench.force, add(scale(load, normal), combine(-x, east, -y, north)))
    store(wrench.damping, (normal_damping, slip_damping, 0.0))


@kernel(forceinline=True)
def _carry(body: Multibody, tools: Tools, index: int, terrain: RuttedSurface, soil: Record, step: float) -> None:
    """Pour out what the tool cannot hold, and set the weight of the rest."""
    tool, wrench = tools.states[index], tools.wrenches[index, PADS]
    position, R = vector(body.geom_xpos[tool.geom]), body.geom_xmat[tool.geom]
    if tool.load + tool.falling > 0.0:
        if not tool.near:
            _keep_pose(tool, position, R)
        pour(terrain.window, tool, soil.repose, step)
    wrench.depth = 1.0 if tool.load > 0.0 else 0.0
    store(wrench.point, add(position, rotate(R, vector(tool.load_center))))
    store(wrench.force, (0.0, 0.0, -soil.unit_weight * tool.load))
