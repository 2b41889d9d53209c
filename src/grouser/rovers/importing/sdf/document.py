"""Makes one tree of an SDF file and all that it includes.

In that tree, every <include> has become a nested model or a light, every file that was found has its absolute path, and
poses and axes name their frames as SDF 1.7 does, whatever version each file has.
"""

import copy
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, fromstring

from grouser.rovers.importing.documents import read_document
from grouser.rovers.importing.names import replace_control_characters
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Notes, unique
from grouser.rovers.importing.sdf.from_urdf import urdf_as_sdf
from grouser.rovers.importing.sdf.resources import Resources, model_file, model_name, version_of
from grouser.rovers.importing.values import TRUE
from grouser.support.errors import InputError

MODEL = "__model__"
MAX_ELEMENTS = 500_000
_MAX_DEPTH = 30  # of includes within includes
_NEWEST = (1, 12)
_ENTITIES = ("model", "light", "actor")
_FILE_TAGS = {
    "mesh": "uri",
    "heightmap": "uri",
    "texture": "diffuse",
    "script": "uri",
    "metal": "albedo_map",
    "specular": "albedo_map",
}
# Gazebo's two stock models, which nearly every world includes.
_PLANE = "<geometry><plane><size>100 100</size></plane></geometry>"
_STOCK = {
    "ground_plane": '<model name="ground_plane"><static>true</static><link name="link">'
    f'<collision name="collision">{_PLANE}</collision></link></model>',
    "sun": '<light name="sun" type="directional"><direction>-0.5 0.1 -0.9</direction></light>',
}


class Document:
    """`root` is the file's <sdf>, with xacro expanded. `packages` holds the folders that the user names."""

    def __init__(self, root: Element, path: Path, packages: Mapping[str, str], notes: Notes) -> None:
        path = path.resolve()
        self._notes, self._resources = notes, Resources(path, packages, notes)
        self._included: dict[Path, tuple[Element, int]] = {}  # each with its number of elements
        self._open, self._elements = [path], 0
        #: Every file and folder that it was read from, or names.
        self.files = {path}
        self.root = self._prepared(root, path)
        replace_control_characters(self.root, notes)

    def _prepared(self, root: Element, source: Path) -> Element:
        version = version_of(root.attrib.pop("version", "")) or _NEWEST
        if not (1, 4) <= version <= _NEWEST:
            self._notes.add("SDF versions other than 1.4 to 1.12 are read as the nearest of those", source.name)
        _upgrade(root, version)
        for parent in root.iter():
            for element in parent.findall(_FILE_TAGS[parent.tag]) if parent.tag in _FILE_TAGS else ():
                if (uri := _text(element)) and (found := self._resources.asset(uri, source)):
                    element.text = os.path.abspath(found)
                    self.files.add(found)
        for parent in [root, *_scopes(root)]:
            self._expand(parent, source)
        return root

    def _expand(self, parent: Element, source: Path) -> None:
        children: list[Element] = []
        for child in parent:
            children += self._include(child, source) if child.tag == "include" else [child]
        parent[:] = children
        names: set[str] = set()
        for model in parent.findall("model"):
            if (name := model.get("name", "").strip()) in names:
                model.set("name", name := unique(name, names))
                self._notes.add("Models that have the name of another are renamed", name)
            names.add(name)

    def _include(self, include: Element, source: Path) -> list[Element]:
        """The elements that take the place of an <include>."""
        if not (uri := _text(include.find("uri"))):
            raise InputError(f"{source}: an <include> has no <uri>; add one, such as <uri>model://rock</uri>")
        if path := self._resources.model(uri, source):
            entity = self._entity(path, source)
        elif stock := _STOCK.get(model_name(uri).lower().replace(" ", "_")):
            entity = fromstring(stock)
        else:
            fix = "Fuel is never asked; download it" if uri.startswith("http") else "put it"
            text = f"Each <include> that is not found is left out ({fix} beside the file, or on GZ_SIM_RESOURCE_PATH)"
            self._notes.add(text, uri, in_full=True)
            # What refers to it by its name still has a frame.
            name = _text(include.find("name")) or model_name(uri)
            frame = Element("frame", name=name, missing="true")
            frame.extend(include.findall("pose"))
            return [frame] if name else []
        _override(entity, include)
        is_merged = include.get("merge", "").strip().lower() in TRUE and entity.tag == "model"
        return _merged(entity) if is_merged else [entity]

    def _entity(self, path: Path, source: Path) -> Element:
        """A copy of the model, light or actor in a file or a model's folder."""
        if path.is_dir():
            self.files.add(path / "model.config")
            path = model_file(path)
        if (path := path.resolve()) in self._open:
            circle = " includes ".join(f"{one.parent.name}/{one.name}" for one in (*self._open, path))
            raise InputError(f"the includes go round in a circle: {circle}; remove one <include>")
        if len(self._open) > _MAX_DEPTH:
            raise InputError(f"{source}: is over {_MAX_DEPTH} includes deep, the limit; include it more directly")
        if path not in self._included:
            self._open.append(path)
            entity = self._read(path)
            self._open.pop()
            self._included[path] = entity, sum(1 for _ in entity.iter())
        entity, count = self._included[path]
        self._elements += count
        if self._elements > MAX_ELEMENTS:
            raise InputError(f"its includes add up to over {MAX_ELEMENTS:,} elements, the limit; remove some")
        return copy.deepcopy(entity)

    def _read(self, path: Path) -> Element:
        self.files.add(path)
        try:
            root = read_document(path, {}, self._resources.resolver(path), self._notes)
        except InputError as error:
            raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
        root = urdf_as_sdf(root) if root.tag == "robot" else root
        entities = [child for child in self._prepared(root, path) if child.tag in _ENTITIES]
        if root.tag != "sdf" or not entities:
            raise InputError(f"{path}: is included, but holds no <model> or <light>; correct the <include>'s <uri>")
        if len(entities) > 1:
            self._notes.add("Of an included file with several models or lights, only the first is read", path.name)
        return entities[0]


def open_document(path: Path) -> Document:
    """A file's document, for a caller that has no use for the notes."""
    notes = Notes()
    return Document(read_document(path, {}, FileResolver(path, {}, notes), notes), path, {}, notes)


def _text(element: Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


def _scopes(parent: Element) -> Iterator[Element]:
    """The worlds and models in an element, at any depth. Those in a <state> or a <plugin> are no part of it."""
    for child in parent:
        if child.tag in ("world", "model"):
            yield child
            yield from _scopes(child)


def _upgrade(root: Element, version: tuple[int, ...]) -> None:
    """Before 1.5, an axis is in the model's frame. In 1.5 and 1.6, it is if the file says so."""
    for pose in root.iter("pose"):
        if frame := pose.attrib.pop("frame", "").strip():
            pose.attrib.setdefault("relative_to", frame)
    for axis in (axis for joint in root.iter("joint") for axis in joint if axis.tag in ("axis", "axis2")):
        if (choice := axis.find("use_parent_model_frame")) is not None and version < (1, 7):
            axis.remove(choice)
        if version < (1, 7) and (version < (1, 5) if choice is None else _text(choice).lower() in TRUE):
            xyz = axis.find("xyz")
            (SubElement(axis, "xyz") if xyz is None else xyz).set("expressed_in", MODEL)


def _override(entity: Element, include: Element) -> None:
    """Give an included entity what its <include> says. Anything else is added to it, such as a plug-in."""
    for child in include:
        if child.tag in ("name", "placement_frame"):
            entity.set(child.tag, _text(child) or entity.get(child.tag, ""))
        elif child.tag in ("pose", "static"):
            entity[:] = [*(own for own in entity if own.tag != child.tag), child]
        elif child.tag != "uri":
            entity.append(child)


def _merged(model: Element) -> list[Element]:
    """A model's children, to become its parent's. A new frame stands for the model's own, as in libsdformat."""
    name = f"_merged__{model.get('name', '').strip()}{MODEL}"
    frame = Element("frame", name=name, placement_frame=model.get("placement_frame", ""))
    frame.extend(model.findall("pose"))
    links = [link.get("name", "") for link in model.findall("link") or model.findall("model")]
    frame.set("attached_to", model.get("canonical_link") or next(iter(links), ""))
    children = [child for child in model if child.tag != "pose"]
    for child in children:
        # libsdformat leaves the poses inside a link as they are, so there __model__ comes to mean the parent.
        for element in child.iter() if child.tag in ("joint", "frame") else child.findall("pose"):
            element.attrib |= {key: name for key, text in element.items() if text.strip() == MODEL}
            if element.tag in ("parent", "child") and _text(element) == MODEL:
                element.text = name
        if child.tag == "frame" and not child.get("attached_to"):
            child.set("attached_to", name)
        if child.tag in ("link", "model") or "placement_frame" in child.attrib:
            pose = child.find("pose")
            pose = SubElement(child, "pose") if pose is None else pose
            pose.set("relative_to", pose.get("relative_to") or name)
    # Whether it is static is the merged model's own matter, so its links and models keep that for themselves.
    statics = [child for child in children if child.tag == "static"]
    for child in children:
        if child.tag in ("link", "model") and statics and _text(statics[0]).lower() in TRUE:
            child.insert(0, copy.copy(statics[0]))
    return [frame, *(child for child in children if child.tag != "static")]
