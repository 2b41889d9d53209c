"""Files that belong with an elevation file: labels, their pixels, masks and projections. All lie in its own folder."""

import re
from pathlib import Path

from grouser.support.errors import InputError

TIFF = rb"II[*+]\0|MM\0[*+]"
JPEG_2000 = rb"\0\0\0\x0cjP  "


def first_bytes(path: Path, count: int = 8192) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def sibling(path: Path, name: str) -> Path | None:
    """The file of that name beside `path`, in any letter case: archives change it."""
    found = [file for file in path.parent.iterdir() if file.name.lower() == name.lower() and file.is_file()]
    return min(found, key=lambda file: (file.name != name, file.name), default=None)


def data_file(label: Path, name: str) -> Path:
    """The file that a label names for its pixels."""
    if re.search(r"[/\\:]", name):
        raise InputError(f"the label points outside its folder, to {name[:80]!r}; put the data beside it and fix it")
    if not (found := sibling(label, name)):
        raise InputError(f"is a label for {name[:80]}, which is not beside it; put both in one folder")
    return found


def require_image(path: Path) -> None:
    """Refuse all but a TIFF or JPEG 2000 image, since GDAL would use any driver, even one that opens other files."""
    if not re.match(TIFF + b"|" + JPEG_2000, first_bytes(path)):
        raise InputError(f"comes with {path.name}, which should be a TIFF or JPEG 2000 image and is not; replace it")


def require_plain_sidecars(path: Path) -> None:
    """Check the mask and .aux files beside `path`, which GDAL opens automatically and with any driver."""
    if mask := sibling(path, f"{path.name}.msk"):
        require_image(mask)
    for name in (path.name, path.stem):
        if (sidecar := sibling(path, f"{name}.aux")) and re.match(rb"(?i)EHFA_HEADER_TAG[^\0]", first_bytes(sidecar)):
            raise InputError(f"comes with {sidecar.name}, which is damaged; remove it")


def require_size(path: Path, needed: int) -> None:
    if (held := path.stat().st_size) < needed:
        raise InputError(f"is cut short: {path.name} has {held:,} bytes of {needed:,}; download or copy it again")
