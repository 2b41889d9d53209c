"""Drives to a point: look, plan, ask if in doubt, drive a segment, and again."""

import math
from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.follower import Course, Follower, is_apart, retraced
from grouser.autonomy.knowledge import Knowledge
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.lookout import Lookout
from grouser.autonomy.mapping.grid import Grid
from grouser.autonomy.mapping.near import NearMap
from grouser.autonomy.planning.costs import footing
from grouser.autonomy.planning.doubts import Doubt, first_doubt, unseen
from grouser.autonomy.planning.lattice import FORBIDDEN, pose_cost
from grouser.autonomy.planning.planner import ARRIVAL_SHARE, Goal, Planner, carried, chassis_line, turning_pose
from grouser.autonomy.planning.routes import distances, resampled
from grouser.autonomy.planning.segment import SEGMENT, Segment, cut_segment, is_safe
from grouser.autonomy.radio import Radio
from grouser.autonomy.safety import SafeStop
from grouser.interface.guidance import Activity, Order, Request
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.rovers.settling import ITERATIONS, Settler
from grouser.support.arrays import Floats

_WORTH_ASKING = 0.25  # m that crossing has to save
_HIGH_SLIP = 0.65
_FINEST = 4.0  # cells: the least tolerance that the local route's moves can meet
_BACK_OUT = 1.2  # m
_MOST_LOOKS, _MOST_TRIES = 4, 12  # at one stop: at single places, and plans that come to nothing
_MOST_RETURNS = 8  # stops near one place
_MOST_WALLED = 3  # plans in a row that find the way blocked


@dataclass
class Journey:
    knowledge: Knowledge
    activity: Activity = "idle"
    reason: str = ""
    goal: Goal | None = None
    toward: Floats | None = None  # a point on the route, a little ahead
    surveyed: bool = False  # whether the looks of this stop have been planned
    course: Course | None = None
    set_off: bool = False  # whether the mast is ready for it
    trail: list[Floats] = field(default_factory=list)  # the last poses passed, to back out along
    stops: list[Floats] = field(default_factory=list)  # on the way to this goal
    looks: list[Floats] = field(default_factory=list)  # the single places looked at from this stop
    tries: int = 0
    walled: int = 0
    guess: dict[str, float] = field(default_factory=dict)  # the operator's, for the settling solver
    stalled: Floats | None = None  # the pose that it is asked about
    supervised: bool = False
    iterations: int = ITERATIONS


class Navigator:
    """After `go_to`, call `update` once a cycle until `activity` is "arrived" or "stopped"."""

    def __init__(
        self, rover: Rover, limits: Limits, localiser: Localiser, lookout: Lookout, radio: Radio, period: float
    ) -> None:
        self._rover, self._limits, self._localiser = rover, limits, localiser
        self._lookout, self._radio, self._period = lookout, radio, period
        self._settler, self._follower = Settler(rover.description, rover.gravity), Follower(rover, limits, period)
        self.state = Journey(Knowledge(NearMap(Grid(limits.cell, 0, 0, 0, 0), float(rover.start_pose[2, 3]))))

    @property
    def activity(self) -> Activity:
        return self.state.activity

    def go_to(self, place: tuple[float, float], tolerance: float) -> None:
        state = self.state
        state.goal, state.toward = (
            Goal(np.array(place, float), max(float(tolerance), _FINEST * self._limits.cell)),
            None,
        )
        state.stops, state.walled = [], 0
        self._pause()

    def halt(self, activity: Activity = "idle", reason: str = "") -> None:
        """Give up the goal. The wheels are the caller's to stop."""
        self._radio.withdraw()
        self.state.activity, self.state.reason, self.state.course = activity, reason, None

    def _pause(self) -> None:
        """Stop, to look and plan afresh."""
        self._rover.stop()
        self.halt("looking")
        self.state.surveyed, self.state.looks, self.state.tries, self.state.guess = False, [], 0, {}

    def follow_correction(self) -> None:
        """Move the maps, the trail and the segment in hand with the poses that the localiser has revised."""
        state, now = self.state, self._rover.time
        state.knowledge.move(self._localiser.correction, now)
        X = self._localiser.correction(now)
        turn, shift = np.eye(3), np.array([*X[:2, 3], math.atan2(X[1, 0], X[0, 0])])
        turn[:2, :2] = X[:2, :2]
        state.trail = [turn @ pose + shift for pose in state.trail]
        if state.course:
            state.course.poses = state.course.poses @ turn.T + shift
        watch = self._lookout.state
        watch.views = [(view, X @ X_WB) for view, X_WB in watch.views]

    def update(self, joints: JointReading) -> None:
        """Raises SafeStop when it cannot go on."""
        if self.activity in ("looking", "driving", "backing"):
            joules = self._period * sum(max(power, 0.0) for power in joints.power.values())
            self.state.knowledge.ledger.spend(joules, self._period * self._follower.cruise, self._limits)
        if self.activity == "looking":
            self._look(joints)
        if self.activity in ("driving", "backing"):
            self._drive(joints)

    def _is_near(self, share: float) -> bool:
        assert self.state.goal
        return math.dist(self._localiser.pose[:2, 3], self.state.goal.place) <= share * self.state.goal.tolerance

    def _look(self, joints: JointReading) -> None:
        state, X_WB = self.state, self._localiser.pose
        assert state.goal
        if not state.surveyed:
            if self._is_near(0.25):
                return self.halt("arrived")
            x, y = ((state.goal.place if state.toward is None else state.toward) - X_WB[:2, 3]) @ X_WB[:2, :2]
            self._lookout.begin_survey(math.atan2(y, x), state.knowledge)
            self._count_stop(X_WB[:2, 3].copy())
            state.surveyed = True
        if self._lookout.survey(joints, state.knowledge):
            self._plan()

    def _count_stop(self, here: Floats) -> None:
        stops = self.state.stops = [*self.state.stops[-200:], here]
        if sum(math.dist(stop, here) < 0.6 * SEGMENT for stop in stops) > _MOST_RETURNS:
            raise SafeStop("the way to the goal is blocked: every way on has led back to this place")

    def _plan(self) -> None:
        state, limits = self.state, self._limits
        assert state.goal
        planner = Planner(state.knowledge, limits, self._localiser.pose, state.goal, self._rover.time)
        way, terrain = planner.cautious, planner.terrain
        state.toward = resampled(way.line, 0.25)[: int(8 * SEGMENT)][-1]
        if len(way.poses) == 1 and self._is_near(ARRIVAL_SHARE + 0.1):
            return self.halt("arrived")
        drivable = terrain.known | (terrain.hidden & terrain.grid.discs(state.knowledge.discs("cross")))
        segment = cut_segment(way.poses, terrain, drivable, limits, self._settler, state.iterations, state.guess)
        if segment.cut == "unseen" and self._look_closer(segment, planner):
            return None
        self._radio.publish_plan(planner, state.knowledge, self._follower.cruise, self._lookout.state.views)
        self._check_walls(planner)
        saving = way.length - planner.bold.length
        doubt = first_doubt(planner.bold, terrain, state.knowledge, limits) if saving > _WORTH_ASKING else None
        if doubt and self._ask_about(doubt, planner, saving):
            return None
        if segment.cut == "stalled" and (self._radio.present or not segment.worthwhile):
            return self._ask_for_guess(segment)
        return self._set_off(segment) if segment.worthwhile else self._try_otherwise(segment, planner)

    def _look_closer(self, segment: Segment, planner: Planner) -> bool:
        """Whether it turns the mast to unseen ground that keeps the segment short."""
        state, tried = self.state, planner.terrain.hidden[planner.terrain.grid.index(segment.place)]
        tried |= any(math.dist(place, segment.place) < self._limits.wheel_radius for place in state.looks)
        if tried or len(state.looks) >= _MOST_LOOKS or distances(segment.poses)[-1] >= SEGMENT / 2:
            return False
        state.looks.append(segment.place)
        return self._lookout.begin_look_at(segment.place)

    def _check_walls(self, planner: Planner) -> None:
        """The coarse map may misjudge a gap that the footprint fits, so only a wall past the local route counts."""
        way, state = planner.cautious, self.state
        walls = planner.walled(way.line[len(way.poses) - 1 :])
        state.walled = state.walled + 1 if len(walls) else 0
        if state.walled >= _MOST_WALLED and math.dist(walls[0], self._localiser.pose[:2, 3]) < 2 * SEGMENT:
            raise SafeStop(
                f"the way to the goal is blocked at ({walls[0][0]:.1f}, {walls[0][1]:.1f}), with no way round"
            )

    def _ask_about(self, doubt: Doubt, planner: Planner, saving: float) -> bool:
        """Whether it waits for the answer."""
        request = self._radio.ask_about(doubt, planner, saving, self._lookout.state.views)
        return self._wait_for(request)

    def _ask_for_guess(self, segment: Segment) -> None:
        self.state.stalled = segment.place
        self._wait_for(self._radio.ask_for_guess(segment))

    def _wait_for(self, request: Request) -> bool:
        if self._radio.present:
            self.state.activity, self.state.reason = "asking", request.text
        else:
            self.answer(Order(request=request.id, choice=request.default), answered=False)
        return self._radio.present

    def _set_off(self, segment: Segment) -> None:
        state = self.state
        state.course, state.set_off, self._lookout.state.targets = Course(segment.poses, segment.slopes), False, None
        state.activity = "driving"
        if state.supervised:
            self._wait_for(self._radio.ask_for_approval(chassis_line(segment.poses, self._limits), segment))

    def _try_otherwise(self, segment: Segment, planner: Planner) -> None:
        """Rule out what cut the segment short, and plan again in the next cycle."""
        state, terrain = self.state, planner.terrain
        state.tries += 1
        if not segment.cut or state.tries > _MOST_TRIES:
            self._back_out("the way to the goal is blocked: there is no safe move from here")
        elif segment.cut == "unsafe":
            self._ban_pose(segment.place)
        elif terrain.hidden[terrain.grid.index(segment.place)]:
            self._ask_about(unseen(segment.place, terrain, self._limits), planner, 0.0)
        else:
            state.knowledge.near.give_up_on(np.array([*segment.place, self._limits.half_width]))

    def _ban_pose(self, chassis: Floats) -> None:
        """Ban the ground under the wheel that would be farthest from where the wheels are."""
        limits = self._limits
        wheels = carried(chassis[None], limits.wheels + limits.turning_point)[0]
        present = carried(turning_pose(self._localiser.pose, limits)[None], limits.wheels)[0]
        gaps = np.linalg.norm(wheels[:, None] - present, axis=2).min(axis=1)
        disc = np.array([*wheels[gaps.argmax()], min(0.7 * gaps.max(), 2 * limits.wheel_radius)])
        self.state.knowledge.mark("ban", disc, self._rover.time)

    def answer(self, order: Order, answered: bool = True) -> None:
        """Act on the answer to the waiting request. One to any other request has come too late, and is dropped."""
        state, request = self.state, self._radio.state.request
        if not request or order.request != request.id or order.choice not in request.options:
            return
        state.activity, state.reason, results = "driving" if state.course else "looking", "", {}
        if request.kind == "obstacle" and order.choice != "new_goal":
            disc = np.array([*request.position, request.radius])
            state.knowledge.mark("cross" if order.choice == "cross" else "go_round", disc, request.time)
        elif request.kind == "solver":
            results = self._restart_solver(order) if order.choice == "restart" else {}
            if order.choice == "go_round" and state.stalled is not None:
                state.tries += 1
                self._ban_pose(state.stalled)
        self._radio.resolve(order.choice, answered, results)
        if order.choice == "refuse":
            self.halt("stopped", "the next segment was not approved" + ("" if answered else ": nobody is there"))
        elif state.tries > 2 * _MOST_TRIES:
            raise SafeStop("the settling solver does not converge on any way from here")

    def _restart_solver(self, order: Order) -> dict[str, float]:
        state, request = self.state, self._radio.state.request
        assert state.stalled is not None and request
        terrain = state.knowledge.near.terrain(state.stalled, 2 * self._limits.reach, self._limits)
        guess = {name: (order.angles or {}).get(name, angle) for name, angle in request.angles.items()}
        x, y, heading = state.stalled
        rest = self._settler.settle(terrain.heights, (x, y, heading), guess, state.iterations)
        state.guess = rest.guess
        if rest.converged and not is_safe(rest, self._limits):
            self._ban_pose(state.stalled)
        return {"converged": float(rest.converged), "iterations": rest.iterations, "residual": rest.residual}

    def _drive(self, joints: JointReading) -> None:
        state, course, limits = self.state, self.state.course, self._limits
        assert course
        state.set_off = state.set_off or self._lookout.face_forward(joints)
        if not state.set_off:
            return
        glanced = self._lookout.glance(joints, state.knowledge)
        X_WB = self._localiser.pose
        pose, tilt = turning_pose(X_WB, limits), math.acos(min(X_WB[2, 2], 1.0))
        self._follower.steer(course, pose, tilt, joints)
        if state.activity == "backing":
            if course.done or self._follower.is_held(course):
                self._pause()
            return
        self._extend_trail(pose, math.asin(X_WB[2, 0]), tilt)
        if course.done:
            self._pause()
        elif trouble := self._trouble(course, tilt):
            ahead = carried(pose[None], np.array([[limits.wheels[:, 0].max() + limits.half_width, 0.0]]))[0, 0]
            state.knowledge.mark("ban", np.array([*ahead, 0.9 * limits.half_width]), self._rover.time)
            self._back_out(f"the rover {trouble}, and cannot back out")
        elif abs(course.offset) > 4 * limits.cell or (glanced and self._is_barred(course, pose)):
            self._pause()

    def _extend_trail(self, pose: Floats, climb: float, tilt: float) -> None:
        state, limits = self.state, self._limits
        if not state.trail or is_apart(state.trail[-1], pose, limits):
            stride = min(math.dist(state.trail[-1][:2], pose[:2]), 8 * limits.cell) if state.trail else 0.0
            state.knowledge.ledger.advance(stride, climb, tilt, limits)
            state.trail = [*state.trail[-60:], pose]

    def _trouble(self, course: Course, tilt: float) -> str:
        if tilt > self._limits.tilt:
            return "leans too far"
        under_way = distances(course.poses)[course.move] > 0.25  # until then, the slip is that of the segment before
        return "slips" if self._follower.is_held(course) or (under_way and self._localiser.slip > _HIGH_SLIP) else ""

    def _is_barred(self, course: Course, pose: Floats) -> bool:
        """Whether the newest view shows something in the way of the rest of the segment."""
        knowledge, ahead = self.state.knowledge, course.poses[course.move + 1 :]
        middle = (ahead[0] + ahead[-1]) / 2
        terrain = knowledge.near.terrain(middle, SEGMENT / 2 + 1.5 * self._limits.reach, self._limits)
        feet = footing(terrain, knowledge, self._limits, bold=False)
        present, *coming = (pose_cost(feet, *one.tolist()) // FORBIDDEN for one in (pose, *ahead))
        return max(coming) > present

    def _back_out(self, reason: str) -> None:
        """Retrace the last of the trail; without one, stop for this reason."""
        state = self.state
        poses = retraced(state.trail, turning_pose(self._localiser.pose, self._limits), _BACK_OUT, self._limits)
        if len(poses) == 1:
            raise SafeStop(reason)
        self._rover.stop()
        state.course, state.set_off = Course(poses, np.zeros(len(poses))), False
        state.activity, state.reason, self._lookout.state.targets = "backing", reason.partition(",")[0], None
