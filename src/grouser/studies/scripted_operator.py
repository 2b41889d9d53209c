"""A rule-based operator. It is given a `Guidance`, and uses only what the console would show a person."""

from collections.abc import Iterator

from grouser.interface.guidance import Request
from grouser.operations.guidance import Guidance
from grouser.operations.view import Telemetry

# Fractions of the rover's limits; the pilot alone stops at two thirds. On a steeper slope, slip cancels the saving.
_TRUSTED_STEP, _TRUSTED_SLOPE = 0.95, 0.8
_MIN_SAVING = 1.0  # m that going over a rock must save, since lifting the wheels costs energy too
_POLL_PERIOD = 1.0  # s between looks at the telemetry


def operate(guidance: Guidance, timeout: float) -> Iterator[Telemetry]:
    """Answer every request until the rover has arrived, stopped or failed. Yields the telemetry at each poll."""
    restarted = False
    while guidance.time < timeout:
        request = guidance.wait_for_request(_POLL_PERIOD)
        telemetry = guidance.view.telemetry
        yield telemetry
        if request and request.kind == "solver" and not restarted:
            guidance.answer("restart", angles={name: present_angles(telemetry)[name] for name in request.angles})
        elif request:
            guidance.answer("cross" if is_worth_crossing(request, guidance.seen_from_orbit()) else request.default)
        elif telemetry.outcome or guidance.view.activity in ("arrived", "stopped", "idle"):
            return
        restarted = request.kind == "solver" and not restarted if request else restarted


def present_angles(telemetry: Telemetry) -> dict[str, float]:
    """The rover's present attitude and joint angles, as the solver's initial guess for a pose just ahead."""
    return {"roll": telemetry.roll, "pitch": telemetry.pitch, **telemetry.joints}


def is_worth_crossing(request: Request, orbital: dict[str, float]) -> bool:
    """A rock is judged by the rover's own stereo, and a slope by the terrain model, which sees a crater's near wall."""
    measured = request.measurements
    if request.kind != "obstacle" or request.subject == "unseen":
        return False
    if request.subject == "rock":
        return measured["height"] < _TRUSTED_STEP * measured["height_limit"] and measured["saving"] > _MIN_SAVING
    return orbital["slope"] < _TRUSTED_SLOPE * measured["slope_limit"]
