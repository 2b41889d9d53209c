"""Reports what was read of a rover, as plain values to print."""

from typing import Any

import numpy as np

from grouser.rovers.description import RoverDescription, enabled_devices
from grouser.rovers.kinds import TRAITS
from grouser.rovers.kinematics import Kinematics
from grouser.rovers.power.figures import WATT_HOUR, PowerSystem


def rover_facts(rover: RoverDescription) -> dict[str, Any]:
    """Plain values in SI units. Positions are from the chassis's centre of mass, with x forward, y left and z up."""
    kinematics = Kinematics(rover)
    hubs = kinematics.hubs(kinematics.standing()).tolist()
    wheelbase, track, _ = np.ptp(hubs or [(0.0, 0.0, 0.0)], axis=0).tolist()
    leaders = {coupling.follower: coupling for coupling in rover.couplings}
    return {
        "name": rover.name,
        "kind": rover.kind,
        "mass": round(rover.mass, 9),
        "wheelbase": round(wheelbase, 6),
        "track": round(track, 6),
        "wheels": [
            {
                "name": wheel.name,
                "link": wheel.link,
                "radius": wheel.radius,
                "width": wheel.width,
                "steered": wheel.steering is not None,
                "position": [round(part, 6) for part in hub],
                "stiffness": wheel.stiffness,
                "grouser_height": wheel.grouser_height,
                "grouser_count": wheel.grouser_count,
            }
            for wheel, hub in zip(rover.wheels, hubs, strict=True)
        ],
        "differential": rover.differential,
        **({"power": _power_facts(rover.power)} if rover.power else {}),
        "joints": [
            {
                "name": name,
                "role": joint.role,
                "kind": joint.kind,
                "limits": joint.limits and list(joint.limits),
                "follows": leaders[name].leader if name in leaders else None,
                "ratio": leaders[name].ratio if name in leaders else None,
                "max_torque": joint.motor and joint.motor.max_torque,
                "max_speed": joint.motor and joint.motor.max_speed,
            }
            for name, joint in rover.joints.items()
        ],
        "arms": [
            {
                "name": name,
                "joints": list(arm.joints),
                "reach": round(arm.reach, 6),
                "gripper": arm.gripper or None,
                "tip": arm.link,
            }
            for name, arm in rover.arms.items()
        ],
        "grippers": [
            {"name": name, "type": one.kind, "force": one.force, "opening": round(one.opening, 6)}
            for name, one in rover.grippers.items()
        ],
        "cameras": list(rover.cameras),
        "devices": list(enabled_devices(rover)),
        "topics": _topics(rover),
        "assumptions": list(rover.assumptions),
    } | TRAITS[rover.kind].facts(rover)


def _power_facts(power: PowerSystem) -> dict[str, Any]:
    panels = [{key: getattr(one, key) for key in ("name", "area", "efficiency", "link")} for one in power.panels]
    return {
        "battery_wh": power.battery.capacity / WATT_HOUR,
        "voltage": power.battery.voltage,
        "loads_w": {"avionics": power.idle, "radio": power.radio, **power.loads},
        "panels": panels,
        "thermal": {name: list(node.holds) for name, node in power.nodes.items()},
    }


def _topics(rover: RoverDescription) -> list[dict[str, str]]:
    """The ROS topics that the model or the user names, beside Grouser's own."""
    ros, cameras = rover.ros, rover.cameras
    devices = enabled_devices(rover)
    rows = [(one.get("topic"), f"{one.get('kind')} {name}", one.get("frame")) for name, one in devices.items()]
    rows += [(camera.topic, f"image {name}", camera.frame) for name, camera in cameras.items()]
    for source, topic in ros.topics:
        kind, _, name = source.partition("/")
        if kind == "device" and name in devices:
            rows.append((topic, f"{devices[name].get('kind')} {name}", devices[name].get("frame")))
        elif name in cameras and not (cameras[name].topic and kind.startswith("image")):
            rows.append((topic, f"{kind} {name}", cameras[name].frame or ros.camera_frames.get(name)))
        elif not name:
            rows.append((topic, source, ros.odom_frame if source == "odom" else ""))
    rows += [(one.topic, f"commands: {one.kind.replace('_', ' ')}", "") for one in dict.fromkeys(ros.commands)]
    return [{"topic": str(topic), "use": use, "frame": str(frame or "")} for topic, use, frame in rows if topic]
