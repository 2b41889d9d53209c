"""Describes the rover, its streams and its schedule as the JSON that the page reads."""

import math
from collections.abc import Mapping
from typing import Any

from grouser.console.screen import Screen
from grouser.interface.messages import Mission
from grouser.interface.rover import Rover
from grouser.operations.previews import DEPTH_RANGE
from grouser.operations.readouts import Readout
from grouser.operations.schedule import TaskSchedule
from grouser.rovers.description import RoverDescription
from grouser.rovers.kinds import rover_radius
from grouser.rovers.power.figures import PowerSystem
from grouser.rovers.power.nodes import ZERO_CELSIUS, temperature_field
from grouser.rovers.steering import Steering


def describe_setup(screen: Screen, scenario: str, kind: str, run_id: str) -> dict[str, Any]:
    """The keys of the topic "setup" that every screen has."""
    rover = screen.landscape.rover
    facts = {"id": run_id, "name": scenario, "kind": kind, "piloted": False, "sites": _describe_sites(rover.mission)}
    own = {"rover": _describe_rover(rover) | {"key": screen.name}, "world": screen.landscape.describe()}
    return facts | own | screen.entities.describe()


def _describe_rover(rover: Rover) -> dict[str, Any]:
    description = rover.description
    steering = Steering(description) if description.wheels else None
    joints = [
        {"name": name, "role": joint.role, "limits": joint.limits or (-math.pi, math.pi), "axis": joint.axis}
        | {"motor": bool(joint.motor)}
        for name, joint in description.joints.items()
        if joint.role in ("steering", "mast", "suspension", "held") and joint.kind == "hinge"
    ]
    return {
        "name": description.name,
        "radius": rover_radius(description),
        "top_speed": steering.top_speed if steering else 0.0,
        "can_crab": bool(steering and steering.can_crab),
        "wheels": [vars(wheel) for wheel in description.wheels],
        "joints": joints,
        "cameras": [{"name": name, "right_of": camera.calibration.right_of} for name, camera in rover.cameras.items()],
        "depth_range": DEPTH_RANGE,
        "arms": [_describe_arm(description, name) for name in description.arms],
        "power": description.power and _describe_power(description.power),
    }


def _describe_power(power: PowerSystem) -> dict[str, Any]:
    """Each node has the field of the device "power" that holds its temperature, and its limits in °C."""
    nodes = [
        {"name": name, "field": temperature_field(name)}
        | {"limits": node.limits and [limit - ZERO_CELSIUS for limit in node.limits]}
        for name, node in power.nodes.items()
    ]
    return {"capacity": power.battery.capacity, "nodes": nodes}


def _describe_arm(rover: RoverDescription, name: str) -> dict[str, Any]:
    """Its `camera` is the one on it that is nearest to the tool, if there is one."""
    arm = rover.arms[name]
    first = next(link.name for link in rover.links if link.joint and link.joint.name in arm.joints)
    links = rover.carried_by(first)[::-1]
    camera = next((title for link in links for title, one in rover.cameras.items() if one.link == link.name), None)
    return {"name": name, "joints": arm.joints, "reach": arm.reach, "gripper": bool(arm.gripper), "camera": camera}


def _describe_sites(mission: Mission) -> list[dict[str, Any]]:
    """The places to which a mission's items are to be brought, each with the radius that counts."""
    if deploy := mission.deploy:
        sites = zip(deploy.items, deploy.sites, strict=True)
        return [{"label": f"Site of {item.name}", "position": site, "radius": deploy.tolerance} for item, site in sites]
    fetch = mission.fetch
    return [{"label": "Base", "position": fetch.base, "radius": fetch.base_radius}] if fetch else []


def describe_streams(
    rover: Rover, rates: Mapping[str, Mapping[str, float]], readouts: Mapping[str, Readout]
) -> list[dict[str, Any]]:
    """Each declared stream with its rates, and with the pairs of its newest readout if it has one."""
    return [
        {"name": name, "device": info.device, **rates[name]}
        | {"readout": list(readouts.get(info.device, {}).items()), "is_plugin": info.message == "Reading"}
        for name, info in rover.backend.briefing.streams.items()
    ]


def describe_schedule(schedule: TaskSchedule) -> dict[str, Any]:
    totals = {key: getattr(schedule, key) for key in ("length", "time", "wait", "energy", "excess", "faults")}
    legs = [vars(leg) | {"feasible": leg.feasible, "grade": leg.grade} for leg in schedule.legs]
    return {"legs": legs, **totals}
