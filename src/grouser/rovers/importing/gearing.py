"""Joints that move together. Each group has one leader, which has the motor, and all the others follow it directly."""

from grouser.rovers.description import Coupling, Wheel
from grouser.rovers.importing.roles import loads
from grouser.rovers.importing.sketch import Sketch


def cut_loops(sketch: Sketch) -> None:
    """Two joints are often written as mimics of each other."""
    for name in reversed(list(sketch.couplings)):
        leader = name
        for _ in sketch.couplings:
            leader = sketch.couplings[leader].leader if leader in sketch.couplings else leader
            if leader == name:
                del sketch.couplings[name]
                sketch.notes.add("Mimics that lead back to themselves are cut", name)
                break


def groups(sketch: Sketch) -> dict[str, list[Coupling]]:
    """By leader: how each joint of its group, itself first, moves with it."""
    found = {name: [Coupling(name, name, 1.0)] for name in sketch.jointed if name not in sketch.couplings}
    for whole in sketch.couplings.values():
        while step := sketch.couplings.get(whole.leader):
            whole = Coupling(
                whole.follower, step.leader, whole.ratio * step.ratio, whole.ratio * step.offset + whole.offset
            )
        found[whole.leader].append(whole)
    return found


def choose_leaders(sketch: Sketch, wheels: list[Wheel], pinned: set[str]) -> None:
    """Lead each group by the joint that matters to driving, not by a servo horn or a differential's bar.

    A group with a joint in `pinned` stays as the user wrote it.
    """
    jointed, carried = sketch.jointed, loads(sketch, wheels)

    def rank(member: Coupling) -> tuple[bool, bool, int]:
        body = jointed[member.follower]
        return member.ratio != 0, body.pivot.role in ("wheel", "steering"), len(carried.get(body, ()))

    for members in groups(sketch).values():
        if any(member.follower in pinned for member in members):
            continue
        first = max(members, key=rank)
        sketch.couplings.pop(first.follower, None)
        for member in members:
            if member is not first:
                ratio = member.ratio / first.ratio
                offset = member.offset - ratio * first.offset
                sketch.couplings[member.follower] = Coupling(member.follower, first.follower, ratio, offset)
