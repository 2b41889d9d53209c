"""Judges a run by its scenario's `[require]` table, from the truth. No rover is told of it."""

import copy
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from grouser.records.figures import Bounds, flat_figures
from grouser.records.required_places import RequiredPlace
from grouser.simulation.names import match_name
from grouser.simulation.oracle.results import ORACLE_FIGURES
from grouser.simulation.path_checks import Check, PathChecks, Waypoint, Zone
from grouser.simulation.require_settings import RequireSettings, RoverRequirements
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scoring import rover_results
from grouser.simulation.targets import Places, Stretch, Target
from grouser.simulation.timeline import PeriodicTask, Timeline
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key

_PERIOD = 0.5  # s between two readings of the rovers' histories, which keep every step for longer than that
#: Figures that a summary has only later in the run, or only in some runs.
_RUN_FIGURES, _LATE_ROVER_FIGURES = ("sim_time", "real_time_factor", "lag"), ("position_error",)
_Figure = tuple[str | None, Any]  # the rover that it belongs to, and its value


class Requirements:
    """`objects` has the objects' keys of a summary, by which the names of figures are checked before the run."""

    def __init__(
        self,
        settings: RequireSettings,
        origin: str,
        rovers: Mapping[str, RoverEntity],
        objects: dict[str, Any],
        places: Places,
        timeline: Timeline,
    ) -> None:
        self._origin, self._rovers, self._places = f"{origin}: require", rovers, places
        self._physics = timeline.physics
        self._paths = [path for name in rovers for path in self._path_checks(name, settings, "")]
        for typed, own in settings.rovers.items():
            name = match_name(typed, rovers, "rover", f"{self._origin}.rovers")
            self._paths += self._path_checks(name, own, f"rovers.{name}.")
        self._ends: list[tuple[Target, Target, float]] = []  # an object, its place and the tolerance
        self._bounds: dict[str, Bounds] = dict(settings.figures)
        for name, table in settings.objects.items():
            thing = places.find_object(name, f"{self._origin}.objects")
            if table.tolerance:
                self._ends.append((thing, places.find(table, f"{self._origin}.objects.{name}"), table.tolerance))
        for group, tables in (("rovers", settings.rovers), ("objects", settings.objects)):
            self._bounds |= {
                f"{group}.{name}.{key}": bounds for name, one in tables.items() for key, bounds in one.figures.items()
            }
        if self._bounds:
            self._check_names(objects)
        self._followed_until, self._followed_from = self._physics.time, self._physics.time
        if self._paths:
            timeline.tasks.append(PeriodicTask(_PERIOD, self.follow, at_rest=False))

    def _path_checks(self, rover: str, table: RoverRequirements, prefix: str) -> list[PathChecks]:
        tolerance, waypoints, zones = self._rovers[rover].member.drive.tolerance, [], []
        for index, one in enumerate(table.waypoints):
            target = self._places.find(one, f"{self._origin}.{prefix}waypoints[{index}]")
            waypoints.append(Waypoint(f"{prefix}waypoints[{index}]", target, one.tolerance or tolerance, one.hold))
        for index, zone in enumerate(table.keep_out):
            target = self._places.find(zone, f"{self._origin}.{prefix}keep_out[{index}]")
            zones.append(Zone(f"{prefix}keep_out[{index}]", target, zone.radius or 0.0))
        return [PathChecks(rover, waypoints, zones, self._places)] if waypoints or zones else []

    def _check_names(self, objects: dict[str, Any]) -> None:
        late = dict.fromkeys(_LATE_ROVER_FIGURES)
        rovers = {name: rover_results(rover, "completed") | late for name, rover in self._rovers.items()}
        for name, rover in self._rovers.items():
            rovers[name] |= dict.fromkeys(ORACLE_FIGURES if rover.member.drive.oracle else ())
        known = _figures({"rovers": rovers, **objects, **dict.fromkeys(_RUN_FIGURES)})
        for key in self._bounds:
            if fold_key(key) not in known:
                alike = [name for name in known if ("." in name) == ("." in key)]
                hint = " (it needs a [rover.power] table)" * (key.endswith("_charge") and "final_charge" not in known)
                raise InputError(f"{self._origin}: {unknown_name('figure', key, alike)}{hint}")
            bounds = self._bounds[key]
            if key.endswith("_charge") and (bounds.min > 1 or 1 < bounds.max < Bounds().max):
                raise InputError(f"{self._origin}.{key}: is a share from 0 to 1, so write 20 % as 0.2")

    def follow(self) -> None:
        """Take in every step since the last call. With none, the rover's present place counts as one."""
        now, step = self._physics.time, self._physics.step
        steps = math.ceil((now - self._followed_until) / step - 1e-6)
        if steps <= 0 and now > self._followed_from:
            return
        ages = np.arange(steps, -1, -1) if steps > 0 and not self._physics.resting else np.array([max(steps, 0), 0])
        for path in self._paths:
            x, y, _ = self._rovers[path.rover].engine.history.positions(ages).T
            path.follow(Stretch(now - step * ages, x + 1j * y))
        self._followed_until = now

    def has_work_left(self) -> bool:
        """Whether a waypoint is still to be passed, or an object to be brought to its place."""
        return any(path.waypoints_left for path in self._paths) or not all(one.met for one in self._object_checks())

    def judge(self, summary: dict[str, Any]) -> list[Check]:
        """Every requirement, as it stands now."""
        self.follow()
        checks = [check for path in self._paths for check in path.checks()] + [*self._object_checks()]
        figures = _figures(summary) if self._bounds else {}
        for key, bounds in self._bounds.items():
            required = " and ".join(reversed(bounds.terms))
            for rover, value in figures.get(fold_key(key), [(None, None)]):
                found = "the run has no such figure" if value is None else f"{value:.6g}"
                checks.append(Check(key, rover, bounds.admits(value), value, required, found))
        return checks

    def _object_checks(self) -> Iterator[Check]:
        for thing, place, tolerance in self._ends:
            gap = abs(self._places.point(thing) - self._places.point(place))
            measured = gap if math.isfinite(gap) else None
            found = "an object was not in the scene" if measured is None else f"ended {gap:.2f} m from it"
            required = f"end within {tolerance:g} m of {place.label}"
            yield Check(f"objects.{thing.label}", None, gap <= tolerance, measured, required, found)

    def places(self) -> list[RequiredPlace]:
        """For the report's map. An object's place is where it is now."""
        self.follow()
        marks = [
            ("end", check.name, place, tolerance, check)
            for (thing, place, tolerance), check in zip(self._ends, self._object_checks(), strict=True)
        ]
        for path in self._paths:
            shapes = [("waypoint", one.name, one.target, one.tolerance) for one in path.waypoints]
            shapes += [("keep_out", one.name, one.target, one.radius) for one in path.zones]
            marks += [(*shape, check) for shape, check in zip(shapes, path.checks(), strict=True)]
        places = [
            RequiredPlace(kind, label, target.corners or (self._places.point(target),), radius, check.rover, check.met)
            for kind, label, target, radius, check in marks
        ]
        return [place for place in places if np.isfinite(place.corners).all()]

    @property
    def notes(self) -> list[str]:
        text = (
            "The state was saved with other requirements, so require.waypoints and require.keep_out are judged only "
            f"from {self._followed_from:g} s on"
        )
        return [text] if self._paths and self._followed_from else []

    @property
    def _given(self) -> str:
        return repr([(path.rover, path.waypoints, path.zones) for path in self._paths])

    def save(self) -> dict[str, Any]:
        self.follow()
        states = copy.deepcopy([path.state for path in self._paths])
        return {"given": self._given, "from": self._followed_from, "paths": states}

    def restore(self, saved: dict[str, Any]) -> None:
        """Call it once the physics is restored. With a state of other requirements, these begin anew."""
        same = saved.get("given") == self._given
        for index, path in enumerate(self._paths):
            path.state = copy.deepcopy(saved["paths"][index]) if same else path.initial_state()
        self._followed_until = self._physics.time
        self._followed_from = saved["from"] if same else self._physics.time


def _figures(summary: dict[str, Any]) -> dict[str, list[_Figure]]:
    """What each name stands for. A rover's figure without a rover's name is that of every rover which has it."""
    figures: dict[str, list[_Figure]] = {}

    def add(results: dict[str, Any], rover: str | None, *prefixes: str) -> None:
        for key, value in flat_figures(results):
            if key != "reason" and (value is None or (isinstance(value, int | float) and not isinstance(value, bool))):
                for prefix in prefixes:
                    figures.setdefault(fold_key(prefix + key), []).append((rover, value))

    for name, results in summary["rovers"].items():
        add(results, name, "", f"rovers.{name}.")
    for name, results in summary["objects"].items():
        add(results, None, f"objects.{name}.")
    add({key: summary[key] for key in (*_RUN_FIGURES, "loosened_rocks") if key in summary}, None, "")
    return figures | {"time": figures["sim_time"]}
