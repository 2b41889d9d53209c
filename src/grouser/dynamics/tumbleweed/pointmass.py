"""The model that the paper rejects, kept as the reference: each tip is a small mass with three freedoms of its own.

A tip hangs on the leg's spring and damper along the leg, and on far stiffer ones across it. It meets the ground as a
particle, without bounce. It shares no contact equation with the massless legs.
"""

from grouser.dynamics.tumbleweed.body import point_velocity, push, rotation
from grouser.dynamics.tumbleweed.legs import spring_energy, spring_force
from grouser.dynamics.tumbleweed.model import NOBODY, Environment, Parts
from grouser.dynamics.tumbleweed.probes import has_strayed, update_probe
from grouser.support.arrays import Record
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, combine, cross, dot, length, rotate, scale, store, subtract, vector


@kernel
def move_tips(parts: Parts, environment: Environment, substep: float) -> None:
    """One substep of every tip, by drift, kick and drift, with its pull on the core. The core is at mid-substep."""
    figures, body, legs, faces = parts.figures[0], parts.body[0], parts.legs, parts.faces
    R, hub = rotation(body), vector(body.position)
    force, moment = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
    for index in range(len(legs)):
        leg = legs[index]
        tip = combine(1.0, vector(leg.tip), 0.5 * substep, vector(leg.tip_velocity))
        pull = _leg_force_on_tip(figures, body, leg, rotate(R, vector(leg.direction)), subtract(tip, hub))
        force, moment = subtract(force, pull), subtract(moment, cross(subtract(tip, hub), pull))
        velocity = combine(1.0, vector(leg.tip_velocity), substep / figures.tip_mass, pull)
        velocity = (velocity[0], velocity[1], velocity[2] - substep * figures.gravity)
        if not figures.planar and has_strayed(parts.probes[index], tip):
            update_probe(environment, figures, parts.probes[index], faces[index], tip, 2 * substep * length(velocity))
        for side in range(2):
            if faces[index, side].owner != NOBODY:
                velocity = _collide_tip(figures, body, faces[index, side], tip, velocity, substep)
        store(leg.tip_velocity, velocity)
        store(leg.tip, combine(1.0, tip, 0.5 * substep, velocity))
    push(figures, body, (0.0, 0.0, 0.0), scale(substep, force))
    store(body.spin, combine(1.0, vector(body.spin), substep / figures.inertia, moment))


@kernel(forceinline=True)
def _leg_force_on_tip(figures: Record, body: Record, leg: Record, u: Vector, lever: Vector) -> Vector:
    """The leg's force on its tip."""
    relative = subtract(vector(leg.tip_velocity), point_velocity(body, lever))
    leg.compression, leg.compression_rate = leg.length - dot(lever, u), leg.length_rate - dot(relative, u)
    leg.thrust = spring_force(figures, leg.compression) + figures.damping * leg.compression_rate
    bent = combine(figures.lateral_stiffness, lever, figures.lateral_damping, relative)
    return combine(leg.thrust + dot(bent, u), u, -1.0, bent)


@kernel(forceinline=True)
def _collide_tip(figures: Record, body: Record, face: Record, tip: Vector, velocity: Vector, substep: float) -> Vector:
    """The velocity with which a tip goes no further into a face. The face keeps the whole force as its `friction`."""
    normal = vector(face.normal)
    stopped = -dot(normal, velocity) - max(dot(normal, tip) - face.offset, 0.0) / substep
    if stopped <= 0.0:
        return velocity
    slip = combine(1.0, velocity, -dot(normal, velocity), normal)
    grip = 0.0 if body.settling else figures.friction * stopped
    lost = grip / (1.0 + grip) if figures.viscous else min(grip / (length(slip) + 1e-300), 1.0)
    change = combine(stopped, normal, -lost, slip)
    store(face.friction, scale(figures.tip_mass / substep, change))
    face.touched = body.substeps
    return combine(1.0, velocity, 1.0, change)


@kernel
def tip_energy(figures: Record, leg: Record, hub: Vector, u: Vector) -> float:
    lever, velocity = subtract(vector(leg.tip), hub), vector(leg.tip_velocity)
    bent = combine(1.0, lever, -dot(lever, u), u)
    springs = spring_energy(figures, leg.length - dot(lever, u)) + 0.5 * figures.lateral_stiffness * dot(bent, bent)
    return springs + figures.tip_mass * (0.5 * dot(velocity, velocity) + figures.gravity * leg.tip[2])
