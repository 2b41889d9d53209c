"""A Tumbleweed on the ground and in the wind, as Python sees it.

The wind is sampled once a step, so a long step loses accuracy although the contacts are cut into substeps.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from grouser.dynamics.contacts import Contact
from grouser.dynamics.history import KinematicState
from grouser.dynamics.logs import TELEMETRY_BUFFER
from grouser.dynamics.metrics import COLLISION_GAP, DIVERGED, OUTCOMES
from grouser.dynamics.old_states import upgraded
from grouser.dynamics.protocol import Totals, WheelTruth
from grouser.dynamics.settings import PhysicsSettings
from grouser.dynamics.tumbleweed.assembly import inscribed_radius, is_planar, make_environment, make_parts
from grouser.dynamics.tumbleweed.friction import contact_force
from grouser.dynamics.tumbleweed.history import LegHistory
from grouser.dynamics.tumbleweed.logs import COLUMNS, mechanical_energy, record_state, write_row
from grouser.dynamics.tumbleweed.loop import Buffers, advance
from grouser.dynamics.tumbleweed.model import FORCE_MODE, POSITION_MODE, ROCK, SOIL, SPEED_MODE
from grouser.dynamics.tumbleweed.placement import hover, launch, settle
from grouser.dynamics.validity import step_note
from grouser.rovers.description import RoverDescription
from grouser.rovers.tumbleweed.settings import Launch
from grouser.rovers.tumbleweed.statics import starting_wind
from grouser.support.arrays import Array, Floats, Records, records
from grouser.support.errors import InputError
from grouser.support.jit import undispatched
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import OBSTACLE, SPHERE
from grouser.world.terrain.rut_cache import RutCache
from grouser.world.terrain.ruts import Ruts
from grouser.world.wind import Wind

_MODES = {"position": POSITION_MODE, "speed": SPEED_MODE, "torque": FORCE_MODE}
LONGEST_HISTORY = 20_000  # steps
_WIND_KNOTS = 1024
_STEPS_PER_KNOT = 50
_LONGEST_STEP = 0.02  # s; docs/validation/tumbleweed.md has the errors beyond it
_RISE_TIME = 2.0  # s in which the wind comes up on a rover at rest, which it would otherwise jolt over
_SOIL_MARGIN = 1.1  # times the longest leg: tips are probed a little beyond their ends, and may bend
_SPEED_GAIN = 10.0  # m/s that it may gain within `_LONGEST_UNLOADED`
_LONGEST_UNLOADED = 0.5  # s for which the moved soil round it is loaded at once
_STATE = ("body", "legs", "probes", "faces", "contacts")


class TumbleweedEngine:
    """It meets `Dynamics`. `history` reaches back `memory` seconds."""

    def __init__(
        self,
        rover: RoverDescription,
        ground: Ground,
        wind: Wind,
        physics: PhysicsSettings,
        telemetry_rate: float = 0.0,
        memory: float = 0.0,
    ) -> None:
        assert rover.tumbleweed
        self.rover, self.ground, self.wind, self.step = rover, ground, wind, physics.step
        self.memory = memory
        self.design = rover.tumbleweed
        self.motors, self.columns = list(rover.joints), list(COLUMNS)
        self.on_rows: Callable[[Floats], None] | None = None
        self._parts = make_parts(self.design, ground, physics, wind.density, telemetry_rate)
        self._soil = RutCache(())
        self._environment = make_environment(ground, self._soil.view)
        self._body = self._parts.body[0]
        self._body["mean_wind"] = wind.settings.speed, wind.settings.from_deg
        history = np.zeros((min(math.ceil(memory / self.step) + 2, LONGEST_HISTORY), 13 + 4 * len(self.motors)))
        self._logs = Buffers(np.zeros((_WIND_KNOTS + 1, 3)), history, np.zeros((TELEMETRY_BUFFER, len(COLUMNS))))
        self._logs.wind[1, 0] = 1.0  # calm, for settling in
        self._wind_window = -1
        self._loop: Callable[..., None] = advance
        self._start, self._from_rest = (0.0, 0.0), True
        self.history = LegHistory(rover, history, self._body, self.step)

    def place(self, x: float, y: float, heading: float, start: Launch | None = None) -> None:
        """Set it down at rest, or hold it ready to be dropped or thrown."""
        fresh = self._parts.body.copy()
        hover(self._parts, self.ground, (x, y), heading, start)
        if start is None:
            settle(self._parts, lambda steps: self._take(steps, steps))
            for key in ("position", "attitude", "contacts", "substeps", "substep_rate"):
                fresh[key] = self._body[key]
            self._parts.body[:] = fresh
        else:
            launch(self._parts, start)
        self._start, self._from_rest = (x, y), start is None
        self._body["wind"][:2] = self._wind_at(np.zeros(1))[0]
        self._logs.history[:] = np.concatenate(self.now)

    @property
    def steps(self) -> int:
        return int(self._body["steps"])

    @property
    def time(self) -> float:
        return self.steps * self.step

    def steps_until(self, time: float) -> int:
        return math.ceil((time - self.time) / self.step - 1e-6)

    @property
    def outcome(self) -> str | None:
        return OUTCOMES[self._body["outcome"]]

    @property
    def now(self) -> KinematicState:
        row = np.empty(self._logs.history.shape[1])
        record_state(self._parts, row)
        return self.history.state(row)

    @property
    def mechanical_energy(self) -> float:
        return mechanical_energy(self._parts)

    @property
    def wheels(self) -> dict[str, WheelTruth]:
        return {}

    @property
    def contacts(self) -> list[Contact]:
        parts, links = self._parts, [*self.motors, self.rover.links[0].name]
        names = {SOIL: "ground", ROCK: "rock"} | {index: one.name for index, one in enumerate(self.ground.objects)}
        found = []
        for contact in parts.contacts[: self._body["contacts"]].copy().view(np.recarray):
            bodies = links[contact.probe], names[parts.faces[contact.probe, contact.face]["owner"]]
            position, force = self._body["position"] + contact.lever, np.array(contact_force(contact))
            found.append(Contact(position, contact.normal, force, bodies, float(contact.depth)))
        for leg, side in (
            np.argwhere(parts.faces[:-1]["touched"] == self._body["substeps"]) if self.design.tip_mass else ()
        ):
            face, tip = parts.faces[leg, side].copy(), parts.legs[leg]["tip"].copy()
            found.append(Contact(tip, face["normal"], face["friction"], (links[leg], names[face["owner"]]), 0.0))
        return found

    @property
    def totals(self) -> Totals:
        return Totals(*self._body[["distance", "energy", "power", "collisions"]].item())

    def figures(self) -> dict[str, Any]:
        body, steps = self._body, max(self.steps, 1)
        return {
            "mean_slip": float(body["slip_sum"] / body["travel_sum"])
            if body["rolling_steps"] and body["travel_sum"]
            else 0.0,
            "mean_sinkage": 0.0,
            "displacement": math.dist(body["position"][:2], self._start),
            "top_speed": float(body["top_speed"]),
            "rolling_share": int(body["rolling_steps"]) / steps,
            "mean_wind": float(body["wind_sum"]) / steps,
            "starting_wind": starting_wind(self.design, self.ground.planet.gravity, self.wind.density),
            "jams": int(body["jams"]),
        }

    def command(self, motor: int, mode: str, setpoint: float) -> None:
        leg = self._parts.legs[motor]
        leg["mode"], leg["setpoint"], self._body["motors_on"] = _MODES[mode], setpoint, True

    def holds(self, motor: int, mode: str, setpoint: float) -> bool:
        leg = self._parts.legs[motor]
        return bool(leg["setpoint"] == setpoint and leg["mode"] == _MODES[mode])

    def set_wind(self, speed: float, from_deg: float) -> None:
        """Change the mean about which the gusts and the daily cycle swing."""
        self._body["mean_wind"], self._wind_window = (speed, from_deg), -1

    def _wind_at(self, times: Floats) -> Floats:
        wind = self.wind.velocity(times, self.design.radius, *self._body["mean_wind"].tolist())
        return wind * np.sin(np.minimum(times / _RISE_TIME, 1.0) * math.pi / 2)[:, None] if self._from_rest else wind

    def advance(self, steps: int) -> None:
        end, outcome, span = self.steps + steps, self._body["outcome"], _WIND_KNOTS * _STEPS_PER_KNOT
        while (now := self.steps) < end and self._body["outcome"] == outcome != DIVERGED:
            if now // span != self._wind_window:
                self._wind_window = now // span
                times = (now - now % span + _STEPS_PER_KNOT * np.arange(_WIND_KNOTS + 1, dtype=float)) * self.step
                self._logs.wind[:, 0], self._logs.wind[:, 1:] = times, self._wind_at(times)
            steps = min(end - now, span - now % span)
            self._take(self._load_soil(steps) if len(self._environment.soil.layers) else steps, end - now)

    def _load_soil(self, steps: int) -> int:
        """Load the moved soil that it can reach in some of these steps, and return how many those are."""
        steps, (x, y, _) = min(steps, math.ceil(_LONGEST_UNLOADED / self.step)), self._body["position"].tolist()
        reach = self.soil_reach + (math.hypot(*self._body["velocity"]) + _SPEED_GAIN) * steps * self.step
        self._soil.load([(x - reach, y - reach, x + reach, y + reach)])
        self._environment = self._environment._replace(soil=self._soil.view)
        return steps

    @property
    def soil_reach(self) -> float:
        return _SOIL_MARGIN * self.design.longest

    def meet_moved_soil(self, layers: Sequence[Ruts]) -> None:
        """From now on, its legs and its core meet the ruts, pits and heaps of these lattices."""
        self._soil = RutCache(layers)
        self._environment = self._environment._replace(soil=self._soil.view)

    def resurvey(self) -> None:
        self._parts.probes["slack"], self._body["still_time"] = 0.0, 0.0

    def _take(self, steps: int, horizon: int) -> None:
        self._loop(self._parts, self._environment, self._logs, int(steps), int(horizon))
        if self._loop is advance:
            self._loop = undispatched(advance)
        if self._body["rows_waiting"] == TELEMETRY_BUFFER:
            self.flush()

    @property
    def reason(self) -> str | None:
        """A Tumbleweed that stands still is waiting for wind, and is never stuck."""
        return None

    def relist_obstacles(self) -> None:
        """Take up a change in the ground's objects at the next step."""
        self._environment = make_environment(self.ground, self._soil.view)
        self._parts.figures["planar"] &= is_planar(self.ground)  # once surveyed, the faces no longer hold the plane
        self.resurvey()

    def solids(self) -> tuple[Records, Floats]:
        """To other rovers and to objects that move, it is the largest ball that fits inside its legs' tips."""
        radius = self.design.radius * inscribed_radius(self.design.directions)
        ball = {"position": self._body["position"], "matrix": np.eye(3).ravel(), "reach": radius}
        ball |= {"kind": SPHERE, "size": radius, "friction": self.design.friction}
        return records(OBSTACLE, [ball]), np.zeros((1, 1, 3))

    @property
    def mass_properties(self) -> tuple[float, float]:
        return self.design.mass, self.design.inertia

    def push(self, velocity_change: Floats, spin_change: Floats) -> None:
        """Take the impulse of a collision with another entity. The change of spin is in its own frame."""
        body, R_WB = self._body, self.history.link_poses(self.now)[0, :3, :3]
        body["velocity"] += velocity_change
        body["spin"] += R_WB @ spin_change
        self._parts.legs["tip_velocity"] += velocity_change
        body["collisions"] += self.time - body["last_collision"] > COLLISION_GAP
        body["last_collision"], body["still_time"] = self.time, 0.0

    def validity_notes(self) -> list[str]:
        """Its contacts take as many substeps as they need, but the wind is sampled by the step."""
        return [step_note(self.step, _LONGEST_STEP)] if self.step > _LONGEST_STEP else []

    def log_now(self) -> None:
        self.flush()
        write_row(self._parts, self._logs.rows)
        self.flush()

    def flush(self) -> None:
        rows = self._logs.rows[: self._body["rows_waiting"]]
        self._body["rows_waiting"] = 0
        if self.on_rows and len(rows):
            from_y = rows[:, COLUMNS.index("wind_from_deg")]
            from_y[:] = (from_y - self.wind.north_deg) % 360  # from true north, as wind.from_deg is
            self.on_rows(rows)

    def _state_arrays(self) -> dict[str, Array]:
        return {name: getattr(self._parts, name) for name in _STATE} | {"history": self._logs.history}

    def save(self) -> dict[str, Array]:
        self.flush()
        arrays = self._state_arrays() | {"planar": self._parts.figures["planar"]}
        return {name: array.copy() for name, array in arrays.items()}

    def restore(self, saved: dict[str, Array]) -> None:
        arrays = self._state_arrays()
        saved = upgraded(saved, arrays)
        if any(
            name not in saved or (saved[name].dtype, saved[name].shape) != (one.dtype, one.shape)
            for name, one in arrays.items()
        ):
            raise InputError("the state is of another rover, other sensors or another version of Grouser")
        self.flush()
        for name, array in arrays.items():
            array[...] = saved[name]
        self._parts.figures["planar"] = saved.get("planar", is_planar(self.ground))
        self._wind_window = -1
