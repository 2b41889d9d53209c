"""Detects an elevation file's format, by its first bytes where it can, and opens it with that format's reader."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from grouser.support.errors import InputError
from grouser.world.readers.companions import JPEG_2000, TIFF, first_bytes, sibling
from grouser.world.readers.stored import MESH_SUFFIXES, StoredGrid
from grouser.world.terrain.settings import TerrainSettings

_RAW_SUFFIXES = (".raw", ".r16")
_MARKED_SUFFIXES = (".lbl", ".tif", ".tiff", ".png", ".npy", ".cub", ".jp2")
_FORMATS = "GeoTIFF, PDS3, PDS4, ISIS, ESRI ASCII, PNG, RAW, NPY, text grids and points, OBJ, STL, PLY and GLB"

# The only GDAL drivers that are used. Others, such as VRT and WMS, follow paths and addresses in the file.
_DRIVERS = {
    "GTiff": TIFF,
    "PNG": rb"\x89PNG",
    "JP2OpenJPEG": JPEG_2000,
    "PDS": rb"(?is)(?:.{0,200}\s)?(PDS|ODL)_VERSION_ID\s*=",
    "ISIS3": rb"(?is).{0,200}Object\s*=\s*IsisCube",
    "PDS4": rb"(?s).{0,4000}<(\w+:)?Product_\w+.{0,2000}://pds\.nasa\.gov/pds4/",
}


@contextlib.contextmanager
def open_grid(settings: TerrainSettings) -> Iterator[StoredGrid]:
    """The grid in the file `settings.source`. Each reader is imported only for its own files, as some load slowly."""
    path = Path(settings.source)
    if not (head := first_bytes(path)):
        raise InputError("is empty; export or copy it again")
    if raster := _raster(path, head):
        from grouser.world.readers.rasters import open_raster

        with open_raster(*raster) as grid:
            yield grid
    else:
        yield _read_other(path, head, settings)


def _driver(head: bytes) -> str | None:
    return next((driver for driver, pattern in _DRIVERS.items() if re.match(pattern, head)), None)


def _raster(path: Path, head: bytes) -> tuple[Path, str] | None:
    """The file for GDAL to open and its driver. For bare pixels, that is the label of the same name beside them."""
    driver = _driver(head)
    if driver in (None, "JP2OpenJPEG") and path.suffix.lower() in (".img", ".dat", ".bin", ".jp2", ".cub", ".raw"):
        for suffix in (".lbl", ".xml", ".lblx"):
            if (label := sibling(path, path.stem + suffix)) and (labelled := _driver(first_bytes(label))):
                return label, labelled
    return (path, driver) if driver else None


def _read_other(path: Path, head: bytes, settings: TerrainSettings) -> StoredGrid:
    suffix = path.suffix.lower()
    if head.startswith(b"version https://git-lfs"):
        raise InputError("is a Git LFS pointer, not the data; run git lfs pull")
    if head.startswith(b"\x93NUMPY") or suffix in _RAW_SUFFIXES:
        from grouser.world.readers.arrays import read_npy, read_raw

        return read_raw(path) if suffix in _RAW_SUFFIXES else read_npy(path, settings)
    if suffix in MESH_SUFFIXES:
        from grouser.world.readers.meshes import read_mesh_grid

        return read_mesh_grid(path, settings)
    if suffix in _MARKED_SUFFIXES:
        raise InputError(f"does not begin as a {suffix} file does, so it is damaged or misnamed; copy it again")
    if head.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        raise InputError("is an archive or a workbook; unpack it, or save the sheet as CSV")
    if suffix == ".img" and not head.startswith(b"EHFA"):
        raise InputError(f"has no PDS label in it; put its label, {path.stem}.lbl or {path.stem}.xml, beside it")
    if head.lstrip().startswith(b"<") or b"\0\0\0\0" in head or head.startswith((b"\xff\xd8", b"LASF", b"EHFA")):
        raise InputError(f"is in no format that Grouser reads, or is damaged. Convert it to one of {_FORMATS}")
    from grouser.world.readers.texts import read_text_grid

    return read_text_grid(path, settings)
