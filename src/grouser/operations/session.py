"""A guided run: a recorded simulation whose rovers have radio links to operators, its stepping and its checkpoints."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

from grouser.interface.guidance import Request
from grouser.interface.messages import CRUISING_SPEED
from grouser.operations.checkpoints import Checkpoint, SpooledState
from grouser.operations.ground_map import GroundMap
from grouser.operations.guided_rover import GuidedRover
from grouser.records.database import connect, database_path
from grouser.rovers.description import devices_of_kind
from grouser.rovers.load import load_rover
from grouser.simulation.run import Run
from grouser.simulation.scenario import FleetMember, Scenario
from grouser.simulation.simulation import Simulation
from grouser.support.errors import GrouserError

_CHECKPOINT_PERIOD = 60.0  # s
_CHECKPOINTS_KEPT = {"start": 1, "timer": 2, "request": 6, "operator": 20}  # by their cause


class GuidedRun(Run):
    """A run that only the operator ends. It continues past the scenario's duration, an arrival or a failure."""

    guided: Sequence[GuidedRover] = ()

    @property
    def steps_left(self) -> int:
        return 2**62

    def is_over(self) -> bool:
        super().is_over()
        return False

    def results(self, interrupted: bool) -> dict[str, dict[str, Any]]:
        """A rover that has tasks left has not succeeded, wherever it stands."""
        results = super().results(interrupted)
        for rover in (one for one in self.guided if one.executive.state.agenda):
            own, names = results[rover.name], ", ".join(repr(task.name) for task in rover.executive.state.agenda)
            reason = "; ".join(filter(None, [own.get("reason"), f"these tasks were not done: {names}"]))
            outcome = "completed" if own["outcome"] == "reached" else own["outcome"]
            own |= {"outcome": outcome, "success": False, "reason": reason}
        return results

    def summarise(self, interrupted: bool, wall_time: float) -> dict[str, Any]:
        summary = super().summarise(interrupted, wall_time)
        for rover in self.guided:
            if texts := [sent.text for sent in rover.traffic.uplink.messages]:
                more = f", and {len(texts) - 3} more" * (len(texts) > 3)
                summary["notes"].append(f"{rover.label}These commands never arrived: {'; '.join(texts[:3])}{more}")
        return summary

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> bool:
        """Ctrl-C is a normal way to end a guided run, so it does not replace an arrival or a failure as the outcome."""
        decided = kind is KeyboardInterrupt and self.outcome() != "completed"
        return super().__exit__(None if decided else kind, error, at)


class GuidedSession:
    def __init__(
        self, scenario: Scenario, names: Sequence[str], map_resolution: float | None, out: Path | None, save: bool
    ) -> None:
        if save:
            connect(database_path()).close()  # decisions must be kept, so a database that cannot do so is refused
        for name in names:
            scenario = _handed_over(scenario, name)
        self.simulation = Simulation(scenario)
        self.scene = scene = self.simulation.scene
        scene.is_guided = True
        for rover in scene.rovers.values():
            rover.swaps.load()
        self.map = GroundMap(scene, map_resolution)
        self.run = GuidedRun(scene, out, save)
        self.rovers = {
            name: GuidedRover(scene, scene.rovers[name], self.map, self.run.journal, f"{name}: " * (len(names) > 1))
            for name in names
        }
        self.run.driver, self.run.guided = "guided", list(self.rovers.values())
        self.run.cases |= {name: rover.cases for name, rover in self.rovers.items()}
        self.checkpoints: list[Checkpoint] = []
        self._checkpoint_count = 0

    def advance(self, until: float, interrupt: Callable[[], object] = bool) -> None:
        """Simulate up to the time `until`, or until `interrupt` is true."""
        physics, rovers = self.scene.physics, self.rovers.values()
        while physics.steps_until(until) > 0 and not interrupt():
            steps = physics.steps_until(min(until, *(rover.next_exchange() for rover in rovers)))
            asked = [rover.traffic.view.request for rover in rovers]
            try:
                self.scene.timeline.advance(max(steps, 1))
            except GrouserError:
                for rover in rovers:
                    rover.log_failure()
                raise
            for rover in rovers:
                rover.log_failure()
                rover.exchange()
            self._auto_checkpoint(asked)

    def checkpoint(self, name: str, cause: str) -> Checkpoint:
        links = copy.deepcopy([(rover.traffic, rover.executive.state) for rover in self.rovers.values()])
        saved = SpooledState(self.simulation.save_state()), links, self.run.journal.mark()
        self._checkpoint_count += 1
        self.checkpoints.append(Checkpoint(self._checkpoint_count, name, self.simulation.time, cause, saved))
        for old in [one for one in self.checkpoints if one.cause == cause][: -_CHECKPOINTS_KEPT[cause]]:
            self.checkpoints.remove(old)
        return self.checkpoints[-1]

    def go_back(self, checkpoint: Checkpoint) -> None:
        """Restore a checkpoint, and discard those that were made after it."""
        state, links, mark = checkpoint.saved
        self.simulation.restore_state(state.load())
        for rover, link in zip(self.rovers.values(), copy.deepcopy(links), strict=True):
            rover.traffic, rover.executive.state = link
            rover.previews.make_due()
        self.run.journal.undo(mark)
        del self.checkpoints[self.checkpoints.index(checkpoint) + 1 :]

    def _auto_checkpoint(self, asked_before: list[Request | None]) -> None:
        """Make a checkpoint at each request, and periodically while there is a signal.

        Periodic ones during an outage would push out those that lead back to a rover in contact.
        """
        for rover, before in zip(self.rovers.values(), asked_before, strict=True):
            request = rover.traffic.view.request
            if request and request is not before and request.kind != "approval":
                self.checkpoint(f"{rover.label}Asked about the {request.subject or request.kind}", "request")
        now = self.simulation.time
        if now >= self.checkpoints[-1].time + _CHECKPOINT_PERIOD and any(
            not (one.traffic.heard_outage(now) or one.traffic.view.telemetry.outcome) for one in self.rovers.values()
        ):
            self.checkpoint("Automatic", "timer")


def _can_be_piloted(member: FleetMember) -> bool:
    rover = load_rover(member.rover)
    has_lidar = bool(devices_of_kind(rover, "lidar"))
    return bool(rover.wheels) and (has_lidar or any(camera.right_of for camera in rover.cameras.values()))


def _handed_over(scenario: Scenario, name: str) -> Scenario:
    """The operator and the pilot take the place of a rover's own driver. Its goal and waypoints are kept."""
    member = scenario.fleet[name]
    drive = member.drive.handed_over("autonomous" if _can_be_piloted(member) else "external")
    if member.drive.mode == "constant" or drive.speed <= 0:
        drive = drive.model_copy(update={"speed": CRUISING_SPEED})
    return scenario.with_drive(drive, name)
