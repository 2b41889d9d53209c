"""The cost of a step of the physics, beside MuJoCo's own, and how a long drive holds up."""

import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from grouser.bench.measurement import Measurement, peak_memory, resident_memory
from grouser.dynamics.model import build_spec
from grouser.simulation.run import Run
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.errors import GrouserError
from grouser.support.mujoco_library import mujoco

SPEED = 0.3  # m/s
#: Rocks and craters are held to sizes that the rover gets over, since nothing steers round them here.
DRIVE = {
    "rover.model": "yutu",
    "duration": 1e6,
    "drive.speed": SPEED,
    "terrain.rocks.max_diameter": 0.3,
    "terrain.craters.max_diameter": 3,
}
_NO_PICTURE = DRIVE | {"report.picture": False}  # only the long drive's own renderer is to count toward its memory
_WALL = {"kind": "box", "position": (1.1, 0), "size": (0.5, 3, 1)}  # too smooth to climb
_DIGGING = _NO_PICTURE | {"terrain.place": [_WALL], "physics.rock_friction": 0.05, "terrain.rocks.coverage": 0}
_ROUND = 4000  # steps that each contender takes in its turn
_FIELD_CELL, _FIELD_HALF_SIZE = 0.1, 40.0


def measure(quick: bool) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _step_costs(Path(folder), rounds=2 if quick else 15)
        yield from _long_drive(Path(folder), length=200 if quick else 2000)
        yield _memory_growth(length=500 if quick else 10_000)
        yield Measurement("grouser --help", _command_time("--help"), "s", at_most=0.5)
        note = "slower without cached bytecode: unset PYTHONDONTWRITEBYTECODE" * sys.dont_write_bytecode
        yield Measurement("warm start, to the first step", _start_time(Path(folder)), "s", at_most=3, note=note)


def _step_costs(folder: Path, rounds: int) -> Iterator[Measurement]:
    """Time the variants in alternation, so that a drift in the machine's speed affects them equally."""
    simulation = Simulation(load_scenario(None, _NO_PICTURE))
    step = simulation.scenario.physics.step
    trapped = Simulation(load_scenario(None, _DIGGING))
    with Run(simulation.scene, folder / "steps"):
        contenders: list[Callable[[], None]] = [
            partial(one.rover.sleep, _ROUND * step) for one in (simulation, trapped)
        ]
        contenders += [_bare(simulation), _on_height_field(simulation)]
        times = [[_timed(contender) for contender in contenders] for _ in range(rounds)]
    ours, digging, bare, field = np.mean(times, axis=0).tolist()
    yield Measurement("step", 1e6 * ours / _ROUND, "µs", note="yutu, soft soil, rocks, ruts, telemetry")
    yield Measurement("bare mj_step", 1e6 * bare / _ROUND, "µs", note="the same rover, with no ground")
    yield Measurement("step / bare mj_step", ours / bare, at_most=3)
    yield Measurement(
        "digging step / bare mj_step", digging / bare, at_most=8, note="six wheels, until the belly bears"
    )
    yield Measurement("speed", _ROUND * step / ours, "x real time", at_least=150)
    yield Measurement("plain MuJoCo", _ROUND * step / field, "x real time", note="rigid 0.1 m height field, no rocks")


def _long_drive(folder: Path, length: float) -> Iterator[Measurement]:
    """Does a step get slower with distance? Each stretch has different rocks, so it is timed against a fresh simulation
    that starts at the same place, alternating metre by metre. The ratio is the cost of the distance driven.
    """
    simulation = Simulation(load_scenario(None, DRIVE))
    with Run(simulation.scene, folder / "long") as run:
        first = _stretch(simulation, folder / "first")
        _drive_to(simulation, length - 100)
        last = _stretch(simulation, folder / "last")
    if run.summary["outcome"] != "completed":
        raise GrouserError(f"the long drive ended as {run.summary['outcome']} after {run.summary['distance']:.0f} m")
    name = f"last 100 m of {length:,.0f} m / first 100 m"
    yield Measurement(name, last[0] / first[0], note="raw times")
    yield Measurement(name, last[0] / last[1] / (first[0] / first[1]), at_most=1.1, note="each against a fresh start")
    yield Measurement("peak memory", peak_memory(), "MB", at_most=600, note="with the report and its picture")


def _memory_growth(length: float) -> Measurement:
    """Compare resident sizes, since a peak would be that of the pictures and the compiler."""
    simulation, sizes = Simulation(load_scenario(None, _NO_PICTURE)), []
    name = f"memory after {length:,.0f} m / after {length / 5:,.0f} m"
    for x in (length / 5, length):
        _drive_to(simulation, x)
        sizes.append(resident_memory())
    return Measurement(name, sizes[1] / sizes[0], at_most=1.05, note=f"{sizes[1] - sizes[0]:+.1f} MB, with ruts")


def _stretch(simulation: Simulation, out: Path) -> tuple[float, float]:
    """The CPU seconds that the next 100 m take in this simulation, and in a fresh one that starts here."""
    x, y, _ = simulation.truth.position
    start = {"rover.position": (x, y), "rover.heading_deg": math.degrees(simulation.truth.heading)}
    fresh = Simulation(load_scenario(None, _NO_PICTURE | start))
    costs = np.zeros(2)
    with Run(fresh.scene, out):
        for metres in range(1, 101):
            costs += [_timed(lambda one=one, goal=x + metres: _drive_to(one, goal)) for one in (simulation, fresh)]  # type: ignore[misc]
    return costs[0], costs[1]


def _drive_to(simulation: Simulation, x: float) -> None:
    """Hold an easterly heading until the rover has come that far east."""
    while simulation.truth.position[0] < x:
        simulation.rover.drive(SPEED, -0.2 * simulation.truth.heading - 0.02 * simulation.truth.position[1])
        simulation.rover.sleep(2.0)
        if simulation.outcome:
            raise GrouserError(
                f"the long drive ended as {simulation.outcome} at x = {simulation.truth.position[0]:.0f} m"
            )


def _baseline_spec(simulation: Simulation) -> mujoco.MjSpec:
    """The same links, joints and couplings, with MuJoCo's own servos and its own default solver settings."""
    rover = simulation.rover
    spec = build_spec(rover.description, simulation.scenario.physics, rover.gravity)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.cone, spec.option.impratio, spec.option.disableflags = mujoco.mjtCone.mjCONE_PYRAMIDAL, 1, 0
    for name, joint in rover.description.joints.items():
        if joint.motor:
            actuator = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
            if joint.role == "wheel":
                actuator.set_to_velocity(kv=joint.motor.max_torque)
            else:
                actuator.set_to_position(kp=10 * joint.motor.max_torque, kv=joint.motor.max_torque)
    return spec


def _stepper(simulation: Simulation, model: mujoco.MjModel) -> Callable[[], None]:
    data = mujoco.MjData(model)
    start = simulation.scene.first.engine.now.qpos
    for wheel in simulation.rover.description.wheels:
        data.actuator(wheel.name).ctrl = SPEED / wheel.radius

    def take_steps() -> None:
        data.qpos[:], data.qvel[:] = start, 0
        data.qpos[2] += 0.03
        mujoco.mj_step(model, data, _ROUND)

    return take_steps


def _bare(simulation: Simulation) -> Callable[[], None]:
    spec = _baseline_spec(simulation)
    spec.option.gravity = (0, 0, 0)
    return _stepper(simulation, spec.compile())


def _on_height_field(simulation: Simulation) -> Callable[[], None]:
    spec = _baseline_spec(simulation)
    nodes = np.arange(-_FIELD_HALF_SIZE, _FIELD_HALF_SIZE + _FIELD_CELL / 2, _FIELD_CELL)
    heights = simulation.ground_height(nodes, nodes[:, None])
    size = (_FIELD_HALF_SIZE, _FIELD_HALF_SIZE, np.ptp(heights), 1.0)
    spec.add_hfield(name="ground", size=size, nrow=len(nodes), ncol=len(nodes), userdata=heights.ravel())
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="ground", pos=(0, 0, heights.min()), contype=1
    )
    for wheel in simulation.rover.description.wheels:
        spec.geom(f"wheel:{wheel.name}").conaffinity = 1
    return _stepper(simulation, spec.compile())


def _timed(job: Callable[[], object]) -> float:
    began = time.process_time()
    job()
    return time.process_time() - began


def _command_time(*arguments: str) -> float:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "grouser", *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def _start_time(folder: Path) -> float:
    """From the start of `grouser run` until its telemetry begins."""
    (folder / "empty.toml").touch()
    command = [sys.executable, "-m", "grouser", "run", str(folder / "empty.toml"), "--out", str(folder / "start")]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not (folder / "start" / "telemetry.csv").exists():
            time.sleep(0.01)
        return time.perf_counter() - began
