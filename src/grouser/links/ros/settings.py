"""The scenario's `[ros]` table."""

from typing import Literal

from grouser.support.settings import Settings


class RosSettings(Settings):
    #: Whether `tf` has Grouser's own frames, or exactly those of the rover's model file.
    frames: Literal["grouser", "model"] = "grouser"
