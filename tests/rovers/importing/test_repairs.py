"""Each fault is repaired, and listed. A sound model gets no repair."""

import numpy as np
import pytest
import trimesh

from grouser.rovers.importing.surfaces import MAX_DRAWN_FACES
from grouser.rovers.solids import outline
from grouser.support.errors import InputError

from ..models import DRUM, RADIUS, WIDTH, Part, X, Y, Z, changed, changed_wheels, noted, rockers, skid, tools, urdf

EMPTY = {"geometry": None, "mass": None}


def test_a_sound_model_keeps_its_figures(imported):
    extra = '<dynamics damping="0.01" friction="0.02"/>'
    rover = imported(changed_wheels(skid(), limit='effort="3" velocity="9"', extra=extra))
    joint = rover.joints["fore_left"]
    assert (joint.motor.max_torque, joint.motor.max_speed, joint.motor.friction, joint.damping) == (3, 9, 0.02, 0.01)
    assert rover.mass == 14 and rover.links[0].inertia == pytest.approx(0.2 * np.eye(3))
    assert len(rover.assumptions) == 1 and noted(rover, "stereo pair")


def test_fixed_links_merge_by_the_parallel_axis_theorem(imported):
    rover = imported([*skid(), Part("battery", "body", (0.3, 0, 0.35), kind="fixed", mass=5, inertia=0.01)])
    reduced = 10 * 5 / 15
    assert np.diag(rover.links[0].inertia) == pytest.approx(0.21 + reduced * 0.3**2 * np.array([0, 1, 1]))
    assert rover.wheels[0].center[0] == pytest.approx(0.3 - 0.1)


@pytest.mark.parametrize("inertia", [0, -1, "nan", 1e-15, 1])
def test_an_impossible_inertia_becomes_that_of_the_shape(imported, inertia):
    rover = imported(changed_wheels(skid(), inertia=inertia))
    across = RADIUS**2 / 4 + WIDTH**2 / 12
    assert rover.links[1].inertia == pytest.approx(np.diag([across, RADIUS**2 / 2, across]))
    assert "fore_left" in noted(rover, "Inertias")


@pytest.mark.parametrize("mass", [None, 0, -2, 1e-9])
def test_massless_links_get_a_share_and_the_total_stands(imported, mass):
    rover = imported(changed_wheels(rockers(), mass=mass))
    assert rover.mass == pytest.approx(11) and min(link.mass for link in rover.links) > 0.1
    assert noted(rover, "no mass")


def test_a_model_with_no_mass_asks_for_one_and_then_runs(imported, drive, tmp_path):
    parts = changed(rockers() + tools(), "", mass=None)
    with pytest.raises(InputError, match=r"model\.urdf: has no mass.*rover\.mass"):
        imported(parts)
    assert imported(parts, mass=25).mass == pytest.approx(25)
    drive({"model": tmp_path / "model.urdf", "mass": 25})


def test_a_bare_skeleton_runs(imported, drive, tmp_path):
    rover = imported(changed(rockers(), "", **EMPTY), mass=20)
    assert all(any(shape.visible for shape in link.shapes) for link in rover.links)
    drive({"model": tmp_path / "model.urdf", "mass": 20})


def test_a_massless_chassis_takes_the_rest_of_a_given_mass(imported):
    assert imported(changed(skid(), "body", mass=None), mass=30).links[0].mass == pytest.approx(26)


@pytest.mark.parametrize("limit", ['effort="0" velocity="0"', 'effort="1e9" velocity="1e9"', 'effort="0.001"'])
def test_placeholder_limits_give_way_to_a_sized_motor(imported, limit):
    rover = imported(changed_wheels(skid(), limit=limit, extra='<dynamics damping="100" friction="50"/>'))
    joint = rover.joints["fore_left"]
    assert joint.motor.max_torque == pytest.approx(2 * 14 * 9.81 / 4 * RADIUS)
    assert joint.motor.max_speed * RADIUS == pytest.approx(0.6) and joint.damping == 0
    assert noted(rover, "Effort limits") and noted(rover, "stall")


@pytest.mark.parametrize("kind", ["fixed", "floating", "planar", "prismatic"])
def test_dummy_roots_are_dropped(imported, kind):
    roots = [Part("world", None, (0, 0, 0), **EMPTY), Part("odom", "world", (0, 0, 0), X, kind, **EMPTY)]
    rover = imported(roots + changed(skid(), "body", parent="odom", axis=Z))
    assert [link.name for link in rover.links[:2]] == ["body", "fore_left"]
    assert noted(rover, "Dummy root").endswith("world, odom")


def test_scenery_and_loose_links_are_left_out(imported):
    floor = Part("floor", "body", (0, 0, 0.05), kind="fixed", geometry='<box size="3 3 0.01"/>', mass=None)
    rover = imported([*skid(), floor, Part("spare", None, (0, 0, 0))])
    assert len(rover.links[0].shapes) == 1 and rover.mass == 14
    assert "floor" in noted(rover, "scenery") and "spare" in noted(rover, "not joined")


def test_ignore_leaves_out_a_branch(imported):
    assert imported(skid() + tools(), ignore=["shoulder", "neck"]).joints.keys() >= {"scanner"}
    assert "drum" not in imported(skid() + tools(), ignore=["shoulder"]).joints


def test_a_joint_that_closes_a_loop_is_left_out(imported):
    loop = '<joint name="tie" type="fixed"><parent link="rocker_left"/><child link="{}"/></joint>'
    for child in ("rocker_right", "body"):
        rover = imported(urdf(rockers(), loop.format(child)))
        assert rover.differential and "tie" in noted(rover, "loop")


def test_a_model_in_millimetres_is_scaled(imported):
    parts = changed_wheels(skid(), geometry='<cylinder radius="100" length="80"/>')
    rover = imported(urdf(parts, unit=0.001))
    assert (rover.wheels[0].radius, *rover.wheels[0].center) == pytest.approx((0.1, 0.3, 0.3, -0.25))
    assert noted(rover, "millimetres")


def test_visual_shapes_collide_where_there_are_no_others(imported):
    rover = imported(urdf(skid()).replace("collision", "visual"))
    assert rover.links[0].shapes[0].collides and "body" in noted(rover, "no collision shapes")


def test_a_shape_that_would_plough_does_not_collide(imported):
    rover = imported([*skid(), Part("skirt", "body", (0, 0, 0.01), Y, "fixed")])
    assert [shape.collides for shape in rover.links[0].shapes] == [True, False]


@pytest.mark.parametrize("content", [None, b"", b"version https://git-lfs.github.com/spec/v1\n", bytes(range(256))])
def test_a_chassis_whose_mesh_cannot_be_read_gets_a_box(imported, tmp_path, content):
    if content is not None:
        (tmp_path / "hull.stl").write_bytes(content)
    rover = imported(changed(skid(), "body", geometry='<mesh filename="hull.stl"/>'))
    assert "hull.stl" in noted(rover, "left out") and rover.links[0].shapes[0].collides


def test_fine_meshes_are_thinned_but_keep_their_size(imported, tmp_path):
    trimesh.creation.icosphere(6, radius=0.2).export(tmp_path / "ball.stl")
    rover = imported(changed(skid(), "body", geometry='<mesh filename="ball.stl"/>'))
    ball = rover.links[0].shapes[0]
    assert MAX_DRAWN_FACES / 10 < len(ball.faces) <= MAX_DRAWN_FACES
    assert np.linalg.norm(outline(ball), axis=1) == pytest.approx(0.2, rel=0.01)


def test_the_default_stereo_pair_has_a_clear_view(imported):
    arm = Part("blade", "body", (0.5, 0, 0.9), geometry=DRUM)
    camera = imported([*skid(), arm]).cameras["left"]
    assert camera.link == "body" and camera.position[0] > 0.3 and camera.position[2] > 0.9 - 0.35
    assert imported(skid() + tools()).cameras["left"].link == "eyes"


def test_a_gazebo_camera_is_kept(imported):
    sensor = (
        '<gazebo reference="lens"><sensor name="hazard" type="camera"><pose>0.1 0 0 0 0.5 0</pose>'
        "<update_rate>4</update_rate><camera><horizontal_fov>1.5707963</horizontal_fov>"
        "<image><width>200</width><height>100</height><format>L8</format></image></camera></sensor></gazebo>"
    )
    rover = imported(urdf([*skid(), Part("lens", "body", (0.3, 0, 0.4), kind="fixed", **EMPTY)], sensor))
    camera = rover.cameras["hazard"]
    assert (camera.link, camera.width, camera.height, camera.rate, camera.color) == ("body", 200, 100, 4, False)
    assert (*camera.position, camera.fov_deg, camera.pitch_deg) == pytest.approx((0.4, 0, 0.05, 90, np.degrees(0.5)))
    assert {"left", "right"} < rover.cameras.keys()
