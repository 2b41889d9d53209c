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
    """Random craters. Their depth is 0.02 to 0.2 of their diameter, depending on age."""

    density: Annotated[float, Field(ge=0, le=0.3)] = 0.0336
    """The number of craters per m² wider than D metres is `density` / D². The default is Apollo 15's mare; 0.079 is the
    upper limit in NASA SLS-SPEC-159.
    """
    min_diameter: Annotated[float, Field(ge=0.1)] = 0.5
    """Smallest diameter in m."""
    max_diameter: Annotated[Positive, Field(le=4000)] = 30.0
    """Largest diameter in m."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_diameter >= self.max_diameter:
            raise ValueError(f"min_diameter must be under max_diameter, which is {self.max_diameter:g}")
        return self


class RockSettings(Settings):
    """Random convex rocks, about half as high as wide. They keep clear of where rovers start."""

    coverage: Annotated[float, Field(ge=0, le=0.4)] = 0.01
    """Fraction k of the ground under rocks. Those wider than D metres cover k exp(−qD), with q = 1.79 + 0.152 / k
    (Golombek and Rapp).
    """
    min_diameter: Annotated[float, Field(ge=0.01)] = 0.05
    """Smallest diameter in m."""
    max_diameter: Annotated[Positive, Field(le=8)] = 8.0
    """Largest diameter in m."""
    loose: bool | None = None
    """Let a rover dislodge a rock by pushing harder than the soil holds it. Default: `false`."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_diameter >= self.max_diameter:
            raise ValueError(f"min_diameter must be under max_diameter, which is {self.max_diameter:g}")
        return self


class HillSettings(Settings):
    """Random large-scale relief."""

    height: Annotated[NonNegative, Field(le=1000)] = 5.0
    """RMS height in m."""
    wavelength: Annotated[float, Field(ge=10, le=1e5)] = 600.0
    """Longest wavelength in m."""


class HorizonSettings(Settings):
    """A wider, coarser elevation map around the site, for shadows, images and lines of sight."""

    source: FileName
    """The elevation file, in any projection."""
    reach: Annotated[float, Field(ge=1000, le=200_000)] = 200_000.0
    """Distance in m from the origin out to which the map is used. Beyond the map's edge, the ground keeps the edge's
    altitude.
    """
    center: Point | None = None
    """The site's `[x, y]` in m from the map's middle. Default: from the georeferencing, else `[0, 0]`."""
    cell_size: tuple[CellLength, CellLength] | None = None
    """Cell size in m: one number or `[x, y]`. Default: the file's."""
    height_scale: Positive | None = None
    """Metres per stored height unit. Default: the file's."""
    height_offset: Coordinate | None = None
    """Height in m added to the map. Use 0 if it shares the site's datum. Default: fitted to meet the site."""
    units: LengthUnit | Literal["deg"] | None = None
    """Unit of the file's coordinates. Default: the file's."""
    nodata: tuple[float, ...] | None = None
    """Stored value, or list of values, that marks missing data. Default: detected."""

    @field_validator("cell_size", mode="before")
    @classmethod
    def _square(cls, size: Any) -> Any:
        return (size, size) if isinstance(size, int | float) else size

    @field_validator("nodata", mode="before")
    @classmethod
    def _listed(cls, values: Any) -> Any:
        return (values,) if isinstance(values, int | float) else values


class TerrainSettings(Settings):
    """The ground, with x east, y north and z up from the site's centre (a polar map keeps its own axes). The keys from
    `center` to `nodata` are for elevation files; of those, a Gazebo world takes only `cell_size`. For `craters`,
    `rocks`, `hills` and `soft_patches`, `true` takes the table's defaults and `false` turns it off.
    """

    source: str = "generated"
    """An elevation file, a Gazebo world or model, `"flat"`, or `"generated"` (flat with craters, rocks and roughness).
    """
    generator: Annotated[int, Field(ge=1, le=1)] = 1
    """Version of the random terrain generator, saved with each run so that a seed keeps its terrain."""
    slope_deg: Annotated[float, Field(ge=-60, le=60)] = 0.0
    """Slope of `"flat"` terrain, rising toward +x."""
    size: tuple[Positive, Positive] | None = None
    """Site size in m: one number or `[x, y]`. Leaving it ends the run as `out_of_bounds`. Without it, a very large
    raster is cropped to 2,000 × 2,000 cells. Default: the file's, else unbounded.
    """
    center: Point | None = None
    """The site's centre, as `[x, y]` in m from the file's middle. Give only one of the three `center` keys. Default:
    `[0, 0]`.
    """
    center_map: tuple[float, float] | None = None
    """The site's centre in the file's own coordinates, such as easting and northing."""
    center_deg: tuple[Latitude, Longitude] | None = None
    """The site's centre as `[latitude, east longitude]`."""
    cell_size: tuple[CellLength, CellLength] | None = None
    """Cell size in m: one number or `[x, y]`. For meshes and point clouds, the sampling interval. Default: the file's.
    """
    height_scale: Positive | None = None
    """Metres per stored height unit. Default: the file's, else 1."""
    height_offset: Coordinate | None = None
    """Height in m added everywhere. Default: 0."""
    units: LengthUnit | Literal["deg"] | None = None
    """Unit of the file's coordinates, and of heights that state none. Default: the file's, else `"m"`."""
    up: UpAxis | None = None
    """Up axis of a mesh or point cloud. Default: detected."""
    ceiling: Coordinate | None = None
    """Height in m above which a mesh or point cloud is ignored, to remove a roof."""
    columns: tuple[int | str, int | str, int | str] | None = None
    """Columns of a text file that hold x, y and z, by name or counted from 1. Default: found by name, else the first
    three.
    """
    nodata: tuple[float, ...] | None = None
    """Stored value, or list of values, that marks missing data. `[]` turns off the detection of untagged values.
    Default: detected.
    """
    ground: tuple[str, ...] | None = None
    """The Gazebo models, links or collisions that become soil, such as `["yard", "hill::link"]`. `[]` selects none.
    Default: detected.
    """
    smooth_terraces: bool = True
    """Smooth the steps left by quantised heights, by at most half a step. Use `false` for real stairs."""
    craters: CraterSettings | None = None
    """Random craters. Default: on for `"generated"`."""
    rocks: RockSettings | None = None
    """Random rocks. Default: on for `"generated"`."""
    roughness: Annotated[float, Field(ge=0, le=0.3)] | None = None
    """RMS height difference in m over 1 m. Wavelengths are 0.25 to 8 m, with an assumed Hurst exponent of 0.8. Default:
    0.01 for `"generated"`, else 0.
    """
    hills: HillSettings | None = None
    """Random hills."""
    soft_patches: SoftPatchSettings | None = None
    """Random patches of loose soil."""
    image: FileName | None = None
    """An orthoimage (GeoTIFF, PNG, JPEG or JPEG 2000) to drape over the ground. Colour sets the albedo; grey modulates
    the soil's own.
    """
    image_size: tuple[Positive, Positive] | None = None
    """Size of `image` in m, centred on the origin with its top toward +y. Default: from its georeferencing, else the
    terrain's extent.
    """
    horizon: HorizonSettings | None = None
    """A map of the distant ground, or just its file name."""
    ruts: bool = True
    """Let wheels and other links move the soil. With `false`, wheels still sink but leave no tracks, and other links
    meet rigid ground.
    """
    place: Annotated[tuple[PlacedSettings, ...], Field(max_length=2000)] = ()
    """Individually placed features."""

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
