"""Checks PDS3, PDS4 and ISIS labels for the faults that GDAL passes over, and reads what it leaves out."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.readers.companions import data_file, first_bytes, require_image, require_size

_MAX_LABEL_BYTES = 2_000_000
_STATEMENT = re.compile(r'([\^\w:]+)\s*=\s*("[^"]*"|\([^)]*\)|\{[^}]*\}|[^\s<]+(?:[ \t]*<[^>]*>)?)|/\*.*?\*/', re.S)
_POINTER = re.compile(
    r"""\(?\s*(?:["']?(?P<name>[^"',()]*[^\d\s"',()>][^"',()<>]*?)["']?)??[\s,]*"""
    r"(?:(?P<start>\d+)\s*(?P<bytes><BYTES?>)?)?\s*\)?",
    re.I,
)


class LatLonBounds(NamedTuple):
    """In degrees, with longitudes east."""

    west: float
    east: float
    south: float
    north: float

    @property
    def width(self) -> float:
        return (self.east - self.west) % 360 or 360.0


@dataclass(frozen=True)
class PdsLabel:
    unit: str = ""  # of the heights, as written
    target: str = ""
    tags_voids: bool = True  # GDAL makes up a void value for a PDS3 image that has none
    #: The transform to degrees and the body's radius, for a cylindrical map whose label gives its exact bounds.
    degrees: tuple[Floats, float] | None = None
    #: The projection's central longitude in degrees east, if the label counts west. GDAL takes its figure as east.
    meridian: float | None = None
    #: The polar over the equatorial radius, if the label says that the map's latitudes are planetographic.
    axis_ratio: float = 1.0
    # What the label says a second time, beside the projection's scale and offsets that GDAL reads.
    bounds: LatLonBounds | None = None
    per_degree: float = math.nan  # pixels
    has_scale: bool = True  # without one, GDAL takes the cells to be 1 m, and the first row south
    is_cylindrical: bool = False
    is_oblate: bool = False


class _Statements:
    """The KEY = VALUE pairs of a PDS3 or ISIS label, each with the name of the innermost object that holds it."""

    def __init__(self, path: Path) -> None:
        text = first_bytes(path, _MAX_LABEL_BYTES).decode("latin-1").partition("\0")[0]
        unquoted = re.sub(r'"[^"]*"', lambda match: "_" * len(match[0]), text)
        end = re.search(r"^\s*END\b(?!\s*=)", unquoted, re.I | re.M)
        self.length = end.end() if end else 0
        self.pairs: list[tuple[str, str, str]] = []
        owner = ""
        for key, value in _STATEMENT.findall(text[: self.length or None]):
            owner = value.upper() if key.upper() == "OBJECT" else owner
            self.pairs.append((owner, key.upper(), value))

    def all(self, key: str, owner: str | None = None) -> list[str]:
        return [value for holder, name, value in self.pairs if name == key and owner in (None, holder)]

    def text(self, key: str, owner: str | None = None) -> str:
        return next(iter(self.all(key, owner)), "").strip("\"' ")

    def number(self, key: str, owner: str | None = None) -> float:
        return _number(self.text(key, owner))

    def first_number(self, *keys: str) -> float:
        return next(filter(math.isfinite, map(self.number, keys)), math.nan)


def _number(text: str) -> float:
    match = re.match(r"\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", text, re.I)
    return float(match[0]) if match else np.nan


def read_label(path: Path, driver: str) -> PdsLabel:
    """What a label adds to GDAL's reading of it. Other formats have an empty one."""
    reader = {"PDS": _pds3, "PDS4": _pds4, "ISIS3": _isis}.get(driver)
    return reader(path) if reader else PdsLabel()


def _pds3(path: Path) -> PdsLabel:
    label = _Statements(path)
    compressed = label.all("FILE_NAME", "COMPRESSED_FILE")
    for name in compressed:
        require_image(data_file(path, name.strip("\"' ")))
    if not compressed:
        _check_pixels(path, label)
    unit = label.text("UNIT", "IMAGE") or "".join(re.findall("<(.*)>", label.text("OFFSET", "IMAGE")))
    tags_voids = any(re.search("MISSING|NULL", key) for _, key, _ in label.pairs)
    meridian = _meridian(label, "POSITIVE_LONGITUDE_DIRECTION", "CENTER_LONGITUDE")
    direction = label.text("POSITIVE_LONGITUDE_DIRECTION")
    west, east = ("MAXIMUM", "MINIMUM") if "WEST" in direction.upper() else ("MINIMUM", "MAXIMUM")
    sides = [
        label.first_number("WESTERNMOST_LONGITUDE", f"{west}_LONGITUDE", "UPPER_LEFT_LONGITUDE"),
        label.first_number("EASTERNMOST_LONGITUDE", f"{east}_LONGITUDE", "LOWER_RIGHT_LONGITUDE"),
        label.first_number("MINIMUM_LATITUDE", "LOWER_RIGHT_LATITUDE"),
        label.first_number("MAXIMUM_LATITUDE", "UPPER_LEFT_LATITUDE"),
    ]
    mapping = _mapping(
        label.text("MAP_PROJECTION_TYPE"),
        label.text("PROJECTION_LATITUDE_TYPE") or label.text("COORDINATE_SYSTEM_NAME"),
        label.number("C_AXIS_RADIUS") / (label.number("A_AXIS_RADIUS") or np.nan),
        direction,
        sides,
        label.number("MAP_RESOLUTION"),
    )
    mapping["has_scale"] = math.isfinite(label.number("MAP_SCALE"))
    if not (mapping["is_cylindrical"] or label.all("MINIMUM_LATITUDE")):
        mapping["bounds"] = None  # on other projections, two corners do not bound a map
    return PdsLabel(unit, label.text("TARGET_NAME"), tags_voids, _cylindrical_bounds(label), meridian, **mapping)


def _mapping(
    projection: str, latitude_type: str, axis_ratio: float, direction: str, sides: list[float], per_degree: float
) -> dict[str, Any]:
    """The fields of a `PdsLabel` that all three formats have. `sides` are west, east, south and north, as written."""
    sign, is_oblate = -1 if "WEST" in direction.upper() else 1, 0.9 < axis_ratio < 1
    latitudes = sides[2:] if np.isfinite(sides[2:]).all() else (-90.0, 90.0)
    return {
        "axis_ratio": axis_ratio if is_oblate and "GRAPHIC" in latitude_type.upper() else 1.0,
        "bounds": LatLonBounds(sign * sides[0], sign * sides[1], *latitudes) if np.isfinite(sides[:2]).all() else None,
        "per_degree": per_degree,
        "is_cylindrical": bool(re.fullmatch("SIMPLE.?CYLINDRICAL|EQUIRECTANGULAR", projection.strip(), re.I)),
        "is_oblate": is_oblate,
    }


def _meridian(label: _Statements, direction: str, center: str) -> float | None:
    west = label.number(center)
    return -west if "WEST" in label.text(direction).upper() and np.isfinite(west) else None


def _check_pixels(path: Path, label: _Statements) -> None:
    """Make sure that the one ^IMAGE pointer leads to all the pixels, and not into the label."""
    pointers = list(dict.fromkeys(label.all("^IMAGE")))
    if len(pointers) > 1:
        rows = "; it also has only one row" if label.number("LINES", "IMAGE") == 1 else ""
        raise InputError(
            f"the label has {len(pointers)} ^IMAGE pointers that disagree ({' and '.join(pointers)[:120]}), so its "
            f"own text could be taken for pixels{rows}. Use the original product with its own label"
        )
    if not label.length:
        raise InputError("the label has no END, so it is cut short; download or copy it again")
    if not pointers or not (pointer := _POINTER.fullmatch(pointers[0][:300])):
        raise InputError("the label has no ^IMAGE pointer that can be read, so it describes no elevation grid")
    if (pointer["name"] and '"' not in pointers[0]) or pointer["bytes"] not in (None, "<BYTES>"):
        # GDAL would take the first for an attached label, and the second for a count of records.
        raise InputError(f"^IMAGE = {pointers[0]} is malformed; a name needs double quotes, and <BYTES> capitals")
    data = data_file(path, pointer["name"].strip()) if pointer["name"] else path
    skipped = int(pointer["start"] or 1) - 1
    start = skipped if pointer["bytes"] or not skipped else skipped * label.number("RECORD_BYTES")
    if data == path and start < label.length:
        raise InputError(f"^IMAGE = {pointers[0]} points into the label, whose text is not pixels; correct the pointer")
    bits = np.prod([label.number(key, "IMAGE") for key in ("LINES", "LINE_SAMPLES", "SAMPLE_BITS")])
    if not np.isfinite(start + bits):
        raise InputError("the label lacks RECORD_BYTES, LINES, LINE_SAMPLES or SAMPLE_BITS; use the original label")
    require_size(data, int(start + bits / 8))


def _cylindrical_bounds(label: _Statements) -> tuple[Floats, float] | None:
    """The transform to degrees, and the radius. It uses the bounds, which are exact, unlike scale and offsets."""
    keys = ("MAXIMUM_LATITUDE", "MINIMUM_LATITUDE", "WESTERNMOST_LONGITUDE", "MAP_RESOLUTION", "A_AXIS_RADIUS")
    north, south, west, per_degree, radius_km = map(label.number, keys)
    cylindrical = re.fullmatch("SIMPLE.CYLINDRICAL", label.text("MAP_PROJECTION_TYPE"), re.I)
    west = -west if label.text("POSITIVE_LONGITUDE_DIRECTION").upper() == "WEST" else west
    whole = abs((north - south) * per_degree - label.number("LINES", "IMAGE")) < 0.01
    width = abs(label.number("EASTERNMOST_LONGITUDE") - label.number("WESTERNMOST_LONGITUDE"))
    widths = np.array([width, 360 - width]) * per_degree  # the second is of a map across the meridian
    cropped = (np.abs(widths - label.number("LINE_SAMPLES", "IMAGE")) > 1.01).all()
    if cropped or not (cylindrical and whole and np.isfinite(west) and per_degree > 0 and 0 < radius_km < 1e5):
        return None
    return np.array([[1 / per_degree, 0, west], [0, -1 / per_degree, north]]), 1000 * radius_km


def _isis(path: Path) -> PdsLabel:
    label = _Statements(path)
    for name in label.all("^CORE"):
        data = data_file(path, name.strip("\"' "))
        if "GEOTIFF" in "".join(label.all("FORMAT")).upper():
            require_image(data)
    direction = label.text("LONGITUDEDIRECTION")
    west, east = ("MAXIMUM", "MINIMUM") if "WEST" in direction.upper() else ("MINIMUM", "MAXIMUM")
    sides = (f"{west}LONGITUDE", f"{east}LONGITUDE", "MINIMUMLATITUDE", "MAXIMUMLATITUDE")
    mapping = _mapping(
        label.text("PROJECTIONNAME"),
        label.text("LATITUDETYPE"),
        label.number("POLARRADIUS") / (label.number("EQUATORIALRADIUS") or np.nan),
        direction,
        [label.number(side) for side in sides],
        label.number("SCALE"),
    )
    meridian = _meridian(label, "LONGITUDEDIRECTION", "CENTERLONGITUDE")
    return PdsLabel(target=label.text("TARGETNAME"), meridian=meridian, **mapping)


def _pds4(path: Path) -> PdsLabel:
    try:
        root = ElementTree.fromstring(first_bytes(path, _MAX_LABEL_BYTES))
    except ElementTree.ParseError as error:
        raise InputError(f"the label is damaged or cut short ({error}); download or copy it again") from None
    for area in root.iterfind("{*}*"):
        holds_array = any("Array" in part.tag for part in area)
        for name in area.iterfind("{*}File/{*}file_name") if holds_array else ():
            data = data_file(path, (name.text or "").strip())
            if any("TIFF" in (standard.text or "") for standard in area.iterfind(".//{*}parsing_standard_id")):
                require_image(data)

    def text(*tags: str) -> str:
        """The text of the first of those elements that the label has."""
        return next(filter(None, (root.findtext(f".//{{*}}{tag}") for tag in tags)), "")

    scale = root.find(".//{*}pixel_scale_y[@unit='pixel/deg']")
    mapping = _mapping(
        text("map_projection_name"),
        text("latitude_type"),
        _number(text("c_axis_radius", "polar_radius"))
        / (_number(text("a_axis_radius", "semi_major_radius")) or np.nan),
        text("longitude_direction"),
        [_number(text(f"{side}_bounding_coordinate")) for side in ("west", "east", "south", "north")],
        np.nan if scale is None else _number(scale.text or ""),
    )
    return PdsLabel(text("Element_Array/{*}unit"), text("Target_Identification/{*}name"), **mapping)
