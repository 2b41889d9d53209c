"""What a real lens does to the light: vignetting, dust, defocus and the Sun's glare."""

import math

import cv2
import numpy as np

from grouser.render.view import Pinhole
from grouser.rovers.cameras import CameraSettings
from grouser.support.arrays import Array, Floats

_DUST_SCATTER = 0.4  # of the light that dust takes, which it spreads over the picture; assumed
VEIL_SPACING, BRIGHTEST_VEILED = 8, 2.0  # pixels between the samples of that light, and the most that one counts for
_MOST_LAYERS, _WIDEST_DEFOCUS = 12, 64.0  # of depth; and pixels
#: A lens scatters this share of the Sun's light, in wings that fall as the cube of the angle beyond the core. Assumed.
GLARE, GLARE_CORE = 0.004, math.radians(0.6)


class Veil:
    """Vignetting, which grows with the square of the radius, and specks of dust, which are far out of focus."""

    def __init__(self, camera: CameraSettings, own: Pinhole, seed: int) -> None:
        x, y = np.arange(own.stride) - own.center[0], np.arange(own.height)[:, None] - own.center[1]
        squared = (x * x + y * y) / (math.hypot(own.width, own.height) / 2) ** 2
        shading = np.maximum(1 - camera.vignetting * squared, 0)
        clear = np.ones(shading.shape)
        if camera.dust:
            random, shape = np.random.default_rng(seed), (120, round(120 * own.stride / own.height) + 1)
            specks = sum(
                cv2.GaussianBlur(random.poisson(0.03 / size**2, shape) * size**2.0, (0, 0), size)
                for size in (1, 2.2, 6)
            )
            layer = cv2.resize(np.array(specks) + 0.03, shading.shape[::-1], interpolation=cv2.INTER_CUBIC)
            depths = np.geomspace(1e-3, 300, 200)
            lost = [1 - np.exp(-depth * layer[::16, ::16]).mean() for depth in depths]
            clear = np.exp(-np.interp(camera.dust, lost, depths) * layer)
        self.passed = (shading * clear).astype(np.float32)
        self.scattered = (_DUST_SCATTER * shading * (1 - clear)).astype(np.float32) if camera.dust else None

    def over(self, radiance: Array) -> Array:
        if self.scattered is None:
            return radiance * self.passed
        samples = np.minimum(radiance[:, ::VEIL_SPACING, ::VEIL_SPACING], BRIGHTEST_VEILED)
        return radiance * self.passed + samples.mean(axis=(1, 2), keepdims=True) * self.scattered


def defocused(radiance: Array, depth: Array, camera: CameraSettings) -> Array:
    """A thin lens spreads a point at depth d over f A |1 / d − 1 / s| pixels, for the aperture A and the focus s.

    Layers of depth are blurred by their own discs, and laid over each other from the back.
    """
    assert camera.focus_distance
    aperture = camera.focal * camera.pixel_size_um * 1e-6 / camera.f_number
    blur = np.clip(camera.focal * aperture * (1 / depth - 1 / camera.focus_distance), -_WIDEST_DEFOCUS, _WIDEST_DEFOCUS)
    blur = np.pad(blur, ((0, 0), (0, radiance.shape[2] - blur.shape[1])), "edge")
    step = max(float(np.ptp(blur)) / _MOST_LAYERS, 0.5)
    layers, total = np.round(blur / step), np.zeros((len(radiance) + 1, *blur.shape), np.float32)
    for layer in np.unique(layers):
        mask = (layers == layer).astype(np.float32)
        disc = _disc(abs(float(blur[layers == layer].mean())))
        blurred = np.array([cv2.filter2D(plane, -1, disc) for plane in (*(radiance * mask), mask)]).clip(0)
        total = blurred + total * (1 - blurred[-1])
    return total[:-1] / np.maximum(total[-1], 1e-6)


def _disc(diameter: float) -> Array:
    half = math.ceil(diameter / 2)
    fine = (np.arange(9 * (2 * half + 1)) - 9 * half - 4) / 9
    inside = (np.hypot(fine, fine[:, None]) <= diameter / 2 + 1e-9).reshape(2 * half + 1, 9, -1, 9).sum(axis=(1, 3))
    return (inside / inside.sum()).astype(np.float32)


def add_glare(radiance: Array, coarse_rays: Array, sun_C: Floats, sunlight: Floats, reach: float) -> None:
    """`sunlight` is that of each channel at the lens. The glare fades out `reach` from the Sun."""
    squared = 2 - 2 * (coarse_rays @ sun_C.astype(np.float32))
    wings = GLARE * GLARE_CORE / 2 * np.maximum((squared + GLARE_CORE**2) ** -1.5 - reach**-3, 0)
    wings = cv2.resize(wings, radiance.shape[:0:-1], interpolation=cv2.INTER_LINEAR)
    for plane, light in zip(radiance, sunlight.tolist(), strict=True):
        cv2.scaleAdd(wings, light, plane, plane)
