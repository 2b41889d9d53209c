"""Includes and frames, in cases that are worked out by hand."""

import math

import pytest

from grouser import InputError
from grouser.rovers.importing.documents import read_document
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.sdf.document import Document
from grouser.rovers.importing.sdf.frames import Frames
from grouser.rovers.importing.sdf.resources import SEARCH_PATHS
from grouser.rovers.importing.unread import Node

QUARTER = math.pi / 2
# Its link is 1 m ahead of it, and its tip is 2 m to the left of that, facing left.
ARM = f"""<sdf version="1.7"><model name="arm"><pose>0 0 9 0 0 0</pose>
  <link name="base"><pose>1 0 0 0 0 0</pose></link>
  <frame name="tip" attached_to="base"><pose>0 2 0 0 0 {QUARTER}</pose></frame>
</model></sdf>"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    for name in SEARCH_PATHS:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    def write(name, text):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


@pytest.fixture
def world(write):
    """The frames of a world with these contents, and the notes."""

    def read(contents, version="1.10"):
        path = write("a/b/c/team/worlds/w.sdf", f'<sdf version="{version}"><world name="w">{contents}</world></sdf>')
        notes = Notes()
        root = Document(read_document(path, {}, FileResolver(path, {}, notes), notes), path, {}, notes).root
        return Frames(Node(root[0])), "\n".join(notes.lines())

    return read


def place(frames, name):
    X = frames.pose(name)
    return pytest.approx([*X[:3, 3], math.atan2(X[1, 0], X[0, 0])], abs=1e-12)


@pytest.mark.parametrize(
    ("keys", "tip"),
    [
        ("", [1, 2, 9, QUARTER]),
        (f"<pose>10 0 0 0 0 {-QUARTER}</pose>", [12, -1, 0, 0]),
        ('<pose relative_to="post" degrees="true">0 0 1 0 0 -90</pose>', [6, 7, 1, QUARTER]),
        ("<pose>3 4 5 0 0 0</pose><placement_frame>tip</placement_frame>", [3, 4, 5, 0]),
    ],
)
@pytest.mark.parametrize("merge", [False, True])
def test_an_include_is_placed(write, world, keys, tip, merge):
    write("a/b/c/team/models/arm/model.sdf", ARM)
    post = f'<frame name="post"><pose>5 5 0 0 0 {QUARTER}</pose></frame>'
    frames, notes = world(
        f'<model name="m">{post}<include merge="{merge}"><uri>model://arm</uri>{keys}</include></model>'
    )
    scope = "m::" if merge else "m::arm::"
    assert place(frames, f"{scope}tip") == tip and frames.link_of(f"{scope}tip") == f"{scope}base" and not notes


@pytest.mark.parametrize(
    ("folder", "uri", "variable"),
    [
        ("a/b/c/team/worlds/arm", "model://arm", None),
        ("a/b/c/team/worlds/arm", "arm", None),
        ("a/b/c/team/parts/arm", "../parts/arm/model.sdf", None),
        ("a/b/c/team/parts/arm", "package://team/parts/arm", None),
        ("a/b/c/team/models/arm", "file://../models/arm", None),
        ("a/b/c/team/models/robot_arm", "\n https://fuel.gazebosim.org/1.0/Team/models/Robot%20Arm/2 ", None),
        ("home/.gz/fuel/fuel.gazebosim.org/team/models/robot arm/3", "https://x.org/1.0/Team/models/Robot Arm", None),
        ("a/b/c/team/models/team", "model://team", None),
        ("home/.gazebo/models/arm", "model://arm", None),
        *(("far/arm", "model://arm", variable) for variable in SEARCH_PATHS[:4]),
    ],
)
def test_a_model_is_found(write, world, monkeypatch, folder, uri, variable):
    file = write(f"{folder}/model.sdf", ARM)
    if variable:
        monkeypatch.setenv(variable, f"/nowhere:{file.parents[1]}")
    frames, _ = world(f"<include><uri>{uri}</uri><name>own</name><static>1</static></include>")
    assert place(frames, "own::base") == [1, 0, 9, 0] and frames.is_static("own::base")


def test_the_newest_file_of_a_model_config_is_read(write, world):
    files = '<sdf version="1.9">old.sdf</sdf><sdf version="1.10">new.sdf</sdf><sdf version="1.4">model.sdf</sdf>'
    write("a/b/c/team/models/arm/model.config", f"<model>{files}</model>")
    for name in ("old", "new", "model"):
        write(f"a/b/c/team/models/arm/{name}.sdf", ARM.replace('"arm"', f'"{name}"'))
    assert list(world("<include><uri>model://arm</uri></include>")[0].of_kind("model")) == ["new"]


def test_a_missing_include_is_named_and_what_stands_on_it_keeps_its_place(world):
    uri = "https://fuel.gazebosim.org/1.0/Team/models/Table"
    frames, notes = world(
        f"<include><uri>{uri}</uri><name>table</name><pose>1 2 0 0 0 0</pose></include>"
        '<model name="cup"><pose relative_to="table">0 0 1 0 0 0</pose></model>'
    )
    assert uri in notes and "download it" in notes and place(frames, "cup") == [1, 2, 1, 0]


def test_models_of_one_name_are_both_kept(write, world):
    write("a/b/c/team/models/arm/model.sdf", ARM)
    frames, notes = world("<include><uri>model://arm</uri></include>" * 2)
    assert list(frames.of_kind("model")) == ["arm", "arm_2"] and "renamed: arm_2" in notes


def test_a_circle_of_includes_is_refused(write, world):
    for name, other in ("ab", "ba"):
        text = f'<sdf><model name="{name}"><include><uri>model://{other}</uri></include></model></sdf>'
        write(f"a/b/c/team/models/{name}/model.sdf", text)
    with pytest.raises(InputError, match=r"a/model.sdf includes b/model.sdf includes a/model.sdf"):
        world("<include><uri>model://a</uri></include>")


def test_includes_that_multiply_are_refused(write, world):
    for level in range(12):
        includes = f"<include><uri>model://m{level + 1}</uri></include>" * 10 * (level < 11)
        write(f"a/b/c/team/models/m{level}/model.sdf", f'<sdf><model name="m"><link name="l"/>{includes}</model></sdf>')
    with pytest.raises(InputError, match="over 500,000 elements"):
        world("<include><uri>model://m0</uri></include>")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ('<frame name="a"><pose relative_to="b"/></frame><frame name="b" attached_to="a"/>', "relative to itself"),
        ('<frame name="a"><pose relative_to="gaet"/></frame><frame name="gate"/>', "frame 'a'.*did you mean 'gate'"),
        ('<frame name="a"><pose>1 2 3</pose></frame>', "must be 6 finite numbers"),
        ('<frame name="a"><pose rotation_format="quat_wxyz">0 0 0 1 0 0 0</pose></frame>', "quat_xyzw"),
        ('<frame name="a"/><frame name="a"/>', "two links or frames called 'a'"),
        ("<include><name>a</name></include>", "has no <uri>"),
    ],
)
def test_a_bad_frame_is_refused(world, contents, message):
    with pytest.raises(InputError, match=message):
        world(contents)[0].pose("a")
