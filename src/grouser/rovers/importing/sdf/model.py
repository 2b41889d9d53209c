"""Reads an SDF model, a rover or an object, into a `RawModel`, in the pose that the file draws."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from grouser.rovers.importing.meshes import MeshLoader
from grouser.rovers.importing.raw_model import MAX_LINKS, Notes, RawModel
from grouser.rovers.importing.sdf.document import Document
from grouser.rovers.importing.sdf.elements import skip_defaults
from grouser.rovers.importing.sdf.frames import Frames
from grouser.rovers.importing.sdf.geometry import Geometry
from grouser.rovers.importing.sdf.joints import join_links
from grouser.rovers.importing.sdf.links import read_body, read_parts
from grouser.rovers.importing.unread import Node, report_unread
from grouser.support.errors import InputError


def read_sdf(root: Element, path: Path, packages: Mapping[str, str], meshes: MeshLoader, notes: Notes) -> RawModel:
    """The model's own <pose> places it in a world, and is left out."""
    models = Document(root, path, packages, notes).root.findall("model")
    if len(models) != 1:
        raise InputError(f"has {len(models)} <model> in its <sdf>; give the model.sdf of one model, and not a world")
    frames = Frames(top := Node(models[0]))
    links = frames.of_kind("link")
    if not links:
        raise InputError("\n".join(["has no <link>; add one, or include a model that has one", *notes.lines()]))
    if max(len(links), len(frames.joints)) > MAX_LINKS:
        raise InputError(f"has over {MAX_LINKS} links or joints, the limit; merge the parts that do not move")
    geometry = Geometry(meshes, notes)
    raw = RawModel(top.get("name") or "model", {}, notes)
    raw.bodies = {name: read_body(name, read_parts(name, frames, geometry), frames, notes) for name in links}
    weightless = [name for name, (link, _) in links.items() if not link.find("inertial")]
    if weightless and len(weightless) < len(links):
        notes.add("Links with no <inertial> have no mass of their own, where Gazebo gives each 1 kg", *weightless)
    join_links(raw, frames)
    finish_frames(frames)
    report_unread(top, notes)
    return raw


def finish_frames(frames: Frames) -> None:
    """Check the frames that nothing has referred to, and mark what models say in vain as read."""
    for name, (node, _) in frames.entries.items():
        if node.tag in ("frame", "model"):
            frames.pose(name)
    for model in (frames.top, *(entry.node for entry in frames.of_kind("model").values())):
        model.get("canonical_link")
        model.skip_children("allow_auto_disable")
        skip_defaults(model, static=0, self_collide=0, enable_wind=0, pose=(0,) * 6)
