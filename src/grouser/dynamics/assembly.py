"""Fills the loop's arrays from a rover's description and its MuJoCo model."""

import math
from typing import Any

import numpy as np

from grouser.dynamics.collisions import COLLIDER, CONTACT, MAX_CONTACTS, MAX_NEARBY, PART, PROBE, Collisions
from grouser.dynamics.drivetrain import DRIVE, POSITION_MODE, SPEED_MODE, drive_figures
from grouser.dynamics.hulls import mesh_vertices, probe_points
from grouser.dynamics.implicit import MAX_CHAIN
from grouser.dynamics.model import OBSTACLE_GEOM, contact_solref, wheel_skin
from grouser.dynamics.narrowphase import stand_ins
from grouser.dynamics.native import MJ_CONTACT
from grouser.dynamics.self_collisions import make_self_collisions
from grouser.dynamics.settings import PhysicsSettings
from grouser.dynamics.soft import end_friction
from grouser.dynamics.soils import SOIL_AREA, soil_areas
from grouser.dynamics.stress import PATCH, rim_rule
from grouser.dynamics.wheels import CONTACT_MODELS, PATCHES, WHEEL, WRENCH, Wheels
from grouser.rovers.arms.chain import Chain
from grouser.rovers.description import RoverDescription, Wheel
from grouser.rovers.geoms import MAX_HULL_POINTS
from grouser.rovers.solids import outline
from grouser.support.arrays import Floats, Records, records
from grouser.support.errors import InputError
from grouser.support.mujoco_library import mujoco
from grouser.world.ground import Ground
from grouser.world.terrain.obstacles import OBSTACLE
from grouser.world.terrain.ruts import Ruts

_LONGEST_ARM = 3.0  # times the wheels' reach. Beyond it an arm meets the ground rigidly.


def ruts_for(wheels: tuple[Wheel, ...], reach: float, fineness: float = 1.0) -> Ruts:
    """A lattice with six nodes across the narrowest wheel, unless the window round the rover would be too large."""
    finest = min(min(wheel.width, wheel.radius) for wheel in wheels) / 6
    return Ruts(cell=max(min(finest, 0.025), reach / 400, 0.002) / fineness, reach=reach)


def wheel_reach(rover: RoverDescription) -> float:
    """How far from the chassis's origin the wheels and their fresh tracks can be, with room for the suspension."""
    return max(1.2 * math.hypot(*wheel.center) + 2 * wheel.radius + wheel.width for wheel in rover.wheels)


def arm_reach(rover: RoverDescription) -> float:
    """How far from the chassis's origin its arms can touch anything. A model may draw them folded."""
    return max((math.hypot(*Chain(rover, arm).origin) + 1.2 * arm.reach for arm in rover.arms.values()), default=0.0)


def soil_reach(rover: RoverDescription) -> float:
    """How far from the chassis's origin its wheels, and the links of its arms, can move soil."""
    origins = {link.name: np.array(link.origin) for link in rover.links}
    stretched, reach = dict[str | None, float](), wheel_reach(rover)
    for link in rover.links[1:]:
        if link.joint and link.joint.role == "held":
            start = origins[link.parent] if link.parent in stretched and link.parent else 0.0
            travel = max(map(abs, link.joint.limits or (0.0,))) if link.joint.kind == "slide" else 0.0
            stretched[link.name] = stretched.get(link.parent, 0.0) + math.hypot(*(origins[link.name] - start)) + travel
            sizes = [np.linalg.norm(outline(one) - link.origin, axis=1).max() for one in link.shapes if one.collides]
            reach = max(reach, min(stretched[link.name] + max(sizes, default=0.0), _LONGEST_ARM * wheel_reach(rover)))
    return reach


def make_wheels(wheels: tuple[Wheel, ...], mass: float, ground: Ground, contact: str, rim_points: int) -> Wheels:
    """Wheels that share `mass` equally, not yet joined to a multibody."""
    for soil in (ground.soil, *(patch.soil for patch in ground.soil_patches if patch.soil)):
        for wheel in wheels:
            soil.modulus(wheel.width)
    gravity, share = ground.planet.gravity, mass / len(wheels)
    rows = [
        {
            "radius": wheel.radius,
            "width": wheel.width,
            "grouser_height": wheel.grouser_height if wheel.grouser_count else 0.0,
            "grouser_count": wheel.grouser_count if wheel.grouser_height else 0,
            "end_friction": end_friction(wheel.grouser_height, wheel.width),
            "compliance": 1 / wheel.stiffness if wheel.stiffness else 0.0,
            "mass_share": share,
            "weight_share": share * gravity,
            "drive": -1,
        }
        for wheel in wheels
    ]
    return Wheels(
        CONTACT_MODELS[contact],
        rim_rule(rim_points),
        soil_areas(ground.soil, ground.soil_patches, gravity, scaled=contact == "soft"),
        records(WHEEL, rows),
        np.zeros((len(wheels), PATCHES), PATCH),
        np.zeros((len(wheels), PATCHES), WRENCH),
        np.zeros(1, SOIL_AREA),
    )


def join_wheels(wheels: Wheels, rover: RoverDescription, model: mujoco.MjModel) -> None:
    motors = [name for name, joint in rover.joints.items() if joint.motor]
    for state, wheel in zip(wheels.states, rover.wheels, strict=True):
        dof = model.joint(wheel.name).dofadr[0]
        chain = model.M_colind[model.M_rowadr[dof] :][: model.M_rownnz[dof]]
        if len(chain) > MAX_CHAIN:
            raise InputError(f"rover {rover.name}: wheel {wheel.name} hangs on over {MAX_CHAIN - 6} joints, the limit")
        state["chain"][: len(chain)], state["chain_length"] = chain, len(chain)
        state["geom"] = model.geom(f"wheel:{wheel.name}").id
        state["drive"] = motors.index(wheel.name) if wheel.name in motors else -1


def make_drives(rover: RoverDescription, model: mujoco.MjModel) -> Records:
    """One for each joint with a motor, in their order. Wheels start braked, and all else holds its position."""
    rolling = {wheel.name: rover.mass / len(rover.wheels) * wheel.radius**2 for wheel in rover.wheels}
    rows = []
    for name, joint in rover.joints.items():
        if joint.motor:
            dof = model.joint(name).dofadr[0]
            inertia = 1 / model.dof_invweight0[dof] + rolling.get(name, 0.0)
            place = {"dof": dof, "coordinate": model.joint(name).qposadr[0]}
            place["diagonal"] = model.M_rowadr[dof] + model.M_rownnz[dof] - 1
            order = {"mode": SPEED_MODE} if name in rolling else {"mode": POSITION_MODE, "setpoint": joint.start}
            rows.append(drive_figures(joint.motor, inertia) | place | order)
    return records(DRIVE, rows)


def ground_friction(wheels: Wheels) -> float:
    """For rigid contacts of the ground: the soil's tan φ, or the least that MuJoCo's friction cone can have."""
    return max(float(wheels.soils[0]["friction"]), 0.01)


def blank_contact(step: float) -> Records:
    """One MJ_CONTACT with its solver settings filled in."""
    contact: dict[str, Any] = {"dim": 3, "friction": 1e-3, "geom": OBSTACLE_GEOM, "flex": -1, "elem": -1, "vert": -1}
    return records(MJ_CONTACT, [contact | {"solref": contact_solref(step), "solimp": (0.95, 0.995, 0.001, 0.5, 2.0)}])


def part_solids(model: mujoco.MjModel, parts: Records) -> tuple[Records, Floats]:
    """A rover's parts as OBSTACLE records, without their poses, and the table of shapes that those index."""
    solids, shapes = np.zeros(len(parts), OBSTACLE), np.zeros((len(parts), MAX_HULL_POINTS, 3))
    solids["reach"], solids["skin"], solids["shape"] = parts["reach"], parts["skin"], np.arange(len(parts))
    for solid, points, geom in zip(solids, shapes, parts["geom"], strict=True):
        if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
            points[:] = np.resize(mesh_vertices(model, geom), points.shape)
        else:
            solid["kind"], solid["size"] = model.geom_type[geom], model.geom_size[geom]
    return solids, shapes


def make_collisions(
    rover: RoverDescription,
    model: mujoco.MjModel,
    data: mujoco.MjData,
    wheels: Wheels,
    physics: PhysicsSettings,
    reach: float,
) -> Collisions:
    parts: list[dict[str, Any]] = []
    probes: list[dict[str, Any]] = []
    for index, (wheel, geom) in enumerate(zip(rover.wheels, wheels.states["geom"], strict=True)):
        skin = wheel_skin(wheel)
        parts.append({"geom": geom, "wheel": index, "skin": skin, "reach": model.geom_rbound[geom] + skin})
    spacing = max(wheel.radius for wheel in rover.wheels) * 1.5
    for geom in range(model.ngeom):
        if geom != OBSTACLE_GEOM and geom not in wheels.states["geom"]:
            part = {"geom": geom, "wheel": -1, "skin": 1e-3, "reach": model.geom_rbound[geom] + 1e-3}
            part["first_probe"] = len(probes)
            probes += [{"point": point} for point in probe_points(model, geom, spacing)]
            parts.append(part | {"last_probe": len(probes)})
    settings = {"reach": reach, "rock_friction": physics.rock_friction, "listed_at": math.inf}
    settings["ground_friction"] = ground_friction(wheels)
    table = records(PART, parts)
    return Collisions(
        records(COLLIDER, [settings]),
        table,
        records(PROBE, probes),
        np.zeros(MAX_NEARBY, OBSTACLE),
        np.zeros(MAX_CONTACTS, CONTACT),
        stand_ins(model, data),
        blank_contact(physics.step),
        np.zeros(6),
        make_self_collisions(rover, model, table),
    )
