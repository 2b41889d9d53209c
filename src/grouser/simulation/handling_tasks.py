"""The truth of the missions in which an arm moves real objects, and their scores."""

import math
from typing import Any

import numpy as np

from grouser.dynamics.engine import Engine
from grouser.interface.messages import Deploy, Fetch
from grouser.simulation.scene_objects import SceneObjects
from grouser.simulation.yard import ItemTask
from grouser.support.arrays import Floats

TASK_PERIOD = 0.2  # s between two looks at the items
_STILL_DISTANCE, _STILL_TIME = 0.003, 0.5  # m and s


class HandlingTask(ItemTask):
    """An item counts as picked up once a gripper has lifted it, and as set down once it lies still and on its own."""

    def __init__(self, names: list[str], duration: float, engine: Engine, objects: SceneObjects) -> None:
        super().__init__(names, duration)
        self._engine, self._objects = engine, objects
        self.origins = {name: self._foot(name) for name in names}
        self.state |= {"closed": False, "took": False, "resting": {}, "still": []}

    def _pose(self, name: str) -> Floats:
        """NaN for one that has been removed."""
        return self._objects.pose_of(name) if name in self._objects.named else np.full((4, 4), math.nan)

    def _foot(self, name: str) -> list[float]:
        X_WO, points = self._pose(name), self._objects.named[name][1].placed.pieces[0]
        return [*X_WO[:2, 3].tolist(), float(X_WO[2, 3] + (points @ X_WO[2, :3]).min())]

    def _lies_still(self, name: str) -> bool:
        return name in self.state["still"]

    def _watch(self, name: str, touched: set[str]) -> bool:
        """Whether an item has stayed in one place, clear of the rover. One that rocks on rough soil never sleeps."""
        place, now = self._pose(name)[:3, 3].tolist(), self._engine.time
        resting, since = self.state["resting"].get(name, (place, now))
        if name in touched or not math.dist(place, resting) < _STILL_DISTANCE:
            self.state["resting"].pop(name, None)
            return False
        self.state["resting"][name] = [resting, since]
        return bool(now - since > _STILL_TIME)

    @property
    def positions(self) -> dict[str, list[float] | None]:
        """The middle of each item's foot, or None for one that the rover has picked up and that does not lie still."""
        away = {name for name in self.state["picked"] if not self._lies_still(name)}
        return {
            name: None if name in away or name not in self._objects.named else self._foot(name) for name in self.names
        }

    def update(self) -> None:
        state, grips = self.state, self._engine.step_data.grips.states
        held = [name for name in self._engine.held if name in self.origins]
        lifted = [name for name in held if self._foot(name)[2] > self.origins[name][2] + 0.01]
        state["picked"] = list(dict.fromkeys([*state["picked"], *lifted]))
        touched = {contact.bodies[1] for contact in self._engine.contacts} | {*held} if state["picked"] else set()
        state["still"] = [name for name in state["picked"] if self._watch(name, touched)]
        closed = bool(grips["closed"].any())
        state["misses"] += state["closed"] and not closed and not state["took"]
        state["closed"], state["took"] = closed, closed and bool(held)
        is_done = len(self.delivered) == len(self.names)
        state["done_at"] = (state["done_at"] or self._engine.time) if is_done else None


class HandledYard(HandlingTask):
    """`sim.yard` for a rover with a gripper."""

    def __init__(self, fetch: Fetch, duration: float, engine: Engine, objects: SceneObjects) -> None:
        super().__init__([item.name for item in fetch.items], duration, engine, objects)
        self._fetch = fetch
        self.services["pick"] = lambda item: item in engine.held

    @property
    def delivered(self) -> list[str]:
        lying = [name for name in self.state["picked"] if self._lies_still(name)]
        return [
            name for name in lying if math.dist(self._pose(name)[:2, 3], self._fetch.base) <= self._fetch.base_radius
        ]


class Deployment(HandlingTask):
    def __init__(self, deploy: Deploy, duration: float, engine: Engine, objects: SceneObjects) -> None:
        super().__init__([item.name for item in deploy.items], duration, engine, objects)
        self._deploy, self._sites = deploy, dict(zip(self.names, deploy.sites, strict=True))

    def _errors(self, name: str) -> tuple[float, float]:
        """Its distance from its site, and its tilt."""
        X_WO = self._pose(name)
        return math.dist(X_WO[:2, 3], self._sites[name]), float(np.arccos(np.clip(X_WO[2, 2], -1, 1)))

    def _fault(self, name: str) -> str:
        (distance, tilt), deploy = self._errors(name), self._deploy
        if name not in self._objects.named:
            return f"{name} has been removed from the scene"
        if name not in self.state["picked"] or not self._lies_still(name):
            return f"{name} has not been set down"
        if distance > deploy.tolerance:
            return f"{name} is {distance:.2f} m from its site, and deploy.tolerance is {deploy.tolerance:g} m"
        if tilt > deploy.max_tilt:
            limit = math.degrees(deploy.max_tilt)
            return f"{name} is tilted by {math.degrees(tilt):.1f}°, and deploy.max_tilt_deg is {limit:g}"
        return ""

    @property
    def delivered(self) -> list[str]:
        return [name for name in self.state["picked"] if self._lies_still(name) and not self._fault(name)]

    def shortfall(self) -> str:
        return next(filter(None, map(self._fault, self.names)), "")

    def figures(self) -> dict[str, Any]:
        errors = {name: self._errors(name) for name in self.names if name in self._objects.named}
        sites: dict[str, dict[str, Any]] = {
            name: {"site": list(self._sites[name]), "error": distance, "tilt_deg": math.degrees(tilt)}
            for name, (distance, tilt) in errors.items()
        }
        worst = {
            f"site_{key}": max((one[key] for one in sites.values()), default=None) for key in ("error", "tilt_deg")
        }
        return super().figures() | worst | {"sites": sites}
