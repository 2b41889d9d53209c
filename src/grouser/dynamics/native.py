"""MuJoCo's C functions and arrays, as kernels reach them."""

from typing import Any, NamedTuple

import llvmlite.binding
from numba import types

from grouser.support.arrays import Array, Floats, record_type
from grouser.support.mujoco_library import mujoco, shared_library

llvmlite.binding.load_library_permanently(str(shared_library()))

_POINTER, _INT, _REAL = types.intp, types.int32, types.float64


def _bind(name: str, *arguments: Any, result: Any = types.void) -> Any:
    """A function whose first two arguments are the addresses of the model and its data."""
    return types.ExternalFunction(name, result(_POINTER, _POINTER, *arguments))


mj_kinematics = _bind("mj_kinematics")
mj_comPos = _bind("mj_comPos")
mj_makeM = _bind("mj_makeM")
mj_factorM = _bind("mj_factorM")
mj_collision = _bind("mj_collision")
mj_makeConstraint = _bind("mj_makeConstraint")
mj_fwdVelocity = _bind("mj_fwdVelocity")
mj_fwdAcceleration = _bind("mj_fwdAcceleration")
mj_fwdConstraint = _bind("mj_fwdConstraint")
mj_solveM = _bind("mj_solveM", _POINTER, _POINTER, _INT)
mj_Euler = _bind("mj_Euler")
mj_addContact = _bind("mj_addContact", _POINTER, result=_INT)
mj_contactForce = _bind("mj_contactForce", _INT, _POINTER)
mj_geomDistance = _bind("mj_geomDistance", _INT, _INT, _REAL, _POINTER, result=_REAL)

#: The layout of the C struct mjContact.
MJ_CONTACT = record_type(
    dist="f8",
    pos=("f8", 3),
    frame=("f8", 9),
    includemargin="f8",
    friction=("f8", 5),
    solref=("f8", 2),
    solreffriction=("f8", 2),
    solimp=("f8", 5),
    adhesion="f8",
    surfacevel=("f8", 3),
    mu="f8",
    dim="i4",
    geom1="i4",
    geom2="i4",
    geom=("i4", 2),
    flex=("i4", 2),
    elem=("i4", 2),
    vert=("i4", 2),
    exclude="i4",
    efc_address="i4",
)


class Multibody(NamedTuple):
    """The addresses of an mjModel and its mjData, and views of their arrays under MuJoCo's own names."""

    model: int
    data: int
    qpos: Floats
    qvel: Floats
    qacc: Floats
    qacc_smooth: Floats
    qfrc_applied: Floats
    M: Floats  # the lower triangle of the inertia matrix: each dof's row lists its ancestors, then itself
    M_rowadr: Array
    cdof: Floats  # each dof's motion (rotation, translation) about `center`
    center: Floats  # the whole rover's centre of mass
    geom_xpos: Floats
    geom_xmat: Floats
    qacc_warmstart: Floats


def view(model: mujoco.MjModel, data: mujoco.MjData) -> Multibody:
    return Multibody(
        model._address,
        data._address,
        data.qpos,
        data.qvel,
        data.qacc,
        data.qacc_smooth,
        data.qfrc_applied,
        data.M,
        model.M_rowadr,
        data.cdof,
        data.subtree_com[1],
        data.geom_xpos,
        data.geom_xmat,
        data.qacc_warmstart,
    )
