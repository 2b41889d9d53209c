"""Small arms and hands with known answers. Each arm points forward from the front of the body."""

import numpy as np

import grouser

from ..models import Part, X, Y, Z

HEIGHT, WRIST = 0.5, 1.0  # of the arm above the ground, and the x of its last joint
WIDE = 'lower="-2.6" upper="2.6"'
FRAME = {"kind": "fixed", "geometry": None, "mass": None}


def block(name, parent, origin, axis, size, center, **keys):
    """A link whose box is at `center` from its joint. The box is on a link of its own, as many exporters write it."""
    geometry = '<box size="{} {} {}"/>'.format(*size)
    solid = {"kind": "fixed", "geometry": geometry, "mass": keys.pop("mass", 0.3), "inertia": 1e-4}
    joint = Part(name, parent, tuple(origin), axis, geometry=None, mass=None, **{"limit": WIDE} | keys)
    return [joint, Part(f"{name}_solid", name, tuple(np.add(origin, center)), **solid)]


def arm(prefix="j", parent="body", y=0.0, limit=WIDE):
    """A turret, three pitches and a roll, whose last link ends 0.04 m beyond WRIST."""
    rows = [(0.25, Z, 0.05), (0.3, Y, 0.3), (0.6, Y, 0.3), (0.9, Y, 0.1), (WRIST, X, 0.04)]
    parts = []
    for number, (x, axis, length) in enumerate(rows, 1):
        size, center = (length - 0.01, 0.1 if number == 5 else 0.04, 0.04), (length / 2 + 0.005, 0, 0)
        parts += block(f"{prefix}{number}", parent, (x, y, HEIGHT), axis, size, center, limit=limit)
        parent = f"{prefix}{number}"
    return parts


def finger(name, y, axis, limit, parent="j5", z=0.0, x=WRIST + 0.04, length=0.08, **keys):
    """A bar 0.01 m thick, whose middle is at y."""
    size, center = (length, 0.01, 0.02), (length / 2, 0, 0)
    return block(name, parent, (x, y, HEIGHT + z), axis, size, center, limit=limit, mass=0.05, **keys)


def sliding(mimic=True, effort=""):
    """They meet at zero, and open to 0.08 m."""
    limit, follows = f'lower="0" upper="0.04" {effort}', ("f1", 1) if mimic else None
    return finger("f1", 0.005, Y, limit, kind="prismatic") + finger(
        "f2", -0.005, -Y, limit, kind="prismatic", mimic=follows
    )


def hinged():
    limit = 'lower="-0.6" upper="0.5"'
    return finger("f1", 0.03, Z, limit) + finger("f2", -0.03, Z, 'lower="-0.5" upper="0.6"', mimic=("f1", -1))


def linkage():
    """Parallelograms by mimics, as Robotiq's: the pads stay parallel, 0.07 m apart at zero."""
    parts, limit = [], 'lower="0" upper="0.8"'
    for name, side in (("f1", 1), ("f2", -1)):
        follows = ("f1", 1) if side < 0 else None
        parts += finger(name, 0.04 * side, -side * Z, limit, length=0.05, mimic=follows)
        parts += finger(f"{name}_pad", 0.04 * side, side * Z, limit, name, x=WRIST + 0.09, length=0.06, mimic=("f1", 1))
        parts += finger(f"{name}_rod", 0.02 * side, -side * Z, limit, length=0.03, mimic=("f1", 1))
    return parts


def three_fingers():
    limit, keys = 'lower="0" upper="0.04"', {"kind": "prismatic"}
    pair = finger("f2", -0.005, -Y, limit, z=0.012, **keys) + finger("f3", -0.005, -Y, limit, z=-0.012, **keys)
    return finger("f1", 0.005, Y, limit, **keys) + pair


def one_jaw():
    fixed = Part(
        "anvil",
        "j5",
        (WRIST + 0.08, -0.035, HEIGHT),
        kind="fixed",
        geometry='<box size="0.08 0.01 0.02"/>',
        mass=0.05,
        inertia=1e-5,
    )
    return [fixed, *finger("f1", -0.025, Y, 'lower="0" upper="0.07"', kind="prismatic")]


HANDS = {
    "mimic": sliding(),
    "two motors": sliding(mimic=False),
    "hinged": hinged(),
    "linkage": linkage(),
    "three": three_fingers(),
    "one jaw": one_jaw(),
}


def lifts_a_box(rover, place, size, mass):
    """Whether the rover takes a box from above, lifts it by 0.1 m or more, and drops it when it lets go."""
    box = {"shape": "box", "size": size, "mass": mass, "position": [*place, size / 2 + 1e-3]}
    tables = {"rover": rover, "terrain.source": "flat", "drive.mode": "external", "objects.box": box}
    sim = grouser.Simulation(grouser.load_scenario(tables))
    sim.rover.sleep(0.5)
    tool, box, up = sim.rover.arm, sim.entities["box"], np.array([0, 0, 0.05 + size])
    resting, X_BT = box.pose[2, 3], np.linalg.inv(sim.truth.pose) @ box.pose
    X_BT[:3, :3] = np.column_stack([-Z, Y, X])
    X_BT[2, 3] += max(tool.gripper.overhang + 0.005 - size / 2, size / 2 - tool.gripper.depth + 0.005, 0)
    above = X_BT.copy()
    above[:3, 3] += up
    tool.move_to(above)
    tool.move_to(X_BT, straight=True, touching=True)
    tool.grip()
    tool.move_to(above, straight=True, touching=True)
    is_lifted = tool.holding and box.pose[2, 3] > resting + 0.07  # the rover leans under the load
    tool.release()
    sim.rover.sleep(1.0)
    return is_lifted and box.pose[2, 3] < resting + 0.03
