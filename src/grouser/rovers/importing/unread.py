"""Tracks which parts of a model's XML a reader has used, and reports all the rest as assumptions.

A reader therefore needs no list of what it does not support. It only skips what cannot matter, such as colours.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from grouser.rovers.importing.raw_model import Notes, listing

_MAX_KINDS = 60  # named in one line
_OWNERS_SHOWN = 2


class Node:
    """An XML element. `find`, `findall`, `get` and `text` mark what they return as read."""

    def __init__(self, element: Element) -> None:
        self.tag: str = element.tag
        self.attributes = dict(element.attrib)
        self.children = [Node(child) for child in element]
        self.is_read = False
        self.unread_keys = [key for key in self.attributes if not key.startswith(("xmlns", "xsi:", "xml:"))]
        self._text = (element.text or "").strip()
        self.has_unread_text = bool(self._text)

    def get(self, key: str, default: str = "") -> str:
        """An attribute, without the spaces round it."""
        if key in self.unread_keys:
            self.unread_keys.remove(key)
        return self.attributes.get(key, default).strip()

    def text(self) -> str:
        self.has_unread_text = False
        return self._text

    def peek(self) -> str:
        """The text, which stays unread."""
        return self._text

    def find(self, *path: str) -> "Node | None":
        """The first child with a tag, then the first child of that with the next tag, and so on."""
        found = next((child for child in self.children if child.tag == path[0]), None)
        if found is None:
            return None
        found.is_read = True
        return found.find(*path[1:]) if path[1:] else found

    def findall(self, *tags: str) -> list["Node"]:
        found = [child for child in self.children if child.tag in tags]
        for child in found:
            child.is_read = True
        return found

    def walk(self) -> Iterator["Node"]:
        """This element and all within it. None is marked."""
        yield self
        for child in self.children:
            yield from child.walk()

    def skip(self) -> None:
        """Mark it as read with all that it holds, because it cannot matter or has an assumption of its own."""
        for node in self.walk():
            node.is_read, node.unread_keys, node.has_unread_text = True, [], False

    def skip_children(self, *tags: str) -> None:
        for child in self.findall(*tags):
            child.skip()


def report_unread(root: Node, notes: Notes) -> None:
    """One line for each kind of top-level element, such as "Not read in <joint>: <limit jerk> (pan, tilt)"."""
    sections: dict[str, dict[str, list[str]]] = {}
    for section, label, owner in _unread(root, root.tag, "", is_root=True):
        sections.setdefault(section, {}).setdefault(label, []).append(owner)
    for section, labels in sections.items():
        by_owners: dict[str, list[str]] = {}
        for label, owners in list(labels.items())[:_MAX_KINDS]:
            by_owners.setdefault(listing(list(dict.fromkeys(filter(None, owners))), _OWNERS_SHOWN), []).append(label)
        groups = [", ".join(group) + (f" ({owners})" if owners else "") for owners, group in by_owners.items()]
        more = [f"and {len(labels) - _MAX_KINDS} more"] if len(labels) > _MAX_KINDS else []
        notes.add(f"Not read in <{section}>: {'; '.join(groups + more)}")


def _unread(node: Node, section: str, owner: str, is_root: bool = False) -> Iterator[tuple[str, str, str]]:
    """The section, label and owner of each unread part of an element that was read."""
    for key in node.unread_keys:
        yield section, f"<{node.tag} {key}>", owner
    if node.has_unread_text:
        yield section, f"the text in <{node.tag}>", owner
    for child in node.children:
        if child.is_read:
            yield from _unread(child, child.tag if is_root else section, _name(child) or owner)
        else:
            within = "" if node.tag == section else f"<{node.tag}>"
            yield section, within + _label(child), owner or _name(child)


def _name(node: Node) -> str:
    """The name by which a user would look for an element. A shape is better known by its link."""
    if node.tag in ("visual", "collision"):
        return ""
    return node.attributes.get("name") or node.attributes.get("reference") or ""


def _label(node: Node) -> str:
    """An element that only wraps another is named with it, as <surface><friction> is."""
    return f"<{node.tag}>" + (_label(node.children[0]) if len(node.children) == 1 else "")
