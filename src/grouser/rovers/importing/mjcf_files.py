"""Gathers the files of an MJCF model into text that MuJoCo can compile with no other file."""

import os
import re
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, tostring

from grouser.rovers.importing.documents import as_tree, parse_xml
from grouser.rovers.importing.mjcf_unread import report_unread_mjcf
from grouser.rovers.importing.names import replace_control_characters
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Notes
from grouser.support.errors import InputError

_MAX_FILES = 200
# These may need files or plug-ins that are not here.
_REMOVED = ("texture", "layer", "hfield", "skin", "sensor", "keyframe", "contact", "extension", "plugin", "deformable")
_NOT_FINITE = re.compile(r"(?<!\S)[+-]?(nan|inf)(?!\S)", re.IGNORECASE)


class ModelFiles:
    """`attached` holds the text of each model that another attaches, by the name that MuJoCo will ask for."""

    def __init__(self, resolver: FileResolver, notes: Notes) -> None:
        self._resolver, self._notes = resolver, notes
        self._opened = 0
        self.attached: dict[str, bytes] = {}

    def text(self, root: Element, folder: Path) -> str:
        """The XML of the model whose main file is in `folder`, with includes inlined and mesh paths resolved."""
        sources: dict[Element, Path] = {}
        self._inline_includes(root, folder, folder, sources)
        replace_control_characters(root, self._notes)
        report_unread_mjcf(root, self._notes)
        _remove_unused(root)
        _refuse_infinities(root)
        _locate_meshes(root, folder, sources)
        for model in root.findall("asset/model"):
            attached, path = self._open(model.get("file", ""), folder, sources.get(model, folder))
            if attached.tag != "mujoco":
                raise InputError(f"the attached model {path.name} is not MJCF; convert it, or give it by itself")
            text = self.text(attached, path.parent)
            model.set("file", name := f"attached_{len(self.attached)}.xml")
            self.attached[name] = text.encode()
        return tostring(root, encoding="unicode")

    def _inline_includes(self, parent: Element, main: Path, here: Path, sources: dict[Element, Path]) -> None:
        """`sources` gets the folder of the file that each element came from."""
        children: list[Element] = []
        for child in parent:
            if child.tag == "include":
                included, path = self._open(child.get("file", ""), main, here)
                self._inline_includes(included, main, path.parent, sources)
                children += included
            else:
                self._inline_includes(child, main, here, sources)
                children.append(child)
                sources[child] = here
        parent[:] = children

    def _open(self, name: str, main: Path, here: Path) -> tuple[Element, Path]:
        self._opened += 1
        if self._opened > _MAX_FILES:
            raise InputError(f"has over {_MAX_FILES} includes, the limit; look for a file that includes itself")
        path = self._resolver.file(_first_existing(name, main, here))
        if path is None:
            raise InputError(f"the included file {name} is missing; put it beside the model")
        return as_tree(parse_xml(path).documentElement), path


def _first_existing(name: str, main: Path, here: Path) -> str:
    """MuJoCo looks from the main file's folder first, and then beside the included file that gives the name."""
    if "://" in name:
        return name
    paths = [folder / name.replace("\\", "/") for folder in (main, here)]
    return str(next(filter(os.path.isfile, paths), paths[0]))


def _locate_meshes(root: Element, folder: Path, sources: dict[Element, Path]) -> None:
    meshdir, strips = "", False
    for compiler in root.findall("compiler"):
        meshdir = compiler.get("meshdir", compiler.get("assetdir", meshdir))
        strips = compiler.attrib.pop("strippath", str(strips).lower()) == "true"
    for mesh in root.findall("asset/mesh[@file]"):
        name = mesh.attrib["file"].replace("\\", "/")
        name = PurePosixPath(name).name if strips else name
        if name:
            mesh.set("name", mesh.get("name") or PurePosixPath(name).stem)
            mesh.set("file", _first_existing(name, folder / meshdir, sources.get(mesh, folder)))


def _remove_unused(root: Element) -> None:
    for parent in list(root.iter()):
        parent[:] = [child for child in parent if child.tag not in _REMOVED and "hfield" not in child.attrib]
        parent.attrib = {key: text for key, text in parent.items() if key != "texture" and "xmlns" not in key}


def _refuse_infinities(root: Element) -> None:
    for element in root.iter():
        for key, text in element.items():
            if _NOT_FINITE.search(text) and key != "name":
                raise InputError(f'<{element.tag} {key}="{text[:60]}"> must be finite numbers')
