"""A sample is a pure function of its trigger, so a faulty one can be held against its sound twin."""

import numpy as np
import pytest

from grouser.links.codec import write_briefing
from grouser.operations.previews import CameraPreviews, as_jpeg

SMALL = {"rover__model": "lru", "terrain__source": "generated"} | {
    f"rover__cameras__{camera}__{side}": size
    for camera in ("left", "right", "color")
    for side, size in (("width", 96), ("height", 64))
}
THERMOMETER = """
import grouser

class Thermometer(grouser.Device):
    telemetry = ("kelvin",)

    def sample(self, view, trigger):
        return {"kelvin": 250.0 + trigger.time, "label": "deck"}
"""


def _twins(simulate, faults, **keys):
    twins = simulate(**keys), simulate(faults=faults, **keys)
    for sim in twins:
        sim.rover.drive(0.2, 0.1)
        sim.rover.sleep(1.5)
    return twins


def test_a_bias_shifts_the_samples_of_its_time_by_itself_and_no_others(simulate):
    fault = {"time": 0.5, "duration": 0.5, "target": "imu", "kind": "bias", "bias": {"angular_velocity": [0, 0, 0.1]}}
    sound, biased = (sim.rover.imu.read_all() for sim in _twins(simulate, [fault]))
    for one, other in zip(sound, biased, strict=True):
        expected = [0, 0, 0.1 * (0.5 <= one.time < 1)]
        assert other.angular_velocity - one.angular_velocity == pytest.approx(expected, abs=1e-12)
        assert np.array_equal(one.acceleration, other.acceleration)


def test_one_joints_encoder_can_freeze_or_be_biased(simulate):
    faults = [
        {"time": 1, "target": "front_left_wheel", "kind": "freeze"},
        {"target": "pan", "kind": "bias", "bias": 0.25},
    ]
    sound, faulty = (sim.rover.joints.read_all() for sim in _twins(simulate, faults, rover__model="lru"))
    held = next(one for one in reversed(sound) if one.time < 1).position["front_left_wheel"]
    assert sound[-1].position["front_left_wheel"] > held + 0.5
    assert faulty[-1].position == sound[-1].position | {
        "front_left_wheel": held,
        "pan": sound[-1].position["pan"] + 0.25,
    }


def test_a_frozen_camera_repeats_its_last_picture_with_new_stamps_and_so_does_its_depth(simulate):
    sound, frozen = _twins(simulate, [{"time": 1, "target": "left", "kind": "frozen"}], **SMALL)
    for name in ("left", "depth"):
        last, frame = sound.scene.first.backend.sample(f"camera/{name}", 14), frozen.rover.cameras[name].read()
        assert frame.time > 1.4 and np.array_equal(frame.image, last.image)
        frame.image[:] = 0
        assert np.array_equal(frozen.rover.cameras[name].read().image, last.image)
    assert np.array_equal(*(sim.scene.first.backend.sample("camera/right", 22).image for sim in (sound, frozen)))
    assert np.array_equal(frozen.cameras.preview("left", 512), frozen.rover.cameras["left"].read().image)


def test_a_dusty_lens_is_that_of_a_camera_with_the_same_dust(simulate):
    sound, dusty = _twins(simulate, [{"time": 1, "target": "left", "kind": "dust", "loss": 0.5}], **SMALL)
    always, _ = _twins(simulate, [], rover__cameras__left__dust=0.5, **SMALL)
    before, after = (
        [sim.scene.first.backend.sample("camera/left", k).image for sim in (sound, dusty, always)] for k in (14, 15)
    )
    assert np.array_equal(before[1], before[0]) and np.array_equal(after[1], after[2])
    assert after[1].mean() < 0.95 * after[0].mean()


def test_the_consoles_preview_of_a_dead_camera_shows_no_scene(simulate):
    sim = simulate(faults=[{"target": "left", "kind": "dropout"}], **SMALL)
    previews = CameraPreviews(sim.scene, sim.scene.first)
    previews.watch(("left", "depth", "right"), 5)
    pictures = {name: picture[1] for name, picture in previews.capture().items()}
    assert pictures["left"] == pictures["depth"] != pictures["right"] == as_jpeg(sim.cameras.preview("right", 512))


def test_a_dead_lamp_is_dark(simulate):
    sim = simulate(rover__devices={"lamp": {"kind": "lamp"}}, faults=[{"time": 1, "target": "lamp", "kind": "dead"}])
    sim.rover.devices["lamp"].set(1)
    sim.rover.sleep(1.5)
    assert [len(sim.scene.view(time).lamps) for time in (0.9, 1.1, None)] == [1, 0, 0]


def test_a_lidars_points_move_with_its_biased_ranges(simulate):
    lidar = {"kind": "lidar", "channels": 2, "samples": 30, "pitch_deg": 30, "position": [1, 0, 1]}
    twins = _twins(simulate, [{"target": "front", "kind": "bias", "bias": 0.2}], rover__devices={"front": lidar})
    sound, biased = (sim.rover.devices["front"].read() for sim in twins)
    met = np.isfinite(sound.ranges)
    assert met.any() and biased.ranges[met] == pytest.approx(sound.ranges[met] + 0.2, abs=1e-5)
    assert np.linalg.norm(biased.points, axis=1) == pytest.approx(np.linalg.norm(sound.points, axis=1) + 0.2, abs=1e-5)


def test_a_users_device_fails_in_its_telemetry_too_and_can_trigger_a_fault(simulate, tmp_path):
    (tmp_path / "mine.py").write_text(THERMOMETER)
    faults = [
        {"time": 1, "duration": 1, "target": "deck", "kind": "dropout"},
        {"time": 2, "duration": 1, "target": "deck", "kind": "bias", "bias": 100},
        {"when": "deck_kelvin > 352.55", "target": "deck", "kind": "freeze"},
    ]
    devices = {"deck": {"kind": f"{tmp_path}/mine.py:Thermometer"}}
    sim = simulate(rover__devices=devices, faults=faults, duration=4, report__picture=False)
    summary = sim.run(tmp_path / "run")
    table = np.genfromtxt(tmp_path / "run" / "telemetry.csv", delimiter=",", names=True)
    read = np.interp([0.5, 1.5, 2.3, 3.5], table["time"], table["deck_kelvin"])
    assert read == pytest.approx([250.5, np.nan, 352.3, 352.5], nan_ok=True)
    assert [fault["time"] for fault in summary["faults"]] == [1, 2, 2.6]
    assert "<td>deck</td><td>freeze</td><td>2.60 s</td>" in (tmp_path / "run" / "report.html").read_text()


def test_a_controller_that_waits_in_vain_ends_its_run_as_stopped(simulate, tmp_path):
    (tmp_path / "mine.py").write_text("def drive(rover):\n  rover.drive(0.1)\n  while True:\n    rover.imu.read()")
    faults = [{"time": 1, "target": "imu", "kind": "dropout"}]
    summary = simulate(drive__controller=f"{tmp_path}/mine.py:drive", faults=faults).run(save=False)
    assert (summary["outcome"], summary["success"], summary["sim_time"]) == ("stopped", False, 11)
    assert "imu has given nothing in 10.0 s" in summary["reason"]


def test_gymnasium_reads_a_dead_sensor_as_zeros_and_keeps_its_period():
    gym = pytest.importorskip("grouser.gym")
    faults = [{"time": 0.3, "duration": 0.4, "target": "imu", "kind": "dropout"}]
    env = gym.RoverEnv({"terrain": {"source": "flat"}, "faults": faults})
    steps = [env.step(np.zeros(env.action_space.shape)) for _ in range(4)]
    assert [bool(step[0]["imu"].any()) for step in steps] == [True, False, False, True]
    assert [step[4]["time"] for step in steps] == pytest.approx([0.2, 0.4, 0.6, 0.8])


def test_onboard_software_is_not_told(simulate):
    faults = [{"target": "left", "kind": "dropout"}, {"target": "rear_left_wheel", "kind": "jam"}]
    sound, faulty = (simulate(rover__model="lru", faults=given).rover.backend for given in ([], faults))
    assert write_briefing(sound.briefing) == write_briefing(faulty.briefing)
    assert sound.services.keys() == faulty.services.keys()
