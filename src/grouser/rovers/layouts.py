"""Builds a rover from a layout and a few figures, in the ground frame of `Dimensions`.

Pivots are placed so that every wheel carries the same load on level ground. Bogie pivots are low, just above the
axles: a step pushes back on a wheel at axle height, and the higher the pivot, the harder that presses the wheel down.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from grouser.rovers.description import Coupling, Joint, Link, RoverDescription, Shape, Vec3, Wheel, with_assumptions
from grouser.rovers.dimensions import Dimensions, derive_dimensions
from grouser.rovers.draft import Draft, Mount, centered, resized
from grouser.rovers.settings import BodyDesign, JointDesign, Layout, RoverDesign
from grouser.rovers.solids import Mass, rod, spread_over, vec3
from grouser.rovers.visuals import DARK, METAL, WHITE, body_shapes, head_shapes, wheel_shapes
from grouser.support.arrays import Floats
from grouser.support.settings import fold_key

# Assumed shares of the rover's mass, for each link of a kind. The chassis has the rest, about 70 %.
WHEEL_SHARE, STEERING_SHARE, ARM_SHARE, MAST_SHARE = 0.025, 0.01, 0.02, 0.015
# Assumed travel, each way.
ROCKER_TRAVEL, BOGIE_TRAVEL, AXLE_TRAVEL, STEERING_TRAVEL = np.radians([30, 45, 25, 95]).tolist()
PAN_LIMITS, TILT_LIMITS = (-math.pi, math.pi), (math.radians(-60), math.radians(80))

SIDES = {"left": 1, "right": -1}
_STATIONS = {4: ("front", "rear"), 6: ("front", "middle", "rear"), 8: ("front", "second", "third", "rear")}
_X, _Y, _Z = np.eye(3)


class _Assembly:
    """The links of a rover, gathered parent first."""

    def __init__(self, design: RoverDesign, dims: Dimensions) -> None:
        self.design, self.dims = design, dims
        self.links: list[Link] = []
        self.wheels: list[Wheel] = []
        self.chassis_shapes = body_shapes(dims, design.body or BodyDesign())
        self.stations = _STATIONS[dims.wheel_count]

    def add(
        self, joint: Joint, parent: str, origin: Floats, mass: Mass, shapes: Sequence[Shape], name: str = ""
    ) -> str:
        name = name or joint.name
        self.links.append(
            Link(name, parent, vec3(origin), joint, mass.mass, vec3(mass.center), mass.inertia, (*shapes,))
        )
        return name

    def hub(self, station: str, side: str) -> Floats:
        along = 0.5 - self.stations.index(station) / (len(self.stations) - 1)
        return np.array([along * self.dims.wheelbase, SIDES[side] * self.dims.track / 2, self.dims.radius])

    def inboard(self, x: float, side: str, z: float) -> Floats:
        """A point in the plane of the suspension, just inside the wheels."""
        dims = self.dims
        return np.array([x, SIDES[side] * (dims.track - dims.width - 3 * dims.tube) / 2, z])

    def steers(self, station: str) -> bool:
        steered = {"corners": ("front", "rear"), "front": ("front",), "all": self.stations}
        return station in steered.get(self.design.steering or "corners", ())

    def kingpin(self, station: str, side: str) -> Floats:
        return self.hub(station, side) + (self.dims.reach + 3.5 * self.dims.tube) * _Z

    def leg(self, start: Floats, station: str, side: str) -> list[Shape]:
        """Tubes from `start` to a wheel's hub, or over the wheel to its steering motor. The first one collides."""
        hub, dims = self.hub(station, side), self.dims
        path = [start, self.inboard(hub[0], side, hub[2])]
        if self.steers(station):
            kingpin = self.kingpin(station, side)
            elbow = np.array([hub[0] + np.clip(start[0] - hub[0], -dims.reach, dims.reach), start[1], kingpin[2]])
            path = [start, elbow, kingpin] if abs(start[0] - hub[0]) > 1.2 * dims.reach else [start, kingpin]
        tubes = [rod(a, b, dims.tube, METAL) for a, b in pairwise(path) if not np.allclose(a, b)]
        return [replace(tube, collides=index == 0 and self.steers(station)) for index, tube in enumerate(tubes)]

    def add_arm(
        self,
        name: str,
        parent: str,
        pivot: Floats,
        axis: Floats,
        travel: float,
        ends: list[tuple[str, str]],
        *more: Shape,
    ) -> str:
        """A rocker or bogie, and the wheels at its `ends`."""
        tube = self.dims.tube
        shapes = [rod(pivot - 1.4 * tube * axis, pivot + 1.4 * tube * axis, 1.9 * tube, DARK), *more]
        shapes += [shape for end in ends for shape in self.leg(pivot, *end)]
        joint = Joint(name, "suspension", vec3(axis), limits=(-travel, travel))
        self.add(joint, parent, pivot, spread_over(shapes, ARM_SHARE * self.dims.mass), shapes)
        for end in ends:
            self.add_wheel(name, *end)
        return name

    def add_wheel(self, parent: str, station: str, side: str) -> None:
        dims, hub, name = self.dims, self.hub(station, side), f"{station}_{side}_wheel"
        steering = self._add_steering(parent, station, side) if self.steers(station) else None
        joints = {fold_key(typed): table for typed, table in (self.design.joints or {}).items()}
        own = joints.get(name, JointDesign()).wheel
        wheel = resized(Wheel(name, name, vec3(hub), dims.radius, dims.width, steering), self.design.wheels, own)
        drum = rod(hub - wheel.width / 2 * _Y, hub + wheel.width / 2 * _Y, wheel.radius, METAL)
        mass = spread_over([drum], WHEEL_SHARE * dims.mass)
        self.add(Joint(name, "wheel", vec3(_Y)), steering or parent, hub, mass, wheel_shapes(wheel))
        self.wheels.append(wheel)

    def _add_steering(self, parent: str, station: str, side: str) -> str:
        """A motor above the wheel, and a fork down its inner side."""
        tube, hub, kingpin = self.dims.tube, self.hub(station, side), self.kingpin(station, side)
        crown = kingpin - 2 * tube * _Z
        fork = [crown, self.inboard(hub[0], side, crown[2]), self.inboard(hub[0], side, hub[2]), hub]
        shapes = [rod(crown, kingpin + 2 * tube * _Z, 1.8 * tube, WHITE)]
        shapes += [rod(a, b, 0.8 * tube, METAL) for a, b in pairwise(fork)]
        joint = Joint(f"{station}_{side}_steering", "steering", vec3(_Z), limits=(-STEERING_TRAVEL, STEERING_TRAVEL))
        return self.add(joint, parent, hub, spread_over(shapes, STEERING_SHARE * self.dims.mass), shapes)

    def add_shaft(self, x: float, z: float) -> None:
        """A shaft across the chassis, out to the pivots on both sides."""
        ends = [self.inboard(x, side, z) for side in SIDES]
        self.chassis_shapes.append(rod(ends[0], ends[1], self.dims.tube, METAL))

    def add_mast(self) -> Mount:
        """The pan-tilt mast, if there is one, and the place of its head."""
        dims = self.dims
        length, width, height = dims.body_size
        if not dims.mast_height:
            return Mount("chassis", (0.52 * length, 0.0, dims.deck))
        foot, top = (np.array([0.4 * length, 0, z]) for z in (dims.deck, dims.mast_height))
        head = head_shapes(top, np.array([0.25 * height, 0.55 * width, 0.22 * height]))
        back = 0.15 * height * _X  # the pole stands behind the head's face
        pole = [
            rod(foot - back, top - back, 0.065 * height, WHITE, collides=True),
            rod(foot - back, foot - back + 0.2 * (top - foot), 0.12 * height, METAL),
        ]
        mass = MAST_SHARE * dims.mass
        pan = Joint("pan", "mast", vec3(_Z), limits=PAN_LIMITS)
        tilt = Joint("tilt", "mast", vec3(_Y), limits=TILT_LIMITS, start=dims.tilt)
        self.add(pan, "chassis", foot - back, spread_over(pole, mass), pole, "mast")
        return Mount(self.add(tilt, "mast", top, spread_over(head, mass), head, "head"), vec3(top))

    def chassis(self) -> Link:
        """The chassis, with the mass that the other links leave. Batteries put its centre low in the box."""
        dims = self.dims
        mass = spread_over(self.chassis_shapes[:1], dims.mass - sum(link.mass for link in self.links))
        offset: Vec3 = (self.design.body or BodyDesign()).center_of_mass or (0.0, 0.0, -0.15 * dims.body_size[2])
        center = vec3(mass.center + offset)
        return Link("chassis", None, center, None, mass.mass, center, mass.inertia, tuple(self.chassis_shapes))

    @property
    def rocker_height(self) -> float:
        return self.dims.clearance + 0.2 * self.dims.body_size[2]

    @property
    def bogie_height(self) -> float:
        return 1.3 * self.dims.radius


#: Each layout adds its links, and returns the two joints that a differential would couple, if it has such.
_Pair = tuple[str, str] | None


def _rocker_bogie(rover: _Assembly) -> _Pair:
    rover.add_shaft(0, rover.rocker_height)
    for side in SIDES:
        pivot = rover.inboard(0, side, rover.rocker_height)
        knee = rover.inboard(-rover.dims.wheelbase / 4, side, rover.bogie_height)
        thigh = rod(pivot, knee, rover.dims.tube, METAL)
        rocker = rover.add_arm(f"{side}_rocker", "chassis", pivot, _Y, ROCKER_TRAVEL, [("front", side)], thigh)
        rover.add_arm(f"{side}_bogie", rocker, knee, _Y, BOGIE_TRAVEL, [("middle", side), ("rear", side)])
    return "right_rocker", "left_rocker"


def _two_rockers(rover: _Assembly) -> _Pair:
    rover.add_shaft(0, rover.rocker_height)
    for side in SIDES:
        pivot = rover.inboard(0, side, rover.rocker_height)
        rover.add_arm(f"{side}_rocker", "chassis", pivot, _Y, ROCKER_TRAVEL, [("front", side), ("rear", side)])
    return "right_rocker", "left_rocker"


def _add_axle(rover: _Assembly, station: str) -> str:
    """A bogie across the rover, which rolls about x."""
    pivot = np.array([rover.hub(station, "left")[0], 0, rover.rocker_height])
    rover.chassis_shapes.append(rod(pivot * (0, 1, 1), pivot, 1.3 * rover.dims.tube, METAL))
    return rover.add_arm(f"{station}_bogie", "chassis", pivot, _X, AXLE_TRAVEL, [(station, side) for side in SIDES])


def _two_bogies(rover: _Assembly) -> _Pair:
    front = _add_axle(rover, "front")
    return _add_axle(rover, "rear"), front


def _triple_bogie(rover: _Assembly) -> _Pair:
    x = rover.dims.wheelbase / 4
    rover.add_shaft(x, rover.rocker_height)
    for side in SIDES:
        pivot = rover.inboard(x, side, rover.bogie_height)
        rover.chassis_shapes.append(
            rod(rover.inboard(x, side, rover.rocker_height + 1e-3), pivot, rover.dims.tube, METAL)
        )
        rover.add_arm(f"{side}_bogie", "chassis", pivot, _Y, BOGIE_TRAVEL, [("front", side), ("middle", side)])
    _add_axle(rover, "rear")
    return None


def _rigid(rover: _Assembly) -> _Pair:
    length, width, _ = rover.dims.body_size
    for station in rover.stations:
        for side, sign in SIDES.items():
            x = np.clip(rover.hub(station, side)[0], -0.45 * length, 0.45 * length)
            rover.chassis_shapes += rover.leg(np.array([x, sign * 0.45 * width, rover.rocker_height]), station, side)
            rover.add_wheel("chassis", station, side)
    return None


_LAYOUTS: dict[str, Callable[[_Assembly], _Pair]] = {
    "rocker-bogie": _rocker_bogie,
    "two-rockers": _two_rockers,
    "two-bogies": _two_bogies,
    "triple-bogie": _triple_bogie,
    "rigid": _rigid,
}


def build_layout(design: RoverDesign, layout: Layout) -> Draft:
    """The rover that `design` describes. Its body is held level by a differential, unless it has springs for that."""
    dims = derive_dimensions(design, layout)
    assembly = _Assembly(design, dims)
    pair = _LAYOUTS[layout](assembly)
    head = assembly.add_mast()
    sprung = bool(design.suspension and (design.suspension.stiffness or design.suspension.actuated))
    coupled = not sprung if design.differential is None else design.differential
    couplings = (Coupling(*pair, ratio=-1.0),) if pair and coupled else ()
    rover = RoverDescription(layout, (assembly.chassis(), *assembly.links), tuple(assembly.wheels), couplings)
    if design.differential and not pair:
        rover = with_assumptions(rover, f"differential is not used, because a {layout} rover has no pivots to couple")
    length, _, height = dims.body_size
    nose = Mount("chassis", (0.52 * length, 0.0, dims.clearance + 0.75 * height))
    return centered(Draft(rover, {"head": head, "nose": nose}))
