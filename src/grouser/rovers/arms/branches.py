"""Sizes of the branches of a rover's tree of links, with every joint at zero."""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from grouser.rovers.description import Link, RoverDescription
from grouser.rovers.solids import outline
from grouser.support.arrays import Floats


def points_of(links: Iterable[Link]) -> Floats:
    """The outlines of the links' collision shapes, or of the visual ones of a link that has none."""
    shapes = [one for link in links for one in [one for one in link.shapes if one.collides] or link.shapes]
    return np.vstack([np.zeros((0, 3)), *map(outline, shapes)])


def middle(points: Floats) -> Floats:
    return (points.min(axis=0) + points.max(axis=0)) / 2


def extent(links: Sequence[Link]) -> float:
    """The diagonal of the box that holds the links' shapes, or their joints if they have no shapes."""
    points = points_of(links)
    return float(np.linalg.norm(np.ptp(points if len(points) else [link.origin for link in links], axis=0)))


def stretched_length(chain: Sequence[Link]) -> float:
    """From a chain's first joint to its last one by way of the others, with every slide's travel."""
    slides = [link.joint.limits or (0.0, 0.5) for link in chain if link.joint and link.joint.kind == "slide"]
    spans = [math.dist(one.origin, other.origin) for one, other in itertools.pairwise(chain)]
    return sum(spans) + sum(upper - lower for lower, upper in slides)


def driven_joints(rover: RoverDescription, links: Iterable[Link]) -> tuple[str, ...]:
    """The joints whose motors move some links. One that follows another is moved by that one's."""
    leaders = {coupling.follower: coupling.leader for coupling in rover.couplings}
    names = [link.joint.name for link in links if link.joint]
    while any(name in leaders for name in names):
        names = [leaders.get(name, name) for name in names]
    return tuple(dict.fromkeys(names))


def across(vectors: Floats, direction: Floats) -> Floats:
    """The part of each vector that is square to a unit direction."""
    return vectors - (vectors @ direction)[..., None] * direction


def unit(vectors: Floats) -> Floats:
    """A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def snapped(direction: Floats, axes: Floats, degrees: float) -> Floats:
    """The nearest of some axes [axis, xyz] or their opposites, if that is within an angle; otherwise the direction."""
    cosines = axes @ unit(direction)
    nearest = int(abs(cosines).argmax())
    is_near = abs(cosines[nearest]) > math.cos(math.radians(degrees))
    return math.copysign(1.0, cosines[nearest]) * axes[nearest] if is_near else unit(direction)
