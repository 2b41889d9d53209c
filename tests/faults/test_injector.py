"""When faults begin and end, that they repeat exactly, and what is refused."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grouser
from grouser.cli.run import print_summary
from grouser.links.codec import encode
from grouser.simulation.repeat import repeat_run

FAULTS = [
    {"time": 0, "target": "encoders", "kind": "bias", "bias": 0.01},
    {"distance": 0.2, "duration": 1.5, "target": "front_left_wheel", "kind": "jam"},
    {"when": "front_left_wheel_slip < -0.9 and abs(heading_deg) > 0.2", "target": "rear_right_wheel", "kind": "free"},
    {"time": 1.2, "duration": 1, "target": "imu", "kind": "freeze"},
]


def _script(sim, until):
    """The same whenever it is taken up, as long as that is at a multiple of its period."""
    readings = []
    while sim.time < until - 1e-9:
        sim.rover.drive(0.2, 0.01 * round(sim.time / 0.25))
        sim.rover.sleep(0.25)
        if math.isclose(sim.time, 1.5):
            sim.inject_fault("front_right_steering", "stuck")
            sim.inject_fault("encoders", "dropout", time=2.1, duration=0.1)
        if math.isclose(sim.time, 2.75):
            sim.clear_fault(kind="jam", target="front_right_steering")
        readings.append(encode([sim.rover.imu.read(), sim.rover.joints.read_all()]))
    return readings


@pytest.fixture(scope="module")
def original(simulate):
    sim = simulate(faults=FAULTS)
    return sim, _script(sim, 3.5)


def test_a_distance_is_met_within_a_step_and_a_condition_within_a_tenth_of_a_second(simulate, original):
    _, jam, free = (
        one for one in original[0].faults if one["target"] not in ("imu", "front_right_steering") and one["time"] < 2.1
    )
    sim = simulate(faults=FAULTS)
    sim.replay(original[0].commands, until=jam["time"] - 0.005)
    assert sim.scene.first.engine.totals.distance < 0.2
    sim.rover.sleep(0.005)
    assert sim.scene.first.engine.totals.distance >= 0.2 and jam["end_time"] == pytest.approx(jam["time"] + 1.5)
    for time, holds in ((free["time"] - 0.1, False), (free["time"], True)):
        sim.replay(original[0].commands, until=time)
        assert (
            sim.truth.wheels["front_left_wheel"].slip < -0.9 and abs(sim.truth.heading) > math.radians(0.2)
        ) == holds


@pytest.mark.parametrize("faults", [FAULTS, []])
def test_a_replay_is_exact_and_nothing_fires_twice_even_if_its_scenario_lacks_the_faults(simulate, original, faults):
    sim = simulate(faults=faults)
    sim.replay(original[0].commands, until=3.5)
    assert np.array_equal(sim.truth.pose, original[0].truth.pose)
    assert (sim.faults, sim.commands) == (original[0].faults, original[0].commands) and len(sim.faults) == 6


@settings(max_examples=5)
@given(st.integers(3, 12))
def test_a_restored_state_goes_on_as_its_original_did(simulate, original, tmp_path_factory, quarters):
    first, second, file = simulate(faults=FAULTS), simulate(faults=FAULTS), tmp_path_factory.mktemp("a") / "state.npz"
    _script(first, quarters / 4)
    first.save_state().save(file)
    _script(second, 3)
    second.restore_state(file)
    assert _script(second, 3.5) == original[1][quarters:]
    assert (second.faults, second.commands) == (original[0].faults, original[0].commands)


def test_a_state_from_before_an_injection_is_sound_and_one_without_faults_takes_the_scenarios(simulate):
    sound, faulty = simulate(), simulate(faults=[{"time": 1, "target": "imu", "kind": "dropout"}])
    state = sound.save_state()
    sound.inject_fault("front_left_wheel", "jam")
    for sim in (sound, faulty):
        sim.restore_state(state)
        sim.rover.drive(0.2)
        sim.rover.sleep(1.5)
    assert np.array_equal(sound.truth.pose, faulty.truth.pose) and sound.truth.position[0] > 0.2
    assert (sound.faults, [one["time"] for one in faulty.faults]) == ([], [1])


def test_a_fleets_run_lists_its_faults_names_those_that_never_fired_and_repeats(tmp_path, capsys):
    (tmp_path / "pair.toml").write_text("""
        duration = 2
        terrain.source = "flat"
        report.picture = false
        rovers.one = { model = "lru", drive = { mode = "constant", speed = 0.2 } }
        rovers.two = { model = "lru", position = [0, 5], drive = { mode = "constant", speed = 0.2 } }
        faults = [
            { time = 1, rover = "two", target = "Rear Left Wheel", kind = "jam", loss = 0.5 },
            { time = 9, target = "imu", kind = "dropout" },
            { distance = 9, target = "imu", kind = "dropout" },
            { when = "pitch > 1", target = "radio", kind = "dropout" },
        ]""")
    print_summary(grouser.Simulation(grouser.load_scenario(tmp_path / "pair.toml")).run(tmp_path / "run"), False)
    printed = " ".join("".join(capsys.readouterr()).split())
    for text in (
        "two: rear_left_wheel jam 1.00 s",
        "faults[0] (rear_left_wheel: jam) does not use its loss",
        "faults[1] (imu: dropout) never fired, because its time is 9 s, and the run got to 2 s",
        "its distance is 9 m, and the rover drove 0.",
        '"pitch > 1" did not hold',
    ):
        assert text in printed
    repeated = repeat_run(tmp_path / "run")
    assert repeated["identical"] and repeated["rovers"]["two"]["energy"] > 2 * repeated["rovers"]["one"]["energy"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"target": "front_left_whel"},
            r"faults\[0\].target: unknown part 'front_left_whel'; did you mean 'front_left_wheel'",
        ),
        ({"target": "drill"}, "unknown part 'drill'; choose from front_bogie, front_left_steering"),
        ({"target": "wing", "kind": "lost"}, "unknown part 'wing', and lru has none that can have the fault 'lost'"),
        ({"target": "left"}, "kind: 'jam' does not fit the camera 'left'; choose from dropout, freeze, bias, dust"),
        ({"kind": "dropout"}, "does not fit the motor 'pan'; choose from jam, free, weak, freeze, bias"),
        ({"kind": "melt"}, "unknown kind 'melt'"),
        ({"rover": "scout"}, r"faults\[0\].rover: unknown rover 'scout'"),
        ({"when": "chrage < 0.2"}, r"faults\[0\].when: unknown column of the telemetry 'chrage'"),
        ({"when": "pitch > roll"}, "must compare a column of the telemetry with a number"),
        ({"time": -1}, "time: must be greater than or equal to 0"),
        ({"target": "imu", "kind": "bias"}, "bias: is missing; write bias = { acceleration = 0.1 }"),
        ({"target": "imu", "kind": "bias", "bias": 1}, "must name a field of 'imu'"),
        ({"target": "imu", "kind": "bias", "bias": {"gyro": 1}}, "unknown field 'gyro'"),
        ({"target": "imu", "kind": "bias", "bias": {"acceleration": [1, 2]}}, "one number or a list of 3"),
        ({"kind": "bias", "bias": math.nan}, "bias: must be a number within"),
    ],
)
def test_a_bad_fault_is_refused_by_name_before_the_run(simulate, keys, message):
    with pytest.raises(grouser.InputError, match=message):
        simulate(rover__model="lru", faults=[{"time": 100, "target": "pan", "kind": "jam"} | keys])


def test_a_refused_injection_changes_nothing(simulate):
    sim = simulate(rover__model="tumbleweed")
    leg = next(iter(sim.rover.motors))
    with pytest.raises(grouser.InputError, match=f"inject_fault.target: the motor '{leg}' cannot fail"):
        sim.inject_fault(leg, "jam")
    sim.inject_fault("imu", "dropout", when="spin >= 0")
    with pytest.raises(grouser.InputError, match=r"matches 'encoders'; those that do are: imu \(dropout\)"):
        sim.clear_fault("encoders")
    assert [entry.action for entry in sim.commands] == ["add_fault", "begin_fault"]
