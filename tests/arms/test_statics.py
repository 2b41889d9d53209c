"""An arm's loads on its joints, on the wheels and on the soil, against closed forms; and what it runs into."""

import numpy as np
import pytest

import grouser
from grouser.rovers.arms.chain import Target

from .rig import DOCK, GRAVITY, ON_PORT, downward, pick_up, point_masses, simulation


@pytest.mark.parametrize("planet", GRAVITY)
def test_each_joint_bears_the_moment_of_all_beyond_it(planet):
    """τ = Σ m g (r × z) · axis. A gear's dry friction is viscous near rest, so it bears nothing once all is still."""
    sim = simulation(planet=planet)
    arm, rover = pick_up(sim), sim.rover.description
    arm.move_to([-1.2, 0.3, 0.3], [-1, 0.5, -0.3])
    sim.rover.sleep(30)
    masses, poses, torques = point_masses(sim), sim.truth.links, sim.rover.joints.read().torque
    for link in (link for link in rover.links if link.joint and link.joint.name in arm.joints):
        beyond = [masses[one.name] for one in rover.carried_by(link.name)] + [(1.5, sim.entities["box"].position)]
        X_WL = poses[link.name]
        moment = sum(np.cross(place - X_WL[:3, 3], (0, 0, mass * GRAVITY[planet])) for mass, place in beyond)
        assert torques[link.joint.name] == pytest.approx(moment @ X_WL[:3, :3] @ link.joint.axis, abs=1e-5)
    assert abs(torques["arm_shoulder"]) > 2 * GRAVITY[planet]


@pytest.mark.parametrize("planet", GRAVITY)
@pytest.mark.parametrize(("gripper", "offset"), [({}, (0, 0, 0.01)), (DOCK, ON_PORT)])
def test_the_wrist_sensor_reads_the_held_weight_as_soon_as_a_lift_is_over(planet, gripper, offset):
    """The rover rocks a little on the soil after a move, by under 0.1 m/s². A second later it is still."""
    sim = simulation(gripper=gripper, planet=planet)
    arm, sensor = pick_up(sim, offset), sim.rover.devices["wrist_force"]
    mass = 1.5 + sum(link.mass for link in sim.rover.description.carried_by("flange"))
    arm.move_to(downward(arm.pose[:3, 3] + (0, 0, 0.15)), straight=True)
    for tolerance in (0.1, 0.003):
        sensor.read_all()
        sim.rover.sleep(1)
        weights = np.linalg.norm([one.force for one in sensor.read_all()], axis=1)
        assert weights == pytest.approx(mass * GRAVITY[planet], abs=tolerance * mass)


def rear_share(sim):
    """Of the weight, by the lever rule: the centre of mass between the front and the rear wheels' contacts."""
    center = np.average(
        [p[0] for _, p in point_masses(sim).values()], weights=[m for m, _ in point_masses(sim).values()]
    )
    front, rear = (
        np.mean([one.position[0] for one in sim.contacts if one.bodies[0].startswith(end)]) for end in ("front", "rear")
    )
    return (front - center) / (front - rear)


@pytest.mark.parametrize(("contact", "tolerance"), [("rigid", 1e-3), ("soft", 1e-2)])
def test_the_wheel_loads_follow_the_lever_rule_as_the_arm_reaches_out(contact, tolerance):
    """On soft soil a wheel bears on a patch, which carries a small moment beside its force."""
    sim, shares, sinkages = simulation(False, planet="earth", rover={"contact": contact}), [], []
    for x in (-0.6, -1.0, -1.4):
        sim.rover.arm.move_to([x, 0, 0.35])
        sim.rover.sleep(3)
        wheels = sim.truth.wheels
        shares.append((wheels["rear_left_wheel"].load + wheels["rear_right_wheel"].load) / (40 * 9.81))
        sinkages.append((wheels["rear_left_wheel"].sinkage, sim.truth.pose[2, 0]))
        assert sum(wheel.load for wheel in wheels.values()) == pytest.approx(40 * 9.81, rel=tolerance)
        assert shares[-1] == pytest.approx(rear_share(sim), abs=tolerance)
    assert shares[-1] > shares[0] + 0.05
    sunk, nose_up = np.subtract(sinkages[-1], sinkages[0])
    assert (sunk > 3e-4 and nose_up > 1e-3) if contact == "soft" else abs(sunk) < 1e-4


def test_a_rover_tips_when_the_centre_of_mass_passes_its_rear_wheels_and_not_before():
    """It holds half its own mass, and moves their centre in steps of 4 mm. Braked wheels tip about their contacts."""
    sim = simulation({"mass": 20, "position": [-0.7, 0]}, rover={"contact": "rigid"})
    arm = pick_up(sim, speed=0.2)
    edge = np.mean([one.position[0] for one in sim.contacts if one.bodies[0].startswith("rear")])

    def overhang():
        masses = [*point_masses(sim).values(), (20, sim.entities["box"].position)]
        return edge - np.average([place[0] for _, place in masses], weights=[mass for mass, _ in masses])

    arm.move_to(downward(arm.pose[:3, 3] - (0.2, 0, 0)), straight=True, touching=True, speed=0.1)
    assert overhang() < -0.01
    while overhang() < 0.002:
        stands = sim.truth.wheels["front_left_wheel"].load > 0 and abs(sim.truth.pose[2, 0]) < 0.005
        assert stands or overhang() > -0.002
        arm.move_to(downward(arm.pose[:3, 3] - (0.01, 0, 0)), straight=True, touching=True, speed=0.02)
        sim.rover.sleep(0.5)
    sim.rover.sleep(8)
    assert sim.truth.pose[2, 0] > 0.05 and sim.truth.wheels["front_left_wheel"].load == 0


def force_toward(sim, position):
    """From 0.35 m above, and past the planner's checks."""
    arm = sim.rover.arm
    arm.move_to(downward(np.add(position, (0, 0, 0.35))))
    goal = arm.planner().chain.solve(Target.of(downward(position)), np.array(list(arm.positions.values())))
    arm.follow([4.0], [goal])


@pytest.mark.parametrize(
    ("other", "position", "tables"),
    [
        ("chassis", (-0.1, 0.25, 0), {"box": False}),
        ("ground", (-1.1, 0, -0.45), {"box": False, "rover": {"contact": "rigid"}}),
        ("box", (-0.95, 0, -0.3), {"box": {"size": 0.3, "mass": None, "port": False}}),
        ("box", (-0.95, 0, -0.3), {"box": {"size": 0.3}}),
    ],
)
def test_an_arm_is_stopped_by_what_it_runs_into(other, position, tables):
    """Its shoulder is made too weak to lift the rover. A contact gives by under 2 mm."""
    weak = {"joints": {"arm_shoulder": {"motor": {"max_torque": 30}}}}
    sim = simulation(planet="earth", **tables | {"rover": tables.get("rover", {}) | weak})
    with pytest.raises(grouser.ArmBlocked, match=r"the arm has stopped: arm_\w+ fell .* behind; something blocks it"):
        force_toward(sim, position)
    depths = [one.depth for one in sim.contacts if one.bodies[0].startswith("gripper") and one.bodies[1] == other]
    assert depths and max(depths) < 2e-3 and not sim.rover.arm.moving and "behind" in sim.rover.arm.fault


def test_on_the_moon_an_arm_that_presses_on_soft_soil_digs_in_and_unloads_the_wheels():
    sim = simulation(False)
    force_toward(sim, (-0.95, 0, -0.45))
    sim.rover.sleep(3)
    pressing = sum(one.force[2] for one in sim.contacts if not one.bodies[0].endswith("wheel"))
    carried = sum(one.force[2] for one in sim.contacts if one.bodies[0].endswith("wheel"))
    assert pressing > 10 and pressing + carried == pytest.approx(40 * 1.62, rel=0.01)
