"""The contacts of the last step, as Python reads them."""

from dataclasses import dataclass

import numpy as np

from grouser.dynamics.collisions import FOREIGN, GROUND, ROCK
from grouser.dynamics.loop import Machine
from grouser.dynamics.wheels import RIGID
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco
from grouser.world.ground import Ground


@dataclass(frozen=True, eq=False)
class Contact:
    """In the world frame. The normal points at the rover, and the force acts on it."""

    position: Floats
    normal: Floats
    force: Floats
    bodies: tuple[str, str]  # the rover's link, and "ground", "rock" or the name of what else it touches
    depth: float


def list_contacts(
    rover: RoverDescription, ground: Ground, model: mujoco.MjModel, machine: Machine, foreign: list[str]
) -> list[Contact]:
    """Wheels in soil, and then rigid touches. `foreign` names what each of a plug-in's touches is with."""
    contacts = []
    if machine.wheels.model != RIGID:
        for index, slot in np.argwhere(machine.wheels.feet["depth"] > 0):
            foot, bodies = machine.wheels.feet[index, slot].copy(), (rover.wheels[index].link, "ground")
            contacts.append(Contact(foot["point"], foot["normal"], foot["force"], bodies, float(foot["depth"])))
    collisions = machine.collisions
    names = {GROUND: "ground", ROCK: "rock"} | {index: thing.name for index, thing in enumerate(ground.objects)}
    for index, touch in enumerate(collisions.touches[: collisions.settings[0]["touch_count"]].copy()):
        link = rover.links[model.geom_bodyid[collisions.parts[touch["part"]]["geom"]] - 1]
        bodies = link.name, foreign[index] if touch["other"] == FOREIGN else names[touch["other"]]
        if touch["depth"] >= 0 or touch["force"].any():
            contacts.append(Contact(touch["position"], touch["normal"], touch["force"], bodies, float(touch["depth"])))
    return contacts
