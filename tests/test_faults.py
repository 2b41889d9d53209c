"""A full disk, a read-only folder, two writers and a kill: each gives a clear message, and loses nothing stored."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import grouser
from grouser.cli.app import main
from grouser.records.commands import read_commands
from grouser.records.folder import create_run_folder
from grouser.records.telemetry import read_telemetry
from grouser.support.files import write_files

resource = pytest.importorskip("resource")

FLAT = ["--set", "terrain.source=flat", "--set", "report.picture=false", "--set", "drive.mode=constant"]
SMALL_CAMERAS = [f"--set=rover.cameras.{name}.{side}=48" for name in ("left", "right") for side in ("width", "height")]


@contextlib.contextmanager
def room_for(size):
    """No file may grow beyond `size` bytes. As on a full disk, a write first stops short, and the next one fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Gives a command's exit status and its stderr. A traceback fails the test."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["grouser", *map(str, arguments)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().err

    return call


@pytest.fixture(scope="module", autouse=True)
def compiled(simulate):
    """So that the kernels' cache is written while there is room."""
    simulate().rover.sleep(0.1)


@pytest.mark.parametrize("room", [100, 3000, 60_000])
def test_a_run_that_fills_the_disk_fails_in_words_and_keeps_whole_lines(cli, tmp_path, room):
    with room_for(room):
        status, said = cli("run", "moon-traverse", *FLAT, "--set", "duration=60", "--out", tmp_path / "run")
    assert (status, said.count("\n"), "cannot be written" in said, "free some space" in said) == (1, 1, True, True)
    if room == 100:
        assert not os.listdir(tmp_path / "run")  # and so the folder can be used again
    else:
        assert (tmp_path / "run" / "telemetry.csv").read_bytes().endswith(b"\n")
        assert json.loads((tmp_path / "run" / "summary.json").read_text())["outcome"] == "interrupted"
        assert read_telemetry(tmp_path / "run" / "telemetry.csv")["time"][0] == 0


def test_a_command_log_that_fills_the_disk_stops_the_run_at_a_whole_entry(simulate, tmp_path):
    simulation = simulate()
    simulation.scene.timeline.log.move_to(tmp_path / "commands.jsonl")
    with room_for(5000), pytest.raises(grouser.GrouserError, match=r"commands\.jsonl: cannot be written"):
        for step in range(1, 100):
            simulation.rover.drive(step / 1000)
    assert len(list(read_commands(tmp_path / "commands.jsonl"))) == step - 1
    assert (tmp_path / "commands.jsonl").read_bytes().endswith(b"\n")


def test_a_full_disk_changes_none_of_the_files_that_belong_together(tmp_path):
    files = {tmp_path / "small": b"old", tmp_path / "large": b"old"}
    write_files(files)
    with room_for(1000), pytest.raises(grouser.GrouserError, match="cannot be written"):
        write_files({tmp_path / "small": b"new", tmp_path / "large": bytes(2000)}, replace=True)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == files


def test_a_rig_on_a_full_disk_leaves_no_stump_in_the_way_of_the_next_try(cli, tmp_path):
    command = ("rig", "wheel", "--slip", "0.2", "--csv")
    assert cli(*command, tmp_path / "first.csv")[0] == 0
    with room_for(20):
        assert cli(*command, tmp_path / "wheel.csv")[0] == 1
    assert cli(*command, tmp_path / "wheel.csv")[0] == 0


@pytest.mark.parametrize(
    "command",
    [
        ("run", "moon-traverse", *FLAT, "--out"),
        ("render", "moon-traverse", *FLAT, *SMALL_CAMERAS, "--out"),
        ("rig", "slope", "--csv"),
        ("calibrate", "soil", "unread.csv", "--out"),
        ("new",),
    ],
    ids=lambda command: command[0],
)
def test_a_place_that_takes_no_files_is_bad_input(cli, tmp_path, monkeypatch, command):
    monkeypatch.setattr(os, "access", lambda path, mode: not mode & os.W_OK)  # chmod would not stop root
    status, said = cli(*command, tmp_path / "out.toml")
    assert (status, "is read-only" in said) == (2, True)


def test_of_many_runs_into_one_folder_just_one_gets_it(tmp_path):
    def claim(number):
        with contextlib.suppress(grouser.InputError):
            create_run_folder(tmp_path / "run", "run", f"seed = {number}")
            return f"seed = {number}"

    with ThreadPoolExecutor(8) as pool:
        (winner,) = filter(None, pool.map(claim, range(8)))
    assert [file.read_text() for file in (tmp_path / "run").iterdir()] == [winner]


def test_a_killed_run_is_listed_replays_and_is_still_listed_on_a_full_disk(cli, runs_folder):
    command = [sys.executable, "-m", "grouser", "run", "moon-traverse", *FLAT, "--set", "duration=1e8"]
    with subprocess.Popen([*command, "--out", runs_folder / "run"]) as process:
        telemetry = runs_folder / "run" / "telemetry.csv"
        while process.poll() is None and not (telemetry.exists() and telemetry.stat().st_size > 5000):
            time.sleep(0.02)
        process.kill()
    assert cli("runs", "replay", "last") == (0, "")
    with contextlib.closing(sqlite3.connect(runs_folder / "runs.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with room_for(0), grouser.History() as history:
        assert [run["outcome"] for run in history.runs()] == ["interrupted"]
