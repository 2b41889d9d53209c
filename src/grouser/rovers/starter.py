"""Writes a starter TOML file of overrides beside a model file, with what was found in the model as comments."""

import json
import math
from pathlib import Path
from typing import Any

from grouser.rovers.description import Joint, RoverDescription
from grouser.rovers.draft import GROUSER_COUNT
from grouser.rovers.importing import sidecar_of
from grouser.rovers.settings import RoverDesign, bundled_rovers
from grouser.support.errors import InputError
from grouser.support.files import write_new


def write_starter(rover: RoverDescription, design: RoverDesign) -> Path:
    """Write the sidecar of the model file that `design` names, with the other keys of `design` set in it."""
    model = Path(design.model or "")
    if design.model in bundled_rovers():
        raise InputError(f"{model}: is bundled; get its file to edit with: grouser new NAME --rover {model}")
    if model.suffix.lower() == ".toml":
        raise InputError(f"{model}: is a rover's TOML file already; edit it, or give --write the model file itself")
    given = design.model_dump(
        mode="json", exclude_none=True, include=RoverDesign.model_fields.keys() - {"model", "version"}
    )
    write_new(sidecar_of(model), _starter_text(rover, model, given))
    return sidecar_of(model)


def _starter_text(rover: RoverDescription, model: Path, given: dict[str, Any]) -> str:
    """A sidecar that changes nothing but the keys in `given`. All that was found is in it as comments."""
    wheel = rover.wheels[0]
    lines = [
        f"# Overrides for {_toml(model.name)}. Grouser reads this file whenever it reads that one.",
        "# Each comment shows what was found. To change it, remove the # and edit the value. Units are SI.",
        "#",
        *(f"# * {' '.join(line.split())}" for line in rover.assumptions),
        "",
        "version = 1",
        f"model = {_toml(model.name)}",
    ]
    found = {
        ("mass",): rover.mass,
        ("differential",): rover.differential,
        ("contact",): rover.contact,
        ("wheels", "radius"): wheel.radius,
        ("wheels", "width"): wheel.width,
        ("wheels", "grouser_height"): wheel.grouser_height,
        ("wheels", "grouser_count"): wheel.grouser_count or GROUSER_COUNT,
    }
    found |= _arm_keys(rover)
    fingers = {link.joint.name for link in rover.links if link.joint and link.name in _fingers(rover)}
    for joint in (joint for joint in rover.joints.values() if joint.name not in fingers):
        found |= {("joints", joint.name, *key): value for key, value in _joint_keys(rover, joint).items()}
    for name, camera in rover.cameras.items():
        keys = ("width", "height", "fov_deg", "rate", "pitch_deg")
        found |= {("cameras", name, key): getattr(camera, key) for key in keys}
    settings = dict(_flattened(given))
    keys_in_order = sorted(found | settings, key=lambda key: len(key) > 1)
    for previous, key in zip([("",), *keys_in_order], keys_in_order, strict=False):
        if key[:-1][:2] != previous[:-1][:2]:
            lines.append("")
        line = f"{'.'.join(map(_key, key))} = {_toml(settings[key] if key in settings else _rounded(found[key]))}"
        lines.append(line if key in settings else f"# {line}")
    return "\n".join(lines) + "\n"


def _arm_keys(rover: RoverDescription) -> dict[tuple[str, ...], Any]:
    keys: dict[tuple[str, ...], Any] = {("arms", name, "tip"): arm.link for name, arm in rover.arms.items()}
    for name, gripper in rover.grippers.items():
        keys["devices", name, "force"] = gripper.force
        if gripper.kind == "fingers":
            keys["devices", name, "friction"] = gripper.friction
    return keys


def _fingers(rover: RoverDescription) -> set[str]:
    """The links whose figures a gripper's table sets."""
    palms = [gripper.link for gripper in rover.grippers.values() if gripper.link in rover.arm_links]
    pads = {pad for gripper in rover.grippers.values() for pad in gripper.pads if pad != gripper.link}
    return pads | {link.name for palm in palms for link in rover.carried_by(palm)[1:]}


def _joint_keys(rover: RoverDescription, joint: Joint) -> dict[tuple[str, ...], Any]:
    keys: dict[tuple[str, ...], Any] = {("role",): joint.role}
    if joint.limits:
        keys["limits",] = list(joint.limits)
    for coupling in rover.couplings:
        if coupling.follower == joint.name:
            keys |= {("follows",): coupling.leader, ("ratio",): coupling.ratio}
    if joint.role == "suspension":
        keys |= {("stiffness",): joint.stiffness, ("damping",): joint.damping}
    if joint.motor:
        keys |= {("motor", "max_torque"): joint.motor.max_torque, ("motor", "max_speed"): joint.motor.max_speed}
    return keys


def _flattened(table: dict[str, Any], above: tuple[str, ...] = ()) -> list[tuple[tuple[str, ...], Any]]:
    pairs = []
    for key, value in table.items():
        if isinstance(value, dict):
            pairs += _flattened(value, (*above, key))
        elif value is not None:  # a camera's automatic exposure, which is the default
            pairs.append(((*above, key), value))
    return pairs


def _rounded(value: Any) -> Any:
    if isinstance(value, list):
        return [_rounded(part) for part in value]
    return float(f"{value:.5g}") if isinstance(value, float) and math.isfinite(value) else value


def _toml(value: Any) -> str:
    """A value on one line. Strings, numbers and booleans are written alike in JSON and TOML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _key(name: str) -> str:
    return name if name.isascii() and name.replace("_", "").replace("-", "").isalnum() else _toml(name)
