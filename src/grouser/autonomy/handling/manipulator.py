"""The arm's part in handling: each method starts one motion of a grasp or of setting down."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from grouser.autonomy.handling.estimation import Lying
from grouser.autonomy.handling.jobs import Setback
from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.local_map import LocalMap, plane_under
from grouser.interface.arm import Arm
from grouser.interface.rover import DeviceReader, Rover
from grouser.rovers.arms.chain import Target
from grouser.rovers.arms.surroundings import Box, Surroundings, Unreachable
from grouser.rovers.description import devices_of_kind
from grouser.rovers.kinematics import moved
from grouser.support.arrays import Floats

_FEELING = 0.025  # arm's reaches a second, at which it feels for the ground
_LEAST_PUSH, _PUSH_SHARE = 2.5, 0.5  # N, and the share of the wrist's load, by which that has to change
_DROP = 0.005  # m from which an arm without a force sensor lets go
_ITSELF = 1.5  # times an item's width: the map's relief so near it is the item itself


@dataclass
class ManipulatorState:
    wrist_load: Floats | None = None  # before it began to feel for the ground


class Manipulator:
    """Poses are in the chassis frame."""

    def __init__(self, rover: Rover, arm: Arm, limits: Limits) -> None:
        self._rover, self.arm, self._limits = rover, arm, limits
        sensors = devices_of_kind(rover.description, "force_torque")
        sensed = {table.get("joint"): name for name, table in sensors.items()}
        names = [sensed[joint] for joint in arm.joints[::-1] if sensed.get(joint) in rover.devices]
        self._sensor = cast(DeviceReader, rover.devices[names[0]]) if names else None
        self.state = ManipulatorState()

    def survey(self, local: LocalMap, X_WB: Floats, things: Sequence[Lying], spared: Sequence[Lying]) -> None:
        """Tell the arm's planner of the mapped ground, of things near it, and of those whose relief it may ignore."""
        ground, near = None, 2 * self.arm.reach
        if local.layers.size:
            terrain = local.terrain(X_WB[:2, 3], near, self._limits)
            places = terrain.grid.middle(*np.nonzero(terrain.known))
            ground = moved(np.linalg.inv(X_WB), np.column_stack([places, terrain.heights(*places.T)]))
            for one in (*things, *spared):
                own = np.hypot(*(ground[:, :2] - one.pose[:2, 3]).T) < _ITSELF * max(one.size[:2])
                ground[own, 2] = np.minimum(ground[own, 2], one.pose[2, 3] - one.size[2] / 2)
        boxes = tuple(Box(one.pose, one.size) for one in things if np.hypot(*one.pose[:2, 3]) < near)
        self.arm.surroundings = Surroundings(ground, boxes)

    def carry(self, held: Lying | None) -> None:
        """`held` is in the tool's frame."""
        self.arm.surroundings = replace(self.arm.surroundings, load=held and Box(held.pose, held.size))

    def ground_height(self, local: LocalMap, X_WB: Floats, place: Floats) -> float:
        """In the world: as mapped, or else that of the plane that the rover stands on."""
        terrain = local.terrain(place, self._limits.reach, self._limits)
        if terrain.known[terrain.grid.index(place[:2])]:
            return float(terrain.heights(place[:1], place[1:2])[0])
        return float(plane_under(X_WB, self._limits.height, place[:2]))

    def hover(self, poses: Iterable[Floats], height: float) -> int:
        """Move to that height over the first of the tool's poses that it can come down to. Returns its index."""
        reason, planner = "it is too wide for the fingers", self.arm.planner(touching=True)
        for index, X_BT in enumerate(poses):
            try:
                planner.solve(Target.of(X_BT))
                self.arm.move_to(raised(X_BT, height), wait=False)
                return index
            except Unreachable as error:
                reason = str(error)
        raise Setback(reason)

    def slide(self, X_BT: Floats, speed: float = 0.6) -> None:
        self.arm.move_to(X_BT, straight=True, touching=True, speed=speed, wait=False)

    def rise(self, height: float) -> None:
        """Straight back from the item, as far as the arm can."""
        for share in (1.0, 0.7, 0.4):
            try:
                return self.slide(raised(self.arm.pose, share * height))
            except Unreachable:
                continue

    def lower(self, expected: float, doubt: float) -> None:
        """Go down to a surface that is so far below. With a force sensor, call `feel` until the arm stands still."""
        if not self._sensor:
            return self.slide(raised(self.arm.pose, _DROP - expected), 0.3)
        self.state.wrist_load = None
        for beyond in (doubt, doubt / 2, 0.0):
            try:
                return self.slide(raised(self.arm.pose, -expected - beyond), _FEELING / 0.2)
            except Unreachable:
                if not beyond:
                    raise

    def feel(self) -> None:
        """Stop when the load on the wrist changes."""
        if not (self._sensor and self._sensor.ready()):
            return
        force, before = self._sensor.read().force, self.state.wrist_load
        if before is None:
            self.state.wrist_load = force
        elif math.dist(force, before) > max(_LEAST_PUSH, _PUSH_SHARE * float(np.linalg.norm(before))):
            self.arm.stop()


def raised(X_BT: Floats, height: float) -> Floats:
    """The tool drawn back along its own axis."""
    X = X_BT.copy()
    X[:3, 3] -= height * X[:3, 0]
    return X
