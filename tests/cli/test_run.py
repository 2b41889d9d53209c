"""The `grouser` command, as a process."""

import json
import signal
import subprocess
import sys
import time

import pytest

import grouser

COMMAND = [sys.executable, "-m", "grouser"]


def call(*arguments, cwd=None):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, cwd=cwd, timeout=300)


def test_help_imports_nothing_heavy():
    probe = "import sys, grouser.cli.app; print({'numpy', 'numba', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_a_new_scenario_runs_and_keeps_stdout_for_json(tmp_path, runs_folder):
    (tmp_path / "mine.py").write_text("def drive(rover):\n    print('hello')\n    rover.drive(0.1)\n    rover.sleep(2)")
    assert call("new", "site", cwd=tmp_path).returncode == 0
    sets = ["--set", "drive.mode=external", "--set", "drive.controller=mine.py:drive"]
    done = call("run", "site.toml", *sets, "--json", "--expect", "reached", cwd=tmp_path)
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["outcome"], summary["sim_time"]) == (1, "completed", 2)
    assert "hello" in done.stderr
    assert summary["run_dir"].startswith(str(runs_folder))


def test_new_never_overwrites_and_its_copy_finds_the_same_files(tmp_path):
    (tmp_path / "mine.py").touch()
    (tmp_path / "old.toml").write_text('# my note\n[drive]\ncontroller = "mine.py:drive"')
    assert call("new", "deep/copy", "--from", "old.toml", cwd=tmp_path).returncode == 0
    assert "# my note" in (tmp_path / "deep/copy.toml").read_text()
    assert grouser.load_scenario(tmp_path / "deep/copy.toml").drive.controller.endswith("mine.py:drive")
    refused = call("new", "old", cwd=tmp_path)
    assert (refused.returncode, "exists" in refused.stderr) == (2, True)


def test_bad_input_exits_with_2_and_no_traceback(runs_folder):
    done = call("run", "moon-traverse", "--set", "drive.sped=1")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "Error: moon-traverse: drive: unknown key 'sped'; did you mean 'speed'?\n"
    assert not runs_folder.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
def test_ctrl_c_keeps_the_run_even_in_a_scripts_background(tmp_path):
    (tmp_path / "long.toml").write_text("duration = 1e8\n[terrain]\nsource = 'flat'")
    command = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *COMMAND, "run", "long.toml", "--out", "run", "--json"]
    telemetry = tmp_path / "run" / "telemetry.csv"
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            while process.poll() is None and not (telemetry.exists() and telemetry.stat().st_size > 50_000):
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            summary = json.loads(process.communicate(timeout=300)[0])
        finally:
            process.kill()
    assert (process.returncode, summary["outcome"]) == (0, "interrupted")
    assert float(telemetry.read_text().splitlines()[-1].split(",")[0]) == pytest.approx(summary["sim_time"])
    assert (tmp_path / "run" / "report.html").exists()
