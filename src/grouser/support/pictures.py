"""Pictures that are laid on surfaces, as albedos."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from grouser.support.arrays import Array, Floats

LUMINANCE = (0.2126, 0.7152, 0.0722)  # ITU-R BT.709
MAX_PIXELS = 8192**2  # of a file; a larger one is left out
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
        return np.mean(np.square(self.texels[..., :3] / 255), axis=(0, 1))


def paint_albedo(screen_color: ArrayLike) -> Array:
    """Convert display colours from 0 to 1 to linear albedos, kept away from pure black and white as real paint is."""
    return 0.03 + 0.75 * np.clip(screen_color, 0, 1) ** 2.2


def picture_fault(data: bytes) -> str | None:
    """Why a picture's bytes cannot be a texture, or None. A huge one is refused by its header."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as image:
            if image.width * image.height > MAX_PIXELS:
                return "huge"
            image.load()
    except Image.DecompressionBombError:
        return "huge"
    except Exception:  # Pillow's decoders fail in every way on a damaged file
        return "damaged"
    return None
