"""`grouser serve -- COMMAND` starts a stack, ends with it, and leaves no process behind."""

import json
import signal
import sys
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

import grouser
from grouser.cli.app import app
from grouser.simulation.serving import stack_run
from grouser.simulation.serving.stack_process import StackProcess

pytest.importorskip("iceoryx2")
SCENARIO = """
duration = 20
terrain.source = "flat"
rover.model = "lru"
drive = { goal = [1, 0], tolerance = 0.3 }
serve = { finish_after = 1 }
"""
CONNECT = "import grouser, os, sys, time\nrover = grouser.connect()\n"
DRIVE = CONNECT + "rover.drive(0.5); rover.sleep(2); rover.stop()\n"
#: Leaves an orphan in a session of its own, which says its id once it ignores the signals that it is given.
ORPHAN = """
import os, signal, sys, time
if not os.fork():
    os.setsid()
    if not os.fork():
        for name in sys.argv[1:]:
            signal.signal(signal.Signals[name], signal.SIG_IGN)
        print("orphan", os.getpid())
        time.sleep(600)
    os._exit(0)
time.sleep(600)
"""


@pytest.fixture
def job(tmp_path, monkeypatch, small_lru_flags):
    """Serves to a Python program. Returns the summary, and the error if the job failed. No report is drawn."""
    monkeypatch.setattr("grouser.simulation.run_files.RunFiles.write_report", lambda *_: None)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    (tmp_path / "site.toml").write_text(SCENARIO)

    def run(program, *flags):
        words = ["serve", str(tmp_path / "site.toml"), "--json", *small_lru_flags, *flags]
        done = CliRunner().invoke(app, [*words, "--", sys.executable, "-c", program])
        assert done.exception is None or type(done.exception) is grouser.GrouserError, done.exc_info
        return json.loads(done.stdout), done.exception and str(done.exception)

    return run


def orphan_of(log, eventually):
    return psutil.Process(int(eventually(lambda: log.exists() and log.read_text().split()[1:2])[0]))


def test_a_good_stack_passes_and_its_output_is_kept(job):
    summary, error = job(DRIVE + "print('{done'); print('warning', file=sys.stderr)", "--lockstep", "--expect=reached")
    assert (error, summary["success"], summary["sim_time"], summary["stack"]["status"]) == (None, True, 2, 0)
    assert Path(summary["run_dir"], "stack.log").read_text() == "{done\nwarning\n"


def test_a_missed_requirement_fails_the_job(job):
    summary, error = job(DRIVE, "--lockstep", "--expect=reached", "--set=require.time.max=1")
    assert summary["outcome"] == "reached" and "[require] is missed: time" in error


def test_a_timeout_says_since_when_the_rover_has_stood(job):
    summary, error = job(CONNECT + "rover.sleep(99)", "--lockstep", "--expect=reached")
    assert summary["outcome"] == "timeout" and "expected: the stack left the rover standing from 0.0 s on" in error


def test_a_stack_that_never_exits_ends_when_the_rover_has_stood_at_its_goal(job):
    """Its `sleep` then raises RunEnded, which is no fault of its own."""
    summary, error = job(DRIVE + "while True: rover.sleep(0.1)", "--lockstep", "--expect=reached")
    assert error is None and 3 <= summary["sim_time"] < 4


@pytest.mark.parametrize(
    ("program", "fault"),
    [
        (DRIVE + "sys.exit(3)", "exited with status 3 at 2.00 s"),
        (CONNECT + "os.kill(os.getpid(), 9)", "was killed by signal 9"),
        (DRIVE + "try: rover.sleep(99)\nexcept grouser.RunEnded: sys.exit(1)", "status 1 after the run's end"),
        ("import nonesuch", "exited with status 1 at its start"),
        ("pass", "exited without having connected"),
    ],
)
def test_a_stack_that_crashes_fails_the_job_wherever_the_rover_is(job, program, fault):
    summary, error = job(program, "--lockstep")
    assert fault in error and fault in summary["reason"] and not summary["success"]


def test_the_clock_waits_for_a_stack_that_never_connects(job):
    summary, error = job("import time; time.sleep(600)", "--set=serve.timeout=0.5")
    assert "did not connect within 0.5 s" in error and (summary["outcome"], summary["sim_time"]) == ("interrupted", 0)


@pytest.mark.parametrize(
    ("flags", "fault"), [(["--lockstep"], "held time still"), ([], "made no call"), (["--set=duration=0.6"], "no call")]
)
def test_a_stack_that_hangs_fails_the_job(job, monkeypatch, flags, fault):
    look = stack_run.StackRun._look

    def impatient_once_connected(run):
        if run._has_connected and run.scene.physics.time >= 0.1:
            run._settings = run._settings.model_copy(update={"timeout": 1.0})
        look(run)

    monkeypatch.setattr(stack_run.StackRun, "_look", impatient_once_connected)
    monkeypatch.setattr(stack_run, "_TIME_TO_LEAVE", 0.1)
    program = CONNECT + "rover.drive(0.1); rover.sleep(0.1); time.sleep(600)"
    summary, error = job(program, "--set=serve.watchdog=0.2", *flags)
    assert "the stack hangs" in error and fault in error and not summary["success"]


def test_an_orphan_that_ignores_signals_is_killed_and_a_bystander_is_not(tmp_path, spawn, eventually):
    bystander = spawn("-c", "input()")
    process = StackProcess([sys.executable, "-c", ORPHAN, "SIGINT", "SIGTERM"], tmp_path / "log")
    orphan = orphan_of(tmp_path / "log", eventually)
    process.stop()
    assert not orphan.is_running() and bystander.poll() is None


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_nothing_outlives_a_signal_to_grouser(tmp_path, spawn, eventually, number):
    (tmp_path / "site.toml").write_text(SCENARIO)
    words = ["serve", tmp_path / "site.toml", "--out", tmp_path / "run", "--lockstep"]
    words += ["--", sys.executable, "-c", ORPHAN]
    server = spawn("-m", "grouser", *words, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    orphan = orphan_of(tmp_path / "run" / "stack.log", eventually)
    server.send_signal(number)
    errors = server.communicate()[1]
    if number == signal.SIGKILL:
        eventually(lambda: not orphan.is_running())
    else:
        assert server.returncode == 1 and "the run was interrupted" in errors and not orphan.is_running()


@pytest.mark.parametrize(
    ("words", "message"), [(["--", "nonesuch-stack"], "no such command"), (["true"], "put -- before its command")]
)
def test_a_command_that_cannot_be_meant_is_bad_input(spawn, runs_folder, words, message):
    server = spawn("-m", "grouser", "serve", "lru-yard", *words)
    assert message in server.communicate()[1] and server.returncode == 2 and not runs_folder.exists()
