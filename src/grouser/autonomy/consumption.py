"""Calibrates the forecasts of time and energy by what the rover has used so far."""

from dataclasses import dataclass

from grouser.autonomy.limits import Limits

_PRIOR = 10.0  # m of driving that the initial figures count for


@dataclass
class Consumption:
    """Actual use, and the model's for plain driving. The difference is due to surveys, turns and the soil.

    Energy is in metres of level ground, and time in metres at the cruising speed. It starts as on moon-traverse.
    """

    energy: float = 1.6 * _PRIOR
    plain_energy: float = _PRIOR
    time: float = 1.6 * _PRIOR
    plain_time: float = _PRIOR

    def spend(self, joules: float, metres_at_cruise: float, limits: Limits) -> None:
        self.energy += joules / float(limits.energy(0.0))
        self.time += metres_at_cruise

    def advance(self, metres: float, climb: float, tilt: float, limits: Limits) -> None:
        self.plain_energy += metres * float(limits.energy(climb) / limits.energy(0.0))
        self.plain_time += metres / float(limits.pace(tilt) * (1 - limits.slip(climb)))
