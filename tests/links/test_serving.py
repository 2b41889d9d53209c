"""A served simulator and its clients: who moves time, the watchdog, watchers, and what is rendered for whom."""

import os
import signal
import threading
import time

import numpy as np
import pytest

import grouser
from grouser.interface.messages import Command
from grouser.links import connection, pipe
from grouser.links.discovery import SHARED_MEMORY, Claim, served_names

DRIVER = """
import sys, grouser
rover = grouser.connect(sys.argv[1])
rover.drive(0.3)
rover.cameras["left"].read()
rover.sleep(0.4)
print("driving", flush=True)
exec(sys.stdin.readline())
"""


def wheel_speed(rover):
    return rover.motors["front_left_wheel"].read().speed


def start_driver(spawn, name):
    driver = spawn("-c", DRIVER, name)
    assert driver.stdout.readline() == "driving\n", driver.stderr.read()
    return driver


def order(process, line):
    process.stdin.write(line + "\n")
    process.stdin.flush()


def test_in_lockstep_time_moves_only_while_a_client_waits(serve):
    with grouser.connect(serve().name) as rover:
        rover.drive(0.3)
        time.sleep(0.1)
        assert rover.time == 0
        rover.sleep(1.25)
        time.sleep(0.1)
        assert rover.time == pytest.approx(1.25, abs=1e-9)


def test_lockstep_waits_for_a_driver_and_not_for_a_reader(serve, spawn, eventually):
    served = serve()
    driver = start_driver(spawn, served.name)
    with grouser.connect(served.name) as reader:
        reader.backend.connection.send("wait", until=5.0)
        time.sleep(0.2)
        assert reader.time == pytest.approx(0.4)
        order(driver, "rover.sleep(7); print(rover.time, flush=True); input()")
        assert float(driver.stdout.readline()) == pytest.approx(7.4)


def test_two_connections_of_one_process_do_not_wait_for_each_other(serve):
    name = serve().name
    with grouser.connect(name) as wheels, grouser.connect(name) as mast:
        wheels.drive(0.2)
        mast.motors["pan"].set_position(0.3)
        wheels.sleep(1)
        mast.sleep(1)
        assert wheels.time == pytest.approx(2)


def test_several_readers_get_the_same_frame_from_one_rendering(serve):
    served = serve()
    readers = [grouser.connect(served.name) for _ in range(5)]
    readers[0].sleep(1)
    frames = [reader.cameras["color"].read() for reader in readers]
    assert all(np.array_equal(frame.image, frames[0].image) for frame in frames)
    assert served.rendered == [("color", 15)]


def test_named_simulators_are_apart(serve):
    serve(name="one"), serve(name="two")
    assert served_names() == ["one", "two"]
    with grouser.connect("one") as one, grouser.connect("two") as two:
        one.sleep(2)
        assert two.time == 0
    with pytest.raises(grouser.LinkError, match="unknown simulator 'twoo'; did you mean 'two'"):
        grouser.connect("twoo", timeout=0)
    with pytest.raises(grouser.InputError, match="'one' is in use by another simulator"):
        Claim("one")


def test_a_server_that_fails_to_start_does_not_leave_its_client_waiting():
    pytest.importorskip("iceoryx2")
    (failure := threading.Timer(0.5, Claim("doomed").release)).start()
    with pytest.raises(grouser.LinkError, match="doomed"):
        grouser.connect("doomed", timeout=0)
    failure.join()


def test_no_server_is_a_clear_error():
    pytest.importorskip("iceoryx2")
    with pytest.raises(grouser.LinkError, match="no simulator is being served\nStart one with: grouser serve"):
        grouser.connect(timeout=0.1)


@pytest.mark.parametrize("name", ["", "../up", "a b", "x" * 49, None])
def test_a_name_cannot_be_a_path(name):
    with pytest.raises(grouser.InputError, match="cannot name a simulator"):
        Claim(name)


def test_a_folder_that_others_can_write_is_refused(runtime):
    runtime.chmod(0o777)
    with pytest.raises(grouser.InputError, match="not a folder that only you can write"):
        Claim("any")


@pytest.mark.parametrize("drives", [False, True])
def test_a_served_run_is_judged_by_its_waypoints(serve, drives):
    route = {"drive__mode": "waypoints", "drive__waypoints": [[1, 0], [0, 0]], "drive__tolerance": 0.4}
    served = serve(duration=8, drive__skid=True, **route)
    with grouser.connect(served.name) as rover:
        assert (rover.mission.waypoints, rover.mission.goal) == (((1, 0),), (0, 0))
        for speed in (0.3, -0.3) * drives:
            rover.drive(speed)
            rover.sleep(3)
        rover.drive(0)
        with pytest.raises(grouser.RunEnded):
            rover.sleep(10)
    served.stop()
    summary = served.run.summary
    assert summary["outcome"] == ("reached" if drives else "timeout")
    assert ("waypoint 1, at [1, 0], was missed" in summary.get("reason", "")) != drives
    assert not any("drive.skid" in note for note in summary["notes"])  # it was for the scenario's own driver


def test_a_client_of_another_protocol_is_told_so(serve, monkeypatch):
    name = serve().name
    with monkeypatch.context() as patch:
        patch.setattr(connection, "PROTOCOL", 99)
        with pytest.raises(grouser.LinkError, match=r"speaks protocol 1 .* this client speaks 99"):
            grouser.connect(name)
    grouser.connect(name).sleep(0.1)


def test_a_client_with_another_patch_of_iceoryx_is_told_so(serve, monkeypatch):
    name, ours = serve().name, pipe.ICEORYX_VERSION
    with monkeypatch.context() as patch:
        patch.setattr(connection, "ICEORYX_VERSION", "0.10.99")
        with pytest.raises(grouser.LinkError, match=rf"has iceoryx2 {ours}, .* 0.10.99; .* iceoryx2=={ours}"):
            grouser.connect(name)
    grouser.connect(name).sleep(0.1)


def test_iceoryx_s_own_refusal_of_a_version_is_not_blamed_on_full_memory():
    """A released client does not give its version, so the refusal comes from iceoryx2 itself."""
    with pytest.raises(pipe.PipeError, match="another iceoryx2") as raised, pipe._iceoryx_errors:
        raise RuntimeError("SystemInFlux")  # what 0.9.2 says of a lane that 0.9.3 made
    assert "/dev/shm" not in str(raised.value)


@pytest.mark.parametrize("command", [("pan", "speed", float("nan")), ("arm", "speed", 1), ("pan", "warp", 1)])
def test_the_server_checks_commands_itself(serve, command):
    served = serve()
    with grouser.connect(served.name) as rover, pytest.warns(RuntimeWarning, match="a command was refused"):
        rover.backend.command([Command("tilt", "speed", 1.0), Command(*command)])
        rover.sleep(0.1)
    assert served.sim.commands == []


def test_a_large_call_and_a_flood_of_commands_arrive_whole(serve):
    served = serve()
    served.sim.rover.backend.services["echo"] = lambda cells: cells
    cells = np.random.default_rng(1).random(50_000).tolist()
    with grouser.connect(served.name) as rover:
        assert rover.backend.call("echo", {"cells": cells}) == cells
        with pytest.raises(grouser.GrouserError, match="TypeError"):
            rover.backend.call("echo", {"misspelt": 1})
        for count in range(1, 501):
            rover.motors["pan"].set_position(count / 1000)
    assert [entry.data[0][2] for entry in served.sim.commands] == [count / 1000 for count in range(1, 501)]


def test_the_end_of_the_run_reaches_the_client(serve):
    served = serve(duration=1)
    with grouser.connect(served.name) as rover, pytest.raises(grouser.RunEnded, match="at 1 s: completed"):
        rover.sleep(5)


def test_a_stopped_server_and_a_closed_connection_are_errors(serve):
    served = serve()
    closed, rover = grouser.connect(served.name), grouser.connect(served.name)
    closed.close()
    with pytest.raises(grouser.LinkError, match="this connection is closed"):
        closed.drive(0.1)
    served.stop()
    for call in (rover.imu.read, rover.stop, lambda: rover.time, rover.cameras["left"].read):
        with pytest.raises(grouser.LinkError, match="was stopped"):
            call()


@pytest.mark.parametrize("lockstep", [True, False], ids=["lock-step", "paced"])
def test_a_killed_client_is_stopped_and_replaced_three_times(serve, spawn, eventually, runtime, lockstep):
    served = serve(lockstep, serve__watchdog=1000)
    with grouser.connect(served.name) as bystander:
        for _ in range(3):
            driver = start_driver(spawn, served.name)
            assert wheel_speed(bystander) > 1
            pipes = [pipe.name for pipe in runtime.glob("*.pipes/*")]
            driver.kill()
            eventually(lambda pid=driver.pid: any(f"{pid} has left" in line for line in served.log))
            bystander.sleep(0.4)
            assert abs(wheel_speed(bystander)) < 0.1
            assert sum(any(SHARED_MEMORY.glob(f"grouser-{pipe}-*")) for pipe in pipes) <= 1


def test_the_watchdog_stops_a_silent_client_and_tells_it(serve, eventually):
    served = serve(lockstep=False, serve__watchdog=0.5)
    with grouser.connect(served.name) as rover, grouser.watch(served.name) as watcher:
        rover.motors["pan"].set_position(1.0)
        rover.drive(0.3)
        rover.sleep(1)
        assert not any("no call" in line for line in served.log), "a sleep feeds it"
        eventually(lambda: watcher.status() and any("no call for 0.5 s" in line for line in served.log))
        with pytest.warns(RuntimeWarning, match="motors were stopped"):
            rover.sleep(0.4)
        assert abs(wheel_speed(rover)) < 0.1
        assert rover.motors["pan"].read().position == pytest.approx(1.0, abs=0.02)


def test_a_frozen_reader_stalls_nobody(serve, spawn):
    served = serve(lockstep=False)
    slow = start_driver(spawn, served.name)
    order(slow, "[rover.cameras['left'].read() for _ in range(5)]; print(flush=True); input(); print(rover.time)")
    slow.stdout.readline()
    os.kill(slow.pid, signal.SIGSTOP)
    with grouser.connect(served.name) as rover:
        rover.sleep(0.5)
        count = len(served.rendered)
        rover.sleep(0.5)
        assert len(served.rendered) == count, "nothing more is rendered for it"


def test_a_paced_rig_comes_in_whole_sets_and_costs_nothing_unread(serve):
    served = serve(lockstep=False)
    with grouser.connect(served.name) as rover:
        rover.sleep(0.2)
        assert served.rendered == []
        pairs = [[rover.cameras[name].read().sequence for name in ("left", "right")] for _ in range(15)]
    # A reader that the system holds up between the two halves may get a newer second half.
    assert sum(left == right for left, right in pairs) >= 12
    assert {name for name, _ in served.rendered} == {"left", "right"}
    assert len(set(served.rendered)) == len(served.rendered)


@pytest.mark.parametrize("late", ["right", "color"])
def test_a_client_that_is_held_up_within_a_set_gets_whole_sets_again(serve, late):
    with grouser.connect(serve(lockstep=False).name) as rover:
        sets = []
        for turn in range(30):
            sets.append(set())
            for name in ("left", "right", "color"):
                if (turn, name) == (5, late):
                    rover.sleep(0.1)
                sets[-1].add(rover.cameras[name].read().sequence)
    assert len(sets[5]) > 1
    assert sum(len(one) == 1 for one in sets[6:]) > 16


def test_a_watcher_sees_all_and_moves_nothing(serve):
    served = serve(rover__position=[3, 4])
    served.sim.rover.backend.services["note"] = lambda text: len(text)
    with grouser.watch(served.name) as watcher, grouser.connect(served.name) as rover:
        watcher._connection.send("wait", until=9.0)
        rover.drive(0.2)
        rover.sleep(1)
        rover.cameras["left"].read()
        rover.backend.call("note", {"text": "hello"})
        status = watcher.status()
        assert (status.time, status.clients, status.lockstep) == (pytest.approx(1), 1, True)
        assert np.array_equal(status.pose, served.sim.truth.pose)
        assert (status.streams["camera/right"].rate, status.streams["camera/right"].delivered) == (15, 0)
        (call,) = watcher.calls()
        assert (call.service, call.arguments, call.answer) == ("note", {"text": "hello"}, 5)
        assert watcher.calls(after=call.number) == []
        assert watcher.rover.cameras["right"].read().sequence == 15
        assert "[rover]" in watcher.scenario()
        with pytest.raises(grouser.InputError, match="only reads"):
            watcher.rover.operator.collect()
        with pytest.raises(grouser.InputError, match="only reads"):
            watcher.rover.stop()
        with pytest.warns(RuntimeWarning, match="a watcher only reads"):
            watcher._connection.send("command", commands=[["pan", "speed", 1.0]])
            watcher.status()
        with pytest.raises(grouser.InputError, match="a client cannot ask for 'status'"):
            rover.backend.connection.request("status")
    assert len(served.sim.commands) <= 2, "the drive, and the watchdog's stop"


def test_full_shared_memory_costs_a_client_its_connection_and_the_server_nothing(serve, monkeypatch):
    served = serve()
    with grouser.connect(served.name) as rover, monkeypatch.context() as full:
        rover.imu.read()
        full.setattr("grouser.links.pipe._has_room", lambda size: size < 64 * 48 * 3)
        rover.cameras["left"].read()
        with pytest.raises(grouser.LinkError, match="/dev/shm is full"):
            rover.cameras["depth"].read()
        full.setattr("grouser.links.pipe._has_room", lambda size: False)
        with pytest.raises(grouser.LinkError, match="/dev/shm is full"):
            grouser.connect(served.name)
    with grouser.connect(served.name) as rover:
        rover.cameras["depth"].read()


def test_a_server_asks_for_enough_open_files_for_all_its_clients(serve):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    try:
        grouser.connect(serve().name).close()
        assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] in (4096, limits[1])
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_wait_on_a_connection_that_another_thread_closes_says_so(serve):
    with grouser.connect(serve().name) as rover:
        link = rover.backend.connection
        with pytest.raises(connection.LinkError, match="this connection is closed"):
            link.wait_for(link.close)  # it closes between the search and the wait
