"""The scenario's `[sensors]` table. The defaults are assumed, as for a tactical-grade MEMS unit and 16-bit encoders."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from grouser.support.settings import Settings

Rate = Annotated[float, Field(ge=0.1, le=2000)]
Delay = Annotated[float, Field(ge=0, le=10)]
Spread = Annotated[float, Field(ge=0, le=10)]


class ImuSettings(Settings):
    """The IMU at the chassis's centre of mass. The defaults are assumed, for a tactical-grade MEMS unit."""

    rate: Rate = 100.0
    """Sample rate in Hz."""
    delay: Delay = 0.0
    """Latency in s."""
    accelerometer_noise: Spread = 3e-4
    """Noise density in m/s²/√Hz."""
    accelerometer_bias: Spread = 2e-3
    """Standard deviation in m/s² of each axis's constant bias."""
    gyro_noise: Spread = 4e-5
    """Noise density in rad/s/√Hz."""
    gyro_bias: Spread = 5e-5
    """Standard deviation in rad/s of each axis's constant bias."""


class EncoderSettings(Settings):
    """The joint encoders. The defaults are assumed, for 16-bit encoders."""

    rate: Rate = 100.0
    """Sample rate in Hz."""
    delay: Delay = 0.0
    """Latency in s."""
    noise: Spread = 3e-5
    """RMS position noise in rad."""
    bias: Spread = 2e-4
    """Standard deviation in rad of each joint's zero offset."""
    speed_noise: Spread = 2e-4
    """RMS speed noise in rad/s."""


class DepthSettings(Settings):
    """The `depth` stream: metres along one camera's optical axis, or along each ray of a fisheye."""

    source: Literal["render", "stereo"] = "render"
    """`render` gives true depth, infinite for the sky. `stereo` runs semi-global matching on the noisy pair, with NaN
    where it fails.
    """
    camera: str = ""
    """The camera whose pixels it has. Default: the model's first depth camera, else the first pair's left."""
    rate: Annotated[float, Field(ge=0.02, le=120)] | None = None
    """Frame rate in Hz. Default: the camera's."""
    delay: Annotated[float, Field(ge=0, le=10)] = 0.0
    """Latency in s, added to the camera's."""
    nearest: Annotated[float, Field(ge=0.05, le=1000)] = 0.8
    """Nearest depth in m that stereo matching searches for."""
    matching_width: Annotated[int, Field(ge=16, le=4096)] = 646
    """Wider images are shrunk to this many pixels for matching. Halving it is about eight times faster."""
    range: tuple[Annotated[float, Field(ge=0)], float] | None = None
    """`[nearest, farthest]` in m. Nearer pixels are −∞ and farther ones +∞, as in REP 117. Default: the model's, else
    unlimited.
    """
    noise: Spread | None = None
    """Standard deviation in m of Gaussian noise in each pixel. Default: the model's, else 0."""
    quadratic_noise: Spread = 0.0
    """At depth z in m, the standard deviation is `noise` + `quadratic_noise` × z²."""

    @field_validator("range")
    @classmethod
    def _check_range(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and ends[0] >= ends[1]:
            raise ValueError(f"must be [nearest, farthest] with nearest < farthest, not {list(ends)}")
        return ends


class SensorSettings(Settings):
    """The sensors that rovers have without a device table."""

    imu: ImuSettings = Field(default_factory=ImuSettings)
    """Chassis IMU."""
    encoders: EncoderSettings = Field(default_factory=EncoderSettings)
    """Joint encoders."""
    depth: DepthSettings = Field(default_factory=dict)  # type: ignore[assignment]
    """Depth images."""
