"""Which parts of a rover its arms can run into."""

import itertools
from collections.abc import Mapping, Sequence

from grouser.rovers.description import RoverDescription
from grouser.support.mujoco_library import mujoco

TOUCHING = 0.004  # m: parts that are closer than this count as overlapping


def own_pairs(
    rover: RoverDescription, model: mujoco.MjModel, at_start: mujoco.MjData, geoms: Mapping[str, Sequence[int]]
) -> list[tuple[int, int]]:
    """The pairs of geoms that collide with each other. `geoms` lists those of each link, and the second is an arm's.

    A link and its parent never collide, and neither do one gripper's fingers. Nor do parts that overlap in the pose
    that a run starts with, as the shapes at a joint commonly do.
    """
    parents, moving = {link.name: link.parent for link in rover.links}, rover.arm_links
    hands = [{one.name for one in rover.carried_by(arm.link)} for arm in rover.arms.values()]
    pairs = []
    for first, second in itertools.combinations(sorted(geoms, key=lambda name: name in moving), 2):
        is_joined = first == parents[second] or second == parents[first]
        if second not in moving or is_joined or any({first, second} <= hand for hand in hands):
            continue
        own = list(itertools.product(geoms[first], geoms[second]))
        apart = [pair for pair in own if mujoco.mj_geomDistance(model, at_start, *pair, 1.0, None) > TOUCHING]
        pairs += apart if first not in moving or len(apart) == len(own) else []
    return pairs
