"""Keeps a rover's ledger: at each update, and at any instant in between."""

import bisect
from collections.abc import Mapping
from typing import Any

import numpy as np

from grouser.dynamics.engine import Engine
from grouser.rovers.power.figures import PowerSystem
from grouser.simulation.power.exposure import Surroundings
from grouser.simulation.power.ledger import LEDGER, MAX_NODES, first_ledger, integrate, make_network, sum_motor_heat
from grouser.support.arrays import Record, Records


class Budget:
    """`state["ledgers"]` has the ledgers of the last updates, as far back as a sensor can be read."""

    def __init__(self, power: PowerSystem, engine: Engine, surroundings: Surroundings, state: dict[str, Any]) -> None:
        self._engine, self.surroundings, self._state = engine, surroundings, state
        self._network = make_network(power, surroundings.ground_temperature.climate.convection)
        #: The index of the node that holds each part.
        self.node_of = {part: index for index, node in enumerate(power.nodes.values()) for part in node.holds}
        self._motor_nodes = np.array([self.node_of.get(motor, -1) for motor in engine.motors], float)
        self._heats_nodes = bool((self._motor_nodes >= 0).any())
        self._ledgers, self._times = [first_ledger(power)], [0.0]
        #: What is left of each panel that is damaged, by its name.
        self.panel_shares: dict[str, float] = {}

    @property
    def last(self) -> Record:
        return self._ledgers[-1][0]

    def update(self) -> None:
        now, ledgers = self._engine.time, self._ledgers
        if now > self._times[-1]:
            ledgers.append(self._advanced())
            self._times.append(now)
        else:
            self._expose(self.last)
        while len(ledgers) > 1 and self._times[1] < now - self._engine.memory:
            del ledgers[0], self._times[0]

    def set_loads(self, loads: Mapping[str, float], **switches: bool) -> None:
        """What each part draws, and the ledger's switches, from now until the next update."""
        ledger = self.last
        dissipated = [0.0] * MAX_NODES
        for part in filter(self.node_of.__contains__, loads):
            dissipated[self.node_of[part]] += loads[part]
        ledger["load"], ledger["dissipated"] = sum(loads.values()), dissipated
        for name, value in switches.items():
            ledger[name] = value
        self._state["ledgers"] = [one.view(float).tolist() for one in self._ledgers]

    def resume(self) -> None:
        self._ledgers = [np.array(numbers).view(LEDGER) for numbers in self._state["ledgers"]]
        self._times = [float(ledger[0]["time"]) for ledger in self._ledgers]
        self.surroundings.forget()

    def present(self) -> Record:
        """The ledger as an update would make it now. Nothing changes."""
        return self._advanced()[0] if self._engine.time > self.last["time"] else self.last

    def before(self, time: float) -> tuple[float, Records]:
        """The time and the ledger of the last update up to a recent time."""
        index = max(bisect.bisect(self._times, time + 1e-9) - 1, 0)
        return self._times[index], self._ledgers[index]

    def forecast(self, time: float) -> Record:
        """The ledger at a recent time. Only the update before that time is used, so the result never changes."""
        since, old = self.before(time)
        new = _copy(old)
        new["time"] = max(time, since)
        integrate(self._network, old, new)
        return new[0]

    def _advanced(self) -> Records:
        engine, old = self._engine, self._ledgers[-1]
        new = _copy(old)
        ledger, energy = new[0], float(engine.metrics["energy"])
        duration = engine.time - float(ledger["time"])
        ledger["time"], ledger["motor_power"] = engine.time, (energy - ledger["motor_energy"]) / duration
        ledger["motor_energy"] = energy
        if self._heats_nodes:
            history = engine.history.rows
            steps = 1 if engine.resting_since is not None else min(round(duration / engine.step), len(history))
            sum_motor_heat(
                history, engine.steps, steps, engine.step_data.drives, self._motor_nodes, ledger["motor_heat"]
            )
        self._expose(ledger)
        integrate(self._network, old, new)
        return new

    def _expose(self, ledger: Record) -> None:
        exposure = self.surroundings.now(self.panel_shares)
        ledger["sunlit"], ledger["generation"] = exposure.sunlit, exposure.panels.sum()
        ledger["ground"], ledger["air"] = exposure.ground, exposure.air
        ledger["absorbed"][: len(exposure.absorbed)] = exposure.absorbed


def _copy(ledgers: Records) -> Records:
    """NumPy copies a structured array field by field, which is slow."""
    return ledgers.view(float).copy().view(LEDGER)
