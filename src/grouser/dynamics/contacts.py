"""The contacts of the last step, as Python reads them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from grouser.dynamics.collisions import OWN_BODY, PLUG_IN
from grouser.dynamics.earthmoving.model import PADS
from grouser.dynamics.loop import StepData
from grouser.dynamics.wheels import RIGID
from grouser.rovers.description import Link, RoverDescription
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco


@dataclass(frozen=True, eq=False)
class Contact:
    """An item of `sim.contacts`, in the world frame."""

    position: Floats
    """The contact point."""
    normal: Floats
    """The unit normal, pointing at the rover."""
    force: Floats
    """The force on the rover."""
    bodies: tuple[str, str]
    """The rover's link and what it touches, such as `("chassis", "rock")`."""
    depth: float
    """The penetration depth."""


def list_contacts(
    rover: RoverDescription,
    name_of: Callable[[int], str],
    model: mujoco.MjModel,
    step_data: StepData,
    plug_in_bodies: list[str],
) -> list[Contact]:
    """The contacts with soil, then the rigid ones. `plug_in_bodies` names what each contact of a plug-in is with."""
    contacts = []
    if step_data.wheels.model != RIGID:
        for index, slot in np.argwhere(step_data.wheels.wrenches["depth"] > 0):
            wrench, bodies = step_data.wheels.wrenches[index, slot].copy(), (rover.wheels[index].link, "ground")
            contacts.append(Contact(wrench["point"], wrench["normal"], wrench["force"], bodies, float(wrench["depth"])))
    collisions = step_data.collisions
    tools = step_data.tools

    def link_of(part: int) -> Link:
        return rover.links[model.geom_bodyid[collisions.parts[part]["geom"]] - 1]

    for index, slot in np.argwhere(tools.wrenches["depth"][:, :PADS] > 0):
        wrench, link = tools.wrenches[index, slot].copy(), link_of(tools.states[index]["part"])
        place = wrench["point"], wrench["normal"]
        contacts.append(Contact(*place, wrench["force"], (link.name, "ground"), float(wrench["depth"])))
    for index, found in enumerate(collisions.contacts[: collisions.settings[0]["contact_count"]].copy()):
        link, other = link_of(found["part"]), int(found["other"])
        if other == OWN_BODY:
            bodies = link.name, link_of(found["nearby"]).name
        else:
            bodies = link.name, plug_in_bodies[index] if other == PLUG_IN else name_of(other)
        if found["depth"] >= 0 or found["force"].any():
            contacts.append(Contact(found["position"], found["normal"], found["force"], bodies, float(found["depth"])))
    return contacts
