"""The `randomize` argument: figures that each episode draws from its seed."""

from collections.abc import Mapping, Sequence
from typing import Any

from grouser.interface.rover import finite
from grouser.rovers.description import RoverDescription
from grouser.sensors.timing import generator
from grouser.simulation.scenario import Scenario, load_scenario, scenario_tables
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key
from grouser.world.soil import FIGURE_NAMES, Soil

MASS_FACTOR, SOIL, SLOPE = "mass_factor", "world.soil", "terrain.slope_deg"
_FIGURES = {f"{SOIL}.{name}": name for name in (*FIGURE_NAMES, "density")}
_KEYS = (MASS_FACTOR, SOIL, *_FIGURES, SLOPE)
_MASS_FACTORS = 0.1, 10.0
_MOST_SOILS = 100
#: The figures that a contact model does without.
_UNUSED = {
    "bekker": {"density"},
    "point": {"cohesion", "shear_deformation_modulus", "density"},
    "rigid": {"n", "kc", "kphi", "cohesion", "shear_deformation_modulus", "density"},
}


class Randomizer:
    """Each key has its own stream of numbers, so that adding one changes no other's draws."""

    def __init__(self, keys: Mapping[str, Sequence[Any]] | None, scenario: Scenario) -> None:
        if not isinstance(keys, Mapping | None):
            raise InputError(f'randomize must be a dict such as {{"mass_factor": [0.8, 1.2]}}, not {keys!r:.60}')
        self._ranges: dict[str, tuple[float, float]] = {}
        self._soils: dict[str, Soil] = {}
        for key, given in (keys or {}).items():
            if key not in _KEYS:
                raise InputError(f"randomize: {unknown_name('key', str(key), _KEYS)}")
            if key == SOIL:
                self._soils = {name: _changed(scenario, {SOIL: name}).world.soil for name in _names(given)}
            else:
                self._ranges[key] = _range(key, given)
        self._check_ends(scenario)

    def _check_ends(self, scenario: Scenario) -> None:
        low, high = self._ranges.get(MASS_FACTOR, _MASS_FACTORS)
        if low < _MASS_FACTORS[0] or high > _MASS_FACTORS[1]:
            raise InputError(f"randomize: {MASS_FACTOR}: must lie within {list(_MASS_FACTORS)}, not {[low, high]}")
        ranges = {key: ends for key, ends in self._ranges.items() if key != MASS_FACTOR}
        if ranges:
            for end in (0, 1):
                _changed(scenario, {key: ends[end] for key, ends in ranges.items()})
        is_unnamed = scenario.terrain.from_sdf and scenario.world.has_default_soil and not self._soils
        if is_unnamed and ranges.keys() & _FIGURES:
            raise InputError("randomize: a Gazebo world chooses its own soil; name the one to vary in world.soil")

    def check_overrides(self, overrides: Mapping[str, Any], table: str = "") -> None:
        """Refuse one that a draw would replace."""
        for name, value in overrides.items():
            given = table + fold_key(str(name))
            if isinstance(value, Mapping):
                self.check_overrides(value, f"{given}.")
                continue
            for key in [*self._ranges, *[SOIL] * bool(self._soils)]:
                if f"{given}.".startswith(f"{key}."):
                    raise InputError(f"overrides: {given}: randomize draws {key} over it; keep one of them")

    def check_effect(self, rover: RoverDescription) -> None:
        """Refuse what would make no difference to this rover."""
        if MASS_FACTOR in self._ranges and not rover.wheels:
            raise InputError(f"randomize: {MASS_FACTOR}: is for rovers with wheels; remove it")
        for key in self._ranges:
            if rover.wheels and _FIGURES.get(key) in _UNUSED.get(rover.contact, ()):
                raise InputError(f'randomize: {key}: is not used by rover.contact = "{rover.contact}"; remove it')

    def draw(self, seed: int, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """A key is not drawn if it is overridden, or a table that holds it is, or one of its own keys."""
        drawn: dict[str, Any] = {}
        if self._soils:
            drawn[SOIL] = list(self._soils)[generator(seed, SOIL).integers(len(self._soils))]
        drawn |= {key: generator(seed, key).uniform(*ends) for key, ends in self._ranges.items()}
        given = [f"{fold_key(str(name))}." for name in overrides]
        return {
            key: value
            for key, value in drawn.items()
            if not any(f"{key}.".startswith(name) or name.startswith(f"{key}.") for name in given)
        }

    def apply(self, scenario: Scenario, drawn: Mapping[str, Any]) -> Scenario:
        """The scenario with all that was drawn, but for the mass."""
        changes: dict[str, Any] = {}
        figures = {name: drawn[key] for key, name in _FIGURES.items() if key in drawn}
        if figures or SOIL in drawn:
            soil = self._soils[drawn[SOIL]] if SOIL in drawn else scenario.world.soil
            changes["world"] = world = scenario.world.model_copy(update={"soil": soil.model_copy(update=figures)})
            if scenario.world.has_default_soil and SOIL not in drawn:
                world.model_fields_set.discard("soil")
        if SLOPE in drawn:
            changes["terrain"] = scenario.terrain.model_copy(update={"slope_deg": drawn[SLOPE]})
        return scenario.model_copy(update=changes)


def _changed(scenario: Scenario, overrides: Mapping[str, Any]) -> Scenario:
    try:
        return load_scenario(scenario_tables(scenario), overrides)
    except InputError as error:
        raise InputError(f"randomize: {str(error).removeprefix('scenario: ')}") from None


def _names(given: Any) -> Sequence[str]:
    is_list = isinstance(given, list | tuple) and 0 < len(given) <= _MOST_SOILS
    if not (is_list and all(isinstance(name, str) for name in given)):
        raise InputError(f"randomize: {SOIL}: must list 1 to {_MOST_SOILS} names or files of soils, not {given!r:.60}")
    return list(given)


def _range(key: str, given: Any) -> tuple[float, float]:
    try:
        low, high = (finite(end, key) for end in given)
    except (InputError, TypeError, ValueError):
        low, high = 1.0, 0.0
    if low > high:
        raise InputError(f"randomize: {key}: must be [least, most], not {given!r:.60}")
    return low, high
