"""A study's runs by number. Each is worked out when it is asked for, so that a million take no memory."""

import contextlib
import hashlib
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from grouser import __version__
from grouser.rovers.load import load_rover
from grouser.simulation.overrides import apply_overrides, typed_names
from grouser.simulation.scenario import Scenario, find_scenario
from grouser.studies.sweep.dates import is_date, is_date_key
from grouser.studies.sweep.fault_check import FaultCheck
from grouser.studies.sweep.inputs import named_paths, with_companions
from grouser.studies.sweep.study import Study
from grouser.support.errors import InputError
from grouser.support.files import path_in, user_path
from grouser.support.settings import fold_key, validate
from grouser.support.text import read_text
from grouser.support.tomlfile import MAX_BYTES, read_toml

_CHECKED_RUNS = 500
_CHECKED_VALUES = 200  # of each key
_CHECKED_ROVERS = 50  # designs for each rover of the scenario


class SweepPlan:
    """Run number `sample · points + point`: an unfinished sweep covers the whole grid, and more samples extend it.

    Every point of the grid gets the same seeds and draws (common random numbers), so that points compare precisely.
    """

    def __init__(self, path: str | os.PathLike[str], overrides: Mapping[str, Any] | None = None) -> None:
        self.path = user_path(path)
        table, self.text = read_toml(self.path), read_text(self.path, MAX_BYTES)
        if "name" not in map(fold_key, table):
            table["name"] = self.path.stem[:200]
        self.study = validate(Study, table, str(path), self.path.parent)
        self.varied = [*self.study.grid, *self.study.random]
        self.runs = self.study.points * self.study.samples
        if clash := {fold_key(key) for key in overrides or {}} & set(map(fold_key, self.varied)):
            raise InputError(f"--set {clash.pop()}: {path} varies this key; change it there")
        self._typed = typed_names(overrides or {})
        self._table, self._folder = self._read_scenario(self.study.set | dict(overrides or {}))
        #: The first run's scenario.
        self.first = self._scenario(self.values(0))
        #: The files and folders that the runs' scenarios name.
        self.inputs = self._check()

    def _read_scenario(self, fixed: dict[str, Any]) -> tuple[dict[str, Any], Path]:
        table: dict[str, Any] = {"name": self.study.name}
        folder = self.path.parent
        if name := self.study.scenario:
            beside = path_in(folder, name)
            try:
                file = find_scenario(beside if beside.suffix or os.path.isfile(f"{beside}.toml") else name)
            except InputError as error:
                raise InputError(f"{self.path}: scenario: {error}") from None
            table, folder = apply_overrides(table, read_toml(file)), file.parent
        return apply_overrides(table, {key: self._located(value) for key, value in fixed.items()}), folder

    def _located(self, value: Any) -> Any:
        """Resolve the file names in a value relative to the study's folder, and not the scenario's."""
        if isinstance(value, list):
            return [self._located(item) for item in value]
        if isinstance(value, dict):
            return {key: self._located(item) for key, item in value.items()}
        if isinstance(value, str) and value not in self._typed:
            beside = path_in(self.path.parent.absolute(), value)
            if os.path.isfile(beside) or os.path.isfile(str(beside).rpartition(":")[0]):
                return str(beside)
        return value

    def values(self, run: int) -> dict[str, Any]:
        """What the varied keys are in one run."""
        sample, point = divmod(run, self.study.points)
        values = {}
        for key, axis in reversed(self.study.grid.items()):
            point, place = divmod(point, len(axis))
            values[key] = axis[place]
        for key, spec in self.study.random.items():
            values[key] = spec.draw(np.random.default_rng([self.study.seed, zlib.crc32(key.encode()), sample]))
        return {key: values[key] for key in self.varied}

    def scenario(self, run: int) -> Scenario:
        """Unless the study varies `seed` itself, each sample adds one to the scenario's."""
        if not 0 <= run < self.runs:
            raise InputError(f"{self.path}: has no run {run}; they are numbered from 0 to {self.runs - 1}")
        seed = {} if "seed" in map(fold_key, self.varied) else {"seed": self.first.seed + run // self.study.points}
        return self._scenario(self.values(run), seed)

    def check_renderer(self) -> None:
        """Refuse at once a GPU that this machine lacks, which would fail every run."""
        with contextlib.suppress(InputError):  # that run's outcome will say so
            self.scenario(0).render.describe()

    def _scenario(self, values: dict[str, Any], seed: Mapping[str, int] | None = None) -> Scenario:
        table = apply_overrides(
            self._table, {key: self._located(value) for key, value in values.items()} | {**(seed or {})}
        )
        shown = ", ".join(f"{key} = {value!r:.40}" for key, value in values.items())
        return validate(Scenario, table, f"{self.path}{f' (with {shown})' if shown else ''}", self._folder, self._typed)

    def _check(self) -> set[Path]:
        """Refuse a key or a value that a scenario or a rover does not take."""
        inputs: set[Path] = set()
        rovers: set[str] = set()
        faults = FaultCheck(str(self.path))
        for values in self._trials():
            scenario = self._scenario(values)
            inputs |= named_paths(scenario.model_dump(mode="json", exclude_none=True))
            for member in scenario.fleet.values():
                rover = member.rover.model_dump_json(exclude={"position", "heading_deg", "drive", "sensors"})
                if rover not in rovers and len(rovers) < _CHECKED_ROVERS * len(scenario.fleet):
                    rovers.add(rover)
                    try:
                        load_rover(member.rover)
                    except InputError as error:
                        which = f"{member.key}: " if scenario.rovers else ""
                        raise InputError(f"{self.path}: {which}{error}") from None
            faults.check(scenario)
        return inputs

    def _trials(self) -> Iterator[dict[str, Any]]:
        """Values to validate: each listed value and the ends of each range in turn, then those of the first runs."""
        yield (first := self.values(0))
        ends = {
            key: spec.choice or spec.uniform or spec.log_uniform or spec.integers
            for key, spec in self.study.random.items()
        }
        for key, listed in (self.study.grid | ends).items():
            axis = list(listed or ())
            if len(axis) > _CHECKED_VALUES and all(isinstance(value, int | float) for value in axis):
                axis = [min(axis), max(axis), *axis[:: len(axis) // _CHECKED_VALUES]]
            elif len(axis) > _CHECKED_VALUES and is_date_key(key):
                axis = [value for value in axis if not is_date(value)][:1]
            spec = self.study.random.get(key)
            yield from (first | {key: value} for value in axis if not spec or spec.allows(value))
        yield from map(self.values, range(1, min(self.runs, _CHECKED_RUNS)))

    def digest(self) -> str:
        """A hash of everything that could change a finished run. It leaves out `samples` and the success criterion."""
        study = self.study.model_dump(mode="json", include={"seed", "grid", "random"})
        unused = {"name"} if self.first.faults else {"name", "faults"}
        first = self.first.model_dump(mode="json", exclude=unused, exclude_none=True)
        digest = hashlib.sha256(json.dumps([__version__, study, first]).encode())
        for path in sorted(with_companions([*self.inputs, *filter(Path.is_file, map(Path, self.study.files))])):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()
