import numpy as np
import pytest

from grouser.autonomy.planning.planner import Goal, Planner, transformed
from grouser.autonomy.planning.routes import assess
from grouser.autonomy.planning.segment import cut_segment
from grouser.autonomy.planning.uncertain import first_uncertain
from grouser.autonomy.world_model import CraterDetection
from grouser.rovers.load import load_rover
from grouser.rovers.settings import RoverSettings
from grouser.rovers.settling import Settler


def plan(world, limits, goal=(7, 0)):
    X_WB = np.eye(4)
    X_WB[2, 3] = limits.height
    return Planner(world, limits, X_WB, Goal(np.array(goal, float), 1.0), 0.0)


def stone(height, radius=0.12):
    return lambda x, y: height * (np.hypot(x - 2.5, y) < radius)


def test_in_a_narrow_lane_a_low_rock_passes_between_the_wheels_and_a_tall_one_does_not(mapped, limits):
    def way_past(height):
        lane = mapped(lambda x, y: np.maximum(stone(height)(x, y), 0.5 * ((abs(y) > 1) & (abs(x) < 6) | (x < -1.2))))
        return plan(lane, limits).cautious

    way = way_past(0.19)
    assert way.poses[-1, 0] > 4
    assert (
        np.linalg.norm(transformed(way.poses, limits.wheels) - (2.5, 0), axis=2).min() > 0.12 + limits.wheel_width / 2
    )
    assert transformed(way_past(0.35).poses, limits.body[:, :2])[..., 0].max() < 2.5


@pytest.mark.parametrize("degrees", [0, 8])
def test_the_forecast_of_energy_and_slip_is_near_the_physics(limits, simulate, degrees):
    """The pilot is not told the soil, so a third is all that it promises before it has driven."""
    sim = simulate(drive__mode="constant", drive__speed=0.2, duration=20, terrain__slope_deg=degrees)
    summary, slope = sim.run(save=False), np.radians(degrees)
    assert limits.energy(slope) == pytest.approx(summary["energy"] / summary["distance"], rel=0.33)
    assert limits.slip(slope) == pytest.approx(summary["mean_slip"], abs=0.06)


def test_soft_ground_is_gone_round_and_crossed_only_if_there_is_no_other_way(mapped, limits):
    def nearest_approach(world):
        world.add_zone("soft", np.array([3.5, 0, 1.5]), 0.0)
        way = plan(world, limits).cautious
        assert way.poses[-1, 0] > 2.5
        return np.hypot(*(transformed(way.poses, limits.wheels) - (3.5, 0)).T).min()

    assert nearest_approach(mapped(lambda x, y: 0 * x)) > 1.5 - limits.cell
    assert nearest_approach(mapped(lambda x, y: 0.5 * ((abs(y) > 1.2) | (x < -1.2)))) < 1


def test_a_steep_crater_is_gone_round_unless_crossing_is_allowed(mapped, limits):
    world = mapped(lambda x, y: np.where(np.hypot(x, y) < 5, 0, np.nan))
    world.craters = [CraterDetection(np.array([10.0, 0.2, 3.0]), 0.65, 0.9, 0.0)]
    planner = plan(world, limits, (20, 0))
    routes = {
        name: assess(name, line, planner.coarse, limits, 0.25, world.spent)
        for name, line in planner.candidates().items()
    }
    assert list(routes) == ["cautious", "direct", "alternative"]
    assert routes["direct"].length < routes["cautious"].length and routes["direct"].risk > routes["cautious"].risk
    assert routes["direct"].slip > routes["cautious"].slip
    obstacle = first_uncertain(planner.bold, planner.terrain, world, limits)
    assert obstacle.subject == "crater" and obstacle.measurements["diameter"] == 6
    world.add_zone("cross", obstacle.disc, 0.0)
    assert plan(world, limits, (20, 0)).cautious.length == pytest.approx(routes["direct"].length, abs=0.1)


def test_a_segment_stops_short_of_unseen_ground(mapped, limits):
    planner = plan(mapped(lambda x, y: np.where(x < 1.8, 0, np.nan)), limits)
    settler = Settler(load_rover(RoverSettings()), 1.62)
    segment = cut_segment(planner.cautious.poses, planner.terrain, planner.terrain.known, limits, settler, 30, {})
    assert segment.cut == "unseen" and 1.4 < transformed(segment.poses, limits.wheels)[..., 0].max() < 1.8


def test_the_maps_follow_a_correction_of_the_pose(mapped, limits):
    world = mapped(stone(0.4, 0.3))
    world.add_zone("ban", np.array([1.0, 0.0, 0.2]), 0.0)
    plan(world, limits)
    X = np.array([[0, -1, 0, 1], [1, 0, 0, 0.5], [0, 0, 1, 0], [0, 0, 0, 1.0]])
    world.move(lambda _: X, 0.0)
    terrain, overview = (
        world.local.terrain(np.zeros(2), 5, limits),
        world.coarse_map.overview(world.coarse_map.extent()),
    )
    for grid, bump in ((terrain.grid, terrain.bump), (overview.grid, overview.bump)):
        assert grid.middle(*np.nonzero(bump > 0.2)).mean(axis=0) == pytest.approx([1, 3], abs=grid.cell)
    assert world.discs("ban")[0] == pytest.approx([1, 1.5, 0.2])
