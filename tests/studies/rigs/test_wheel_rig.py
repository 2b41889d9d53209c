import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

from grouser.studies.rigs.wheel import WheelRig, run_wheel
from grouser.support.errors import InputError


def textbook(rig, slip):
    """Pull, torque and sinkage from Wong's equations by adaptive quadrature, sharing no code with the product."""
    r, b, soil = rig.radius, rig.width, rig.soil

    def integral(entry, of_normal, of_shear):
        def integrand(angle):
            normal = (soil.kc / b + soil.kphi) * (r * (math.cos(angle) - math.cos(entry))) ** soil.n
            j = r * (entry - angle - (1 - slip) * (math.sin(entry) - math.sin(angle)))
            strength = soil.cohesion + normal * math.tan(math.radians(soil.friction_angle_deg))
            shear = strength * (1 - math.exp(-j / soil.shear_deformation_modulus))
            return normal * of_normal(angle) + shear * of_shear(angle)

        return r * b * quad(integrand, 0, entry)[0]

    entry = brentq(lambda entry: integral(entry, math.cos, math.sin) - rig.load, 1e-3, 1.5)
    pull = integral(entry, lambda angle: -math.sin(angle), math.cos)
    return pull, r * integral(entry, lambda _: 0, lambda _: 1), r * (1 - math.cos(entry))


def test_the_worked_example():
    reading = run_wheel(WheelRig(contact="bekker"), 0.2)
    assert (reading.drawbar_pull, reading.torque, reading.sinkage) == pytest.approx((3.881, 1.308, 8.759e-3), rel=1e-3)


@pytest.mark.parametrize("soil", ["sandy-loam", "lunar-nominal", "hit", "grc-1", "mars-mojave"])  # n from 0.7 to 1.4
@pytest.mark.parametrize(("radius", "width", "load"), [(0.15, 0.15, 37.8), (0.06, 0.05, 25), (0.25, 0.2, 600)])
def test_bekker_contact_agrees_with_the_textbook(soil, radius, width, load):
    """Twelve Gauss points miss the root singularity at the entry by a few parts in a thousand, and no more."""
    rig = WheelRig(radius=radius, width=width, load=load, soil=soil, contact="bekker")
    for slip in (0, 0.05, 0.3, 0.8):
        pull, torque, sinkage = textbook(rig, slip)
        reading = run_wheel(rig, slip)
        assert reading.drawbar_pull == pytest.approx(pull, abs=0.002 * load)
        assert (reading.torque, reading.sinkage) == pytest.approx((torque, sinkage), rel=0.005)


@pytest.mark.parametrize("contact", ["bekker", "soft"])
@pytest.mark.parametrize("finer", [{"step": 0.0025}, {"rim_points": 24}])
@pytest.mark.parametrize("soil", ["sandy-loam", "lunar-nominal", "mars-mojave"])
def test_a_finer_step_or_rim_changes_little(contact, finer, soil):
    """Under 2 %. Pull passes through zero, so it is allowed 0.2 % of the load."""
    wheel = {"contact": contact, "soil": soil, "grouser_height": 0.01, "load": 80}
    for slip in (0, 0.1, 0.4, 0.8):
        coarse, fine = run_wheel(WheelRig(**wheel), slip), run_wheel(WheelRig(**wheel, physics=finer), slip)
        assert coarse.drawbar_pull == pytest.approx(fine.drawbar_pull, rel=0.02, abs=0.16)
        assert (coarse.torque, coarse.sinkage) == pytest.approx((fine.torque, fine.sinkage), rel=0.02)


@pytest.mark.parametrize("contact", ["soft", "bekker", "point", "rigid"])
def test_side_force_mirrors_with_the_slip_angle(contact):
    left, right = (run_wheel(WheelRig(contact=contact, slip_angle_deg=angle), 0.2) for angle in (20, -20))
    assert left.side_force > 0.05 * 37.8
    assert (left.side_force, left.drawbar_pull) == pytest.approx((-right.side_force, right.drawbar_pull), rel=1e-3)


@pytest.mark.parametrize("contact", ["point", "rigid"])
def test_simple_contacts_slide_at_coulomb_friction(contact):
    pulls = [run_wheel(WheelRig(contact=contact), slip).drawbar_pull for slip in (-1, 0, 1)]
    assert pulls == pytest.approx(37.8 * math.tan(math.radians(35)) * np.array([-1, 0, 1]), abs=1e-3)


@pytest.mark.parametrize(("slip", "message"), [(20, "for 20 %, give 0.2"), (math.nan, "not nan")])
def test_a_slip_out_of_range_is_refused(slip, message):
    with pytest.raises(InputError, match=message):
        run_wheel(WheelRig(), slip)
