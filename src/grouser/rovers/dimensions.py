"""The dimensions of a rover that is built from a layout: those given, and the rest in proportion to them."""

import math
from dataclasses import dataclass

from grouser.rovers.description import Vec3
from grouser.rovers.settings import BodyDesign, Layout, MastDesign, RoverDesign, WheelDesign
from grouser.support.errors import InputError

# The proportions are assumed, after Yutu: 140 kg on wheels of radius and width 0.15 m, about 1.5 x 1.0 m overall.
REFERENCE_MASS = 140.0
REFERENCE_WHEELBASE = 1.2
TRACK_PER_WHEELBASE = 1.0 / 1.2
RADIUS_PER_WHEELBASE = {4: 0.16, 6: 0.125, 8: 0.1}
WHEEL_COUNTS = {"rocker-bogie": 6, "triple-bogie": 6, "two-bogies": 4, "two-rockers": 4}
NEAREST_GROUND_IN_VIEW = 2.0  # m; the mast starts tilted halfway between this and the horizon


@dataclass(frozen=True)
class Dimensions:
    """Lengths in the ground frame G: x forward, y left and z up from the ground under the middle of the wheelbase."""

    layout: Layout
    mass: float
    wheelbase: float
    track: float
    clearance: float
    wheel_count: int
    radius: float
    width: float
    grouser_height: float
    body_size: Vec3
    mast_height: float
    tilt: float

    @property
    def reach(self) -> float:
        """The radius to the grousers' tips."""
        return self.radius + self.grouser_height

    @property
    def tube(self) -> float:
        """The radius of the suspension's tubes."""
        return 0.15 * self.radius

    @property
    def deck(self) -> float:
        """The height of the top of the body."""
        return self.clearance + self.body_size[2]


def derive_dimensions(design: RoverDesign, layout: Layout) -> Dimensions:
    """Fill in what `design` leaves out, and refuse dimensions that cannot be built."""
    wheels, body, mast = design.wheels or WheelDesign(), design.body or BodyDesign(), design.mast or MastDesign()
    count = WHEEL_COUNTS.get(layout, wheels.count or 4)
    if wheels.count not in (None, count):
        raise InputError(f"wheels.count: the {layout} layout has {count} wheels; only 'rigid' has a choice")
    wheelbase = _wheelbase(design, wheels, count)
    track = design.track or TRACK_PER_WHEELBASE * wheelbase
    radius = wheels.radius or RADIUS_PER_WHEELBASE[count] * wheelbase
    width = wheels.width or min(radius, track / 4)
    grouser_height = wheels.grouser_height or 0.0
    steering_sweep = math.hypot(radius + grouser_height, width / 2)
    size = body.size or (
        0.85 * wheelbase,
        max(track - 2 * steering_sweep, 0.3 * track),
        min(wheelbase / 3, 0.4 * track),
    )
    clearance = design.clearance or min(2 * radius, 0.4 * track)
    mast_height = clearance + 3 * size[2] if mast.height is None else mast.height
    tilt = math.atan2(mast_height, NEAREST_GROUND_IN_VIEW) / 2 if mast.tilt_deg is None else math.radians(mast.tilt_deg)
    dims = Dimensions(
        layout=layout,
        mass=design.mass or REFERENCE_MASS * (wheelbase / REFERENCE_WHEELBASE) ** 3,
        wheelbase=wheelbase,
        track=track,
        clearance=clearance,
        wheel_count=count,
        radius=radius,
        width=width,
        grouser_height=grouser_height,
        body_size=size,
        mast_height=mast_height,
        tilt=tilt,
    )
    _check_fit(dims)
    return dims


def _wheelbase(design: RoverDesign, wheels: WheelDesign, count: int) -> float:
    if design.wheelbase:
        return design.wheelbase
    from_track = (design.track or 0) / TRACK_PER_WHEELBASE
    from_wheels = (wheels.radius or 0) / RADIUS_PER_WHEELBASE[count]
    from_mass = REFERENCE_WHEELBASE * ((design.mass or REFERENCE_MASS) / REFERENCE_MASS) ** (1 / 3)
    return max(from_track, from_wheels) or from_mass


def _check_fit(dims: Dimensions) -> None:
    shortest = 2 * dims.reach * (dims.wheel_count // 2 - 1)
    if dims.wheelbase < shortest:
        raise InputError(
            f"wheelbase: wheels of radius {dims.reach:g} m (with grousers) overlap in {dims.wheelbase:g} m; "
            f"give a wheelbase of at least {shortest:.3g} or a smaller wheels.radius"
        )
    if dims.track <= dims.width:
        raise InputError(
            f"track: wheels {dims.width:g} m wide overlap in a track of {dims.track:g} m; "
            "give a wider track or a smaller wheels.width"
        )
    if 0 < dims.mast_height < 1.1 * dims.deck:
        raise InputError(
            f"mast.height: {dims.mast_height:g} m above the ground does not clear the body; "
            f"give at least {1.11 * dims.deck:.3g}, or 0 for no mast"
        )
