"""Cameras as a rover's description gives them."""

from typing import Annotated

from pydantic import Field

from grouser.support.settings import Settings, Triple


class CameraSettings(Settings):
    """One `[cameras.NAME]` table of a rover."""

    link: str = ""  # the link that carries it; the chassis by default
    position: Triple = (0.0, 0.0, 0.0)  # in the chassis frame, with every joint at zero
    pitch_deg: float = 0.0  # below the horizontal
    yaw_deg: float = 0.0  # to the left
    width: Annotated[int, Field(ge=16, le=4096)] = 640
    height: Annotated[int, Field(ge=16, le=4096)] = 480
    fov_deg: Annotated[float, Field(ge=1, le=150)] = 60.0  # horizontal
    rate: Annotated[float, Field(gt=0, le=120)] = 15.0
    color: bool = False
    right_of: str = ""  # the left camera of the stereo pair that this one completes
