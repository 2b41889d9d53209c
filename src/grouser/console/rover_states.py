"""A rover as the topic "now" has it: as its operator believes it to be, or as it truly is."""

import math
from dataclasses import asdict
from typing import Any

from grouser.operations.estimates import lamp_states
from grouser.operations.view import OperatorView
from grouser.simulation.power.monitor import NAME as POWER
from grouser.simulation.power.monitor import readings
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene

RoverState = dict[str, Any]

_PARKED = 0.02  # m/s
_POSE = ("position", "orientation", "heading", "pitch", "roll", "speed", "distance")


def believed_state(view: OperatorView, wheels: list[str], last_joints: dict[str, float]) -> RoverState:
    """Only what the rover measures or reports itself. The exception is `outcome`, which the simulator decides.

    A rover with no pilot has no estimate, and its page says that the pose is the true one.
    """
    telemetry, estimate = view.telemetry, view.telemetry.estimate
    state = {key: getattr(view.pose, key) for key in _POSE}
    state |= {key: getattr(telemetry, key) for key in ("time", "energy", "outcome", "mode", "agenda", "done")}
    if estimate:
        is_driven = any(telemetry.drive) or view.activity in ("driving", "backing") or estimate.speed > _PARKED
        joints, slip = estimate.joints or last_joints, estimate.slip if is_driven else 0.0
        wheel_figures = [{"torque": estimate.torques.get(name, math.nan)} for name in wheels]
    else:
        joints, slip = telemetry.joints, math.nan
        wheel_figures = [{"torque": wheel.torque} for wheel in telemetry.wheels.values()]
    return state | {
        "joints": joints,
        "slip": slip,
        "wheels": wheel_figures,
        "status": telemetry.status and telemetry.status.as_json(),
        "arms": {name: asdict(arm) for name, arm in telemetry.arms.items()},
        "lamps": {name: lamp._asdict() for name, lamp in telemetry.lamps.items()},
        "power": telemetry.readouts.get(POWER),
    }


def true_state(scene: Scene, rover: RoverEntity, heading: float) -> RoverState:
    """The true state. `heading` is the previous one, which a rover without wheels keeps at rest.

    A parked wheel's slip is a ratio of two speeds near zero, so it is shown as zero.
    """
    truth, totals, power, now = rover.truth, rover.engine.totals, rover.power, scene.physics.time
    speed = math.hypot(*truth.velocity)
    is_driven = speed > _PARKED or not scene.physics.is_idle()
    return {
        "time": now,
        "position": truth.position.tolist(),
        "orientation": truth.orientation.tolist(),
        "heading": rover.kind.heading(truth, heading),
        "pitch": truth.pitch,
        "roll": truth.roll,
        "speed": speed,
        "distance": totals.distance,
        "energy": totals.energy,
        "outcome": "diverged" if scene.physics.diverged else rover.outcome,
        "joints": truth.joints,
        "wheels": [vars(wheel) | ({} if is_driven else {"slip": 0.0}) for wheel in truth.wheels.values()],
        "lamps": {name: lamp._asdict() for name, lamp in lamp_states(scene, rover).items()},
        "power": readings(power.budget.forecast(now), power.figures) if power else None,
    }


def plotted(state: RoverState, figures: tuple[str, ...]) -> dict[str, list[float]]:
    """The values of each plot. A figure that the wheels have gets a line for each wheel."""
    lines = {"attitude": [state["roll"], state["pitch"]], "height": [state["position"][2]]}
    lines |= {key: [state[key]] for key in ("speed", "slip") if key in state}
    lines |= {key: [wheel[key] for wheel in state["wheels"]] for key in (state.get("wheels") or [{}])[0]}
    return {figure: lines[figure] for figure in figures}
