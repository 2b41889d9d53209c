"""`grouser serve` as a process, which is killed, frozen and run by somebody who is not root."""

import json
import os
import signal
import threading

import pytest

import grouser
from grouser.links import connection
from grouser.links.discovery import SHARED_MEMORY

pytest.importorskip("iceoryx2")
NOBODY = 65534
UNPRIVILEGED = f"""
import os, sys, threading, grouser
from grouser.links.discovery import Claim
from grouser.simulation.run import Run
from grouser.simulation.serving.server import Server
import fcntl, iceoryx2, resource

simulation, connect = grouser.Simulation(grouser.load_scenario("lru-yard")), grouser.connect
simulation.cameras.image("left")  # all is loaded, since root's own Python may be closed to others
os.setgroups([]), os.setgid({NOBODY}), os.setuid({NOBODY})
server = Server(Run(simulation.scene, save=False), Claim("mine"), lockstep=True, report=lambda _: None)
threading.Thread(target=server.serve, args=[True]).start()
with connect("mine") as rover:
    rover.drive(0.2)
    rover.sleep(0.5)
    print(os.getuid(), rover.cameras["left"].read().sequence)
"""


@pytest.fixture
def serve_command(spawn, small_lru_flags):
    return lambda *flags: spawn("-m", "grouser", "serve", "lru-yard", *small_lru_flags, *flags)


def test_a_killed_server_is_an_error_and_restarts_three_times(serve_command, runtime, tmp_path):
    waits = [lambda rover: rover.sleep(1e6), lambda rover: rover.cameras["left"].read(), lambda rover: rover.drive(0.1)]
    for number, wait in enumerate(waits):
        server = serve_command("--name", "phoenix", "--record", "--out", tmp_path / str(number), "--lockstep")
        with grouser.connect("phoenix", timeout=60) as rover:
            rover.drive(0.2)
            rover.sleep(2)
            (pipe,) = runtime.glob("phoenix.pipes/*")
            threading.Timer(0.1, server.kill).start()
            with pytest.raises(grouser.LinkError, match="lost the simulator 'phoenix': it was killed"):
                while True:
                    wait(rover)
            killed_at = rover.backend.connection.clock.time
        server.wait()
        assert not list(SHARED_MEMORY.glob(f"grouser-{pipe.name}-*"))
        with grouser.open_recording(tmp_path / str(number)) as recorded:
            recorded.sleep(killed_at - 1)
            assert recorded.imu.read().time >= killed_at - 1.02


def test_it_keeps_a_run_and_names_its_faults(serve_command, monkeypatch, runtime):
    server = serve_command("--json", "--lockstep")
    with grouser.connect(timeout=60) as rover:
        second = serve_command()
        assert "the name 'default' is in use" in second.communicate()[1]
        assert second.returncode == 2
        rover.drive(0.3)
        rover.sleep(35)  # a bundled scenario's own duration does not end it

        monkeypatch.setattr(connection, "_FROZEN_AFTER", 0.5)
        server.send_signal(signal.SIGSTOP)
        os.waitpid(server.pid, os.WUNTRACED)
        with pytest.raises(grouser.LinkError, match="has been frozen"):
            rover.imu.read()
        server.send_signal(signal.SIGCONT)
        monkeypatch.setattr(connection, "_FROZEN_AFTER", 60)
        assert rover.imu.read().time == pytest.approx(35)

    server.terminate()
    summary = json.loads(server.communicate()[0])
    assert (server.returncode, summary["outcome"], summary["sim_time"]) == (0, "interrupted", 35)
    assert summary["distance"] == pytest.approx(35 * 0.3, rel=0.1)
    assert os.path.exists(f"{summary['run_dir']}/report.html")
    assert not list(runtime.iterdir())


@pytest.mark.skipif(os.getuid() != 0, reason="all the other tests are run by a user who is not root")
def test_it_needs_no_root(spawn, runtime):
    os.chown(runtime, NOBODY, NOBODY)
    output, errors = spawn("-c", UNPRIVILEGED).communicate(timeout=300)
    assert output == f"{NOBODY} 7\n", errors


def test_a_missing_extra_names_its_install_command(spawn):
    script = "import sys; sys.modules['cyclonedds'] = None; from grouser.cli.app import main; main()"
    errors = spawn("-c", script, "serve", "lru-yard", "--ros2").communicate(timeout=60)[1]
    assert 'pip install ".[ros2]"' in errors and "Traceback" not in errors
