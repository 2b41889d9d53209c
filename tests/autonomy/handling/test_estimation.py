"""Poses from the wrist camera's pictures, against the truth."""

import cv2
import numpy as np
import pytest

import grouser
from grouser.autonomy.handling.estimation import Lying, estimate, marker_corners, sight
from grouser.autonomy.handling.grasps import free_slot, grasps
from grouser.interface.messages import Item
from grouser.rovers.markers import MarkerSettings
from grouser.rovers.solids import rigid

UP = np.array([0.0, 0.0, 1.0])
GREEN, MARKER = (0.1, 0.7, 0.1), {"id": 7, "size": 0.08}


@pytest.fixture(scope="module")
def simulation():
    scenario = {"terrain": {"source": "flat"}, "rover": {"model": "lru-arm"}, "drive": {"mode": "external"}}
    simulation = grouser.Simulation(grouser.load_scenario(scenario))
    simulation.rover.devices["wrist_lamp"].set(1)
    return simulation


def seen(simulation, item):
    rover, camera, sightings = simulation.rover, simulation.rover.cameras["wrist"], []
    for x, y in ((-0.9, 0.2), (-0.9, -0.2), (-0.72, -0.03)):
        rover.arm.move_to((x, y, -0.03), (4 * (-0.92 - x), -4 * y, -1))
        rover.sleep(0.5)
        frame, lens = camera.read(), camera.calibration
        motions = grouser.Kinematics(rover.description).motions(rover.joints.read().position)
        X_WC = simulation.truth.pose @ motions[lens.link] @ lens.X_BC
        sightings.append(sight(frame.image, lens, X_WC, np.zeros(frame.image.shape[:2], bool), item, UP))
    return sightings


@pytest.mark.parametrize(
    ("shape", "size", "keys", "as_it_lies"),
    [
        ("box", (0.2, 0.1, 0.12), {"heading_deg": 70}, (0.2, 0.1, 0.12)),
        ("box", (0.2, 0.1, 0.12), {"heading_deg": -25, "roll_deg": 90}, (0.2, 0.12, 0.1)),
        ("cylinder", (0.11, 0.11, 0.16), {}, (0.11, 0.11, 0.16)),
        ("cylinder", (0.11, 0.11, 0.16), {"heading_deg": 40, "pitch_deg": 90}, (0.16, 0.11, 0.11)),
        ("box", (0.12, 0.12, 0.1), {"heading_deg": 130, "marker": MARKER | {"top": True}}, (0.12, 0.12, 0.1)),
        ("box", (0.12, 0.12, 0.1), {"heading_deg": 20, "marker": MARKER}, (0.12, 0.12, 0.1)),
    ],
    ids=["box", "box on its side", "cylinder", "lying cylinder", "marker on top", "marker on a side"],
)
def test_a_pose_is_found_to_a_few_millimetres(simulation, shape, size, keys, as_it_lies):
    simulation.add_object("it", shape=shape, size=size, mass=1.0, color=GREEN, position=[-0.92, 0.02], **keys)
    try:
        item = Item("it", GREEN, size, shape, MarkerSettings(**MARKER) if "marker" in keys else None)
        found, truth = (
            estimate([one for one in seen(simulation, item) if one.cut < 1], item, UP),
            simulation.entities["it"].pose,
        )
        if item.marker:
            assert seen(simulation, Item("other", GREEN, size, shape, MarkerSettings(id=8, size=0.08))) == [None] * 3
    finally:
        simulation.remove_object("it")
        simulation.rover.arm.stow()
    assert found.lying.size == as_it_lies and found.error < 0.001
    # The fingers have 25 mm to spare on each side, and a dock 15 mm.
    assert found.lying.pose[:3, 3] == pytest.approx(truth[:3, 3], abs=0.003)
    if not found.lying.is_round:
        along = found.lying.pose[:3, 0] @ truth[:3, 2 if shape == "cylinder" else 0]
        symmetry = 2 if not item.marker else 1 if keys["marker"].get("top") else 4
        assert np.cos(symmetry * np.arccos(min(along, 1))) > np.cos(symmetry * np.radians(2))


def test_fingers_close_across_the_sides_that_fit_and_keep_off_the_ground(simulation):
    gripper = simulation.rover.arm.gripper
    for size, count in (((0.2, 0.1, 0.03), 2), ((0.1, 0.12, 0.4), 4), ((0.3, 0.2, 0.1), 0)):
        poses = grasps(gripper, Item("it", GREEN, size), Lying(np.eye(4), size))
        assert len(poses) == count
        for X_OT in poses:
            assert X_OT[:3, 0] == pytest.approx(-UP) and abs(X_OT[:3, 1]) @ size < gripper.opening
            assert X_OT[2, 3] - gripper.overhang > -size[2] / 2 and X_OT[2, 3] + gripper.depth > size[2] / 2


def test_the_carrier_is_filled_without_overlaps(simulation):
    tray, gripper, random = simulation.rover.description.carrier, simulation.rover.arm.gripper, np.random.default_rng(1)
    for _ in range(100):
        taken = []
        for size in -np.sort(-random.uniform(0.04, 0.25, (8, 3))):
            if (slot := free_slot(tray, gripper, size, taken)) is not None:
                assert np.all(abs(slot[:2] - tray.center[:2]) + size[:2] / 2 < np.divide(tray.size, 2))
                assert all(np.any(abs(slot - one.pose[:3, 3])[:2] > (size + one.size)[:2] / 2) for one in taken)
                taken.append(Lying(rigid(np.eye(3), slot), tuple(size)))
        assert taken


def test_a_marker_is_read_under_the_edge_of_a_shadow(simulation):
    lens, item = (
        simulation.rover.cameras["wrist"].calibration,
        Item("it", GREEN, (0.1,) * 3, marker=MarkerSettings(**MARKER)),
    )
    image = np.full((480, 640), 240, np.uint8)
    code = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50), 7, 96)
    image[200:296, 260:356] = np.where(code, 240, 115)
    image[250:] = 0.45 * image[250:]
    assert not list(marker_corners(image, lens, [item], []))
    found = sight(image, lens, np.diag([1.0, -1, -1, 1]), np.zeros(image.shape, bool), item, UP)
    assert found.points.mean(axis=0) * lens.K[0, 0] + lens.K[:2, 2] == pytest.approx((307.5, 247.5), abs=0.5)
