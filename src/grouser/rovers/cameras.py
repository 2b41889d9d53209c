"""Cameras as a rover's description gives them."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from grouser.support.settings import Settings, Triple, fold_key

Coefficient = Annotated[float, Field(ge=-10, le=10)]
_WIDEST_DIAGONAL_DEG = 165


class CameraSettings(Settings):
    """One `[cameras.NAME]` table of a rover."""

    link: str = ""  # the link that carries it; the chassis by default
    position: Triple = (0.0, 0.0, 0.0)  # in the chassis frame, with every joint at zero
    pitch_deg: float = 0.0  # below the horizontal
    yaw_deg: float = 0.0  # to the left
    width: Annotated[int, Field(ge=16, le=4096)] = 640
    height: Annotated[int, Field(ge=16, le=4096)] = 480
    fov_deg: Annotated[float, Field(ge=1, le=150)] = 60.0  # horizontal
    rate: Annotated[float, Field(ge=0.02, le=120)] = 15.0
    color: bool = False
    right_of: str = ""  # the left camera of the stereo pair that this one completes
    delay: Annotated[float, Field(ge=0, le=10)] = 0.0  # seconds from the trigger until the frame can be read
    principal_point: tuple[float, float] | None = None  # in pixels; the middle of the image by default
    distortion: Annotated[tuple[Coefficient, ...], Field(max_length=5)] = ()  # OpenCV's k1, k2, p1, p2, k3
    exposure: Annotated[float, Field(gt=0, le=1e4)] | None = None  # at 1, sunlit white paper just saturates
    noise: bool = True
    full_well: Annotated[float, Field(ge=10, le=1e7)] = 30_000.0  # electrons; assumed, as for a small CCD
    read_noise: Annotated[float, Field(ge=0, le=1e4)] = 5.0  # electrons RMS; assumed
    linear: bool = False  # pixel values proportional to the light, with no tone curve

    @field_validator("exposure", mode="before")
    @classmethod
    def _automatic(cls, exposure: Any) -> Any:
        if isinstance(exposure, str) and fold_key(exposure) not in ("auto", "automatic"):
            raise ValueError(f'must be a number or "auto", not {exposure[:40]!r}')
        return None if isinstance(exposure, str) else exposure

    @property
    def focal(self) -> float:
        """In pixels."""
        return self.width / 2 / math.tan(math.radians(self.fov_deg) / 2)

    @property
    def center(self) -> tuple[float, float]:
        return self.principal_point or ((self.width - 1) / 2, (self.height - 1) / 2)

    def reduced(self, longest: int) -> "CameraSettings":
        """The same view, with at most `longest` pixels a side."""
        scale = min(longest / max(self.width, self.height), 1.0)
        size = {"width": max(round(scale * self.width), 16), "height": max(round(scale * self.height), 16)}
        center = self.principal_point and tuple(scale * (place + 0.5) - 0.5 for place in self.principal_point)
        return self.model_copy(update=size | {"principal_point": center})

    def lens_fault(self) -> str | None:
        """Why these settings describe no possible lens, starting with the key to change; or None if they are valid."""
        x, y = self.center
        if not (0 <= x <= self.width and 0 <= y <= self.height):
            return f"principal_point: must lie in the picture, which is {self.width} x {self.height} pixels"
        corner = math.hypot(max(x, self.width - x), max(y, self.height - y)) / self.focal
        widest = math.tan(math.radians(_WIDEST_DIAGONAL_DEG) / 2)
        if corner > widest:
            return (
                f"fov_deg: a lens spans at most {_WIDEST_DIAGONAL_DEG}° from corner to corner; lower it or the height"
            )
        k1, k2, p1, p2, k3 = (*self.distortion, 0, 0, 0, 0, 0)[:5]
        radii = np.linspace(0, min(widest, 3 * corner), 1000)
        bent = radii * np.polyval([k3, k2, k1, 1], radii**2) - 3 * math.hypot(p1, p2) * radii**2
        unfolded = bent[1:][np.logical_and.accumulate(np.diff(bent) > 0)]
        if self.distortion and unfolded.max(initial=0) < corner:
            return (
                "distortion: folds the picture over before its corners; use smaller coefficients or a smaller fov_deg"
            )
        return None
