"""Coupled joints. Each group has one leader, which has the motor, and all the others follow it directly."""

from grouser.rovers.description import Coupling, Wheel
from grouser.rovers.finishing import overridden_couplings
from grouser.rovers.importing.raw_model import RawModel
from grouser.rovers.importing.roles import loads
from grouser.rovers.settings import JointDesign


def apply_couplings(raw: RawModel, own: dict[str, JointDesign]) -> set[str]:
    """Apply the user's `follows` and `ratio` to the model's couplings. Returns the joints that have either key."""
    _cut_loops(raw)
    raw.couplings = {one.follower: one for one in overridden_couplings(raw.couplings.values(), raw.jointed, own)}
    return {name for name, one in own.items() if one.follows is not None or one.ratio is not None}


def _cut_loops(raw: RawModel) -> None:
    """Break cycles of couplings, since two joints are often written as mimics of each other."""
    for name in reversed(list(raw.couplings)):
        leader = name
        for _ in raw.couplings:
            leader = raw.couplings[leader].leader if leader in raw.couplings else leader
            if leader == name:
                del raw.couplings[name]
                raw.notes.add("Mimics that lead back to themselves are cut", name)
                break


def groups(raw: RawModel) -> dict[str, list[Coupling]]:
    """For each leader, the coupling to it of every joint in its group, starting with the leader itself."""
    found = {name: [Coupling(name, name, 1.0)] for name in raw.jointed if name not in raw.couplings}
    for whole in raw.couplings.values():
        while step := raw.couplings.get(whole.leader):
            whole = Coupling(
                whole.follower, step.leader, whole.ratio * step.ratio, whole.ratio * step.offset + whole.offset
            )
        found[whole.leader].append(whole)
    return found


def choose_leaders(raw: RawModel, wheels: list[Wheel], pinned: set[str]) -> None:
    """Lead each group by the joint that matters to driving, not by a servo horn or a differential's bar.

    A group with a joint in `pinned` stays as the user wrote it.
    """
    jointed, carried = raw.jointed, loads(raw, wheels)

    def rank(member: Coupling) -> tuple[bool, bool, int]:
        body = jointed[member.follower]
        return member.ratio != 0, body.joint.role in ("wheel", "steering"), len(carried.get(body, ()))

    for members in groups(raw).values():
        if any(member.follower in pinned for member in members):
            continue
        first = max(members, key=rank)
        raw.couplings.pop(first.follower, None)
        for member in members:
            if member is not first:
                ratio = member.ratio / first.ratio
                offset = member.offset - ratio * first.offset
                raw.couplings[member.follower] = Coupling(member.follower, first.follower, ratio, offset)
