"""The scenario's `terrain.soft_patches`: discs of a loose soil, which the seed scatters over an area."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, field_validator, model_validator

from grouser.support.settings import Point, Settings
from grouser.world.soil import SoilChoice
from grouser.world.terrain.placed import Length, PlacedSettings

MAX_PATCHES = 200
#: Assumed: the lunar soil with no cohesion, little friction and a quarter of its bearing strength.
_LOOSE_SOIL = {"kphi": 200e3, "cohesion": 0, "friction_angle_deg": 20, "repose_angle_deg": 30}


class SoftPatchSettings(Settings):
    """Discs of loose soil, scattered over a rectangle. Any under a rover's start are left out."""

    count: Annotated[int, Field(ge=0, le=MAX_PATCHES)] = 12
    """Number of discs."""
    diameter: tuple[Length, Length] = (4.0, 10.0)
    """Disc diameter in m: one number or `[min, max]`."""
    center: Point = (0.0, 0.0)
    """The rectangle's centre in m."""
    size: tuple[Length, Length] = (100.0, 100.0)
    """The rectangle's size in m: one number or `[x, y]`."""
    soil: SoilChoice = _LOOSE_SOIL  # type: ignore[assignment]
    """The discs' soil. The assumed default has `kphi` 200e3, no cohesion, a 20° friction angle and a 30° angle of
    repose. Default: loose lunar soil.
    """

    @field_validator("diameter", "size", mode="before")
    @classmethod
    def _both(cls, length: Any) -> Any:
        return (length, length) if isinstance(length, int | float) else length

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.diameter[0] > self.diameter[1]:
            raise ValueError("diameter is the least and then the most; swap them")
        return self

    def scattered(self, seed: int, clearing: ArrayLike) -> list[PlacedSettings]:
        """One that would reach into a disc of `clearing` (x, y, radius) is left out."""
        draws = np.random.default_rng([seed, 23]).random((self.count, 3))
        places = self.center + (draws[:, :2] - 0.5) * self.size
        diameters, discs = np.interp(draws[:, 2], (0, 1), self.diameter), np.reshape(clearing, (-1, 3))
        return [
            PlacedSettings.model_construct(kind="soil", position=(x, y), diameter=diameter, soil=self.soil)
            for (x, y), diameter in zip(places.tolist(), diameters.tolist(), strict=True)
            if np.all(np.hypot(discs[:, 0] - x, discs[:, 1] - y) > discs[:, 2] + diameter / 2)
        ]
