"""Logs the forces of the soil and of rigid contacts on each link, from which a joint's wrench is found later."""

from grouser.dynamics.collisions import OWN_BODY, Collisions
from grouser.dynamics.earthmoving.model import Tools
from grouser.dynamics.wheels import RIGID, Wheels
from grouser.support.arrays import Array, Floats, Records
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, cross, scale, subtract, vector


@kernel
def record_loads(
    loads: Floats, links: Array, center: Floats, wheels: Wheels, tools: Tools, collisions: Collisions
) -> None:
    """Fill `loads` [link, force and torque] for the last step, about `center`. `links` has the link of each part."""
    for link in range(len(loads)):
        for axis in range(6):
            loads[link, axis] = 0.0
    if wheels.model != RIGID:
        for index in range(len(wheels.states)):  # the wheels are the first parts
            _add_wrenches(loads[links[index]], vector(center), wheels.wrenches[index])
    for index in range(len(tools.states)):
        if tools.states[index].touching or tools.states[index].load > 0.0:
            _add_wrenches(loads[links[tools.states[index].part]], vector(center), tools.wrenches[index])
    for index in range(collisions.settings[0].contact_count):
        contact = collisions.contacts[index]
        lever = subtract(vector(contact.position), vector(center))
        _add(loads[links[contact.part]], lever, vector(contact.force), (0.0, 0.0, 0.0))
        if contact.other == OWN_BODY:
            _add(loads[links[contact.nearby]], lever, scale(-1.0, vector(contact.force)), (0.0, 0.0, 0.0))


@kernel
def _add_wrenches(load: Floats, center: Vector, wrenches: Records) -> None:
    for wrench in wrenches:
        if wrench.depth > 0.0:
            _add(load, subtract(vector(wrench.point), center), vector(wrench.force), vector(wrench.torque))


@kernel
def _add(load: Floats, lever: Vector, force: Vector, torque: Vector) -> None:
    moment = add(torque, cross(lever, force))
    for axis in range(3):
        load[axis] += force[axis]
        load[3 + axis] += moment[axis]
