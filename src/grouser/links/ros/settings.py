"""The scenario's `[ros]` table."""

from typing import Literal

from grouser.support.settings import Settings


class RosSettings(Settings):
    #: Whether `tf` has Grouser's own frames, or exactly those of the rover's model file.
    frames: Literal["grouser", "model"] = "grouser"
    #: The parts of the tree that Grouser publishes. A user's own localiser may have "odom", and their
    #: robot_state_publisher "links", with `robot_description`. "sensors" are the frames that no link stands for.
    tf: tuple[Literal["odom", "links", "sensors"], ...] = ("odom", "links", "sensors")
