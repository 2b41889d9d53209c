"""Holds this version to the public interface of 0.1.0. Things may be added to it, and nothing taken or changed.

`released_interface.json` was written once, by running this file with 0.1.0 on the path. Do not write it again for a
later version. Everything here is reached as a user reaches it, so that modules and classes may be renamed.
"""

import contextlib
import importlib
import inspect
import json
import os
import runpy
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from unittest import mock

import pytest
import tomli_w
import typer
from typer.testing import CliRunner

import grouser

DATA = Path(__file__).with_name("released_interface.json")
FLAT = {"terrain.source": "flat", "report.picture": False}
CUBE = {"name": "cube", "color": [0.8, 0.1, 0.1], "position": [2.0, 0.7]}

#: What the manual of 0.1.0 describes: by scene, an expression for each object, and its members.
MEMBERS = {
    "names": {
        "grouser": "__version__ load_scenario Simulation Rover Frame ImuReading JointReading Calibration WheelForce "
        "ContactPoint connect watch Briefing load_rover Kinematics Settler open_recording LegControl Guidance History "
        "run_sweep",
        "grouser.Backend": "now wait_until command read call close",
    },
    "simulation": {
        "sim": "scenario rover truth cameras desk yard contacts time outcome commands adjustable run "
        "record replay adjust save_state restore_state ground_height",
        "sim.scenario": "to_toml",
        "sim.save_state()": "save",
        "sim.truth": "position velocity pose orientation heading pitch roll angular_velocity joints links wheels",
        "first(sim.truth.wheels)": "slip sinkage load torque",
        "sim.contacts[0]": "position normal force depth bodies",
        "sim.cameras": "labels depth pose image chase view",
        "sim.yard": "positions figures",
        "rover": "mission start_pose time gravity sun description cameras motors imu joints operator drive stop sleep "
        "pick place close __enter__",
        "rover.mission": "goal tolerance waypoints speed fetch",
        "rover.mission.fetch": "yard base base_radius reach items",
        "rover.mission.fetch.items[0]": "name color size",
        "rover.description": "wheels joints",
        "grouser.load_rover(sim.scenario.rover)": "wheels joints",
        "rover.description.wheels[0]": "name radius width center steering",
        "first(rover.description.joints)": "role axis limits motor",
        "rover.motors['pan']": "set_speed set_position set_torque read",
        "rover.motors['pan'].read()": "position speed torque current power time sequence",
        "rover.imu": "read read_all ready",
        "rover.imu.read()": "acceleration angular_velocity time sequence",
        "rover.joints": "read read_all ready",
        "rover.joints.read()": "position speed torque current power time sequence",
        "rover.cameras['left']": "read ready calibration",
        "rover.cameras['left'].read()": "image time sequence",
        "rover.cameras['left'].calibration": "width height K distortion rate link X_BC",
        "rover.operator": "publish collect",
        "grouser.Kinematics(rover.description)": "motions body_jacobian",
        "settler": "settle",
        "settler.settle(lambda x, y: 0 * x, (0, 0, 0))": "converged iterations residual tilt angles clearance",
        "grouser.LegControl(tumbleweed.rover)": "steer brake lean roll",
        "wheel_state": "wheel sinkage slip spin forward_speed side_speed normal_speed position normal time",
        "wheel_state.wheel": "name radius width",
    },
    "guidance": {
        "guidance": "time summary view ghost cameras adjustable checkpoints watch seen_from_orbit similar_cases "
        "set_mode drive stop set_joints set_goal choose_route follow_route answer carry_out wait step wait_for_request "
        "adjust set_radio checkpoint go_back note propose_schedule score_schedule close __enter__",
        "guidance.view": "telemetry activity routes plan chart request resolution pictures",
        "guidance.view.telemetry": "time position orientation heading pitch roll speed distance energy power "
        "collisions outcome joints wheels mode drive agenda done status",
        "guidance.view.routes[0]": "name points length time energy slip risk",
        "guidance.view.plan": "candidates local_route craters rocks hazards",
        "guidance.view.request": "kind subject text time default measurements snapshot angles route",
        "first(guidance.view.pictures)": "time jpeg",
        "guidance.ghost": "position heading time",
        "schedule": "tasks legs length time energy excess faults",
        "schedule.tasks[0]": "name position duration after",
        "schedule.legs[0]": "grade difficulty reason length obstacles worst_slip worst_sinkage",
        "history": "runs run decisions events similar picture close __enter__",
    },
    "pilot": {
        "sim.desk": "attended status request first_plan charts answer order",
        "sim.desk.status": "activity",
        "sim.desk.first_plan": "candidates",
        "sim.desk.charts[-1]": "heights hazards",
        "sim.desk.charts[-1].hazards": "cells",
    },
    "gym": {"grouser.gym": "RoverEnv", "env": "simulation reset step render close observation_space action_space"},
    "served": {
        "watcher": "status calls rover close __enter__",
        "watcher.status()": "time lag clients pose streams",
        "watcher.status().streams['camera/left']": "rate delivered",
    },
}

#: Runs whose `--json` and telemetry are held.
RUNS = {
    "wheels": {},
    "pilot": {"drive.mode": "autonomous", "drive.goal": [3, 0]},
    "fetch": {"rover.model": "lru", "drive.mode": "external", "fetch.items": [CUBE]},
    "tumbleweed": {"rover.model": "tumbleweed"},
}
#: A study takes a table for a law or a range only if it has these.
NEEDED_BESIDE = {"random": {"uniform": [0, 1]}, "grid": {"start": 1, "stop": 2}}


def simulate(keys, **plug_ins):
    return grouser.Simulation(grouser.load_scenario(None, FLAT | keys), **plug_ins)


@contextlib.contextmanager
def scene(name):
    """The variables that the expressions of one part of MEMBERS use."""
    if name == "names":
        yield {}
    elif name == "simulation":
        sim, states = simulate(RUNS["fetch"] | {"rover.cameras.left.width": 64, "rover.cameras.left.height": 48}), []
        sim.rover.sleep(0.1)
        law = simulate({}, wheel_force=lambda state: states.append(state) or grouser.WheelForce(50.0, 0.0, 0.0, 0.0))
        law.rover.sleep(0.1)
        settler, tumbleweed = grouser.Settler(sim.rover.description, sim.rover.gravity), simulate(RUNS["tumbleweed"])
        yield {"sim": sim, "rover": sim.rover, "settler": settler, "tumbleweed": tumbleweed, "wheel_state": states[0]}
    elif name == "guidance":
        scenario = grouser.load_scenario(None, FLAT | {"drive.goal": [6, 0]})
        with grouser.Guidance(scenario, mode="supervised", save=False) as guidance, grouser.History() as history:
            guidance.wait_for_request()
            guidance.watch(["left"], rate=10)
            guidance.wait(0.5)
            schedule = guidance.propose_schedule([{"name": "site", "position": [3, 0]}])
            yield {"guidance": guidance, "history": history, "schedule": schedule}
    elif name == "pilot":
        sim = simulate(RUNS["pilot"])
        while not (sim.desk.first_plan and sim.desk.charts) and sim.time < 60:
            sim.rover.sleep(1)
        yield {"sim": sim}
    elif name == "gym":
        gymnasium = pytest.importorskip("gymnasium")
        env = gymnasium.make("grouser.gym:Grouser-v0", overrides=FLAT).unwrapped
        env.reset(seed=1)
        yield {"env": env}
    else:
        pytest.importorskip("iceoryx2")
        command = [sys.executable, "-m", "grouser", "serve", "--lockstep", *flags(FLAT)]
        with (
            tempfile.TemporaryDirectory(dir="/tmp") as runtime,  # pytest's own folders are too deep for a socket
            mock.patch.dict(os.environ, GROUSER_RUNTIME=runtime),
            subprocess.Popen([*command, "moon-traverse"], stdout=subprocess.DEVNULL) as server,
        ):
            try:
                with grouser.watch(timeout=300) as watcher:
                    yield {"watcher": watcher}
            finally:
                server.terminate()


def members(name):
    """For each member, its arguments as [name, kind, default], or None if it is not called."""
    found = {}
    with scene(name) as variables:
        variables |= {"grouser": grouser, "first": lambda mapping: next(iter(mapping.values()))}
        for expression, names in MEMBERS[name].items():
            owner = eval(expression, variables)
            found |= {f"{expression}.{one}": arguments(getattr(owner, one)) for one in names.split()}
    return found


def arguments(member):
    if not (inspect.isroutine(member) or inspect.isclass(member)):
        return None
    public = (one for one in inspect.signature(member).parameters.values() if not one.name.startswith("_"))
    return [[one.name, one.kind.name, default_of(one)] for one in public]


def default_of(parameter):
    if parameter.default is parameter.empty:
        return "required"
    is_plain = type(parameter.default) in (type(None), bool, int, float, str, tuple)
    return repr(parameter.default) if is_plain else "an object"


def backend_members():
    return sorted(name for name in {*vars(grouser.Backend), *grouser.Backend.__annotations__} if name[0] != "_")


def command_line():
    """The application that `python -m grouser` runs."""
    with mock.patch.object(typer.Typer, "__call__", autospec=True) as call:
        runpy.run_module("grouser", run_name="__main__")
    return call.call_args.args[0]


def commands(command=None, name="grouser"):
    """For each command, its positional arguments in order, and its options by each of their spellings."""
    command = command or typer.main.get_command(command_line())
    positional, options = [], {}
    for one in command.params:
        entry = {"required": one.required, "default": repr(one.default), "count": one.nargs, "repeats": one.multiple}
        if one.param_type_name == "argument":
            positional.append(entry)
        else:
            options |= dict.fromkeys(one.opts + one.secondary_opts, entry | {"flag": one.is_flag})
    found = {name: {"arguments": positional, "options": options}}
    for inner_name, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {inner_name}")
    return found


def flags(keys):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
        return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)

    return [word for key, value in keys.items() for word in ("--set", f"{key}={toml(value)}")]


def results(name, folder):
    """The JSON type of each key of `run --json` and of `runs show --json`, and the telemetry's columns."""

    def types(*words):
        result = CliRunner().invoke(command_line(), [*words, "--json"], catch_exceptions=False)
        kinds = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}
        return {key: kinds.get(type(value)) for key, value in json.loads(result.stdout).items()}

    (folder / "empty.toml").write_text("duration = 0.2\n")
    summary = types("run", str(folder / "empty.toml"), "--out", str(folder / name), *flags(FLAT | RUNS[name]))
    columns = (folder / name / "telemetry.csv").read_text().partition("\n")[0].split(",")
    return {"run": summary, "runs show": types("runs", "show", "last"), "telemetry": columns}


def refusal(kind, key, value, folder):
    """The message for a file that has just this key. In a key, `[]` is an item of a list."""
    for part in reversed(key.split(".")):
        if part == "name" and isinstance(value, dict):
            value = NEEDED_BESIDE.get(key.partition(".")[0], {}) | value
        value = [value] if part == "[]" else {part: value}
    file = folder / "probe.toml"
    file.write_text(tomli_w.dumps(({"samples": 0} if kind == "study" else {}) | value))  # a study must not start
    try:
        if kind == "study":
            grouser.run_sweep(file)
        elif kind == "rover":
            grouser.load_rover(grouser.load_scenario({"rover": {"model": str(file)}}).rover)
        else:
            grouser.load_scenario(file if kind == "scenario" else {"world": {"soil": str(file)}})
    except grouser.InputError as error:
        return str(error)
    return ""


def defaults(table=None, above=""):
    """By dotted key, what an empty scenario comes to."""
    if table is None:
        table = tomllib.loads(grouser.load_scenario(None).to_toml())
        if table["world"]["soil"]["version"] > 1:  # the soil's constants have been refitted, and map one to one
            table["world"]["soil"] = importlib.import_module("grouser.world.soil").in_version_1(table["world"]["soil"])
    found = {}
    for key, value in table.items():
        found |= defaults(value, f"{above}{key}.") if isinstance(value, dict) else {above + key: value}
    return found


@pytest.fixture(scope="module")
def released():
    return json.loads(DATA.read_text(encoding="utf-8"))


def test_the_names_are_kept(released):
    assert set(released["names"]) <= set(grouser.__all__)
    assert issubclass(grouser.InputError, grouser.GrouserError) and issubclass(grouser.InputError, ValueError)
    assert issubclass(grouser.LinkError, grouser.GrouserError) and not issubclass(grouser.RunEnded, Exception)


def test_a_backend_needs_no_further_members(released):
    assert backend_members() == released["backend"]


@pytest.mark.parametrize("name", MEMBERS)
def test_members_and_their_arguments_are_kept(released, name):
    found = members(name)
    for member, old in released["members"][name].items():
        new = found[member]
        assert (old is None) == (new is None), f"{member} has changed between a method and an attribute"
        if old is not None:
            positional = [one for one in old if "POSITIONAL" in one[1]]
            assert new[: len(positional)] == positional and all(one in new for one in old), f"{member} has changed"
            required = [one for one in new if one not in old and one[2] == "required" and "VAR" not in one[1]]
            assert not required, f"{member} requires a new argument"


def test_commands_and_their_options_are_kept(released):
    def check(old, new, where):
        assert old["required"] or (not new["required"] and new["default"] == old["default"]), where
        assert all(new.get(key) == old.get(key) for key in ("count", "repeats", "flag")), where

    found = commands()
    for command, old in released["commands"].items():
        new = found[command]
        assert len(new["arguments"]) >= len(old["arguments"]) and old["options"].keys() <= new["options"].keys()
        for index, argument in enumerate(old["arguments"]):
            check(argument, new["arguments"][index], f"{command}: argument {index + 1}")
        for option, entry in old["options"].items():
            check(entry, new["options"][option], f"{command} {option}")
        added = [entry for option, entry in new["options"].items() if option not in old["options"]]
        assert not any(entry["required"] for entry in added + new["arguments"][len(old["arguments"]) :]), command


@pytest.mark.parametrize("kind", ["scenario", "rover", "soil", "study"])
def test_keys_and_their_choices_are_kept(released, kind, tmp_path):
    """Each key gets a value that suits none. It may be refused for that, but not as unknown, as its misspelling is."""
    for key, choices in released["keys"][kind].items():
        assert "unknown key" in refusal(kind, f"{key}_misspelt", [[[]]], tmp_path), key
        assert "unknown key" not in refusal(kind, key, [[[]]], tmp_path), key
        for choice in choices:
            message = refusal(kind, key, choice, tmp_path)
            assert not any("unknown" in line and repr(choice) in line for line in message.splitlines()), message


def test_a_scenarios_defaults_are_kept(released):
    found = defaults()
    assert {key: found.get(key) for key in released["defaults"]} == released["defaults"]


@pytest.mark.parametrize("name", RUNS)
def test_a_runs_results_keep_their_keys_and_columns(released, name, tmp_path):
    old, new = released["results"][name], results(name, tmp_path)
    for command in ("run", "runs show"):
        assert old[command].keys() <= new[command].keys()
        assert all(kind in (None, new[command][key]) for key, kind in old[command].items()), command
    assert [column for column in new["telemetry"] if column in old["telemetry"]] == old["telemetry"]


def keys_of(model, above=""):
    """The dotted keys of a settings table of 0.1.0, each with its choices."""
    schema, found = model.model_json_schema(), {}

    def visit(node, key):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        for name, inner in node.get("properties", {}).items():
            found.setdefault(f"{key}.{name}".lstrip("."), [])
            visit(inner, f"{key}.{name}".lstrip("."))
        if key in found:
            found[key] += [choice for choice in node.get("enum", ()) if isinstance(choice, str)]
        for inner in node.get("anyOf", ()):
            visit(inner, key)
        for part, label in (("items", "[]"), ("additionalProperties", "name")):
            if isinstance(node.get(part), dict):
                visit(node[part], f"{key}.{label}")

    visit(schema, above)
    return found


def write_released(folder):
    from grouser.rovers.settings import RoverDesign
    from grouser.studies.sweep.study import Span, Study
    from grouser.world.soil import Soil

    os.environ["GROUSER_RUNS"] = str(folder / "runs")
    keys = {"scenario": keys_of(grouser.Scenario) | {"world.soil.base": []}, "rover": keys_of(RoverDesign)}
    keys |= {"soil": keys_of(Soil), "study": keys_of(Study) | keys_of(Span, "grid.name")}
    document = {"names": grouser.__all__, "backend": backend_members(), "commands": commands(), "keys": keys}
    document |= {"defaults": defaults(), "members": {name: members(name) for name in MEMBERS}}
    document["results"] = {name: results(name, folder) for name in RUNS}

    def lines(value, depth):
        if not isinstance(value, dict) or depth == 3:
            return json.dumps(value)
        rows = ",\n".join(
            f"{' ' * (depth + 1)}{json.dumps(key)}: {lines(one, depth + 1)}" for key, one in value.items()
        )
        return f"{{\n{rows}\n{' ' * depth}}}"

    with DATA.open("x", encoding="utf-8") as file:
        file.write(lines(document, 0) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_released(Path(scratch))
