"""The scenario's `[world]` table."""

from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from grouser.support.settings import Settings
from grouser.world.planets import PlanetName
from grouser.world.soil import DEFAULT_SOIL, SoilChoice

FIRST_YEAR, LAST_YEAR = 1901, 2099  # the span of ERFA's model of the Earth's orbit


class SunAngles(Settings):
    azimuth_deg: float = 135.0  # clockwise from north
    elevation_deg: Annotated[float, Field(ge=-90, le=90)] = 20.0


class WorldSettings(Settings):
    planet: PlanetName | None = None  # else the terrain file's, else the Moon
    soil: SoilChoice = DEFAULT_SOIL  # type: ignore[assignment]
    sun: SunAngles | None = None
    time: datetime | None = None  # when the run starts; UTC unless it names a zone
    latitude_deg: Annotated[float, Field(ge=-90, le=90)] | None = None  # planetocentric; else the terrain file's
    longitude_deg: Annotated[float, Field(ge=-180, le=360)] | None = None  # east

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
