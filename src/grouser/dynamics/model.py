"""Builds the MuJoCo model of a rover: its links, joints and couplings, and the shapes that can touch the world.

The ground is not in the model, and MuJoCo looks for no collisions itself. See `collisions`.
"""

from typing import Any

import numpy as np

from grouser.dynamics.narrowphase import release_stand_in
from grouser.dynamics.settings import PhysicsSettings
from grouser.rovers.description import Joint, Link, RoverDescription, Wheel
from grouser.rovers.geoms import add_shape, quaternion_of
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.mujoco_library import mujoco
from grouser.support.spheres import sphere_directions
from grouser.world.terrain.obstacles import MAX_VERTICES

OBSTACLE_GEOM = 0  # a mesh in the world body that stands in for each obstacle in turn
#: A wheel's edges are rounded by this share of its smaller dimension. Its geom is the cylinder inside that skin, so a
#: contact is still a distance between solids, which gives a cleaner normal than a depth of overlap does.
WHEEL_SKIN = 0.05
_STIFF = (0.9999, 0.9999, 0.001, 0.5, 2.0)  # MuJoCo's solimp for a constraint that must not give
# MuJoCo's friction is viscous below its limit, and this many times stiffer than the normal force. A rover that is
# parked on rocks creeps in inverse proportion: here about 0.1 mm in ten minutes.
_GRIP = 2000


def build_spec(rover: RoverDescription, physics: PhysicsSettings, gravity: float) -> mujoco.MjSpec:
    """Body i + 1 is link i. A wheel's geom is named "wheel:NAME", and a sprung motor's spring "spring:NAME"."""
    spec = empty_spec(physics, gravity)
    add_rover(spec, rover, physics)
    return spec


def empty_spec(physics: PhysicsSettings, gravity: float) -> mujoco.MjSpec:
    """A model that has only the solver's settings and the stand-in."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.balanceinertia = True
    spec.memory = 2**23
    _set_options(spec.option, physics, gravity)
    spec.default.geom.contype = spec.default.geom.conaffinity = 0
    spec.add_mesh(name="obstacle", uservert=sphere_directions(MAX_VERTICES).ravel())
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="obstacle")
    return spec


def add_rover(spec: mujoco.MjSpec, rover: RoverDescription, physics: PhysicsSettings, prefix: str = "") -> None:
    """`prefix` goes before each name, to keep several rovers apart."""
    origins = {link.name: np.array(link.origin) for link in rover.links}
    wheels = {wheel.link: wheel for wheel in rover.wheels}
    bodies: dict[str | None, Any] = {None: spec.worldbody}
    for link in rover.links:
        position = origins[link.name] - (origins[link.parent] if link.parent else 0)
        body = bodies[link.name] = bodies[link.parent].add_body(name=f"{prefix}link:{link.name}", pos=position)
        _set_inertia(body, link)
        if link.joint is None:
            body.add_freejoint(align=False)
        else:
            _add_joint(body, link.joint, physics.step, prefix)
        if link.joint and link.name in wheels:
            _add_wheel(body, wheels[link.name], link.joint, origins[link.name], prefix)
        else:
            for shape in link.shapes:
                if shape.collides:
                    add_shape(spec, body, shape, origins[link.name])
    for coupling in rover.couplings:
        equality = spec.add_equality(
            type=mujoco.mjtEq.mjEQ_JOINT, name1=prefix + coupling.follower, name2=prefix + coupling.leader
        )
        equality.data[:5] = coupling.offset, coupling.ratio, 0, 0, 0
        equality.solref, equality.solimp = (2 * physics.step, 1.0), _STIFF


def build_model(rover: RoverDescription, physics: PhysicsSettings, gravity: float) -> mujoco.MjModel:
    try:
        model = build_spec(rover, physics, gravity).compile()
    except ValueError as error:
        raise InputError(f"rover {rover.name}: its bodies cannot be simulated: {error}") from None
    release_stand_in(model, OBSTACLE_GEOM)
    return model


def retune_model(model: mujoco.MjModel, rover: RoverDescription, physics: PhysicsSettings, gravity: float) -> None:
    """Give a model all the figures that depend on the step and the solver's settings."""
    wanted = build_model(rover, physics, gravity)
    model.opt.timestep, model.opt.iterations = physics.step, physics.iterations
    model.stat.meaninertia = wanted.stat.meaninertia
    for name in (
        "dof_damping",
        "dof_armature",
        "dof_invweight0",
        "dof_M0",
        "body_invweight0",
        "jnt_solref",
        "eq_solref",
    ):
        getattr(model, name)[...] = getattr(wanted, name)


def joint_coordinates(model: mujoco.MjModel, joint: str) -> tuple[int, int]:
    """The first and last index in qpos of a joint. They differ for a motor behind a spring, and add up."""
    first = model.joint(joint)
    return int(first.qposadr[0]), int(first.qposadr[0] + model.body_jntnum[first.bodyid[0]] - 1)


def contact_solref(step: float) -> tuple[float, float]:
    """A rigid contact is critically damped, and as stiff as MuJoCo advises for the step."""
    return max(0.02, 2 * step), 1.0


def _set_options(option: Any, physics: PhysicsSettings, gravity: float) -> None:
    flag = mujoco.mjtDisableBit
    option.timestep = physics.step
    option.gravity = (0, 0, -gravity)
    option.integrator = mujoco.mjtIntegrator.mjINT_EULER
    option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    option.impratio = _GRIP
    option.iterations = physics.iterations
    option.ccd_tolerance = 1e-8
    for unwanted in (flag.mjDSBL_AUTORESET, flag.mjDSBL_EULERDAMP, flag.mjDSBL_ISLAND, flag.mjDSBL_MULTICCD):
        option.disableflags |= int(unwanted)


def _set_inertia(body: Any, link: Link) -> None:
    moments, axes = np.linalg.eigh(link.inertia)
    body.explicitinertial = True
    body.mass = link.mass
    body.ipos = np.subtract(link.center_of_mass, link.origin)
    body.inertia = moments
    body.iquat = quaternion_of(axes * np.sign(np.linalg.det(axes)))


def _add_joint(body: Any, joint: Joint, step: float, prefix: str) -> None:
    """A motor behind a spring is two joints in series on one axis, the motor's and then the spring's."""
    kind = mujoco.mjtJoint.mjJNT_HINGE if joint.kind == "hinge" else mujoco.mjtJoint.mjJNT_SLIDE
    first = spring = body.add_joint(name=prefix + joint.name, type=kind, axis=joint.axis)
    first.armature = joint.armature
    if joint.motor:
        # A geared motor always has some inertia, and without any the two joints in series would be singular.
        first.armature = max(joint.motor.rotor_inertia, 1e-3 * joint.motor.max_torque / joint.motor.max_speed)
        if joint.role == "suspension" and joint.stiffness:
            spring = body.add_joint(name=f"{prefix}spring:{joint.name}", type=kind, axis=joint.axis)
    # Backward Euler for the spring and damper amounts to this much more damping and inertia.
    damping = joint.damping + step * joint.stiffness
    spring.stiffness[0], spring.damping[0] = joint.stiffness, damping
    spring.armature += step * damping
    if spring is first:
        spring.springref = joint.spring_reference
    if joint.limits and joint.limits[0] < joint.limits[1]:
        first.limited, first.range = True, joint.limits
        first.solref_limit, first.solimp_limit = (4 * step, 1.0), (0.95, 0.999, 0.001, 0.5, 2.0)


def wheel_skin(wheel: Wheel) -> float:
    return WHEEL_SKIN * min(wheel.radius, wheel.width)


def _add_wheel(body: Any, wheel: Wheel, joint: Joint, origin: Floats, prefix: str) -> None:
    """The geom's z axis is the axle. On anything rigid, a wheel stands on its grousers' tips."""
    quaternion = np.zeros(4)
    mujoco.mju_quatZ2Vec(quaternion, np.array(joint.axis, float))
    body.add_geom(
        name=f"{prefix}wheel:{wheel.name}",
        type=mujoco.mjtGeom.mjGEOM_CYLINDER,
        size=(wheel.radius + wheel.grouser_height - wheel_skin(wheel), wheel.width / 2 - wheel_skin(wheel), 0),
        pos=np.subtract(wheel.center, origin),
        quat=quaternion,
    )
