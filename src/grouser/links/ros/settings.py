"""The scenario's `[ros]` table."""

from collections.abc import Collection
from typing import Literal

from grouser.rovers.description import RoverDescription
from grouser.support.settings import Settings


class RosSettings(Settings):
    #: Whether `tf` has Grouser's own frames, or exactly those of the rover's model file.
    frames: Literal["grouser", "model"] = "grouser"
    #: The parts of the tree that Grouser publishes. A user's own localiser may have "odom", and their
    #: robot_state_publisher "links", with `robot_description`. "sensors" are the frames that no link stands for.
    tf: tuple[Literal["odom", "links", "sensors"], ...] | None = None

    def tf_parts(self, rover: RoverDescription) -> Collection[str]:
        """By default all of them, unless the model's own drive would not send odom's transform."""
        has_odom = self.frames != "model" or rover.ros.has_odom_tf
        return ("odom",) * has_odom + ("links", "sensors") if self.tf is None else self.tf
