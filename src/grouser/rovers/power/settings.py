"""The keys of a rover's `[power]` and `[thermal.NAME]` tables. As in its other tables, one that is left out is None."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from grouser.rovers.arms.settings import Offset
from grouser.support.settings import Settings


def _share(share: float) -> float:
    if not 0 <= share <= 1:
        percent = f", such as {share / 100:g} for {share:g} %" if 1 < share <= 100 else ""
        raise ValueError(f"is {share:g}; give a share from 0 to 1{percent}")
    return share


def _not_zero(direction: tuple[float, float, float]) -> tuple[float, float, float]:
    if max(map(abs, direction)) < 1e-9:
        raise ValueError("points nowhere; give a direction, such as [0, 0, 1] for up")
    return direction


Share = Annotated[float, AfterValidator(_share)]
Watts = Annotated[float, Field(ge=0, le=1e6)]
Celsius = Annotated[float, Field(gt=-273.15, le=1000)]
Direction = Annotated[tuple[Offset, Offset, Offset], AfterValidator(_not_zero)]
Side = Annotated[float, Field(ge=0.005, le=50)]


class PanelDesign(Settings):
    """One solar panel. It needs `area` or `size`, has no mass and does not collide."""

    name: Annotated[str, Field(min_length=1, max_length=60)] | None = None
    """The name by which faults refer to it. Default: `panel1`, `panel2` and so on."""
    area: Annotated[float, Field(ge=1e-5, le=1000)] | None = None
    """Cell area in m². Default: the area of `size`."""
    size: tuple[Side, Side] | None = None
    """The two sides in m, the horizontal one first. Default: a square."""
    efficiency: Share | None = None
    """Fraction of sunlight delivered to the bus. Default: 0.28, assumed."""
    normal: Direction | None = None
    """Direction that it faces. Default: `[0, 0, 1]`."""
    link: str | None = None
    """Parent link. Default: `"chassis"`."""
    position: tuple[Offset, Offset, Offset] | None = None
    """Position of its centre in m from the link's origin. Default: on top of the link, never shaded by the rover."""
    axis: Direction | None = None
    """Axis about which it tracks the Sun, using no energy. Default: fixed."""


class PowerDesign(Settings):
    """A wheeled rover's battery, electrical loads and solar panels. Charges are fractions of the capacity."""

    enabled: bool | None = None
    """`false` ignores all `power` and `thermal` tables, including the rover file's, as test rigs do. Default: `true`.
    """
    battery_wh: Annotated[float, Field(gt=0, le=1e7)] | None = None
    """Usable capacity in Wh. Required."""
    charge: Share | None = None
    """Initial charge. Default: 1."""
    min_charge: Share | None = None
    """Charge at which the battery counts as empty. Default: 0."""
    wake_charge: Share | None = None
    """Charge above `min_charge` at which an empty rover restarts. Without it, the run ends as `battery_empty`."""
    charge_efficiency: Share | None = None
    """Fraction of the charging power that is stored. Default: 0.95, assumed."""
    max_charge_w: Watts | None = None
    """Charging power limit in W. Default: unlimited."""
    voltage: Annotated[float, Field(ge=1, le=1000)] | None = None
    """Voltage in V at half charge; 17 % lower when empty and 13 % higher when full. Motors' no-load speed is
    proportional to it. Default: the wheel motors'.
    """
    resistance: Annotated[float, Field(ge=0, le=1000)] | None = None
    """Internal resistance in Ω, which lowers the voltage under load and heats the battery. Default: 0."""
    idle_w: Watts | None = None
    """Avionics load in W while awake. Default: 0."""
    sleep_w: Watts | None = None
    """Avionics load in W while asleep. Default: 0.1 × `idle_w`."""
    radio_w: Watts | None = None
    """Radio load in W while awake and, if the link is modelled, in contact. Default: 0."""
    loads_w: dict[str, Watts] | None = None
    """Load in W by camera or device name, drawn while it is on, even if it has failed. A dimmed lamp draws less.
    Default: 0; for lamps, 1 W per 100 lumens.
    """
    panels: Annotated[tuple[PanelDesign, ...], Field(max_length=32)] | None = None
    """Solar panels."""
    wing_efficiency: Share | None = None
    """Efficiency of cells on `body.solar_wings`, which become the panels `left_wing` and `right_wing`."""
    dust: Share | None = None
    """Fraction of light blocked by dust on the cells at the start. Default: 0."""
    dust_per_day: Share | None = None
    """Fraction of the remaining light lost to dust every 24 hours. Default: 0."""


class NodeDesign(Settings):
    """A lumped thermal node: a part of the rover with one temperature. Its name is one word, other than `ground`."""

    heat_capacity: Annotated[float, Field(ge=1, le=1e9)] | None = None
    """Heat capacity in J/K. Required."""
    start_c: Celsius | None = None
    """Initial temperature in °C. Default: 20."""
    area: Annotated[float, Field(ge=0, le=1000)] | None = None
    """Area in m² exposed to the Sun, sky and ground. Default: 0."""
    normal: Direction | None = None
    """Direction that `area` faces. Default: all directions."""
    emissivity: Share | None = None
    """Infrared emissivity. For insulation, give an effective value such as 0.03. Default: 0.85, assumed."""
    absorptivity: Share | None = None
    """Solar absorptivity. For insulation, give an effective value such as 0.01. Default: 0.25, assumed."""
    conductance: dict[str, Annotated[float, Field(ge=0, le=1e5)]] | None = None
    """Conductance in W/K to other nodes, by name."""
    heater_w: Watts | None = None
    """Heater power limit in W. It needs `thermostat_c`."""
    thermostat_c: Celsius | None = None
    """Temperature in °C that the heater holds."""
    limits_c: tuple[Celsius, Celsius] | None = None
    """Operating range `[coldest, hottest]` in °C. Outside it, the node's parts stop until it is 5 K inside again."""
    derating_c: Annotated[float, Field(ge=0, le=200)] | None = None
    """Margin in K inside each limit, over which motor torque falls to a quarter. Default: 10."""
    holds: Annotated[tuple[str, ...], Field(max_length=200)] | None = None
    """Parts that heat the node and obey its limits: `avionics`, `battery`, `radio`, `ROLE_motors` (such as
    `wheel_motors`), or names of motors, cameras and devices.
    """

    @field_validator("holds", mode="before")
    @classmethod
    def _listed(cls, names: Any) -> Any:
        return (names,) if isinstance(names, str) else names


NodeTables = Annotated[dict[str, NodeDesign], Field(max_length=16)]
