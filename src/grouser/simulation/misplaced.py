"""Tables that users often write in the wrong place of a scenario, and where each belongs."""

from collections.abc import Mapping
from typing import Any

from grouser.support.settings import fold_key

_OF_A_ROVER = ("arms", "cameras", "carrier", "devices", "joints", "motors", "power", "thermal")
_MOVED = {
    "link": "[radio]",
    "fault": "[[faults]]",
    "rover.faults": "[[faults]]",
    "rover.radio": "[radio]",
    "rover.battery": "[rover.power], with battery_wh",
    "rover.panels": "[[rover.power.panels]]",
    "world.horizon": "terrain.horizon",
}
_LISTS = ("faults", "rover.power.panels")
_NODE_KEY = "rover.thermal.heat_capacity"


def check_places(scenario: Mapping[Any, Any]) -> None:
    """Raises ValueError, as a validator does."""
    for key in _OF_A_ROVER:
        if _find(scenario, key) is not None:
            fix = f'write it as [rover.{key}], or name a rover\'s file with model = "FILE.toml" under [rover]'
            raise ValueError(f"{key}: is a key of a rover, not of a scenario; {fix}")
    for key, place in _MOVED.items():
        if _find(scenario, key) is not None:
            raise ValueError(f"{key}: is not a key here; write it as {place}")
    for key in _LISTS:
        if isinstance(table := _find(scenario, key), Mapping) and not any(str(one).isdecimal() for one in table):
            raise ValueError(f"{key}: is a list of tables; begin each with [[{key}]], in double brackets")
    if isinstance(_find(scenario, _NODE_KEY), int | float):
        raise ValueError("rover.thermal: each node needs a name; write [rover.thermal.box], for example")


def _find(table: Any, dotted: str) -> Any:
    for part in dotted.split("."):
        items = table.items() if isinstance(table, Mapping) else ()
        table = next((value for key, value in items if fold_key(str(key)) == part), None)
    return table
