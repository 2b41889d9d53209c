"""The wheel rig's steady state, computed directly in microseconds so that a fit can evaluate it many times.

The laws and the stress integral are the rover's own. Their states advance implicitly, so one very long step takes them
to steady running, and only the depth that bears the load has to be searched for.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.dynamics.flexing import substitute_arc
from grouser.dynamics.laws import textbook_law
from grouser.dynamics.patches import Bed
from grouser.dynamics.settings import PhysicsSettings
from grouser.dynamics.soft import (
    compaction,
    end_friction,
    pit_rates,
    remember_sliding,
    sliding_of,
    spilt_share,
    stresses_in_pit,
)
from grouser.dynamics.soils import soil_areas
from grouser.dynamics.stress import PATCH, Law, Reaction, WheelMotion, integrate_stresses, lift_off, rim_rule
from grouser.support.arrays import Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.world.soil import Soil

#: One run. On a slope, `in_line` wheels follow each other, and drift until they hold `side_share` of their load.
TRIAL = record_type(
    radius="f8",
    width="f8",
    grouser_height="f8",
    grouser_count="i8",
    end_friction="f8",
    compliance="f8",
    mass_share="f8",
    load="f8",
    forward="f8",
    sideways="f8",
    rim_speed="f8",
    slip_radius="f8",  # the one that the measured slip refers to
    slope="f8",
    side_share="f8",
    in_line="i8",
    time="f8",  # since the wheel was set down on fresh soil; 0 for steady running
)

_PHYSICS = PhysicsSettings()
_RULE, _STEP = rim_rule(_PHYSICS.rim_points), _PHYSICS.step
_INFINITE_STEP = 1e9  # s
_DRIFT_ROUNDS = 12
_DEEPEST_PIT = 4.0  # radii: a wheel that spins on the spot has no steady state
_SLIPS = np.array([-0.6, -0.3, -0.1, 0, 0.07, 0.15, 0.3, 0.45, 0.6, 0.72, 0.82, 0.91, 0.98])
_ROVER_FIELDS = ("radius", "width", "grouser_height", "grouser_count", "compliance", "slip_radius", "in_line")
_DIGGING_STEPS = 24  # that lead to a trial's `time`. They lengthen, as the digging slows.


class _Run(NamedTuple):
    trial: Record
    soil: Record
    soft: bool
    patch: Record
    rule: Floats
    motion: WheelMotion


def steady_running(trials: Records, soil: Soil, gravity: float, soft: bool = True) -> Floats:
    """[trial] pull, side force, torque and sinkage, as means over the wheels in line."""
    readings, trials = np.zeros((len(trials), 4)), trials.copy()
    trials["end_friction"] = end_friction(trials["grouser_height"], trials["width"])
    _run_trials(trials, soil_areas(soil, [], gravity, scaled=soft), soft, np.zeros(1, PATCH), _RULE, readings)
    return readings


def slip_for_pull(trials: Records, pulls: Floats, soil: Soil, gravity: float, soft: bool = True) -> Floats:
    """The least slip at which each trial gives that share of its load as pull, or 1 if none does.

    Trials of one rover on different slopes share a curve, which is that of their middle one.
    """
    level_loads = (trials["load"] * np.hypot(1, trials["slope"])).round(3)
    keys = np.column_stack([level_loads, *(trials[name] for name in _ROVER_FIELDS)])
    rovers, slips = np.unique(keys, axis=0, return_inverse=True)[1].ravel(), np.empty(len(trials))
    for rover in range(rovers.max(initial=-1) + 1):
        rows = np.flatnonzero(rovers == rover)
        curve = np.repeat(trials[rows[np.argsort(trials["slope"][rows])[len(rows) // 2]], None], len(_SLIPS))
        speed = max(curve["forward"][0], curve["rim_speed"][0])
        curve["forward"] = speed * np.minimum(1 - _SLIPS, 1)
        curve["rim_speed"] = speed * np.minimum(1 + _SLIPS, 1) * curve["radius"] / curve["slip_radius"]
        found = np.maximum.accumulate(steady_running(curve, soil, gravity, soft)[:, 0] / curve["load"])
        # A slight rise keeps the curve invertible, and a fit's gradient alive, where pull has stopped growing.
        slips[rows] = np.interp(pulls[rows], np.append(found + 0.01 * _SLIPS, found[-1] + 0.05), np.append(_SLIPS, 1))
    return slips


@kernel
def _run_trials(trials: Records, soils: Records, soft: bool, patches: Records, rule: Floats, readings: Floats) -> None:
    for index in range(len(trials)):
        trial, reading = trials[index], readings[index]
        sideways = -0.1 * trial.rim_speed if trial.side_share > 0.0 else trial.sideways
        for _ in range(_DRIFT_ROUNDS if trial.side_share > 0.0 else 1):
            motion = WheelMotion(trial.forward, sideways, 0.0, trial.rim_speed / trial.radius)
            _run_line(_Run(trial, soils[0], soft, patches[0], rule, motion), reading)
            sideways = max(sideways * trial.side_share * trial.load / max(reading[1], 1e-9), -trial.rim_speed)


@kernel
def _run_line(run: _Run, reading: Floats) -> None:
    """Each wheel runs in the track of the one before, which is as `dynamics.tracks` leaves it."""
    trial, patch, bed = run.trial, run.patch, Bed(0.0, 0.0, 0.0)
    compacted = pull = side = torque = sinkage = 0.0
    for _ in range(trial.in_line):
        patch.touching, patch.slope = True, trial.slope
        lift_off(patch)
        law, reaction = _settle(run, bed, trial.time == 0.0)
        if trial.time > 0.0 and run.soft:
            _dig_in(run, bed, law.depth)
            law, reaction = _settle(run, bed, False)
        pull, side, torque = pull + reaction.pull, side + reaction.side, torque + reaction.torque
        sinkage += bed.lowering + law.depth
        if run.soft:
            preload, lowered = compaction(law, run.soil)
            denser = min(max((1.0 - run.soil.rebound) * preload - compacted, 0.0), lowered)
            moved, compacted = patch.pit + lowered - denser, compacted + denser
            spilt = spilt_share(law, run.soil)
            loose = max(bed.loose - patch.pit - lowered, 0.0) + (1.0 - spilt) * moved
            bed = Bed(bed.lowering + denser + spilt * moved, max(bed.preload, preload), loose)
    for column, total in enumerate((pull, side, torque, sinkage)):
        reading[column] = total / trial.in_line


@kernel
def _dig_in(run: _Run, bed: Bed, pressed: float) -> None:
    """Take the pit and the heaps through the trial's time. The wheel presses into the floor by as much throughout."""
    trial, patch, sliding = run.trial, run.patch, sliding_of(run.trial, run.soil, run.motion)
    for count in range(_DIGGING_STEPS):
        step = trial.time * (2 * count + 1) / _DIGGING_STEPS**2
        start = patch.pit
        for _ in range(2):  # the rates are those half way through the step
            deepening, renewal = pit_rates(trial, run.soil, sliding, bed, 0.5 * (start + patch.pit), pressed)
            patch.pit = (start + step * deepening) / (1.0 + step * renewal)
        remember_sliding(patch, trial, sliding, patch.pit + pressed, step)


@kernel
def _steady_pit(run: _Run, bed: Bed, pressed: float) -> None:
    """The pit that is renewed as fast as it is dug. Geometric means converge where plain substitution would swing."""
    trial, patch, sliding = run.trial, run.patch, sliding_of(run.trial, run.soil, run.motion)
    for _ in range(60):
        deepening, renewal = pit_rates(trial, run.soil, sliding, bed, patch.pit, pressed)
        balanced, before = min(deepening / (renewal + 1e-30), _DEEPEST_PIT * trial.radius), patch.pit
        patch.pit = math.sqrt(before * balanced) if before > 0.0 else balanced
        if abs(patch.pit - before) < 1e-10 * pressed:
            break
    remember_sliding(patch, trial, sliding, patch.pit + pressed, _INFINITE_STEP)


@kernel
def _settle(run: _Run, bed: Bed, steady: bool) -> tuple[Law, Reaction]:
    """Find how far the wheel presses into its pit's floor to bear the load: a bracketed secant search on logarithms,
    which are nearly linear.
    """
    trial, soil, patch = run.trial, run.soil, run.patch
    low, high = math.log(1e-7 * trial.radius), math.log(5 * trial.radius)
    guess, gradient, last_guess, last_excess = math.log(0.1 * trial.radius), soil.n + 0.7, math.nan, math.nan
    for _ in range(60):
        if run.soft and steady:
            _steady_pit(run, bed, math.exp(guess))
        arc = substitute_arc(trial.radius, patch.pit + math.exp(guess), trial.compliance * trial.load, 1.0)
        law = stresses_in_pit(patch, trial, soil, arc, bed) if run.soft else textbook_law(trial, soil, arc)
        for step in (_INFINITE_STEP, _STEP):  # the forces are read at a real step, whose viscosity is the rig's
            reaction = integrate_stresses(patch, law, trial, run.motion, run.rule, step)
        excess = math.log(max(reaction.load, 1e-30) / trial.load)
        if abs(excess) < 1e-8 or high - low < 1e-10:
            break
        low, high = (low, guess) if excess > 0.0 else (guess, high)
        if (excess - last_excess) * (guess - last_guess) > 0.0:
            gradient = (excess - last_excess) / (guess - last_guess)
        last_guess, last_excess = guess, excess
        guess -= excess / gradient
        if not low < guess < high:
            guess = 0.5 * (low + high)
    return law, reaction
