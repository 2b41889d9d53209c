"""A rover's power system and thermal nodes, in SI units: joules, watts and kelvins."""

from dataclasses import dataclass, field

WATT_HOUR = 3600.0  # J
_Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Battery:
    """A charge is a share of `capacity`."""

    capacity: float  # what it gives from full to empty
    charge: float  # at the start
    min_charge: float  # at which it counts as empty
    wake_charge: float | None  # at which the rover starts again after that; with None it never does
    efficiency: float  # the share of the charging power that is stored
    max_charging: float | None
    voltage: float  # with no load, when half full
    resistance: float


@dataclass(frozen=True)
class Panel:
    """Directions and points are in the chassis frame, with every joint at zero."""

    name: str
    area: float
    efficiency: float
    link: str
    normal: _Vector
    points: tuple[_Vector, ...]  # spread evenly over its face, where shadows are sampled
    shaded_by_rover: bool
    axis: _Vector | None  # about which it turns to face the Sun
    dust: float  # the share of the light that dust takes at the start
    dust_per_day: float  # the share of the rest that it takes in each 86,400 s


@dataclass(frozen=True)
class ThermalNode:
    """A part of the rover that has one temperature."""

    name: str
    heat_capacity: float
    start: float
    area: float  # that is open to the surroundings
    normal: _Vector | None  # of that area; None if it faces every way alike
    emissivity: float
    absorptivity: float  # of sunlight
    conductances: dict[str, float]  # to other nodes
    heater: float
    thermostat: float
    limits: tuple[float, float] | None  # outside them, what it holds does not work
    derating: float  # within so much of a limit, its motors lose torque
    holds: tuple[str, ...]  # "avionics", "battery", "radio", and names of motors, cameras and devices


@dataclass(frozen=True)
class PowerSystem:
    battery: Battery
    panels: tuple[Panel, ...]
    idle: float  # the avionics' load while the rover is awake
    asleep: float  # and while it hibernates
    radio: float  # while it is awake and has a link
    loads: dict[str, float]  # of cameras and devices while it is awake; a lamp's is at full brightness
    nodes: dict[str, ThermalNode] = field(default_factory=dict)
