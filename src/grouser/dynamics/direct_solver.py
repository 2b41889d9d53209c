"""A direct solution for the commonest step: nothing rigid is touched, no joint is at a stop, and at most one pair of
joints is coupled. MuJoCo's general solver takes a tenth of the whole step to find the same answer.
"""

from typing import NamedTuple

import numpy as np

from grouser.dynamics.native import Multibody, mj_solveM
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Floats, Records, record_type, records
from grouser.support.jit import kernel
from grouser.support.mujoco_library import mujoco

STOP = record_type(coordinate="i8", lower="f8", upper="f8")
COUPLING = record_type(follower="i8", leader="i8", ratio="f8", offset="f8")  # dofs; their coordinates are one later


class DirectSolver(NamedTuple):
    stops: Records
    couplings: Records
    jacobian: Floats  # J of the first coupling
    response: Floats  # M⁻¹ Jᵀ


def make_direct_solver(rover: RoverDescription, model: mujoco.MjModel) -> DirectSolver:
    limited = np.flatnonzero(model.jnt_limited)
    stops = [dict(zip(STOP.names or (), (model.jnt_qposadr[j], *model.jnt_range[j]), strict=True)) for j in limited]
    dofs = {name: model.joint(name).dofadr[0] for name in rover.joints}
    couplings = [
        {"follower": dofs[one.follower], "leader": dofs[one.leader], "ratio": one.ratio, "offset": one.offset}
        for one in rover.couplings
    ]
    jacobian = np.zeros(model.nv)
    for one in rover.couplings[:1]:
        jacobian[dofs[one.follower]], jacobian[dofs[one.leader]] = 1.0, -one.ratio
    return DirectSolver(records(STOP, stops), records(COUPLING, couplings), jacobian, np.zeros(model.nv))


@kernel(forceinline=True)
def can_solve_directly(body: Multibody, direct_solver: DirectSolver) -> bool:
    free = len(direct_solver.couplings) <= 1
    for stop in direct_solver.stops:
        free &= stop.lower < body.qpos[stop.coordinate] < stop.upper
    return free


@kernel(forceinline=True)
def solve_directly(body: Multibody, direct_solver: DirectSolver, step: float) -> None:
    """q̈ = q̈₀ + M⁻¹ Jᵀ λ, with λ such that J q̈ = −(J q̇ + error / 4h) / h, which is what the model asks of MuJoCo."""
    for dof in range(len(body.qacc)):
        body.qacc[dof] = body.qacc_smooth[dof]
    if len(direct_solver.couplings):
        coupling, response = direct_solver.couplings[0], direct_solver.response
        follower, leader, ratio = coupling.follower, coupling.leader, coupling.ratio
        mj_solveM(body.model, body.data, response.ctypes.data, direct_solver.jacobian.ctypes.data, 1)
        error = body.qpos[follower + 1] - ratio * body.qpos[leader + 1] - coupling.offset
        wanted = -(body.qvel[follower] - ratio * body.qvel[leader] + error / (4 * step)) / step
        lacking = wanted - body.qacc[follower] + ratio * body.qacc[leader]
        force = lacking / (response[follower] - ratio * response[leader])
        for dof in range(len(body.qacc)):
            body.qacc[dof] += force * response[dof]
