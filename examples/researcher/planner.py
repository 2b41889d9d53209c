"""A small planner: it remembers what stands up from the ground, and takes the clear heading nearest to the goal's."""

import math

import numpy as np

import grouser

TALL = 0.2  # m above the plane of the wheels, from which a point is an obstacle
SIGHT = 2.5  # m, as far as depth is trusted and a heading has to be clear
BERTH = 0.9  # m that the rover's middle keeps from an obstacle
DETOURS = np.radians(sorted(range(-120, 121, 10), key=abs))


def drive(rover: grouser.Rover) -> None:
    place, heading = rover.start_pose[:2, 3].copy(), math.atan2(rover.start_pose[1, 0], rover.start_pose[0, 0])
    goal, clock = np.array(rover.mission.goal), rover.time
    wheels, obstacles = rover.description.wheels, np.empty((0, 2))
    while math.dist(place, goal) > rover.mission.tolerance / 2:
        obstacles = np.vstack([obstacles, place + turned(tall_points(rover), heading)])
        course = clear_heading(obstacles - place, goal - place)
        for _ in range(10):
            error = math.remainder(course - heading, math.tau)
            rover.drive(rover.mission.speed if abs(error) < 0.5 else 0.0, turn_rate=np.clip(error, -0.3, 0.3))
            rover.sleep(0.2)
            spins = rover.joints.read().speed
            travel = 0.2 * np.mean([wheel.radius * spins[wheel.name] for wheel in wheels])
            for sample in rover.imu.read_all():
                heading, clock = heading + sample.angular_velocity[2] * (sample.time - clock), sample.time
            place += turned(np.array([travel, 0.0]), heading)
    rover.stop()
    rover.sleep(1.0)


def tall_points(rover: grouser.Rover) -> np.ndarray:
    """The x and y in the chassis frame B of what stands up in the newest depth frame. The camera is on the chassis."""
    camera, wheel = rover.cameras["depth"], rover.description.wheels[0]
    depth, K, X_BC = camera.read().image[::4, ::4], camera.calibration.K, camera.calibration.X_BC
    rows, columns = np.nonzero(depth < SIGHT)
    p_C = np.linalg.solve(K, [4 * columns, 4 * rows, np.ones(len(rows))]) * depth[rows, columns]
    p_B = (X_BC[:3, :3] @ p_C).T + X_BC[:3, 3]
    tall = p_B[p_B[:, 2] > wheel.center[2] - wheel.radius + TALL, :2]
    cells, counts = np.unique(np.round(tall, 1), axis=0, return_counts=True)
    return cells[counts >= 5]  # fewer may be false matches


def clear_heading(obstacles: np.ndarray, goal: np.ndarray) -> float:
    """Both are measured from the rover, along the world's axes."""
    bearing, reach = math.atan2(goal[1], goal[0]), min(SIGHT, math.hypot(*goal))
    for heading in bearing + DETOURS:
        ahead, aside = turned(obstacles, -heading).T
        if not np.any((ahead > 0) & (ahead < reach) & (abs(aside) < BERTH)):
            return heading
    return bearing


def turned(points: np.ndarray, angle: float) -> np.ndarray:
    return points @ np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
