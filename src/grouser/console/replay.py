"""Simulates a stored run again from its command log, to any time in it."""

import dataclasses
import time
from pathlib import Path

from grouser.operations.checkpoints import SpooledState
from grouser.records.commands import read_commands
from grouser.records.folder import RunFolder
from grouser.simulation.repeat import require_files
from grouser.simulation.scenario import load_scenario
from grouser.simulation.simulation import Simulation
from grouser.support.errors import GrouserError

_STRETCH = 1.0  # simulated seconds between looks at the wall clock, while anything moves
_MOST_STATES = 64


class Replay:
    """States are saved along the way, so that seeking back to an earlier time is quick."""

    def __init__(self, path: Path) -> None:
        folder = RunFolder(path)
        self.check(path)
        self.simulation = Simulation(load_scenario(folder.scenario, {"render.backend": "cpu"}))  # on any machine
        self.simulation.replay([])  # this switches its own drivers off
        self._entries, self._next = list(read_commands(folder.commands)), 0
        self._empty_log = self.simulation.save_state().commands
        #: Each with its time and the index of the next entry.
        self._states: list[tuple[float, int, SpooledState]] = []
        self._spacing, self._unsaved = 0.2, 0.0  # wall seconds of simulating between two states, and since the last
        self._save()

    @staticmethod
    def check(path: Path) -> None:
        folder = RunFolder(path)
        require_files(folder.scenario, folder.commands, folder.telemetry)

    def seek(self, target: float, deadline: float) -> bool:
        """Go toward a time until the wall time `deadline`. Returns whether it is there."""
        simulation, physics = self.simulation, self.simulation.scene.physics
        saved_at, index, state = next(one for one in reversed(self._states) if one[0] <= target)
        if target < simulation.time - physics.step or saved_at > simulation.time:
            simulation.restore_state(state.load())
            self._next = index
        while physics.steps_until(target) > 0 and not physics.diverged:
            began, is_new = time.monotonic(), simulation.time >= self._states[-1][0]
            self._advance(target if physics.resting else min(target, simulation.time + _STRETCH))
            self._unsaved += (time.monotonic() - began) * is_new
            if self._unsaved > self._spacing and is_new:
                self._save()
            if time.monotonic() > deadline:
                break
        return physics.steps_until(target) <= 0 or physics.diverged

    def _advance(self, until: float) -> None:
        """Replay up to `until`. If the physics is resting, return after the next command, which may wake it."""
        simulation, physics = self.simulation, self.simulation.scene.physics
        was_resting = physics.resting
        try:
            while self._next < len(self._entries):
                if self._entries[self._next].step >= physics.steps + physics.steps_until(until):
                    break
                simulation.replay([self._entries[self._next]])
                self._next += 1
                if was_resting:
                    return
            simulation.replay([], until)
        except GrouserError:
            if not physics.diverged:
                raise

    def _save(self) -> None:
        state = dataclasses.replace(self.simulation.save_state(), commands=self._empty_log)
        self._states.append((state.time, self._next, SpooledState(state)))
        self._unsaved = 0.0
        if len(self._states) > _MOST_STATES:
            self._states, self._spacing = self._states[::2], 2 * self._spacing
