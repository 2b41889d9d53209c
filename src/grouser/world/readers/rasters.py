"""GeoTIFF, PDS3, PDS4, ISIS, JPEG 2000 and PNG, through GDAL, a window at a time."""

import contextlib
import functools
import math
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader
from rasterio.windows import Window

from grouser.support.arrays import Array
from grouser.support.errors import InputError
from grouser.world.planets import PLANETS
from grouser.world.readers.companions import require_plain_sidecars
from grouser.world.readers.crosscheck import cross_check
from grouser.world.readers.labels import PdsLabel, read_label
from grouser.world.readers.stored import StoredGrid, as_floats
from grouser.world.terrain.units import unit_named

_NAMES = {"GTiff": "GeoTIFF", "PDS": "PDS3", "ISIS3": "ISIS cube", "JP2OpenJPEG": "JPEG 2000"}
_MAX_BLOCK_CELLS = 50_000_000
GDAL_OPTIONS = {
    "GDAL_CACHEMAX": 32_000_000,  # bytes; the default is a twentieth of the machine's memory
    "GDAL_ONE_BIG_READ": "NO",  # that path reads zeros, without a word, past the end of a raw file
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # and this one does not check the image's data
}


@contextlib.contextmanager
def open_raster(path: Path, driver: str) -> Iterator[StoredGrid]:
    label = read_label(path, driver)
    require_plain_sidecars(path)
    try:
        with warnings.catch_warnings(), rasterio.Env(**GDAL_OPTIONS):
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(path.absolute(), driver=driver) as file:
                _check_whole(file, path)
                yield _describe(file, label)
    except (RasterioError, CRSError, UnicodeDecodeError) as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        raise InputError(f"is damaged or cut short; download or copy it again. GDAL says: {cause}") from None


def _check_whole(file: DatasetReader, path: Path) -> None:
    """Find a file that is cut short at once, even if the site lies in the part that arrived."""
    if not file.count or "complex" in file.dtypes[0]:
        raise InputError("holds no grid of heights")
    if math.prod(file.block_shapes[0]) > _MAX_BLOCK_CELLS:
        raise InputError(
            f"is stored in blocks over the limit of {_MAX_BLOCK_CELLS:,} cells; tile it with "
            "gdal_translate -co TILED=YES"
        )
    if file.driver == "PNG":
        with path.open("rb") as stream:
            stream.seek(max(0, path.stat().st_size - 4096))
            if b"IEND" not in stream.read():
                raise InputError("is cut short: the image has no end; download or copy it again")
    else:
        file.read(1, window=Window(file.width - 1, file.height - 1, 1, 1))


def _describe(file: DatasetReader, label: PdsLabel) -> StoredGrid:
    name = _NAMES.get(file.driver, file.driver)
    grid = StoredGrid(name, file.shape, functools.partial(_read, file, label.tags_voids))
    grid.scale, grid.offset = file.scales[0] or 1.0, file.offsets[0]
    grid.planet = planet.name if (planet := PLANETS.get(label.target.strip().lower())) else None
    grid.axis_ratio = label.axis_ratio
    if not file.transform.is_identity:
        grid.transform, grid.crs = np.reshape(file.transform[:6], (2, 3)), _crs(file, label)
        cross_check(grid, label)
    if label.degrees:
        grid.transform, grid.crs = label.degrees[0], f"+proj=longlat +R={label.degrees[1]}"
    if unit := label.unit or file.units[0]:
        grid.height_unit = unit_named(unit)
        if not grid.height_unit:
            grid.notes.append(f"The file's unit, {unit[:40]!r}, is no known length; check that it holds heights.")
    picture = file.driver == "PNG" or file.dtypes[0] == "uint8" or (file.dtypes[0] == "uint16" and not grid.crs)
    if picture and grid.scale == 1 and not grid.height_unit:
        grid.levels = int(np.iinfo(file.dtypes[0]).max)
    if file.count > 1 and not _is_rgb(file) and ColorInterp.alpha not in file.colorinterp:
        grid.notes.append(f"The file has {file.count} bands; the first is taken as the heights.")
    return grid


def _crs(file: DatasetReader, label: PdsLabel) -> str | None:
    crs = file.crs
    if crs and label.meridian is not None and crs.is_projected:
        crs = CRS.from_dict(crs.to_dict() | {"lon_0": label.meridian})
    return crs.to_wkt() if crs else None


def _is_rgb(file: DatasetReader) -> bool:
    return file.count >= 3 and file.colorinterp[0] == ColorInterp.red


def _read(file: DatasetReader, tags_voids: bool, rows: slice, columns: slice) -> Array:
    """Always at full resolution: a file's overviews may be at any path or address, and are never asked for."""
    window = Window.from_slices(rows, columns, *file.shape)
    stored = file.read([1, 2, 3] if _is_rgb(file) else [1], window=window)
    if file.colorinterp[0] == ColorInterp.palette and file.driver == "PNG":
        palette = file.colormap(1)
        stored = np.array([palette.get(index, (0, 0, 0))[:3] for index in range(256)], np.uint8).T[:, stored[0]]
    if any((band != stored[0]).any() for band in stored[1:]):
        raise InputError("is a colour picture, not a height map; export the heights as grey levels or as a GeoTIFF")
    values = as_floats(stored[0])
    if tags_voids and MaskFlags.all_valid not in file.mask_flag_enums[0]:
        values[file.read_masks(1, window=window) == 0] = np.nan
    return values
