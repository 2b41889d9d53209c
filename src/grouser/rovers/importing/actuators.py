"""The most torque and speed that a compiled MJCF model's actuators give at a joint.

An affine actuator's force is f = gain u + b0 + b1 length + b2 speed, held within its `forcerange`. Its input u is its
control or its activation, its length is gear x the joint's position, and its torque is gear x f.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.rovers.importing.raw_model import Notes, RawJoint
from grouser.support.arrays import Floats
from grouser.support.mujoco_library import mujoco

_UNLIMITED = np.array([-math.inf, math.inf])
_ON_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
_DYN, _BIAS, _GAIN = mujoco.mjtDyn, mujoco.mjtBias, mujoco.mjtGain
_FOLLOWS_CONTROL = (int(_DYN.mjDYN_NONE), int(_DYN.mjDYN_FILTER), int(_DYN.mjDYN_FILTEREXACT))


class _Output(NamedTuple):
    """The ranges of torque and speed that an actuator can give at its joint."""

    torques: Floats  # at rest, anywhere in the joint's travel
    speeds: Floats = _UNLIMITED  # with no load


def add_actuators(raw_joint: RawJoint, model: mujoco.MjModel, joint: int, notes: Notes) -> None:
    """Give `raw_joint` the effort and speed limits of its actuators, and add their armature and damping."""
    actuators = np.flatnonzero(np.isin(model.actuator_trntype, _ON_JOINT) & (model.actuator_trnid[:, 0] == joint))
    outputs = []
    for actuator in actuators.tolist():
        gear = float(model.actuator_gear[model.actuator_outadr[actuator], 0])
        raw_joint.armature += gear**2 * float(model.actuator_armature[actuator])
        raw_joint.damping += gear**2 * float(model.actuator_damping[actuator])
        group = int(model.actuator_group[actuator])
        if gear and not (0 <= group <= 30 and model.opt.disableactuator >> group & 1):
            outputs.append(_output(model, actuator, joint, gear, notes, raw_joint.name))
    if len(outputs) > 1:
        notes.add("Several actuators on one joint are added up into one motor", raw_joint.name)
    raw_joint.is_actuated = bool(outputs)
    torques = np.sum([one.torques for one in outputs], axis=0) if outputs else _UNLIMITED
    if model.jnt_actfrclimited[joint]:
        torques = np.clip(torques, *model.jnt_actfrcrange[joint])
    speeds = max((one.speeds for one in outputs), key=lambda ends: abs(ends).max(), default=_UNLIMITED)
    raw_joint.effort, raw_joint.speed = (_larger_end(ends, notes, raw_joint.name) for ends in (torques, speeds))


def report_other_actuators(model: mujoco.MjModel, notes: Notes) -> None:
    for actuator in np.flatnonzero(~np.isin(model.actuator_trntype, _ON_JOINT)).tolist():
        name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_ACTUATOR, actuator) or f"actuator {actuator}"
        notes.add("Actuators on a tendon, a site or a body are left out", name)


def _output(model: mujoco.MjModel, actuator: int, joint: int, gear: float, notes: Notes, name: str) -> _Output:
    forces = model.actuator_forcerange[actuator] if model.actuator_forcelimited[actuator] else _UNLIMITED
    gains, dynamics, bias = model.actuator_gainprm[actuator], model.actuator_dyntype[actuator], np.zeros(3)
    if model.actuator_gaintype[actuator] == _GAIN.mjGAIN_AFFINE and not gains[:2].any():
        notes.add("Dampers that a control sets are left out", name)
        return _Output(np.zeros(2), np.zeros(2))
    is_affine = model.actuator_gaintype[actuator] == _GAIN.mjGAIN_FIXED
    is_affine &= model.actuator_biastype[actuator] in (int(_BIAS.mjBIAS_NONE), int(_BIAS.mjBIAS_AFFINE))
    if not is_affine or dynamics not in (*_FOLLOWS_CONTROL, int(_DYN.mjDYN_INTEGRATOR)):
        notes.add("Of actuators that are no plain motor or servo, only the force range is used", name)
        return _Output(_times(gear, forces))
    if model.actuator_biastype[actuator] == _BIAS.mjBIAS_AFFINE:
        bias = model.actuator_biasprm[actuator, :3]

    control = model.actuator_ctrladr[actuator]
    is_clamped = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL)
    controls = model.actuator_ctrlrange[control] if model.actuator_ctrllimited[control] and is_clamped else _UNLIMITED
    inputs = controls if dynamics in _FOLLOWS_CONTROL else _UNLIMITED
    if model.actuator_actlimited[actuator]:
        inputs = np.clip(inputs, *model.actuator_actrange[actuator])
    drive = _times(gains[0], inputs) + bias[0]
    travel = model.jnt_range[joint] if model.jnt_limited[joint] else _UNLIMITED
    torques = _times(gear, np.clip(drive + _times(bias[1] * gear, travel), *forces))

    if bias[1:].any():
        notes.add("Servos' kp and kv give way to Grouser's gains (keys: motors.ROLE.speed_gains, position_gains)", name)
    if not bias[1]:
        return _Output(torques, _times(-1 / (bias[2] * gear), drive) if bias[2] < 0 else _UNLIMITED)
    per_input = -1 / (bias[1] * gear)  # the position at which a position servo gives no force
    setpoints = _times(per_input, drive)
    if setpoints[0] > travel[0] + 1e-3 or setpoints[1] < travel[1] - 1e-3:
        notes.add("Position servos may be commanded beyond their ctrlrange or actrange (key: joints.NAME.limits)", name)
    return _Output(torques, _UNLIMITED if dynamics in _FOLLOWS_CONTROL else _times(per_input * gains[0], controls))


def _times(factor: float, ends: Floats) -> Floats:
    return np.sort(factor * ends) if factor else np.zeros(2)


def _larger_end(ends: Floats, notes: Notes, name: str) -> float | None:
    largest = float(abs(ends).max())
    if math.isinf(largest):
        return None
    if abs(ends.sum()) > 0.01 * largest:
        notes.add("Actuators that are stronger or faster one way get their larger limit both ways", name)
    return largest
