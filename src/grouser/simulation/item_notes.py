"""Notes on the items of a mission that its gripper cannot take, or that are not where the pilot looks for them."""

import math
from collections.abc import Mapping, Sequence

from grouser.interface.messages import Mission
from grouser.rovers.arms import working_arm
from grouser.rovers.description import RoverDescription
from grouser.simulation.scene_objects import SceneObjects


def item_notes(
    mission: Mission,
    rover: RoverDescription,
    places: Mapping[str, Sequence[float]],
    objects: SceneObjects,
    gravity: float,
) -> list[str]:
    """These are not errors, since software other than the pilot may find a way. `places` are where the items start."""
    task, device, notes = mission.deploy or mission.fetch, rover.arms[working_arm(rover)].gripper, []
    assert task
    gripper = rover.grippers[device]
    for item in task.items:
        solid, width, most = objects.named[item.name][1], min(item.size[:2]), gripper.force
        if gripper.kind == "fingers":
            most *= 2 * min(gripper.friction, solid.body.get("friction") or math.inf)
            if width >= gripper.opening:
                notes.append(
                    f"{item.name} is {width:g} m across, and the fingers open {gripper.opening:.3g} m, so they cannot "
                    f"take it from above (keys: its size, devices.{device}.opening)"
                )
        if (weight := solid.mass * gravity) > most:
            notes.append(
                f"{item.name} weighs {weight:,.1f} N here, and the gripper holds at most {most:,.1f} N "
                f"(keys: its mass, devices.{device}.force)"
            )
    if deploy := mission.deploy:
        for item in deploy.items:
            if (distance := math.dist(places[item.name][:2], deploy.store)) > deploy.store_radius:
                notes.append(
                    f"{item.name} starts {distance:.2f} m from the middle of deploy.store and is not on it, so the "
                    "pilot may not find it (keys: the position and scatter of both)"
                )
    return notes
