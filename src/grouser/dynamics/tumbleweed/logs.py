"""The logs of the Tumbleweed's loop: the state history, for sensors, and the rows of telemetry."""

import math

from grouser.dynamics.logs import CHASSIS_COLUMNS
from grouser.dynamics.tumbleweed.body import rotation
from grouser.dynamics.tumbleweed.legs import compression_on, core_depth, shared_compression, spring_energy
from grouser.dynamics.tumbleweed.model import Parts
from grouser.dynamics.tumbleweed.pointmass import tip_energy
from grouser.support.arrays import Floats, Record, Records
from grouser.support.jit import kernel
from grouser.support.vectors import clamp, dot, length, rotate, unrotate, vector

COLUMNS = (*CHASSIS_COLUMNS, "spin", "wind_speed", "wind_from_deg", "legs_down", "leg_force", "mechanical_energy")


@kernel(forceinline=True)
def record_body(body: Record, legs: int, row: Floats) -> None:
    """A row is a `KinematicState`: the pose and the legs' positions, the same for speeds, then thrusts, then powers."""
    spin = unrotate(rotation(body), vector(body.spin))
    for i in range(3):
        row[i], row[7 + legs + i], row[10 + legs + i] = body.position[i], body.velocity[i], spin[i]
    for i in range(4):
        row[3 + i] = body.attitude[i]


@kernel
def record_legs(figures: Record, legs: Records, row: Floats) -> None:
    count = len(legs)
    for i in range(count):
        leg = legs[i]
        row[7 + i] = leg.length - leg.compression - figures.radius
        row[13 + count + i] = leg.length_rate - leg.compression_rate
        row[13 + 2 * count + i], row[13 + 3 * count + i] = leg.thrust, leg.power


@kernel
def record_state(parts: Parts, row: Floats) -> None:
    record_body(parts.body[0], len(parts.legs), row)
    record_legs(parts.figures[0], parts.legs, row)


@kernel
def write_row(parts: Parts, rows: Floats) -> None:
    body = parts.body[0]
    R, down, hardest = rotation(body), 0.0, 0.0
    for leg in parts.legs:
        down, hardest = down + (leg.compression > 1e-6), max(hardest, leg.thrust)
    values = (
        body.steps * parts.figures[0].step,
        *vector(body.position),
        math.atan2(R[7], R[8]),
        math.asin(clamp(-R[6], -1.0, 1.0)),
        math.atan2(R[3], R[0]),
        length(vector(body.velocity)),
        body.distance,
        body.power,
        body.energy,
        length(vector(body.spin)),
        length(vector(body.wind)),
        math.degrees(math.atan2(-body.wind[0], -body.wind[1])) % 360,
        down,
        hardest,
        mechanical_energy(parts),
    )
    for column, value in enumerate(values):
        rows[body.rows_waiting, column] = value
    body.rows_waiting += 1


@kernel
def mechanical_energy(parts: Parts) -> float:
    """Kinetic, gravitational from z = 0, and elastic."""
    figures, body, faces = parts.figures[0], parts.body[0], parts.faces
    R, hub, velocity, spin = rotation(body), vector(body.position), vector(body.velocity), vector(body.spin)
    energy = figures.mass * (0.5 * dot(velocity, velocity) + figures.gravity * hub[2])
    energy += 0.5 * figures.inertia * dot(spin, spin)
    for index, leg in enumerate(parts.legs):
        u = rotate(R, vector(leg.direction))
        if figures.tip_mass > 0.0:
            energy += tip_energy(figures, leg, hub, u)
        else:
            on_soil = compression_on(faces[index, 0], hub, u, leg.length)
            on_rock = compression_on(faces[index, 1], hub, u, leg.length)
            energy += spring_energy(figures, max(shared_compression(figures, on_soil, on_rock)[0], 0.0))
    for face in faces[-1]:
        energy += 0.5 * figures.core_stiffness * max(core_depth(figures, face, hub), 0.0) ** 2
    return energy
