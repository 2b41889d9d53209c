"""The records of a rover's tools: its convex parts, other than wheels, as the soil meets them."""

from typing import NamedTuple

from grouser.dynamics.implicit import MAX_CHAIN
from grouser.support.arrays import Array, Floats, Records, record_type

PADS = 4  # of a tool: one in each quarter of its contact, so that the soil resists its turning too
MOST_EDGES = 8192  # of one tool's contact

#: Positions and directions are in the frame of the tool's geom, unless they are said to be in the world.
TOOL = record_type(
    part="i8",
    geom="i8",
    chain=("i8", MAX_CHAIN),
    chain_length="i8",
    faces=("i8", 2),  # its first and last in the table of planes
    corners=("i8", 2),
    thickness="f8",  # its least extent, which is along `thin_axis`
    thin_axis=("f8", 3),
    breadth="f8",  # its next extent
    # What it can carry. The plates of a bucket share the load of the first, their `carrier`.
    carrier="i8",
    is_bucket="?",
    capacity="f8",  # m³; for a flat top, that of a heap with slopes of 45 degrees
    opening=("f8", 3),
    load_center=("f8", 3),
    load="f8",  # m³
    falling="f8",  # m³ that have left it, and are not yet on the ground
    # When it is next to be looked at, and how it lay in the world when it last met the lattice.
    due="f8",
    near="?",
    idle_steps="i8",
    gap="f8",
    position=("f8", 3),
    rotation=("f8", 9),
    normal=("f8", 3),  # the undisturbed ground's, in the world
    middle=("f8", 2),  # of its contact, in the world
    box=("i8", 4),  # round the nodes that it holds: west, south, east, north
    touching="?",
)
#: A quarter of a tool's contact: an elastic element that yields at the soil's strength.
PAD = record_type(
    nodes="i8",
    point=("f8", 3),
    bearing="f8",  # N: the most that the soil under it carries
    cut="f8",  # the most that the ground under it has been lowered
    passive=("f8", 4),  # N: the soil's resistance to its moving west, east, south and north
    held=("f8", 3),  # N: its elastic forces along two tangents and the normal
)


class Tools(NamedTuple):
    states: Records  # TOOL
    pads: Records  # PAD, [tool, PADS]
    wrenches: Records  # WRENCH, [tool, PADS + 1]. The last is the weight of the tool's load.
    planes: Floats  # [face, normal and offset]: a point p is inside where n · p + d ≤ 0
    corners: Floats
    placed_planes: Floats  # scratch: one tool's, in the world
    edges: Array  # scratch: [edge, column row and way] of the free nodes beside a tool's contact
