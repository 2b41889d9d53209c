"""Blades, buckets and plates in the soil."""

import math

import numpy as np
import pytest

from grouser import Simulation, load_scenario

from .soil_loads import carried_soil

MASS = '<inertial><mass value="{}"/><inertia ixx="{i}" iyy="{i}" izz="{i}" ixy="0" ixz="0" iyz="0"/></inertial>'
BLADE = [("0 0 .1", ".006 .3 .2")]
PLATE = [("0 0 0", ".1 .1 .01")]
BUCKET = [(".1 0 0", ".2 .3 .006"), ("0 0 .06", ".006 .3 .12")]
BUCKET += [(".1 .15 .06", ".2 .006 .12"), (".1 -.15 .06", ".2 .006 .12")]
CLEARANCE = 0.1  # of the tool's origin, before the wheels sink
GRAVITY, DENSITY = 9.81, 1600


def boxes(shapes):
    tag = '<collision><origin xyz="{}"/><geometry><box size="{}"/></geometry></collision>'
    return "".join(tag.format(*shape) for shape in shapes)


def joint(name, kind, parent, origin, axis, limit=""):
    tags = f'<parent link="{parent}"/><child link="{name}"/><origin xyz="{origin}"/><axis xyz="{axis}"/>{limit}'
    return f'<joint name="{name}" type="{kind}">{tags}</joint>'


@pytest.fixture
def digger(tmp_path):
    """A 120 kg cart whose tool is on a slide, `lift`, and a hinge, `tilt`."""

    def digger(tool, **keys):
        light = MASS.format(1, i=0.01)
        drum = (
            '<collision><origin rpy="1.5708 0 0"/><geometry><cylinder radius=".2" length=".2"/></geometry></collision>'
        )
        text = f'<link name="base">{MASS.format(114, i=10)}{boxes([("0 0 0", "1 .6 .12")])}</link>'
        for name, place in {"fl": ".5 .45", "fr": ".5 -.45", "rl": "-.5 .45", "rr": "-.5 -.45"}.items():
            text += f'<link name="{name}">{light}{drum}</link>' + joint(
                name, "continuous", "base", f"{place} -.1", "0 1 0"
            )
        limit = '<limit lower="{}" upper="{}" effort="2000" velocity="{}"/>'
        text += f'<link name="lift">{light}</link><link name="tilt">{light}{boxes(tool)}</link>'
        text += joint("lift", "prismatic", "base", ".8 0 -.2", "0 0 1", limit.format(-0.3, 0.3, 0.05))
        text += joint("tilt", "revolute", "lift", "0 0 0", "0 1 0", limit.format(-1, 1.5, 1))
        (tmp_path / "digger.urdf").write_text(f'<robot name="digger">{text}</robot>')
        keys |= {"terrain.source": "flat", "drive.mode": "external", "world.planet": "earth", "duration": 1e3}
        keys |= {"rover.model": tmp_path / "digger.urdf", "rover.wheels.grouser_height": 0.02, "world.soil": "grc-1"}
        return Simulation(load_scenario(None, keys))

    return digger


def move(simulation, seconds, speed=0.0, **positions):
    simulation.rover.drive(speed)
    for name, position in positions.items():
        simulation.rover.motors[name].set_position(position)
    simulation.rover.sleep(seconds)


def force_on_tool(simulation):
    return sum((one.force for one in simulation.contacts if one.bodies == ("tilt", "ground")), np.zeros(3))


def imbalance(simulation):
    hollows, heaps, compacted = simulation.scene.ground.ruts[0].volumes()
    return (heaps + compacted + carried_soil(simulation)) / hollows - 1


def wheel_loads(simulation):
    return sum(wheel.load for wheel in simulation.truth.wheels.values())


def test_a_blade_leaves_a_trench_and_a_pile_whose_height_it_feels(digger):
    simulation = digger(BLADE)
    move(simulation, 4, lift=-CLEARANCE - 0.015)
    move(simulation, 1, 0.1)
    early = -force_on_tool(simulation)[0]
    move(simulation, 7, 0.1)
    blade = simulation.truth.position[0] + 0.8
    trench, pile = simulation.ground_height([blade - 0.05, blade + 0.05], 0)
    assert blade > 1.3 and trench < -0.015 and pile > 0.04
    # Rankine's thrust on the wall of soil ahead, times `side_wedge`. The pile is lower at its ends than in its middle.
    rankine = 0.5 * DENSITY * GRAVITY * (pile - trench) ** 2 * math.tan(math.radians(45 + 33.7 / 2)) ** 2 * 0.3
    assert 2 * early < -force_on_tool(simulation)[0] == pytest.approx(2 * rankine, rel=0.4)
    move(simulation, 6, lift=0.1)
    assert not force_on_tool(simulation).any() and simulation.ground_height(blade + 0.08, 0) > 0.02
    assert imbalance(simulation) == pytest.approx(0, abs=1e-5)


def test_a_plate_meets_bekker_s_pressure_holds_it_and_leaves_its_print(digger):
    simulation = digger(PLATE)
    move(simulation, 4, lift=-CLEARANCE - 0.005)
    depth, area = -simulation.ground_height(0.8, 0), simulation.scene.ground.ruts[0].cell ** 2
    area *= simulation.scene.first.engine.step_data.tools.pads["nodes"].sum()
    assert depth > 0.005 and area == pytest.approx(0.01, rel=0.6)  # the plate covers whole cells
    assert force_on_tool(simulation)[2] == pytest.approx(area * 4332e3 * depth**1.23, rel=0.25)
    assert force_on_tool(simulation)[2] + wheel_loads(simulation) == pytest.approx(120 * GRAVITY, rel=0.01)
    move(simulation, 30)
    move(simulation, 4, lift=0)
    assert -simulation.ground_height(0.8, 0) == pytest.approx(depth, abs=1e-3)


def test_a_bucket_lifts_soil_whose_weight_loads_the_wheels_and_pours_it_out(digger):
    simulation = digger(BUCKET)
    move(simulation, 4, lift=-CLEARANCE + 0.03, tilt=0.3)
    move(simulation, 10, 0.1)
    move(simulation, 8, lift=0.15, tilt=-0.2)
    load = carried_soil(simulation)
    assert 0.001 < load < 0.2 * 0.3 * 0.125
    assert wheel_loads(simulation) == pytest.approx((120 + DENSITY * load) * GRAVITY, rel=0.003)
    move(simulation, 15, -0.1)
    lip = simulation.truth.position[0] + 0.8
    move(simulation, 8, tilt=1.3)
    assert carried_soil(simulation) == 0
    assert simulation.ground_height(lip + np.linspace(-0.1, 0.3, 20), 0).max() > 0.04
    assert imbalance(simulation) == pytest.approx(0, abs=1e-5)


def test_without_ruts_the_ground_is_rigid_to_a_blade(digger):
    simulation = digger(BLADE, **{"terrain.ruts": False})
    level = simulation.truth.pose[2, 0]
    move(simulation, 4, lift=-CLEARANCE - 0.03)
    assert simulation.truth.pose[2, 0] > level + 0.02 and simulation.ground_height(0.8, 0) == 0
