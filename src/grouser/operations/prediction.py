"""Predicts a delayed rover's pose from its last telemetry and the commands that it had not yet acted on."""

import cmath
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grouser.interface.guidance import Order, Path
from grouser.interface.messages import Mission
from grouser.operations.commands import Agenda, Command, Hibernate, Pick, Telecommand
from grouser.operations.view import Estimate, OperatorView, PredictedPose, Telemetry
from grouser.rovers.description import RoverDescription
from grouser.rovers.steering import Steering
from grouser.simulation.kind import Drive

_TINY_SCALE = 1e-6  # a command scaled by this is so slow that no motor is near its speed limit
_PILOTS_PACE = 0.75  # of its cruising speed, with its stops and turns; as on moon-traverse
_UNDER_WAY = ("looking", "driving", "backing")


@dataclass
class _Course:
    """What the rover is expected to be doing. Positions are complex numbers x + i y."""

    position: complex
    heading: float
    mode: str
    drive: Drive
    route: Path  # to the pilot's goal
    segment: Path  # that a supervised pilot may drive
    goes_on: bool  # whether the pilot needs no word from the operator

    def obey(self, command: Command, approved: Path) -> None:
        if isinstance(command, Drive):
            self.drive = command
        elif isinstance(command, Pick):
            self.route = command.route.points
        elif isinstance(command, Agenda):
            self._send_on(tuple(task.position for task in command.tasks[:1]))
        elif isinstance(command, Hibernate):
            self.drive, self.goes_on = Drive(), False
        elif isinstance(command, Order):
            if command.mode:
                self.goes_on |= self.mode != command.mode
                self.mode, self.drive = command.mode, Drive()
            if command.choice:
                self.goes_on, self.segment = command.choice != "refuse", approved
            if places := command.route or (command.goal and (*(command.waypoints or ()), command.goal)):
                self._send_on(places)

    def _send_on(self, places: Path) -> None:
        self.route, self.segment, self.goes_on = ((self.position.real, self.position.imag), *places), (), True


class PosePredictor:
    """Assumes level ground and no wheel slip, and that the pilot keeps a steady pace and asks nothing new."""

    def __init__(self, rover: RoverDescription, mission: Mission) -> None:
        self._steering = Steering(rover) if rover.wheels else None
        self._pace = _PILOTS_PACE * min(mission.speed, self._steering.top_speed if self._steering else 0.0)

    def check(self, drive: Drive) -> None:
        """Raise the error that the rover would raise for this command, so that it is refused before it is sent."""
        if self._steering:
            self._steering.solve(*drive)

    def predict(
        self, view: OperatorView, pose: Telemetry | Estimate, sent: Sequence[tuple[float, Telecommand]], until: float
    ) -> PredictedPose:
        """From `pose` to the time `until`. `sent` pairs each command that the view does not show with its arrival."""
        telemetry, time = view.telemetry, view.telemetry.time
        goes_on, segment = view.activity in _UNDER_WAY, view.approved if view.activity == "driving" else ()
        start = complex(*pose.position[:2]), pose.heading, telemetry.mode, telemetry.drive
        course = _Course(*start, _known_route(view, pose), segment, goes_on)
        for due, command in [*((due, one.command) for due, one in sent), (until, None)]:
            span = 0.0 if telemetry.outcome == "tipped" else max(min(due, until) - time, 0.0)
            if not self._steering:  # a rover without wheels keeps its velocity
                course.position += cmath.rect(pose.speed * span, course.heading)
            elif course.mode == "manual":
                _drive_by_hand(course, self._steering, span)
            elif course.goes_on:
                _follow(course, course.segment if course.mode == "supervised" else course.route, self._pace * span)
            time += span
            if command is not None:
                course.obey(command, view.approved)
        position = course.position.real, course.position.imag
        return PredictedPose(until, position, math.remainder(course.heading, math.tau))


def _known_route(view: OperatorView, pose: Telemetry | Estimate) -> Path:
    """The pilot's plan; or straight through its places, until a plan for those has arrived."""
    status, plan = view.telemetry.status, view.plan
    if plan and plan.candidates and plan.destination == view.telemetry.destination:
        return plan.coarse_route
    return (pose.position[:2], *status.waypoints, status.goal) if status and status.goal else ()


def _drive_by_hand(course: _Course, steering: Steering, span: float) -> None:
    """The turning point moves along an arc, whose chord is V t sinc(ω t / 2)."""
    drive, heading = course.drive, course.heading
    span *= _speed_fraction(steering, drive)
    turn, arm = drive.turn_rate * span, complex(*steering.turning_point)
    chord = drive.speed * span * float(np.sinc(turn / math.tau))
    pivot = course.position + arm * cmath.rect(1, heading) + cmath.rect(chord, heading + drive.crab + turn / 2)
    course.position, course.heading = pivot - arm * cmath.rect(1, heading + turn), heading + turn


def _speed_fraction(steering: Steering, drive: Drive) -> float:
    """The fraction of the commanded speed that the motors' speed limits allow."""
    if not steering.top_speed:
        return 0.0
    limited, unlimited = (
        max(map(abs, steering.solve(scale * drive.speed, scale * drive.turn_rate, drive.crab)[1].values()))
        for scale in (1.0, _TINY_SCALE)
    )
    return _TINY_SCALE * limited / unlimited if unlimited else 1.0


def _follow(course: _Course, route: Path, distance: float) -> None:
    for point in (complex(*point) for point in still_ahead(route, course.position)):
        if distance > 0 and (gap := abs(point - course.position)) > 1e-9:
            course.heading = cmath.phase(point - course.position)
            course.position += cmath.rect(min(distance, gap), course.heading)
            distance -= gap


def still_ahead(route: Path, position: complex) -> Path:
    """The points of a route that come after the place on it that is nearest to `position`."""

    def gap(start: complex, end: complex) -> float:
        share = ((position - start) / (end - start)).real if end != start else 0.0
        return abs(start + min(max(share, 0.0), 1.0) * (end - start) - position)

    gaps = [gap(*ends) for ends in itertools.pairwise(complex(*point) for point in route)]
    return route[gaps.index(min(gaps)) + 1 :] if gaps else route
