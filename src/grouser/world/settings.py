"""The scenario's `[world]` table."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationInfo, field_validator, model_validator

from grouser.support.settings import Settings, fold_key
from grouser.world.planets import PlanetName
from grouser.world.soil import DEFAULT_SOIL, SoilChoice, bears_like_default

FIRST_YEAR, LAST_YEAR = 1901, 2099  # the span of ERFA's model of the Earth's orbit


class SunAngles(Settings):
    """A fixed direction in the sky. Either angle may be a range `[min, max]`, from which the seed draws it."""

    azimuth_deg: float | tuple[float, float] = 135.0
    """Azimuth, clockwise from true north."""
    elevation_deg: float | tuple[float, float] = 20.0
    """Elevation above the horizontal, from −90 to 90."""

    @field_validator("azimuth_deg", "elevation_deg", mode="before")
    @classmethod
    def _check_angle(cls, angle: Any, info: ValidationInfo) -> float | tuple[float, float]:
        is_range, most = isinstance(angle, list | tuple), 90 if info.field_name == "elevation_deg" else None
        number = TypeAdapter[float](Annotated[float, Field(ge=most and -most, le=most, allow_inf_nan=False)])
        if not is_range:
            return number.validate_python(angle)
        if len(ends := tuple(map(number.validate_python, angle))) != 2 or ends[0] > ends[1]:
            raise ValueError("give one angle, or the least and the most, such as [3, 60]")
        return ends[0], ends[1]

    def drawn(self, seed: int, purpose: int) -> tuple[float, float]:
        """The azimuth and the elevation, in degrees."""
        draws = np.random.default_rng([seed, purpose])
        azimuth, elevation = (draws.uniform(*np.broadcast_to(one, 2)) for one in (self.azimuth_deg, self.elevation_deg))
        return azimuth, elevation


class WorldSettings(Settings):
    """The planet, its soil and its lighting."""

    planet: PlanetName | None = None
    """Sets gravity, atmosphere and sky. Default: the terrain file's, else `"moon"`."""
    soil: SoilChoice = DEFAULT_SOIL  # type: ignore[assignment]
    """A bundled soil's name, a soil file or a table. Default: `"lunar-nominal"`; `"sandy-loam"` in a Gazebo world on
    Earth.
    """
    sun: SunAngles | None = None
    """A fixed Sun, ignored if `time` is given. Default: a Gazebo world's light, else azimuth 135°, elevation 20°."""
    earth: SunAngles | None = None
    """A fixed Earth in the Moon's sky. It cannot be combined with `time`."""
    optical_depth: Annotated[float, Field(ge=0.01, le=12)] | None = None
    """Optical depth of dust or haze, which sets direct sunlight, sky brightness and visibility. Refused on the Moon.
    Default: 0.4 on Mars, 0.15 on Earth.
    """
    time: datetime | None = None
    """Start date and time, from 1901 to 2099, in UTC unless it names a zone. The Sun and Earth then follow their true
    paths, which needs a latitude and longitude.
    """
    latitude_deg: Annotated[float, Field(ge=-90, le=90)] | None = None
    """Latitude of the origin: planetocentric, or geodetic on Earth. Give it with `longitude_deg`. Default: the terrain
    file's.
    """
    longitude_deg: Annotated[float, Field(ge=-180, le=360)] | None = None
    """East longitude of the origin. Default: the terrain file's."""

    @field_validator("time", mode="before")
    @classmethod
    def _utc(cls, time: Any) -> datetime | None:
        if time is None:
            return None
        try:
            moment = datetime.fromisoformat(str(time).upper().removesuffix("UTC").strip())
        except ValueError:
            raise ValueError(f"{str(time)[:40]!r} is not a date and time; write it as 1969-07-20T20:17:39Z") from None
        if not FIRST_YEAR <= moment.year <= LAST_YEAR:
            raise ValueError(f"the Sun is known from {FIRST_YEAR} to {LAST_YEAR}; for {moment.year}, give world.sun")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)

    @model_validator(mode="after")
    def _whole_site(self) -> Self:
        if (self.latitude_deg is None) != (self.longitude_deg is None):
            raise ValueError("give both latitude_deg and longitude_deg, or neither")
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _find_default_soil(cls, table: Any, check: Any) -> Any:
        """Count the soil as unset if its table names no base and keeps the default's pressure-sinkage figures."""
        world = check(table)
        given = {fold_key(str(key)): value for key, value in table.items()} if isinstance(table, Mapping) else {}
        soil = given.get("soil")
        if isinstance(soil, Mapping) and "base" not in map(fold_key, soil) and bears_like_default(world.soil):
            world.model_fields_set.discard("soil")
        return world

    @property
    def has_default_soil(self) -> bool:
        """Whether the soil is lunar only because the scenario names no other."""
        return "soil" not in self.model_fields_set
