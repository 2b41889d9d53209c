"""Drives one segment, watches for trouble on it, and backs out of that.

The pilot does not judge soil by its looks, so it finds soft ground only by slip. If a climb slips more than expected
with no rock at the wheels, the ground ahead is marked as soft and the rover plans again. If the slip is high, the place
is banned and the rover reverses along its own trail. If reversing makes no progress either, it makes a safe stop, since
more spinning would only dig it in.
"""

import math
from typing import Literal

import numpy as np

from grouser.autonomy.follower import SLIP_MEMORY, PathFollower, Tracking, is_apart, retraced
from grouser.autonomy.health.drives import DriveMonitor
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.localisation.poses import tilt_of
from grouser.autonomy.navigator_state import NavigatorState
from grouser.autonomy.perception_pipeline import Perception
from grouser.autonomy.planning.costs import footprint_costs
from grouser.autonomy.planning.lattice import FORBIDDEN, Costmaps, pose_cost
from grouser.autonomy.planning.planner import transformed, turning_pose
from grouser.autonomy.planning.routes import distances
from grouser.autonomy.planning.segment import ROLLING_SEGMENT, SEGMENT
from grouser.autonomy.planning.slopes import equivalent_climb
from grouser.autonomy.safety import BLOCKED, SafeStop
from grouser.autonomy.world_model import WorldModel
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.support.arrays import Floats

# The slip at which the rover backs out: usually, with a failed wheel, and at most on a slope that explains it.
_HIGH_SLIP, _LIMPING_SLIP, _MOST_SLIP = 0.65, 0.8, 0.87
_SPINNING = 0.93  # the slip at which the rover counts as stuck
_EXCESS_SLIP = 0.25  # over what the slope explains, from which the ground counts as soft
_UNEXPECTED_TILT = math.radians(13)  # beyond the settled rover's, as when a wheel is caught and the others rear it up
_ROCKING = math.radians(3)  # by which the tilt may grow as the wheels begin to back; assumed
_BACK_OUT = 1.2  # m
_DOWNHILL = math.radians(5)
_WANDERING = 6.0  # cells by which a limping rover may leave the spot that it turns on
_SOFT_RADIUS = 2.5  # of the ground that is suspect after the wheels have slipped, in rover radii. Assumed.
# Shares of `Limits.sure_step`: the lowest rock that explains a high slip, and a raised one. Assumed.
_HINDERING, _SLOWING = 0.8, 0.55
_LEAST_CLIMB = math.radians(2)  # on the level, soft ground hardly raises the slip
_WIDENING = 0.35  # of the soft radius, which is added for each soft zone near by
_MAX_EMBEDDINGS, _NEAR_BY = 4, 6.0  # it gives up after digging in so often, within so many soft radii of a ban
_SOFT_GROUND = "the rover slips in soft ground"
_CANNOT_BACK_OUT = f"{_SOFT_GROUND}, and cannot back out"

#: "hindered" asks for a new plan, and "ended" for a stop as well.
Progress = Literal["driving", "backing", "waiting", "hindered", "ended"]


class SegmentDriver:
    def __init__(
        self,
        rover: Rover,
        limits: Limits,
        slam: Localiser,
        perception: Perception,
        follower: PathFollower,
        drives: DriveMonitor,
    ) -> None:
        self._rover, self._limits, self._localiser = rover, limits, slam
        self._perception, self._follower, self._drives = perception, follower, drives

    def drive(self, state: NavigatorState, joints: JointReading) -> Progress:
        """One cycle. Raises SafeStop when it can go neither on nor back."""
        track, limits = state.track, self._limits
        assert track
        state.mast_ready = state.mast_ready or self._perception.may_drive(joints)
        if not state.mast_ready:
            return "waiting"
        observed = self._perception.watch(joints, state.world)
        if self._perception.is_overdue:
            track.speed = 0.0
            self._rover.stop()
            return "waiting"
        X_WB = self._localiser.pose
        pose, tilt = turning_pose(X_WB, limits), tilt_of(X_WB)
        pitch, roll = math.asin(X_WB[2, 0]), math.asin(X_WB[2, 1])
        self._follower.steer(track, pose, tilt, joints, roll)
        if state.activity == "backing":
            return self._back(state, track, pose, pitch, tilt)
        self._extend_trail(state, track, pose, pitch, roll)
        if self._drives.state.failed and (progress := self._limp(state, track, pose, tilt)):
            return progress
        if track.done:
            return "ended"
        if fault := self._fault(state, track, pose, tilt):
            return self._recover(state, track, pose, fault)
        if self._meets_soft_ground(state, track, pose):
            self._suspect_ground(state, track, pose)
            state.reason = _SOFT_GROUND
            return "hindered"
        is_hindered = abs(track.offset) > 4 * limits.cell or (observed and self._is_blocked(state.world, track, pose))
        return "hindered" if is_hindered or self._strays_onto_a_rock(state.world, track, pose) else "driving"

    def back_out(self, state: NavigatorState, reason: str, length: float = _BACK_OUT) -> Progress:
        """Reverse along the end of the trail. If there is no trail, make a safe stop with this reason."""
        X_WB = self._localiser.pose
        poses = retraced(state.trail, turning_pose(X_WB, self._limits), state.gear, length, self._limits)
        if len(poses) == 1:
            raise SafeStop(reason)
        self._rover.stop()
        slopes = np.zeros(len(poses))
        slopes[0] = tilt_of(X_WB)
        state.track, state.mast_ready = Tracking(poses, slopes), False
        state.activity, state.reason, state.yielding = "backing", reason.partition(",")[0], False
        self._perception.begin_drive(False, False, state.world)
        return "backing"

    def _extend_trail(self, state: NavigatorState, track: Tracking, pose: Floats, pitch: float, roll: float) -> None:
        limits, world, slip = self._limits, state.world, self._localiser.slip
        if not state.trail or is_apart(state.trail[-1], pose, limits):
            stride = min(math.dist(state.trail[-1][:2], pose[:2]), 8 * limits.cell) if state.trail else 0.0
            world.spent.advance(stride, pitch, math.hypot(pitch, roll), limits)
            if stride > 2 * limits.cell and not (self._drives.state.failed or track.done):
                weight = -math.expm1(-stride / SLIP_MEMORY / max(1 - slip, 0.2))
                world.traction.follow(equivalent_climb(track.gear(track.move) * pitch, roll), weight)
                world.traction.learn(slip, limits)
            state.trail = [*state.trail[-60:], pose]

    def _fault(self, state: NavigatorState, track: Tracking, pose: Floats, tilt: float) -> str:
        if tilt > min(self._limits.tilt, track.slopes[max(track.move - 1, 1) :][:4].max() + _UNEXPECTED_TILT):
            return "leans too far"
        if len(state.trail) > 2 and self._drives.backs_off():
            return "is wedged"
        rated = float(self._limits.slip(state.world.traction.climb))
        highest = _LIMPING_SLIP if self._drives.state.failed else min(max(_HIGH_SLIP, rated + _EXCESS_SLIP), _MOST_SLIP)
        slips = self._slip_counts(state.world, track, pose) and self._localiser.slip > highest
        return "slips" if slips or self._is_held(track, rated) else ""

    def _is_held(self, track: Tracking, rated: float = 0.0) -> bool:
        is_spinning = self._localiser.slip > _SPINNING and track.spent > SLIP_MEMORY
        return is_spinning or self._follower.is_held(track, rated)

    def _recover(self, state: NavigatorState, track: Tracking, pose: Floats, fault: str) -> Progress:
        """Ban the ground that stopped the rover, and back away from it."""
        limits, world, now = self._limits, state.world, self._rover.time
        is_steep = limits.slip(world.traction.climb) > _HIGH_SLIP - _EXCESS_SLIP
        if fault == "slips" and not is_steep and self._is_smooth(world, pose, _HINDERING):
            earlier = np.linalg.norm(world.discs("ban")[:, :2] - pose[:2], axis=1)
            is_near = np.any(earlier < _NEAR_BY * _SOFT_RADIUS * limits.reach)
            world.add_zone("ban", np.array([*pose[:2], limits.reach]), now)
            self._suspect_ground(state, track, pose)
            state.embeddings, state.escaping = 1 + state.embeddings * bool(is_near), True
            return self.back_out(state, _CANNOT_BACK_OUT, max(2 * limits.reach, _BACK_OUT))
        ahead = transformed(pose[None], np.array([[limits.wheels[:, 0].max() + limits.half_width, 0.0]]))[0, 0]
        world.add_zone("ban", np.array([*ahead, 0.9 * limits.half_width]), now)
        return self.back_out(state, f"the rover {fault}, and cannot back out")

    def _meets_soft_ground(self, state: NavigatorState, track: Tracking, pose: Floats) -> bool:
        """Whether it slips more than the slope explains, on ground that is not suspect yet."""
        world = state.world
        if self._drives.state.failed or not self._slip_counts(world, track, pose) or not track.gear(track.move):
            return False
        if self._localiser.slip < world.traction.expected_slip(self._limits) + _EXCESS_SLIP:
            return False
        is_new = not self._is_suspect(world, pose)
        return is_new and world.traction.climb > _LEAST_CLIMB and self._is_smooth(world, pose, _SLOWING)

    def _slip_counts(self, world: WorldModel, track: Tracking, pose: Floats) -> bool:
        """A segment that is planned on the move inherits the slip, unless it leads off ground that is suspect already.

        Otherwise a rover that slides off each new route at once would dig in unchecked.
        """
        return track.is_under_way or (track.rolled_on and not self._is_suspect(world, pose))

    def _is_suspect(self, world: WorldModel, pose: Floats) -> bool:
        return any(math.dist(disc[:2], pose[:2]) < disc[2] + self._limits.reach for disc in world.discs("soft"))

    def _suspect_ground(self, state: NavigatorState, track: Tracking, pose: Floats) -> None:
        """Mark the ground from the rover onward as soft. Where it has met such ground before, that is wider."""
        world, reach = state.world, self._limits.reach
        met = sum(math.dist(disc[:2], pose[:2]) < 2 * disc[2] + reach for disc in world.discs("soft"))
        radius = _SOFT_RADIUS * reach * (1 + _WIDENING * min(met, 2))
        middle = transformed(pose[None], np.array([[(track.gear(track.move) or 1) * (radius - reach), 0.0]]))[0, 0]
        world.add_zone("soft", np.array([*middle, radius]), self._rover.time)

    def _is_smooth(self, world: WorldModel, pose: Floats, share: float) -> bool:
        """Whether the map shows no rock at a wheel that could be what holds it."""
        limits = self._limits
        discs = (np.array([*wheel, 2 * limits.wheel_radius]) for wheel in transformed(pose[None], limits.wheels)[0])
        return not any(world.local.tallest(disc)[1] > share * limits.sure_step for disc in discs)

    def _back(self, state: NavigatorState, track: Tracking, pose: Floats, pitch: float, tilt: float) -> Progress:
        """After backing it looks and plans again, unless more driving would only dig the rover in.

        Backing uphill ends early if the wheels dig, since the rover may still get away downhill. A rover that leans
        too far may begin to back, as long as that does not tilt it further.
        """
        leans = tilt > max(self._limits.tilt, track.slopes[track.move] + _ROCKING)
        is_uphill, backed = pitch < -_DOWNHILL, distances(track.poses)[track.move]
        digs = is_uphill and backed > 2 * self._limits.wheel_radius and self._localiser.slip > _HIGH_SLIP
        if digs and not self._drives.state.failed and self._limits.slip(-pitch) < _HIGH_SLIP - _EXCESS_SLIP:
            state.world.add_zone("soft", np.array([*pose[:2], 2 * self._limits.reach]), self._rover.time)
        elif not (track.done or self._is_held(track) or leans):
            return "backing"
        if state.escaping and not (track.done or is_uphill):
            raise SafeStop(_CANNOT_BACK_OUT)
        if state.escaping and state.embeddings >= _MAX_EMBEDDINGS:
            raise SafeStop(f"{BLOCKED} by soft ground: the wheels dug in {state.embeddings} times")
        return "ended"

    def _limp(self, state: NavigatorState, track: Tracking, pose: Floats, tilt: float) -> Progress | None:
        """With a failed wheel, slip tells nothing of the ground, and a turn on the spot wanders.

        Returns None unless it has ended the segment.
        """
        limits, drives = self._limits, self._drives
        gear = state.gear
        has_slipped = not track.done and self._fault(state, track, pose, tilt) == "slips"
        has_strayed = abs(track.offset) > 4 * limits.cell
        has_strayed |= not gear and math.dist(pose[:2], track.poses[track.move, :2]) > _WANDERING * limits.cell
        if not (self._perception.can_look_back and drives.turns_about()):
            if not (track.done or has_slipped or has_strayed):
                return None
            to_go = 0.0 if state.route is None else float(distances(state.route)[-1])
            drives.count_segment(has_slipped and distances(track.poses)[track.move] < SEGMENT / 4, to_go)
        state.stops = []  # its short segments are no sign of a blocked way
        if not (has_slipped and drives.state.setbacks == 2 and len(state.trail) > 2):
            return "ended"
        ahead = limits.wheels[list(drives.gait.dragged)] + (1.5 * gear * limits.wheel_radius, 0)
        for place in transformed(pose[None], ahead)[0] if gear else ():  # where a rock may have caught them
            state.world.add_zone("ban", np.array([*place, limits.wheel_width / 2]), self._rover.time)
        return self.back_out(state, "the rover slips, and cannot back out", _BACK_OUT / 2)

    def _is_blocked(self, world: WorldModel, track: Tracking, pose: Floats) -> bool:
        """Whether the newest view shows something in the way of the rest of the segment."""
        ahead = track.poses[track.move + 1 :]
        reach = min(track.left(pose), ROLLING_SEGMENT) / 2 + 1.5 * self._limits.reach
        terrain = world.local.terrain((ahead[0] + ahead[-1]) / 2, reach, self._limits)
        costs = footprint_costs(terrain, world, self._limits, bold=False)
        return _enters_forbidden_ground(costs, [pose, *ahead])

    def _strays_onto_a_rock(self, world: WorldModel, track: Tracking, pose: Floats) -> bool:
        """A small rover's margins are narrow, so off its route it checks the present move from where it truly is."""
        limits, gear = self._limits, track.gear(track.move)
        start, end = track.poses[track.move : track.move + 2]
        if limits.scale == 1 or (abs(track.offset) if gear else math.dist(pose[:2], start[:2])) < limits.cell / 2:
            return False
        terrain = world.local.terrain(pose, 2 * limits.reach, limits)
        costs, move = footprint_costs(terrain, world, limits, bold=False), end - start
        move[2] = math.remainder(move[2], math.tau)
        return _enters_forbidden_ground(costs, [pose + share * move for share in (0, 0.25, 0.5)])


def _enters_forbidden_ground(costs: Costmaps, poses: list[Floats]) -> bool:
    """Whether a later pose has more of the rover on forbidden ground than the first pose has."""
    present, *coming = (pose_cost(costs, *pose.tolist()) // FORBIDDEN for pose in poses)
    return max(coming) > present
