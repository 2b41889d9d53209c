"""The `lru-arm` on flat ground, with an object behind it that it can pick up."""

import numpy as np

import grouser

GRAVITY = {"moon": 1.62, "earth": 9.81}
PLACE = (-0.95, 0.0)
DOCK = {"type": "dock"}
ON_PORT = (0, 0, 0.054)  # from the middle of the usual box


def simulation(box=None, gripper=None, planet="moon", rover=None, **tables):
    """Its wrist sensor has no noise. `box=False` leaves the box out."""
    devices = {"gripper": gripper or {}, "wrist_force": {"noise": 0, "torque_noise": 0}}
    usual = {"shape": "box", "size": 0.1, "mass": 1.5, "position": PLACE, "port": True}
    scenario = {
        "terrain": {"source": "flat"},
        "world": {"planet": planet},
        "rover": {"model": "lru-arm", "devices": devices} | (rover or {}),
        "drive": {"mode": "external"},
        "objects": {} if box is False else {"box": usual | (box or {})},
    }
    return grouser.Simulation(grouser.load_scenario(scenario | tables))


def downward(position):
    """X_BT for a tool that points down, and whose fingers close along the chassis's y."""
    X_BT = np.eye(4)
    X_BT[:3] = np.column_stack([(0, 0, -1), (0, -1, 0), (-1, 0, 0), position])
    return X_BT


def box_position(sim):
    """In the chassis frame."""
    return (np.linalg.inv(sim.truth.pose) @ sim.entities["box"].pose)[:3, 3]


def reach_for(arm, position):
    arm.move_to(downward(np.add(position, (0, 0, 0.12))), touching=True)
    arm.move_to(downward(position), straight=True, touching=True)


def lift(arm, speed=1.0):
    arm.move_to(downward(arm.pose[:3, 3] + (0, 0, 0.15)), straight=True, touching=True, speed=speed)


def pick_up(sim, offset=(0, 0, 0.01), force=None, speed=1.0):
    arm = sim.rover.arm
    reach_for(arm, box_position(sim) + offset)
    assert arm.grip(force)
    lift(arm, speed)
    sim.rover.sleep(1)
    return arm


def point_masses(sim):
    """Each link's mass and the place of it in the world, by its name."""
    poses = sim.truth.links
    return {
        link.name: (link.mass, poses[link.name][:3] @ (*np.subtract(link.center_of_mass, link.origin), 1))
        for link in sim.rover.description.links
    }


def corners_in_hand(sim):
    """Where the corners of the usual box are in the frame of the arm's last link."""
    corners = np.array([(x, y, z, 1) for x in (-0.05, 0.05) for y in (-0.05, 0.05) for z in (-0.05, 0.05)])
    return corners @ (np.linalg.inv(sim.truth.links["flange"]) @ sim.entities["box"].pose)[:3].T


def moved_in_hand(sim, corners):
    return np.linalg.norm(corners_in_hand(sim) - corners, axis=1).max()
