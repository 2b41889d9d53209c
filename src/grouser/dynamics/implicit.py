"""Applies stiff forces to the multibody so that a long step stays stable.

A force that falls by D for each m/s gained is, over a step h, f − D h J q̈. Moving that term to the left of
M q̈ = Jᵀ f adds h Jᵀ D J to the inertia matrix: linearly implicit Euler. For a force on one body the addition has M's
own sparsity, so MuJoCo factors it and solves its constraints with it as usual. It vanishes in steady motion.
"""

from typing import Any, NamedTuple

import numpy as np

from grouser.dynamics.native import Multibody
from grouser.support.arrays import Array, Floats, Record
from grouser.support.jit import kernel
from grouser.support.vectors import Vector, add, combine, cross, dot, subtract, vector

MAX_CHAIN = 24  # degrees of freedom from the world to a wheel


class Twist(NamedTuple):
    """A body's angular velocity and the velocity of its point at the rover's centre of mass; or their rates."""

    angular: Vector
    linear: Vector


@kernel(forceinline=True)
def dof_motion(body: Multibody, dof: Any) -> Twist:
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
def apply_wrench(body: Multibody, chain: Array, count: int, wrench: Record, step: float, jacobian: Floats) -> None:
    """Add a contact wrench to the applied forces, and its h Jᵀ D J to M. `jacobian` is scratch space, [dof, 4].

    J's four rows give the speeds that the dampings act on: three of the contact point, and the hub's forward.
    """
    normal, along, force = vector(wrench.normal), vector(wrench.along), vector(wrench.force)
    across = cross(normal, along)
    lever, to_hub = (
        subtract(vector(wrench.point), vector(body.center)),
        subtract(vector(wrench.hub), vector(wrench.point)),
    )
    hub_lever = cross(to_hub, along)
    bearing, sliding, rolling = step * wrench.damping[0], step * wrench.damping[1], step * wrench.damping[2]
    for link in range(np.uint64(count)):
        dof = np.uint64(chain[link])
        motion = dof_motion(body, dof)
        velocity = add(motion.linear, cross(motion.angular, lever))
        body.qfrc_applied[dof] += dot(velocity, force) + dot(motion.angular, vector(wrench.torque))
        up, ahead, aside = dot(velocity, normal), dot(velocity, along), dot(velocity, across)
        travel = ahead + dot(motion.angular, hub_lever)
        jacobian[link, 0], jacobian[link, 1], jacobian[link, 2], jacobian[link, 3] = up, ahead, aside, travel
        up, ahead, aside, travel = bearing * up, sliding * ahead, sliding * aside, rolling * travel
        row = np.uint64(body.M_rowadr[dof])
        for other in range(link + np.uint64(1)):
            body.M[row + other] += (up * jacobian[other, 0] + ahead * jacobian[other, 1]) + (
                aside * jacobian[other, 2] + travel * jacobian[other, 3]
            )
