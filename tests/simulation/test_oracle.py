"""The oracle against closed forms. Its lengths are promised to 2 %, and most are held to less."""

import cmath
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

import grouser
from grouser.rovers.load import load_rover
from grouser.simulation.oracle import oracle as oracle_module
from grouser.simulation.oracle.search import GRACE, Rules, ground_per_metre
from grouser.simulation.oracle.traction import steepest_climb
from grouser.studies.sweep.oracle_scores import oracle_table
from grouser.studies.sweep.sweep import run_sweep
from grouser.support.errors import InputError
from grouser.world.soil import load_soil
from grouser.world.terrain.obstacles import obstacle_points

HALF_WIDTH, STEP = 0.575, 0.225  # of the rocker-bogie, which climbs and rolls by 20°, and descends 25°
SAND = {"base": "dry-sand", "kphi": 300e3, "cohesion": 0, "friction_angle_deg": 20}


@pytest.fixture
def ask(simulate):
    def ask(goal, *place, **keys):
        keys = {"rover__model": "rocker-bogie", "drive__oracle": True, "drive__tolerance": 0.5} | keys
        (oracle,) = simulate(drive__goal=goal, terrain__place=place, **keys).scene.oracles.values()
        return oracle

    return ask


def tan(degrees):
    return math.tan(math.radians(degrees))


def box(x, y, length, width, height=1.0, **keys):
    return {"kind": "box", "position": [x, y], "size": [length, width, height], **keys}


def round_a_disc(distance, radius):
    """Between two points that are each `distance` from its centre, on opposite sides."""
    return 2 * math.sqrt(distance**2 - radius**2) + 2 * radius * math.asin(radius / distance)


@pytest.mark.parametrize(("slope", "goal"), [(0, (20, 3.3)), (15, (12, 9)), (24, (-20, 0))])
def test_on_a_plane_within_the_limits_the_route_is_straight(ask, slope, goal):
    oracle = ask(goal, terrain__slope_deg=slope)
    start = oracle.verdict.route.points[0]
    span = math.dist(start, goal)
    along_the_ground = math.hypot(1, tan(slope) * (goal[0] - start[0]) / span)
    assert oracle.verdict.route.length == pytest.approx((span - 0.5) * along_the_ground, rel=2e-3)
    assert math.dist(oracle.verdict.route.points[-1], goal) == pytest.approx(0.5)
    assert (oracle.limits.half_width, oracle.limits.step) == pytest.approx((HALF_WIDTH, STEP))


def test_a_slope_beyond_the_climb_limit_is_climbed_in_zigzags_at_that_limit(ask):
    route = ask((20, 0), terrain__slope_deg=24).verdict.route
    assert route.length == pytest.approx(19.5 * tan(24) / math.sin(math.radians(20)), rel=0.01)


def test_a_slope_beyond_the_roll_limit_is_crossed_in_zigzags_at_that_limit(ask):
    """Each leg makes sin(roll) / sin(slope) of its length along the contour, as its pitch lessens the roll."""
    slope, roll = math.radians(24), math.radians(20)
    pitch = math.acos(math.cos(slope) / math.cos(roll))
    along_the_contour = math.sqrt(1 - (math.sin(pitch) / math.sin(slope)) ** 2)
    assert ask((0, 20), terrain__slope_deg=24).verdict.route.length == pytest.approx(19.5 / along_the_contour, rel=0.01)


@pytest.mark.parametrize("goal", [(10, 0), (-10, 0)])
def test_a_slope_beyond_the_tilt_limit_has_no_route_up_or_down(ask, goal):
    verdict = ask(goal, terrain__slope_deg=26).verdict
    assert verdict.route is None and not verdict.is_open


@given(st.floats(0.01, 0.46), st.floats(0, math.pi), st.floats(-0.1, 0.37))
def test_a_zigzag_is_the_shortest_mix_of_two_allowed_headings(steepest, heading, climb):
    """Against a search of all pairs of headings, with the roll taken from the rover's own axes."""
    headings = np.append(np.linspace(-math.pi, math.pi, 721), heading)
    forward = np.column_stack([np.cos(headings), np.sin(headings), steepest * np.cos(headings)])
    forward /= np.linalg.norm(forward, axis=1, keepdims=True)
    up = np.array([-steepest, 0, 1]) / math.hypot(1, steepest)
    roll = np.arctan2(np.cross(up, forward)[:, 2], up[2])
    allowed = (steepest * np.cos(headings) <= climb) & (abs(roll) <= math.radians(20))
    moves = (forward[allowed, 0] + 1j * forward[allowed, 1]) / cmath.exp(1j * heading)
    left, right = moves[moves.imag >= -1e-12, None], moves[moves.imag <= 1e-12]
    gains = (left.real * (1e-12 + abs(right.imag)) + right.real * (1e-12 + abs(left.imag))) / (
        2e-12 + abs(left.imag) + abs(right.imag)
    )
    rules = Rules(np.zeros((4, 2)), 0.5, climb, tan(25), math.cos(math.radians(20)))
    found = ground_per_metre(rules, steepest, steepest * math.cos(heading), climb)
    assert 1 / found == pytest.approx(gains.max(initial=0.0), abs=0.02)


@pytest.mark.parametrize("thickness", [0.02, 0.5])
@pytest.mark.parametrize("spare", [0.06, -0.06])
def test_a_wall_is_passed_by_a_gap_only_if_the_rover_fits(ask, thickness, spare):
    """The terrain ends where the wall does. A thin wall lies between two columns of nodes."""
    low, high = 4.0, 4.0 + 2 * HALF_WIDTH + spare
    walls = box(6.1, low - 10, thickness, 20), box(6.1, high + 10, thickness, 20)
    route = ask((12.2, 0), *walls, terrain__size=30).verdict.route
    if spare < 0:
        assert route is None
    else:
        corner = complex(6.1 - thickness / 2, low)
        bend = cmath.phase(corner) + math.asin(HALF_WIDTH / abs(corner))
        half = math.sqrt(abs(corner) ** 2 - HALF_WIDTH**2) + HALF_WIDTH * bend
        assert route.length == pytest.approx(2 * half + thickness - 0.5, rel=0.015)


def test_a_round_obstacle_is_passed_along_its_tangents(ask):
    tank = {"shape": "cylinder", "size": [8, 2], "position": [8, 0]}
    route = ask((16, 0), objects={"tank": tank}).verdict.route
    assert route.length == pytest.approx(round_a_disc(8, 4 + HALF_WIDTH) - 0.5, rel=0.01)


@pytest.mark.parametrize("kind", ["rock", "box"])
def test_only_what_is_taller_than_the_step_is_in_the_way(ask, kind):
    def clearance(height):
        rock = {"kind": "rock", "position": [5, 0], "diameter": 1.0, "height": height}
        points = ask((10, 0), rock if kind == "rock" else box(5, 0, 1, 1, height)).verdict.route.points
        return abs(points[:, 1]).max()

    assert clearance(0.9 * STEP) < 0.25
    assert clearance(1.1 * STEP) == pytest.approx(0.5 + HALF_WIDTH, abs=0.2)


def test_a_route_among_seeded_rocks_on_a_slope_grazes_the_tall_ones_at_half_the_width(simulate):
    keys = {"terrain__slope_deg": 15, "terrain__rocks": {"coverage": 0.2}, "drive__goal": [-30, 0]}
    scene = simulate(drive__oracle=True, **keys).scene
    corners = scene.oracles["rover"].verdict.route.points
    path = np.linspace(corners[:-1], corners[1:], 200).reshape(-1, 2)
    points = obstacle_points(scene.ground.obstacles, scene.ground.obstacles_in((-35, -10, 5, 10), 0.2))
    above = points[..., 2] - tan(15) * points[..., 0]
    tall = points[(above.max(axis=1, keepdims=True) > STEP) & (above > 0)]
    assert KDTree(tall[:, :2]).query(path)[0].min() == pytest.approx(HALF_WIDTH, abs=0.03)


@pytest.mark.parametrize(("lift", "passes"), [(2.5, True), (0.5, False)])
def test_it_drives_under_what_is_higher_than_itself(ask, lift, passes):
    assert bool(ask((8, 0), box(4, 0, 1, 30, lift=lift), terrain__size=20).verdict.route) == passes


def test_a_scarp_in_the_soil_is_a_step(ask, tmp_path):
    """The rover would lean by only 15° with its wheels astride it."""
    for height, passes in ((0.32, False), (0.15, True)):
        np.save(path := tmp_path / f"{passes}.npy", np.tile(height * (np.arange(320) > 220), (120, 1)))
        keys = {"terrain__source": str(path), "terrain__cell_size": 0.05, "terrain__smooth_terraces": False}
        assert bool(ask((6, 0), **keys).verdict.route) == passes


def test_the_soil_s_limit_is_where_the_whole_rover_slips_as_much():
    """`grouser rig slope` has Yutu slip by 0.57 at 20° and by 0.83 at 24°."""
    yutu = load_rover(grouser.load_scenario(None, {"rover.model": "yutu"}).rover)
    assert math.degrees(math.atan(steepest_climb(yutu, load_soil("lunar-nominal"), 1.62))) == pytest.approx(20.4, abs=1)


def test_sand_on_a_slope_is_avoided_uphill_but_not_downhill_or_with_rigid_contact(ask):
    def length(x, contact="soft"):
        sand = {"kind": "soil", "position": [x / 2, 0], "diameter": 8, "soil": SAND}
        return ask((x, 0), sand, terrain__slope_deg=15, rover__contact=contact).verdict.route.length

    secant = math.hypot(1, tan(15))
    assert length(-16) == pytest.approx(15.5 * secant, rel=0.01)
    assert length(16, "rigid") == pytest.approx(15.5 * secant, rel=0.01)
    # The wheels on the firm side pull the others, so the middle of the rover may keep to about the sand's edge.
    assert length(16) == pytest.approx((round_a_disc(8, 4) - 0.5) * secant, rel=0.025)


def test_a_slope_that_is_all_sand_is_climbed_at_the_soil_s_limit(ask):
    oracle = ask((10, 0), terrain__slope_deg=10, world__soil=SAND)
    climb = steepest_climb(load_rover(grouser.load_scenario(None).rover), load_soil(SAND), 1.62)
    assert 0 < climb < tan(10)
    assert oracle.verdict.route.length == pytest.approx(9.5 * tan(10) / math.sin(math.atan(climb)), rel=0.02)


@pytest.mark.parametrize(("depth", "reachable"), [(0.6, True), (3.0, False)])
def test_a_goal_in_a_pit_is_reachable_only_if_its_walls_are_gentle(ask, depth, reachable):
    verdict = ask((12, 0), {"kind": "crater", "position": [12, 0], "diameter": 10, "depth": depth}).verdict
    assert bool(verdict.route) == reachable and not verdict.is_open


def test_a_start_beyond_the_limits_may_be_left_but_not_through_a_wall(ask):
    assert ask((GRACE + 0.3, 0), terrain__slope_deg=28).verdict.route
    beside = box(0, 0.55, 30, 0.1, 0.3)
    assert ask((5, -2), beside, terrain__size=20).verdict.route
    assert not ask((0, 3), beside, terrain__size=20).verdict.route


def test_the_first_metre_is_no_way_up_a_bank_from_level_ground(ask, tmp_path):
    """Its foot is 1.1 m from the start, so a route that ended a metre out would have the front wheels on it."""
    np.save(path := tmp_path / "bank.npy", np.tile(1.6 * np.maximum(0.05 * np.arange(-80, 81) - 1.1, 0), (161, 1)))
    keys = {"terrain__source": str(path), "terrain__cell_size": 0.05, "terrain__smooth_terraces": False}
    assert not ask((1.48, 0), **keys).verdict.route
    assert ask((1.2, 0), **keys).verdict.route


def test_waypoints_are_passed_in_order_anywhere_within_the_tolerance(ask):
    there_and_back = ask((1, 0), drive__waypoints=[[10, 0], [4, 0], [8, 0]]).verdict.route
    assert there_and_back.length == pytest.approx(9.5 + 5 + 3 + 6, rel=0.02)
    corner = ask((16, 0), drive__waypoints=[[8, 8]], drive__tolerance=2).verdict.route
    assert corner.length == pytest.approx(2 * math.hypot(8, 6) - 2, rel=0.01)
    assert not ask((16, 0), box(8, 8, 3, 3), drive__waypoints=[[8, 8]]).verdict.route


def test_a_waypoint_s_disc_is_entered_on_the_side_from_which_the_way_goes_on(ask):
    """A wall runs through the waypoint, and the near side of its disc is reached first."""
    route = ask((9, 0), box(5, 0, 0.1, 12), drive__waypoints=[[5, 0]], drive__tolerance=1).verdict.route
    assert 16 < route.length < 20


def test_the_map_is_widened_once_and_a_note_says_if_that_was_not_enough(simulate):
    def run(width):
        keys = {"drive__goal": [4, 0], "drive__oracle": True, "duration": 0.05}
        return simulate(terrain__place=[box(2, 0, 0.2, width)], **keys).run(save=False)

    assert run(60)["oracle_length"] > 60
    summary = run(400)
    assert summary["oracle_reachable"] is False and summary["oracle_length"] is None
    assert any("a safe route may lie farther out" in note for note in summary["notes"])


def test_rovers_leave_a_lander_by_its_ramp_and_their_loads_are_no_obstacles():
    keys = {"rovers.carrier.drive": {"mode": "external", "goal": [-8, 0], "oracle": True}, "terrain.source": "flat"}
    keys |= {"rovers.scout.drive.mode": "external", "terrain.rocks": False, "terrain.craters": False}
    route = grouser.Simulation(grouser.load_scenario("convoy", keys)).scene.oracles["carrier"].verdict.route
    assert route.points[:, 0].max() > 4 and route.length > 18


def test_a_large_map_is_coarsened_with_a_note_and_a_larger_one_is_refused(simulate, monkeypatch):
    with pytest.raises(InputError, match=r"drive\.oracle: the route and its margin span .* oracle = false"):
        simulate(drive__goal=[5000, 5000], drive__oracle=True)
    with pytest.raises(InputError, match="takes up to 100 waypoints"):
        simulate(drive__goal=[5, 0], drive__waypoints=[[1, 1]] * 101, drive__oracle=True)
    monkeypatch.setattr(oracle_module, "MAX_NODES", 20_000)
    summary = simulate(drive__goal=[10, 0], drive__oracle=True, duration=0.05).run(save=False)
    assert summary["oracle_length"] == pytest.approx(9, rel=0.01)
    assert any("oracle's cells" in note for note in summary["notes"])


def test_a_straight_drive_scores_one_whatever_the_tolerance_and_after_a_restore(simulate):
    keys = {"drive__mode": "waypoints", "drive__goal": [4, 0], "drive__speed": 0.25, "drive__oracle": True}
    keys |= {
        "drive__tolerance": 2,
        "duration": 60,
        "objects": {"crate": {"shape": "box", "size": [0.5] * 3, "position": [2, 5]}},
    }
    sim = simulate(**keys, require={"path_ratio": {"max": 1.25}})
    sim.rover.sleep(3.0)
    state, summary = sim.save_state(), sim.run(save=False)
    assert summary["oracle_length"] == pytest.approx(2, abs=0.02) and summary["distance"] > 3.5
    assert summary["path_ratio"] == pytest.approx(1, abs=0.02)
    assert summary["success"] and summary["requirements"][0]["met"]
    again = simulate(**keys)
    again.restore_state(state)
    assert again.run(save=False)["path_ratio"] == summary["path_ratio"]
    moved = simulate(**keys | {"duration": 0.05})
    moved.move_object("crate", [1.5, 0])  # the oracle judges the ground as it was at the start
    assert moved.run(save=False)["oracle_length"] == summary["oracle_length"]


def test_without_a_goal_or_the_key_there_is_no_verdict(simulate):
    summary = simulate(drive__oracle=True, duration=0.05).run(save=False)
    assert "oracle_reachable" not in summary
    assert "drive.oracle is not used, because the rover has no goal to drive to" in summary["notes"]
    assert not simulate(drive__goal=[5, 0]).scene.oracles


def test_a_sweep_is_scored_against_the_oracle(tmp_path):
    (study := tmp_path / "study.toml").write_text(
        """
        [set]
        duration = 12
        terrain = { source = "flat", place = [{ kind = "box", position = [0, 6], size = [4, 4, 1] }] }
        drive = { mode = "waypoints", speed = 0.25, oracle = true }
        [grid]
        drive.goal = [[2, 0], [20, 0], [0, 6], [5000, 5000]]
        """
    )
    summary = run_sweep(study, tmp_path / "sweep", workers=1)
    whole = summary["oracle"][0]
    assert (whole["reached"]["successes"], whole["reached"]["runs"]) == (1, 2)
    assert (whole["unreachable"], whole["unjudged"]) == ({"timeout": 1}, {"invalid": 1})
    assert whole["path_ratio"]["mean"] == pytest.approx(1, abs=0.03)
    rows = oracle_table(summary["oracle"]).rows
    assert [row[1] for row in rows] == ["1 of 2", "1 of 1", "0 of 1", "0 of 0", "0 of 0"]
    assert "Against the oracle" in (tmp_path / "sweep" / "report.html").read_text()
