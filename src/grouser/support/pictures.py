"""Pictures that are laid on surfaces, as albedos."""

import io
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Array, Floats

if TYPE_CHECKING:
    from PIL import Image

LUMINANCE = (0.2126, 0.7152, 0.0722)  # ITU-R BT.709
MAX_PIXELS = 8192**2  # of a file; a larger one is left out
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "TGA", "WEBP", "GIF", "DDS")
LONGEST_SIDE = 2048  # to which a mesh's texture is shrunk


@dataclass(frozen=True, eq=False)
class Texture:
    #: uint8 [row from the top, column, 4]: the square roots of the albedo's red, green and blue, and of its cover.
    texels: Array
    repeats: bool = True

    @classmethod
    def of(cls, albedo: Array, cover: ArrayLike = 1.0, repeats: bool = True) -> "Texture":
        texels = np.empty((*albedo.shape[:2], 4), np.uint8)
        texels[..., :3], texels[..., 3] = 255 * np.sqrt(albedo.clip(0, 1)) + 0.5, 255 * np.sqrt(cover) + 0.5
        return cls(texels, repeats)

    @property
    def mean(self) -> Floats:
        return np.mean(np.square(self.texels[::3, ::3, :3] / 255), axis=(0, 1))


def paint_albedo(screen_color: ArrayLike) -> Array:
    """Convert display colours from 0 to 1 to linear albedos, kept away from pure black and white as real paint is."""
    return 0.03 + 0.75 * np.clip(screen_color, 0, 1) ** 2.2


def open_picture(data: bytes) -> "Image.Image":
    """Raises ValueError with "damaged" or "huge". A huge one is refused by its header."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            if image.width * image.height <= MAX_PIXELS:
                image.load()
                return image
    except Image.DecompressionBombError:
        pass
    except Exception:  # Pillow's decoders fail in every way on a damaged file
        raise ValueError("damaged") from None
    raise ValueError("huge")


def painted(image: "Image.Image", tint: ArrayLike = 1.0) -> Texture:
    """A mesh's picture, times a display colour."""
    if image.mode.startswith("I"):  # 16 bits, which Pillow cannot scale while they are big-endian
        image = image.convert("I").point(lambda value: value / 257)
    image = image.convert("RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    table = paint_albedo(np.outer(np.linspace(0, 1, 256), np.broadcast_to(tint, 3))).astype(np.float32)
    return Texture.of(table[np.asarray(image), np.arange(3)])
