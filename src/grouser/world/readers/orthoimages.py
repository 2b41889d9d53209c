"""Reads `terrain.image`, and resamples it along the world's axes. One that cannot be used is named and left out."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Resampling
from rasterio.errors import CRSError, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.pictures import MAX_PIXELS
from grouser.world.readers.companions import require_plain_sidecars
from grouser.world.readers.georeference import Georeference
from grouser.world.readers.rasters import GDAL_OPTIONS
from grouser.world.terrain.orthoimage import Orthoimage
from grouser.world.terrain.settings import TerrainSettings

LONGEST_SIDE = 4096  # texels that are kept
_MAX_TIFF_PIXELS = 1_000_000_000  # of the part that a site takes
_DRIVERS = ["GTiff", "PNG", "JPEG", "JP2OpenJPEG"]
_NODES = 129  # along each side of the grid of places that is projected; those between are interpolated


class SiteMap(NamedTuple):
    """How a site lies in its elevation file."""

    size: tuple[float, float]
    pixels_at: Callable[[Floats, Floats], Floats]
    georef: Georeference
    crs: str | None
    has_coordinates: bool


class _UnusableError(Exception):
    pass


def read_orthoimage(settings: TerrainSettings, site: SiteMap | None, notes: list[str]) -> Orthoimage | None:
    path = Path(str(settings.image))
    try:
        require_plain_sidecars(path)
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.Env(**GDAL_OPTIONS, GDAL_ERROR_ON_LIBJPEG_WARNING=True),
            DatasetReader(path.absolute(), driver=_DRIVERS) as file,
        ):
            size, pixels, how = _place(file, settings, site)
            image, shrink = _resampled(file, size, pixels)
    except (RasterioError, CRSError, UnicodeDecodeError, TypeError):
        notes.append(
            f"terrain.image: {path.name} is left out: it is damaged, or is not a TIFF, PNG, JPEG or JPEG 2000."
        )
    except _UnusableError as error:
        notes.append(f"terrain.image: {path.name} is left out: {error}.")
    else:
        coarser = f", {shrink:.2g} times coarser than the file" if shrink > 1.2 else ""
        share = f"{100 * image.covered.mean():.0f} % of {size[0]:,.6g} x {size[1]:,.6g} m"
        notes.append(f"{path.name} is placed {how}. It covers {share}, with texels of {image.texel:.3g} m{coarser}.")
        return image
    return None


def _place(
    file: DatasetReader, settings: TerrainSettings, site: SiteMap | None
) -> tuple[tuple[float, float], Floats, str]:
    """The size of the ground that it is for, its pixels [row, column, xy] at a grid of places there, and how so."""
    across, down = np.meshgrid(*[np.linspace(0, 1, _NODES)] * 2)
    is_placed, whole = not file.transform.is_identity, np.array([file.width, file.height])
    if settings.image_size or not site:
        in_metres = is_placed and not (file.crs and file.crs.is_geographic)
        if not (size := settings.image_size or (tuple(whole * file.res) if in_metres else settings.size)):
            raise InputError("terrain.image_size: is missing; give the picture's width and height in metres")
        return (float(size[0]), float(size[1])), np.dstack([across, down]) * whole, "about the origin"
    places = site.georef.to_map(site.pixels_at((across - 0.5) * site.size[0], (0.5 - down) * site.size[1]))
    if not (is_placed and site.has_coordinates):
        (west, south), (east, north) = np.sort(site.georef.to_map(np.outer((0, 1), site.georef.shape[::-1])), axis=0)
        return (
            site.size,
            (places - (west, north)) / (east - west, south - north) * whole,
            "over the whole elevation file",
        )
    x, y = np.moveaxis(places, -1, 0)
    if file.crs and site.crs and file.crs != rasterio.CRS.from_user_input(site.crs):
        from pyproj import Transformer
        from pyproj.exceptions import ProjError

        try:
            x, y = Transformer.from_crs(site.crs, file.crs.to_wkt(), always_xy=True).transform(x, y)
        except ProjError:
            raise _UnusableError(
                "its map is of another body than the terrain's; terrain.image_size overrides it"
            ) from None
    return site.size, np.dstack(~file.transform * (x, y)), "by its own coordinates"


def _resampled(file: DatasetReader, size: tuple[float, float], pixels: Floats) -> tuple[Orthoimage, float]:
    whole = file.width, file.height
    low, high = (
        np.clip(np.floor(pixels.min(axis=(0, 1))), 0, whole),
        np.clip(np.ceil(pixels.max(axis=(0, 1))), 0, whole),
    )
    if not (high > low).all():
        raise _UnusableError("it lies off the site; terrain.image_size lays it about the origin instead")
    count, limit = ((high - low).prod(), _MAX_TIFF_PIXELS) if file.driver == "GTiff" else (np.prod(whole), MAX_PIXELS)
    if count > limit:
        raise _UnusableError(
            f"it has {count / 1e6:,.0f} million pixels, and the limit is {limit / 1e6:,.0f}; shrink it"
        )
    sides = np.linalg.norm([pixels[0, -1] - pixels[0, 0], pixels[-1, 0] - pixels[0, 0]], axis=1)
    shrink = max(float(sides.max()) / LONGEST_SIDE, 1.0)
    shape, window = np.maximum(np.round((high - low) / shrink), 1).astype(int), Window(*low, *(high - low))
    values, valid = _read(file, window, (shape[1], shape[0]))
    columns, rows = (
        (np.arange(n, dtype=np.float32) + 0.5) * (_NODES - 1) / n for n in np.maximum(np.round(sides / shrink), 2)
    )
    places = _between(_between((pixels - low) * shape / (high - low) - 0.5, rows).swapaxes(0, 1), columns).swapaxes(
        0, 1
    )
    u, v = np.ascontiguousarray(np.moveaxis(places, -1, 0))
    covered = cv2.remap(valid.view(np.uint8), u, v, cv2.INTER_NEAREST) > 0
    if not covered.any():
        raise _UnusableError("it has no pixels on the site")
    planes = [cv2.remap(plane, u, v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for plane in values]
    return Orthoimage(np.dstack(planes).astype(np.float16), covered, size), shrink


def _between(nodes: Array, places: Array) -> Array:
    """Linear interpolation along the first axis."""
    nodes, before = nodes.astype(np.float32), places.astype(int)
    return nodes[before] + (places - before).astype(np.float32)[:, None, None] * (nodes[before + 1] - nodes[before])


def _read(file: DatasetReader, window: Window, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Linear values [channel, row, column], and where there are any. Bytes, and whole colours, are as in a photo."""
    is_palette = file.colorinterp[0] == ColorInterp.palette
    bands = [1, 2, 3] if file.count >= 3 else [1]
    way = Resampling.nearest if is_palette else Resampling.average
    stored = file.read(bands, window=window, out_shape=(len(bands), *shape), resampling=way, masked=True)
    valid, values = ~np.ma.getmaskarray(stored).all(axis=0) & np.isfinite(stored.data).all(axis=0), stored.data
    if is_palette:
        colors = file.colormap(1)
        values = np.moveaxis(np.array([colors[index][:3] for index in sorted(colors)], np.uint8)[values[0]], -1, 0)
    if len(values) == 3 and (values == values[0]).all():
        values = values[:1]
    linear = np.where(valid, values, 0).astype(np.float32).clip(0)
    if values.dtype == np.uint8 or (len(values) == 3 and values.dtype.kind != "f"):
        linear = (linear / np.iinfo(values.dtype).max) ** np.float32(2.2)
    if not linear.any():
        raise _UnusableError("it is black on the whole site")
    mean = linear[:, valid].mean(axis=1)[:, None, None]
    return np.where(valid, linear, mean).clip(0, 8 * mean.max()) / (mean if len(linear) == 1 else 1), valid
