import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

import grouser
from grouser.records import recording


@pytest.fixture(scope="module")
def recorded(small_lru, tmp_path_factory):
    """Three seconds of a curve: the file as it was before it was closed, and the simulation."""
    path = tmp_path_factory.mktemp("recorded") / "curve.mcap"
    simulation = grouser.Simulation(small_lru())
    with simulation.record(path):
        simulation.rover.drive(0.3, 0.2)
        simulation.rover.sleep(3)
        path.with_name("unfinished.mcap").write_bytes(path.read_bytes())
    return path, simulation


def last_time(path):
    with grouser.open_recording(path) as rover, pytest.raises(grouser.RunEnded, match="ends at"):
        while True:
            rover.sleep(0.1)
            rover.imu.read(), rover.joints.read()
    return rover.time


def test_an_independent_reader_decodes_it_from_its_own_schemas(recorded):
    path, simulation = recorded
    with AnyReader([path]) as reader:
        last = {topic.topic: reader.deserialize(data, topic.msgtype) for topic, _, data in reader.messages()}
        counts = {topic.topic: topic.msgcount for topic in reader.connections}
    assert (counts["/imu"], counts["/joint_states"], counts["/tf"], counts["/tf_static"]) == (301, 301, 151, 1)
    assert counts["/camera/left/image_raw"] == counts["/camera/depth/camera_info"] == 4
    point = last["/ground_truth"].pose.pose.position
    assert [point.x, point.y, point.z] == pytest.approx(simulation.truth.position)
    assert last["/camera/left/image_raw"].header.stamp == last["/camera/right/image_raw"].header.stamp
    assert "front_left_wheel" in last["/joint_commands"].name
    with path.open("rb") as file:
        assert make_reader(file).get_header().profile == "ros2"


def test_an_unfinished_file_opens_in_any_reader_up_to_its_last_second(recorded):
    unfinished = recorded[0].with_name("unfinished.mcap")
    with unfinished.open("rb") as file:
        times = [message.log_time for _, _, message in make_reader(file, validate_crcs=True).iter_messages("/imu")]
    assert times[-1] >= 2e9
    assert last_time(unfinished) >= 2
    with AnyReader([unfinished]) as reader:  # which refuses messages that are out of order
        assert [time for _, time, _ in reader.messages()][-1] >= 2e9


def test_a_kill_between_any_two_writes_leaves_a_whole_file(small_lru, tmp_path, monkeypatch):
    path, put, counts = tmp_path / "watched.mcap", recording._WholeFile._put, []
    simulation = grouser.Simulation(small_lru())

    def put_and_read(*arguments):
        put(*arguments)
        with path.open("rb") as file:
            counts.append(len(list(make_reader(file).iter_messages("/imu"))))

    with simulation.record(path, cameras=[]):
        monkeypatch.setattr(recording._WholeFile, "_put", put_and_read)
        simulation.rover.sleep(1.2)
    assert counts == sorted(counts) and counts[-1] == 121


@given(st.floats(0, 1), st.booleans())
def test_a_cut_or_damaged_file_opens_or_is_refused_clearly(recorded, share, cut):
    data = bytearray(recorded[0].read_bytes())
    place = round(share * (len(data) - 1))
    data[place] ^= 0xFF
    (path := recorded[0].with_name("harmed.mcap")).write_bytes(data[:place] if cut else data)
    try:
        assert 0 <= last_time(path) <= 3 + 1e-9
    except grouser.InputError as error:
        assert str(error).startswith(str(path))
        assert not cut or share < 0.5


def test_other_files_are_refused(tmp_path, small_lru, monkeypatch):
    (tmp_path / "notes.mcap").write_text("not a recording")
    with pytest.raises(grouser.InputError, match="is not an MCAP file"):
        grouser.open_recording(tmp_path / "notes.mcap")
    with pytest.raises(grouser.InputError, match=r"recording\.mcap: cannot be read"):
        grouser.open_recording(tmp_path)
    simulation = grouser.Simulation(small_lru())
    with pytest.raises(grouser.InputError, match="exists already, and is left as it is"):
        simulation.record(tmp_path / "notes.mcap")
    with pytest.raises(grouser.InputError, match="unknown camera 'lft'; did you mean 'left'"):
        simulation.record(tmp_path / "new.mcap", cameras=["lft"])
    monkeypatch.setattr(recording, "VERSION", 99)
    fleet = grouser.load_scenario({"rovers": {"a": {}, "b": {"position": [5, 0]}}})
    grouser.Simulation(fleet).record(tmp_path / "new.mcap").close()
    with pytest.raises(grouser.InputError, match="a newer Grouser"):
        grouser.open_recording(tmp_path / "new.mcap")


@pytest.mark.parametrize("compression", ["lz4", "zstd", "none"])
def test_only_the_chosen_cameras_are_kept(small_lru, tmp_path, compression):
    simulation = grouser.Simulation(small_lru())
    simulation.rover.sleep(5)
    with simulation.record(tmp_path / "a.mcap", cameras=["depth"], camera_rate=5, compression=compression):
        simulation.rover.cameras["left"].read()
        simulation.rover.sleep(1)
    with grouser.open_recording(tmp_path / "a.mcap") as rover:
        assert rover.time == pytest.approx(5)
        assert [rover.cameras["depth"].read().sequence for _ in range(6)] == [75, 78, 81, 84, 87, 90]
        with pytest.raises(grouser.InputError, match="has no message of camera/left"):
            rover.cameras["left"].read()


def test_recording_changes_nothing_in_the_run(recorded, small_lru):
    simulation = grouser.Simulation(small_lru())
    simulation.rover.drive(0.3, 0.2)
    simulation.rover.sleep(3)
    assert np.array_equal(simulation.truth.pose, recorded[1].truth.pose)


def test_a_caller_at_other_instants_gets_each_answer_in_order_and_none_early(small_lru, tmp_path):
    simulation, answers = grouser.Simulation(small_lru()), iter("..A..B....")
    simulation.rover.backend.services["mail"] = lambda box: next(answers)
    with simulation.record(tmp_path / "a.mcap", cameras=[]):
        for _ in range(10):
            simulation.scene.first.backend.call("mail", {"box": 1})
            simulation.rover.sleep(0.1)
    with grouser.open_recording(tmp_path / "a.mcap") as rover:
        got = rover.backend.call("mail", {"box": 1})
        rover.sleep(0.45)
        got += "".join(rover.backend.call("mail", {"box": 1}) for _ in range(3))
        rover.sleep(0.5)
        got += rover.backend.call("mail", {"box": 1})
    assert got == ".A..B"


def test_a_restored_state_goes_on_in_a_second_file(small_lru, tmp_path):
    simulation = grouser.Simulation(small_lru())
    with simulation.record(tmp_path / "a.mcap", cameras=[]):
        simulation.rover.sleep(0.5)
        state = simulation.save_state()
        simulation.rover.sleep(1.5)
        simulation.restore_state(state)
        simulation.rover.sleep(0.5)
    assert (last_time(tmp_path / "a.mcap"), last_time(tmp_path / "a-2.mcap")) == (pytest.approx(2), pytest.approx(1))


def test_a_rover_without_wheels_is_recorded_too(simulate, tmp_path):
    simulation = simulate(rover__model="tumbleweed")
    with simulation.record(tmp_path / "a.mcap"):
        simulation.rover.sleep(0.5)
        reading = simulation.rover.joints.read()
    with grouser.open_recording(tmp_path / "a.mcap") as rover:
        rover.sleep(0.5)
        assert rover.joints.read().position == reading.position


def test_run_records_with_a_flag(small_lru_flags):
    command = [sys.executable, "-m", "grouser", "run", "lru-yard", *small_lru_flags, "--set", "duration=1"]
    summary = json.loads(subprocess.check_output([*command, "--record", "--json"], timeout=300))
    assert last_time(summary["run_dir"]) == pytest.approx(1)


def test_a_full_disk_is_named_and_leaves_a_file_that_opens(small_lru, tmp_path):
    resource = pytest.importorskip("resource")
    simulation, limits = grouser.Simulation(small_lru()), resource.getrlimit(resource.RLIMIT_FSIZE)
    simulation.rover.sleep(0.01)
    resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, limits[1]))
    try:
        with (
            pytest.raises(grouser.GrouserError, match=r"a\.mcap: cannot be written"),
            simulation.record(tmp_path / "a.mcap", cameras=[]),
        ):
            simulation.rover.sleep(60)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert last_time(tmp_path / "a.mcap") >= simulation.time - 1 > 0
