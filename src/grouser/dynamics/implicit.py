"""Applies stiff forces to the multibody so that a long step stays stable.

A force that falls by D for each m/s gained is, over a step h, f − D h J q̈. Moving that term to the left of
M q̈ = Jᵀ f adds h Jᵀ D J to the inertia matrix: linearly implicit Euler. For a force on one body the addition has M's
own sparsity, so MuJoCo factors it and solves its constraints with it as usual. It vanishes in steady motion.
"""

from typing import NamedTuple

from grouser.dynamics.native import Multibody
from grouser.support.arrays import Array
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, combine, cross, dot, subtract, vector

MAX_CHAIN = 24  # degrees of freedom from the world to a wheel


class Twist(NamedTuple):
    """A body's angular velocity and the velocity of its point at the rover's centre of mass; or their rates."""

    angular: Vector
    linear: Vector


@kernel(forceinline=True)
def dof_motion(body: Multibody, dof: int) -> Twist:
    cdof = body.cdof
    return Twist((cdof[dof, 0], cdof[dof, 1], cdof[dof, 2]), (cdof[dof, 3], cdof[dof, 4], cdof[dof, 5]))


@kernel(forceinline=True)
def chain_twist(body: Multibody, chain: Array, count: int, rates: Array) -> Twist:
    """The twist of the body at the end of the first `count` dofs of `chain`, when the dofs move at `rates`."""
    angular = linear = (0.0, 0.0, 0.0)
    for link in range(count):
        motion = dof_motion(body, chain[link])
        angular = combine(1.0, angular, rates[chain[link]], motion.angular)
        linear = combine(1.0, linear, rates[chain[link]], motion.linear)
    return Twist(angular, linear)


@kernel(forceinline=True)
def point_velocity(body: Multibody, twist: Twist, point: Vector) -> Vector:
    return add(twist.linear, cross(twist.angular, subtract(point, vector(body.center))))


@kernel(forceinline=True)
def apply_wrench(body: Multibody, chain: Array, count: int, point: Vector, force: Vector, torque: Vector) -> None:
    moment = add(torque, cross(subtract(point, vector(body.center)), force))
    for link in range(count):
        motion = dof_motion(body, chain[link])
        body.qfrc_applied[chain[link]] += dot(motion.linear, force) + dot(motion.angular, moment)


@kernel(forceinline=True)
def add_virtual_mass(
    body: Multibody, chain: Array, count: int, point: Vector, direction: Vector, mass: float, jacobian: Array
) -> None:
    """Add mass Jᵀ J to M, where J gives the speed of `point` along `direction`. `jacobian` is scratch space."""
    lever = cross(subtract(point, vector(body.center)), direction)
    for link in range(count):
        motion = dof_motion(body, chain[link])
        jacobian[link] = dot(motion.linear, direction) + dot(motion.angular, lever)
        row, weight = body.M_rowadr[chain[link]], mass * jacobian[link]
        for ancestor in range(link + 1):
            body.M[row + ancestor] += weight * jacobian[ancestor]
