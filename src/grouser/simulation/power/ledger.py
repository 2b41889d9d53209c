"""A rover's balance of energy and heat, and the kernel that integrates it from one update to the next.

Battery: dE/dt = η min(P, P_max) while the panels leave a surplus P, and −(D + I² R) while the loads draw D from it.
Node: C dT/dt = absorbed + dissipated + heater − ε σ A T⁴ − h A (T − T_air) − Σ G (T − T_other).
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.rovers.power.figures import PowerSystem
from grouser.support.arrays import Floats, Record, Records, record_type, records
from grouser.support.jit import kernel
from grouser.world.soil_heat import STEFAN_BOLTZMANN

MAX_NODES = 16
DARK = 0.5  # with less than this share of the Sun's disc, it is dark
_EACH_NODE = ("f8", MAX_NODES)
_LONGEST_SUBSTEP, _LARGEST_CHANGE = 60.0, 0.1  # s, and K
#: A lithium-ion cell's voltage with no load, over that at half charge, against its charge. Assumed.
_CHARGES, _VOLTAGES = np.array([0.0, 0.1, 0.5, 0.9, 1.0]), np.array([0.83, 0.93, 1.0, 1.09, 1.13])

#: Every field is a float, so that a ledger is saved as a list of numbers.
LEDGER = record_type(
    time="f8",
    # The surroundings at that time. They change linearly between two updates.
    sunlit="f8",
    generation="f8",
    absorbed=_EACH_NODE,
    ground="f8",
    air="f8",
    # What holds until the next update.
    load="f8",  # of all but the motors and the heaters
    dissipated=_EACH_NODE,
    awake="f8",
    battery_works="f8",  # whether it can be charged
    battery_gives="f8",  # whether the heaters may draw on it
    # Means since the update before.
    motor_power="f8",
    motor_heat=_EACH_NODE,
    # The state.
    stored="f8",
    temperature=_EACH_NODE,
    warming=_EACH_NODE,  # K/s
    heating="f8",
    voltage="f8",
    dark_for="f8",
    # Totals, in J and s. The change in `stored` is generated − used − spilled − lost.
    generated="f8",
    used="f8",
    motor_energy="f8",
    heater_energy="f8",
    spilled="f8",
    lost="f8",
    heat_gained="f8",  # by all the nodes together
    heat_shed="f8",
    sunlit_time="f8",
    awake_time="f8",
    # Extremes.
    least_stored="f8",
    least_stored_at="f8",
    longest_darkness="f8",
    overloaded="f8",  # whether the draw has been more than the battery can give through its resistance
    coldest=_EACH_NODE,
    hottest=_EACH_NODE,
)
_BATTERY = record_type(capacity="f8", efficiency="f8", max_charging="f8", voltage="f8", resistance="f8", node="i8")
_NODE = record_type(capacity="f8", radiating="f8", convecting="f8", heater="f8", thermostat="f8")


class Network(NamedTuple):
    battery: Records  # one
    nodes: Records
    conductances: Floats  # [node, node]
    scratch: Floats  # [node, node + 1]


def make_network(power: PowerSystem, convection: float) -> Network:
    battery, names, nodes = power.battery, list(power.nodes), power.nodes.values()
    figures = {key: getattr(battery, key) for key in ("capacity", "efficiency", "voltage", "resistance")}
    figures["max_charging"] = math.inf if battery.max_charging is None else battery.max_charging
    figures["node"] = next((index for index, node in enumerate(nodes) if "battery" in node.holds), -1)
    conductances, rows = np.zeros((len(names), len(names))), []
    for index, node in enumerate(nodes):
        for other, conductance in node.conductances.items():
            conductances[index, names.index(other)] = conductances[names.index(other), index] = conductance
        surface = {"radiating": node.emissivity * node.area * STEFAN_BOLTZMANN, "convecting": convection * node.area}
        rows.append(surface | {"capacity": node.heat_capacity, "heater": node.heater, "thermostat": node.thermostat})
    scratch = np.zeros((len(names), len(names) + 1))
    return Network(records(_BATTERY, [figures]), records(_NODE, rows), conductances, scratch)


def first_ledger(power: PowerSystem) -> Records:
    stored, starts = power.battery.charge * power.battery.capacity, np.zeros(MAX_NODES)
    starts[: len(power.nodes)] = [node.start for node in power.nodes.values()]
    temperatures = dict.fromkeys(("temperature", "coldest", "hottest"), starts)
    voltage = power.battery.voltage * np.interp(power.battery.charge, _CHARGES, _VOLTAGES)
    return records(LEDGER, [{"stored": stored, "least_stored": stored, "voltage": voltage, **temperatures}])


@kernel
def integrate(network: Network, before: Records, after: Records) -> None:
    """`after` comes as a copy of `before` with a later time, the surroundings then, and the motors' means."""
    old, new = before[0], after[0]
    duration, elapsed, step = new.time - old.time, 0.0, 1.0
    while elapsed < duration:
        step = min(step, duration - elapsed)
        share = (elapsed + step / 2) / duration
        generation = old.generation + share * (new.generation - old.generation)
        demand = new.load + new.motor_power
        change = _warm(network, old, new, share, step)
        _heat(network, new, math.inf if new.battery_gives else max(generation - demand, 0.0), step)
        _charge(network, new, generation, demand + new.heating, step)
        elapsed = duration if step == duration - elapsed else elapsed + step
        _count(network, new, old.sunlit + share * (new.sunlit - old.sunlit), old.time + elapsed, step)
        step = min(max(step * _LARGEST_CHANGE / max(change, _LARGEST_CHANGE / 4), 0.05), _LONGEST_SUBSTEP)


@kernel
def _warm(network: Network, old: Record, new: Record, share: float, step: float) -> float:
    """One step of linearly implicit Euler, which is stable for any conductance. Returns the greatest change."""
    nodes, system, count = network.nodes, network.scratch, len(network.nodes)
    air, T = old.air + share * (new.air - old.air), new.temperature
    for i in range(count):
        gained = old.absorbed[i] + share * (new.absorbed[i] - old.absorbed[i]) + new.dissipated[i] + new.motor_heat[i]
        shed = nodes[i].radiating * T[i] ** 4 + nodes[i].convecting * (T[i] - air)
        new.heat_gained, new.heat_shed = new.heat_gained + step * gained, new.heat_shed + step * shed
        diagonal, system[i, count] = nodes[i].capacity / step + _shedding_slope(nodes[i], T[i]), gained - shed
        for j in range(count):
            system[i, j] = -network.conductances[i, j]
            diagonal += network.conductances[i, j]
            system[i, count] += network.conductances[i, j] * (T[j] - T[i])
        system[i, i] = diagonal
    for i in range(count):  # Gauss-Jordan; the diagonal dominates, so it needs no pivoting
        for j in range(count):
            factor = system[j, i] / system[i, i] * (j != i)
            for k in range(i, count + 1):
                system[j, k] -= factor * system[i, k]
    greatest = 0.0
    for i in range(count):
        change = system[i, count] / system[i, i]
        new.heat_shed += step * _shedding_slope(nodes[i], T[i]) * change
        T[i], new.warming[i], greatest = T[i] + change, change / step, max(greatest, abs(change))
    return greatest


@kernel(forceinline=True)
def _shedding_slope(node: Record, temperature: float) -> float:
    return 4 * node.radiating * temperature**3 + node.convecting


@kernel
def _heat(network: Network, ledger: Record, available: float, step: float) -> None:
    """A thermostat gives its heater's mean over a cycle: what holds the temperature, up to the heater's power."""
    ledger.heating = 0.0
    for i in range(len(network.nodes)):
        node = network.nodes[i]
        wanted = node.capacity * (node.thermostat - ledger.temperature[i]) / step
        power = max(min(wanted, node.heater, available - ledger.heating), 0.0)
        ledger.temperature[i] += step * power / node.capacity
        ledger.warming[i] += power / node.capacity
        ledger.heating += power
    ledger.heater_energy += step * ledger.heating
    ledger.heat_gained += step * ledger.heating


@kernel
def _charge(network: Network, ledger: Record, generation: float, demand: float, step: float) -> None:
    battery, surplus = network.battery[0], generation - demand
    ledger.voltage = unloaded = battery.voltage * _open_circuit(ledger.stored / battery.capacity)
    if surplus >= 0.0:
        room = max(battery.capacity - ledger.stored, 0.0) / (step * battery.efficiency)
        flow = min(surplus, battery.max_charging, room) * ledger.battery_works
        loss = (1 - battery.efficiency) * flow
    else:
        discriminant = unloaded**2 + 4 * battery.resistance * surplus
        ledger.voltage = (unloaded + math.sqrt(max(discriminant, 0.0))) / 2
        ledger.overloaded = max(ledger.overloaded, discriminant < 0.0)
        flow, loss = surplus, battery.resistance * (surplus / ledger.voltage) ** 2
    ledger.stored += step * (flow - loss)
    ledger.generated += step * generation
    ledger.used += step * demand
    ledger.spilled += step * (surplus - flow)
    ledger.lost += step * loss
    if battery.node >= 0:
        ledger.temperature[battery.node] += step * loss / network.nodes[battery.node].capacity
        ledger.heat_gained += step * loss


@kernel(forceinline=True)
def _open_circuit(charge: float) -> float:
    upper = 1
    while upper < len(_CHARGES) - 1 and charge > _CHARGES[upper]:
        upper += 1
    share = (max(charge, 0.0) - _CHARGES[upper - 1]) / (_CHARGES[upper] - _CHARGES[upper - 1])
    return _VOLTAGES[upper - 1] + share * (_VOLTAGES[upper] - _VOLTAGES[upper - 1])


@kernel
def _count(network: Network, ledger: Record, sunlit: float, time: float, step: float) -> None:
    ledger.sunlit_time += step * sunlit
    ledger.awake_time += step * ledger.awake
    ledger.dark_for = ledger.dark_for + step if sunlit < DARK else 0.0
    ledger.longest_darkness = max(ledger.longest_darkness, ledger.dark_for)
    if ledger.stored < ledger.least_stored:
        ledger.least_stored, ledger.least_stored_at = ledger.stored, time
    for i in range(len(network.nodes)):
        ledger.coldest[i] = min(ledger.coldest[i], ledger.temperature[i])
        ledger.hottest[i] = max(ledger.hottest[i], ledger.temperature[i])


@kernel
def sum_motor_heat(history: Floats, newest: int, steps: int, drives: Records, nodes: Floats, heat: Floats) -> None:
    """Each node's mean heat from its motors over the last steps: what they draw less the work that they give out.

    `history` is the engine's ring of states, and `nodes` has each motor's node, or −1.
    """
    powers = history.shape[1] - len(drives)
    torques = powers - len(drives)
    velocities = (torques + 1) // 2  # there is one more position than there are velocities
    heat[:] = 0.0
    for age in range(steps):
        row = history[(newest - age) % len(history)]
        for motor in range(len(drives)):
            if nodes[motor] >= 0:
                speed = row[velocities + drives[motor].dof]
                work = row[torques + motor] * speed - drives[motor].friction * abs(speed)
                heat[int(nodes[motor])] += (row[powers + motor] - work) / steps
