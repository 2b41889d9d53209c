"""The scenario's `[sensors]` table. The defaults are assumed, as for a tactical-grade MEMS unit and 16-bit encoders."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from grouser.support.settings import Settings

Rate = Annotated[float, Field(ge=0.1, le=2000)]
Delay = Annotated[float, Field(ge=0, le=10)]
Spread = Annotated[float, Field(ge=0, le=10)]


class ImuSettings(Settings):
    rate: Rate = 100.0
    delay: Delay = 0.0
    accelerometer_noise: Spread = 3e-4  # m/s² per √Hz
    accelerometer_bias: Spread = 2e-3  # m/s², the standard deviation of the bias that the seed draws for each axis
    gyro_noise: Spread = 4e-5  # rad/s per √Hz
    gyro_bias: Spread = 5e-5  # rad/s


class EncoderSettings(Settings):
    rate: Rate = 100.0
    delay: Delay = 0.0
    noise: Spread = 3e-5  # rad RMS, in each position
    bias: Spread = 2e-4  # rad, the standard deviation of each joint's error in its zero
    speed_noise: Spread = 2e-4  # rad/s RMS


class DepthSettings(Settings):
    source: Literal["render", "stereo"] = "render"  # the true depth, or semi-global matching of the pair
    camera: str = ""  # whose pixels it has; by default the model's depth camera, or the first stereo pair's left
    rate: Annotated[float, Field(ge=0.02, le=120)] | None = None  # that camera's by default
    delay: Annotated[float, Field(ge=0, le=10)] = 0.0  # beyond that camera's
    nearest: Annotated[float, Field(ge=0.05, le=1000)] = 0.8  # m; matching looks for nothing nearer
    matching_width: Annotated[int, Field(ge=16, le=4096)] = 646  # pixels; a wider pair is shrunk to this to be matched
    range: tuple[Annotated[float, Field(ge=0)], float] | None = None  # m; the model's, or no limits
    noise: Spread | None = None  # m RMS; the model's, or none
    quadratic_noise: Spread = 0.0  # m RMS at 1 m. It grows with the square of the depth, as triangulation's does.

    @field_validator("range")
    @classmethod
    def _check_range(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and ends[0] >= ends[1]:
            raise ValueError(f"must be [nearest, farthest] with nearest < farthest, not {list(ends)}")
        return ends


class SensorSettings(Settings):
    imu: ImuSettings = Field(default_factory=ImuSettings)
    encoders: EncoderSettings = Field(default_factory=EncoderSettings)
    depth: DepthSettings = Field(default_factory=dict)  # type: ignore[assignment]
