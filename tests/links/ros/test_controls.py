"""What the node's services and parameters do to a served scene."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import grouser
from grouser.links.ros.types import message, serialize, vector
from grouser.records.commands import read_commands
from grouser.records.folder import RunFolder
from grouser.records.telemetry import read_telemetry
from grouser.simulation.run_files import RunFiles

AHEAD = message("geometry_msgs/Twist", vector((0.3, 0, 0)), vector((0, 0, 0.1)))
LAMP = {"rover__devices__lamp": {"kind": "lamp"}}


def seconds(stamp):
    return stamp.sec + stamp.nanosec / 1e9


def drive(node, steps):
    for _ in range(steps):
        node.send("/cmd_vel", AHEAD)
        yield
        yield  # the first takes up the publisher, and the second its message
        yield from node.call("step")


def test_a_paced_server_stands_while_paused_and_a_step_is_answered_after_its_messages(serve_to, small_lru):
    def script(one):
        while one.sim.time < 0.05:
            yield
        assert (yield from one.node.call("pause"))[0]
        paused_at, one.node.heard["/clock"] = one.sim.time, []
        yield from [None] * 5
        assert one.sim.time == paused_at
        assert [seconds(tick.clock) for tick in one.node.heard["/clock"]] == pytest.approx(5 * [paused_at])

        yield from one.node.call("resume")
        one.node.set({"step_duration": 1})
        answer = yield from one.node.call("step")
        end = one.sim.time
        assert answer == (True, f"stepped to {end:.3f} s") and one.server.paused
        assert seconds(one.node.heard["/imu"][-1].header.stamp) > end - 0.01
        frames = [seconds(image.header.stamp) for image in one.node.heard["/camera/left/image_raw"][-15:]]
        assert frames == pytest.approx((math.floor(15 * end + 1e-6) - np.arange(15)[::-1]) / 15), "none is skipped"

        yield from one.node.call("resume")
        while one.sim.time == end:
            yield

    serve_to(script, small_lru(), lockstep=False)


def test_a_pause_holds_back_the_step_topic_until_it_is_resumed(serve_to, small_lru):
    def script(one):
        yield from one.node.call("pause")
        one.node.send("/step", message("std_msgs/Float64", 0.5))
        yield from [None] * 3
        assert one.sim.time == 0
        yield from one.node.call("step")
        yield from [None] * 3
        assert one.sim.time == pytest.approx(0.1)
        yield from one.node.call("resume")
        yield from [None] * 60
        assert one.sim.time == pytest.approx(0.5)

    serve_to(script, small_lru())


def test_after_a_reset_the_same_commands_give_the_same_messages_and_the_files_hold_the_last_try(
    serve_to, small_lru, tmp_path, monkeypatch
):
    monkeypatch.setattr(RunFiles, "write_report", lambda *_: None)  # its charts take seconds
    topics = ("/odom", "/ground_truth", "/imu", "/tf", "/devices/lamp", "/camera/left/image_raw")

    def script(one):
        yield from drive(one.node, 5)
        first = {topic: [bytes(serialize(sent)) for sent in one.node.heard[topic]] for topic in topics}
        start = one.node.parameters.values()
        one.node.set({"devices.lamp.level": 1, "world.soil.cohesion": 900})
        yield from drive(one.node, 3)

        one.node.heard.clear()
        assert (yield from one.node.call("reset")) == (True, "reset to 0.000 s")
        assert one.node.parameters.values() == start and start["devices.lamp.level"] == 0.5
        assert seconds(one.node.heard["/clock"][-1].clock) == 0
        yield from drive(one.node, 5)
        assert all(first.values()) and one.sim.truth.position[0] > 0.05
        for topic in topics:
            assert [bytes(serialize(sent)) for sent in one.node.heard[topic]] == first[topic], topic

    scenario, out = small_lru(rover__contact="soft", record__enabled=True, **LAMP), tmp_path / "run"
    summary = serve_to(script, scenario, given={"devices.lamp.level": 0.5}, out=out)

    assert (summary["resets"], summary["sim_time"]) == (1, 0.5)
    assert any("was reset" in note for note in summary["notes"])
    times = read_telemetry(RunFolder(out).telemetry)["time"]
    assert (np.diff(times) > 0).all() and times[-1] == pytest.approx(0.5)
    actions = [entry.action for entry in read_commands(out / "commands.jsonl")]
    assert actions.count("set/lamp") == 1 and "adjust" not in actions
    assert sorted(path.name for path in out.glob("*.mcap")) == ["recording-2.mcap", "recording.mcap"]


def test_a_reset_gives_a_rover_its_own_driver_back_and_fails_a_step_that_waits(serve_to, small_lru):
    def script(one):
        one.node.send("/scout/cmd_vel", message("geometry_msgs/Twist", vector((0, 0, 0)), vector((0, 0, 0))))
        one.node.set({"step_duration": 100})
        step = one.node.call("step")
        while one.sim.time < 0.3:
            yield next(step)
        assert not one.sim.scene.rovers["scout"].driver

        yield from one.node.call("reset")
        assert (yield from step) == (False, "the scene was reset")
        one.node.set({"step_duration": 1})
        yield from one.node.call("step")
        assert one.sim.time == pytest.approx(1) and one.sim.entities["scout"].position[0] > 0.03

    scout = {"model": "lru", "position": [0, 6], "drive": {"mode": "waypoints", "waypoints": [[10, 6]], "speed": 0.3}}
    small = {"width": 64, "height": 48}
    serve_to(script, small_lru(rovers__scout=scout | {"cameras": {"left": small, "right": small}}))


def test_a_reset_tells_a_shared_memory_client_to_connect_again(serve_to, small_lru):
    pytest.importorskip("iceoryx2")

    def client():
        with grouser.connect("memory", timeout=60) as rover, pytest.raises(grouser.GrouserError, match="was reset"):
            rover.sleep(1e6)
        with grouser.connect("memory", timeout=60) as rover:
            return rover.time

    def script(one):
        connection = pool.submit(client)
        while not one.sim.time and not connection.done():
            yield
        yield from one.node.call("reset")
        while not connection.done():
            yield
        assert connection.result() == 0

    with ThreadPoolExecutor(1) as pool:
        serve_to(script, small_lru())


def test_parameters_change_the_scene_and_a_bad_one_among_several_changes_nothing(serve_to, small_lru):
    refusals = {
        "devices.lamp.level": (1.5, "must be from 0 to 1"),
        "real_time_factor": (0, "must be from 0.01 to 100"),
        "step_duration": (math.nan, "must be from"),
        "physics.step": (True, "must be a number"),
        "world.soil.cohesion": (-1, "world.soil.cohesion"),
    }

    def script(one):
        assert any(
            "parameter devices.lamp.lvl is ignored" in text and "devices.lamp.level" in text for text in one.said
        )
        before = one.node.parameters.values()
        good = {"devices.lamp.level": 1, "real_time_factor": 100, "world.soil.cohesion": 900}
        for name, (value, reason) in refusals.items():
            with pytest.raises(grouser.InputError, match=reason):
                one.node.set(good | {name: value})
        assert one.node.parameters.values() == before

        one.node.set(good)
        assert one.node.parameters.values() == before | good and one.sim.adjustable["world.soil.cohesion"] == 900
        while one.sim.time < 3:
            yield
        stamps = [seconds(sent.header.stamp) for sent in one.node.heard["/imu"]]
        assert np.diff(stamps) == pytest.approx(0.01), "at any pace, the odometry gets every sample"
        assert one.sim.rover.devices["lamp"].read().level == 1

    serve_to(script, small_lru(rover__contact="soft", **LAMP), lockstep=False, given={"devices.lamp.lvl": 1})
