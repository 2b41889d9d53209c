"""The scenario of each of a dataset's sequences."""

import hashlib
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from grouser import __version__
from grouser.simulation.scenario import Scenario, load_scenario, scenario_tables
from grouser.studies.dataset.options import Options
from grouser.studies.sweep.inputs import named_paths, with_companions
from grouser.studies.sweep.study import Distribution
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key, validate
from grouser.world.soil import SOIL_NAMES

_CHECKED = 100  # sequences whose scenarios are checked before any work
_SHORTHANDS: dict[str, dict[str, Any]] = {
    "sun": {"world.sun.azimuth_deg": {"uniform": [0, 360]}, "world.sun.elevation_deg": {"uniform": [3, 60]}},
    "soil": {"world.soil": {"choice": list(SOIL_NAMES)}},
    "seed": {},  # it always varies
}


class DatasetPlan:
    """Sequence k has the scenario's seed + k. A draw depends only on that first seed, the key and k."""

    def __init__(self, source: str, overrides: Mapping[str, Any], options: Options) -> None:
        self.options, self._source, self._overrides = options, source, dict(overrides)
        self._base = load_scenario(source, overrides)
        if options.rover is not None and options.rover not in self._base.fleet:
            raise InputError(f"--rover: {unknown_name('rover', options.rover, self._base.fleet)}")
        self._laws = self._read_laws()
        named = [scenario_tables(self.scenario(number)) for number in range(min(options.sequences, _CHECKED))]
        for key, law in self._laws.items():  # a choice may name a file
            named += [scenario_tables(self._with(self.values(0) | {key: value})) for value in law.choice or ()]
        #: The files and folders that the scenarios name.
        self.inputs = named_paths(named)

    def _read_laws(self) -> dict[str, Distribution]:
        laws: dict[str, Any] = {}
        for key, law in (self.options.vary or {}).items():
            if law is None and key in _SHORTHANDS:
                laws = _SHORTHANDS[key] | laws
            elif isinstance(law, Mapping):
                laws[key] = law
            else:
                example = "'world.sun.elevation_deg={ uniform = [5, 30] }'"
                raise InputError(f"--vary {key:.60}: takes sun, soil, or a key with a law, as in --vary {example}")
        if clash := {fold_key(key) for key in self._overrides} & set(map(fold_key, laws)):
            raise InputError(f"--set {min(clash)}: --vary gives this key too; keep one of them")
        if self._base.world.time and any(fold_key(key).startswith("world.sun") for key in laws):
            raise InputError("--vary: the scenario's world.time places the Sun; vary that key, with a choice of dates")
        return {key: validate(Distribution, law, f"--vary {key}") for key, law in laws.items()}

    def values(self, sequence: int) -> dict[str, Any]:
        """The seed and the varied keys."""
        seed = self._base.seed
        return {"seed": seed + sequence} | {
            key: law.draw(np.random.default_rng([seed, zlib.crc32(key.encode()), sequence]))
            for key, law in self._laws.items()
        }

    def scenario(self, sequence: int) -> Scenario:
        return self._with(self.values(sequence))

    def _with(self, values: dict[str, Any]) -> Scenario:
        try:
            return load_scenario(self._source, self._overrides | values)
        except InputError as error:
            shown = ", ".join(f"{key} = {value!r:.40}" for key, value in values.items())
            raise InputError(f"--vary (with {shown}): {error}") from None

    def identity(self) -> dict[str, Any]:
        """All that the files depend on."""
        laws = {key: law.model_dump(mode="json", exclude_none=True) for key, law in self._laws.items()}
        return {
            "grouser": __version__,
            "options": self.options._replace(vary=laws)._asdict(),
            "scenario": scenario_tables(self._base),
            "inputs": {str(path): _digest(path) for path in sorted(with_companions(self.inputs))},
        }


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
