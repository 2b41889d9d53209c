"""One contract for every implementation of `Rover`: in process, over shared memory, and on a recording.

A recording cannot obey, so there each clause is first run in process and recorded, and then run again on the file.
"""

import itertools
import math

import numpy as np
import pytest

import grouser
from grouser.links.codec import encode

CLAUSES = []
SCENARIO = {"drive__goal": [30, 4], "rover__position": [1, 2], "sensors__imu__delay": 0.02}


def clause(function):
    CLAUSES.append(function)
    return function


@clause
def it_carries_the_briefing(rover):
    assert (rover.description.name, len(rover.description.wheels)) == ("lru", 4)
    assert rover.description.mass == pytest.approx(30)
    assert set(rover.cameras) == {"left", "right", "color", "depth"}
    assert rover.cameras["right"].calibration.right_of == "left"
    assert rover.start_pose[:2, 3] == pytest.approx([1, 2])
    assert (rover.mission.goal, rover.gravity) == ((30, 4), pytest.approx(1.62, abs=0.01))
    assert np.linalg.norm(rover.sun) == pytest.approx(1)


@clause
def sleep_moves_the_clock(rover):
    began = rover.time
    rover.sleep(0.3)
    assert rover.time >= began + 0.3 - 1e-9
    rover.sleep(0)


@clause
def a_command_holds_until_the_next(rover):
    rover.drive(speed=0.25)
    rover.motors["pan"].set_position(0.2)
    rover.sleep(1.2)
    wheel = rover.motors["rear_left_wheel"].read()
    assert wheel.speed == pytest.approx(0.25 / 0.125, rel=0.05)
    assert wheel.power >= 0 and math.isfinite(wheel.current)
    assert rover.motors["pan"].read().position == pytest.approx(0.2, abs=0.01)
    rover.motors["pan"].set_torque(0.01)
    rover.sleep(0.05)
    assert rover.motors["pan"].read().torque == pytest.approx(0.01)


@clause
def a_reader_never_gets_a_message_twice(rover):
    for stream in (rover.imu, rover.joints, rover.cameras["left"]):
        messages = [stream.read() for _ in range(4)]
        assert all(a.sequence < b.sequence and a.time < b.time for a, b in itertools.pairwise(messages))
        assert messages[-1].time <= rover.time + 1e-9


@clause
def a_read_gives_the_newest(rover):
    for stream, age in ((rover.imu, 0.03), (rover.cameras["left"], 1 / 15)):
        stream.read()
        rover.sleep(0.5)
        woke = rover.time
        assert stream.ready()
        assert stream.read().time >= woke - age - 1e-9


@clause
def read_all_skips_nothing(rover):
    last = rover.imu.read().sequence
    rover.sleep(0.3)
    samples = rover.imu.read_all()
    assert [sample.sequence for sample in samples] == list(range(last + 1, samples[-1].sequence + 1))
    assert len(samples) >= 30
    assert np.mean([sample.acceleration for sample in samples], axis=0) == pytest.approx([0, 0, 1.62], abs=0.05)


@clause
def frames_have_their_calibrated_form(rover):
    forms = {"left": ((48, 64), "uint8"), "color": ((48, 64, 3), "uint8"), "depth": ((48, 64), "float32")}
    for name, form in forms.items():
        frame = rover.cameras[name].read()
        assert (frame.image.shape, frame.image.dtype) == form
        assert frame.time == frame.sequence / 15
    assert 0.5 < frame.image[-1, 32] < 3


@clause
def a_frame_that_is_kept_never_changes(rover):
    rover.drive(speed=0.3)
    kept = [rover.cameras["left"].read() for _ in range(2)]
    copies = [frame.image.copy() for frame in kept]
    later = [rover.cameras["left"].read() for _ in range(10)]
    assert not np.array_equal(later[-1].image, copies[0])
    later[-1].image[:] = 0
    rover.close()
    assert all(np.array_equal(frame.image, copy) for frame, copy in zip(kept, copies, strict=True))


@clause
def bad_commands_are_refused_at_once(rover):
    with pytest.raises(grouser.InputError, match="must be a finite number"):
        rover.drive(speed=math.nan)
    with pytest.raises(grouser.InputError, match="did you mean 'pan'"):
        rover.motors["pann"]
    with pytest.raises(grouser.InputError, match="unknown service 'moon'"):
        rover.backend.call("moon", {})
    with pytest.raises(grouser.InputError, match="unknown report"):
        rover.backend.call("publish", {"kind": "Gossip", "report": {}})
    assert rover.operator.collect() == (False, [])


@pytest.fixture(params=["in process", "lock-step", "paced", "recording"])
def implementation(request, small_lru, tmp_path):
    """Makes a rover that is ready for `script`."""

    def make(script):
        if request.param in ("lock-step", "paced"):
            served = request.getfixturevalue("serve")(request.param == "lock-step", **SCENARIO)
            return grouser.connect(served.name)
        simulation = grouser.Simulation(small_lru(**SCENARIO))
        if request.param == "in process":
            return simulation.rover
        with simulation.record(tmp_path / "clause.mcap"):
            script(simulation.rover)
        return grouser.open_recording(tmp_path / "clause.mcap")

    return make


@pytest.mark.parametrize("script", CLAUSES, ids=lambda script: script.__name__)
def test_the_contract(implementation, script):
    with implementation(script) as rover:
        script(rover)


def wander(rover):
    """Feeds every kind of sensor back into the motors, so that any difference in what it reads shows in its path."""
    seen = []
    for _ in range(25):
        imu, joints, frame = rover.imu.read_all(), rover.joints.read(), rover.cameras["left"].read()
        rover.drive(0.2 + frame.image.mean() / 2000, 0.3 - imu[-1].angular_velocity[2] + joints.position["pan"])
        rover.motors["pan"].set_speed(0.1 * math.sin(rover.time))
        rover.sleep(0.037)
        seen.append(encode([imu, joints, frame, round(rover.time, 9)]))
    return seen


def test_one_controller_takes_the_same_path_bit_for_bit(serve, small_lru, tmp_path):
    simulation = grouser.Simulation(small_lru(terrain__source="generated"))
    with simulation.record(tmp_path / "wander.mcap"):
        in_process = wander(simulation.rover)
    served = serve(terrain__source="generated")
    with grouser.connect(served.name) as rover:
        assert wander(rover) == in_process
        assert np.array_equal(served.sim.truth.pose, simulation.truth.pose)
        assert encode(rover.description) == encode(simulation.rover.description)
    assert np.linalg.norm(simulation.truth.position[:2]) > 0.2
    with grouser.open_recording(tmp_path / "wander.mcap") as rover:
        assert wander(rover) == in_process
