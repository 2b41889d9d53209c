"""How high a rover carries its antenna."""

from grouser.rovers.arms.hints import words
from grouser.rovers.description import RoverDescription, Shape
from grouser.rovers.solids import outline
from grouser.rovers.visuals import WHITE

_ANTENNA = {"antenna", "dish", "hga", "lga"}


def centre_height(rover: RoverDescription) -> float:
    """The height of the chassis's centre of mass above level, hard ground."""
    rims = [wheel.center[2] - wheel.radius for wheel in rover.wheels]
    return -float(min(rims or [outline(shape)[:, 2].min() for link in rover.links for shape in link.shapes]))


def antenna_height(rover: RoverDescription) -> float:
    """The height above level ground of the top of the dish, or else of antenna links, or else of all links but arms."""
    dish = [shape for shape in rover.links[0].shapes if shape.kind == "mesh" and shape.color == WHITE]
    named = [shape for link in rover.links if words(link.name) & _ANTENNA for shape in link.shapes]
    arms = rover.arm_links
    others = [shape for link in rover.links if link.name not in arms for shape in link.shapes]
    return centre_height(rover) + max(map(_top, dish or named or others), default=0.0)


def _top(shape: Shape) -> float:
    return float(outline(shape)[:, 2].max())
