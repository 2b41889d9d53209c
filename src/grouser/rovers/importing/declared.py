"""What a repaired model still declares: the tables of its devices, and its frames and topics for ROS."""

import re
from collections.abc import Iterable
from dataclasses import replace

from grouser.rovers.importing.raw_model import NamedFrame, RawModel
from grouser.rovers.ros_model import LinkFrame, RosModel
from grouser.rovers.solids import angles_of, rigid
from grouser.support.settings import fold_key

#: The names of the sensors and streams that Grouser gives a rover, which no device of a model may take.
RESERVED_NAMES = ("imu", "encoders", "depth", "left", "right")
_LONGEST_NAME = 40


def settle_devices(raw: RawModel, cameras: Iterable[str]) -> None:
    """Leave out the devices that cannot work, and give each of the rest a name that is valid and free."""
    taken, devices, sources = {fold_key(name) for name in (*RESERVED_NAMES, *raw.cameras, *cameras)}, {}, {}
    for stated, frame in raw.devices.items():
        table = frame.device
        if "joint" in table and (table["joint"] not in raw.jointed or raw.jointed[table["joint"]].name != frame.body):
            raw.notes.add('Force-torque sensors on fixed joints are left out (key: joints.NAME.role = "held")', stated)
            continue
        name = stem = re.sub(r"[^\w.-]+", "_", stated[-_LONGEST_NAME:]).strip(".-") or table["kind"]
        for number in range(1, len(taken) + 2):
            if fold_key(name) in taken:
                name = f"{stem}_sensor" if number == 1 else f"{stem}_{number}"
        if name != stated:
            raw.notes.add("Sensors whose names are taken or not valid are renamed", f"{stated} to {name}")
        taken.add(fold_key(name))
        devices[name], sources[f"device/{stated}"] = frame, f"device/{name}"
    topics = [(sources.get(source, source), topic) for source, topic in raw.ros.topics]
    raw.devices, raw.ros = devices, replace(raw.ros, topics=tuple(topics))


def ros_model(raw: RawModel) -> RosModel:
    """The model's frames, topics and device tables. A device's `link` is the mount "sensor:NAME"."""
    sensors = {"": True} | dict.fromkeys((*raw.cameras, *raw.devices), True)
    base = raw.ros.base_frame
    if base and (base not in raw.links or raw.links[base].body != raw.root.name):
        raw.notes.add("The odometry is of the root link, since the chassis has no link with the name given", base)
        base = ""
    return replace(
        raw.ros,
        frames={name: _link_frame(frame) for name, frame in raw.links.items()},
        base_frame=base,
        topics=tuple(pair for pair in dict.fromkeys(raw.ros.topics) if pair[0].partition("/")[2] in sensors),
        camera_frames={name: one for name, one in raw.ros.camera_frames.items() if one and name in raw.cameras},
        depth_sensors={name: one for name, one in raw.ros.depth_sensors.items() if name in raw.cameras},
        devices={
            name: one.device | angles_of(one.rotation) | {"link": f"sensor:{name}"} for name, one in raw.devices.items()
        },
    )


def _link_frame(frame: NamedFrame) -> LinkFrame:
    return LinkFrame(frame.parent, frame.body, rigid(frame.rotation, frame.origin), frame.joint)
