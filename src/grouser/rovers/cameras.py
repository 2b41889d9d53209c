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


# In a finished `RoverDescription`, `position` is in the chassis frame, with every joint at zero.
class CameraSettings(Settings):
    """A new camera needs `link` or `position`; without either, the table changes an existing one. The optical and
    sensor defaults are assumed, for a small industrial camera.
    """

    link: str = ""
    """Parent link. Default: `"chassis"`."""
    position: Triple = (0.0, 0.0, 0.0)
    """Position in m from the link's origin."""
    pitch_deg: float = 0.0
    """Angle below the horizontal."""
    yaw_deg: float = 0.0
    """Angle to the left."""
    roll_deg: float = 0.0
    """Clockwise roll, seen from behind."""
    width: Annotated[int, Field(ge=16, le=4096)] = 640
    """Image width in pixels."""
    height: Annotated[int, Field(ge=16, le=4096)] = 480
    """Image height in pixels."""
    fov_deg: Annotated[float, Field(ge=1, le=WIDEST_FISHEYE_DEG)] = 60.0
    """Horizontal field of view before distortion. A pinhole allows 150°, and 165° diagonally."""
    projection: Literal["pinhole", "fisheye"] = "pinhole"
    """Lens model: `pinhole`, or OpenCV's equidistant `fisheye`."""
    near: Annotated[float, Field(ge=0.01, le=10)] = 0.01
    """Near clipping distance in m for rovers, rocks and objects, such as the camera's own housing."""
    rate: Annotated[float, Field(ge=0.02, le=120)] = 15.0
    """Frame rate in Hz. Cameras with equal rates trigger together."""
    color: bool = False
    """Produce RGB instead of grey images."""
    right_of: str = ""
    """Makes this the right camera of a stereo pair, by naming the left one."""
    delay: Annotated[float, Field(ge=0, le=10)] = 0.0
    """Latency in s from the trigger until the frame can be read."""
    principal_point: tuple[float, float] | None = None
    """`[x, y]` in pixels, with pixel centres at whole numbers. Default: the image centre."""
    distortion: Annotated[tuple[Coefficient, ...], Field(max_length=5)] = ()
    """OpenCV's `[k1, k2, p1, p2, k3]`, or a fisheye's k1 to k4. Values that fold the image over are refused."""
    exposure: Annotated[float, Field(gt=0, le=1e4)] | None = None
    """Fixed exposure, instead of `exposure_time` and `gain` and free of their limits. At 1, sunlit white paper just
    saturates; lunar soil needs 2 to 10. Default: `"auto"`.
    """
    noise: bool = True
    """Add shot noise and read noise."""
    full_well: Annotated[float, Field(ge=10, le=1e7)] = 30_000.0
    """Full-well capacity in electrons."""
    read_noise: Annotated[float, Field(ge=0, le=1e4)] = 5.0
    """RMS read noise in electrons."""
    linear: bool = False
    """Make pixel values proportional to light, instead of using a tone curve close to a square root."""
    topic: Annotated[str, Field(max_length=200)] = ""
    """An additional ROS topic for its images, with `camera_info` beside it."""
    frame: Annotated[str, Field(max_length=200)] = ""
    """Overrides the `frame_id` of its ROS messages."""

    f_number: Annotated[float, Field(ge=0.7, le=64)] = 8.0
    """The lens's f-number."""
    pixel_size_um: Annotated[float, Field(ge=0.5, le=200)] = 3.75
    """Pixel pitch in µm."""
    quantum_efficiency: Annotated[float, Field(ge=0.001, le=1)] = 0.5
    """Electrons per photon, including lens losses."""
    exposure_time: Annotated[float, Field(ge=1e-6, le=600)] | None = None
    """Fixed exposure time in s. Default: automatic."""
    gain: Annotated[float, Field(ge=1, le=4096)] | None = None
    """Fixed gain on signal and noise. Default: automatic; 1 with a fixed `exposure_time`."""
    # The default gives two pixels of blur for the LRU at 0.5 m/s.
    max_exposure_time: Annotated[float, Field(ge=1e-5, le=600)] = 0.01
    """Longest automatic exposure in s, also limited by the frame period. Beyond it, the gain rises."""
    max_gain: Annotated[float, Field(ge=1, le=4096)] = 32.0
    """Highest automatic gain."""
    exposure_lag: Annotated[float, Field(ge=0, le=5)] = 0.0
    """Time in s that automatic exposure takes to follow a change of light."""
    exposure_of: str = ""
    """Another camera whose exposure time and gain this one copies, so that a stereo pair matches."""

    vignetting: Share = 0.0
    """Fraction of light lost in the corners. The loss grows with the squared radius."""
    dust: Share = 0.0
    """Fraction of light blocked by random specks on the lens. 40 % of it returns as veiling glare."""
    focus_distance: Annotated[float, Field(ge=0.02, le=1e6)] | None = None
    """Focus distance in m, for thin-lens defocus of up to 64 pixels. It costs a few extra renders per frame. Default:
    everything is sharp.
    """
    motion_blur: bool = False
    """Blur over the exposure, which ends at the trigger and may last up to 1 s. It costs one render per pixel of
    motion, up to 48.
    """
    rolling_shutter: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Readout time in s from the first row to the last, which is read at the trigger. It costs as much as
    `motion_blur`.
    """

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
