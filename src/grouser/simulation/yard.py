"""The score of a mission that moves items, and the ideal arm of a rover without a gripper.

That arm has no body and takes no time. It works from a rover that stands, on what is truly within its reach.
"""

import abc
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from grouser.dynamics.protocol import Dynamics
from grouser.dynamics.scene.physics import Physics
from grouser.interface.messages import Fetch
from grouser.interface.rover import finite
from grouser.rovers.solids import outline
from grouser.sensors.device import Act, DeviceBase
from grouser.simulation.item_layout import BURIED
from grouser.simulation.truth import Truth
from grouser.support.errors import InputError, unknown_name
from grouser.world.terrain.objects import ABSENT, ORIGIN
from grouser.world.terrain.obstacles import PlacedObject

_STANDING = 0.03  # m/s
_POINTS = {"picked": 30.0, "delivered": 50.0, "time": 20.0}


class ItemTask(DeviceBase, abc.ABC):
    """A mission that moves items, as it is scored."""

    #: The middle of each item's foot at the start.
    origins: dict[str, list[float]]

    def __init__(self, names: list[str], duration: float) -> None:
        super().__init__()
        self.names, self._duration = names, duration
        self.state |= {"picked": [], "misses": 0, "done_at": None}

    @property
    @abc.abstractmethod
    def delivered(self) -> list[str]:
        """Internal: the items that have been picked up, and lie where they should."""

    def shortfall(self) -> str:
        """Internal: what is amiss, if the rover cannot know it."""
        return ""

    @property
    def done(self) -> bool:
        return self.state["done_at"] is not None

    def figures(self) -> dict[str, Any]:
        """Return the summary's `score` (0 to 100), `picked`, `delivered` and `missed_picks`."""
        counts, state = {"picked": len(self.state["picked"]), "delivered": len(self.delivered)}, self.state
        spare = max(1 - state["done_at"] / self._duration, 0.0) if self.done else 0.0
        score = sum(_POINTS[key] * count / len(self.names) for key, count in counts.items()) + _POINTS["time"] * spare
        return {"score": round(score, 1), **counts, "missed_picks": state["misses"]}


class Yard(ItemTask):
    """`sim.yard`: the ground truth of a mission that moves items."""

    def __init__(self, fetch: Fetch, duration: float, engine: Dynamics, physics: Physics, act: Act) -> None:
        super().__init__([item.name for item in fetch.items], duration)
        self._fetch, self._act = fetch, act
        self._engine, self._ground, self._truth = engine, engine.ground, Truth(engine)
        self._physics = physics
        self._laid = {one.name: (index, one) for index, one in enumerate(self._ground.objects) if one.kind == "item"}
        self.origins = {name: _foot(one) for name, (_, one) in self._laid.items()}
        self.state |= {"places": dict(self.origins)}
        self.actions |= {"pick": self._take, "place": self._put}
        self.services |= {"pick": self._pick, "place": self._place}

    @property
    def positions(self) -> dict[str, list[float] | None]:
        """The centre of each item's underside, by name; `None` while it is carried."""
        return {name: place and list(place) for name, place in self.state["places"].items()}

    @property
    def delivered(self) -> list[str]:
        places, fetch = self.state["places"], self._fetch
        lying = [name for name in self.state["picked"] if places[name]]
        return [name for name in lying if math.dist(places[name][:2], fetch.base) <= fetch.base_radius]

    def _known(self, item: Any) -> str:
        if not isinstance(item, str) or item not in self._laid:
            raise InputError(unknown_name("item", item, self._laid))
        return item

    def _pick(self, item: str) -> bool:
        misses = self.state["misses"]
        self._act("pick", self._known(item))
        return bool(self.state["misses"] == misses)

    def _place(self, item: str, forward: float, left: float) -> bool:
        if self.state["places"][self._known(item)]:
            return False
        self._act("place", [item, finite(forward, "place: forward"), finite(left, "place: left")])
        return self.state["places"][item] is not None

    def _reaches(self, item: str, foot: Sequence[float]) -> bool:
        truth, height = self._truth, np.ptp(self._laid[item][1].pieces[0][:, 2]) - BURIED
        near = math.dist(truth.position, (foot[0], foot[1], foot[2] + height / 2)) <= self._fetch.reach
        return near and math.hypot(*truth.velocity) < _STANDING

    def _take(self, item: str) -> None:
        state = self.state
        if not (state["places"][self._known(item)] and self._reaches(item, state["places"][item])):
            state["misses"] += 1
            return
        state["picked"] = list(dict.fromkeys([*state["picked"], item]))
        self._move(item, None)

    def _put(self, order: Sequence[Any]) -> None:
        item, forward, left = self._known(order[0]), order[1], order[2]
        truth = self._truth
        step = complex(forward, left) * complex(math.cos(truth.heading), math.sin(truth.heading))
        if self.state["places"][item] or abs(step) > self._fetch.reach or self._is_under_rover(item, forward, left):
            return
        x, y = np.add(truth.position[:2], (step.real, step.imag)).tolist()
        if self._reaches(item, foot := [x, y, float(self._ground.height(x, y))]):
            self._move(item, foot)

    def _is_under_rover(self, item: str, forward: float, left: float) -> bool:
        shapes = [shape for link in self._engine.rover.links for shape in link.shapes]
        hubs = [np.add(wheel.center, [[-wheel.radius], [wheel.radius]]) for wheel in self._engine.rover.wheels]
        plan = np.vstack([*map(outline, shapes), *hubs])[:, :2]
        margin = np.ptp(self._laid[item][1].pieces[0][:, :2], axis=0).max() / 2
        return bool(
            np.all((plan.min(axis=0) - margin < (forward, left)) & (plan.max(axis=0) + margin > (forward, left)))
        )

    def _move(self, item: str, foot: list[float] | None) -> None:
        self.state["places"][item] = foot
        self.state["done_at"] = self._engine.time if len(self.delivered) == len(self._laid) else None
        self._set_pose(item, self._engine.time)
        self._physics.objects_changed(fixed=True)

    def _set_pose(self, item: str, time: float | None) -> None:
        foot = self.state["places"][item]
        pose = (*np.subtract(foot, self.origins[item]), *ORIGIN[3:]) if foot else ABSENT
        self._ground.objects.set_pose(self._laid[item][0], pose, time)

    def resume(self) -> None:
        for item in self._laid:
            self._set_pose(item, None)


def _foot(item: PlacedObject) -> list[float]:
    points = item.pieces[0]
    return [*points[:, :2].mean(axis=0).tolist(), float(points[:, 2].min()) + BURIED]
