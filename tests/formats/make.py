"""Writes a small sample of each stored format into a new folder: python tests/formats/make.py tests/formats/v3

Run it when a format gets a new version. Further arguments, such as `fleet`, choose among the samples.
The samples of earlier versions are never written again.
"""

import contextlib
import os
import sqlite3
import sys
from pathlib import Path

import grouser
from grouser.cli.app import app
from grouser.records.folder import RunFolder
from grouser.records.journal import Decision, Journal

MODEL = """<robot name="cart" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <link name="body"><visual><geometry><box size="0.6 0.35 0.15"/></geometry></visual></link>
  <xacro:macro name="wheel" params="name x y">
    <joint name="${name}" type="continuous">
      <parent link="body"/><child link="${name}"/><origin xyz="${x} ${y} -0.15"/><axis xyz="0 1 0"/>
    </joint>
    <link name="${name}">
      <collision><origin rpy="${pi/2} 0 0"/><geometry><cylinder radius="0.12" length="0.1"/></geometry></collision>
    </link>
  </xacro:macro>
  <xacro:wheel name="a" x="0.25" y="0.3"/><xacro:wheel name="b" x="0.25" y="-0.3"/>
  <xacro:wheel name="c" x="-0.25" y="0.3"/><xacro:wheel name="d" x="-0.25" y="-0.3"/>
</robot>
"""
STUDY = """version = 1
samples = 2
set = { duration = 0.5, terrain.source = "flat" }
grid = { drive.speed = { start = 0.1, stop = 0.2, count = 2 } }
random = { terrain.slope_deg = { uniform = [0, 5] } }
require = { distance = { min = 0.01 } }
"""
SMALL = {f"rover.cameras.{name}.{side}": 16 for name in ("left", "right", "color") for side in ("width", "height")}
SEEING = {"width": 112, "height": 84}  # enough for the pilot


def command(line):
    app(line.split(), standalone_mode=False)


def write_settings():
    command("new scenario")
    command("new rover --rover lru")
    Path("cart.urdf.xacro").write_text(MODEL)
    command("inspect cart.urdf.xacro --set rover.mass=20 --write")
    command("rig wheel --soil dry-sand --slip 0.1 --slip 0.3 --slip 0.5 --csv wheel.csv")
    command("calibrate soil wheel.csv --soil dry-sand --fit friction_angle_deg --out soil.toml")
    Path("wheel.csv").unlink()
    command("calibrate camera --views 8 --out cameras.toml")


def write_run():
    keys = {"terrain.source": "flat", "rover.model": "lru", "drive.mode": "external", "report.picture": False}
    keys |= SMALL | {"record.enabled": True, "sensors.imu.rate": 10, "sensors.encoders.rate": 10}
    with grouser.Guidance(grouser.load_scenario(None, keys), out="run", operator="script") as guidance:
        guidance.drive(0.2, 0.1)
        guidance.wait(0.5)
        guidance.adjust({"world.soil.cohesion": 300})
        guidance.note("a note")
        guidance.wait(0.5)
    with contextlib.closing(Journal()) as journal:
        journal.begin(RunFolder(Path("run").absolute()), {"rover": "lru", "planet": "moon", "driver": "guided"})
        decision = journal.decide(Decision(1.0, "obstacle", "rock", "Cross it?", {"height": 0.18}, "cross"))
        journal.conclude(decision, "passed", {"distance": 2.0})


def write_fleet():
    """Two rovers and an object, with a saved state."""
    cameras = {
        name: {"width": 16, "height": 16} for name in ("left", "right", "hazard_left", "hazard_right", "panorama")
    }
    rovers = {
        name: {"position": [0, y], "cameras": cameras, "drive": {"speed": 0.2}} for name, y in (("a", 0), ("b", 3))
    }
    ball = {"shape": "sphere", "size": 0.2, "mass": 1.0, "position": [3, 0, 1]}
    keys = {"terrain.source": "flat", "duration": 0.5, "report.picture": False, "record.enabled": True}
    keys |= {"sensors.imu.rate": 10, "sensors.encoders.rate": 10, "rovers": rovers, "objects.ball": ball}
    simulation = grouser.Simulation(grouser.load_scenario(None, keys))
    simulation.add_object("post", shape="box", size=0.2, position=[5, 5])
    simulation.run("fleet")
    simulation.save_state().save("fleet/state.npz")


def write_states():
    """A pilot that awaits approval between two waypoints, one that carries an item, and the test driver on a route."""

    def begin(name, keys, cameras=()):
        keys |= {f"rover.cameras.{one}.{side}": size for one in cameras for side, size in SEEING.items()}
        keys |= {"terrain.source": "flat", "report.picture": False, "physics.step": 0.02}
        scenario = grouser.load_scenario(None, keys)
        Path(f"states/{name}.toml").write_text(scenario.to_toml())
        return grouser.Simulation(scenario)

    def save(name, simulation, is_ready):
        while not is_ready():
            assert simulation.time < 200, name
            simulation.rover.sleep(0.2)
        simulation.save_state().save(f"states/{name}.npz")

    Path("states").mkdir()
    lru, cameras = {"rover.model": "lru", "drive.mode": "autonomous"}, ("left", "right", "color")
    sim = begin("route", lru | {"drive.goal": [9, 9], "drive.tolerance": 0.3}, cameras)
    sim.desk.attended = True
    sim.desk.order(waypoints=[(1, 0), (2, 0.3)], goal=(2.6, 0.3))
    while not sim.desk.status or len(sim.desk.status.waypoints) != 1:
        sim.rover.sleep(0.2)
    sim.desk.order(mode="supervised")
    save("route", sim, lambda: sim.desk.request)

    cube = {"name": "cube", "color": [0.8, 0.1, 0.1], "position": [1.4, 0.2]}
    sim = begin("fetch", lru | {"fetch.items": [cube]}, cameras)
    save("fetch", sim, lambda: sim.yard.positions["cube"] is None)

    route = {"drive.waypoints": [[1, 0], [2, 0]], "drive.goal": [3, 0], "drive.tolerance": 0.3, "drive.speed": 0.3}
    sim = begin("driver", route | {"rover.model": "lru", "drive.mode": "waypoints"})
    save("driver", sim, lambda: sim.truth.position[0] > 1.5)


def write_sweep():
    Path("study.toml").write_text(STUDY)
    grouser.run_sweep("study.toml", "sweep", workers=1)


def tidy():
    """Take out what is large, and this folder's own path."""
    here = f"{Path.cwd()}/"
    for file in Path().glob("*/report.html"):
        file.unlink()
    for file in Path().glob("*/summary.json"):
        file.write_text(file.read_text().replace(here, ""))
    if not Path("runs.sqlite").exists():
        return
    Path(".running").rmdir()
    with contextlib.closing(sqlite3.connect("runs.sqlite", isolation_level=None)) as database:
        database.execute("UPDATE runs SET summary = replace(summary, ?, '')", (here,))
        database.execute("VACUUM")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    os.environ["GROUSER_RUNS"] = "."
    for name in sys.argv[2:] or ("settings", "run", "fleet", "states", "sweep"):
        globals()[f"write_{name}"]()
    tidy()
