"""Drives among rocks with a 3D lidar, follows its sweeps with KISS-ICP, and has evo score the result.

pip install kiss-icp evo
python examples/lidar-odometry/follow.py [SEED]
"""

import sys

import numpy as np
from evo.core import metrics
from evo.core.trajectory import PosePath3D
from kiss_icp.config import load_config
from kiss_icp.kiss_icp import KissICP

import grouser

LIDAR_HEIGHT = 0.3  # m above the chassis's centre of mass
RANGE = 50.0
LIDAR = {"kind": "lidar", "channels": 16, "samples": 900, "range": [1.2, RANGE], "noise": 0.02}
SCENARIO = {
    "terrain": {"rocks": {"coverage": 0.05, "max_diameter": 0.15}, "craters": {"max_diameter": 2}},
    "rover": {"model": "lru", "devices": {"lidar": LIDAR | {"position": [0, 0, LIDAR_HEIGHT]}}},
    "drive": {"goal": [110, 0], "speed": 1.0},
}


def boulders(seed: int) -> list[dict]:
    """400 of them, 0.5 to 2 m across, from 2 to 20 m to either side of the track."""
    draws = np.random.default_rng(seed).uniform([-20, 2, 0.5], [120, 20, 2], (400, 3)).tolist()
    return [{"kind": "rock", "position": [x, y * (-1) ** n], "diameter": size} for n, (x, y, size) in enumerate(draws)]


def follow(seed: int) -> tuple[PosePath3D, PosePath3D]:
    """The lidar's true path and KISS-ICP's, over 100 m."""
    simulation = grouser.Simulation(grouser.load_scenario(SCENARIO, {"seed": seed, "terrain.place": boulders(seed)}))
    config = load_config(None)
    config.data.max_range, config.mapping.voxel_size = RANGE, RANGE / 100  # the voxel is its default for that range
    odometry, X_BL = KissICP(config), np.eye(4)
    X_BL[2, 3] = LIDAR_HEIGHT
    true, estimated, distance = [], [], 0.0
    while distance < 100 and simulation.time < 200:
        sweep = simulation.rover.devices["lidar"].read()
        odometry.register_frame(sweep.points.astype(float), sweep.time_offset.astype(float))
        true.append(simulation.truth.pose @ X_BL)
        estimated.append(true[0] @ odometry.last_pose)
        distance += np.linalg.norm(true[-1][:3, 3] - true[max(len(true) - 2, 0)][:3, 3])
    return PosePath3D(poses_se3=true), PosePath3D(poses_se3=estimated)


if __name__ == "__main__":
    paths = follow(int(sys.argv[1]) if sys.argv[1:] else 1)
    absolute = metrics.APE(metrics.PoseRelation.translation_part)
    relative = metrics.RPE(metrics.PoseRelation.translation_part, 10, metrics.Unit.meters, pairs_from_reference=True)
    for metric in (absolute, relative):
        metric.process_data(paths)
    length, last, rmse = paths[0].path_length, absolute.error[-1], metrics.StatisticsType.rmse
    print(f"{length:.0f} m driven. Error at the end: {last:.2f} m, or {last / length:.2%}")
    print(f"RMS error: {absolute.get_statistic(rmse):.2f} m absolute, {relative.get_statistic(rmse):.3f} m over 10 m")
