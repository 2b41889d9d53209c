"""What a node's temperature does to the parts that it holds."""

import math
from collections.abc import Collection, Sequence

from grouser.rovers.power.figures import PowerSystem, ThermalNode

_HYSTERESIS = 5.0  # K inside its limits, at which a stopped part works again
_LEAST_TORQUE = 0.25  # the share that a motor has left at a limit; assumed
_SOONEST = 1.0  # s


def margin(node: ThermalNode, coldest: float, hottest: float) -> float:
    """By how many K a range of temperatures is inside the node's limits."""
    return min(coldest - node.limits[0], node.limits[1] - hottest) if node.limits else math.inf


def _threshold(node: ThermalNode, stopped: Collection[str]) -> float:
    return min(_HYSTERESIS, (node.limits[1] - node.limits[0]) / 4) if node.limits and node.name in stopped else 0.0


def stopped_nodes(power: PowerSystem, temperatures: Sequence[float], before: Collection[str]) -> list[str]:
    pairs = zip(power.nodes.values(), temperatures, strict=False)
    return [node.name for node, kelvin in pairs if margin(node, kelvin, kelvin) < _threshold(node, before)]


def torque_share(node: ThermalNode, kelvin: float) -> float:
    """A motor's torque falls linearly over the last `derating` K before a limit. Rounding makes changes rare."""
    inside = margin(node, kelvin, kelvin)
    share = 1.0 if inside >= node.derating else max(inside, 0.0) / max(node.derating, 1e-9)
    return round(_LEAST_TORQUE + (1 - _LEAST_TORQUE) * share, 2)


def time_to_a_limit(
    power: PowerSystem, temperatures: Sequence[float], rates: Sequence[float], stopped: Collection[str]
) -> float:
    """The seconds until a part stops or works again, if the temperatures keep their rates."""
    times = [math.inf]
    for node, kelvin, rate in zip(power.nodes.values(), temperatures, rates, strict=False):
        if node.limits and node.holds and rate:
            inset = _threshold(node, stopped)
            times += [(limit - kelvin) / rate for limit in (node.limits[0] + inset, node.limits[1] - inset)]
    return max(min(time for time in times if time >= 0), _SOONEST)
