"""Massless legs on the ground: how far each is compressed, and how hard it pushes.

A leg runs from the hub O along u, and has the length L0 when unloaded. On a plane through P with normal n, and with
c = −n·u, its length is L = n·(O − P) / c. It is compressed by x = L0 − L, and pushes with max(0, K x + C ẋ). The
ground's normal force is that thrust over c, which is the gradient of the spring's energy. `friction` adds the rest.
"""

import math

from grouser.dynamics.tumbleweed.body import mobility, point_velocity, rotation
from grouser.dynamics.tumbleweed.model import NOBODY, Environment, Parts
from grouser.dynamics.tumbleweed.probes import has_strayed, update_probe
from grouser.support.arrays import Record, Records
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, combine, cross, dot, length, rotate, scale, store, unit, unrotate, vector

#: A leg that meets a face at over 78° from its normal cannot yield along itself, and 1 / c has no bound. There, c is
#: held at this value, which makes the leg a spring of 25 K across its axis.
GRAZING = 0.2
_CORNER = 0.004  # of the radius: within this much compression of each other, two faces share a leg's thrust
_DECAY = 0.4  # the most of any motion that the dampers remove in a substep


@kernel(forceinline=True)
def spring_force(figures: Record, compression: float) -> float:
    """K x / (1 + s |x|)"""
    return figures.stiffness * compression / (1.0 + figures.softening * abs(compression))


@kernel
def spring_energy(figures: Record, compression: float) -> float:
    softened = figures.softening * abs(compression)
    shape = (softened - math.log1p(softened)) / softened**2 if softened > 1e-4 else 0.5 - softened / 3
    return figures.stiffness * compression**2 * shape


@kernel(forceinline=True)
def compression_on(face: Record, hub: Vector, u: Vector, free_length: float) -> float:
    """Negative while the tip is clear of the face."""
    if face.owner == NOBODY:
        return -math.inf
    normal = vector(face.normal)
    cos = -dot(normal, u)
    return (face.offset - dot(normal, hub) + free_length * cos) / max(cos, GRAZING)


@kernel(forceinline=True)
def shared_compression(figures: Record, on_soil: float, on_rock: float) -> tuple[float, float]:
    """The larger of two compressions, rounded where they meet, and the soil's share of the thrust."""
    band, lead = _CORNER * figures.radius, on_soil - on_rock
    if not abs(lead) < band:
        return max(on_soil, on_rock), 1.0 if on_soil >= on_rock else 0.0
    return max(on_soil, on_rock) + (band - abs(lead)) ** 2 / (4 * band), 0.5 + 0.5 * lead / band


@kernel(forceinline=True)
def collide_legs(parts: Parts, environment: Environment, substep: float) -> None:
    """List the legs' contacts, and set the rate of substeps that they and any imminent ones need."""
    figures, body, legs, probes, faces = parts.figures[0], parts.body[0], parts.legs, parts.probes, parts.faces
    R, hub = rotation(body), vector(body.position)
    plane = vector(faces[0, 0].normal)
    down = scale(-1.0, unrotate(R, plane))
    travel = 2 * figures.step * (length(vector(body.velocity)) + figures.longest * length(vector(body.spin)))
    out_of_reach = dot(plane, hub) - faces[0, 0].offset - travel
    stiffness = 0.0
    for index in range(len(legs)):
        leg = legs[index]
        if figures.planar and leg.length * dot(down, vector(leg.direction)) < out_of_reach:
            continue
        u = rotate(R, vector(leg.direction))
        on_soil = compression_on(faces[index, 0], hub, u, leg.length)
        on_rock = compression_on(faces[index, 1], hub, u, leg.length)
        if not figures.planar and has_strayed(probes[index], _tip(hub, u, leg, max(on_soil, on_rock))):
            on_soil, on_rock = _follow_ground(parts, environment, index, u, max(on_soil, on_rock, 0.0), substep)
        if max(on_soil, on_rock) > -travel / GRAZING:
            compression, share = shared_compression(figures, on_soil, on_rock)
            for side in range(2):
                part, own = (1.0 - share, on_rock) if side else (share, on_soil)
                if part > 0.0:
                    stiffness += _compress_leg(
                        figures,
                        body,
                        leg,
                        faces[index, side],
                        parts.contacts,
                        (index, side),
                        u,
                        (compression, own, part),
                        substep,
                    )
    body.substep_rate = _needed_substep_rate(figures, figures.stiffness, figures.damping, stiffness)


@kernel(forceinline=True)
def _tip(hub: Vector, u: Vector, leg: Record, compression: float) -> Vector:
    return combine(1.0, hub, leg.length - max(compression, 0.0), u)


@kernel(forceinline=True)
def _needed_substep_rate(figures: Record, stiffness: float, damping: float, mobilities: float) -> float:
    return max(math.sqrt(stiffness * mobilities) / figures.phase, damping * mobilities / _DECAY)


@kernel
def _follow_ground(
    parts: Parts, environment: Environment, index: int, u: Vector, before: float, substep: float
) -> tuple[float, float]:
    """Survey under a tip that has moved, and give the leg's compression on its two new faces.

    A new face may not compress the leg further than the old ones did, for that energy would come from nowhere. So it
    is lowered to pass through the tip. A tip that has slid off an edge drops, and is surveyed again where it lands.
    """
    body, leg, probe, faces = parts.body[0], parts.legs[index], parts.probes[index], parts.faces[index]
    hub, compression = vector(body.position), before
    margin = 1.2 * substep * length(point_velocity(body, scale(leg.length, u)))
    for _ in range(3):
        update_probe(environment, parts.figures[0], probe, faces, _tip(hub, u, leg, compression), margin)
        for face in faces:
            excess = compression_on(face, hub, u, leg.length) - before
            if excess > 0.0:
                face.offset -= excess * max(-dot(vector(face.normal), u), GRAZING)
        on_soil, on_rock = compression_on(faces[0], hub, u, leg.length), compression_on(faces[1], hub, u, leg.length)
        compression = max(on_soil, on_rock)
        if not has_strayed(probe, _tip(hub, u, leg, compression)):
            break
    return on_soil, on_rock


@kernel(forceinline=True)
def _compress_leg(
    figures: Record,
    body: Record,
    leg: Record,
    face: Record,
    contacts: Records,
    place: tuple[int, int],
    u: Vector,
    load: tuple[float, float, float],
    substep: float,
) -> float:
    """Add a leg's contact on one face, if it pushes there. Returns its mobility, if it does or soon will.

    `load` is the leg's compression, what that would be on this face alone, and this face's share of the thrust.
    """
    compression, own, share = load
    normal = vector(face.normal)
    cos = -dot(normal, u)
    yields, held_cos = cos >= GRAZING, max(cos, GRAZING)
    lever = scale(leg.length - own if yields else leg.length, u)
    rate = (leg.length_rate * cos - dot(normal, point_velocity(body, lever))) / held_cos
    if compression + 2 * figures.step * abs(rate) <= 0.0:
        return 0.0
    mean, duration = _over_substep(compression, rate, substep)
    thrust = share * max(spring_force(figures, mean) + duration * figures.damping * rate, 0.0)
    if duration > 0.0:
        leg.compression, leg.compression_rate, leg.thrust = max(compression, 0.0), rate, leg.thrust + thrust
        contact = _add_contact(body, contacts, place, face, lever, u)
        contact.cos, contact.sin = held_cos, dot(u, vector(contact.outward)) if yields else 0.0
        contact.thrust, contact.depth = thrust, leg.compression * held_cos
    return mobility(figures, lever, normal) / held_cos**2


@kernel(forceinline=True)
def _over_substep(compression: float, rate: float, substep: float) -> tuple[float, float]:
    """The mean compression over a substep, and the share of it spent in contact, from their values at its middle.

    Without this, every landing and lift-off would gain or lose energy by where in the substep it fell.
    """
    half = 0.5 * substep * abs(rate)
    if abs(compression) >= half:
        return max(compression, 0.0), 1.0 if compression > 0.0 else 0.0
    return (compression + half) ** 2 / (4 * half), (compression + half) / (2 * half)


@kernel(forceinline=True)
def _add_contact(
    body: Record, contacts: Records, place: tuple[int, int], face: Record, lever: Vector, u: Vector
) -> Record:
    contact, normal = contacts[body.contacts], vector(face.normal)
    body.contacts += 1
    across = cross(normal, u)
    if dot(across, across) < 1e-12:
        across = cross(normal, (0.0, 0.0, 1.0) if abs(normal[2]) < 0.5 else (1.0, 0.0, 0.0))
    across = unit(across)
    contact.probe, contact.face = place
    store(contact.lever, lever)
    store(contact.normal, normal)
    store(contact.across, across)
    store(contact.outward, cross(across, normal))
    return contact


@kernel(forceinline=True)
def collide_core(parts: Parts, environment: Environment, substep: float) -> None:
    """The core is a stiff ball: a leg of its radius that always points straight at the face."""
    figures, body, index = parts.figures[0], parts.body[0], len(parts.legs)
    hub, velocity = vector(body.position), vector(body.velocity)
    if not figures.planar and has_strayed(parts.probes[index], hub):
        _follow_with_core(parts, environment)
    for side in range(2):
        face = parts.faces[index, side]
        normal = vector(face.normal)
        depth, rate = core_depth(figures, face, hub), -dot(normal, velocity)
        if depth + 2 * figures.step * abs(rate) > 0.0:
            body.substep_rate = max(
                body.substep_rate,
                _needed_substep_rate(figures, figures.core_stiffness, figures.core_damping, 1.0 / figures.mass),
            )
            mean, duration = _over_substep(depth, rate, substep)
            if duration > 0.0:
                lever = scale(depth - figures.core_radius, normal)
                contact = _add_contact(body, parts.contacts, (index, side), face, lever, normal)
                contact.cos, contact.sin, contact.depth = 1.0, 0.0, max(depth, 0.0)
                contact.thrust = max(figures.core_stiffness * mean + duration * figures.core_damping * rate, 0.0)


@kernel(forceinline=True)
def core_depth(figures: Record, face: Record, hub: Vector) -> float:
    return -math.inf if face.owner == NOBODY else figures.core_radius + face.offset - dot(vector(face.normal), hub)


@kernel
def _follow_with_core(parts: Parts, environment: Environment) -> None:
    """As for a leg, a new face may not be deeper in the core than the old one was."""
    figures, body, faces = parts.figures[0], parts.body[0], parts.faces[-1]
    hub = vector(body.position)
    before = max(core_depth(figures, faces[0], hub), 0.0), max(core_depth(figures, faces[1], hub), 0.0)
    margin = figures.core_radius + 2 * figures.step * length(vector(body.velocity))
    update_probe(environment, figures, parts.probes[-1], faces, hub, margin)
    for side in range(2):
        faces[side].offset -= max(core_depth(figures, faces[side], hub) - before[side], 0.0)
