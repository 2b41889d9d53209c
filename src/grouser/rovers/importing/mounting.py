"""Builds a rover with the arms that have files of their own, and shares the `[joints]` tables out among them."""

from collections.abc import Callable, Collection, Iterable

from grouser.rovers.draft import Draft
from grouser.rovers.importing.arm_files import mount_arm, read_arm
from grouser.rovers.importing.arm_names import choose_names, joint_names
from grouser.rovers.importing.raw_model import listing
from grouser.rovers.settings import RoverDesign
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key


def with_mounted_arms(design: RoverDesign, build: Callable[[RoverDesign], Draft]) -> tuple[Draft, RoverDesign]:
    """The rover that `build` makes, with its arms; and the design with the tip of each."""
    arms, tables = dict(design.arms or {}), design.joints or {}
    files = {name: read_arm(name, arm, design) for name, arm in arms.items() if arm.model}
    sensors = [name for name, table in (design.devices or {}).items() if "kind" in table]
    sensors += [name for name, camera in (design.cameras or {}).items() if "link" in camera.model_fields_set]

    def among(joints: Iterable[str]) -> set[str]:
        folded = set(map(fold_key, joints))
        return {name for name in tables if fold_key(name) in folded}

    def with_tables(names: Collection[str]) -> RoverDesign:
        return design.model_copy(update={"joints": {name: table for name, table in tables.items() if name in names}})

    # An arm's joints get their names once the rover's are known, so the rover is first built without their tables.
    maybe = among(one for name, raw in files.items() for joint in raw.jointed for one in (joint, f"{name}_{joint}"))
    moving = {name: joint_names(raw, moving_only=True) for name, raw in files.items()}
    try:
        draft = build(with_tables(tables.keys() - maybe))
    except InputError as error:
        listed = "".join(f"; arm {name} has {listing(sorted(joints), 8)}" for name, joints in moving.items())
        raise InputError(f"{error}{listed * str(error).startswith('joints: ')}") from None
    if own := maybe & among([*draft.rover.joints, *(frame.joint for frame in draft.rover.ros.frames.values())]):
        draft = build(with_tables(tables.keys() - maybe | own))
    kept = set(tables)
    for name, raw in files.items():
        others = {joint for other, joints in moving.items() if other != name for joint in joints}
        names = choose_names(name, raw, draft, others, sensors)
        theirs = among(names.joints.values())
        alone = with_tables(theirs).model_copy(update={"layout": None})
        draft, tip = mount_arm(draft, name, raw, names, arms[name], alone)
        arms[name], own = arms[name].model_copy(update={"tip": tip}), own | theirs
        kept -= {joint for joint in theirs if tables[joint].role == "fixed"}
    for name in sorted(maybe - own):
        raise InputError(f"joints: {unknown_name('joint', name, draft.rover.joints)}")
    return draft, with_tables(kept).model_copy(update={"arms": arms})
