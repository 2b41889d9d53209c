"""`grouser inspect` for a rover: what was found in it, and what had to be assumed."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from grouser.cli.common import print_json, print_note, print_table


def inspect_rover(file: str | Path, overrides: Mapping[str, Any], as_json: bool, write: bool) -> None:
    """`file` is a model, a rover's TOML file or a bundled name. `write` starts the model's file of overrides."""
    from grouser.rovers.load import load_rover
    from grouser.rovers.report import rover_facts
    from grouser.rovers.starter import write_starter
    from grouser.simulation.scenario import load_scenario

    settings = load_scenario(None, {"rover.model": os.fspath(file), **overrides}).rover
    rover = load_rover(settings)
    if write:
        print_note(f"wrote {write_starter(rover, settings)}")
    facts = rover_facts(rover)
    if as_json:
        print_json(facts)
    else:
        print_rover_facts(facts)


def print_rover_facts(facts: dict[str, Any]) -> None:
    from grouser.rovers.kinds import TRAITS

    rows = [["rover", facts["name"]], *TRAITS[facts["kind"]].rows(facts), ["cameras", ", ".join(facts["cameras"])]]
    rows += [["devices", ", ".join(facts["devices"])]] * bool(facts["devices"])
    print_table(rows + (_power_rows(facts["power"]) if "power" in facts else []))
    if facts["wheels"]:
        print()
        header = ["wheel", "radius", "width", "x", "y", "steered", "grousers"]
        print_table(list(map(_wheel_row, facts["wheels"])), header)
        print()
        print_table(list(map(_joint_row, facts["joints"])), ["joint", "role", "limits", "drive"])
    if facts["arms"]:
        print()
        grippers = {gripper["name"]: gripper for gripper in facts["grippers"]}
        rows = [_arm_row(arm, grippers.get(arm["gripper"])) for arm in facts["arms"]]
        print_table(rows, ["arm", "joints", "reach", "tip", "gripper"])
    if facts["topics"]:
        print()
        print_table([list(row.values()) for row in facts["topics"]], ["topic", "use", "frame"])
    if facts["assumptions"]:
        print("\nassumptions", *facts["assumptions"], sep="\n- ")


def _power_rows(power: dict[str, Any]) -> list[list[str]]:
    panels = [f"{one['name']} ({one['area']:.3g} m² on {one['link']})" for one in power["panels"]]
    return [
        ["battery", f"{power['battery_wh']:g} Wh at {power['voltage']:g} V"],
        ["loads", ", ".join(f"{name} {watts:g} W" for name, watts in power["loads_w"].items() if watts) or "none"],
        ["panels", ", ".join(panels) or "none"],
        *([f"thermal.{name}", ", ".join(parts) or "holds nothing"] for name, parts in power["thermal"].items()),
    ]


def _wheel_row(wheel: dict[str, Any]) -> list[str]:
    sizes = [f"{wheel[key]:.4g}" for key in ("radius", "width")] + [f"{part:+.3f}" for part in wheel["position"][:2]]
    grousers = f"{wheel['grouser_count']} x {wheel['grouser_height']:.3g}" if wheel["grouser_count"] else "none"
    return [wheel["name"], *sizes, "yes" if wheel["steered"] else "no", grousers]


def _arm_row(arm: dict[str, Any], gripper: dict[str, Any] | None) -> list[str]:
    tool = "none"
    if gripper:
        opening = f" that open {gripper['opening']:.3g} m" if gripper["type"] == "fingers" else ""
        tool = f"{gripper['name']}: {gripper['type']}{opening}, {gripper['force']:.3g} N"
    return [arm["name"], str(len(arm["joints"])), f"{arm['reach']:.3f} m", arm["tip"], tool]


def _joint_row(joint: dict[str, Any]) -> list[str]:
    effort, unit = ("N m", "rad") if joint["kind"] == "hinge" else ("N", "m")
    limits = " to ".join(f"{end:.3g}" for end in joint["limits"]) + f" {unit}" if joint["limits"] else "none"
    drive = f"{joint['ratio']:g} x {joint['follows']}" if joint["follows"] else "passive"
    if joint["max_torque"]:
        drive = f"{joint['max_torque']:.3g} {effort}, {joint['max_speed']:.3g} {unit}/s"
    return [joint["name"], joint["role"], limits, drive]
