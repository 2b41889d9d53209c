"""The scenario's `[world]` table."""

from typing import Annotated

from pydantic import Field

from grouser.support.settings import Settings
from grouser.world.planets import PlanetName
from grouser.world.soil import DEFAULT_SOIL, SoilChoice


class SunAngles(Settings):
    azimuth_deg: float = 135.0  # clockwise from north
    elevation_deg: Annotated[float, Field(ge=-90, le=90)] = 20.0


class WorldSettings(Settings):
    planet: PlanetName | None = None  # else the terrain file's, else the Moon
    soil: SoilChoice = DEFAULT_SOIL  # type: ignore[assignment]
    sun: SunAngles | None = None
