"""The single-wheel rig: a carriage tows one driven wheel over a level bed, and leaves it free to sink under its load.

The wheel meets the ground through `compute_wheel_contact`, step by step, exactly as a rover's does.
"""

import math
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from grouser.dynamics.assembly import make_wheels, ruts_for
from grouser.dynamics.patches import rim_in_world
from grouser.dynamics.settings import PhysicsSettings
from grouser.dynamics.slumping import slump
from grouser.dynamics.validity import DEEPEST_SINKAGE, WIDEST_SLIP_ANGLE_DEG, cohesion_notes, flexing_notes
from grouser.dynamics.wheels import PATCHES, Wheels, compute_wheel_contact
from grouser.rovers.description import Contact, Wheel
from grouser.studies.result_table import Column, ResultTable
from grouser.support.errors import InputError
from grouser.support.jit import kernel
from grouser.support.settings import Settings
from grouser.support.vectors import cross, subtract, vector
from grouser.world.ground import Ground
from grouser.world.planets import PlanetName
from grouser.world.settings import WorldSettings
from grouser.world.soil import DEFAULT_SOIL, SoilChoice
from grouser.world.terrain.rut_window import RuttedSurface
from grouser.world.terrain.settings import TerrainSettings

ASSUMED_GROUSER_COUNT = 20  # where a height is given without a count
PACE = 0.3  # radii a second: the speed of the rim or of the carriage, whichever is the faster
_BED, _PLOUGHING_BED = 12.0, 40.0  # radii of travel, by which the sinkage has settled
_OVERRUN = 0.6  # radii for each pass that is to follow
_LONGEST_RUN, _SPIN_TIME = 3000.0, 300.0  # s, for a wheel that hardly advances, and for one that spins on the spot
_MEASURED_SHARE = 0.1  # of the run, at its end
_COLUMNS = (
    Column("slip"),
    Column("drawbar_pull", "N"),
    Column("side_force", "N"),
    Column("torque", "N m"),
    Column("sinkage", "m", 5),
)
_SETUP_COLUMNS = (
    *(Column(key, "m") for key in ("radius", "width", "grouser_height")),
    Column("grouser_count"),
    Column("load", "N"),
    Column("slip_angle_deg", "deg"),
)


_GROUSER_SHARES = {"rim": 0.0, "middle": 0.5, "tips": 1.0}
#: The radius that slip refers to: the rim's, that half way up the grousers, that of their tips, or a length in m.
SlipRadius = Literal["rim", "middle", "tips"] | Annotated[float, Field(ge=0.005, le=3.5)]


def reference_radius(choice: SlipRadius, radius: Any, grouser_height: Any) -> Any:
    """For one wheel, or for arrays of them."""
    return radius + _GROUSER_SHARES[choice] * grouser_height if isinstance(choice, str) else choice


class WheelRig(Settings):
    """A wheel, the bed that it runs on, and how it is held. `radius` is the rim's, without grousers."""

    radius: Annotated[float, Field(ge=0.01, le=3)] = 0.15
    width: Annotated[float, Field(ge=0.002, le=3)] = 0.15
    grouser_height: Annotated[float, Field(ge=0, le=0.5)] = 0.0
    grouser_count: Annotated[int, Field(ge=0, le=200)] | None = None
    stiffness: Annotated[float, Field(ge=10, le=1e12)] | None = None  # radial, in N/m
    slip_radius: SlipRadius = "rim"
    load: Annotated[float, Field(ge=0.01, le=1e6)] = 37.8
    soil: SoilChoice = DEFAULT_SOIL  # type: ignore[assignment]
    planet: PlanetName = "earth"
    contact: Contact = "soft"
    slip_angle_deg: Annotated[float, Field(ge=-90, le=90)] = 0.0  # positive when steered to the left of its travel
    passes: Annotated[int, Field(ge=1, le=20)] = 1  # along one track; the last is measured
    physics: PhysicsSettings = PhysicsSettings()

    @model_validator(mode="after")
    def _check_grousers(self) -> Self:
        if self.grouser_height > self.radius:
            raise ValueError(f"grouser_height is {self.grouser_height:g} m, which is over the radius; give metres")
        if not 0.5 <= self.reference_radius / self.radius <= 2:
            raise ValueError(f"slip_radius is {self.reference_radius:g} m, which is far from the radius; give metres")
        return self

    @property
    def reference_radius(self) -> float:
        return float(reference_radius(self.slip_radius, self.radius, self.grouser_height * (self.grouser_count != 0)))

    @property
    def wheel(self) -> Wheel:
        count = ASSUMED_GROUSER_COUNT if self.grouser_count is None else self.grouser_count
        size = self.radius, self.width
        return Wheel("wheel", "wheel", (0.0, 0.0, 0.0), *size, None, self.grouser_height, count, self.stiffness)


@dataclass(frozen=True)
class WheelReading:
    """Steady forces in the wheel's own frame: pull forward, side force to the left, and the shaft's torque."""

    slip: float
    drawbar_pull: float
    side_force: float
    torque: float
    sinkage: float  # of the rim, below the undisturbed surface


class Carriage(NamedTuple):
    """The hub's speed forward and to the left, and the rim's."""

    forward: float
    sideways: float
    rim_speed: float


def carriage_for(slip: float, slip_angle: float, speed: float) -> Carriage:
    """The motion with that slip along the wheel's heading, in which the faster of rim and hub moves at `speed`."""
    travel, rim = min(1 - slip, 1.0), min(1 + slip, 1.0) * math.cos(slip_angle)
    if travel == 0:
        return Carriage(0.0, 0.0, speed)
    scale = speed / max(travel, rim)
    return Carriage(scale * travel * math.cos(slip_angle), -scale * travel * math.sin(slip_angle), scale * rim)


def run_wheel(rig: WheelRig, slip: float, fineness: float = 1.0) -> WheelReading:
    """Run the wheel over a fresh bed at one slip, from −1 (locked) to 1 (spinning on the spot).

    The bed's cells are `fineness` times smaller than they are under a rover.
    """
    if not -1 <= slip <= 1:
        hint = f"; for {slip:g} %, give {slip / 100:g}" if 1 < abs(slip) <= 100 else ""
        raise InputError(f"slip: must be from -1 (locked) to 1 (spinning), not {slip:g}{hint}")
    carriage = carriage_for(slip, math.radians(rig.slip_angle_deg), PACE * rig.radius)
    carriage = carriage._replace(rim_speed=carriage.rim_speed * rig.radius / rig.reference_radius)
    if rig.contact == "rigid":
        return _coulomb_reading(rig, slip, carriage)
    bed = _PLOUGHING_BED if rig.contact == "soft" and (slip < 0 or rig.slip_angle_deg) else _BED
    ruts = ruts_for(
        (rig.wheel,),
        (bed / 2 + 5 + _OVERRUN * (rig.passes - 1) + 3 * (rig.passes > 1)) * rig.radius + rig.width,
        fineness,
    )
    ground = Ground(WorldSettings(planet=rig.planet, soil=rig.soil), TerrainSettings(source="flat"), 0, ruts=[ruts])
    terrain, step = RuttedSurface(ground.surface, ruts.window), rig.physics.step
    speed = max(math.hypot(carriage.forward, carriage.sideways), 1e-9)
    duration = min(bed * rig.radius / speed, _LONGEST_RUN if slip < 1 else _SPIN_TIME)
    for remaining in reversed(range(rig.passes)):
        wheels = make_wheels(
            (rig.wheel,), rig.load / ground.planet.gravity, ground, rig.contact, rig.physics.rim_points
        )
        # Earlier passes run on, so that the last one ends inside their track.
        overrun = min((3 + _OVERRUN * remaining) * rig.radius / speed, duration) if remaining else 0.0
        means = _tow(wheels, terrain, carriage, -duration / 2, round((duration + overrun) / step), step, remaining > 0)
    return WheelReading(slip, *(mean + 0.0 for mean in means))


def wheel_table(rig: WheelRig, readings: list[WheelReading]) -> ResultTable:
    """The readings and the set-up in one table, so that `calibrate soil` can read its CSV file like a lab's."""
    wheel = rig.wheel
    setup = {"radius": rig.radius, "width": rig.width, "grouser_height": rig.grouser_height, "load": rig.load}
    setup |= {"grouser_count": wheel.grouser_count if rig.grouser_height else 0, "slip_angle_deg": rig.slip_angle_deg}
    grousers = f"{wheel.grouser_count} grousers of {rig.grouser_height:g} m" if setup["grouser_count"] else "smooth"
    title = f"Wheel of radius {rig.radius:g} m and width {rig.width:g} m, {grousers}, under {rig.load:g} N"
    title += f" ({rig.contact} contact, {rig.planet})"
    plotted = ["drawbar_pull", *(["side_force"] if rig.slip_angle_deg else []), "torque", "sinkage"]
    columns = [*_SETUP_COLUMNS]
    if rig.reference_radius != rig.radius:
        title += f", with slip at a radius of {rig.reference_radius:g} m"
        setup["slip_radius"] = rig.reference_radius
        columns.append(Column("slip_radius", "m"))
    if rig.stiffness:
        setup["radial_stiffness"] = rig.stiffness
        columns.append(Column("radial_stiffness", "N/m"))
    rows = [asdict(reading) | setup for reading in readings]
    return ResultTable(title, _COLUMNS, rows, "slip", plotted, csv_only=tuple(columns))


def wheel_notes(rig: WheelRig, readings: list[WheelReading]) -> list[str]:
    """What a user should know before trusting the readings."""
    notes = []
    if rig.grouser_height and rig.grouser_count is None:
        notes.append(f"{ASSUMED_GROUSER_COUNT} grousers are assumed; give --grouser-count")
    if rig.grouser_height and rig.contact in ("bekker", "point"):
        notes.append(f"the {rig.contact} contact takes no account of grousers")
    if rig.contact == "soft" and any(reading.slip == 1 for reading in readings):
        turns = _SPIN_TIME * PACE / math.tau
        notes.append(f"at slip 1 the wheel goes on digging; it is read after {turns:.0f} turns")
    if buried := [f"{reading.slip:g}" for reading in readings if reading.sinkage > rig.radius]:
        notes.append(f"the wheel sinks past its axle at slip {', '.join(buried)}, where the model does not hold")
    if deep := [f"{one.slip:g}" for one in readings if DEEPEST_SINKAGE < one.sinkage / rig.radius <= 1]:
        notes.append(
            f"the wheel sinks by over {DEEPEST_SINKAGE:g} radii at slip {', '.join(deep)}, where the model is an "
            "extrapolation"
        )
    if rig.contact in ("soft", "bekker") and abs(rig.slip_angle_deg) > WIDEST_SLIP_ANGLE_DEG:
        notes.append(f"a slip angle over {WIDEST_SLIP_ANGLE_DEG} degrees is outside the model's range")
    if rig.contact == "soft":
        notes += cohesion_notes(rig.soil.cohesion)
    flattening = rig.load / rig.stiffness / rig.radius if rig.stiffness else 0.0
    return notes + flexing_notes(rig.contact in ("soft", "bekker"), flattening)


def _coulomb_reading(rig: WheelRig, slip: float, carriage: Carriage) -> WheelReading:
    """A rigid wheel stands on its grousers' tips, and slides against friction of tan φ times its load."""
    radius = rig.radius + (rig.grouser_height if rig.wheel.grouser_count else 0.0)
    slide = carriage.rim_speed * (radius / rig.radius) - carriage.forward
    friction = rig.load * math.tan(math.radians(rig.soil.friction_angle_deg))
    drag = friction / max(math.hypot(slide, carriage.sideways), 1e-12)
    return WheelReading(slip, drag * slide, 0.0 - drag * carriage.sideways, radius * drag * slide, 0.0)


@kernel
def _tow(
    wheels: Wheels, terrain: RuttedSurface, carriage: Carriage, start: float, steps: int, step: float, ruts: bool
) -> tuple[float, float, float, float]:
    """Mean pull, side force, torque and sinkage at the end of a run that passes the origin at time 0.

    A wheel is not affected by the rut that it is making, so `ruts` is true only if another pass will follow.
    """
    wheel = wheels.states[0]
    height, climb = wheel.radius, 0.0
    rotation = (0.0, carriage.rim_speed / wheel.radius, 0.0)
    measured = max(int(_MEASURED_SHARE * steps), 1)
    pull = side = torque = sinkage = 0.0
    for count in range(steps):
        time = start + count * step
        hub = (carriage.forward * time, carriage.sideways * time, height)
        rim = rim_in_world(hub, (0.0, 1.0, 0.0), wheel.radius, wheel.width)
        compute_wheel_contact(
            wheels, 0, terrain, rim, (carriage.forward, carriage.sideways, climb), rotation, step, ruts
        )
        slump(terrain, wheels.soils)
        weight = 1 / measured if count >= steps - measured else 0.0
        lift, inertia = -wheel.weight_share, wheel.mass_share
        for slot in range(PATCHES):
            wrench = wheels.wrenches[0, slot]
            if wrench.depth > 0.0:
                lift += wrench.force[2]
                inertia += step * wrench.damping[0]
                pull += weight * wrench.force[0]
                side += weight * wrench.force[1]
                torque -= weight * (
                    wrench.torque[1] + cross(subtract(vector(wrench.point), hub), vector(wrench.force))[1]
                )
        sinkage += weight * wheel.sinkage
        climb += step * lift / inertia
        height += step * climb
    return pull, side, torque, sinkage
