"""The remapping rules of `--ros-args`, for the route that has no ROS to read them."""

import re
from collections.abc import Iterator, Sequence

from grouser.links.ros.transport import NODE_NAME, checked_namespace
from grouser.support.errors import InputError

_TOKEN = r"[A-Za-z_]\w*"
_NAME = rf"(?:~|(?:~?/)?{_TOKEN}(?:/{_TOKEN})*)"
_RULE = re.compile(rf"(?:({_TOKEN}):)?(rostopic://|rosservice://)?({_NAME}):=({_NAME}|/)", re.ASCII)


class Remapping:
    """As in ROS, the node's name is settled first and then its namespace, and the first rule that matches wins."""

    def __init__(self, namespace: str, arguments: Sequence[str]) -> None:
        self._rules, self.name = list(_rules(arguments)), NODE_NAME
        self.name = next((new for old, new in self._own_rules() if old in ("__node", "__name")), NODE_NAME)
        namespace = checked_namespace(namespace)
        self.namespace = next((new for old, new in self._own_rules() if old == "__ns"), namespace).rstrip("/")
        self._topics = {self._expand(old): self._expand(new) for old, new in reversed(self._own_rules())}

    def resolve(self, topic: str, absolute: bool = False) -> str:
        name = topic if absolute else self.namespace + topic
        return self._topics.get(name, name)

    def _own_rules(self) -> list[tuple[str, str]]:
        return [(old, new) for node, old, new in self._rules if node in (None, self.name)]

    def _expand(self, name: str) -> str:
        return name if name.startswith("/") else f"{self.namespace}/{name.replace('~', self.name)}"


def _rules(arguments: Sequence[str]) -> Iterator[tuple[str | None, str, str]]:
    """The node that each rule is for, the name that it matches, and the replacement."""
    words = (word for word in arguments if word != "--ros-args")
    for flag in words:
        value = next(words, "")
        if flag in ("-r", "--remap"):
            rule = _RULE.fullmatch(value)
            if not rule or not _fits(rule[3], rule[4]):
                raise InputError(
                    f"--ros-args: {value!r:.80} is no remapping rule; write FROM:=TO, __node:=NAME or __ns:=/NAMESPACE"
                )
            if rule[2] != "rosservice://":
                yield rule[1], rule[3], rule[4]
        elif flag != "--log-level" and not (flag in ("-p", "--param") and value.startswith("use_sim_time:=")):
            raise InputError(
                f"--ros-args: Grouser's own DDS takes only -r FROM:=TO, not {flag!r:.40}; "
                "set the scenario's keys with --set, or use --ros2-via rclpy"
            )


def _fits(old: str, new: str) -> bool:
    if old in ("__node", "__name"):
        return new.isidentifier()
    return new.startswith("/") if old == "__ns" else new != "/"
