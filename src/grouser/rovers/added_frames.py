"""The ROS frames of what is added to a rover that has a model file: mounted arms, grippers and a carrier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.draft import Draft
from grouser.rovers.kinematics import moved
from grouser.rovers.ros_model import LinkFrame
from grouser.rovers.solids import vec3
from grouser.support.arrays import Floats


@dataclass(frozen=True, eq=False)
class AddedFrame(LinkFrame):
    """A frame that the rover's own file does not have. `shapes` came with it, and are given in it."""

    shapes: tuple[Shape, ...] = ()


def with_frame(
    draft: Draft, name: str, parent: str, link: str, X_BF: Floats, shapes: Sequence[Shape] = (), joint: str = ""
) -> Draft:
    """`link` carries the frame. A rover from a layout has Grouser's own frames, and is left as it is."""
    frames, X_FB = draft.rover.ros.frames, np.linalg.inv(X_BF)
    if not frames:
        return draft
    while name in frames:
        name += "_frame"
    own = [
        replace(one, position=vec3(moved(X_FB, np.array(one.position))), rotation=X_FB[:3, :3] @ one.rotation)
        for one in shapes
    ]
    ros = replace(draft.rover.ros, frames=frames | {name: AddedFrame(parent, link, X_BF, joint, tuple(own))})
    return replace(draft, rover=replace(draft.rover, ros=ros))
