"""The search in space, time and charge: A* over labels, of which a place keeps each that betters the charge.

A node is a cell on one leg of the journey. A label is an arrival there, at an exact time and with an energy. It is
dropped if the node's last label would have as much by hibernating until then. Light and loads are constant within a
step of time, and a wait ends at the end of a step. A move has the poorer light of its two ends.
"""

from typing import Any, NamedTuple

import numpy as np

from grouser.autonomy.planning.heap import Heap, pop, push
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel

DRIVE, WAIT, STAY = range(3)
NO_PLAN, NO_ROOM = -1, -2
LABEL = record_type(time="f8", energy="f8", node="i4", parent="i4", kind="i4")
#: Energies are in joules. `margin` is by how much a label has to better another, and `parking` is what a wait costs.
TERMS = record_type(
    start="f8",
    step="f8",
    end="f8",
    energy="f8",
    capacity="f8",
    reserve="f8",
    empty="f8",
    efficiency="f8",
    max_charging="f8",
    margin="f8",
    parking="f8",
)


class Nodes(NamedTuple):
    neighbours: Array  # [node, move]; −1 for none
    seconds: Floats  # [node, move]
    joules: Floats
    spot: Array  # the node's cell, as a column of the `Tables`
    to_go: Floats  # the least time from it to the end
    onward: Array  # at a leg's site, the next leg's first node, or the number of nodes after the last; else −1
    stay: Floats  # s at that site


class Tables(NamedTuple):
    """Watts [step, spot] that the panels give beyond the loads, and what else depends on the time."""

    asleep: Array
    working: Array
    driving: Array  # without the Sun's beam and the motors
    sunlit: Array  # the share of that beam
    beam: Array  # [step, move] W, on the panels of a rover that drives that way
    may_drive: Array


@kernel
def _charged(terms: Record, energy: float, watts: float, seconds: float) -> float:
    stored = terms.efficiency * min(watts, terms.max_charging) if watts > 0 else watts
    return min(energy + stored * seconds, terms.capacity)


@kernel
def _step_at(terms: Record, time: float, steps: int) -> int:
    return min(int((time - terms.start) / terms.step + 1e-9), steps - 1)


@kernel
def _stood(terms: Record, watts: Array, spot: int, time: float, until: float, energy: float, floor: float) -> float:
    """The energy after standing, or −∞ if it falls below the floor."""
    step = _step_at(terms, time, len(watts))
    while time < until:
        end = until if step == len(watts) - 1 else min(terms.start + (step + 1) * terms.step, until)
        energy = _charged(terms, energy, watts[step, spot], end - time)
        if energy < floor:
            return -np.inf
        time, step = end, step + 1
    return energy


@kernel
def _floor(terms: Record, label: Record) -> float:
    """A rover that starts below its reserve may wait there for light."""
    return terms.reserve if label.energy >= terms.reserve else terms.empty


@kernel
def _is_bettered(terms: Record, tables: Tables, spot: int, last: Record, time: float, energy: float) -> bool:
    rested = _stood(terms, tables.asleep, spot, last.time, time, last.energy, _floor(terms, last))
    return energy <= rested + terms.margin


@kernel
def _offer(labels: Records, heap: Heap, index: int, key: float, label: tuple[float, float, Any, int, int]) -> int:
    new = labels[index]
    new.time, new.energy, new.node, new.parent, new.kind = label
    push(heap, key, index)
    return index + 1


@kernel
def search(terms: Record, nodes: Nodes, tables: Tables, first: int, labels: Records, latest: Array, heap: Heap) -> int:
    """The label that ends the earliest plan. `latest` begins as −1, and is left with each node's last label."""
    steps, moves = tables.beam.shape
    count = _offer(labels, heap, 0, 0.0, (terms.start, terms.energy, first, -1, DRIVE))
    while heap.size[0]:
        index = pop(heap)[1]
        label = labels[index]
        node, time, energy = np.int64(label.node), label.time, label.energy
        if node == len(latest):
            return index
        if count + moves + 2 > len(labels):
            return NO_ROOM
        spot, last = nodes.spot[node], latest[node]
        if label.kind == WAIT:
            if last != label.parent:
                continue
        elif last >= 0 and _is_bettered(terms, tables, spot, labels[last], time, energy):
            continue
        latest[node], step = index, _step_at(terms, time, steps)

        until = terms.start + (step + 1) * terms.step
        parked = energy if label.kind == WAIT else energy - terms.parking
        rested = _stood(terms, tables.asleep, spot, time, until, parked, _floor(terms, label))
        if rested > -np.inf and until > time and until + nodes.to_go[node] <= terms.end:
            count = _offer(labels, heap, count, until + nodes.to_go[node], (until, rested, node, index, WAIT))
        if energy < terms.reserve:
            continue
        other = np.int64(nodes.onward[node])
        if other >= 0:
            until = time + nodes.stay[node]
            left = _stood(terms, tables.working, spot, time, until, energy, terms.reserve)
            if left > -np.inf:
                count = _offer(labels, heap, count, time + nodes.to_go[node], (until, left, other, index, STAY))
        if not tables.may_drive[step, spot]:
            continue
        for move in range(moves):
            other = np.int64(nodes.neighbours[node, move])
            if other < 0:
                continue
            seconds, there = nodes.seconds[node, move], nodes.spot[other]
            until = time + seconds
            later = _step_at(terms, until, steps)
            if until + nodes.to_go[other] > terms.end or not tables.may_drive[later, there]:
                continue
            leaving = tables.driving[step, spot] + tables.sunlit[step, spot] * tables.beam[step, move]
            arriving = tables.driving[later, there] + tables.sunlit[later, there] * tables.beam[later, move]
            left = _charged(terms, energy, min(leaving, arriving) - nodes.joules[node, move] / seconds, seconds)
            rival = latest[other]
            if left < terms.reserve or (rival >= 0 and _is_bettered(terms, tables, there, labels[rival], until, left)):
                continue
            count = _offer(labels, heap, count, until + nodes.to_go[other], (until, left, other, index, DRIVE))
    return NO_PLAN
