"""The physics of a whole scene: every rover's engine and every object, on one clock."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import cast

import numpy as np

from grouser.dynamics.engine import Engine
from grouser.dynamics.protocol import Dynamics, SelfIntegrating
from grouser.dynamics.scene.bed_set import NOWHERE
from grouser.dynamics.scene.bodies import STILL_TIME
from grouser.dynamics.scene.body_set import BodySet
from grouser.dynamics.scene.loose_rocks import shape_properties
from grouser.dynamics.scene.model import MAX_PAIRS, SCENE
from grouser.dynamics.scene.rigid_objects import RigidObject
from grouser.dynamics.scene.stepper import Stepper
from grouser.dynamics.settings import PhysicsSettings
from grouser.dynamics.soils import soil_areas
from grouser.support.arrays import Array, Floats, Record, records
from grouser.world.soil import Soil
from grouser.world.terrain.objects import ABSENT
from grouser.world.terrain.obstacles import AWAKE, PlacedObject

_LONGEST_SETTLING = 3.0  # s
_SPEED_MARGIN = 10.0  # m/s that two entities may gain on each other within `_LONGEST_APART`
_LONGEST_APART = 0.5  # s for which rovers with loops of their own are stepped without a look at the others


class Physics:
    """A rover that has nothing else to move is stepped by its own loop. Any other scene is stepped by `Stepper`.

    A rover that integrates itself is stepped apart while it is far from the rest. Nearer, a proxy body takes its place
    in each step of the others, and the proxy's change of velocity is handed to it. It is also near when it can reach
    another rover's window, where the soil may change at any step.
    """

    def __init__(
        self, engines: Mapping[str, Dynamics], bodies: BodySet, settings: PhysicsSettings, memory: float
    ) -> None:
        self.engines, self.bodies, self._settings = dict(engines), bodies, settings
        self._first = next(iter(engines.values()))
        ground, wheeled = bodies.ground, {name: one for name, one in engines.items() if isinstance(one, Engine)}
        self._wheeled = list(wheeled.values())
        for engine in self._wheeled:
            engine.rover_names = list(wheeled)
        self._proxies = {
            self._add_proxy(name, cast(SelfIntegrating, engine)): cast(SelfIntegrating, engine)
            for name, engine in engines.items()
            if name not in wheeled
        }
        self._layers = [engine.ruts for engine in self._wheeled if ground.settings.ruts]
        for one in self._proxies.values():
            one.meet_moved_soil(self._layers)
        ground.objects.log.memory = memory
        loose = bool(ground.settings.rocks and ground.settings.rocks.loose and self._wheeled)
        if loose:  # the first use of these takes too long to leave until the clock runs
            shape_properties()
            bodies.beds.soil.lowering(np.zeros(1), np.zeros(1))
        constants = {"gravity": ground.planet.gravity, "rock_friction": settings.rock_friction, "loose_rocks": loose}
        self._controls = records(SCENE, [constants | {"step": settings.step, "loosened": -1}])
        self._control = self._controls[0]
        self._stepper: Stepper | None = None
        self._alone = self.resting = False
        #: Called with the OBSTACLE record of each seeded rock that a rover breaks loose.
        self.on_loosened: Callable[[Record], None] = lambda rock: None
        self.objects_changed(fixed=False)

    def _add_proxy(self, name: str, engine: SelfIntegrating) -> int:
        ball, (mass, inertia) = engine.solids()[0][0], engine.mass_properties
        fields = {key: ball[key] for key in ("kind", "size", "reach", "friction")} | {"position": np.zeros(3)}
        placed = PlacedObject(name, "proxy", (ball["reach"] * np.vstack([np.eye(3), -np.eye(3)]),), fields=fields)
        return self.bodies.add(
            RigidObject(placed, mass, np.full(3, inertia), np.eye(4), np.zeros((0, 3)), {"proxy": True})
        )

    @property
    def time(self) -> float:
        return self._first.time

    @property
    def steps(self) -> int:
        return self._first.steps

    @property
    def step(self) -> float:
        return self._first.step

    def steps_until(self, time: float) -> int:
        """How many steps lead to the first instant that is not before `time`."""
        return self._first.steps_until(time)

    @property
    def diverged(self) -> bool:
        if self._alone:
            return self._first.outcome == "diverged"
        return bool(self._control["diverged"]) or any(one.outcome == "diverged" for one in self._proxies.values())

    def objects_changed(self, fixed: bool) -> None:
        """Call this after a change of the ground's objects, and say whether a fixed one or a rock was among them."""
        movable = self.bodies.states["mass"] > 0
        self._alone = (
            len(self.engines) == 1 and movable.sum() == len(self._proxies) and not self._control["loose_rocks"]
        )
        for engine in self.engines.values() if fixed else self._wheeled:
            engine.relist_obstacles()

    def advance(self, steps: int) -> None:
        """Take `steps` steps, or fewer if a rover's outcome changes."""
        if self.resting:
            for engine in self._wheeled:
                engine.skip(steps)
            return None
        if self._alone:
            return self._first.advance(steps)
        end, outcomes = self.steps + steps, [engine.outcome for engine in self.engines.values()]
        while self.steps < end and not self.diverged and outcomes == [one.outcome for one in self.engines.values()]:
            self._take(end - self.steps)

    def positions(self) -> Floats:
        """Every coordinate that can change."""
        bodies = self.bodies.objects.poses[: len(self.bodies.states)][self.bodies.states["mass"] > 0]
        return np.concatenate([*(engine.data.qpos for engine in self._wheeled), bodies[np.isfinite(bodies)]])

    def is_idle(self) -> bool:
        """Whether nothing drives the scene. The wind always may drive a rover that integrates itself."""
        return not self._proxies and all(engine.is_idle() for engine in self._wheeled)

    @property
    def resting_since(self) -> float | None:
        return self._wheeled[0].resting_since if self._wheeled else None

    def rest(self) -> None:
        """Until `wake`, nothing moves, and steps cost nothing."""
        self.resting = True
        for engine in self._wheeled:
            engine.rest()

    def wake(self) -> None:
        for engine in self._wheeled if self.resting else ():
            engine.wake()
        self.resting = False

    def _take(self, steps: int) -> None:
        control, objects, states = self._control, self.bodies.objects, self.bodies.states
        control["steps"], beds = self.steps, self.bodies.beds.views
        apart = self._steps_apart() if self._proxies else steps
        proxies = {} if apart else {index: engine.now for index, engine in self._proxies.items()}
        for index, state in proxies.items():
            objects.set_pose(index, state.qpos[:7])
            states[index]["velocity"], states[index]["acceleration"] = state.qvel[:6], 0.0
            (x, y), reach = state.qpos[:2].tolist(), self._proxies[index].soil_reach
            beds.areas[index] = x - reach, y - reach, x + reach, y + reach
        self._multibody().take(max(min(steps, apart), 1))
        for index, state in proxies.items():
            objects.set_pose(index, ABSENT)
            if beds.states[index]["due"]:
                self._proxies[index].resurvey()
            beds.areas[index], beds.states[index]["due"] = NOWHERE, False
            if np.abs(change := states[index]["velocity"] - state.qvel[:6]).max() > 1e-9:
                self._proxies[index].push(change[:3], change[3:])
            states[index]["velocity"] = states[index]["acceleration"] = states[index]["still_time"] = 0.0
        for engine in self._proxies.values():
            while engine.steps < control["steps"] and engine.outcome != "diverged":
                engine.advance(int(control["steps"]) - engine.steps)
        rover, nearby = control["loosened"].tolist()
        if rover >= 0:
            control["loosened"] = -1
            self.on_loosened(self._wheeled[rover].step_data.collisions.nearby[nearby].copy())

    def _multibody(self) -> Stepper:
        self._stepper = self._stepper or Stepper(self._wheeled, self.bodies, self._settings, self._controls)
        return self._stepper

    def _steps_apart(self) -> int:
        """For how many steps no rover with a loop of its own can meet anything else that moves, soil included."""
        states, poses = self.bodies.states, self.bodies.objects.poses
        moving = (states["mass"] > 0) & ~states["proxy"]
        rovers = [(engine.now, states[index]["reach"]) for index, engine in self._proxies.items()]
        rovers += [(engine.now, engine.step_data.collisions.settings[0]["reach"]) for engine in self._wheeled]
        places = np.vstack([*(state.qpos[:3] for state, _ in rovers), poses[moving, :3]])
        speeds = np.linalg.norm(
            np.vstack([*(state.qvel[:3] for state, _ in rovers), states["velocity"][moving, :3]]), axis=1
        )
        reaches, seconds = np.concatenate([[reach for _, reach in rovers], states["reach"][moving]]), _LONGEST_APART
        for own, proxy in enumerate(self._proxies.values()):
            gaps = np.linalg.norm(places - places[own], axis=1) - reaches - reaches[own] - 0.01
            seconds = np.delete(gaps / (speeds + speeds[own] + _SPEED_MARGIN), own).min(initial=seconds)
            for layer in self._layers:
                gap = abs(places[own, :2] - layer.center).max() - layer.half_width - layer.cell - proxy.soil_reach
                seconds = min(seconds, gap / (speeds[own] + _SPEED_MARGIN))
        return max(math.floor(seconds / self.step), 0)

    def settle(self, indices: Sequence[int]) -> None:
        """Before time starts, let these bodies come to rest, with the rovers that carry them.

        One that slides, rolls or tips instead goes back to where it was put, so that it does so in the run.
        """
        bodies, states, poses = self.bodies, self.bodies.states, self.bodies.objects.poses
        start, before = poses.copy(), [engine.save() for engine in self._wheeled]
        velocities = states["velocity"].copy()
        for index in set(np.flatnonzero(states["mass"] > 0).tolist()) - set(indices):
            bodies.objects.set_pose(index, ABSENT)
        loaded: set[int] = set()
        for control in (self._control, *(engine.step_data.control[0] for engine in self._wheeled)):
            control["settling"] = True
        self._control["steps"], calm = 0, False
        while self._control["steps"] * self.step < _LONGEST_SETTLING and not (calm or self._control["diverged"]):
            self._multibody().take(math.ceil(0.05 / self.step))
            loaded |= {number for number, engine in enumerate(self._wheeled) if engine.touches_a_body()}
            resting = (states["mobility"] != AWAKE) | (states["still_time"] >= STILL_TIME)
            calm = resting[list(indices)].all() and all(
                abs(self._wheeled[one].data.qvel).max() < 1e-3 for one in loaded
            )
        self._control["settling"] = self._control["diverged"] = False
        for index in np.flatnonzero(states["mass"] > 0).tolist():
            stayed = index in indices and math.dist(poses[index, :3], start[index, :3]) < 0.25 * states[index]["reach"]
            if not (stayed and resting[index]):
                bodies.objects.set_pose(index, start[index])
                bodies.set_mobility(index, AWAKE)
            states[index]["velocity"], states[index]["acceleration"] = velocities[index], 0.0
        for number, (engine, saved) in enumerate(zip(self._wheeled, before, strict=True)):
            if number not in loaded or engine.outcome:
                engine.restore(saved)
            engine.start_clock()
        self.objects_changed(fixed=False)

    def set_soil(self, soil: Soil) -> None:
        """Change the soil under the objects. Each rover's kind changes its own."""
        self.bodies.soils[0] = soil_areas(soil, [], self.bodies.ground.planet.gravity)[0]
        self.bodies.wake(np.ones(len(self.bodies.states), bool))
        self.objects_changed(fixed=False)

    def set_step(self, step: float, iterations: int) -> None:
        """Only for a scene whose rovers all have wheels."""
        if (step, iterations) != (self._settings.step, self._settings.iterations):
            self._control["epoch_time"], self._control["epoch_steps"] = self.time, self.steps
            for engine in self._wheeled:
                engine.set_physics(step, iterations)
            self._follow_step()

    def _follow_step(self) -> None:
        if self._wheeled and self._wheeled[0].physics is not self._settings:  # the rovers have new arrays too
            self._settings, self._stepper = self._wheeled[0].physics, None
        self._control["step"] = self._settings.step

    def validity_notes(self) -> list[str]:
        crowded = self._control["time_crowded"]
        limit = f"{MAX_PAIRS:,} contacts among its objects, which is the limit, and any further ones were left out"
        return [f"For {crowded:.3g} s the scene had {limit}"] if crowded else []

    def flush(self) -> None:
        for engine in self.engines.values():
            engine.flush()

    def _prefixes(self) -> dict[str, Dynamics]:
        return {f"rover{number}_" if number else "": one for number, one in enumerate(self.engines.values())}

    def save(self) -> dict[str, Array]:
        """Copies of everything that the future depends on."""
        saved = {
            prefix + name: array for prefix, engine in self._prefixes().items() for name, array in engine.save().items()
        }
        return (
            saved
            | {f"bodies_{name}": array for name, array in self.bodies.save().items()}
            | {"scene": self._controls.copy()}
        )

    def restore(self, saved: dict[str, Array]) -> None:
        """The same objects must have been added as when it was saved."""
        if "scene" in saved:
            self.bodies.restore({name.removeprefix("bodies_"): array for name, array in saved.items()})
        self.objects_changed(fixed=True)
        for prefix, engine in self._prefixes().items():
            engine.restore(
                {name.removeprefix(prefix): array for name, array in saved.items() if name.startswith(prefix)}
            )
        if "scene" in saved:
            self._controls[:] = saved["scene"]
        else:  # the first release's, which had no objects that move
            self._control["epoch_time"], self._control["epoch_steps"] = self.time, self.steps
        self.resting = self.resting_since is not None
        self._follow_step()
