"""A collision detector of your own: a wall across the rover's way, which stops its wheels."""

import grouser

WALL_X, WHEEL_RADIUS = 1.5, 0.16
MARGIN = 0.005  # reporting a touch just before it happens keeps a sliding contact from chattering


def wall(links):
    """`links` has each link's pose in the world, as a 4 x 4 matrix."""
    for name, pose in links.items():
        x, y, z = pose[:3, 3]
        depth = x + WHEEL_RADIUS - WALL_X
        if name.endswith("wheel") and depth > -MARGIN:
            yield grouser.ContactPoint(name, (WALL_X, y, z), normal=(-1, 0, 0), depth=depth, other="wall", friction=0.1)


scenario = grouser.load_scenario(None, {"terrain.source": "flat", "drive.speed": 0.3})
sim = grouser.Simulation(scenario, collision_detector=wall)
sim.rover.sleep(6)

touches = [contact for contact in sim.contacts if contact.bodies[1] == "wall"]
for contact in touches:
    print(f"{contact.bodies[0]} presses on the wall with {-contact.force[0]:.0f} N")
assert len(touches) == 2
