"""Builds the `StepData` of one wheeled rover: its parts, which `assembly` makes, and its logs."""

import math

import numpy as np

from grouser.dynamics.assembly import arm_reach, join_wheels, make_collisions, make_drives, make_wheels, part_solids
from grouser.dynamics.direct_solver import make_direct_solver
from grouser.dynamics.earthmoving.assembly import make_tools
from grouser.dynamics.grips import make_grips
from grouser.dynamics.implicit import MAX_CHAIN
from grouser.dynamics.logs import CHASSIS_COLUMNS, CURSOR, TELEMETRY_BUFFER, WHEEL_COLUMNS, Logs
from grouser.dynamics.loop import CONTROL, StepData
from grouser.dynamics.metrics import METRICS
from grouser.dynamics.model import joint_coordinates
from grouser.dynamics.native import view
from grouser.dynamics.settings import PhysicsSettings
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import records
from grouser.support.mujoco_library import mujoco
from grouser.world.ground import Ground
from grouser.world.terrain.rut_window import RuttedSurface
from grouser.world.terrain.ruts import Ruts


def telemetry_columns(rover: RoverDescription) -> list[str]:
    wheels = [f"{wheel.name}_{column}" for wheel in rover.wheels for column in WHEEL_COLUMNS]
    return [*CHASSIS_COLUMNS, *wheels, *(f"{name}_angle" for name in _logged_joints(rover))]


def _logged_joints(rover: RoverDescription) -> list[str]:
    return [name for name, joint in rover.joints.items() if joint.role in ("suspension", "steering")]


def make_step_data(
    rover: RoverDescription,
    model: mujoco.MjModel,
    data: mujoco.MjData,
    ground: Ground,
    ruts: Ruts,
    physics: PhysicsSettings,
    contact: str,
    *,
    telemetry_rate: float,
    history_length: int,
    logs_loads: bool,
) -> StepData:
    """`data` must be new, with the chassis at the origin and every joint at zero. `history_length` is in steps."""
    wheels = make_wheels(rover.wheels, rover.mass, ground, contact, physics.rim_points)
    join_wheels(wheels, rover, model)
    drives = make_drives(rover, model)
    mujoco.mj_kinematics(model, data)
    reach = 1.2 * (np.linalg.norm(data.geom_xpos[1:], axis=1) + model.geom_rbound[1:]).max()
    collisions = make_collisions(rover, model, data, wheels, physics, max(reach, arm_reach(rover)))
    logs = Logs(
        np.zeros((history_length, model.nq + model.nv + 2 * len(drives))),
        records(CURSOR, [{"rate": telemetry_rate, "rows_taken": 1}]),
        np.zeros((TELEMETRY_BUFFER, len(telemetry_columns(rover)))),
        np.array([joint_coordinates(model, name) for name in _logged_joints(rover)], np.int64).reshape(-1, 2),
        np.zeros((history_length * logs_loads, len(rover.links), 6)),
        model.geom_bodyid[collisions.parts["geom"]].astype(np.int64) - 1,
    )
    step_data = StepData(
        records(CONTROL, [{"step": physics.step, "iterations": physics.iterations, "ruts": ground.settings.ruts}]),
        view(model, data),
        RuttedSurface(ground.surface, ruts.window),
        wheels,
        make_tools(model, data, collisions.parts),
        drives,
        collisions,
        make_direct_solver(rover, model),
        records(METRICS, [{"half_size": np.divide(ground.size, 2), "last_collision": -math.inf}]),
        logs,
        np.zeros((MAX_CHAIN, 4)),
        *part_solids(model, collisions.parts),
        make_grips(rover, model, data, collisions.parts),
    )
    for index, gripper in enumerate(rover.grippers.values()):
        step_data.solids["friction"][step_data.grips.of_parts == index] = gripper.friction
    return step_data
