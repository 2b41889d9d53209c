"""Reads an SDF model, a rover or an object, into a `RawModel`, in the pose that the file draws."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from grouser.rovers.importing.gazebo.sensors import read_sensors
from grouser.rovers.importing.meshes import MeshLoader
from grouser.rovers.importing.raw_model import MAX_LINKS, NamedFrame, Notes, RawModel
from grouser.rovers.importing.sdf.document import MODEL, Document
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
    _add_named_frames(raw, frames)
    _add_sensors(raw, frames)
    report_unread(top, notes)
    return raw


def _add_named_frames(raw: RawModel, frames: Frames) -> None:
    """A camera or a device can be mounted on a <frame>, as on a link."""
    for name, (node, _) in frames.of_kind("frame").items():
        if "placement_frame" not in node.attributes and (link := frames.link_of(name)):
            raw.frames[name] = NamedFrame(link, frames.pose(name)[:3, 3])


def _add_sensors(raw: RawModel, frames: Frames) -> None:
    models = {"": frames.top} | {f"{name}::": entry.node for name, entry in frames.of_kind("model").items()}
    poses = {name: frames.pose(name) for name in frames.entries}
    poses |= {scope + MODEL: frames.pose(scope.removesuffix("::")) for scope in models}
    owners = [*frames.of_kind("link").items(), *(pair for pair in frames.joints.items() if pair[0] in raw.jointed)]
    sensors = [(name, sensor) for name, entry in owners for sensor in entry.node.findall("sensor")]
    plugins = [plugin for model in models.values() for plugin in model.findall("plugin")]
    read_sensors(raw, sensors, plugins, {name: (X_MF[:3, :3], X_MF[:3, 3]) for name, X_MF in poses.items()})


def finish_frames(frames: Frames) -> None:
    """Check the frames that nothing has referred to, and mark the models' tags that have no effect as read."""
    for name, (node, _) in frames.entries.items():
        if node.tag in ("frame", "model"):
            frames.pose(name)
    for model in (frames.top, *(entry.node for entry in frames.of_kind("model").values())):
        model.get("canonical_link")
        model.skip_children("allow_auto_disable")
        skip_defaults(model, static=0, self_collide=0, enable_wind=0, pose=(0,) * 6)
