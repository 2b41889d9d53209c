"""The scenario's `[ros]` table."""

from collections.abc import Collection
from typing import Literal

from grouser.rovers.description import RoverDescription
from grouser.support.settings import Settings


class RosSettings(Settings):
    """The transform tree that `grouser serve --ros2` publishes."""

    frames: Literal["grouser", "model"] = "grouser"
    """`grouser` has `base_link` at the chassis's centre of mass and a frame per moving link. `model`, which
    `grouser new` writes, has exactly the model file's frames.
    """
    tf: tuple[Literal["odom", "links", "sensors"], ...] | None = None
    """Parts of the tree to publish. Omit `odom` if your filter publishes it, and `links` (with `robot_description`) if
    you run `robot_state_publisher`. `sensors` are the sensor frames that are not links. With `model` frames, the
    default omits `odom` if the model's drive plug-in does. Default: all.
    """

    def tf_parts(self, rover: RoverDescription) -> Collection[str]:
        """By default all of them, unless the model's own drive would not send odom's transform."""
        has_odom = self.frames != "model" or rover.ros.has_odom_tf
        return ("odom",) * has_odom + ("links", "sensors") if self.tf is None else self.tf
