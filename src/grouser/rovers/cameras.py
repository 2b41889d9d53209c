"""Cameras as a rover's description gives them."""

import math
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_validator

from grouser.support.arrays import Floats
from grouser.support.settings import Settings, Triple, fold_key

Coefficient = Annotated[float, Field(ge=-10, le=10)]
Share = Annotated[float, Field(ge=0, le=0.95)]
WIDEST_PINHOLE_DEG, _WIDEST_DIAGONAL_DEG, WIDEST_FISHEYE_DEG = 150, 165, 190
R_BODY_OPTICAL = np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # an optical frame's axes, in one with x ahead
LONGEST_BLUR = 1.0  # s of an exposure, over which motion is followed


class CameraSettings(Settings):
    """One `[cameras.NAME]` table of a rover."""

    link: str = ""  # the link that carries it; the chassis by default
    position: Triple = (0.0, 0.0, 0.0)  # in the chassis frame, with every joint at zero
    pitch_deg: float = 0.0  # below the horizontal
    yaw_deg: float = 0.0  # to the left
    roll_deg: float = 0.0  # clockwise, as seen from behind
    width: Annotated[int, Field(ge=16, le=4096)] = 640
    height: Annotated[int, Field(ge=16, le=4096)] = 480
    fov_deg: Annotated[float, Field(ge=1, le=WIDEST_FISHEYE_DEG)] = 60.0  # horizontal
    projection: Literal["pinhole", "fisheye"] = "pinhole"
    near: Annotated[float, Field(ge=0.01, le=10)] = 0.01  # m of depth within which it sees through solids
    rate: Annotated[float, Field(ge=0.02, le=120)] = 15.0
    color: bool = False
    right_of: str = ""  # the left camera of the stereo pair that this one completes
    delay: Annotated[float, Field(ge=0, le=10)] = 0.0  # seconds from the trigger until the frame can be read
    principal_point: tuple[float, float] | None = None  # in pixels; the middle of the image by default
    distortion: Annotated[tuple[Coefficient, ...], Field(max_length=5)] = ()  # OpenCV's, for that projection
    exposure: Annotated[float, Field(gt=0, le=1e4)] | None = None  # at 1, sunlit white paper just saturates
    noise: bool = True
    full_well: Annotated[float, Field(ge=10, le=1e7)] = 30_000.0  # electrons; assumed, as for a small CCD
    read_noise: Annotated[float, Field(ge=0, le=1e4)] = 5.0  # electrons RMS; assumed
    linear: bool = False  # pixel values proportional to the light, with no tone curve
    topic: Annotated[str, Field(max_length=200)] = ""  # a ROS topic that it is published on, beside camera/NAME
    frame: Annotated[str, Field(max_length=200)] = ""  # the frame that its ROS messages name

    # The optics and the chip are assumed, as for a small industrial camera that is stopped down for depth of field.
    f_number: Annotated[float, Field(ge=0.7, le=64)] = 8.0
    pixel_size_um: Annotated[float, Field(ge=0.5, le=200)] = 3.75
    quantum_efficiency: Annotated[float, Field(ge=0.001, le=1)] = 0.5  # with the lens's losses
    exposure_time: Annotated[float, Field(ge=1e-6, le=600)] | None = None  # s
    gain: Annotated[float, Field(ge=1, le=4096)] | None = None
    max_exposure_time: Annotated[float, Field(ge=1e-5, le=600)] = 0.01  # s; two pixels of blur for the LRU at 0.5 m/s
    max_gain: Annotated[float, Field(ge=1, le=4096)] = 32.0
    exposure_lag: Annotated[float, Field(ge=0, le=5)] = 0.0  # s that it takes to follow a change of light
    exposure_of: str = ""  # the camera whose time and gain it takes

    vignetting: Share = 0.0  # of the light that is lost in the corners
    dust: Share = 0.0  # of the light that dust on the lens takes out of the picture
    focus_distance: Annotated[float, Field(ge=0.02, le=1e6)] | None = None  # without one, everything is sharp
    motion_blur: bool = False
    rolling_shutter: Annotated[float, Field(ge=0, le=1)] = 0.0  # s from the first row to the last

    @field_validator("exposure", mode="before")
    @classmethod
    def _automatic(cls, exposure: Any) -> Any:
        if isinstance(exposure, str) and fold_key(exposure) not in ("auto", "automatic"):
            raise ValueError(f'must be a number or "auto", not {exposure[:40]!r}')
        return None if isinstance(exposure, str) else exposure

    @property
    def focal(self) -> float:
        """In pixels."""
        half = math.radians(self.fov_deg) / 2
        return self.width / 2 / (half if self.projection == "fisheye" else math.tan(half))

    @property
    def coefficients(self) -> Floats:
        """The distortion in full: k1, k2, p1, p2 and k3, or a fisheye's k1 to k4."""
        return np.array((*self.distortion, 0, 0, 0, 0, 0)[: 4 if self.projection == "fisheye" else 5], float)

    @property
    def lookback(self) -> float:
        """How long before its trigger a frame can begin to depend on the world."""
        return self.exposure_lag + self.rolling_shutter + LONGEST_BLUR * self.motion_blur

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
        if fault := self._exposure_fault():
            return fault
        if self.projection == "fisheye":
            return self._fisheye_fault(corner)
        if self.fov_deg > WIDEST_PINHOLE_DEG:
            return f'fov_deg: a pinhole spans at most {WIDEST_PINHOLE_DEG}°; lower it, or set projection = "fisheye"'
        widest = math.tan(math.radians(_WIDEST_DIAGONAL_DEG) / 2)
        if corner > widest:
            return (
                f"fov_deg: a lens spans at most {_WIDEST_DIAGONAL_DEG}° from corner to corner; lower it or the height"
            )
        k1, k2, p1, p2, k3 = self.coefficients
        radii = np.linspace(0, min(widest, 3 * corner), 1000)
        bent = radii * np.polyval([k3, k2, k1, 1], radii**2) - 3 * math.hypot(p1, p2) * radii**2
        unfolded = bent[1:][np.logical_and.accumulate(np.diff(bent) > 0)]
        if self.distortion and unfolded.max(initial=0) < corner:
            return (
                "distortion: folds the picture over before its corners; use smaller coefficients or a smaller fov_deg"
            )
        return None

    def _fisheye_fault(self, corner: float) -> str | None:
        if len(self.distortion) > 4:
            return "distortion: a fisheye has OpenCV's k1 to k4; remove the fifth number"
        angles = np.linspace(0, math.radians(WIDEST_FISHEYE_DEG) / 2, 1000)
        bent = angles * np.polyval([*self.coefficients[::-1], 1], angles**2)
        unfolded = bent[1:][np.logical_and.accumulate(np.diff(bent) > 0)]
        if len(unfolded) + 1 < len(bent) and unfolded.max(initial=0) < corner:
            return "distortion: folds the picture over; use smaller coefficients or a smaller fov_deg"
        return None

    def _exposure_fault(self) -> str | None:
        fixed = [key for key in ("exposure", "exposure_time", "gain") if getattr(self, key)]
        if self.exposure and len(fixed) > 1:
            return f"{fixed[1]}: exposure already fixes the time and the gain; keep one of the two keys"
        if self.exposure_of and (fixed or self.exposure_lag):
            return (
                f"{(*fixed, 'exposure_lag')[0]}: this camera takes the exposure of {self.exposure_of!r}; set it there"
            )
        if self.exposure_lag and (self.exposure or self.exposure_time):
            return f"exposure_lag: is for automatic exposure; remove it, or {fixed[0]}"
        if self.motion_blur and (self.exposure_time or self.max_exposure_time) > LONGEST_BLUR:
            return f"motion_blur: is followed for at most {LONGEST_BLUR:g} s; shorten the exposure, or switch it off"
        return None
