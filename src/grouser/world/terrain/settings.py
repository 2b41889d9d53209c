"""The scenario's `[terrain]` table."""

from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from grouser.rovers.importing import existing_model, is_model_folder, is_sdf_name
from grouser.support.errors import unknown_name
from grouser.support.settings import (
    Coordinate,
    FileName,
    NonNegative,
    Point,
    Positive,
    Settings,
    fold_key,
    locate,
)
from grouser.world.terrain.placed import PlacedSettings
from grouser.world.terrain.soft_patches import SoftPatchSettings
from grouser.world.terrain.units import LengthUnit, UpAxis

SYNTHETIC_SOURCES = ("generated", "flat")
GENERATED_ROUGHNESS = 0.01
_CENTERS = ("center", "center_map", "center_deg")
_FILE_KEYS = (*_CENTERS, "cell_size", "height_scale", "height_offset", "units", "up", "ceiling", "columns", "nodata")

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=360)]  # east
CellLength = Annotated[float, Field(ge=1e-4, le=1e6)]


class CraterSettings(Settings):
    density: Annotated[float, Field(ge=0, le=0.3)] = 0.0336  # N(≥ D) = density / D² per m²; Apollo 15's mare
    min_diameter: Annotated[float, Field(ge=0.1)] = 0.5
    max_diameter: Annotated[Positive, Field(le=4000)] = 30.0

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_diameter >= self.max_diameter:
            raise ValueError(f"min_diameter must be under max_diameter, which is {self.max_diameter:g}")
        return self


class RockSettings(Settings):
    coverage: Annotated[float, Field(ge=0, le=0.4)] = 0.01  # Golombek's k: the share of the ground under rocks
    min_diameter: Annotated[float, Field(ge=0.01)] = 0.05
    max_diameter: Annotated[Positive, Field(le=8)] = 8.0
    loose: bool | None = None  # whether a rover can kick or roll one that is light and shallow enough

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_diameter >= self.max_diameter:
            raise ValueError(f"min_diameter must be under max_diameter, which is {self.max_diameter:g}")
        return self


class HillSettings(Settings):
    height: Annotated[NonNegative, Field(le=1000)] = 5.0  # RMS
    wavelength: Annotated[float, Field(ge=10, le=1e5)] = 600.0


class HorizonSettings(Settings):
    """A wider, coarser map of the ground round the site. The keys that it shares with `[terrain]` mean the same."""

    source: FileName
    reach: Annotated[float, Field(ge=1000, le=200_000)] = 200_000.0  # m from the origin
    center: Point | None = None  # of the site, in metres from the map's middle, in place of its georeference
    cell_size: tuple[CellLength, CellLength] | None = None
    height_scale: Positive | None = None
    height_offset: Coordinate | None = None  # in place of the one that makes it meet the site
    units: LengthUnit | Literal["deg"] | None = None
    nodata: tuple[float, ...] | None = None

    @field_validator("cell_size", mode="before")
    @classmethod
    def _square(cls, size: Any) -> Any:
        return (size, size) if isinstance(size, int | float) else size

    @field_validator("nodata", mode="before")
    @classmethod
    def _listed(cls, values: Any) -> Any:
        return (values,) if isinstance(values, int | float) else values


class TerrainSettings(Settings):
    source: str = "generated"  # or "flat", an elevation file, or a Gazebo world or model
    generator: Annotated[int, Field(ge=1, le=1)] = 1  # the version of the seeded detail, kept with each run
    slope_deg: Annotated[float, Field(ge=-60, le=60)] = 0.0
    size: tuple[Positive, Positive] | None = None
    center: Point | None = None  # of the site, in metres east and north of the file's middle
    center_map: tuple[float, float] | None = None  # the same in the file's own coordinates
    center_deg: tuple[Latitude, Longitude] | None = None
    cell_size: tuple[CellLength, CellLength] | None = None
    height_scale: Positive | None = None  # metres per stored unit
    height_offset: Coordinate | None = None  # metres added to every height
    units: LengthUnit | Literal["deg"] | None = None  # of the file's coordinates
    up: UpAxis | None = None  # of a mesh or of points
    ceiling: Coordinate | None = None  # the height above which a mesh or points are left out
    columns: tuple[int | str, int | str, int | str] | None = None  # that hold x, y and z: names, or numbers from 1
    nodata: tuple[float, ...] | None = None  # the stored values that mark voids, in place of a search for them
    ground: tuple[str, ...] | None = None  # the models, links or collisions of a Gazebo world that become soil
    smooth_terraces: bool = True
    craters: CraterSettings | None = None
    rocks: RockSettings | None = None
    roughness: Annotated[float, Field(ge=0, le=0.3)] | None = None
    hills: HillSettings | None = None
    soft_patches: SoftPatchSettings | None = None
    image: FileName | None = None  # an orthoimage to drape on the ground
    image_size: tuple[Positive, Positive] | None = None  # in metres about the origin, in place of its own place
    horizon: HorizonSettings | None = None  # or only its file's name
    ruts: bool = True
    place: Annotated[tuple[PlacedSettings, ...], Field(max_length=2000)] = ()

    @property
    def from_file(self) -> bool:
        return self.source not in SYNTHETIC_SOURCES

    @property
    def from_sdf(self) -> bool:
        return is_sdf_name(self.source)

    @field_validator("source")
    @classmethod
    def _find_source(cls, source: str, info: ValidationInfo) -> str:
        if fold_key(source) in SYNTHETIC_SOURCES:
            return fold_key(source)
        if not PurePath(source).suffix and not (
            locate(source, info).is_file() or is_model_folder(locate(source, info))
        ):
            raise ValueError(unknown_name("source", source, SYNTHETIC_SOURCES) + " (or name an elevation file)")
        return existing_model(source, info)

    @field_validator("size", "cell_size", "image_size", mode="before")
    @classmethod
    def _square(cls, size: Any) -> Any:
        return (size, size) if isinstance(size, int | float) else size

    @field_validator("nodata", "ground", mode="before")
    @classmethod
    def _listed(cls, values: Any) -> Any:
        return (values,) if isinstance(values, int | float | str) else values

    @field_validator("horizon", mode="before")
    @classmethod
    def _named(cls, horizon: Any) -> Any:
        return {"source": horizon} if isinstance(horizon, str) else None if horizon is False else horizon

    @field_validator("soft_patches", mode="before")
    @classmethod
    def _switch_patches(cls, table: Any) -> Any:
        return {} if table is True else None if table is False else table

    @field_validator("craters", "rocks", "hills", mode="before")
    @classmethod
    def _switch(cls, table: Any, info: ValidationInfo) -> Any:
        """`true` asks for the default figures, and `false` for none."""
        amount = {"craters": "density", "rocks": "coverage", "hills": "height"}[str(info.field_name)]
        return {} if table is True else {amount: 0} if table is False else table

    @model_validator(mode="after")
    def _fit_source(self) -> Self:
        if self.slope_deg and self.source != "flat":
            raise ValueError('slope_deg is for source = "flat" only; set that, or remove slope_deg')
        if self.image_size and not self.image:
            raise ValueError("image_size is for an image; name one, or remove image_size")
        given = [key for key in _FILE_KEYS if getattr(self, key) is not None]
        if given and not self.from_file:
            raise ValueError(f"{given[0]} is for an elevation file only; name one as source, or remove {given[0]}")
        if self.from_sdf and (unfit := [key for key in given if key != "cell_size"]):
            raise ValueError(
                f"{unfit[0]} is for an elevation file, and a Gazebo world places its own ground; remove it"
            )
        if self.ground is not None and not self.from_sdf:
            raise ValueError("ground is for a Gazebo world only; name one as source, or remove ground")
        if len(set(given).intersection(_CENTERS)) > 1:
            raise ValueError("give only one of center, center_map and center_deg")
        return self

    def with_defaults(self) -> Self:
        """The same terrain with the detail that "generated" has by default spelled out."""
        if self.source != "generated":
            return self
        defaults = {"craters": CraterSettings(), "rocks": RockSettings(), "roughness": GENERATED_ROUGHNESS}
        return self.model_copy(update={key: value for key, value in defaults.items() if getattr(self, key) is None})
