"""Users' own pictures of the board: finding the files, pairing them, and reading them."""

import glob
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from grouser.support.arrays import Array
from grouser.support.errors import InputError, InputWarning
from grouser.support.files import user_path

MAX_VIEWS = 300
_MAX_PIXELS = 64_000_000
_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".pgm", ".ppm", ".webp")


class BoardView(NamedTuple):
    name: str
    images: tuple[Array, ...]  # grey, one for each camera


def list_pictures(sources: list[str]) -> list[Path]:
    """Each source is a file, a folder or a pattern. They come in the order of their names, with 2 before 10."""
    files: list[Path] = []
    for source in sources:
        path = user_path(source)
        named = list(path.iterdir()) if path.is_dir() else [Path(name) for name in glob.glob(str(path))]
        pictures = [one for one in named if one.suffix.lower() in _SUFFIXES and not one.name.startswith(".")]
        if not (found := [path] if path.is_file() else pictures):
            raise InputError(f"{source}: has no pictures; give files, a folder or a quoted pattern such as 'left*.png'")
        files += found
    if len(files) > MAX_VIEWS:
        raise InputError(f"{sources[0]}: has {len(files)} pictures, and the limit is {MAX_VIEWS}; 15 to 40 are enough")
    return sorted(set(files), key=lambda file: re.sub(r"[0-9]+", lambda run: run[0].zfill(24), str(file).lower()))


def pair_up(lefts: list[Path], rights: list[Path]) -> list[tuple[Path, ...]]:
    """By the last number in their names where that tells them apart, and otherwise in order."""
    if shared := {file.resolve() for file in lefts} & {file.resolve() for file in rights}:
        raise InputError(f"{min(shared)}: is given for both cameras; name each camera's by a pattern, as 'left*.png'")
    left, right = ({_number(file): file for file in files} for files in (lefts, rights))
    distinct = len(left) == len(lefts) and len(right) == len(rights)
    if distinct and 2 * len(left.keys() & right.keys()) > min(len(left), len(right)):
        if single := [(left | right)[number].name for number in sorted(left.keys() ^ right.keys())]:
            note = f"The other camera has no picture with the number of {', '.join(single)}, so these are not used"
            warnings.warn(note, InputWarning, stacklevel=2)
        return [(file, right[number]) for number, file in left.items() if number in right]
    if len(lefts) != len(rights):
        raise InputError(f"--right: has {len(rights)} pictures for {len(lefts)}; give each pair's two names one number")
    return list(zip(lefts, rights, strict=True))


def _number(file: Path) -> int:
    return int(re.findall(r"[0-9]+", f"0_{file.stem}")[-1])


def read_views(files: list[tuple[Path, ...]]) -> Iterator[BoardView]:
    for group in files:
        yield BoardView(str(group[0]), tuple(map(_read_grey, group)))


def _read_grey(path: Path) -> Array:
    """Read a picture as 8-bit grey in the sensor's own orientation: its EXIF rotation is ignored."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > _MAX_PIXELS or min(image.size) < 32:
                raise ValueError(f"it must be from 32 x 32 pixels to {_MAX_PIXELS // 10**6} million")
            if image.mode[0] not in "IF":
                return np.array(image.convert("L"))
            deep = np.nan_to_num(np.array(image, np.float32), posinf=0).clip(0)
            return (deep * (255 / max(deep.max(), 1e-9))).astype(np.uint8)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot be read as a picture ({error}); remove it, or save it as PNG") from None
