"""Each fault is repaired, and listed. A sound model gets no repair."""

import numpy as np
import pytest
import trimesh

from grouser.rovers.importing.shapes import MAX_DRAWN_FACES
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


@pytest.mark.parametrize(
    ("part", "changes", "words"),
    [
        ("rocker_left", {"extra": '<dynamics friction="0.3"/>'}, "dry friction"),
        ("rocker_left", {"limit": 'lower="-1" upper="1" effort="5" velocity="2"'}, "effort limit, velocity limit"),
        ("rocker_left", {"limit": 'lower="1" upper="-1"'}, "swapped"),
        ("rocker_left", {"limit": 'lower="-1" upper="inf"'}, "one end only"),
        ("rocker_left", {"extra": '<dynamics damping="-1"/>'}, "negative damping"),
        ("rocker_left", {"kind": "continuous"}, "no lower or upper limit"),
        ("rocker_left", {"geometry": '<capsule radius="0.02" length="0.1"/>'}, "capsule"),
        ("rocker_left", {"geometry": '<cone radius="0.02" length="0.1"/>'}, "cone"),
        ("rocker_left", {"geometry": "<box/>"}, "no size"),
        ("rocker_left", {"geometry": " "}, "no geometry"),
        ("shoulder", {"extra": '<dynamics spring_stiffness="4"/>'}, "Springs"),
        ("shoulder", {"limit": 'lower="0.2" upper="1"'}, "outside their limits"),
        ("shoulder", {"mimic": ("bracket", 1)}, "Mimics of a joint that is fixed"),
        ("aft_left", {"mimic": ("fore_left", 1), "limit": 'effort="3"'}, "follow another do not use"),
        ("aft_left", {"limit": 'effort="3"'}, "Speed limits that are missing"),
    ],
)
def test_a_figure_that_is_changed_or_not_used_is_named(imported, part, changes, words):
    parts = changed(rockers() + tools()[:2], ("fore", "aft", "drum"), limit='effort="3" velocity="9"')
    parts.append(Part("bracket", "body", (0, 0, 0.4), kind="fixed"))
    parts = changed(parts, "shoulder", limit='lower="-1" upper="1" effort="9" velocity="1"')
    assert not noted(imported(parts), words)
    assert part in noted(imported(changed(parts, part, **changes)), words)


def test_a_slide_in_millimetres_has_its_speed_and_its_mimic_scaled(imported):
    parts = changed_wheels(skid(), geometry='<cylinder radius="100" length="80"/>')
    lift = Part("lift", "body", (0, 0, 0.5), Z, "prismatic", limit='lower="0" upper="200" velocity="50"')
    rack = Part("rack", "body", (0.1, 0, 0.5), X, "prismatic", mimic=("pinion", 20))
    rover = imported(urdf([*parts, lift, Part("pinion", "body", (0.1, 0, 0.55)), rack], unit=0.001))
    assert rover.joints["lift"].motor.max_speed == pytest.approx(0.05)
    assert rover.couplings[0].ratio == pytest.approx(0.02)


@pytest.mark.parametrize("suffix", ["glb", "GLB"])
def test_a_gltf_mesh_is_turned_from_y_up_as_rviz_turns_it(imported, tmp_path, suffix):
    hull = trimesh.creation.box(bounds=[(-0.3, 0.0, -0.2), (0.3, 0.1, 0.15)])
    (tmp_path / f"hull.{suffix}").write_bytes(hull.export(file_type="glb"))
    parts = changed(skid(), "body", geometry=f'<mesh filename="hull.{suffix}" scale="1 1 2"/>')
    rover = imported(parts)
    points = outline(rover.links[0].shapes[0])
    assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx([-0.3, -0.15, 0, 0.3, 0.2, 0.2], abs=1e-6)
    assert "hull" in noted(rover, "gltf_up")
    as_stored = imported(changed(skid(), "body", geometry=f'<mesh filename="hull.{suffix}"/>'), gltf_up="z")
    assert outline(as_stored.links[0].shapes[0]).max(axis=0) == pytest.approx((0.3, 0.1, 0.15))
    assert not noted(as_stored, "gltf_up")


def test_a_mesh_of_another_format_is_left_out_for_that_cause(imported, tmp_path):
    (tmp_path / "hull.fbx").write_bytes(b"Kaydara FBX Binary")
    assert "hull.fbx" in noted(imported(changed(skid(), "body", geometry='<mesh filename="hull.fbx"/>')), "not STL")
