"""Drives to a point in a loop: survey, plan, ask the operator about uncertain obstacles, and drive one segment.

Where the ground is clear, it surveys and plans on the move, and one segment follows another. At any point of the loop
it gives way to a moving obstacle, and then begins again with a survey.

It stops again for doubtful or unseen ground, a moving obstacle, a failed part or a question to the operator, and before
each segment in supervised mode.
"""

import math

import numpy as np

from grouser.autonomy.follower import PathFollower, Tracking, retraced
from grouser.autonomy.grid import Grid
from grouser.autonomy.health.drives import DriveMonitor
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.localisation.poses import azimuth_to, tilt_of
from grouser.autonomy.mapping.local_map import LocalMap
from grouser.autonomy.navigator_state import NavigatorState
from grouser.autonomy.operator_link import OperatorLink
from grouser.autonomy.perception_pipeline import Perception
from grouser.autonomy.planning.costs import UNCERTAIN_COST
from grouser.autonomy.planning.lattice import pose_cost
from grouser.autonomy.planning.planner import (
    ARRIVAL_SHARE,
    WIDEST_SHARE,
    Goal,
    Planner,
    chassis_line,
    turning_pose,
)
from grouser.autonomy.planning.routes import distances, resampled
from grouser.autonomy.planning.segment import ROLLING_SEGMENT, SEGMENT, Segment, cut_segment, ground_to_ban, is_safe
from grouser.autonomy.planning.uncertain import UncertainObstacle, first_uncertain, unseen
from grouser.autonomy.progress import count_stop
from grouser.autonomy.safety import BLOCKED, SafeStop
from grouser.autonomy.segment_driver import SegmentDriver
from grouser.autonomy.swapping.parts import SwappedParts
from grouser.autonomy.world_model import WorldModel
from grouser.interface.guidance import Activity, Order, Request
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.rovers.settling import Settler
from grouser.support.arrays import Floats

_LEAST_ROLLING = 1.2  # m of a segment that is planned on the move
_OVERLAP = 0.5  # m before a segment's end at which the next is planned
_WORTH_ASKING = 0.25  # m that crossing an uncertain obstacle must save for the pilot to ask
_FINEST = 4.0  # cells: the least tolerance that the local route's moves can meet
_MAX_LOOKS, _MAX_TRIES = 4, 12  # at one stop: extra views of single places, and plans that give no segment
_MAX_REPLANS = 4
_MAX_APPROACHES = 2  # plans made within the tolerance of the goal, after which it is content with being there
_MAX_BLOCKED_PLANS = 3  # plans in a row that find the way blocked
_FORESIGHT = 3.5  # m of the route that have to stay clear of moving obstacles
_LONGEST_HOLD, _HOLD = 60.0, 5.0  # s that it waits for a thing that blocks the only way: in all, and between surveys
_LEAST_ROVER = 0.25  # m of radius, from which a thing could be a rover
_WAITING = "waiting for a moving obstacle"


class Navigator:
    """After `go_to`, call `update` once a cycle until `activity` is "arrived" or "stopped"."""

    def __init__(
        self,
        rover: Rover,
        limits: Limits,
        slam: Localiser,
        perception: Perception,
        link: OperatorLink,
        period: float,
        drives: DriveMonitor,
        parts: SwappedParts,
    ) -> None:
        self._rover, self._limits, self._localiser = rover, limits, slam
        self._perception, self._link, self._period = perception, link, period
        self._settler, self.drives = Settler(rover.description, rover.gravity), drives
        self._follower, self.parts = PathFollower(rover, limits, period, drives, parts.follower), parts
        self._driver = SegmentDriver(rover, limits, slam, perception, self._follower, drives)
        self.state = NavigatorState(WorldModel(LocalMap(Grid(limits.cell, 0, 0, 0, 0), float(rover.start_pose[2, 3]))))

    @property
    def activity(self) -> Activity:
        return self.state.activity

    @property
    def is_under_way(self) -> bool:
        return self.activity in ("looking", "driving", "backing")

    def go_to(self, place: tuple[float, float], tolerance: float) -> None:
        state = self.state
        state.goal, state.toward = Goal(np.array(place, float), tolerance), None
        state.stops, state.walled, state.route, state.blocked_since = [], 0, None, None
        state.embeddings, state.nearest = 0, None
        self.drives.begin_route()
        self.set_tolerance(tolerance)
        self._pause()

    def set_tolerance(self, tolerance: float) -> None:
        """How near the present goal the rover has to come."""
        if goal := self.state.goal:
            self.state.goal = Goal(goal.place, max(float(tolerance), _FINEST * self._limits.cell))

    def halt(self, activity: Activity = "idle", reason: str = "") -> None:
        """Give up the goal. The caller must stop the wheels."""
        self._link.withdraw()
        self.state.activity, self.state.reason, self.state.track = activity, reason, None
        self.state.yielding = self.state.escaping = False

    def start_over(self) -> None:
        """After the rover has been off, it looks and plans afresh."""
        if self.state.goal and self.is_under_way:
            self._pause()

    def _pause(self) -> None:
        """Stop, to look and plan afresh."""
        self._rover.stop()
        self.halt("looking")
        self.state.surveyed, self.state.looks, self.state.tries, self.state.guess = False, [], 0, {}

    def follow_correction(self) -> None:
        """Move all that is kept in the world's frame with the poses that the localiser has revised."""
        now = self._rover.time
        X = self._localiser.correction(now)
        self.state.world.move(self._localiser.correction, now)
        self.state.move_path(X)
        self._perception.move_views(X)

    def update(self, joints: JointReading) -> None:
        """Raises SafeStop when it cannot go on."""
        if self.is_under_way:
            joules = self._period * sum(max(power, 0.0) for power in joints.power.values())
            self.state.world.spent.spend(joules, self._period * self._follower.cruise, self._limits)
        if self.activity in ("looking", "driving"):
            self._give_way(joints)
        if self.activity == "looking" and not self.state.yielding and self._rover.time >= self.state.resume_at:
            self._look(joints)
        if self.activity in ("driving", "backing"):
            self._drive(joints)

    def _give_way(self, joints: JointReading) -> None:
        """Wait for a moving obstacle that would come too near, or back out of its path."""
        state, now, pose = self.state, self._rover.time, turning_pose(self._localiser.pose, self._limits)
        moving, choice, length = state.world.moving, "go", 0.0
        moving.forget(now, pose[:2])
        if moving.obstacles:
            behind = retraced(list(state.trail), pose, state.gear, 2 * SEGMENT, self._limits)[:, :2]
            cruise, reach = self._follower.cruise, self._limits.reach
            choice, length = moving.choose(
                now, *state.way_ahead(pose, _FORESIGHT), behind, cruise, reach, state.yielding
            )
        if choice == "back":
            self._driver.back_out(state, "giving way to a moving obstacle", length)
        elif choice == "wait":
            if not state.yielding:
                self._pause()
                state.yielding, state.reason, state.blocked_since = True, _WAITING, None
                state.stops = [stop for stop in state.stops if math.dist(stop, pose[:2]) > SEGMENT]
            self._perception.follow(moving.nearest(now + 0.5, pose[:2]), joints, state.world)
        elif state.yielding:
            self._pause()

    def _may_clear(self) -> bool:
        """The way is blocked. Returns whether it waits and looks again, since a thing near by might drive off."""
        state, now, here = self.state, self._rover.time, self._localiser.pose[:2, 3]
        state.blocked_since = now if state.blocked_since is None else state.blocked_since
        near = [disc for disc in state.world.moving.standing if math.dist(disc[:2], here) < 2 * SEGMENT]
        if not any(disc[2] > _LEAST_ROVER for disc in near) or now - state.blocked_since > _LONGEST_HOLD:
            return False
        self._pause()
        state.reason, state.resume_at, state.stops = "waiting for the way to clear", now + _HOLD, state.stops[:-1]
        return True

    def _is_near(self, share: float) -> bool:
        assert self.state.goal
        return math.dist(self._localiser.pose[:2, 3], self.state.goal.place) <= share * self.state.goal.tolerance

    def _look(self, joints: JointReading) -> None:
        state, X_WB = self.state, self._localiser.pose
        assert state.goal
        if not state.surveyed:
            attempts = sum(math.dist(stop, state.goal.place) < state.goal.tolerance for stop in state.stops)
            if self._is_near(0.25 if attempts < _MAX_APPROACHES else WIDEST_SHARE):
                return self.halt("arrived")
            toward = state.goal.place if state.toward is None else state.toward
            self._perception.begin_survey(azimuth_to(X_WB, toward), state.world)
            self._count_stop()
            state.surveyed, state.reason = True, ""
        if self._perception.survey(joints, state.world):
            self._plan()

    def _count_stop(self) -> None:
        count_stop(self.state, self._localiser.pose[:2, 3].copy(), self._localiser.rolled, self._limits)

    def _make_plan(self) -> Planner:
        """Make a plan. If it shows a dead end, mark that on the map and plan again."""
        state, now, X_WB = self.state, self._rover.time, self._localiser.pose
        assert state.goal
        limits, gait = self.drives.derated(self._limits), self.drives.gait
        for _ in range(_MAX_REPLANS):
            planner = Planner(state.world, limits, X_WB, state.goal, now, gait, self.parts.planner)
            if planner.cautious.dead_end is None or state.world.local.aboard:
                break
            state.world.add_zone("dead_end", np.array([*planner.cautious.dead_end, 1.5 * limits.half_width]), now)
        return planner

    def _next_segment(self, length: float) -> tuple[Planner, Segment]:
        state, limits, planner = self.state, self._limits, self._make_plan()
        way, terrain = planner.cautious, planner.terrain
        state.route, state.toward = way.line, resampled(way.line, 0.25)[: int(8 * SEGMENT)][-1]
        drivable = terrain.known | (terrain.hidden & terrain.grid.discs(state.world.discs("cross")))
        settling = self._settler, state.iterations, state.guess
        leaning = tilt_of(self._localiser.pose)
        return planner, cut_segment(way.poses, terrain, drivable, limits, *settling, length, leaning)

    def _worth_asking(self, planner: Planner) -> tuple[UncertainObstacle | None, float]:
        """An uncertain obstacle on a shorter way, and what crossing it would save."""
        if (saving := planner.cautious.length - planner.bold.length) <= _WORTH_ASKING:
            return None, saving
        return first_uncertain(planner.bold, planner.terrain, self.state.world, self._limits), saving

    @property
    def _may_roll_on(self) -> bool:
        state = self.state
        is_busy = state.supervised or state.world.local.aboard or state.world.moving.obstacles
        return not (is_busy or self._has_doubts or self.drives.state.failed or state.will_stop or state.walled)

    @property
    def _has_doubts(self) -> bool:
        """Whether a sensor may have failed. The rover then stops, where its health checks can tell."""
        return self._perception.has_doubts or self._localiser.is_in_doubt

    def _roll_on(self, left: float) -> bool:
        """Plan on the move, with so many metres left to drive. Returns whether the way is clear for a new segment."""
        state = self.state
        assert state.track
        planner, segment = self._next_segment(ROLLING_SEGMENT)
        way, state.will_stop = planner.cautious, True
        length, ends = distances(segment.poses)[-1], len(segment.poses) == len(way.poses)
        costs = [pose_cost(way.costs, *pose) for pose in segment.poses[1:].tolist()]
        if length < (left + self._limits.cell if ends else _LEAST_ROLLING) or max(costs) >= UNCERTAIN_COST:
            return False
        if len(planner.walls_ahead()) or (self._link.present and self._worth_asking(planner)[0]):
            return False
        self._count_stop()
        self._publish(planner, with_choices=self._link.present)
        track, state.will_stop = Tracking(segment.poses, segment.slopes), ends
        track.take_over(state.track)
        state.track = track
        self._perception.begin_cruise(state.toward)
        return True

    def _publish(self, planner: Planner, with_choices: bool) -> None:
        lines = planner.candidates() if with_choices else {"cautious": planner.cautious.line}
        self._link.publish_plan(planner, lines, self.state.world, self._follower.cruise, self._perception.state.views)

    def _plan(self) -> None:
        planner, segment = self._next_segment(SEGMENT)
        if len(planner.cautious.poses) == 1 and self._is_near(WIDEST_SHARE + 0.03):
            return self.halt("arrived")
        if segment.cut == "unseen" and self._look_closer(segment, planner):
            return None
        self._publish(planner, with_choices=True)
        if self._is_walled_in(planner):
            return None
        obstacle, saving = self._worth_asking(planner)
        if obstacle and self._ask_about(obstacle, planner, saving):
            return None
        if segment.cut == "stalled" and (self._link.present or not segment.worthwhile):
            return self._ask_for_guess(segment)
        return self._start_segment(segment) if segment.worthwhile else self._rule_out(segment, planner)

    def _look_closer(self, segment: Segment, planner: Planner) -> bool:
        """Point the mast at the unseen ground that cut the segment short. Returns False if that would not help."""
        state, tried = self.state, planner.terrain.hidden[planner.terrain.grid.index(segment.place)]
        tried |= any(math.dist(place, segment.place) < self._limits.wheel_radius for place in state.looks)
        if tried or len(state.looks) >= _MAX_LOOKS or distances(segment.poses)[-1] >= SEGMENT / 2:
            return False
        state.looks.append(segment.place)
        return self._perception.begin_look_at(segment.place)

    def _is_walled_in(self, planner: Planner) -> bool:
        """Whether it waits for a blocked way to clear. It makes a safe stop if there is no hope of that."""
        state, walls = self.state, planner.walls_ahead()
        state.walled = state.walled + 1 if len(walls) else 0
        near = len(walls) > 0 and math.dist(walls[0], self._localiser.pose[:2, 3]) < 2 * SEGMENT
        hopeless = near and state.walled >= _MAX_BLOCKED_PLANS
        if (hopeless or (near and state.world.local.aboard)) and self._may_clear():  # a deck has no room to explore
            return True
        if hopeless:
            raise SafeStop(f"{BLOCKED} at ({walls[0][0]:.1f}, {walls[0][1]:.1f}), with no way round")
        return False

    def _ask_about(self, obstacle: UncertainObstacle, planner: Planner, saving: float) -> bool:
        """Ask the operator about an obstacle. Returns whether the rover now waits for the answer."""
        request = self._link.ask_about(obstacle, planner, saving, self._perception.state.views)
        return self._wait_for(request)

    def _ask_for_guess(self, segment: Segment) -> None:
        self.state.stalled = segment.place
        self._wait_for(self._link.ask_for_guess(segment))

    def _wait_for(self, request: Request) -> bool:
        if self._link.present:
            self.state.activity, self.state.reason = "asking", request.text
        else:
            self.answer(Order(request=request.id, choice=request.default), answered=False)
        return self._link.present

    def _start_segment(self, segment: Segment) -> None:
        state = self.state
        state.activity, state.track, state.mast_ready = "driving", Tracking(segment.poses, segment.slopes), False
        state.blocked_since, state.will_stop = state.blocked_since if state.walled else None, False
        self._perception.begin_drive(distances(segment.poses)[-1] > SEGMENT / 2, state.track.gear(0) == 1, state.world)
        if state.supervised:
            self._wait_for(self._link.ask_for_approval(chassis_line(segment.poses, self._limits), segment))

    def _rule_out(self, segment: Segment, planner: Planner) -> None:
        """Rule out what cut the segment short, and plan again in the next cycle."""
        state, terrain = self.state, planner.terrain
        state.tries += 1
        if not segment.cut or state.tries > _MAX_TRIES:
            if not self._may_clear():
                self._driver.back_out(state, f"{BLOCKED}: there is no safe move from here")
        elif segment.cut == "unsafe":
            self._ban_pose(segment.place)
        elif terrain.hidden[terrain.grid.index(segment.place)]:
            self._ask_about(unseen(segment.place, terrain, self._limits), planner, 0.0)
        else:
            state.world.local.mark_hidden(np.array([*segment.place, self._limits.half_width]))

    def _ban_pose(self, chassis: Floats) -> None:
        disc = ground_to_ban(chassis, self._localiser.pose, self._limits)
        self.state.world.add_zone("ban", disc, self._rover.time)

    def answer(self, order: Order, answered: bool = True) -> None:
        """Act on the answer to the waiting request. An answer to an earlier request is ignored."""
        state, request = self.state, self._link.state.request
        if not request or order.request != request.id or order.choice not in request.options:
            return
        state.activity, state.reason, results = "driving" if state.track else "looking", "", {}
        if request.kind == "obstacle" and order.choice != "new_goal":
            disc = np.array([*request.position, request.radius])
            state.world.add_zone("cross" if order.choice == "cross" else "go_round", disc, request.time)
        elif request.kind == "solver":
            results = self._restart_solver(order) if order.choice == "restart" else {}
            if order.choice == "go_round" and state.stalled is not None:
                state.tries += 1
                self._ban_pose(state.stalled)
        self._link.resolve(order.choice, answered, results)
        if order.choice == "refuse":
            self.halt("stopped", "the next segment was not approved" + ("" if answered else ": nobody is there"))
        elif state.tries > 2 * _MAX_TRIES:
            raise SafeStop("the settling solver does not converge on any way from here")

    def _restart_solver(self, order: Order) -> dict[str, float]:
        state, request = self.state, self._link.state.request
        assert state.stalled is not None and request
        terrain = state.world.local.terrain(state.stalled, 2 * self._limits.reach, self._limits)
        guess = {name: (order.angles or {}).get(name, angle) for name, angle in request.angles.items()}
        x, y, heading = state.stalled
        rest = self._settler.settle(terrain.heights, (x, y, heading), guess, state.iterations)
        state.guess = rest.guess
        if rest.converged and not is_safe(rest, self._limits):
            self._ban_pose(state.stalled)
        return {"converged": float(rest.converged), "iterations": rest.iterations, "residual": rest.residual}

    def _drive(self, joints: JointReading) -> None:
        state, self._perception.has_new_frames = self.state, False
        was_driving, progress = self.activity == "driving", self._driver.drive(state, joints)
        if was_driving and progress in ("backing", "hindered") and self._is_near(ARRIVAL_SHARE + 0.1):
            self._rover.stop()
            return self.halt("arrived")
        match progress:
            case "ended":
                self._pause()
            case "driving" if self._has_doubts and self._perception.state.toward is not None:
                self._pause()
            case "hindered" if not (self._may_roll_on and self._roll_on(0.0)):
                self._pause()
            case "driving" if self._link.present and self._perception.has_new_frames:
                pass  # An operator's commands wait for this cycle, so it does not both take pictures and plan.
            case "driving" if self._may_roll_on and state.track and state.track.move:
                left = state.track.left(turning_pose(self._localiser.pose, self._limits))
                if left < _OVERLAP and state.track.gear(state.track.move):
                    state.reason = ""
                    self._roll_on(left)
