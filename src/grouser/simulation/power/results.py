"""What a run's summary says of a rover's energy and heat."""

from typing import Any

from grouser.rovers.power.nodes import ZERO_CELSIUS
from grouser.simulation.power.limits import margin
from grouser.simulation.power.monitor import charge_of
from grouser.simulation.power.supply import PowerSupply
from grouser.support.durations import duration_text

_HOTTEST = ZERO_CELSIUS + 200


def power_figures(supply: PowerSupply) -> dict[str, Any]:
    """Energies are in J. The battery's change is generated − used − spilled − lost."""
    power, ledger = supply.figures, supply.budget.present()
    time = float(ledger["time"])
    figures: dict[str, Any] = {f"energy_{key}": float(ledger[key]) for key in ("generated", "used", "spilled", "lost")}
    figures |= {
        "final_charge": charge_of(ledger, power),
        "least_charge": max(float(ledger["least_stored"]) / power.battery.capacity, 0.0),
        "sunlit_share": float(ledger["sunlit_time"] / time if time else ledger["sunlit"]),
        "longest_darkness": float(ledger["longest_darkness"]),
        "time_asleep": round(max(time - float(ledger["awake_time"]), 0.0), 6),
    }
    extremes = list(zip(power.nodes.values(), ledger["coldest"].tolist(), ledger["hottest"].tolist(), strict=False))
    if extremes:
        figures["heater_energy"] = float(ledger["heater_energy"])
        figures["temperatures"] = {
            node.name: {"coldest_c": coldest - ZERO_CELSIUS, "hottest_c": hottest - ZERO_CELSIUS}
            for node, coldest, hottest in extremes
        }
    if margins := [margin(*one) for one in extremes if one[0].limits]:
        figures["least_thermal_margin"] = min(margins)
    return figures


def why_stopped(supply: PowerSupply | None) -> str | None:
    """Why the rover is off at present, unless it has only chosen to sleep."""
    if not supply:
        return None
    power, state = supply.figures, supply.state
    if state["empty"]:
        times = [time for time, cause in state["stops"] if not cause]
        when = f" after {duration_text(times[0])}" if len(times) == 1 else ""
        floor = f"fell to power.min_charge, {power.battery.min_charge:g}," if power.battery.min_charge else "ran out"
        again = "" if supply.is_spent else ", and had not reached power.wake_charge"
        return f"the battery {floor}{when}{again}".rstrip(",")
    names = [name for name in state["stopped"] if {"avionics", "battery"} & set(power.nodes[name].holds)]
    if not names and supply.stopped_wheels:
        return f"the wheels wait, as {supply.stopped_wheels[0]} is outside its limits of temperature"
    return f"the rover is shut down, as thermal.{names[0]} is outside its limits" if names else None


def power_notes(supply: PowerSupply, planet: str) -> list[str]:
    power, stops, notes = supply.figures, supply.state["stops"], []
    if (empties := [time for time, cause in stops if not cause]) and not supply.is_spent:
        notes.append(f"The battery ran out, first after {duration_text(empties[0])}, and the rover stopped to charge")
    ledger = supply.budget.present()
    for node, coldest, hottest in zip(power.nodes.values(), ledger["coldest"], ledger["hottest"], strict=False):
        if node.limits and margin(node, coldest, hottest) < 0:
            low, high = (limit - ZERO_CELSIUS for limit in node.limits)
            first = next((f", first after {duration_text(time)}" for time, cause in stops if cause == node.name), "")
            stopped = f" That stopped {', '.join(node.holds)}; no lasting damage is modelled." * bool(node.holds)
            notes.append(
                f"thermal.{node.name} left its limits of {low:g} to {high:g} °C{first}: it ranged from "
                f"{coldest - ZERO_CELSIUS:.1f} to {hottest - ZERO_CELSIUS:.1f} °C.{stopped}"
            )
        elif not node.limits and hottest > _HOTTEST:
            notes.append(
                f"thermal.{node.name} reached {hottest - ZERO_CELSIUS:,.0f} °C, which no rover survives; give it an "
                "area or a conductance to shed heat, and limits_c"
            )
    if power.nodes and planet != "moon":
        notes.append(f"The temperatures of {planet.title()}'s ground, air and sky come from assumed figures")
    if ledger["overloaded"]:
        notes.append("The loads asked for more power than the battery can give through power.resistance")
    return notes
