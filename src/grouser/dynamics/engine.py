"""Runs the compiled loop of one wheeled rover, and reads and changes its state between steps."""

import math
from collections.abc import Callable

import numpy as np

from grouser.dynamics.assembly import ground_friction
from grouser.dynamics.collisions import FIRST_ROVER, GROUND, ROCK, relist
from grouser.dynamics.contacts import Contact, list_contacts
from grouser.dynamics.history import KinematicState, StateHistory
from grouser.dynamics.loads import record_loads
from grouser.dynamics.logs import TELEMETRY_BUFFER, write_row
from grouser.dynamics.loop import advance
from grouser.dynamics.loop_assembly import make_step_data, telemetry_columns
from grouser.dynamics.metrics import DIVERGED, OUTCOMES
from grouser.dynamics.model import build_model, contact_solref, retune_model
from grouser.dynamics.motor_drivers import MotorDrivers
from grouser.dynamics.old_states import upgraded
from grouser.dynamics.placement import hover
from grouser.dynamics.protocol import Totals, WheelTruth
from grouser.dynamics.saved_arrays import as_bytes, optional_arrays, state_arrays
from grouser.dynamics.settings import PhysicsSettings
from grouser.dynamics.soils import soil_areas
from grouser.dynamics.stuck import STUCK_SECONDS, stuck_reason
from grouser.dynamics.validity import validity_notes
from grouser.dynamics.wheels import SOFT
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Records
from grouser.support.errors import InputError
from grouser.support.jit import undispatched
from grouser.support.mujoco_library import mujoco
from grouser.support.undo_log import CAPACITY
from grouser.world.ground import Ground
from grouser.world.soil import Soil
from grouser.world.terrain.obstacles import FIXED
from grouser.world.terrain.rut_view import follow_with_others
from grouser.world.terrain.ruts import Ruts

LONGEST_HISTORY = 200_000  # steps
SETTLING_CHUNK, LONGEST_SETTLING = 0.05, 6.0  # s
SLIDING, _ROLLING, STILL = 0.2, 0.02, 1e-4  # m/s


class Engine:
    """`on_rows` is handed telemetry as it is made, `telemetry_rate` rows a second, in the order of `columns`.
    `history` reaches back `memory` seconds. The rover is stuck after `stuck_after` seconds without progress.
    """

    def __init__(
        self,
        rover: RoverDescription,
        ground: Ground,
        physics: PhysicsSettings,
        contact: str,
        telemetry_rate: float = 0.0,
        memory: float = 0.0,
        stuck_after: float | None = None,
        ruts: Ruts | None = None,
        logs_loads: bool = False,
    ) -> None:
        self.rover, self.ground, self.physics, self.memory = rover, ground, physics, memory
        self.ruts = ruts or ground.ruts[0]
        self.ruts.log.memory = memory
        #: The names of the scene's rovers with wheels, for contacts with them.
        self.rover_names: list[str] = []
        self.model = build_model(rover, physics, ground.planet.gravity)
        self.data = mujoco.MjData(self.model)
        self.motors = [name for name, joint in rover.joints.items() if joint.motor]
        self.on_rows: Callable[[Floats], None] | None = None
        #: Called between the two halves of every step, for plug-ins.
        self.hooks: list[Callable[[], None]] = []
        self.plug_in_bodies: list[str] = []

        self.columns = telemetry_columns(rover)
        self.step_data = make_step_data(
            rover,
            self.model,
            self.data,
            ground,
            self.ruts,
            physics,
            contact,
            telemetry_rate=telemetry_rate,
            history_length=self._history_length(),
            logs_loads=logs_loads,
        )
        self.metrics = self.step_data.metrics[0]
        self.metrics["patience"] = self._patience = math.ceil(stuck_after or STUCK_SECONDS)
        self._rest = np.array([-1.0, 0.0])  # when it came to rest, or −1, and its motors' energy then
        self._defaults = {name: array.copy() for name, array in optional_arrays(self.step_data, self._rest).items()}
        self.drivers = MotorDrivers(self.step_data.drives)
        self._cursor = self.step_data.logs.cursor[0]
        self._loop: Callable[..., None] = advance
        self.history = StateHistory(rover, self.model, self.step_data)

    @property
    def steps(self) -> int:
        return int(self.metrics["steps"])

    @property
    def now(self) -> KinematicState:
        drives = self.step_data.drives
        return KinematicState(
            self.data.qpos.copy(), self.data.qvel.copy(), drives["torque"].copy(), drives["power"].copy()
        )

    @property
    def contacts(self) -> list[Contact]:
        return list_contacts(self.rover, self._name_of, self.model, self.step_data, self.plug_in_bodies)

    @property
    def wheels(self) -> dict[str, WheelTruth]:
        step_data = self.step_data
        torques = [*step_data.drives["torque"].tolist(), 0.0]  # a free wheel's drive is −1
        rows = step_data.wheels.states[["slip", "sinkage", "load", "drive"]].tolist()
        return {
            wheel.name: WheelTruth(slip, sinkage, load, torques[drive])
            for wheel, (slip, sinkage, load, drive) in zip(self.rover.wheels, rows, strict=True)
        }

    @property
    def totals(self) -> Totals:
        return Totals(*self.metrics[["distance", "energy", "power", "collisions"]].item())

    def figures(self) -> dict[str, float]:
        means = {
            name: self.metrics[f"{name}_sum"] / max(self.metrics[f"{name}_count"], 1) for name in ("slip", "sinkage")
        }
        return {f"mean_{name}": float(mean) for name, mean in means.items()}

    @property
    def time(self) -> float:
        return float(self.metrics["time"])

    @property
    def step(self) -> float:
        return self.physics.step

    def steps_until(self, time: float) -> int:
        """How many steps lead to the first instant that is not before `time`."""
        return math.ceil((time - self.time) / self.step - 1e-6)

    @property
    def outcome(self) -> str | None:
        return OUTCOMES[self.metrics["outcome"]]

    @property
    def reason(self) -> str | None:
        if self.outcome != "stuck":
            return None
        return stuck_reason(self.metrics, self._name_of)

    def _name_of(self, other: int) -> str:
        if other <= FIRST_ROVER:
            return self.rover_names[FIRST_ROVER - other]
        return {GROUND: "ground", ROCK: "rock"}.get(other) or self.ground.objects[other].name

    def solids(self) -> tuple[Records, Floats]:
        """The parts that can collide, at their present poses."""
        solids, geoms = self.step_data.solids.copy(), self.step_data.collisions.parts["geom"]
        mujoco.mj_kinematics(self.model, self.data)
        solids["position"], solids["matrix"] = self.data.geom_xpos[geoms], self.data.geom_xmat[geoms]
        return solids, self.step_data.shapes

    @property
    def held(self) -> list[str]:
        """The names of the objects that its grippers hold."""
        return [self.ground.objects[body].name for body in self.step_data.grips.states["body"].tolist() if body >= 0]

    def validity_notes(self) -> list[str]:
        return validity_notes(self.metrics, self.step_data.wheels)

    def place(self, x: float, y: float, heading: float) -> None:
        """Set the rover down and let its suspension and the soil settle, before time starts."""
        hover(self.model, self.data, self.rover, self.ground, (x, y), heading)
        self._move_rut_window()
        control = self.step_data.control[0]
        control["settling"] = control["pinned"] = True
        self._settle(x, y)
        # Soil grips only once it has been sheared a little. Where it never does, the slide belongs to the run.
        control["pinned"] = False
        released = self.save()
        if not self._settle(x, y):
            self.restore(released)
        if self._loop is advance:
            self._loop = undispatched(advance)
        self.start_clock()

    def start_clock(self) -> None:
        """End the settling, and fill the history with the present state, as if the rover had always stood so."""
        self.step_data.control["settling"], self.data.qvel[:] = False, 0
        step_data, logs = self.step_data, self.step_data.logs
        logs.history[:] = np.concatenate(self.now)
        if len(logs.loads):
            touching = step_data.wheels, step_data.tools, step_data.collisions
            record_loads(logs.loads[0], logs.part_links, step_data.body.center, *touching)
            logs.loads[:] = logs.loads[0]

    def touches_a_body(self) -> bool:
        """Whether the last step had a contact with an object that can move."""
        collisions = self.step_data.collisions
        others = collisions.contacts["other"][: collisions.settings[0]["contact_count"]]
        placed = self.ground.obstacles.placed
        return bool(np.isin(others, placed["owner"][placed["mobility"] != FIXED]).any())

    def _settle(self, x: float, y: float) -> bool:
        """Step until the rover is still, moving it back over (x, y) as it goes. Returns whether it came to rest."""
        chunk, calm, position = math.ceil(SETTLING_CHUNK / self.step), 0, self.data.qpos[:3]
        for _ in range(math.ceil(LONGEST_SETTLING / (chunk * self.step))):
            for _ in range(chunk if self.hooks else 1):
                self._run_loop(chunk)
            if not self.step_data.control[0]["pinned"] and np.linalg.norm(self.data.qvel[:2]) > SLIDING:
                return False
            here, there = self.ground.undisturbed_height((position[0], x), (position[1], y))
            position[:] = x, y, position[2] + there - here
            calm = calm + 1 if abs(self.data.qvel).max() < STILL else 0
            if calm == 3:
                return True
        return False

    def command(self, motor: int, mode: str, setpoint: float) -> None:
        self.drivers.command(motor, mode, setpoint)

    def holds(self, motor: int, mode: str, setpoint: float) -> bool:
        """Whether that is the command that the motor already has."""
        return self.drivers.holds(motor, mode, setpoint)

    def advance(self, steps: int) -> None:
        """Take `steps` steps, or fewer if the outcome changes."""
        end, outcome = self.steps + steps, self.metrics["outcome"]
        while self.steps < end and self.metrics["outcome"] == outcome != DIVERGED:
            self._run_loop(end - self.steps)
            self.service()

    def is_idle(self) -> bool:
        """Whether it stands, and neither a motor nor a plug-in may move it."""
        is_rolling = abs(self.data.qvel[0]) + abs(self.data.qvel[1]) > _ROLLING
        return not (is_rolling or self.hooks) and self.drivers.are_idle()

    @property
    def resting_since(self) -> float | None:
        return float(self._rest[0]) if self._rest[0] >= 0 else None

    def rest(self) -> None:
        """Stand still from now on, as if the rover always had. Its motors go on drawing what they draw now."""
        self._rest[:] = self.time, self.metrics["energy"]
        self.start_clock()

    def skip(self, steps: int) -> None:
        """Move the clock alone, while at rest."""
        metrics, (since, energy) = self.metrics, self._rest.tolist()
        metrics["steps"] += steps
        time = metrics["time"] = metrics["epoch_time"] + (metrics["steps"] - metrics["epoch_steps"]) * self.step
        metrics["energy"] = energy + metrics["power"] * (time - since)

    def wake(self) -> None:
        self._rest[0], self.metrics["second"] = -1.0, int(self.time + 0.5 * self.step)
        self.metrics["commanded"] = self.metrics["progress"] = 0.0

    def service(self) -> None:
        """Do the work that the compiled loop leaves to Python: move the rut window, and empty full buffers."""
        if self.step_data.control[0]["left_window"]:
            self._move_rut_window()
        if self._cursor["rows_waiting"] == TELEMETRY_BUFFER:
            self.flush()
        if self.ruts.log.buffer.cursor[0]["count"] > CAPACITY // 2:
            self.ruts.log.drain()

    def _run_loop(self, steps: int) -> None:
        if self.hooks:
            self._loop(self.step_data, self.ground.obstacles, 1, True, False)
            for hook in self.hooks:
                hook()
        self._loop(self.step_data, self.ground.obstacles, 1 if self.hooks else steps, not self.hooks, True)

    def _move_rut_window(self) -> None:
        ruts, control = self.ruts, self.step_data.control[0]
        follow_with_others(ruts, self.ground.ruts, self.data.qpos[0], self.data.qpos[1], self.time)
        control["window_center"], control["window_slack"], control["left_window"] = ruts.center, ruts.slack, False

    def log_now(self) -> None:
        """Write a row of telemetry for this instant, outside the regular ones."""
        step_data = self.step_data
        self.flush()
        write_row(step_data.logs, step_data.body, step_data.wheels.states, step_data.drives, self.metrics)
        self.flush()

    def flush(self) -> None:
        rows = self.step_data.logs.rows[: self._cursor["rows_waiting"]]
        self._cursor["rows_waiting"] = 0
        if self.on_rows and len(rows):
            self.on_rows(rows)

    def set_soil(self, soil: Soil) -> None:
        """Change the soil that lies wherever no patch of another does."""
        for wheel in self.rover.wheels:
            soil.modulus(wheel.width)
        wheels = self.step_data.wheels
        wheels.soils[0] = soil_areas(soil, [], self.ground.planet.gravity, scaled=wheels.model == SOFT)[0]
        self.step_data.collisions.settings[0]["ground_friction"] = ground_friction(self.step_data.wheels)

    def set_physics(self, step: float, iterations: int) -> None:
        """Change the step and the solver's limit. The clock goes on from where it is."""
        if (step, iterations) == (self.step, self.physics.iterations):
            return
        self.physics = self.physics.model_copy(update={"step": step, "iterations": iterations})
        history, loads = self.history.resample(step, self._history_length())
        self.step_data = self.step_data._replace(logs=self.step_data.logs._replace(history=history, loads=loads))
        retune_model(self.model, self.rover, self.physics, self.ground.planet.gravity)
        self.step_data.collisions.contact["solref"] = contact_solref(step)
        self.step_data.control["step"], self.step_data.control["iterations"] = step, iterations
        self.metrics["epoch_time"], self.metrics["epoch_steps"] = self.time, self.steps

    def _history_length(self) -> int:
        return min(math.ceil(self.memory / self.step) + 2, LONGEST_HISTORY)

    def relist_obstacles(self) -> None:
        """Take up a change in the ground's objects at the next step."""
        relist(self.step_data.collisions)

    def _state_arrays(self) -> dict[str, Array]:
        return state_arrays(self.step_data, self.data, self._rest)

    def save(self) -> dict[str, Array]:
        """Copies of everything that the future depends on."""
        self.flush()
        ruts = {f"ruts_{name}": array for name, array in self.ruts.save().items()}
        return {name: as_bytes(array).copy().view(array.dtype) for name, array in self._state_arrays().items()} | ruts

    def restore(self, saved: dict[str, Array]) -> None:
        saved = upgraded(self._defaults | saved, self._state_arrays())
        for name, array in self._state_arrays().items():
            if name not in saved or saved[name].dtype != array.dtype or saved[name].shape[1:] != array.shape[1:]:
                raise InputError("the state is of another rover or version of Grouser; replay its commands instead")
        self.flush()
        self.set_physics(*saved["control"][["step", "iterations"]][0].tolist())
        arrays = self._state_arrays()
        if any(saved[name].shape != array.shape for name, array in arrays.items()):
            raise InputError("the state is of another rover, or of other sensors; restore it into its own scenario")
        for name, array in arrays.items():
            as_bytes(array)[...] = as_bytes(saved[name])
        self.metrics["patience"] = self._patience  # the scenario sets this, and not the saved state
        self.step_data.control["constrained"] = True  # MuJoCo's constraints are from before the restore
        self.ruts.restore({name[5:]: array for name, array in saved.items() if name.startswith("ruts_")})
