import math

import pytest

from grouser.dynamics.steady import TRIAL, steady_running
from grouser.studies.rigs.wheel import PACE, WheelRig, carriage_for, run_wheel
from grouser.support.arrays import records


@pytest.mark.parametrize("contact", ["soft", "bekker"])
@pytest.mark.parametrize("soil", ["lunar-nominal", "cmu-sand", "mars-mojave", "clay"])
@pytest.mark.parametrize("angle_deg", [0, 30])
def test_the_steady_form_is_what_the_rig_settles_to(contact, soil, angle_deg):
    """To 0.2 % of the load and 1 % of the sinkage: the rig's run ends a little short of the steady state."""
    wheel = {"radius": 0.1, "width": 0.08, "grouser_height": 0.01, "grouser_count": 16, "load": 40}
    rig = WheelRig(**wheel, soil=soil, contact=contact, slip_angle_deg=angle_deg)
    for slip in (-1, -0.3, 0, 0.2, 0.6, 0.95):
        motion = carriage_for(slip, math.radians(angle_deg), PACE * 0.1)._asdict()
        trials = records(TRIAL, [wheel | motion | {"mass_share": 4, "in_line": 1}])
        pull, side, torque, sinkage = steady_running(trials, rig.soil, 9.81, contact == "soft")[0]
        reading = run_wheel(rig, slip)
        forces = reading.drawbar_pull, reading.side_force, reading.torque / 0.1
        assert (pull, side, torque / 0.1) == pytest.approx(forces, rel=0.005, abs=0.08)
        assert sinkage == pytest.approx(reading.sinkage, rel=0.01)
