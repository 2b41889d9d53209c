"""The parts of a rover's pilot that its `[drive]` table swaps, and the truth that may stand in for two of them."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from grouser.dynamics.protocol import Dynamics
from grouser.interface.rover import Rover
from grouser.sensors.rays import cast_at_solids
from grouser.sensors.scene_view import SceneView
from grouser.simulation.scenario import FleetMember, Scenario
from grouser.simulation.truth import Truth
from grouser.support.arrays import Array, Floats, Records
from grouser.support.errors import InputError

if TYPE_CHECKING:
    from grouser.autonomy.grid import Grid
    from grouser.autonomy.swapping.parts import SwappedParts

_HIGH = 1000.0  # m over the soil, from which each cell is looked down on


class Swaps:
    """`names` has the swapped parts by their roles, as a summary shows them."""

    def __init__(self, member: FleetMember, engine: Dynamics, view: Callable[[float | None], SceneView]) -> None:
        self._member, self._engine, self._view = member, engine, view
        self._given = member.drive.swapped
        self.names = {role: os.path.basename(name) for role, name in self._given.items()}
        self._users = {role: name for role, name in self._given.items() if name != "truth"}
        #: Whether a pilot has been given them.
        self.is_used = False
        self._parts: SwappedParts | None = None

    def for_pilot(self, rover: Rover, name: str, scenario: Scenario) -> "SwappedParts":
        from grouser.autonomy.swapping.parts import SwappedParts
        from grouser.autonomy.swapping.true_map import TrueMap

        truth, true_map = Truth(self._engine), None
        if "map" in self._given:
            placed = self._engine.ground.obstacles.placed
            is_on_something = np.linalg.norm(placed["position"] - truth.position, axis=1) < placed["reach"]
            is_still = len(scenario.fleet) == 1 and not (scenario.objects or scenario.fetch or scenario.deploy)
            heights = TrueHeights(name, self._engine, self._view)
            true_map = TrueMap(heights, is_still and not is_on_something.any())
        true_pose = (lambda: truth.pose) if self._given.get("localiser") == "truth" else None
        self._parts, self.is_used = SwappedParts(rover, self._users, self._member.drive_key, true_pose, true_map), True
        return self._parts

    @property
    def services(self) -> dict[str, Callable[..., Any]]:
        return {"parts": self._hand_over} if self._given else {}

    def _hand_over(self) -> dict[str, Any]:
        """Name the user's parts for a pilot that runs in another process."""
        for role in self._given.keys() - self._users.keys():
            raise InputError(
                f'{self._member.drive_key}.{role}: "truth" is only for a pilot in the simulator\'s own process; use '
                f"grouser run, or serve with --set {self._member.drive_key}.{role}=bundled"
            )
        self.is_used = True
        return {"names": self._users, "key": self._member.drive_key}

    def load(self) -> None:
        if self._parts:
            self._parts.load()

    def figures(self) -> dict[str, Any]:
        """The swapped parts' key of a run's summary."""
        return {"parts": self.names} if self.is_used and self.names else {}

    def notes(self) -> list[str]:
        key, mode = self._member.drive_key, self._member.drive.mode
        if not self.is_used:
            why = f'the bundled pilot did not drive ({key}.mode is "{mode}" and not "autonomous")'
            return [f"{key}.{role} is not used, because {why}" for role in self.names]
        stand_ins = [role for role, name in self.names.items() if name == "truth"]
        return [f"Ground truth stood in for the pilot's {role} (key: {key}.{role})" for role in stand_ins]

    def save(self, arrays: dict[str, Array]) -> dict[str, Any]:
        return {"names": self.names, **self._parts.save(arrays)} if self._parts and self.names else {}

    def restore(self, saved: dict[str, Any], arrays: dict[str, Array]) -> None:
        """The state of a pilot with other parts is refused."""
        names = saved.get("names", {})
        for role in sorted(names.keys() | self.names.keys()):
            if (name := names.get(role, "bundled")) != self.names.get(role, "bundled"):
                raise InputError(f'the state was saved with {self._member.drive_key}.{role} = "{name}"; use that part')
        if self._parts and self.names:
            self._parts.restore(saved, arrays)


class TrueHeights:
    """A perfect sensor of the ground round a rover. Its heights are placed by the pose that the pilot believes in."""

    def __init__(self, name: str, engine: Dynamics, view: Callable[[float | None], SceneView]) -> None:
        self._name, self._engine, self._view = name, engine, view

    def __call__(self, grid: "Grid", X_MB: Floats) -> tuple[Floats, Floats]:
        """The soil's heights, and those with rocks, objects and other rovers on it, in the pilot's map frame M."""
        view, ground, truth = self._view(None), self._engine.ground, Truth(self._engine)
        turn = truth.heading - np.arctan2(X_MB[1, 0], X_MB[0, 0])
        R_WM = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        p_WM = truth.position[:2] - R_WM @ X_MB[:2, 3]
        places = np.stack(np.broadcast_arrays(*grid.axes), axis=-1) @ R_WM.T + p_WM
        soil = view.height(places[..., 0], places[..., 1])
        eyes, drops = np.dstack([places, soil + _HIGH]), np.full(soil.shape, _HIGH)
        area = (*places.min(axis=(0, 1)), *places.max(axis=(0, 1)))
        groups = [(ground.obstacles_in(area, grid.cell / 2), ground.objects.planes())]
        for solids, planes in groups + [view.rover_solids(name) for name in view.rovers if name != self._name]:
            middles, reaches = (solids["position"][:, :2] - p_WM) @ R_WM, solids["reach"][:, None]
            corners = np.column_stack([*grid.index(middles - reaches), *grid.index(middles + reaches)]).tolist()
            for index, (south, west, north, east) in enumerate(corners):
                cells = np.s_[south : north + 1, west : east + 1]
                drops[cells] = _dropped(solids[index : index + 1], planes, eyes[cells], drops[cells])
        soil = soil + X_MB[2, 3] - truth.position[2]
        return soil, soil + _HIGH - drops


def _dropped(solids: Records, planes: Floats, eyes: Floats, drops: Floats) -> Floats:
    """How far down from each eye the first thing is: one of these solids, or what was there before."""
    starts, distances = np.ascontiguousarray(eyes).reshape(-1, 3), drops.flatten()
    down = np.zeros_like(starts)
    down[:, 2] = -1.0
    cast_at_solids(solids, planes, starts, down, distances, np.empty(len(starts), np.int64))
    return distances.reshape(drops.shape)
