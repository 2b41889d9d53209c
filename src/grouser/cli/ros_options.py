"""The ROS 2 options of `grouser serve`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from grouser.simulation.serving.server import Server

_ROS_ARGS = "--ros-args"

Ros2Option = Annotated[
    bool, typer.Option("--ros2", help="Also act as a ROS 2 node, which only this machine can reach.")
]
NetworkOption = Annotated[bool, typer.Option("--ros2-network", help="Open the ROS 2 node to the whole network.")]
NamespaceOption = Annotated[str, typer.Option(metavar="NS", help="Put the node and all its topics under `/NS`.")]
ViaOption = Annotated[
    Literal["rclpy", "dds"] | None,
    typer.Option(help="Join ROS 2 through your `rclpy`, or through Grouser's own `dds`.  [default: rclpy, if usable]"),
]
RosArgsOption = Annotated[
    list[str] | None,
    typer.Option(
        _ROS_ARGS, metavar="...", help="Remaps and parameters as for any ROS 2 node, up to `--` or the end of the line."
    ),
]


def fold_ros_args(words: Sequence[str]) -> list[str]:
    """Rewrite `--ros-args A B --` as an option that is repeated for each word, the first included.

    As in ROS, they run to `--` or to the end. A `--` before a command is kept, and the command is left alone.
    """
    folded, is_inside = list[str](), False
    for index, word in enumerate(words):
        if word == "--":
            rest = words[index + 1 :]
            if not is_inside or (rest and not rest[0].startswith("-")):
                return [*folded, *words[index:]]
            is_inside = False
        else:
            is_inside = is_inside or word == _ROS_ARGS
            folded.append(f"{_ROS_ARGS}={word}" if is_inside else word)
    return folded


def join_ros(
    ros2: bool, network: bool, namespace: str, via: str | None, ros_args: list[str] | None
) -> Callable[["Server"], None] | None:
    """Join ROS 2 if any option asks for it, and return the function that bridges a server to it."""
    if not (ros2 or network or namespace or via or ros_args):
        return None
    from grouser.links.ros.route import join

    transport = join(via, namespace, network, ros_args or [])

    def bridge(server: "Server") -> None:
        from grouser.simulation.serving.ros_bridge import RosBridge

        server.bridge = RosBridge(server, transport)

    return bridge
