"""The records that the Tumbleweed's kernels work on. Vectors are in the world frame, unless they say otherwise."""

from typing import NamedTuple

from grouser.support.arrays import Floats, Records, record_type
from grouser.world.terrain.obstacles import Obstacles
from grouser.world.terrain.rut_cache import MovedSoil
from grouser.world.terrain.surface import Surface

VECTOR = ("f8", 3)
#: Whose a face is, besides the index of a placed object.
NOBODY, SOIL, ROCK = -3, -2, -1
POSITION_MODE, SPEED_MODE, FORCE_MODE = range(3)

#: What stays the same through a run. With point masses at the tips, `mass` and `inertia` are the core's alone.
PARAMETERS = record_type(
    mass="f8",
    inertia="f8",  # about every axis
    radius="f8",
    gravity="f8",
    drag="f8",  # ½ ρ Cd π
    stiffness="f8",
    softening="f8",  # 1/m
    damping="f8",
    friction="f8",
    viscous="?",
    core_radius="f8",
    core_stiffness="f8",
    core_damping="f8",
    shortest="f8",  # a leg's length
    longest="f8",
    motor_speed="f8",
    motor_force="f8",
    tip_mass="f8",
    lateral_stiffness="f8",
    lateral_damping="f8",
    least_substep_rate="f8",  # substeps a second
    phase="f8",  # rad: the most that any vibration advances in a substep
    step="f8",
    iterations="i8",
    planar="?",  # the ground has so far been one bare plane, which every leg's first face holds
    clearance_share="f8",  # of a point's height over the soil: the distance within which there is surely none
    half_size=("f8", 2),  # of the map
    telemetry_rate="f8",
)

BODY = record_type(
    position=VECTOR,
    attitude=("f8", 4),  # the quaternion (w, x, y, z) of R_WB
    velocity=VECTOR,
    spin=VECTOR,
    acceleration=VECTOR,  # in the last substep
    angular_acceleration=VECTOR,
    steps="i8",
    substeps="i8",
    outcome="i8",
    contacts="i8",
    substep_rate="f8",  # the substeps a second that the present contacts need
    silhouette="f8",  # the mean of the legs' squared lengths
    motors_on="?",
    settling="?",
    still_time="f8",
    asleep="?",
    sleeping_drag=VECTOR,
    wind=VECTOR,
    mean_wind=("f8", 2),  # its speed and `from_deg`, which can be adjusted
    # Totals.
    distance="f8",
    energy="f8",
    power="f8",
    collisions="i8",
    last_collision="f8",
    slip_sum="f8",
    travel_sum="f8",
    wind_sum="f8",
    top_speed="f8",
    rolling_steps="i8",
    jams="i8",
    rows_taken="i8",
    rows_waiting="i8",
)

LEG = record_type(
    direction=VECTOR,  # in the body
    length="f8",  # unloaded, as its motor has set it
    length_rate="f8",
    mode="i8",
    setpoint="f8",
    power="f8",
    compression="f8",
    compression_rate="f8",
    thrust="f8",
    tip=VECTOR,  # of a point mass
    tip_velocity=VECTOR,
)

#: What a tip, or the core, knows of the ground. It holds until the tip is `slack` from where it was surveyed.
PROBE = record_type(updated_at=VECTOR, slack="f8")

#: The plane n·p = offset, which stands for the soil or for a rock near one probe. `friction` is its last force.
FACE = record_type(normal=VECTOR, offset="f8", owner="i8", friction=VECTOR, touched="i8", jammed="?")

#: One leg on one face. The friction is f_out `outward` + f_across `across`, along and across the leg's tilt.
CONTACT = record_type(
    probe="i8",
    face="i8",
    lever=VECTOR,  # from the hub
    normal=VECTOR,
    outward=VECTOR,
    across=VECTOR,
    cos="f8",  # of the leg's angle to the normal
    sin="f8",
    depth="f8",
    thrust="f8",
    coefficient="f8",
    f_out="f8",
    f_across="f8",
    mobility_out="f8",  # the slip that an impulse of friction makes
    mobility_across="f8",
    jammed="?",
)


class Environment(NamedTuple):
    surface: Surface
    obstacles: Obstacles
    planes: Floats  # [shape, face, (a, b)]: inside an obstacle's shape, a·p + b ≤ 0
    found: Records  # room for the OBSTACLEs near one probe
    soil: MovedSoil  # by the other rovers


class Parts(NamedTuple):
    """The last probe is the core's."""

    figures: Records  # one PARAMETERS
    body: Records  # one BODY
    legs: Records
    probes: Records
    faces: Records  # [probe, soil or obstacle]
    contacts: Records
    system: Floats  # room for six equations
