"""Reads a model's XML however it was saved, and expands its xacro macros.

Expanding xacro runs the file's expressions as Python and lets it read other files, so a xacro file must be trusted.
"""

import io
import re
import threading
from collections.abc import Mapping
from contextlib import ExitStack, redirect_stderr
from pathlib import Path
from typing import Any
from unittest.mock import patch
from xml.dom import expatbuilder, minidom
from xml.etree.ElementTree import Element
from xml.parsers.expat import ErrorString, ExpatError

from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Notes
from grouser.support.errors import InputError
from grouser.support.text import read_text

MAX_BYTES = 10_000_000
MAX_MACRO_CALLS = 20_000

# Comments go before parsing, since ROS's parsers allow "--" in one, and allow one above the declaration.
_NOT_CONTENT = re.compile(r"<!--.*?(?:-->|\Z)|<\?xml\b[^>]*>", re.DOTALL)
_XACRO_WORDS = ("macro", "property", "insert_block", "if", "unless", "arg")  # ROS 1 allowed them with no prefix
_URDF_WORDS = ("link", "joint", "material", "gazebo", "transmission", "inertial", "visual", "collision", "origin")
# The formats' own elements, by parent. There a tag means itself, even if a macro has its name.
_OWN_CHILDREN = {
    "joint": ("parent", "child", "axis", "limit", "dynamics", "mimic", "calibration", "safety_controller"),
    "inertial": ("mass", "inertia"),
    "visual": ("geometry",),
    "collision": ("geometry",),
    "geometry": ("box", "cylinder", "sphere", "capsule", "mesh"),
    "material": ("color", "texture"),
    "gazebo": ("sensor", "plugin"),
    "sensor": ("camera", "imu", "lidar", "ray", "gps", "navsat", "plugin"),
    "camera": ("image", "clip", "noise", "distortion", "lens"),
    "transmission": ("actuator",),
    "ros2_control": ("hardware", "sensor", "gpio"),
}
_XACRO_LOCK = threading.Lock()  # xacro keeps its state in module variables


def parse_xml(path: Path) -> minidom.Document:
    """The document in a file. Namespace prefixes are parts of names, and need no declaration."""
    text = _NOT_CONTENT.sub(lambda match: "\n" * match[0].count("\n"), read_text(path, MAX_BYTES))
    text = text.replace("$(find-pkg-share ", "$(find ").replace("\u00a0", " ")
    if "<!ENTITY" in text:
        raise InputError(f"{path}: declares XML entities, which are not read; write their values out")
    try:
        return expatbuilder.parseString(text, namespaces=False)
    except ExpatError as error:
        lines = text.rstrip().split("\n")
        cut = "; the file may be empty or cut short" if error.lineno >= len(lines) else ""
        line = lines[min(error.lineno, len(lines)) - 1].strip()[:100]
        raise InputError(
            f"{path}: line {error.lineno} is not valid XML ({ErrorString(error.code)}){cut}\n    {line}".rstrip()
        ) from None


def as_tree(node: Any) -> Element:
    """A DOM element as an ElementTree one, which is easier to search."""
    element = Element(node.tagName, dict(node.attributes.items()))
    element.text = _text(node)
    element.extend(as_tree(child) for child in node.childNodes if child.nodeType == child.ELEMENT_NODE)
    return element


def _text(node: Any) -> str:
    return "".join(child.data for child in node.childNodes if isinstance(child, minidom.Text))  # CDATA too


def read_document(path: Path, args: Mapping[str, str | bool | float], resolver: FileResolver, notes: Notes) -> Element:
    """The root element of a model file, with any xacro expanded, whatever the file's name ends in."""
    document = parse_xml(path)
    try:
        if path.suffix.lower() == ".xacro" or any(map(_is_xacro, document.getElementsByTagName("*"))):
            _Expansion(path.resolve(), resolver, notes).run(document, args)
        return as_tree(document.documentElement)
    except RecursionError:
        raise InputError("is nested too deeply; look for a macro or an include that calls itself") from None


def _is_xacro(element: Any) -> bool:
    texts = (text for key, text in element.attributes.items() if key != "filename")
    is_tagged = element.tagName.startswith("xacro:") or (element.tagName == "macro" and element.hasAttribute("name"))
    return is_tagged or any("$(" in text or "${" in text for text in texts)


class _Expansion:
    """One run of xacro, patched to find and read files as Grouser does.

    A rover's file often includes a sensor's from a package that is not at hand. Such an include is left out, and so
    are the calls of the macros that it would have defined.
    """

    def __init__(self, path: Path, resolver: FileResolver, notes: Notes) -> None:
        import xacro

        self._xacro, self._path, self._resolver, self._notes = xacro, path, resolver, notes
        self._beside, self._call_macro = xacro.abs_filename_spec, xacro.handle_macro_call
        self._missing: list[str] = []
        self._calls = 0
        self._running: list[str] = []  # the macros being expanded, the outermost first

    def run(self, document: minidom.Document, args: Mapping[str, str | bool | float]) -> None:
        from xacro import substitution_args

        xacro = self._xacro
        hooks = {"parse": self._include, "abs_filename_spec": self._locate, "handle_macro_call": self._call}
        context = {"substitution_args_context": {"filename": self._path}}
        mappings = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in args.items()}
        with _XACRO_LOCK, ExitStack() as stack:
            for name, replacement in (hooks | context).items():
                stack.enter_context(patch.object(xacro, name, replacement))
            stack.enter_context(patch.object(substitution_args, "_eval_find", self._find))
            stack.enter_context(redirect_stderr(io.StringIO()))  # its warnings are about style
            xacro.init_stacks(str(self._path))
            try:
                xacro.process_doc(_prefixed(document), mappings=mappings)
            except (InputError, RecursionError):
                raise
            except Exception as error:  # a xacro file is a program, and can fail in any way
                raise InputError(self._explain(error)) from None

    def _find(self, package: str) -> str:
        return str(self._resolver.package(package) or f"package://{package}")

    def _locate(self, name: str) -> str:
        path = self._beside(name)
        return str(self._resolver.file(path) or path)

    def _include(self, _: None, name: str) -> minidom.Document:
        if Path(name).is_file():
            return _prefixed(parse_xml(Path(name)))
        shown = name[name.index("package://") :] if "package://" in name else Path(name).name
        self._missing.append(shown)
        self._notes.add("Missing includes are left out (packages.NAME = FOLDER says where a package is)", shown)
        return expatbuilder.parseString("<robot/>", namespaces=False)

    def _call(self, node: Any, macros: Any, symbols: Any) -> bool:
        if self._is_bare_call(node, macros):
            _add_prefix(node)
        if not node.tagName.startswith("xacro:"):
            return False
        self._calls += 1
        if self._calls > MAX_MACRO_CALLS:
            raise InputError(f"calls macros over {MAX_MACRO_CALLS} times, the limit; look for one that calls itself")
        self._running.append(node.tagName.removeprefix("xacro:"))
        try:
            return bool(self._call_macro(node, macros, symbols))
        except self._xacro.XacroException as error:
            if not (self._missing and str(error) == f"unknown macro name: {node.tagName}"):
                raise
        finally:
            self._running.pop()
        self._notes.add("Calls of macros from missing includes are left out", node.tagName.removeprefix("xacro:"))
        node.parentNode.removeChild(node)
        return True

    def _is_bare_call(self, node: Any, macros: Any) -> bool:
        """Whether an element with no prefix calls a macro, as in ROS 1, rather than merely sharing its name."""
        tag, parent = node.tagName, node.parentNode
        if tag not in macros or tag in _URDF_WORDS:
            return False
        while parent.tagName in ("xacro:if", "xacro:unless"):
            parent = parent.parentNode
        if tag in _OWN_CHILDREN.get(parent.tagName, ()):
            return False
        fits = not _text(node).strip() and set(node.attributes.keys()) <= set(macros[tag].params)
        if tag in self._running:  # a macro can only call itself under a condition
            return fits and parent is not node.parentNode
        return fits or parent.tagName in ("robot", "link", "xacro:macro")

    def _explain(self, error: Exception) -> str:
        text = " ".join(str(error).split())[:300]
        if match := re.search(r"Undefined substitution argument (\S+)", text):
            text = f"$(arg {match[1]}) has no default; give one with --set rover.args.{match[1]}=VALUE"
        elif match := re.search(r"package://([^/]+)", " ".join([text, *self._missing])):
            text += f"; the package {match[1]} was not found: give --set rover.packages.{match[1]}=FOLDER"
        elif self._missing:
            text += f"; the include {self._missing[0]} is missing"
        return f"xacro failed in {Path(self._xacro.filestack[-1]).name}: {text}"


def _prefixed(document: minidom.Document) -> minidom.Document:
    for element in document.getElementsByTagName("*"):
        is_word = element.tagName in _XACRO_WORDS and (element.hasAttribute("name") or element.hasAttribute("value"))
        if is_word or (element.tagName == "include" and element.hasAttribute("filename")):
            _add_prefix(element)
    return document


def _add_prefix(element: Any) -> None:
    """xacro reads `tagName`, but a macro's body is copied by `nodeName`."""
    element.tagName = element.nodeName = f"xacro:{element.tagName}"
