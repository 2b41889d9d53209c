"""A process that is killed at a random moment loses nothing that Grouser had acknowledged."""

import contextlib
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

import grouser
from grouser.records import commands
from grouser.records.commands import CommandLog, read_commands
from grouser.simulation.repeat import repeat_run
from grouser.simulation.run import Run
from grouser.simulation.state import State

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the victims are forked")


@pytest.fixture(scope="module")
def kill():
    """Kills a job at a seeded moment, and gives what it had acknowledged by then, as lists by kind."""
    command = [sys.executable, Path(__file__).with_name("victim.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as forker:

        def start_and_kill(job, seed, folder):
            print(job, seed, folder, file=forker.stdin, flush=True)
            word, process = forker.stdout.readline().split()
            assert word == "started"
            time.sleep(random.Random(seed).uniform(0, 0.7))
            os.kill(int(process), signal.SIGKILL)
            acknowledged = {}
            while "ended" not in acknowledged:
                kind, value = forker.stdout.readline().split()
                acknowledged.setdefault(kind, []).append(value)
            assert acknowledged.pop("ended") == [str(-signal.SIGKILL)]
            return acknowledged

        yield start_and_kill
        forker.stdin.close()


def recorded_until(path):
    latest = 0.0
    with grouser.open_recording(path) as rover, contextlib.suppress(grouser.RunEnded):
        while True:
            latest = rover.imu.read().time
    return latest


def check(seed, kill, folder, monkeypatch):
    monkeypatch.setenv("GROUSER_RUNS", str(folder))
    acknowledged, run = kill("guided" if seed % 4 == 1 else "controlled", seed, folder), folder / "run"
    with grouser.History() as history:
        runs = history.runs()
        assert [one["outcome"] for one in runs] == ["interrupted"] or not (runs or acknowledged)
        if not acknowledged:
            return
        assert {one["note"] for one in history.decisions(runs[0]["id"])} >= set(acknowledged.get("decision", ()))
        assert {one["text"] for one in history.events(runs[0]["id"])} >= set(acknowledged.get("note", ()))
    with contextlib.closing(sqlite3.connect(folder / "runs.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert len(list(read_commands(run / "commands.jsonl"))) >= int(acknowledged.get("commands", [0])[-1])
    assert {file.name for file in folder.glob("state-*.npz") if State.load(file)} >= set(acknowledged.get("state", ()))
    if (reached := float(acknowledged.get("time", [0])[-1])) > 1:
        assert recorded_until(run) > reached - 1
    assert repeat_run(run)["identical"]


@pytest.mark.parametrize("seed", range(2))
def test_a_few_kills(seed, kill, tmp_path, monkeypatch):
    check(seed, kill, tmp_path, monkeypatch)


def test_a_run_can_be_repeated_at_each_stage_of_going_back(tmp_path, monkeypatch):
    scenario = grouser.load_scenario({"terrain": {"source": "flat"}})
    sim, run, repeats = grouser.Simulation(scenario), tmp_path / "run", []

    def then_repeat(action):
        def wrapped(*arguments):
            action(*arguments)
            repeats.append(repeat_run(run)["identical"])

        return wrapped

    with Run(sim.scene, run):
        sim.rover.drive(0.2)
        sim.rover.sleep(2)
        state = sim.save_state()
        sim.rover.drive(0.3, 0.2)
        sim.rover.sleep(3)
        sim.rover.stop()
        sim.rover.sleep(20)
        with monkeypatch.context() as patch:
            patch.setattr(commands, "append_whole", lambda *_: None)  # a kill may come before any write
            patch.setattr(CommandLog, "restore", then_repeat(CommandLog.restore))
            patch.setattr(Run, "rewind", then_repeat(Run.rewind))
            sim.restore_state(state)
    assert repeats == [True, True]


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(200))
def test_many_kills(seed, kill, tmp_path, monkeypatch):
    check(seed, kill, tmp_path, monkeypatch)
