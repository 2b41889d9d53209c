"""One rover of a debrief: the truth at the time that is shown, and the timeline of the whole run."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from grouser.console.descriptions import describe_setup
from grouser.console.landscape import Landscape
from grouser.console.rover_states import RoverState, true_state
from grouser.console.screen import Screen, publish_live
from grouser.operations.previews import CameraPreviews
from grouser.records.conduct import ordered_goals
from grouser.records.folder import RunFolder
from grouser.records.history import Row
from grouser.records.telemetry import read_telemetry
from grouser.simulation.scene import Scene
from grouser.simulation.scene_poses import SOIL_RATE, PoseSampler
from grouser.support.arrays import Floats
from grouser.support.errors import InputError

_MAX_TRACK_GAP = 0.05  # m from the recorded track, beyond which the page warns
_MOST_EVENTS = 5000
_PARKED, _DRIVEN = 0.02, 0.05  # m/s, and a share of the most power. Below both, a slip ratio means nothing.


class DebriefScreen(Screen):
    def __init__(self, scene: Scene, name: str, run: Row, run_id: str) -> None:
        self._scene, self._rover = scene, scene.rovers[name]
        self._previews, self._poses = CameraPreviews(scene, self._rover), PoseSampler(scene)
        self._poses.soil_rate = SOIL_RATE
        rovers = {one.name: one.kind.description for one in (self._rover, *scene.rovers.values())}
        landscape = Landscape(scene.ground, scene.ground.obstacles.clearings, self._rover.onboard)
        super().__init__(landscape, rovers, self._previews.cameras + self._previews.lidars)
        folder, suffix = RunFolder(Path(run["run_dir"])), None if self._rover.is_first else name
        self._table = _telemetry(folder.telemetry_of(suffix))
        self._track = np.column_stack([self._table["x"], self._table["y"]])
        self._errors = _pose_errors(folder, suffix)
        self._goals = [(-math.inf, self._rover.onboard.mission.goal), *ordered_goals(run["events"], name)]
        #: When the record ends.
        self.end = float(run["summary"].get("sim_time", self._table["time"][-1]))
        self._heading, self._shown = 0.0, (math.nan, tuple[str, ...]())
        setup = {"seat": "operator", "shows": "truth", "run": run["id"], "guided": list(scene.rovers)}
        setup |= describe_setup(self, run["name"], "debrief", run_id) | {"lidars": self._previews.lidars}
        self.topics.publish("setup", setup)
        self.topics.publish("timeline", self._timeline(run))

    def _timeline(self, run: Row) -> dict[str, Any]:
        """What was undone by going back is not in the replay, so only its decisions are listed."""
        table, wheels = self._table, [wheel.name for wheel in self._rover.kind.description.wheels]
        lines = {"speed": table["speed"], "tilt": np.arccos(np.cos(table["roll"]) * np.cos(table["pitch"]))}
        if slips := [table[f"{wheel}_slip"] for wheel in wheels if f"{wheel}_slip" in table]:
            is_driven = (table["speed"] > _PARKED) | (table["power"] > _DRIVEN * table["power"].max())
            lines["slip"] = np.where(is_driven, np.mean(slips, axis=0), 0.0)
        lines |= {"charge": table["charge"]} if "charge" in table else {"power": table["power"]}
        events = [one for one in run["events"] if not one["undone"]][:_MOST_EVENTS]
        return {
            "end": self.end,
            "times": table["time"],
            "lines": lines,
            "events": [{key: one[key] for key in ("time", "kind", "operator", "text")} for one in events],
            "decisions": run["decisions"],
            "faults": run["summary"].get("faults", []),
            **{key: run[key] for key in ("outcome", "success")},
            "reason": run["summary"].get("reason"),
        }

    def publish(self, shared: dict[str, Any], is_there: bool) -> None:
        """Pictures are rendered only once the replay has reached the time that is asked for."""
        scene, now = self._scene, self._scene.physics.time
        rover = true_state(scene, self._rover, self._heading)
        self._heading, recorded = rover["heading"], int(np.searchsorted(self._table["time"], now, "right"))
        goal = next(goal for since, goal in reversed(self._goals) if since <= now)
        state = {"time": now, "rover": rover, "goal": goal, "belief": self._belief(rover), "is_seeking": not is_there}
        state |= {"picture_times": dict.fromkeys(self._shown[1], self._shown[0])}
        self.topics.publish(
            "now", shared | state | {"fault": shared["fault"] or self._divergence_warning(rover, recorded)}
        )
        if self._shown != (now, self.looked_at):
            self.entities.publish_from(self._poses.sample(self.name), self._poses)
            self.topics.publish("track", self._track[:recorded].astype("<f8").tobytes())
            self.topics.publish("light", self.landscape.light(scene.view().sun, rover["position"]))
            if is_there:
                self._shown = now, self.looked_at
                publish_live(self.topics, self._previews, self._shown[1])

    def _belief(self, rover: RoverState) -> dict[str, Any] | None:
        """Where the pilot thought that it was: the truth, with the last error that the run's trajectories have."""
        if not len(self._errors):
            return None
        row = max(int(np.searchsorted(self._errors[:, 0], rover["time"])) - 1, 0)
        _, east, north, turn = self._errors[row].tolist()
        x, y, z = rover["position"]
        return {"position": [x + east, y + north, z], "heading": rover["heading"] + turn, "joints": rover["joints"]}

    def _divergence_warning(self, rover: RoverState, recorded: int) -> str:
        rows = self._track[max(recorded - 1, 0) : recorded + 1]
        gap = float(np.hypot(*(rows - rover["position"][:2]).T).min() - math.dist(rows[0], rows[-1]))
        if gap < _MAX_TRACK_GAP or recorded == len(self._track):
            return ""
        return (
            f"This replay is {gap:.2f} m from the recorded track, so only the timeline and the track are the run's. A "
            "run repeats on its own machine and version of Grouser, with its files unchanged."
        )


def _telemetry(path: Path) -> dict[str, Floats]:
    try:
        table = read_telemetry(path)
        if len(table["time"]) and {"x", "y", "speed", "roll", "pitch", "power"} <= table.keys():
            return table
    except (ValueError, LookupError, StopIteration):
        pass
    raise InputError(f"{path}: has no rows as Grouser writes them, so there is nothing to debrief; put the file back")


def _pose_errors(folder: RunFolder, rover: str | None) -> Floats:
    """Rows of a time and the estimate's errors in x, y and heading. There are none for a run without a pilot."""
    try:
        estimate, truth = (np.loadtxt(folder.file_of(rover, f"{name}.tum"), ndmin=2) for name in ("estimate", "truth"))
        headings = [2 * np.arctan2(rows[:, 6], rows[:, 7]) for rows in (estimate, truth)]
        return np.column_stack([truth[:, 0], estimate[:, 1:3] - truth[:, 1:3], headings[0] - headings[1]])
    except (OSError, ValueError, IndexError):
        return np.zeros((0, 4))
