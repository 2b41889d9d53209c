"""A rover's thermal nodes, from its `[thermal.NAME]` tables."""

from collections.abc import Mapping

import numpy as np

from grouser.rovers.description import RoverDescription
from grouser.rovers.draft import named
from grouser.rovers.power.figures import ThermalNode
from grouser.rovers.power.settings import NodeDesign
from grouser.rovers.solids import vec3
from grouser.support.errors import InputError

ZERO_CELSIUS = 273.15  # K
_DEFAULTS = {"start_c": 20.0, "emissivity": 0.85, "absorptivity": 0.25, "derating_c": 10.0}  # white paint; assumed
_RESERVED = "ground"  # the telemetry has a column for its temperature


def temperature_field(node: str) -> str:
    """The name of a node's temperature in readings and in telemetry."""
    return f"{node.replace('-', '_')}_temperature_c"


def thermal_nodes(rover: RoverDescription, tables: Mapping[str, NodeDesign]) -> dict[str, ThermalNode]:
    nodes: dict[str, ThermalNode] = {}
    for name, table in tables.items():
        key = f"thermal.{name}"
        if not name.replace("-", "_").isidentifier() or name.lower() == _RESERVED:
            raise InputError(f"{key}: a node's name is one word of letters and digits, and not {_RESERVED}; rename it")
        conductances = {
            named({one: one for one in tables if one != name}, other, "node", f"{key}.conductance"): value
            for other, value in (table.conductance or {}).items()
        }
        node = nodes[name] = _node(name, table, key, conductances, _held(rover, table.holds or (), f"{key}.holds"))
        for other in list(nodes.values())[:-1]:
            for part in sorted(set(node.holds) & set(other.holds)):
                raise InputError(f"{key}.holds: {part!r} is in thermal.{other.name} too; keep it in one")
            if conductances.get(other.name, twice := other.conductances.get(name)) != twice and twice is not None:
                raise InputError(f"{key}.conductance.{other.name}: thermal.{other.name} gives another; keep one")
    return nodes


def _node(name: str, table: NodeDesign, key: str, conductances: dict[str, float], holds: list[str]) -> ThermalNode:
    if table.heat_capacity is None:
        raise InputError(f"{key}.heat_capacity: is missing; give it in J/K, about 900 for each kg of aluminium")
    if table.limits_c and table.limits_c[0] >= table.limits_c[1]:
        raise InputError(f"{key}.limits_c: must be [coldest, hottest], not {list(table.limits_c)}")
    if table.heater_w and table.thermostat_c is None:
        raise InputError(f"{key}.thermostat_c: is missing; give the temperature that heater_w is to hold")
    if table.thermostat_c is not None and table.heater_w is None:
        raise InputError(f"{key}.heater_w: is missing; give the power with which thermostat_c is to be held")
    if table.area is None and (table.normal or table.emissivity is not None or table.absorptivity is not None):
        raise InputError(f"{key}.area: is missing; give the square metres that are open to the sky and the ground")
    given = _DEFAULTS | table.model_dump(exclude_none=True)
    return ThermalNode(
        name=name,
        heat_capacity=table.heat_capacity,
        start=given["start_c"] + ZERO_CELSIUS,
        area=table.area or 0.0,
        normal=table.normal and vec3(np.divide(table.normal, np.linalg.norm(table.normal))),
        emissivity=given["emissivity"],
        absorptivity=given["absorptivity"],
        conductances=conductances,
        heater=table.heater_w or 0.0,
        thermostat=(table.thermostat_c or 0.0) + ZERO_CELSIUS,
        limits=table.limits_c and (table.limits_c[0] + ZERO_CELSIUS, table.limits_c[1] + ZERO_CELSIUS),
        derating=given["derating_c"],
        holds=tuple(dict.fromkeys(holds)),
    )


def _held(rover: RoverDescription, names: tuple[str, ...], key: str) -> list[str]:
    """`ROLE_motors` stands for all the motors that have that role."""
    motors = {name: joint.role for name, joint in rover.joints.items() if joint.motor}
    parts = {f"{role}_motors": [name for name in motors if motors[name] == role] for role in motors.values()}
    parts |= {name: [name] for name in ("avionics", "battery", "radio", *motors, *rover.cameras, *rover.devices)}
    return [part for name in names for part in named(parts, name, "part", key)]
