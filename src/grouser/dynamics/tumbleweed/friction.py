"""The forces of the contacts, with friction that can stick.

A massless tip is in balance along its leg: F_N c = F_T + f·u, for a thrust F_T, a friction f and c = −n·u. So friction
f brings the normal force (f·u) / c with it, and the two together do work only on the tip's slip. Any f that opposes
the slip therefore takes energy out, whatever its size. Each substep finds the f that stops each tip, or else the one
on the cone |f| = μ F_N that opposes its slip, by Gauss-Seidel sweeps that start from the last substep's forces.

On the cone, F_N = F_T / (c − μ f·u / |f|). That denominator can reach zero (Painlevé's paradox), where the leg jams.
It is bounded, and each jam is counted.
"""

import math

from grouser.dynamics.tumbleweed.body import mobility, point_velocity, push
from grouser.dynamics.tumbleweed.model import Parts
from grouser.support.arrays import Floats, Record
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, combine, cross, dot, length, scale, store, vector

LEAST_DENOMINATOR = 0.1  # of c: friction can raise the normal force tenfold at most
_SETTLED = 1e-5  # m/s: the change in every tip's slip at which the sweeps end
_SLOW = 0.03  # of the radius, a second
_GIVE = 1e-9  # of a stuck tip, over the body's own mobility


@kernel(forceinline=True)
def prepare_contacts(parts: Parts) -> None:
    for contact in parts.contacts[: parts.body[0].contacts]:
        _prepare(parts.figures[0], parts.body[0], contact, parts.faces[contact.probe, contact.face])


@kernel(forceinline=True)
def apply_contacts(parts: Parts, substep: float) -> None:
    figures, body, contacts, faces = parts.figures[0], parts.body[0], parts.contacts, parts.faces
    for index in range(body.contacts):
        push(figures, body, vector(contacts[index].lever), scale(substep, contact_force(contacts[index])))
    slow = body.contacts > 1 and length(vector(body.velocity)) < _SLOW * figures.radius
    if figures.friction > 0.0 and not body.settling and not (slow and _solve_sticking(parts, substep)):
        for _ in range(figures.iterations if body.contacts > 1 else 1):
            change = 0.0
            for index in range(body.contacts):
                change = max(change, _solve_friction(figures, body, contacts[index], substep))
            if change < _SETTLED:
                break
    for index in range(body.contacts):
        contact = contacts[index]
        face = faces[contact.probe, contact.face]
        body.jams += contact.jammed and not face.jammed
        face.jammed, face.touched = face.jammed or contact.jammed, body.substeps
        store(face.friction, combine(contact.f_out, vector(contact.outward), contact.f_across, vector(contact.across)))


@kernel(forceinline=True)
def contact_force(contact: Record) -> Vector:
    """The ground's whole force on the rover."""
    return combine(
        contact.thrust / contact.cos,
        vector(contact.normal),
        1.0,
        _with_normal_force(contact, contact.f_out, contact.f_across),
    )


@kernel(forceinline=True)
def _with_normal_force(contact: Record, f_out: float, f_across: float) -> Vector:
    """A friction force with the normal force that it brings."""
    return combine(f_out, _lateral(contact), f_across, vector(contact.across))


@kernel(forceinline=True)
def _lateral(contact: Record) -> Vector:
    return combine(1.0, vector(contact.outward), contact.sin / contact.cos, vector(contact.normal))


@kernel(forceinline=True)
def _slip(body: Record, contact: Record) -> tuple[float, float]:
    """The tip's velocity over the ground, outward and across."""
    velocity = point_velocity(body, vector(contact.lever))
    return dot(_lateral(contact), velocity), dot(vector(contact.across), velocity)


@kernel(forceinline=True)
def _size(a: float, b: float) -> float:
    return math.sqrt(a * a + b * b)


@kernel(forceinline=True)
def _prepare(figures: Record, body: Record, contact: Record, face: Record) -> None:
    """The paper's viscous friction is Coulomb's with a coefficient of μ times the speed of the slip."""
    lever, slip = vector(contact.lever), _size(*_slip(body, contact))
    contact.coefficient = figures.friction * (slip if figures.viscous else 1.0)
    contact.mobility_out = mobility(figures, lever, _lateral(contact))
    contact.mobility_across = mobility(figures, lever, vector(contact.across))
    held = face.touched == body.substeps - 1
    last = vector(face.friction) if held else (0.0, 0.0, 0.0)
    contact.f_out, contact.f_across = dot(last, vector(contact.outward)), dot(last, vector(contact.across))
    contact.jammed, face.jammed = False, face.jammed and held
    body.slip_sum += slip * contact.thrust
    body.travel_sum += max(length(vector(body.velocity)), slip) * contact.thrust


@kernel(forceinline=True)
def _solve_friction(figures: Record, body: Record, contact: Record, substep: float) -> float:
    """Solve one contact's friction with the others' held. Returns how much its slip changed."""
    give_out, give_across = substep * contact.mobility_out, substep * contact.mobility_across
    slip_out, slip_across = _slip(body, contact)
    free_out, free_across = slip_out - give_out * contact.f_out, slip_across - give_across * contact.f_across
    f_out, f_across = -free_out / give_out, -free_across / give_across
    needed, contact.jammed = _size(f_out, f_across), False
    if needed > 0.0 and needed > _limit(contact, f_out / needed):
        # The friction opposes the slip that is left after it, which is the free slip over (1 + give / ease).
        speed = _size(free_out, free_across)
        ease = max(speed / (_limit(contact, -free_out / speed) + 1e-300) - 0.5 * (give_out + give_across), 0.0)
        out, across = -free_out, -free_across * (give_out + min(ease, 1e9)) / (give_across + min(ease, 1e9))
        norm = 1.0 / _size(out, across)
        out, across = norm * out, norm * across
        stopping = -(out * free_out + across * free_across) / (give_out * out * out + give_across * across * across)
        force = min(_limit(contact, out), stopping)
        f_out, f_across = force * out, force * across
        contact.jammed = contact.thrust > 0.0 and _denominator(contact, out) < LEAST_DENOMINATOR * contact.cos
    more_out, more_across = f_out - contact.f_out, f_across - contact.f_across
    push(figures, body, vector(contact.lever), scale(substep, _with_normal_force(contact, more_out, more_across)))
    contact.f_out, contact.f_across = f_out, f_across
    return give_out * abs(more_out) + give_across * abs(more_across)


@kernel(forceinline=True)
def _denominator(contact: Record, outward_share: float) -> float:
    return contact.cos - contact.coefficient * contact.sin * outward_share


@kernel(forceinline=True)
def _limit(contact: Record, outward_share: float) -> float:
    """μ F_N, for friction in a direction of which that share is outward."""
    return (
        contact.coefficient
        * contact.thrust
        / max(_denominator(contact, outward_share), LEAST_DENOMINATOR * contact.cos)
    )


@kernel
def _solve_sticking(parts: Parts, substep: float) -> bool:
    """Stop every tip at once, if each can bear its part. Sweeps alone leave a standing rover trembling.

    The twist v solves (M + JᵀJ / ε) v = M v_before, where J gives the slips. The impulses are then −J v / ε.
    """
    figures, body, contacts, system = (
        parts.figures[0],
        parts.body[0],
        parts.contacts[: parts.body[0].contacts],
        parts.system,
    )
    stiffness = figures.mass / _GIVE
    system[:] = 0.0
    for i in range(3):
        system[i, i], system[i, 6] = figures.mass, figures.mass * body.velocity[i]
        system[3 + i, 3 + i], system[3 + i, 6] = figures.inertia, figures.inertia * body.spin[i]
    for contact in contacts:
        for direction in (_lateral(contact), vector(contact.across)):
            row = (*direction, *cross(vector(contact.lever), direction))
            for i in range(6):
                for j in range(6):
                    system[i, j] += stiffness * row[i] * row[j]
    _solve(system)
    velocity, spin = (system[0, 6], system[1, 6], system[2, 6]), (system[3, 6], system[4, 6], system[5, 6])
    for accept in (False, True):
        for contact in contacts:
            slip = combine(1.0, velocity, 1.0, cross(spin, vector(contact.lever)))
            f_out = contact.f_out - stiffness / substep * dot(_lateral(contact), slip)
            f_across = contact.f_across - stiffness / substep * dot(vector(contact.across), slip)
            if accept:
                contact.f_out, contact.f_across = f_out, f_across
            elif not _size(f_out, f_across) <= _limit(contact, f_out / (_size(f_out, f_across) + 1e-300)):
                return False
    store(body.velocity, velocity)
    store(body.spin, spin)
    return True


@kernel
def _solve(system: Floats) -> None:
    """Gauss-Jordan elimination of a positive definite [A | b], which leaves x in the last column."""
    for pivot in range(6):
        for column in range(6, pivot - 1, -1):
            system[pivot, column] /= system[pivot, pivot]
        for row in range(6):
            if row != pivot:
                for column in range(6, pivot - 1, -1):
                    system[row, column] -= system[row, pivot] * system[pivot, column]
