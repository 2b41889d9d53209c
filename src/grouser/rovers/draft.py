"""A rover as a layout or a model file gives it, before motors, parts and cameras are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np

from grouser.rovers.cameras import CameraSettings
from grouser.rovers.description import Link, RoverDescription, Shape, Vec3, Wheel, with_assumptions
from grouser.rovers.settings import MotorDesign, WheelDesign
from grouser.rovers.solids import Mass, combined, rigid, shifted, spread_over, vec3
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key

EARTH_GRAVITY = 9.81  # motors and springs are sized for it, so that a rover works on every planet
GROUSER_COUNT = 24  # assumed where only a height is given
STEREO_MOUNT = "lookout"  # the mount of the default stereo pair, in a model that has a link of its own called "head"

T = TypeVar("T")


class Mount(NamedTuple):
    """A named place for a camera or a part: the link that carries it, and where it is in the chassis frame."""

    link: str
    position: Vec3


@dataclass(frozen=True)
class Draft:
    """`mounts` always has "chassis", "nose" and "head". `motors` and `cameras` hold what a model file says of them."""

    rover: RoverDescription
    mounts: dict[str, Mount]
    motors: dict[str, MotorDesign] = field(default_factory=dict)
    cameras: dict[str, CameraSettings] = field(default_factory=dict)
    rotations: dict[str, Floats] = field(default_factory=dict)  # of the mounts that are a file's links
    mounted: frozenset[str] = frozenset()  # the first moving links of the arms that have files of their own


def centered(draft: Draft) -> Draft:
    """The same rover, with the origin moved to the chassis's centre of mass."""
    offset = np.negative(draft.rover.links[0].center_of_mass)
    links = tuple(
        replace(
            link,
            origin=vec3(link.origin + offset) if link.parent else (0.0, 0.0, 0.0),
            center_of_mass=vec3(link.center_of_mass + offset),
            shapes=shifted(link.shapes, offset),
        )
        for link in draft.rover.links
    )
    wheels = tuple(replace(wheel, center=vec3(wheel.center + offset)) for wheel in draft.rover.wheels)
    mounts = {link.name: Mount(link.name, link.origin) for link in links}
    mounts |= {name: Mount(link, vec3(position + offset)) for name, (link, position) in draft.mounts.items()}
    mounts.setdefault("chassis", Mount(links[0].name, (0.0, 0.0, 0.0)))
    X_shift, ros = rigid(np.eye(3), offset), draft.rover.ros
    ros = replace(ros, frames={name: replace(one, X_BF=X_shift @ one.X_BF) for name, one in ros.frames.items()})
    rover = replace(draft.rover, links=links, wheels=wheels, ros=ros)
    arms = {name: replace(one, X_BT=X_shift @ one.X_BT) for name, one in rover.arms.items()}
    grippers = {name: replace(one, X_BT=X_shift @ one.X_BT) for name, one in rover.grippers.items()}
    carrier = rover.carrier and replace(rover.carrier, center=vec3(rover.carrier.center + offset))
    return replace(draft, rover=replace(rover, arms=arms, grippers=grippers, carrier=carrier), mounts=mounts)


def loaded(
    draft: Draft, link: str, shapes: Sequence[Shape], mass: float, spread: tuple[Floats, Floats] | None = None
) -> Draft:
    """The rover with shapes fixed to a link. Their mass is uniform, unless `spread` has its centre and inertia."""

    def with_load(own: Link) -> Link:
        added = Mass(mass, *spread) if spread else spread_over(shapes, mass)
        total, center, inertia = combined([Mass(own.mass, np.array(own.center_of_mass), own.inertia), added])
        return replace(own, mass=total, center_of_mass=vec3(center), inertia=inertia, shapes=(*own.shapes, *shapes))

    links = tuple(with_load(own) if own.name == link else own for own in draft.rover.links)
    return replace(draft, rover=replace(draft.rover, links=links))


def with_note(draft: Draft, text: str, *names: str) -> Draft:
    """The draft with the assumption "text: names" added. With no names, it is unchanged."""
    return replace(draft, rover=with_assumptions(draft.rover, f"{text}: {', '.join(names)}")) if names else draft


def resized(wheel: Wheel, *designs: WheelDesign | None) -> Wheel:
    """`wheel` with the values of each design applied in turn."""
    for design in filter(None, designs):
        wheel = replace(wheel, **design.model_dump(exclude_none=True, exclude={"count"}))
    if not any(design and design.grouser_count is not None for design in designs):
        wheel = replace(wheel, grouser_count=GROUSER_COUNT)
    if wheel.grouser_height > wheel.radius:
        raise InputError(
            f"wheels.grouser_height: {wheel.grouser_height:g} m is more than the radius; give it in metres"
        )
    smooth = not (wheel.grouser_height and wheel.grouser_count)
    return replace(wheel, grouser_height=0.0, grouser_count=0) if smooth else wheel


def named(table: dict[str, T], name: str, kind: str, key: str) -> T:
    """The entry called `name`, in any letter case. If there is none, the error names `key` and the nearest match."""
    if name in table:
        return table[name]
    for known, entry in table.items():
        if fold_key(known) == fold_key(name):
            return entry
    raise InputError(f"{key}: {unknown_name(kind, name, table)}")
