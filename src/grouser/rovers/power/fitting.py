"""Fits a finished rover with its battery, panels, loads and thermal nodes."""

import math
import statistics
from dataclasses import replace

from grouser.rovers.description import Motor, RoverDescription, devices_of_kind, enabled_devices, with_assumptions
from grouser.rovers.draft import Draft, named
from grouser.rovers.power.figures import WATT_HOUR, Battery, Panel, PowerSystem
from grouser.rovers.power.nodes import ZERO_CELSIUS, thermal_nodes
from grouser.rovers.power.panels import is_buried, wing_cells, with_panels
from grouser.rovers.power.settings import PowerDesign
from grouser.rovers.settings import RoverDesign
from grouser.support.errors import InputError

_CHARGE_EFFICIENCY = 0.95  # assumed, as for lithium-ion cells
_SLEEPING_SHARE = 0.1  # of the idle load; assumed
_LUMENS_PER_WATT, _LUMENS = 100.0, 5000.0  # assumed for an LED lamp; and a lamp's default
_HOT_FOR_CELSIUS = 150.0  # °C; a start, a thermostat or a lower limit above it is likelier in kelvins
_LARGEST_ARRAY = 20.0  # times the square of the rover's length
_VOLTAGE_MISMATCH = 0.15  # a share of a motor's voltage


def with_power(draft: Draft, design: RoverDesign) -> RoverDescription:
    if not (table := design.power):
        if design.thermal:
            raise InputError("thermal: its heat and its heaters need a battery; add a power table with battery_wh")
        return draft.rover
    battery, has_wings = _battery(draft.rover, table), bool(wing_cells(draft))
    draft, panels = with_panels(draft, table)
    _refuse_buried(draft.rover, panels)
    rover, idle = draft.rover, table.idle_w or 0.0
    asleep = _SLEEPING_SHARE * idle if table.sleep_w is None else table.sleep_w
    loads, nodes = _loads(rover, table), thermal_nodes(rover, design.thermal or {})
    power = PowerSystem(battery, tuple(panels), idle, asleep, table.radio_w or 0.0, loads, nodes)
    draw = idle + power.radio + sum(loads.values())
    if battery.voltage**2 < 4 * battery.resistance * draw:
        raise InputError(
            f"power.resistance: behind {battery.resistance:g} ohms, {battery.voltage:g} V cannot give the {draw:g} W "
            "that the loads take; give the battery's internal resistance in ohms"
        )
    notes = _assumptions(rover, table, battery, panels, has_wings)
    notes += _likely_mistakes(rover, power)
    return with_assumptions(replace(rover, power=power), *notes)


def _battery(rover: RoverDescription, table: PowerDesign) -> Battery:
    if table.battery_wh is None:
        raise InputError("power.battery_wh: is missing; give the battery's capacity in watt-hours")
    least = table.min_charge or 0.0
    if least >= 1:
        raise InputError("power.min_charge: is 1, so the battery is empty even when full; give a lower share")
    if table.wake_charge is not None and table.wake_charge <= least:
        raise InputError(f"power.wake_charge: must be above min_charge, which is {least:g}, or the rover stops again")
    if table.charge_efficiency == 0:
        raise InputError("power.charge_efficiency: must be above 0; max_charge_w = 0 makes a battery that takes none")
    voltages = [joint.motor.voltage for joint in rover.joints.values() if joint.motor and joint.role == "wheel"]
    return Battery(
        capacity=table.battery_wh * WATT_HOUR,
        charge=1.0 if table.charge is None else table.charge,
        min_charge=least,
        wake_charge=table.wake_charge,
        efficiency=table.charge_efficiency or _CHARGE_EFFICIENCY,
        max_charging=table.max_charge_w,
        voltage=table.voltage or statistics.median(voltages or [Motor.voltage]),
        resistance=table.resistance or 0.0,
    )


def _loads(rover: RoverDescription, table: PowerDesign) -> dict[str, float]:
    lumens = {name: keys.get("lumens", _LUMENS) for name, keys in devices_of_kind(rover, "lamp").items()}
    loads = {name: value / _LUMENS_PER_WATT for name, value in lumens.items() if isinstance(value, int | float)}
    parts = {name: name for name in (*rover.cameras, *enabled_devices(rover))}
    given = (table.loads_w or {}).items()
    return loads | {named(parts, name, "camera or device", "power.loads_w"): watts for name, watts in given}


def _assumptions(
    rover: RoverDescription, table: PowerDesign, battery: Battery, panels: list[Panel], has_wings: bool
) -> list[str]:
    notes = []
    if has_wings and table.wing_efficiency is None:
        notes.append("The solar wings give no power (key: power.wing_efficiency)")
    if unplaced := [panel.name for panel in panels if not panel.shaded_by_rover]:
        notes.append(f"The rover casts no shadow on panels with no position (key: power.panels): {', '.join(unplaced)}")
    if (table.dust or table.dust_per_day) and not panels:
        notes.append("power.dust and power.dust_per_day are not used, because the rover has no panels")
    rated = {joint.motor.voltage for joint in rover.joints.values() if joint.motor}
    if unfit := sorted(volts for volts in rated if abs(battery.voltage / volts - 1) > _VOLTAGE_MISMATCH):
        notes.append(
            f"The battery's {battery.voltage:g} V sets the top speed of motors that are rated for {unfit[0]:g} V "
            "(keys: power.voltage, motors.ROLE.voltage)"
        )
    return notes


def _likely_mistakes(rover: RoverDescription, power: PowerSystem) -> list[str]:
    notes, length = [], 2 * max(math.hypot(*wheel.center[:2]) + wheel.radius for wheel in rover.wheels)
    if (area := sum(panel.area for panel in power.panels)) > _LARGEST_ARRAY * length**2:
        notes.append(f"The panels have {area:g} m², on a rover {length:.2g} m across; power.panels takes square metres")
    for node in power.nodes.values():
        if max(node.start, node.thermostat, (node.limits or (0,))[0]) - ZERO_CELSIUS > _HOT_FOR_CELSIUS:
            notes.append(f"thermal.{node.name} has a temperature over {_HOT_FOR_CELSIUS:g} °C; its keys take °C, not K")
    return notes


def _refuse_buried(rover: RoverDescription, panels: list[Panel]) -> None:
    for panel in panels:
        if is_buried(rover, panel):
            raise InputError(
                f"power.panels: {panel.name} is inside {panel.link}, where no light reaches it; its position is "
                "measured from that link's origin, and the chassis's is its centre of mass"
            )
