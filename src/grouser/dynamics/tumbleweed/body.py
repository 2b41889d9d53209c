"""The motion of a rigid body whose inertia is the same about every axis, so that it has no gyroscopic torque."""

from grouser.support.arrays import Record
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, combine, cross, dot, length, rotation_matrix, store, subtract, vector


@kernel(forceinline=True)
def rotation(body: Record) -> tuple[float, ...]:
    """R_WB, row after row."""
    return rotation_matrix((body.attitude[0], body.attitude[1], body.attitude[2], body.attitude[3]))


@kernel(forceinline=True)
def drift(body: Record, time: float) -> None:
    """Coast. The turn is small, so its sine and cosine are series, and one Newton step keeps the quaternion whole."""
    spin, w, axis = vector(body.spin), body.attitude[0], (body.attitude[1], body.attitude[2], body.attitude[3])
    store(body.position, combine(1.0, vector(body.position), time, vector(body.velocity)))
    squared = 0.25 * time * time * dot(spin, spin)
    cos, sin = 1.0 - 0.5 * squared * (1.0 - squared * (1 / 12)), 0.5 * time * (1.0 - squared * (1 / 6))
    turned_w = cos * w - sin * dot(spin, axis)
    turned = combine(cos, axis, sin, combine(w, spin, 1.0, cross(spin, axis)))
    whole = 1.5 - 0.5 * (turned_w * turned_w + dot(turned, turned))
    body.attitude[0] = whole * turned_w
    body.attitude[1], body.attitude[2], body.attitude[3] = whole * turned[0], whole * turned[1], whole * turned[2]


@kernel(forceinline=True)
def point_velocity(body: Record, lever: Vector) -> Vector:
    return add(vector(body.velocity), cross(vector(body.spin), lever))


@kernel(forceinline=True)
def push(figures: Record, body: Record, lever: Vector, impulse: Vector) -> None:
    store(body.velocity, combine(1.0, vector(body.velocity), 1.0 / figures.mass, impulse))
    store(body.spin, combine(1.0, vector(body.spin), 1.0 / figures.inertia, cross(lever, impulse)))


@kernel(forceinline=True)
def mobility(figures: Record, lever: Vector, direction: Vector) -> float:
    """The speed along `direction` that a unit of impulse along it gives to the point where it acts."""
    moment = cross(lever, direction)
    return dot(direction, direction) / figures.mass + dot(moment, moment) / figures.inertia


@kernel(forceinline=True)
def apply_gravity_and_drag(figures: Record, body: Record, time: float) -> None:
    """Gravity, and the drag ½ ρ Cd A |w − v| (w − v) at the hub. Drag is solved exactly, so it never overshoots."""
    relative = subtract(vector(body.wind), vector(body.velocity))
    rate = time * figures.drag * body.silhouette * length(relative)
    store(body.velocity, combine(1.0, vector(body.velocity), rate / (figures.mass + rate), relative))
    body.velocity[2] -= time * figures.gravity
