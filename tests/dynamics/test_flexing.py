"""Flexible wheels."""

import numpy as np
import pytest

from grouser import Simulation, load_scenario
from grouser.studies.rigs.wheel import WheelRig, run_wheel, wheel_notes, wheel_table
from grouser.studies.soil.reading import Setup, read_series


@pytest.mark.parametrize("contact", ["soft", "bekker"])
def test_a_softer_wheel_sinks_less_and_pulls_more_and_a_stiff_one_is_the_rigid_wheel(contact):
    readings = [run_wheel(WheelRig(stiffness=k, contact=contact), 0.2) for k in (2e3, 2e4, 2e5, 1e11, None)]
    sinkages, pulls = np.transpose([(one.sinkage, one.drawbar_pull) for one in readings])
    assert (np.diff(sinkages[:4]) > 0).all() and (np.diff(pulls[:4]) < 0).all()
    assert (sinkages[3], pulls[3]) == pytest.approx((sinkages[4], pulls[4]), rel=1e-3)


@pytest.mark.parametrize("soil", ["lunar-nominal", "mars-mojave"])
def test_a_rover_s_hubs_stand_lower_by_the_load_over_the_stiffness(soil):
    def floor(**keys):
        """The chassis's height above the deepest soil."""
        keys |= {"terrain.source": "flat", "rover.model": "yutu", "world.soil": soil, "drive.speed": 0.1}
        simulation = Simulation(load_scenario(None, keys))
        simulation.rover.sleep(20)
        return simulation.truth.position[2] + np.mean([wheel.sinkage for wheel in simulation.truth.wheels.values()])

    assert floor() - floor(**{"rover.wheels.stiffness": 3000}) == pytest.approx(140 * 1.62 / 6 / 3000, rel=0.03)


def test_a_stiffness_that_is_not_used_or_too_low_gets_a_note():
    assert "not used" in wheel_notes(WheelRig(stiffness=1e4, contact="point"), [])[0]
    assert "flattens by 2.5 radii" in wheel_notes(WheelRig(stiffness=100), [])[0]


def test_the_rig_s_table_carries_the_stiffness_and_the_slip_s_radius_to_a_fit(tmp_path):
    rig = WheelRig(stiffness=5e3, grouser_height=0.02, slip_radius="tips")
    readings = [run_wheel(rig, slip) for slip in (0, 0.3)]
    at_rim = run_wheel(rig.model_copy(update={"slip_radius": "rim"}), 1 - 0.7 * 0.17 / 0.15)
    assert at_rim.drawbar_pull == pytest.approx(readings[1].drawbar_pull, rel=1e-3)
    (tmp_path / "rig.csv").write_bytes(wheel_table(rig, readings).csv())
    errors = read_series(tmp_path / "rig.csv", Setup())[0].errors(rig.soil)
    assert abs(errors["drawbar_pull"]).max() < 0.003 and abs(errors["sinkage"]).max() < 0.01
