"""The planner in space and time, on maps that are made by hand so that the best plan is known."""

import dataclasses
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grouser
from grouser.autonomy.consumption import Consumption
from grouser.autonomy.limits import Limits
from grouser.autonomy.planning.orbital.forecast import Departure
from grouser.autonomy.planning.orbital.heat import HeatModel
from grouser.autonomy.planning.orbital.legs import NoPlan, Site
from grouser.autonomy.planning.orbital.planner import OrbitalPlanner
from grouser.interface.messages import Mission
from grouser.interface.orbital_map import OrbitalMap, SiteClimate, SkyForecast, Skylines
from grouser.rovers.load import load_rover
from grouser.rovers.power.figures import Panel, ThermalNode

HOUR, CELL = 3600.0, 10.0
X, Y = np.meshgrid(np.arange(21) * CELL, np.arange(-7, 8) * CELL)
SPEED = 0.1 / 1.6  # made good, with the pilot's stops
MOON = SiteClimate(albedo=0.12, night=95.0, sky=2.7, convection=0.0)
#: It turns about the vertical, and so gives 100 W from a Sun of 1,000 W/m² on the horizon, whatever the heading.
TRACKING = Panel("mast", 0.4, 0.25, "chassis", (1, 0, 0), ((0, 0, 0),), False, (0, 0, 1), 0.0, 0.0)


@pytest.fixture(scope="module")
def rover():
    power = {"battery_wh": 100, "idle_w": 50, "sleep_w": 2, "charge_efficiency": 1}
    rover = load_rover(grouser.load_scenario({"rover": {"model": "lru", "power": power}}).rover)
    return dataclasses.replace(rover, power=dataclasses.replace(rover.power, panels=(TRACKING,)))


def north(elevations_deg):
    angles = np.radians(elevations_deg)
    return np.column_stack([0 * angles, np.cos(angles), np.sin(angles)])


def site_map(hours=12.0, sun_deg=(1, 1), skyline_deg=0.0, earth_deg=None, heights=0 * X):
    """The Sun and the Earth are points due north, and climb steadily from the first elevation to the second."""
    skylines = Skylines(1, np.zeros(1), np.radians(skyline_deg + 0 * X)[..., None])
    earth = None if earth_deg is None else north(earth_deg)
    light = north(sun_deg), 1e-6, np.full(2, 1000.0), 0.0, MOON
    sky = SkyForecast(np.array([0, hours * HOUR]), *light, skylines, skylines, earth, skylines)
    return OrbitalMap((0.0, -70.0), CELL, heights, hours * HOUR, sky)


def planned(rover, orbital, sites, charge=1.0, reserve=0.2, **terms):
    mission = Mission(speed=0.1, orbital_map=orbital, **terms)
    planner, start = OrbitalPlanner(rover, Limits.of(rover, 1.62), mission), Departure(0.0, (0.0, 0.0), charge)
    sites = [Site(f"site {index + 1}", *site) for index, site in enumerate(sites)]
    stops = planner.plan(start, sites, Consumption(), reserve)
    return planner.forecast(start, stops, Consumption()).report(start.place, stops)


def test_with_charge_to_spare_it_drives_straight_at_once(rover):
    plan = planned(rover, site_map(sun_deg=(-1, -1)), [[(100.0, 0.0)]])
    assert [stop.place for stop in plan.stops] == [(100, 0)] and plan.waiting == 0
    assert plan.arrival == pytest.approx(100 / SPEED)
    motors = 1.6 * 0.14 * 30 * 1.62 * 100
    assert plan.energy == pytest.approx(50 * plan.arrival + motors)
    assert plan.least_charge == pytest.approx(1 - plan.energy / (100 * HOUR))


def test_it_waits_until_sunrise_and_no_longer(rover):
    """The work takes 400 Wh, so it needs the Sun, which rises after 6 h. The battery spares a little before that."""
    plan = planned(rover, site_map(hours=24, sun_deg=(-1, 3)), [[(0.0, 0.0), 8 * HOUR]], charge=0.4)
    # 40 Wh − 2 W x t − 50 W x (6 h − t) = 20 Wh, and a step of the search is 2 min.
    assert 0 <= plan.stops[0].until - 280 / 48 * HOUR < 150
    assert plan.least_charge == pytest.approx(0.2, abs=0.025)


def test_it_charges_just_enough_for_the_dark(rover):
    """The last cell that is lit all over is 10 m out, and the work beyond takes 50 Wh."""
    plan = planned(rover, site_map(skyline_deg=10.0 * (X > 25)), [[(50.0, 0.0), HOUR]], charge=0.25)
    in_light, in_dark = 10 / SPEED / HOUR, 40 / SPEED / HOUR + 1
    needed = 20 + 50 * in_dark + 1 - 25 - 50 * in_light  # Wh, of which a wait is priced at 1
    assert 0 <= plan.waiting - needed / 98 * HOUR < CELL / SPEED  # a step of the search
    assert 0.2 < plan.least_charge < 0.29  # with that step's charge, and the light of the next 5 m


def test_it_takes_the_longer_way_in_the_light(rover):
    """The straight way takes 45 Wh, and the battery can spare 20 however long the rover waits."""
    orbital = site_map(skyline_deg=10.0 * ((X > 15) & (X < 185) & (Y < 35)))
    lit, straight = (planned(rover, orbital, [[(200.0, 0.0)]], reserve=0.8, wait_for_sun=on) for on in (True, False))
    assert max(stop.place[1] for stop in lit.stops) >= 50 and lit.least_charge > 0.79
    assert len(straight.stops) == 1 and straight.least_charge < 0.65


@pytest.mark.parametrize(
    ("orbital", "site", "why"),
    [
        (site_map(skyline_deg=10.0 * (X > 25)), [(50.0, 0.0), 2 * HOUR], "above the reserve of 20% as far as site 1"),
        (site_map(hours=0.1), [(100.0, 0.0)], "takes 1,600 s, and the run has 360 s left"),
        (site_map(heights=20.0 * (X == 100)), [(150.0, 0.0)], "no way to site 1 on slopes within"),
        (site_map(heights=np.maximum(X - 50, 0)), [(100.0, 0.0)], "site 1 is on a slope of 45°"),
        (site_map(), [(300.0, 0.0)], "site 1 is off the orbital map"),
    ],
)
def test_it_says_why_nothing_closes(rover, orbital, site, why):
    with pytest.raises(NoPlan, match=why):
        planned(rover, orbital, [site])


@pytest.mark.parametrize("has_battery", [True, False])
def test_it_keeps_in_sight_of_earth(rover, has_battery):
    rover, goal = rover if has_battery else dataclasses.replace(rover, power=None), [[(100.0, 0.0)]]
    rising = planned(rover, site_map(earth_deg=(-1, 3)), goal, earth_in_sight=True)
    assert rising.waiting == pytest.approx(3 * HOUR, abs=1.01 * CELL / SPEED)
    behind_a_hill = site_map(sun_deg=(20, 20), earth_deg=(2, 2), skyline_deg=10.0 * ((abs(X - 50) < 15) & (Y < 25)))
    assert max(stop.place[1] for stop in planned(rover, behind_a_hill, goal, earth_in_sight=True).stops) >= 40
    with pytest.raises(NoPlan, match="keeps the Earth in sight as far as site 1"):
        planned(rover, site_map(earth_deg=(-1, -1)), goal, earth_in_sight=True)


def test_without_a_battery_it_goes_round_steep_ground(rover):
    hill = 15 * np.exp(-((X - 100) ** 2 + (Y + 10) ** 2) / 600)
    orbital = dataclasses.replace(site_map(heights=hill), sky=None)
    plan = planned(dataclasses.replace(rover, power=None), orbital, [[(200.0, 0.0)]])
    assert max(stop.place[1] for stop in plan.stops) >= 30 and plan.least_charge is None


def test_a_heater_makes_up_what_its_node_radiates(rover):
    node = ThermalNode("box", 5e3, 293.0, 0.1, (0, 0, 1), 0.8, 0.2, {}, 50.0, 273.0, None, 0.0, ("avionics",))
    heat = HeatModel(dataclasses.replace(rover.power, nodes={"box": node}), MOON)
    radiated = 0.08 * 5.670374e-8 * 273.0**4
    assert heat.steady_heating(np.array([[2.0], [99.0]])) == pytest.approx([radiated - 2, 0], abs=1e-3)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.floats(0.55, 1), st.floats(0, 1.5))
def test_any_plan_passes_its_sites_in_order_and_keeps_its_reserve(rover, seed, charge, hours):
    random = np.random.default_rng(seed)
    skyline = 2 + 2 * np.sin(X / 30 + random.uniform(0, math.tau)) * np.sin(Y / 30 + random.uniform(0, math.tau))
    sites = [[tuple(random.uniform((0, -70), (200, 70)).tolist()), hours * HOUR] for _ in range(2)]
    plan = planned(rover, site_map(hours=48, sun_deg=(0, 12), skyline_deg=skyline), sites, charge=charge)
    assert [[stop.place, stop.stay] for stop in plan.stops if stop.is_site] == sites
    assert plan.least_charge > 0.17  # the forecast is for the straightened route and the exact sites
    assert plan.arrival < 48 * HOUR
