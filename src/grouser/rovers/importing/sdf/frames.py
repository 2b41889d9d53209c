"""The frames of a model or a world: each link, joint, frame and nested model, by its full name, and its pose."""

from typing import NamedTuple

import numpy as np

from grouser.rovers.importing.sdf.document import MODEL
from grouser.rovers.importing.sdf.elements import own_pose, switch, text
from grouser.rovers.importing.unread import Node
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name

WORLD = "world"


class Entry(NamedTuple):
    node: Node
    scope: str  # the prefix of the names in its model, such as "rover::arm::"


class Frames:
    """`top` is a <model> or a <world>. Its own frame T has the name "", and its <pose> is not looked at."""

    def __init__(self, top: Node) -> None:
        self.top = top
        self.entries: dict[str, Entry] = {}
        #: Before SDF 1.7, a joint may share a link's name. The frame of that name is then the link's.
        self.joints: dict[str, Entry] = {}
        #: Poses in T that replace the file's. They have to be given before any pose is asked for.
        self.pinned: dict[str, Floats] = {}
        #: The names of the includes that were not found.
        self.missing: set[str] = set()
        self._poses: dict[tuple[str, str], Floats] = {}
        self._add(top, "")

    def _add(self, model: Node, scope: str) -> None:
        for node in model.findall("link", "model", "frame") + model.findall("joint"):
            name, entry = scope + (node.get("name") or f"unnamed {node.tag}"), Entry(node, scope)
            if node.tag == "joint":
                self.entries.setdefault(name, entry)
            if (self.joints if node.tag == "joint" else self.entries).setdefault(name, entry) is not entry:
                if not node.get("missing"):
                    kind = "joints" if node.tag == "joint" else "links or frames"
                    raise InputError(f"has two {kind} called {name!r}; rename one")
                node.skip()
            elif node.tag == "model":
                self._add(node, f"{name}::")
            elif node.tag == "frame" and node.get("missing"):
                self.missing.add(name)

    def of_kind(self, tag: str) -> dict[str, Entry]:
        return {name: entry for name, entry in self.entries.items() if entry.node.tag == tag}

    def is_missing(self, name: str) -> bool:
        """Whether a name is that of an include that was not found, or of something in one."""
        return any(name == one or name.startswith(f"{one}::") for one in self.missing)

    def full_name(self, name: str, scope: str) -> str:
        """The frame that a name means in a scope. Gazebo Classic also takes names that begin in an outer model."""
        if name == MODEL or (name == WORLD and scope + name not in self.entries):
            return scope.removesuffix("::") if name == MODEL else ""
        name, parts = name.removesuffix(f"::{MODEL}"), scope.split("::")
        scopes = ["".join(f"{part}::" for part in parts[:count]) for count in reversed(range(len(parts)))]
        guesses = [one + name for one in scopes] + [scope + name.partition("::")[2]] * ("::" in name)
        if self.is_missing(scope + name):
            return next(one for one in self.missing if f"{scope}{name}::".startswith(f"{one}::"))
        if found := next((guess for guess in guesses if guess in self.entries), None):
            return found
        known = [one.removeprefix(scope) for one in self.entries if one.startswith(scope)]
        raise InputError(unknown_name("frame", name, known))

    def pose(self, name: str, base: str = "") -> Floats:
        """X_BF, the pose of a frame in T, or in a model `base` that holds it."""
        path: dict[str, Floats] = {}
        while name != base and (name, base) not in self._poses:
            if name in path:
                raise InputError(f"the pose of {name!r} is relative to itself; remove a relative_to")
            if not name:
                raise InputError(f"the placement_frame of {base!r} is not in that model; name one of its own frames")
            path[name], name = (self.pinned[name], "") if name in self.pinned and not base else self._step(name)
        X_BF = self._poses.get((name, base), np.eye(4))
        for name, X_PF in reversed(path.items()):
            X_BF = self._poses[name, base] = X_BF @ X_PF
        return X_BF

    def _step(self, name: str) -> tuple[Floats, str]:
        """A frame's pose in the frame that it is relative to, and the name of that."""
        node, scope = self.entries[name]
        try:
            default = text(node, "child") if node.tag == "joint" else node.get("attached_to")
            X_PF, parent = own_pose(node)
            placement = node.get("placement_frame")
            parent = self.full_name(parent or ("" if "placement_frame" in node.attributes else default) or MODEL, scope)
            placement = placement and self.full_name(placement, f"{name}::" if node.tag == "model" else scope)
        except InputError as error:
            raise InputError(f"{node.tag} {name!r}: {error}") from None
        # The <pose> is that of the placement frame, and the model goes where that puts it.
        return X_PF @ np.linalg.inv(self.pose(placement, name)) if placement else X_PF, parent

    def pose_of(self, element: Node, scope: str, owner: str) -> Floats:
        """X_TE of an element that is no frame itself, such as a <visual>. By default, it is relative to its `owner`."""
        X_FE, frame = own_pose(element)
        return self.pose(self.full_name(frame, scope) if frame else owner) @ X_FE

    def link_of(self, name: str) -> str | None:
        """The link that a frame is attached to; or None if that is the world, or an include that was not found."""
        visited = set()
        while name not in visited:
            visited.add(name)
            node, scope = self.entries.get(name, Entry(self.top, ""))
            if node.tag == "link":
                return name
            if node.tag == WORLD or name in self.missing:
                return None
            if node.tag == "model":
                scope = f"{name}::" if name else ""
                links = (one for one in self.of_kind("link") if one.startswith(scope))
                first = min(links, key=lambda link: self.entries[link].scope != scope, default=None)
                if not node.get("canonical_link"):
                    return first
            target = text(node, "child") if node.tag == "joint" else node.get("attached_to")
            name = self.full_name(node.get("canonical_link") or target or MODEL, scope)
        raise InputError(f"the frame {name!r} is attached to itself; correct an attached_to")

    def is_static(self, link: str) -> bool:
        """Whether any model that holds a link is static."""
        node, scope = self.entries[link]
        holders = [node]
        while scope:
            node, scope = self.entries[scope.removesuffix("::")]
            holders.append(node)
        return any([switch(holder, "static") for holder in holders])  # noqa: C419 (each is marked as read)
