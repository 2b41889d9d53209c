"""The pilot on slopes, in craters and in shadow, and over distances at which it does not stop."""

import math

import numpy as np
import pytest

import grouser
from grouser.autonomy import progress
from grouser.autonomy.follower import Tracking, retraced
from grouser.autonomy.localisation import slam
from grouser.autonomy.localisation.poses import tilt_of
from grouser.autonomy.mapping import coarse_map
from grouser.interface.guidance import Status

TRUTH = {"drive.localiser": "truth", "drive.map": "truth"}  # for a test of the planner alone


def simulation(goal, terrain=(), **keys):
    scenario = {
        "duration": 400,
        "physics": {"step": 0.01},
        "terrain": {"source": "flat", **dict(terrain)},
        "world": {"sun": {"azimuth_deg": 140, "elevation_deg": 35}},
        "drive": {"mode": "autonomous", "speed": 0.3, "goal": goal},
    }
    return grouser.Simulation(grouser.load_scenario(scenario, keys))


def statuses(sim):
    heard = []
    sim.ground_station.listeners.append(lambda report: heard.append(report) if isinstance(report, Status) else None)
    return heard


@pytest.fixture(scope="module")
def long_drive():
    """28 m, with a heading that is a degree wrong from the start, and room for 8 landmarks and 5 submaps."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slam, "_MAX_LANDMARKS", 8)
        patch.setattr(coarse_map, "_MAX_SUBMAPS", 5)
        sim = simulation([28, 0], {"roughness": 0.01})
        heard, inertial = statuses(sim), sim.scene.first.pilot.localiser.odometry.state.filter
        turn = math.radians(1)
        inertial.X_OB[:2] = (
            np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]]) @ inertial.X_OB[:2]
        )
        inertial.clones = dict.fromkeys(inertial.clones, inertial.X_OB)
        for row in (5, *range(22, len(inertial.covariance), 6)):  # the headings of the pose and of its clones
            inertial.covariance[row, 5::17] += turn**2
        return sim, sim.run(save=False), heard


def test_on_clear_ground_it_does_not_stop(long_drive):
    _, summary, heard = long_drive
    assert summary["outcome"] == "reached"
    assert {one.activity for one in heard if 1 < one.position[0] < 27} == {"driving"}


def test_the_sun_puts_a_wrong_heading_right(long_drive):
    _, summary, _ = long_drive
    assert summary["position_error"] < 0.1  # a degree would give 0.49 m


def test_its_maps_and_its_graph_keep_to_their_bounds(long_drive):
    pilot = long_drive[0].scene.first.pilot
    state, submaps = pilot.localiser.state, pilot.navigator.state.world.coarse_map.middles()
    assert len(state.landmarks) == 8 and len(state.graph.times) == len(state.followed) <= 10
    assert np.diff([one.rolled for one in state.landmarks]).max() < 8  # they still cover the whole way
    assert len(submaps) == 5 and submaps[:, 0].min() > 12


@pytest.mark.parametrize(("east", "outcome"), [(-6, "reached"), (6, "stopped")])
def test_it_goes_down_a_slope_that_it_would_not_climb(monkeypatch, east, outcome):
    monkeypatch.setattr(progress, "_LONGEST_DETOUR", 15.0)  # the slope has no end
    sim = simulation([east, 0], {"slope_deg": 23}, **TRUTH, **{"rover.heading_deg": 0 if east > 0 else 180})
    summary = sim.run(save=False)
    assert summary["outcome"] == outcome and sim.truth.position[0] < 1


def test_it_leaves_a_crater_that_it_starts_in():
    crater = {"kind": "crater", "position": [0, 0], "diameter": 9, "depth": 0.8}
    sim = simulation([7, 0], {"place": [crater]})
    summary, heard = sim.run(save=False), sim.ground_station.status
    assert summary["outcome"] == "reached" and heard.position[2] - summary["start_position"][2] > 0.5


def test_it_learns_that_a_soil_is_poor():
    def share(soil):
        sim = simulation([8, 0], {"slope_deg": 8}, **TRUTH, **{"world.soil": soil})
        assert sim.run(save=False)["outcome"] == "reached"
        return sim.scene.first.pilot.navigator.state.world.traction.share

    assert share("dry-sand") < 0.75 < share("lunar-nominal")


def test_it_lights_its_lamps_on_the_way_into_a_shadow():
    wall = {"kind": "box", "position": [13, 4], "size": [14, 0.5, 6]}
    lamp = {"kind": "lamp", "link": "head", "position": [0.02, 0, 0.07], "lumens": 40000, "fov_deg": 90}
    sun = {"azimuth_deg": 0, "elevation_deg": 15}
    sim = simulation([11, 0], {"place": [wall]}, **{"rover.devices.lamp": lamp, "world.sun": sun})
    lamps, lit = sim.scene.first.pilot._upkeep.lamps, []
    sim.ground_station.listeners.append(lambda _: lit.append((sim.truth.position[0], bool(lamps.state.on))))
    assert sim.run(save=False)["outcome"] == "reached"
    assert not any(on for east, on in lit if 0.1 < east < 1) and all(on for east, on in lit if 7 < east < 10)


@pytest.mark.parametrize(("ahead", "inherits"), [(1.0, True), (-1.0, False)])
def test_a_segment_planned_on_the_move_inherits_the_speed_and_the_slip_in_the_same_gear(ahead, inherits):
    def segment(step):
        return Tracking(np.outer(range(4), (step, 0, 0)), np.zeros(4))

    first, second, third = segment(1.0), segment(ahead), segment(ahead)
    first.move, first.speed = 1, 0.3
    second.take_over(first)
    third.take_over(second)  # as when the rover slides off each new route at once
    assert (third.rolled_on, third.speed) == (inherits, 0.3 * inherits) and not third.is_under_way


@pytest.mark.parametrize("gear", [1, -1])
@pytest.mark.parametrize("overestimate", [0.0, 0.15, 0.35, 2.0])
def test_the_way_back_leads_back_after_the_cameras_have_corrected_the_progress(gear, overestimate):
    limits = simulation([9, 0]).scene.first.pilot.navigator._limits
    trail = [np.array([gear * x, 0, 0]) for x in np.arange(overestimate, -3, -0.2)[::-1]]
    way = gear * retraced([*trail, np.zeros(3)], np.zeros(3), gear, 1.2, limits)[:, 0]
    assert np.all(np.diff(way) < 0) and -1.5 < way[-1] <= -1.2


def test_it_looks_more_often_while_its_wheels_slip():
    def travel_between_views(slope_deg):
        sim = simulation([9, 0], {"slope_deg": slope_deg})
        pilot, travels = sim.scene.first.pilot, set()
        while pilot.localiser.rolled < 5:
            sim.rover.sleep(1)
            travels.add(pilot.navigator._perception.state.rolled)
        return np.median(np.diff(sorted(travels)))

    assert travel_between_views(20) < 0.7 < travel_between_views(0)


def test_it_stops_backing_when_a_wall_behind_it_rears_it_up():
    wall = {"kind": "box", "position": [-0.95, 0], "size": [0.3, 2, 1]}
    sim = simulation([9, 0], {"place": [wall]}, **TRUTH)
    sim.rover.sleep(1)
    navigator, tilts = sim.scene.first.pilot.navigator, []
    navigator.state.trail = [np.array([x, 0, 0]) for x in (-1.7, -1.2, -0.7)]
    navigator._driver.back_out(navigator.state, "the rover slips")
    while navigator.activity == "backing":
        sim.rover.sleep(0.2)
        tilts.append(tilt_of(sim.truth.pose))
    assert max(tilts) == pytest.approx(navigator._limits.tilt, abs=math.radians(3))


@pytest.mark.long
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(9024, id="soft ground on a cross slope"),
        pytest.param(9015, id="a rock on the goal"),
        pytest.param(9018, id="a rock that stalls three wheels"),
    ],
)
def test_it_crosses_the_highlands_and_blames_no_sound_motor(seed):
    summary = grouser.Simulation(grouser.load_scenario("moon-highlands", {"seed": seed})).run(save=False)
    assert (summary["outcome"], summary["collisions"]) == ("reached", 0)
    assert not any("jammed" in note for note in summary["notes"])
