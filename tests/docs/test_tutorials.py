"""Each tutorial is done as its reader would do it: every `sh` and `python` block in order, in a copy of its inputs."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted((ROOT / "docs" / "tutorials").glob("*.md"))
FENCED = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ALIAS = 'grouser() { "$PYTHON" -m grouser "$@"; }\n'


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Does a tutorial, and returns all that it printed. The working folder is then the reader's."""
    if not shutil.which("bash"):
        pytest.skip("the tutorials' commands are written for bash")

    def do(name):
        monkeypatch.chdir(shutil.copytree(ROOT / "examples" / name, tmp_path / name))
        monkeypatch.setenv("PYTHON", sys.executable)
        monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
        blocks = FENCED.findall((ROOT / "docs" / "tutorials" / f"{name}.md").read_text(encoding="utf-8"))
        printed = "".join(run_block(language, code) for language, code in blocks if language in ("sh", "python"))
        print(printed)
        return printed

    return do


def run_block(language, code):
    if code.startswith(("grouser console", "grouser runs debrief")):
        return open_and_close_the_console(code.split()[1:])
    command = ["bash", "-ec", ALIAS + code] if language == "sh" else [sys.executable, "-c", code]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900)
    assert done.returncode == 0, f"{code}\n{done.stdout}"
    return done.stdout


def open_and_close_the_console(arguments):
    """Ctrl-C once it has given its address. What a person does there is tested in tests/console."""
    command = [sys.executable, "-m", "grouser", *arguments, "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as console:
        try:
            address = next((line for line in console.stdout if "http://127.0.0.1" in line), "")
            console.send_signal(signal.SIGINT)
            rest = console.communicate(timeout=600)[0]
        finally:
            console.kill()
    assert address and console.returncode == 0, rest
    return address + rest


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))


def rows(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_what_a_page_quotes_of_its_inputs_is_in_them(page):
    inputs = [file.read_text(encoding="utf-8") for file in (ROOT / "examples" / page.stem).glob("*.toml")]
    quotes = [code for language, code in FENCED.findall(page.read_text(encoding="utf-8")) if language == "toml"]
    assert quotes and [quote for quote in quotes if not any(quote in text for text in inputs)] == []


def test_a_rover_team_gets_a_pass_and_a_fail(follow, monkeypatch):
    pytest.importorskip("iceoryx2")
    with tempfile.TemporaryDirectory(dir="/tmp") as runtime:  # pytest's own folders are too deep for a socket
        monkeypatch.setenv("GROUSER_RUNTIME", runtime)
        printed = follow("rover-team")
    assert summary("job")["success"] and summary("job")["requirements"] == summary("sand")["requirements"]
    assert (summary("sand")["outcome"], summary("loose")["outcome"]) == ("reached", "stuck")
    assert summary("loose")["mean_slip"] > summary("sand")["mean_slip"]
    assert re.search(r"reached was expected: the wheels slip.*\nexit status 1", printed)
    assert "A differential is added" in printed and os.path.getsize("yard.png")


def test_a_mobility_engineer_finds_the_slope_and_its_cost(follow):
    printed = follow("mobility-engineer")
    assert float(re.search(r"Steepest slope uphill: ([\d.]+)", printed)[1]) == pytest.approx(18, abs=1)
    costs = {float(slope): float(cost) for slope, cost in re.findall(r"([\d.]+) deg .* (\d+) J per metre of", printed)}
    lifting = 32 * 9.81
    assert min(costs, key=costs.get) == 8 and lifting < costs[8] < 3 * lifting
    assert costs[max(costs)] == pytest.approx(10 * lifting, rel=0.25)
    usual = next(row for row in rows("slopes.csv") if float(row["slope [deg]"]) == 16)
    assert float(rows("taller.csv")[0]["slip"]) < float(usual["slip"])


@pytest.mark.long
def test_a_researcher_compares_two_planners_and_replays_a_run(follow):
    printed = follow("researcher")
    runs = rows("duel/results.csv")
    assert [(run["driver"], run["success"]) for run in runs] == [("external", "true"), ("autonomous", "true")] * 2
    assert [float(ratio) < 1 for ratio in re.findall(r"sim_time x ([\d.]+)", printed)] == [True, True]
    assert summary("run0")["energy"] == float(runs[0]["energy"]), "a run of a sweep repeats exactly"
    on_boulder, seen = map(int, re.search(r"(\d+) of (\d+) obstacle points", printed).groups())
    assert on_boulder > seen / 2


@pytest.mark.long
def test_a_trainer_debriefs_both_answers(follow):
    printed = follow("trainer")
    assert float(re.search(r"It took ([\d.]+) s to arrive", printed)[1]) >= 1.28
    detour, crossing = map(float, re.findall(r"arrived after ([\d.]+) m", printed))
    assert crossing < detour and "Last time: go_round, passed" in printed
    decisions = {(row["choice"], row["outcome"], row["operator"], row["note"]) for row in rows("decisions.csv")}
    assert ("go_round", "passed", "trainee", "too near the limit") in decisions
    assert ("cross", "passed", "trainee", "lower than the belly") in decisions
    assert float(re.search(r"Heard after ([\d.]+) s: .*front_left_wheel", printed)[1]) >= 1.28
    assert [(fault["target"], fault["kind"]) for fault in summary("polar")["faults"]] == [("front_left_wheel", "jam")]
