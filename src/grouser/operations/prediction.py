"""Predicts a delayed rover's pose from its last telemetry and the commands that it had not yet executed."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from grouser.interface.guidance import Order
from grouser.operations.commands import Telecommand
from grouser.operations.view import OperatorView, PredictedPose
from grouser.rovers.description import RoverDescription
from grouser.rovers.steering import Steering
from grouser.simulation.kind import Drive

_TINY_SCALE = 1e-6  # a command scaled by this is so slow that no motor is near its speed limit


class PosePredictor:
    """Assumes level ground and no wheel slip. Positions are complex numbers x + i y."""

    def __init__(self, rover: RoverDescription) -> None:
        self._steering = Steering(rover) if rover.wheels else None

    def check(self, drive: Drive) -> None:
        """Raise the error that the rover would raise for this command, so that it is refused before it is sent."""
        if self._steering:
            self._steering.solve(*drive)

    def predict(self, view: OperatorView, pending: Sequence[tuple[float, Telecommand]], until: float) -> PredictedPose:
        """The pose at the time `until`. `pending` pairs each command in flight with its time of arrival."""
        telemetry = view.telemetry
        position, heading = complex(*telemetry.position[:2]), telemetry.heading
        time, mode, drive = telemetry.time, telemetry.mode, telemetry.drive
        for due, command in [*((due, sent.command) for due, sent in pending), (until, None)]:
            span = max(min(due, until) - time, 0.0)
            if not self._steering:  # a rover without wheels keeps its velocity
                position += cmath.rect(telemetry.speed * span, heading)
            elif mode == "manual":
                position, heading = _manual(self._steering, position, heading, drive, span)
            else:
                position, heading = _piloted(position, heading, view, span)
            time += span
            if isinstance(command, Drive):
                drive = command
            elif isinstance(command, Order) and command.mode:
                mode, drive = command.mode, Drive()
        return PredictedPose(until, (position.real, position.imag), math.remainder(heading, math.tau))


def _manual(steering: Steering, position: complex, heading: float, drive: Drive, span: float) -> tuple[complex, float]:
    """The turning point moves along an arc, whose chord is V t sinc(ω t / 2)."""
    span *= _speed_fraction(steering, drive)
    turn, arm = drive.turn_rate * span, complex(*steering.turning_point)
    chord = drive.speed * span * float(np.sinc(turn / math.tau))
    pivot = position + arm * cmath.rect(1, heading) + cmath.rect(chord, heading + drive.crab + turn / 2)
    return pivot - arm * cmath.rect(1, heading + turn), heading + turn


def _speed_fraction(steering: Steering, drive: Drive) -> float:
    """The fraction of the commanded speed that the motors' speed limits allow."""
    if not steering.top_speed:
        return 0.0
    limited, unlimited = (
        max(map(abs, steering.solve(scale * drive.speed, scale * drive.turn_rate, drive.crab)[1].values()))
        for scale in (1.0, _TINY_SCALE)
    )
    return _TINY_SCALE * limited / unlimited if unlimited else 1.0


def _piloted(position: complex, heading: float, view: OperatorView, span: float) -> tuple[complex, float]:
    """Continue at the pilot's speed along its local route if it is supervised, and otherwise along its coarse route."""
    status, plan = view.telemetry.status, view.plan
    if not (status and plan and status.activity == "driving"):
        return position, heading
    points = [complex(*point) for point in (plan.local_route if status.mode == "supervised" else plan.coarse_route)]
    nearest = min(range(len(points)), key=lambda index: abs(points[index] - position), default=0)
    remaining = abs(status.speed) * span
    for point in points[nearest + 1 :]:
        if remaining > 0 and (gap := abs(point - position)):
            heading = cmath.phase(point - position)
            position, remaining = position + cmath.rect(min(remaining, gap), heading), remaining - gap
    return position, heading
