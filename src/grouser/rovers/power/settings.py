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
    name: Annotated[str, Field(min_length=1, max_length=60)] | None = None
    area: Annotated[float, Field(ge=1e-5, le=1000)] | None = None  # of the cells
    size: tuple[Side, Side] | None = None  # its level side, and the other
    efficiency: Share | None = None
    normal: Direction | None = None
    link: str | None = None
    position: tuple[Offset, Offset, Offset] | None = None  # of its middle, from the link's origin
    axis: Direction | None = None


class PowerDesign(Settings):
    enabled: bool | None = None  # false leaves out this table and the thermal nodes, also those of the rover's file
    battery_wh: Annotated[float, Field(gt=0, le=1e7)] | None = None
    charge: Share | None = None
    min_charge: Share | None = None
    wake_charge: Share | None = None
    charge_efficiency: Share | None = None
    max_charge_w: Watts | None = None
    voltage: Annotated[float, Field(ge=1, le=1000)] | None = None
    resistance: Annotated[float, Field(ge=0, le=1000)] | None = None
    idle_w: Watts | None = None
    sleep_w: Watts | None = None
    radio_w: Watts | None = None
    loads_w: dict[str, Watts] | None = None
    panels: Annotated[tuple[PanelDesign, ...], Field(max_length=32)] | None = None
    wing_efficiency: Share | None = None  # of the cells on `body.solar_wings`
    dust: Share | None = None
    dust_per_day: Share | None = None


class NodeDesign(Settings):
    heat_capacity: Annotated[float, Field(ge=1, le=1e9)] | None = None  # J/K
    start_c: Celsius | None = None
    area: Annotated[float, Field(ge=0, le=1000)] | None = None
    normal: Direction | None = None
    emissivity: Share | None = None
    absorptivity: Share | None = None
    conductance: dict[str, Annotated[float, Field(ge=0, le=1e5)]] | None = None  # W/K, to other nodes
    heater_w: Watts | None = None
    thermostat_c: Celsius | None = None
    limits_c: tuple[Celsius, Celsius] | None = None
    derating_c: Annotated[float, Field(ge=0, le=200)] | None = None
    holds: Annotated[tuple[str, ...], Field(max_length=200)] | None = None

    @field_validator("holds", mode="before")
    @classmethod
    def _listed(cls, names: Any) -> Any:
        return (names,) if isinstance(names, str) else names


NodeTables = Annotated[dict[str, NodeDesign], Field(max_length=16)]
