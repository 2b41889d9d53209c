"""Seeded random scenes that mix rovers, objects, arms, digging, power and faults."""

import math
import random

import pytest

import grouser

WHEELED = ["rocker-bogie", "yutu", "lru", "lru-arm", "lru-arm", "polar-scout", "two-rockers", "triple-bogie", "rigid"]
SOILS = ["lunar-nominal", "grc-1", "mars-m90", "toyoura", "dry-sand", "sandy-loam", "clay"]
SPACING = 2.6  # m between the rovers' starts


def random_power(draw):
    """Some of the batteries are so small that they run out within the run."""
    power = {"battery_wh": draw.choice([0.02, 0.1, 500]), "idle_w": draw.uniform(0, 30), "charge": draw.uniform(0.3, 1)}
    power |= {"resistance": draw.choice([0, 0.5]), "panels": [{"area": draw.uniform(0.05, 1), "normal": [0, 1, 1]}]}
    power |= {"wake_charge": 0.2} if draw.random() < 0.5 else {}
    hubs = {"heat_capacity": draw.choice([2, 2000]), "area": 0.1, "holds": "wheel_motors", "limits_c": [-40, 35]}
    return {"power": power} | ({"thermal": {"hubs": hubs}} if draw.random() < 0.5 else {})


def random_rover(draw, index):
    """All but the first face the first, so that they meet."""
    kind, bearing = draw.choice(WHEELED), 2.1 * index + draw.uniform(-0.3, 0.3)
    is_layout = kind in ("two-rockers", "triple-bogie", "rigid")
    rover = {"layout": kind, "mass": draw.uniform(8, 150)} if is_layout else {"model": kind}
    rover["contact"] = draw.choice(["soft"] * 7 + ["bekker", "point", "rigid"])
    rover["drive"] = {"mode": "external"}
    if index:
        rover["position"] = [SPACING * math.cos(bearing), SPACING * math.sin(bearing)]
        rover["heading_deg"] = math.degrees(bearing) + 180 + draw.uniform(-20, 20)
    if kind != "polar-scout" and draw.random() < 0.4:
        rover |= random_power(draw)
    return rover


def random_object(draw, position):
    shape = {"shape": draw.choice(["box", "cylinder", "sphere"]), "size": draw.uniform(0.08, 0.45)}
    motion = {"mass": 10 ** draw.uniform(-0.7, 1.3), "heading_deg": draw.uniform(0, 360), "position": position}
    thrown = {"velocity": [draw.uniform(-1, 1), draw.uniform(-1, 1), 0]} if draw.random() < 0.3 else {}
    return shape | motion | thrown


def random_tables(draw):
    rovers = {f"r{index}": random_rover(draw, index) for index in range(draw.choice([1, 1, 2, 2, 3]))}
    terrain = {"source": "flat", "slope_deg": draw.choice([0, 0, 8, 18]), "roughness": draw.choice([0, 0.02])}
    terrain |= {"rocks": {"coverage": 0.08, "max_diameter": 0.5, "loose": True}} if draw.random() < 0.4 else {}
    sand = {"kind": "soil", "soil": {"base": "toyoura", "kphi": 2e5}, "position": [0, 0], "diameter": 5}
    terrain["place"] = [sand] if draw.random() < 0.35 else []
    places = ([draw.uniform(-2.5, 2.5), draw.uniform(-2.5, 2.5)] for _ in range(draw.randrange(5)))
    objects = {f"o{index}": random_object(draw, place) for index, place in enumerate(places)}
    if rovers["r0"].get("model") == "lru-arm":
        objects["load"] = {
            "shape": "box",
            "size": 0.1,
            "mass": draw.uniform(0.3, 2),
            "position": [-0.9, 0],
            "port": True,
        }
        rovers["r0"]["devices"] = {"gripper": {"type": draw.choice(["fingers", "dock"])}}
    elif draw.random() < 0.4:  # the wheels spin against it, and dig in
        objects["wall"] = {"shape": "box", "size": [0.2, 1.2, 1], "position": [1.2, 0], "friction": 0.05}
    if draw.random() < 0.03:
        launch = {"height": 0.2, "velocity": [0, 2, 0]}
        rovers["ball"] = {"model": "tumbleweed", "diameter": 1.5, "mass": 3, "position": [0, -4.5], "launch": launch}
    world = {"planet": draw.choice(["moon", "moon", "mars", "earth"]), "soil": draw.choice(SOILS)}
    tables = {"seed": draw.randrange(2**32), "world": world, "terrain": terrain, "rovers": rovers, "objects": objects}
    tables |= {"wind": {"speed": 0}} if "ball" in rovers else {}
    return tables | ({"radio": {"preset": "moon", "data_rate": 1e4}} if draw.random() < 0.15 else {})


@pytest.fixture(scope="session")
def random_scene():
    """Gives a seed's simulation. A layout in which two things start inside each other is drawn again."""

    def make(seed):
        draw = random.Random(seed)
        while True:
            try:
                return grouser.Simulation(grouser.load_scenario(random_tables(draw)))
            except grouser.InputError as error:
                if "would start inside" not in str(error):
                    raise

    return make


@pytest.fixture(scope="session")
def act_at_random():
    """Gives one random command to each wheeled rover, and sometimes breaks a part or changes the scene."""

    def command(draw, simulation, name):
        rover = simulation.rovers[name]
        motor = draw.choice(list(rover.motors))
        match draw.randrange(12):
            case 0:
                for wheel in rover.description.wheels:
                    rover.motors[wheel.name].set_torque(0)
            case 1:
                rover.stop()
            case 2:
                kind, seconds = draw.choice(["jam", "free", "weak"]), draw.uniform(0.2, 5)
                simulation.inject_fault(motor, kind, rover=name, time=simulation.time + 0.2, duration=seconds)
            case 3:
                target, kind = draw.choice(["imu", "encoders"]), draw.choice(["dropout", "freeze"])
                simulation.inject_fault(target, kind, rover=name, duration=draw.uniform(0.2, 2))
            case 4 | 5 | 6 if rover.arms:  # with no check for collisions, so the arm also hits the soil and the rover
                positions = [angle + draw.uniform(-0.5, 0.5) for angle in arm_angles(simulation, name)]
                limits = [rover.description.joints[joint].limits or (-9, 9) for joint in rover.arm.joints]
                positions = [min(max(angle, low), high) for angle, (low, high) in zip(positions, limits, strict=True)]
                rover.arm.follow([1.5], [positions], wait=False)
            case 7 if rover.arms:
                rover.devices["gripper"].set(grip=draw.choice([1, 0]))
            case _:
                rover.drive(draw.uniform(-0.3, 0.6), draw.uniform(-0.3, 0.3))

    def arm_angles(simulation, name):
        return [simulation.entities[name].joints[joint] for joint in simulation.rovers[name].arm.joints]

    def act(seed, simulation):
        draw = random.Random(seed)
        for name in simulation.rovers:
            if name != "ball":
                command(draw, simulation, name)
        loose = [name for name in simulation.entities if name.startswith("o")]
        match draw.randrange(14):
            case 0:
                x, y = draw.uniform(-2, 2), draw.uniform(-2, 2)
                simulation.add_object(f"o-{len(simulation.commands)}", **random_object(draw, [x, y]))
            case 1 if loose:
                simulation.move_object(draw.choice(loose), [draw.uniform(-2, 2), draw.uniform(-2, 2)])
            case 2 if loose:
                simulation.remove_object(draw.choice(loose))
            case 3:
                simulation.adjust({"world.soil.friction_angle_deg": draw.uniform(25, 40)})
            case 4:
                simulation.clear_fault()

    return act
