"""Predicts where a delayed rover will be, from its last telemetry and the commands that it had not yet obeyed."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from grouser.interface.guidance import Order
from grouser.operations.commands import Sent
from grouser.operations.view import Drive, Ghost, View
from grouser.rovers.description import RoverDescription
from grouser.rovers.steering import Steering

_CRAWL = 1e-6  # of a command, at which no motor is near its limit


class Predictor:
    """The ground is taken to be level, and the wheels not to slip. Places are complex numbers x + i y."""

    def __init__(self, rover: RoverDescription) -> None:
        self._steering = Steering(rover) if rover.wheels else None

    def check(self, drive: Drive) -> None:
        """Refuse, before it is sent, a command that the rover would refuse."""
        if self._steering:
            self._steering.solve(*drive)

    def predict(self, view: View, pending: Sequence[tuple[float, Sent]], until: float) -> Ghost:
        """`pending` has each command with the time at which it reaches the rover."""
        telemetry = view.telemetry
        place, heading = complex(*telemetry.position[:2]), telemetry.heading
        time, mode, drive = telemetry.time, telemetry.mode, telemetry.drive
        for due, command in [*((due, sent.command) for due, sent in pending), (until, None)]:
            span = max(min(due, until) - time, 0.0)
            if not self._steering:  # a Tumbleweed keeps its velocity
                place += cmath.rect(telemetry.speed * span, heading)
            elif mode == "manual":
                place, heading = _driven(self._steering, place, heading, drive, span)
            else:
                place, heading = _piloted(place, heading, view, span)
            time += span
            if isinstance(command, Drive):
                drive = command
            elif isinstance(command, Order) and command.mode:
                mode, drive = command.mode, Drive()
        return Ghost(until, (place.real, place.imag), math.remainder(heading, math.tau))


def _driven(steering: Steering, place: complex, heading: float, drive: Drive, span: float) -> tuple[complex, float]:
    """The turning point moves along an arc, whose chord is V t sinc(ω t / 2)."""
    span *= _attained(steering, drive)
    turn, arm = drive.turn_rate * span, complex(*steering.turning_point)
    chord = drive.speed * span * float(np.sinc(turn / math.tau))
    pivot = place + arm * cmath.rect(1, heading) + cmath.rect(chord, heading + drive.crab + turn / 2)
    return pivot - arm * cmath.rect(1, heading + turn), heading + turn


def _attained(steering: Steering, drive: Drive) -> float:
    """The share of a command that the motors' speed limits leave. A Tumbleweed's course is the wind's."""
    if not steering.top_speed:
        return 0.0
    held, free = (
        max(map(abs, steering.solve(scale * drive.speed, scale * drive.turn_rate, drive.crab)[1].values()))
        for scale in (1.0, _CRAWL)
    )
    return _CRAWL * held / free if free else 1.0


def _piloted(place: complex, heading: float, view: View, span: float) -> tuple[complex, float]:
    """The pilot goes on at its speed, along its local route if it stops at the end of that, or else the coarse one."""
    status, plan = view.telemetry.status, view.plan
    if not (status and plan and status.activity == "driving"):
        return place, heading
    points = [complex(*point) for point in (plan.local_route if status.mode == "supervised" else plan.coarse_route)]
    nearest = min(range(len(points)), key=lambda index: abs(points[index] - place), default=0)
    left = abs(status.speed) * span
    for point in points[nearest + 1 :]:
        if left > 0 and (gap := abs(point - place)):
            heading = cmath.phase(point - place)
            place, left = place + cmath.rect(min(left, gap), heading), left - gap
    return place, heading
