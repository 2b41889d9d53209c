import math

import numpy as np
import pyproj
import pytest
from scipy.spatial.transform import Rotation

import grouser
from grouser.links.ros.readings import typed_message
from grouser.links.ros.types import deserialize, serialize
from grouser.sensors.kinds.magnetometer import dipole_field
from grouser.world.geodesy import GeodeticPoint, geodetic, locate

UTAH = {"world__planet": "earth", "world__latitude_deg": 38.4063, "world__longitude_deg": -110.7918}
#: An independent projection: east, north and up about that site.
TO_LOCAL = pyproj.Transformer.from_pipeline(
    "+proj=pipeline +step +proj=cart +ellps=WGS84 +step +proj=topocentric +ellps=WGS84 +lat_0=38.4063 +lon_0=-110.7918"
)


def carrying(simulate, device, **keys):
    sim = simulate(rover__devices={"probe": device}, **keys)
    return sim, sim.rover.devices["probe"]


def samples(sim, numbers):
    """Of a rover that stands, whose motion is the same at any time."""
    return [sim.scene.first.devices["device/probe"].sample(number) for number in numbers]


def ros_message(sim):
    device = sim.scene.first.devices["device/probe"]
    reading = sim.rover.devices["probe"].read()
    built = device.ros_message(reading, lambda fields, time: typed_message(device.info, fields, time, "probe"))
    return reading, deserialize(serialize(built), built.__msgtype__)


def xyz(vector):
    return [vector.x, vector.y, vector.z]


def test_an_ideal_fix_is_the_antennas_place_on_wgs_84(simulate):
    antenna = {"kind": "GNSS", "noise": 0, "position": [0.3, 0, 1]}
    sim, _ = carrying(simulate, antenna, rover__position=[700, -400], **UTAH)
    fix, message = ros_message(sim)
    expected = sim.truth.pose @ [0.3, 0, 1, 1]
    assert TO_LOCAL.transform(fix.longitude_deg, fix.latitude_deg, 0)[:2] == pytest.approx(expected[:2], abs=1e-3)
    assert (message.latitude, message.longitude) == (fix.latitude_deg, fix.longitude_deg)
    assert message.altitude == pytest.approx(expected[2])
    assert not [note for note in sim.notes if "latitude" in note]


@pytest.mark.parametrize(
    ("preset", "spread", "wander_time", "status"), [("standalone", 1.5, 120, 0), ("rtk", 0.015, 30, 2)]
)
def test_a_fix_wanders_as_a_gauss_markov_process(simulate, preset, spread, wander_time, status):
    sim, _ = carrying(
        simulate, {"kind": "gnss", "preset": preset, "rate": 4 / wander_time if wander_time < 40 else 0.1}, **UTAH
    )
    fixes = samples(sim, range(4000))
    lag = round(wander_time / fixes[1].time)
    east, north, _ = TO_LOCAL.transform(*np.transpose([(f.longitude_deg, f.latitude_deg, 0) for f in fixes]))
    errors = np.array([east, north]) - sim.truth.position[:2, None]
    # There are some 300 independent stretches, so a tenth is two or three standard errors.
    assert errors.std() == pytest.approx(spread, rel=0.1)
    assert np.std([fix.altitude for fix in fixes]) == pytest.approx(2 * spread, rel=0.15)
    assert (errors[:, lag:] * errors[:, :-lag]).mean() / errors.var() == pytest.approx(0.98 / math.e, abs=0.1)
    message = ros_message(sim)[1]
    assert (message.status.status, message.position_covariance[0]) == (status, pytest.approx(spread**2))


@pytest.mark.parametrize("kind", ["gnss", "magnetometer"])
def test_what_needs_the_earth_is_refused_elsewhere_or_left_out_if_optional(simulate, kind):
    with pytest.raises(grouser.InputError, match=r"rover.devices.probe: .*Earth.*mars"):
        carrying(simulate, {"kind": kind}, world__planet="mars")
    sim = simulate(rover__devices={"probe": {"kind": kind, "optional": True}, "off": {"kind": kind, "enabled": False}})
    assert not {"probe", "off"} & set(sim.rover.devices)
    assert [note for note in sim.notes if "left out" in note and "probe" in note]


def test_a_fix_without_a_site_says_where_it_is(simulate):
    sim, gnss = carrying(simulate, {"kind": "gnss"}, world__planet="earth")
    assert abs(gnss.read().latitude_deg) < 1e-3
    assert [note for note in sim.notes if "0° N, 0° E" in note]


@pytest.mark.parametrize(
    ("name", "table", "is_noted"),
    [
        ("light", {"kind": "lamp", "noise": 0.1}, True),
        ("light", {"kind": "lamp", "noise": 0}, False),
        ("gripper", {"type": "dock", "noise": 0.1}, True),
        ("gripper", {"noise": 0.1}, False),
    ],
)
def test_noise_that_a_device_ignores_gets_a_note(simulate, name, table, is_noted):
    sim = simulate(rover__model="lru-arm", rover__devices={name: table})
    assert any(f"rover.devices.{name}.noise is not used" in note for note in sim.notes) == is_noted


def test_waypoints_may_be_latitudes_and_longitudes(simulate, tmp_path):
    places = [TO_LOCAL.transform(x, y, 0, direction="INVERSE") for x, y in ((2, 0), (4, 1))]
    first, last = ({"latitude_deg": latitude, "longitude_deg": longitude} for longitude, latitude, _ in places)
    route = {"drive__mode": "waypoints", "drive__waypoints": [[1, 0], first], "drive__goal": last, "drive__speed": 0.5}
    sim = simulate(rover__model="lru", drive__tolerance=0.3, **route, **UTAH)
    np.testing.assert_allclose(
        [*sim.rover.mission.waypoints, sim.rover.mission.goal], [(1, 0), (2, 0), (4, 1)], atol=1e-4
    )
    assert sim.run(save=False)["outcome"] == "reached"
    assert not [note for note in sim.notes if "latitude" in note]
    (tmp_path / "again.toml").write_text(sim.scenario.to_toml())
    assert grouser.load_scenario(tmp_path / "again.toml").drive == sim.scenario.drive


@pytest.mark.parametrize(
    ("goal", "site", "message"),
    [
        ({"latitude_deg": 38.4, "longitude_deg": -110.8}, {}, "drive.goal: .*world.latitude_deg"),
        ({"latitude_deg": 38.4, "longitude_deg": 110.8}, UTAH, "drive.goal: .*check the signs"),
        ({"latitude_deg": 38.4}, UTAH, "drive.goal.longitude_deg: is missing"),
        ({"latitude": 38.4, "longitude": 1}, UTAH, "did you mean 'latitude_deg'"),
    ],
)
def test_a_place_that_cannot_be_found_is_refused(simulate, goal, site, message):
    with pytest.raises(grouser.InputError, match=message):
        simulate(drive__goal=goal, **site)


def test_north_is_true_north_on_a_turned_map(simulate):
    ground = simulate(**UTAH).scene.ground
    ground.north_deg = 90  # north is along x
    latitude, longitude = geodetic(100, 0, ground)
    assert TO_LOCAL.transform(longitude, latitude, 0)[:2] == pytest.approx((0, 100), abs=1e-3)
    assert locate(GeodeticPoint(latitude_deg=latitude, longitude_deg=longitude), ground, "") == pytest.approx((100, 0))


def test_the_dipole_is_vertical_at_the_geomagnetic_pole_and_like_the_real_field_in_utah():
    assert dipole_field(80.79, -72.76) == pytest.approx([0, 0, -59.5e-6], abs=0.1e-6)
    east, north, up = dipole_field(38.4, -110.8)
    # There the whole field is about 50 µT, with a declination of 10° and a dip of 64°.
    assert math.hypot(east, north, up) == pytest.approx(50e-6, rel=0.1)
    assert math.degrees(math.atan2(east, north)) == pytest.approx(10, abs=3)
    assert math.degrees(math.atan2(-up, math.hypot(east, north))) == pytest.approx(64, abs=3)


def test_a_magnetometer_reads_the_field_along_its_own_axes(simulate):
    compass = {"kind": "magnetometer", "field": [0, 2e-5, -4e-5], "noise": 1e-7, "roll_deg": 90}
    sim, _ = carrying(simulate, compass, rover__heading_deg=90)
    fields = np.array([one.magnetic_field for one in samples(sim, range(500))])
    assert fields.mean(axis=0) == pytest.approx([2e-5, -4e-5, 0], abs=5e-7)
    assert fields.std(axis=0) == pytest.approx(3 * [1e-7], rel=0.15)
    reading, message = ros_message(sim)
    assert xyz(message.magnetic_field) == reading.magnetic_field.tolist()


def test_an_imu_at_the_chassis_reads_as_the_built_in_one(simulate):
    exact = dict.fromkeys(("accelerometer_noise", "accelerometer_bias", "gyro_noise", "gyro_bias"), 0)
    imu = {"kind": "imu", "noise": 0, "orientation": True}
    sim, probe = carrying(simulate, imu, rover__model="lru", sensors__imu=exact, terrain__roughness=0.03)
    sim.rover.drive(0.5, 0.3)
    sim.rover.sleep(2)
    for ours, theirs in zip(probe.read_all(), sim.rover.imu.read_all(), strict=True):
        assert ours.acceleration == pytest.approx(theirs.acceleration, abs=1e-6)
        assert ours.angular_velocity == pytest.approx(theirs.angular_velocity, abs=1e-9)
    sim.rover.sleep(0.01)
    turn = ros_message(sim)[1].orientation
    assert Rotation.from_quat([*xyz(turn), turn.w]).as_matrix() == pytest.approx(sim.truth.pose[:3, :3], abs=1e-6)


def test_an_imu_on_a_turning_mast_feels_the_centripetal_acceleration(simulate):
    imu = {"kind": "imu", "noise": 0, "link": "head", "position": [0.5, 0, 0], "yaw_deg": 90, "rate": 10}
    sim, probe = carrying(simulate, imu, rover__model="lru", rover__mast={"tilt_deg": 0}, rover__contact="rigid")
    sim.rover.motors["pan"].set_speed(0.6)
    sim.rover.sleep(2)
    reading, message = ros_message(sim)
    view = sim.scene.view(reading.time)
    links = [link.name for link in sim.rover.description.links]
    pan = next(link.name for link in sim.rover.description.links if link.joint and link.joint.name == "pan")
    lever = (
        sim.scene.first.devices["device/probe"].pose(view)[:2, 3] - view.link_poses("rover")[links.index(pan)][:2, 3]
    )
    assert reading.angular_velocity == pytest.approx([0, 0, 0.6], abs=0.01)
    assert reading.acceleration == pytest.approx([0, 0.36 * np.linalg.norm(lever), 1.62], abs=0.02)
    assert message.orientation_covariance[0] == -1 and "orientation" not in probe.read().fields


def test_a_sun_sensor_reads_the_sun_unless_it_is_shaded_or_outside_its_cone(simulate):
    sensor, sun = (
        {"kind": "sun_sensor", "position": [0, 0, 2]},
        {"world__sun": {"azimuth_deg": 90, "elevation_deg": 30}},
    )
    sim, _ = carrying(simulate, sensor, rover__heading_deg=90, **sun)
    directions = np.array([one.direction for one in samples(sim, range(100))])
    assert directions.mean(axis=0) == pytest.approx(sim.rover.sun @ sim.truth.pose[:3, :3], abs=1e-3)
    assert directions[:, 0].std() == pytest.approx(0.002, rel=0.25)
    reading, message = ros_message(sim)
    assert reading.visible and xyz(message.vector) == reading.direction.tolist()
    wall = {"wall": {"shape": "box", "size": [1, 5, 10], "position": [5, 0]}}
    for device, keys in ((sensor, {"objects": wall}), (sensor | {"fov_deg": 100}, {})):
        reading = carrying(simulate, device, **sun, **keys)[1].read()
        assert not reading.visible and not reading.direction.any()


def test_a_joint_bears_the_weight_of_what_it_carries(simulate):
    ballast = {"ballast": {"link": "head", "size": [0.1, 0.1, 0.1], "position": [0.3, 0, 0], "mass": 2.0}}
    keys = {"rover__model": "lru", "rover__parts": ballast, "rover__mast": {"tilt_deg": 0}}
    sim, _ = carrying(simulate, {"kind": "force_torque", "joint": "tilt"}, **keys)
    head = next(link for link in sim.rover.description.links if link.joint and link.joint.name == "tilt")
    weight = np.array([0, 0, 1.62 * head.mass])
    sim.rover.sleep(1)
    reading, message = ros_message(sim)
    assert reading.force == pytest.approx(weight, abs=0.02 * weight[2])  # the rover does not stand quite level
    assert reading.torque == pytest.approx(np.cross(np.subtract(head.center_of_mass, head.origin), weight), abs=0.02)
    assert xyz(message.wrench.torque) == reading.torque.tolist()


@pytest.mark.parametrize("contact", ["soft", "rigid"])
def test_the_axles_carry_the_rover_and_pass_on_their_motors_torque(simulate, contact):
    rover = simulate(rover__model="lru").rover.description
    devices = {wheel.name: {"kind": "force_torque", "joint": wheel.name, "rate": 50} for wheel in rover.wheels}
    frictionless = {"wheel": {"friction": 0}}
    keys = {"rover__contact": contact, "rover__motors": frictionless, "terrain__slope_deg": 8}
    sim = simulate(rover__model="lru", rover__devices=devices, **keys)
    sprung = rover.mass - sum(link.mass for link in rover.links if link.name in {wheel.link for wheel in rover.wheels})

    def total_force():
        mounts = [sim.scene.first.devices[f"device/{name}"] for name in devices]
        readings = [sim.rover.devices[name].read() for name in devices]
        view = sim.scene.view(readings[0].time)
        return sum(mount.pose(view)[:3, :3] @ one.force for mount, one in zip(mounts, readings, strict=True))

    assert total_force() == pytest.approx([0, 0, -1.62 * sprung], abs=0.5)
    sim.rover.drive(0.2)
    sim.rover.sleep(3)
    assert np.mean([total_force() for _ in range(50)], axis=0) == pytest.approx([0, 0, -1.62 * sprung], abs=0.5)
    state = sim.save_state()
    sim.rover.sleep(1)
    name = rover.wheels[0].name
    readings, joints = sim.rover.devices[name].read_all()[-40:], sim.rover.joints.read_all()[-80:]
    torque = np.mean([one.torque @ rover.joints[name].axis for one in readings])
    assert torque == pytest.approx(np.mean([one.torque[name] for one in joints]), rel=0.02)
    sim.restore_state(state)
    sim.rover.sleep(1)
    assert (sim.rover.devices[name].read().force == readings[-1].force).all()


def test_a_force_sensor_names_the_joints_that_there_are(simulate):
    with pytest.raises(grouser.InputError, match=r"devices.probe: .*did you mean 'tilt'"):
        carrying(simulate, {"kind": "force_torque", "joint": "tillt"}, rover__model="lru")
