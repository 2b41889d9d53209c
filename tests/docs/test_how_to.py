"""The examples of the how-to pages work. CONTRIBUTING.md says how each kind of block is treated."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

import grouser
from grouser.cli.app import app
from grouser.cli.common import parse_overrides
from grouser.cli.ros_options import fold_ros_args
from grouser.simulation.scenario import bundled_scenarios
from grouser.studies.sweep.plan import SweepPlan

ROOT = Path(__file__).parents[2]
HOW_TO = sorted((ROOT / "docs" / "how-to").glob("*.md"))
OTHERS = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs" / "validation").glob("*.md"))]
FENCED = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?:#|<!--) ([\w.]+\.(?:py|toml|xacro))\b")


def grouser_commands(code):
    for line in re.split(r"\n|&&", code.replace("\\\n", " ")):
        words = shlex.split(line.removeprefix("$ ").partition(" > ")[0], comments=True)
        if words[:1] == ["grouser"]:
            yield words[1:]


def check_command(words):
    """Its options exist, and so do the keys that it sets."""
    command, arguments = typer.main.get_command(app), fold_ros_args(words)
    while hasattr(command, "commands"):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    given = command.make_context("grouser", arguments).params
    if words[0] == "new":
        assert CliRunner().invoke(app, words).exit_code == 0
    elif (scenario := given.get("scenario")) and (scenario in bundled_scenarios() or Path(scenario).exists()):
        try:
            grouser.load_scenario(scenario, parse_overrides(given["overrides"]))
        except grouser.InputError as error:  # the reader's own files are not here
            assert "there is no file" in str(error)


def check_toml(path):
    if path.name.endswith(".study.toml"):
        SweepPlan(path)
    elif path.name.endswith((".rover.toml", ".grouser.toml")):
        grouser.load_rover(grouser.load_scenario(None, {"rover.model": path}).rover)
    else:
        grouser.load_scenario(path)


def follow(page, run_shell):
    """Returns how many blocks it has run or checked."""
    blocks, names = FENCED.findall(page.read_text(encoding="utf-8")), {}
    for language, code in blocks:
        named = FILE_NAME.match(code)
        if named or language == "toml":
            (path := Path(named[1] if named else "unnamed.toml")).write_text(code, encoding="utf-8")
        if language == "toml":
            check_toml(path)
        elif language == "python":
            program = compile(code, page.name, "exec")
            if not named:
                exec(program, names)
        elif language == "sh" and run_shell:
            script = f'grouser() {{ {shlex.quote(sys.executable)} -m grouser "$@"; }}\n{code}'
            done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
            assert done.returncode == 0, code + done.stderr
        elif language in ("sh", "console"):
            for words in grouser_commands(code):
                check_command(words)
    return len(blocks)


@pytest.mark.parametrize("page", HOW_TO + OTHERS, ids=lambda page: os.path.relpath(page, ROOT))
def test_the_python_runs_and_the_files_and_commands_are_valid(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert follow(page, run_shell=False) or page in OTHERS


@pytest.mark.long
@pytest.mark.parametrize(
    "page", [page for page in HOW_TO if "```sh" in page.read_text("utf-8")], ids=lambda page: page.stem
)
def test_the_commands_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert follow(page, run_shell=True)
