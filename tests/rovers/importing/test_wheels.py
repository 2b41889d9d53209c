"""A rover is recognised by its geometry, so no change of names, frames or signs may change it."""

import math
from itertools import pairwise

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from grouser.support.errors import InputError

from .. import models
from ..models import DRUM, RADIUS, WIDTH, Part, Y, Z, changed, changed_wheels, load, noted, roles, skid, urdf

KINDS = [models.skid, models.rockers, models.rocker_bogie, models.triple_bogie, models.two_axles, models.on_legs]
SQUARE_TURNS = list(Rotation.create_group("O").as_matrix())


def signature(rover, sense=1):
    """Each joint's role and place, and how fast it rises with its leader, with no names. -1 turns the rover round."""
    places = {link.joint.name: np.multiply(link.origin, (sense, sense, 1)) for link in rover.links[1:]}
    joints = rover.joints
    coupled = {}
    for one in rover.couplings:
        ratio = one.ratio * np.dot(joints[one.follower].axis, joints[one.leader].axis)
        coupled |= {one.follower: round(ratio, 6), one.leader: round(ratio, 6)}
    rows = [(joints[name].role, *np.round(place, 5) + 0, coupled.get(name, 0)) for name, place in places.items()]
    return sorted(rows), sorted((wheel.radius, wheel.width, bool(wheel.steering)) for wheel in rover.wheels)


@given(st.sampled_from(KINDS), st.integers(0, 10_000))
def test_names_link_frames_axis_signs_and_order_change_nothing(tmp_path_factory, kind, seed):
    path, parts = tmp_path_factory.mktemp("model") / "model.urdf", kind() + models.tools()
    path.write_text(urdf(parts))
    plain = load(path)
    path.write_text(urdf(parts, seed=seed))
    assert signature(load(path)) == signature(plain)
    assert len(plain.wheels) == sum(part.geometry == DRUM for part in kind())
    assert roles(plain, "mast") == {"neck", "eyes"}
    assert roles(plain, "held") >= {"shoulder", "drum", "scanner", "pulley"}


@given(st.sampled_from(KINDS), st.integers(0, 10_000), st.booleans())
def test_the_root_frame_changes_nothing_but_perhaps_which_end_is_the_front(tmp_path_factory, kind, seed, square):
    path = tmp_path_factory.mktemp("model") / "model.urdf"
    path.write_text(urdf(kind()))
    plain = load(path)
    root = SQUARE_TURNS[seed % 24] if square else Rotation.random(rng=seed).as_matrix()
    if not square and (abs(root) > math.cos(math.radians(5))).any():  # such a frame is snapped to
        return
    path.write_text(urdf(kind(), root=root, seed=seed))
    assert signature(load(path)) in (signature(plain), signature(plain, -1))


def test_a_turret_far_larger_than_the_wheels_is_not_one(imported):
    parts = changed_wheels(skid(), geometry='<cylinder radius="0.03" length="0.03"/>')
    turret = Part("turret", "body", (0, 0.2, 0.6), Z, "continuous", '<sphere radius="0.13"/>', limit="")
    assert roles(imported([*parts, turret]), "held") == {"turret"}


@pytest.mark.parametrize("path", [["rocker_left"], ["rocker_left", "fore_left"]])
def test_a_tree_that_starts_at_a_rocker_or_a_wheel_is_the_same_rover(imported, path):
    parts = {part.name: part for part in models.rockers()}
    for parent, child in pairwise(["body", *path]):
        above, below = parts[parent], parts[child]
        # A part sits at its joint, so one whose joint moves keeps its shape on a fixed link.
        parts[f"{parent}_solid"] = models.replace(above, name=f"{parent}_solid", parent=parent, kind="fixed")
        parts[parent] = Part(parent, child, below.origin, geometry=None, mass=None)
    root = models.replace(parts.pop(path[-1]), parent=None)
    rover = imported([root, *parts.values()])
    assert rover.links[0].name == "body" and rover.differential
    assert signature(rover) == signature(imported(models.rockers()))


def test_a_model_posed_over_uneven_ground_settles_on_all_its_wheels(imported, drive, tmp_path):
    pivot, turn = np.array([-0.2, 0.22, 0.18]), Rotation.from_euler("y", 15, degrees=True)
    parts = [
        models.replace(part, origin=turn.apply(part.origin - pivot) + pivot, axis=turn.apply(np.array(part.axis)))
        if part.name.startswith(("mid_left", "aft_left"))
        else part
        for part in models.rocker_bogie()
    ]
    assert len(imported(parts).wheels) == 6
    assert drive({"model": tmp_path / "model.urdf"}).truth.joints["bogie_left"] == pytest.approx(-0.26, abs=0.05)


@pytest.mark.parametrize("camber", [0, 1e-4, 8e-4, 0.1])  # files write a right angle as 1.5707 or 1.57
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_rover_on_one_axle_keeps_the_files_z_up(imported, camber, is_mirrored):
    parts = [
        models.replace(part, axis=(0, 1, camber * (np.sign(part.origin[1]) if is_mirrored else 1)))
        for part in skid()
        if not part.name.startswith("aft")
    ]
    rover = imported(parts)
    assert not noted(rover, "taken as up")
    assert {wheel.name: wheel.center for wheel in rover.wheels}["fore_left"] == pytest.approx((0.3, 0.3, -0.25))


def test_z_down_keeps_x_forward(imported):
    rover = imported(urdf(models.rocker_bogie(), root=np.diag([1.0, -1.0, -1.0])))
    assert noted(rover, "-z is taken as up and its x as forward")
    assert {wheel.name: wheel.center for wheel in rover.wheels}["fore_left"] == pytest.approx((0.4, 0.3, -0.25))


@pytest.mark.parametrize("turn", [90, -90])
def test_along_y_the_front_is_told_by_a_hint_or_a_key(imported, turn):
    text = urdf(skid(), root=Rotation.from_euler("z", turn, degrees=True).as_matrix())
    assert imported(text.replace("fore", "front")).wheels[0].center[0] > 0
    assert imported(text, forward="y").wheels[0].center[0] * turn < 0
    with pytest.raises(InputError, match=r"forward: the wheels roll along -?y"):
        imported(text, forward="x")


def test_a_body_slung_below_the_axles_is_not_turned_over(imported):
    slung = changed(skid(), "body", origin=(0, 0, 0.08), geometry='<box size="0.6 0.3 0.08"/>')
    assert imported(slung).wheels[0].center == pytest.approx((0.3, 0.3, 0.02))


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae", "ply", "glb"])
@pytest.mark.parametrize(("unit", "scale"), [(1, ""), (1000, 'scale="0.001 0.001 -0.001"'), (1000, "")])
def test_a_mesh_wheel_is_measured_at_its_tread(imported, tmp_path, suffix, unit, scale):
    tyre, shaft = trimesh.creation.cylinder(RADIUS, WIDTH, sections=48), trimesh.creation.cylinder(0.01, 3 * WIDTH)
    y_up = trimesh.transformations.rotation_matrix(-np.pi / 2 * (suffix == "glb"), (1, 0, 0))  # as glTF stores it
    (tyre + shaft).apply_scale(unit).apply_transform(y_up).export(tmp_path / f"tyre.{suffix}")
    rover = imported(changed_wheels(skid(), geometry=f'<mesh filename="tyre.{suffix}" {scale}/>'))
    assert [(wheel.radius, wheel.width) for wheel in rover.wheels] == [(RADIUS, WIDTH)] * 4
    assert bool(noted(rover, "millimetres")) == (unit == 1000 and not scale)


def test_boxes_round_a_drum_are_grousers(imported):
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    lugs = [
        Part(f"{hub.name}_lug_{n}", hub.name, np.add(hub.origin, (0.1 * np.cos(t), 0, 0.1 * np.sin(t))), kind="fixed",
             geometry='<box size="0.01 0.08 0.01"/>', mass=None)
        for hub in skid()[1:] for n, t in enumerate(turns)
    ]  # fmt: skip
    wheel = imported(skid() + lugs).wheels[0]
    assert (wheel.radius, wheel.grouser_count) == (RADIUS, 12)
    assert 0.005 <= wheel.grouser_height <= 0.005 * math.sqrt(2)  # between a lug's face and its corner


def test_rollers_are_part_of_their_wheel(imported):
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    rollers = [
        Part(f"{hub.name}_roller_{n}", hub.name, np.add(hub.origin, (0.08 * np.cos(t), 0, 0.08 * np.sin(t))),
             (-np.sin(t), 0, np.cos(t)), "continuous", '<sphere radius="0.015"/>', 0.01, 1e-6, "")
        for hub in skid()[1:] for n, t in enumerate(turns)
    ]  # fmt: skip
    assert len(imported(skid() + rollers).joints) == 4


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"kind": "revolute", "limit": 'lower="0" upper="0"', "geometry": None}, "leave no travel"),
        ({"limit": "", "geometry": '<box size="0.14 0.14 0.08"/>'}, "not round"),
        ({"geometry": f'<sphere radius="{RADIUS}"/>'}, "no width"),
        ({"geometry": '<mesh filename="package://gone/tyre.stl"/>', "inertia": (0.78 * RADIUS) ** 2}, "their inertia"),
    ],
)
def test_doubtful_wheels_are_found_and_noted(imported, changes, words):
    rover = imported(changed_wheels(skid() + models.tools()[-2:], **changes))
    assert len(rover.wheels) == 4 and noted(rover, words)
    assert rover.wheels[0].radius == pytest.approx(RADIUS, rel=0.2)


def test_a_wheel_with_mistaken_limits_is_known_by_its_twins(imported):
    text = urdf(changed_wheels(models.rocker_bogie(), limit='lower="-1" upper="1"'))
    rover = imported(text.replace('"mid_left" type="continuous"', '"mid_left" type="revolute"'))
    assert len(rover.wheels) == 6 and rover.joints["mid_left"].limits is None


def test_a_shapeless_wheel_takes_the_best_evidence_for_its_radius(imported):
    shapeless = changed_wheels(skid(), geometry=None)
    on_footprint = [Part("foot", None, (0, 0, 0), geometry=None, mass=None), *shapeless]
    on_footprint = changed(on_footprint, "body", parent="foot", kind="fixed")
    plugin = "<gazebo><plugin><wheelDiameter>0.24</wheelDiameter></plugin></gazebo>"
    assert imported(on_footprint).wheels[0].radius == RADIUS
    assert imported(urdf(on_footprint, plugin)).wheels[0].radius == 0.12
    assert imported(urdf(on_footprint, plugin), wheels={"radius": 0.09}).wheels[0].radius == 0.09


def test_splayed_wheels_start_straight(imported):
    parts = models.on_legs()
    for name, turn in {"fore_left": -1, "fore_right": 1, "aft_left": 1, "aft_right": -1}.items():
        parts = [models.replace(part, axis=(-turn, 1, 0) / np.sqrt(2)) if part.name == name else part for part in parts]
    rover = imported(parts)
    assert rover.joints["fore_left_steer"].start == pytest.approx(math.pi / 4)
    assert rover.joints["fore_right_steer"].start == pytest.approx(-math.pi / 4)


def test_a_caster_is_a_steered_wheel(imported, drive, tmp_path):
    caster = [
        Part("swivel", "body", (-0.3, 0, 0.2), Z, "continuous", limit=""),
        Part("caster", "swivel", (-0.33, 0, 0.05), Y, "continuous", '<cylinder radius=".05" length=".06"/>', limit=""),
    ]
    rover = imported([part for part in skid() if not part.name.startswith("aft")] + caster)
    assert [wheel.steering for wheel in rover.wheels] == [None, None, "swivel"]
    drive({"model": tmp_path / "model.urdf"})


WIDE_DRUM = f'<cylinder radius="{RADIUS}" length="0.3"/>'


def digger(arm_role="revolute", drum=DRUM, sides=(0,)):
    parts = [Part("arm", "body", (0.3, 0, 0.35), Y, arm_role)]
    return parts + [
        Part(f"drum_{n}", "arm", (0.7, y, RADIUS), Y, "continuous", drum, limit="") for n, y in enumerate(sides)
    ]


@pytest.mark.parametrize("kind", [skid, models.rocker_bogie])
@pytest.mark.parametrize(
    "tool",
    [
        digger(),
        digger(sides=(-0.2, 0.2)),
        digger("fixed"),
        digger("fixed", WIDE_DRUM, (-0.2, 0.2)),
        digger("fixed", sides=(-0.12, 0.12)),
    ],
    ids=["on an arm", "a pair on an arm", "in the middle", "a wide pair", "inside the track"],
)
def test_drums_that_touch_the_ground_are_named_until_they_are_given_a_role(imported, kind, tool):
    drums = [part.name for part in tool[1:]]
    assert noted(imported(kind() + tool), "Taken as wheels").endswith(f'"held"): {", ".join(drums)}')
    rover = imported(kind() + tool, joints={name: {"role": "held"} for name in drums})
    assert len(rover.wheels) == len(imported(kind()).wheels) and not noted(rover, "Taken as wheels")
    assert not noted(imported(kind() + tool, joints={name: {"role": "wheel"} for name in drums}), "Taken as wheels")


@pytest.mark.parametrize(
    ("tool", "are_wheels_named"), [(digger(sides=(-0.2, 0.2)), False), (digger("fixed", WIDE_DRUM, (-0.2, 0.2)), True)]
)
def test_wheels_on_legs_are_named_too_if_the_drums_are_more_plainly_mounted(imported, tool, are_wheels_named):
    line = noted(imported(models.on_legs() + tool), "Taken as wheels")
    assert line.endswith("drum_0, drum_1") and ("fore_left" in line) == are_wheels_named


def test_as_many_drums_as_wheels_are_still_the_ones_named(imported):
    arms = [Part(f"arm_{x}", "body", (x / 2, 0, 0.35)) for x in (-0.7, 0.7)]
    drum = '<cylinder radius="0.14" length="0.2"/>'
    drums = [
        Part(f"drum_{x}_{y}", f"arm_{x}", (x, y, 0.14), Y, "continuous", drum, limit="")
        for x in (-0.7, 0.7)
        for y in (-0.15, 0.15)
    ]
    assert noted(imported(skid() + arms + drums), "Taken as wheels").endswith(", ".join(part.name for part in drums))


@pytest.mark.parametrize("kind", KINDS)
def test_wheels_that_are_alike_raise_no_doubt(imported, kind):
    assert not noted(imported(kind() + models.tools()), "Taken as wheels")


def test_roles_can_be_overridden(imported):
    rover = imported(models.rocker_bogie(), joints={"mid_left": {"role": "held"}, "aft_left_steer": {"role": "fixed"}})
    assert len(rover.wheels) == 5 and len(roles(rover, "steering")) == 3


def test_an_arm_is_refused_with_the_override(imported):
    with pytest.raises(InputError, match=r'model\.urdf: has no wheels.*role = "wheel"'):
        imported([models.body(), *models.tools()[:2], *models.tools()[-2:]])
