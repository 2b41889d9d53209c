"""A user's route, followed by the local search alone: the rover is put at the end of each 2 m that is planned."""

import itertools
import math

import numpy as np
import pytest

from grouser.autonomy.planning.planner import Goal, Planner, chassis_line
from grouser.autonomy.planning.routes import distances
from grouser.autonomy.safety import SafeStop
from grouser.autonomy.swapping.planner import UserPlanner
from grouser.autonomy.swapping.user_part import PartError, UserPart


def user_planner(function):
    part = UserPart("planner", "mine.py:plan", "drive.planner", {}, lambda: 0.0)
    part.function = function
    return UserPlanner(part, None)


def plan(world, limits, planner, goal, pose=(0, 0, 0)):
    (x, y, heading), X_WB = pose, np.eye(4)
    X_WB[:2, :2] = [[math.cos(heading), -math.sin(heading)], [math.sin(heading), math.cos(heading)]]
    X_WB[:3, 3] = x, y, limits.height
    return Planner(world, limits, X_WB, Goal(np.array(goal, float), 1.0), 0.0, custom=planner)


def track(world, limits, function, goal):
    planner, pose, line = user_planner(function), (0, 0, 0), np.zeros((1, 2))
    for _ in range(30):
        poses = plan(world, limits, planner, goal, pose).cautious.poses
        poses = poses[distances(poses) <= 2.0]
        line = np.vstack([line, chassis_line(poses, limits)])
        pose = (*line[-1], poses[-1, 2])
        if math.dist(line[-1], goal) < 0.7:
            return line
    raise AssertionError("it never arrives")


def nearest(line, place):
    gaps = np.linalg.norm(line - place, axis=1)
    return gaps.argmin(), gaps.min()


@pytest.mark.parametrize(
    "function",
    [
        lambda map, pose, goal: [(-3, 4), goal],
        lambda map, pose, goal: [pose, [-3, 4, 99.0], np.asarray(goal)],
        lambda map, pose, goal: np.vstack([np.linspace((0, 0), (-3, 4), 40), np.linspace((-3, 4), goal, 40)]),
        lambda map, pose, goal: iter_of([(-3, 4)]),
    ],
)
def test_a_detour_is_driven_once_however_it_is_written(mapped, limits, function):
    line = track(mapped(lambda x, y: 0.0), limits, function, (3, 0))
    assert nearest(line, (-3, 4))[1] < limits.reach
    assert distances(line)[-1] < 1.1 * (5 + math.hypot(6, 4))


def iter_of(points):
    yield from points


@pytest.mark.parametrize("seed", range(3))
def test_any_corners_are_passed_in_their_order(mapped, limits, seed):
    corners = np.random.default_rng(seed).uniform(-4, 4, (3, 2))
    line = track(mapped(lambda x, y: 0.0), limits, lambda map, pose, goal: corners, (6, 0))
    assert distances(line)[-1] < 1.15 * distances(np.vstack([(0, 0), corners, (6, 0)]))[-1]
    for corner in corners:
        near = np.flatnonzero(np.linalg.norm(line - corner, axis=1) < 1.5 * limits.reach)
        line = line[near[0] :]


def test_a_rock_on_the_route_is_passed_and_a_corner_inside_one_is_given_up(mapped, limits):
    world = mapped(lambda x, y: 0.6 * ((np.hypot(x - 2.5, y) < 0.3) | (np.hypot(x - 7, y) < 0.5)))
    line = track(world, limits, lambda map, pose, goal: [(7, 0)], (0, 3))
    assert nearest(line, (2.5, 0))[1] > 0.3 + 0.8 * limits.half_width
    assert 0.5 + 0.8 * limits.half_width < nearest(line, (7, 0))[1] < 3.5


def test_a_planner_that_changes_its_mind_is_followed_back(mapped, limits):
    calls = itertools.count()
    function = lambda map, pose, goal: [pose, (8, 0)] if next(calls) < 2 else [pose, (0, 1), goal]  # noqa: E731
    line = track(mapped(lambda x, y: 0.0), limits, function, (0, 5))
    farthest = line[:, 0].argmax()
    assert line[farthest, 0] > 3 and nearest(line[farthest:], (0, 1))[1] < limits.reach


def test_the_map_holds_a_far_goal_and_shows_a_rock_where_it_is(mapped, limits):
    given = []
    world = mapped(lambda x, y: 0.6 * (np.hypot(x - 2, y + 3) < 0.4))
    way = plan(world, limits, user_planner(lambda *all: given.extend(all) or [(-30, 40)]), (150, -20)).cautious
    map, pose, goal = given
    assert pose == (0, 0, 0) and (goal.x, goal.y) == (150, -20)
    assert np.abs(np.subtract(map.place(map.index(goal)), goal)).max() <= map.cell / 2 + 1e-9
    rock, clear = map.index((2, -3)), map.index((-3, 2))
    assert map.hazards[rock] == map.BLOCKED and map.blocked[rock] and map.heights[rock] == pytest.approx(0.6)
    assert map.hazards[clear] == map.FREE and map.costs[clear] == pytest.approx(1) and map.costs[rock] > 20
    assert map.hazards[map.index(goal)] == map.UNKNOWN and np.isnan(map.heights[map.index(goal)])
    assert way.length == pytest.approx(50 + math.hypot(180, 60), rel=0.01)


@pytest.mark.parametrize("answer", [None, [], (), np.zeros((0, 2))])
def test_no_route_is_a_safe_stop(mapped, limits, answer):
    with pytest.raises(SafeStop, match=r"drive.planner \(mine.py:plan\) found no route"):
        plan(mapped(lambda x, y: 0.0), limits, user_planner(lambda *_: answer), (7, 0))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda map, pose, goal: goal, r"returned \[7.0, 0.0\]; return a list of \(x, y\)"),
        (lambda map, pose, goal: "north", "returned 'north'; return a list"),
        (lambda map, pose, goal: [(1,), goal], "return a list"),
        (lambda map, pose, goal: [(1, math.nan)], "returned nan among its numbers"),
        (lambda map, pose, goal: [goal, pose], "reverse it"),
        (lambda map, pose, goal: [map.index(pose), map.index(goal)], "indices of cells"),
        (lambda map, pose, goal: np.zeros((100_001, 2)), "the limit is 100,000"),
        (lambda map, pose, goal: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_bad_route_is_named_with_its_line_and_its_fix(mapped, limits, function, message):
    with pytest.raises(PartError, match=message) as caught:
        plan(mapped(lambda x, y: 0.0), limits, user_planner(function), (7, 0))
    assert f"test_custom.py, line {function.__code__.co_firstlineno})" in str(caught.value)
