"""The wheel rig's steady state, computed directly in microseconds so that a fit can evaluate it many times.

The laws and the stress integral are the rover's own. Their states advance implicitly, so one very long step takes them
to steady running, and only the depth that bears the load has to be searched for.
"""

import math

import numpy as np

from grouser.dynamics.laws import textbook_law
from grouser.dynamics.settings import PhysicsSettings
from grouser.dynamics.soft import rut_left, soft_law
from grouser.dynamics.soils import soil_areas
from grouser.dynamics.stress import PATCH, Law, Reaction, WheelMotion, integrate_stresses, lift_off, rim_rule
from grouser.support.arrays import Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.world.soil import Soil

#: One steady run. On a slope, `in_line` wheels follow each other, and drift until they hold `side_share` of their load.
TRIAL = record_type(
    radius="f8",
    width="f8",
    grouser_height="f8",
    grouser_count="i8",
    mass_share="f8",
    load="f8",
    forward="f8",
    sideways="f8",
    rim_speed="f8",
    slope="f8",
    side_share="f8",
    in_line="i8",
)

_PHYSICS = PhysicsSettings()
_RULE, _STEP = rim_rule(_PHYSICS.rim_points), _PHYSICS.step
_INFINITE_STEP = 1e9  # s
_DRIFT_ROUNDS = 12


def steady_running(trials: Records, soil: Soil, gravity: float, soft: bool = True) -> Floats:
    """[trial] pull, side force, torque and sinkage, as means over the wheels in line."""
    readings = np.zeros((len(trials), 4))
    _run_trials(trials, soil_areas(soil, [], gravity), soft, np.zeros(1, PATCH), _RULE, readings)
    return readings


@kernel
def _run_trials(trials: Records, soils: Records, soft: bool, patches: Records, rule: Floats, readings: Floats) -> None:
    for index in range(len(trials)):
        trial, reading = trials[index], readings[index]
        sideways = -0.1 * trial.rim_speed if trial.side_share > 0.0 else trial.sideways
        for _ in range(_DRIFT_ROUNDS if trial.side_share > 0.0 else 1):
            motion = WheelMotion(trial.forward, sideways, 0.0, trial.rim_speed / trial.radius)
            _run_line(trial, soils[0], soft, patches[0], rule, motion, reading)
            sideways = max(sideways * trial.side_share * trial.load / max(reading[1], 1e-9), -trial.rim_speed)


@kernel
def _run_line(
    trial: Record, soil: Record, soft: bool, patch: Record, rule: Floats, motion: WheelMotion, reading: Floats
) -> None:
    """Each wheel runs in the rut of the one before."""
    rut_depth = preload = pull = side = torque = sinkage = 0.0
    for _ in range(trial.in_line):
        law, reaction = _settle(trial, soil, soft, patch, rule, motion, preload)
        pull, side, torque = pull + reaction.pull, side + reaction.side, torque + reaction.torque
        sinkage += rut_depth + law.depth
        if soft:
            deepened, preload = rut_left(law, soil)
            rut_depth = max(rut_depth, deepened)
    for column, total in enumerate((pull, side, torque, sinkage)):
        reading[column] = total / trial.in_line


@kernel
def _settle(
    trial: Record, soil: Record, soft: bool, patch: Record, rule: Floats, motion: WheelMotion, preload: float
) -> tuple[Law, Reaction]:
    """Find the depth that bears the load: a bracketed secant search on logarithms, which are nearly linear."""
    patch.touching, patch.slope = True, trial.slope
    lift_off(patch)
    low, high = math.log(1e-7 * trial.radius), math.log(5 * trial.radius)
    guess, gradient, last_guess, last_excess = math.log(0.1 * trial.radius), soil.n + 0.7, math.nan, math.nan
    for _ in range(60):
        if soft:
            law = soft_law(patch, trial, soil, math.exp(guess), trial.radius, preload, motion, _INFINITE_STEP)
        else:
            law = textbook_law(trial, soil, math.exp(guess), trial.radius)
        for step in (_INFINITE_STEP, _STEP):  # the forces are read at a real step, whose viscosity is the rig's
            reaction = integrate_stresses(patch, law, trial, motion, rule, step)
        excess = math.log(max(reaction.load, 1e-30) / trial.load)
        if abs(excess) < 1e-10 or high - low < 1e-10:
            break
        low, high = (low, guess) if excess > 0.0 else (guess, high)
        if (excess - last_excess) * (guess - last_guess) > 0.0:
            gradient = (excess - last_excess) / (guess - last_guess)
        last_guess, last_excess = guess, excess
        guess -= excess / gradient
        if not low < guess < high:
            guess = 0.5 * (low + high)
    return law, reaction
