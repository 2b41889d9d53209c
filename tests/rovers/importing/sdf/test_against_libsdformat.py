"""Poses against libsdformat's own. GROUSER_SDFORMAT_PYTHON names an interpreter that can import `sdformat`.

Run with -s to see the largest errors.
"""

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from grouser.rovers.importing.documents import read_document
from grouser.rovers.importing.meshes import MeshLoader
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.sdf.document import open_document
from grouser.rovers.importing.sdf.frames import Frames
from grouser.rovers.importing.sdf.model import read_sdf
from grouser.rovers.importing.unread import Node

from ...models import load
from ..test_field_rovers import FILES

TOLERANCE = 1e-12  # rounding alone, along chains of some twenty poses of 2 m


@pytest.fixture
def libsdformat(tmp_path):
    if not (python := os.environ.get("GROUSER_SDFORMAT_PYTHON")):
        pytest.skip("GROUSER_SDFORMAT_PYTHON names no interpreter that has sdformat")

    def ask(action, paths):
        script, output = Path(__file__).with_name("libsdformat_poses.py"), tmp_path / "answer.json"
        subprocess.run([python, "-I", script, action, output, *paths], check=True)
        return json.loads(output.read_text())

    return ask


class RandomModels:
    """Each element refers only to frames that were made before it, and the elements are then shuffled."""

    def __init__(self, folder, seed):
        self.folder, self.random, self.count = folder, np.random.default_rng(seed), 0

    def name(self, kind):
        self.count += 1
        return f"{kind}{self.count}"

    def chance(self, share):
        return self.random.random() < share

    def pick(self, names):
        return names[self.random.integers(len(names))]

    def pose(self, version, frames):
        angles, form = self.random.uniform(-3, 3, 3), ""
        if version >= 9 and self.chance(0.3):
            angles, form = np.degrees(angles), ' degrees="true"'
        elif version >= 9 and self.chance(0.3):
            angles, form = self.random.normal(size=4), ' rotation_format="quat_xyzw"'
            angles /= np.linalg.norm(angles)
        frame = f' relative_to="{self.pick(frames)}"' if version >= 7 and frames and self.chance(0.6) else ""
        return f"<pose{frame}{form}>{' '.join(map(str, [*self.random.uniform(-2, 2, 3), *angles]))}</pose>"

    def contents(self, version, depth):
        """The elements of a model, and the names of its frames and links."""
        elements, frames, links = [], ["__model__"], []
        for _ in range(self.random.integers(1, 4)):
            shape = "<geometry><box><size>1 1 1</size></box></geometry>"
            parts = "".join(
                f'<{t} name="{t}">{self.pose(version, frames)}{shape}</{t}>' for t in ("visual", "collision")
            )
            links.append(self.name("link"))
            elements.append(f'<link name="{links[-1]}">{self.pose(version, frames)}{parts}</link>')
            frames.append(links[-1])
        for _ in range(self.random.integers(3) if depth and version >= 5 else 0):
            element, inner_frames, inner_links = self.nested(version, depth - 1, frames)
            elements.append(element)
            frames += inner_frames if version >= 8 else []
            links += inner_links[:1] if version >= 8 else []
        for _ in range(self.random.integers(3) if version >= 7 else 0):
            attached = f' attached_to="{self.pick(frames)}"' if self.chance(0.6) else ""
            pose = self.pose(version, frames) if self.chance(0.8) else ""
            frames.append(self.name("frame"))
            elements.append(f'<frame name="{frames[-1]}"{attached}>{pose}</frame>')
        for index, child in enumerate(links[1:], 1):
            frame = f' expressed_in="{self.pick(frames)}"' if version >= 7 and self.chance(0.5) else ""
            axis = f"<xyz{frame}>{' '.join(map(str, self.random.normal(size=3)))}</xyz>"
            if version in (5, 6) and self.chance(0.7):
                axis += f"<use_parent_model_frame>{self.pick(['true', '0', '1'])}</use_parent_model_frame>"
            ends, name = f"<parent>{self.pick(links[:index])}</parent><child>{child}</child>", self.name("joint")
            elements.append(
                f'<joint name="{name}" type="revolute">{ends}{self.pose(version, frames)}<axis>{axis}</axis></joint>'
            )
            frames.append(name)
        self.random.shuffle(elements)
        return "".join(elements), frames[1:], links

    def nested(self, version, depth, outer, may_merge=True):
        """A nested model or an include, with the names that it adds to its parent's scope."""
        name, is_included = self.name("model"), self.chance(0.6)
        own = self.random.integers(4, 12) if is_included else version
        inside, frames, links = self.contents(own, depth)
        pose, is_placed = self.pose(version, outer), version >= 8 and self.chance(0.4)
        scoped = [name, *(f"{name}::{one}" for one in frames)], [f"{name}::{one}" for one in links]
        if not is_included:
            placed = f' placement_frame="{self.pick(frames)}"' if is_placed else ""
            return f'<model name="{name}"{placed}>{pose}{inside}</model>', *scoped
        file = self.write(own, f'<model name="own_{name}">{self.pose(own, [])}{inside}</model>')
        keys = f"<uri>model://{file.parent.name}</uri><name>{name}</name>"
        keys += (
            f"<placement_frame>{self.pick(frames)}</placement_frame>{pose}" if is_placed else pose * self.chance(0.8)
        )
        if may_merge and version >= 9 and self.chance(0.4):
            return f'<include merge="true">{keys}</include>', frames, links
        return f"<include>{keys}</include>", *scoped

    def write(self, version, entity):
        (folder := self.folder / "models" / self.name("folder")).mkdir(parents=True)
        (folder / "model.config").write_text(f'<model><name>a</name><sdf version="1.{version}">a.sdf</sdf></model>')
        (folder / "a.sdf").write_text(f'<sdf version="1.{version}">{entity}</sdf>')
        return folder / "a.sdf"

    def file(self, version, is_world):
        if is_world:
            elements, frames = [], ["world"]
            for _ in range(3):
                if version >= 7:
                    name = self.name("frame")
                    elements.append(f'<frame name="{name}">{self.pose(version, frames)}</frame>')
                    frames.append(name)
                element, inner, _ = self.nested(version, 2, frames, may_merge=False)
                elements.append(element)
                frames += inner if version >= 8 else inner[:1]
            entity = f'<world name="w">{"".join(elements)}</world>'
        else:
            entity = f'<model name="top">{self.contents(version, 3)[0]}</model>'
        (path := self.folder / "worlds" / f"{self.name('file')}.sdf").parent.mkdir(exist_ok=True)
        path.write_text(f'<sdf version="1.{version}">{entity}</sdf>')
        return path


def errors(path, theirs):
    """Of each pose and axis: in metres, and in the elements of a rotation or a unit vector."""
    root = open_document(path).root
    frames = Frames(Node(root[0]))
    ours = {f"frame {name}": frames.pose(name) for name in frames.entries}
    for name, (link, scope) in frames.of_kind("link").items():
        for part in link.findall("visual", "collision"):
            ours[f"part {name}::{part.get('name')}"] = frames.pose_of(part, scope, name)
    assert ours.keys() == {key for key in theirs if not key.startswith("axis")}
    found = [
        max(
            abs(X[:3, 3] - theirs[key][:3]).max(),
            abs(X[:3, :3] - Rotation.from_quat(theirs[key][3:]).as_matrix()).max(),
        )
        for key, X in ours.items()
    ]
    if root[0].tag == "model":
        notes = Notes()
        resolver = FileResolver(path, {}, notes)
        raw = read_sdf(read_document(path, {}, resolver, notes), path, {}, MeshLoader(resolver, notes, "z"), notes)
        for name, body in raw.jointed.items():
            if body.joint.kind == "hinge":
                is_reversed = frames.joints[name].node.find("child").text().split("::")[-1] != body.name.split("::")[-1]
                found.append(abs(body.joint.axis * (-1 if is_reversed else 1) - theirs[f"axis {name}"]).max())
                found.append(np.linalg.norm(np.cross(body.origin - theirs[f"frame {name}"][:3], body.joint.axis)))
    return found


def check(libsdformat, paths):
    found = [error for pair in zip(paths, libsdformat("poses", paths), strict=True) for error in errors(*pair)]
    print(f"{len(found)} poses and axes in {len(paths)} files: the largest error is {max(found):.2g}")
    assert max(found) < TOLERANCE


def test_random_nested_models_and_worlds(libsdformat, tmp_path):
    models = RandomModels(tmp_path, seed=17)
    check(libsdformat, [models.file(4 + index % 8, is_world=index // 8 % 2) for index in range(96)])


def test_real_worlds(libsdformat, field_data):
    paths = [field_data / "worlds/erc2021/worlds/marsyard2021.sdf", *sorted(field_data.glob("terrain/*/*.sdf"))]
    check(libsdformat, paths)


@pytest.mark.parametrize("name", ["leo", "curio"])
def test_a_real_rover_that_libsdformat_converts_is_the_same_rover(libsdformat, field_data, tmp_path, name):
    source, notes = field_data / "rovers" / FILES[name], Notes()
    urdf = read_document(source, {}, FileResolver(source, {}, notes), notes)
    ElementTree.ElementTree(urdf).write(tmp_path / "rover.urdf")
    (tmp_path / "rover.sdf").write_text(libsdformat("convert", [tmp_path / "rover.urdf"])[0])
    check(libsdformat, [tmp_path / "rover.sdf"])
    packages = {folder.name: str(folder) for folder in source.parents[2].iterdir() if folder.is_dir()}
    rover, original = load(tmp_path / "rover.sdf", packages=packages), load(source)
    extra = sum(float(mass.text) for mass in urdf.findall("gazebo/link/inertial/mass"))  # of links that only SDF has
    assert rover.mass == pytest.approx(original.mass + extra, rel=1e-6) and rover.differential == original.differential
    wheels = [{wheel.name: (*wheel.center, wheel.radius) for wheel in one.wheels} for one in (rover, original)]
    assert wheels[0].keys() == wheels[1].keys()
    np.testing.assert_allclose([wheels[0][key] for key in wheels[1]], list(wheels[1].values()), atol=1e-6)
    assert {one.name: one.role for one in rover.joints.values()} == {
        one.name: one.role for one in original.joints.values()
    }
    assert rover.cameras.keys() == original.cameras.keys() and rover.devices.keys() == original.devices.keys()
