"""Faults reach in-process readers, shared memory and a recording's playback alike."""

import pytest

import grouser
from grouser.links.codec import encode

FAULTS = [
    {"time": 0.3, "duration": 0.5, "target": "left", "kind": "dropout"},
    {"time": 1.2, "target": "left", "kind": "dropout"},
    {"time": 0.2, "duration": 0.3, "target": "encoders", "kind": "dropout"},
    {"time": 0.5, "target": "right", "kind": "freeze"},
    {"time": 0.4, "target": "imu", "kind": "bias", "bias": {"acceleration": 0.5}},
    {"time": 11.3, "target": "imu", "kind": "dropout"},
]
KEYS = {"faults": FAULTS, "sensors__imu__rate": 10, "sensors__encoders__rate": 10}


def _read_until_all_is_dead(rover):
    left, seen = rover.cameras["left"], []
    while rover.time < 1.1:
        seen.append(encode([left.read(), rover.cameras["right"].read(), rover.imu.read_all(), rover.joints.read()]))
    for reader in (left, rover.imu):
        with pytest.raises(grouser.SensorTimeout, match="has given nothing"):
            while True:
                seen.append(encode(reader.read()))
        seen.append(round(rover.time, 6))
        assert not reader.ready()
    return seen


def test_a_reader_meets_the_same_samples_and_timeouts_on_every_transport(serve, small_lru, tmp_path):
    simulation = grouser.Simulation(small_lru(**KEYS))
    with simulation.record(tmp_path / "faults.mcap"):
        in_process = _read_until_all_is_dead(simulation.rover)
    assert [time for time in in_process if isinstance(time, float)] == [11.2, 21.3]
    with grouser.open_recording(tmp_path / "faults.mcap") as rover:
        assert _read_until_all_is_dead(rover) == in_process
    with grouser.connect(serve(**KEYS).name) as rover:
        assert _read_until_all_is_dead(rover) == in_process


def test_a_paced_client_that_keeps_up_gets_no_frame_of_an_outage_and_is_not_left_waiting(serve):
    served = serve(lockstep=False, faults=[{"time": 1e6, "target": "imu", "kind": "dropout"}])
    with grouser.connect(served.name) as rover:
        camera, began = rover.cameras["left"], None
        times = [camera.read().time for _ in range(4)]

        def strike():
            nonlocal began
            if began is None:
                began, served.server.speed = served.sim.time, 20.0
                served.sim.inject_fault("left", "dropout")

        served.server.watchers.append(strike)
        with pytest.raises(grouser.SensorTimeout):
            while True:
                times.append(camera.read().time)
        assert max(times) <= began + 1e-6 and rover.time >= began + 10
