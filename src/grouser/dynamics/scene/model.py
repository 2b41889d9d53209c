"""The records that the scene's kernels work on."""

from typing import NamedTuple

from grouser.dynamics.narrowphase import StandIns
from grouser.dynamics.native import Multibody
from grouser.support.arrays import Array, Floats, Records, record_type
from grouser.support.undo_log import UndoBuffer
from grouser.world.terrain.obstacles import Obstacles
from grouser.world.terrain.rut_cache import MovedSoil
from grouser.world.terrain.surface import Surface

MAX_PAIRS = 16_384  # contacts in one step that involve an object, or two rovers
NO_ENTITY = -1  # the first entity of a contact with the ground or with something fixed
MARGIN = 1e-3  # m: a contact begins at this gap, and bears no force unless the gap is closing
RIM_POINTS = 8  # round each end of a cylinder, at which it probes the ground
BED_NODES = 32  # the most along a side of a body's bed
BED_BORDER = 1.5  # cells from a node, within which it shapes the ground
SECTORS = 8  # round a body, in each of which it has at most two more contacts with moved soil

SCENE = record_type(
    step="f8",
    steps="i8",
    # The time and the count when the step last changed.
    epoch_time="f8",
    epoch_steps="i8",
    gravity="f8",
    rock_friction="f8",
    loose_rocks="?",
    settling="?",
    awake_count="i8",
    pair_count="i8",
    time_crowded="f8",  # with more contacts than there is room for
    diverged="?",
    # Why the loop has returned, besides the rovers' own reasons.
    missing_model=("i8", 2),  # the key of a group that has no model yet, or zeros
    loosened=("i8", 2),  # a rover, and the index among its nearby obstacles of a rock that it has broken loose
)
#: A free rigid body. Its frame has its origin at the centre of mass and lies along the principal axes.
BODY = record_type(
    mobility="i8",
    proxy="?",  # it stands for a rover with a loop of its own, which carries its weight and moves it
    mass="f8",
    inertia=("f8", 3),
    reach="f8",
    friction="f8",  # or zero, to take that of whatever it touches
    probes=("i8", 2),  # its first and last point among those that probe the ground
    velocity=("f8", 6),  # linear in the world, and angular in its own frame, as in MuJoCo
    acceleration=("f8", 6),
    still_time="f8",
    sinkage="f8",  # into soil, under its own weight
    rolling_arm="f8",  # the moment of its resistance to rolling on soil, over its load
    # A rock that lay partly buried rises out of its bed, and loses the bed's hold, as it leaves it.
    bed=("f8", 2),
    embedded="f8",  # from 1 down to 0
    burial="f8",
    hold="f8",  # the soil's passive resistance, over the rock's weight
)
#: The grid on which a body feels the moved soil. Node (column, row) is at (column, row) x `cell`.
BED = record_type(
    cell="f8",
    nodes="i8",  # along a side
    points=("i8", 2),  # the body's first and last among those that probe moved soil
    corner=("i8", 2),  # the south-west node
    known="?",  # it has been filled since the body was put in its place
    due="?",  # it has to be renewed. For a proxy: the ground has changed in its area.
    moved="?",  # any of its nodes is off the undisturbed surface
    tallest="f8",  # the most by which one is above it
    # Rough ground may reach between a body's usual probes. The further ones are let in so deep, until they come out.
    allowance="f8",
)
SOIL_CONTACT = record_type(position=("f8", 3), normal=("f8", 3), depth="f8", score="f8")
NODE_HEIGHT = record_type(x="f8", y="f8", height="f8")
#: A contact between two entities: rover k is entity k, and body k comes after the rovers. The normal points at the
#: second, and the force acts on it. `parts` are those of rovers.
PAIR = record_type(
    entities=("i8", 2),
    parts=("i8", 2),
    position=("f8", 3),
    normal=("f8", 3),
    depth="f8",
    friction="f8",
    rolling_arm="f8",
    adhesion="f8",  # the most with which it pulls
    drift=("f8", 3),  # a velocity of the second's surface, which friction acts against as if it were sliding
    spin_drift="f8",  # the same for turning about the normal
    force=("f8", 3),
)
#: For each entity: the lowest entity of its group, and where its geoms and its contacts are in that group's model.
MEMBER = record_type(root="i8", paired="?", resting="?", geom="i8", first_contact="i8")


class Beds(NamedTuple):
    states: Records  # BED
    areas: Floats  # [body, west south east north]: where a change of the ground matters to it
    lowerings: Array  # float32 [body, row, column], modulo BED_NODES; only of beds with moved soil
    points: Floats
    any_due: Array  # one bool. The loop returns with it set when tiles have to be loaded.


class Probing(NamedTuple):
    """Room for finding one body's contacts with the soil. It holds no state."""

    contacts: Records  # SOIL_CONTACT
    sectors: Records  # SOIL_CONTACT: the one with the highest score in each part of each sector
    heights: Records  # NODE_HEIGHT: a cache, of a length that is a power of two
    fresh: Floats  # one bed


class SoilData(NamedTuple):
    """What free bodies need of the soil. In `SceneData`, these arrays would make every kernel compile more slowly."""

    moved: MovedSoil
    beds: Beds
    probing: Probing


class Bodies(NamedTuple):
    """One for each of the ground's objects, with `GroundObjects`' own arrays."""

    states: Records  # BODY
    poses: Floats
    spans: Array
    pieces: Records
    probes: Floats
    ports: Floats  # [body, a position and an outward direction in its frame]: where a dock latches, or zeros
    log: UndoBuffer  # of POSE_CHANGE
    awake: Array  # the indices of those that move, in order
    members: Records  # MEMBER, for the rovers too


class GroupModel(NamedTuple):
    """A MuJoCo model of some rovers and then some free bodies. It holds no state from one step to the next."""

    body: Multibody
    body_mass: Floats
    body_subtreemass: Floats
    body_inertia: Floats
    body_invweight0: Floats
    M_rownnz: Array


class SceneData(NamedTuple):
    """With `SoilData`, all that the scene's loop reads and writes. The two tables hold named tuples, as `store_tuple`
    writes them.
    """

    control: Records  # one SCENE
    rovers: Array  # of StepData
    groups: Array  # of GroupModel
    group_keys: Array  # [group, its rovers as bits and its number of bodies]
    bodies: Bodies
    surface: Surface
    obstacles: Obstacles
    soils: Records
    narrowphase: StandIns
    nearby: Records  # room for the OBSTACLEs near one body
    pairs: Records
    contact: Records  # one MJ_CONTACT
