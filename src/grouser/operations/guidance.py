"""The operator's API. The console calls these same methods, so a script can take a person's place."""

import copy
import os
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Annotated, Any, Self

from pydantic import Field

from grouser.interface.guidance import Order, PilotMode, Request
from grouser.operations import wording
from grouser.operations.arguments import Angle, Name, Rate, Seconds, checked
from grouser.operations.arm_guidance import ArmGuidance
from grouser.operations.commands import Hibernate, Hold, SetLamp, StopArms
from grouser.operations.guided_rover import GuidedRover
from grouser.operations.outlook import Outlook, OutlookForecaster
from grouser.operations.prediction import PosePredictor
from grouser.operations.route_guidance import RouteGuidance
from grouser.operations.session import GuidedSession
from grouser.operations.simulation_guidance import SimulationGuidance
from grouser.operations.view import CommandInFlight, LinkStatus, OperatorView, PredictedPose
from grouser.records.history import Row
from grouser.simulation.kind import Drive
from grouser.simulation.scenario import Scenario
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import validate

_DRIVEN = ("wheel", "leg")  # the roles of the joints that `drive` moves
_RESOLUTIONS = 0.01, 1000.0  # m


class Guidance(RouteGuidance, ArmGuidance, SimulationGuidance):
    """A guided run. Time moves only in `step` and the methods that wait, and the run lasts until `close`.

    Commands to the rover cross the scenario's radio link. Those to the simulation act at once. Each goes into the
    database under the name `operator`, unless `save` is False. The run's folder is `out`, or a new one.
    It commands the first of `rovers`, which is by default the scenario's first, and `of` gives the others.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        mode: PilotMode = "manual",
        operator: str = "operator",
        out: str | os.PathLike[str] | None = None,
        save: bool = True,
        rovers: Sequence[str] | None = None,
        map_resolution: float | None = None,
    ) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError(f"Guidance needs a scenario, not {scenario!r:.60}; use grouser.load_scenario")
        names = list(dict.fromkeys([rovers] if isinstance(rovers, str) else rovers or list(scenario.fleet)[:1]))
        for name in (name for name in names if name not in scenario.fleet):
            raise InputError(f"{scenario.name}: to guide: {unknown_name('rover', str(name), scenario.fleet)}")
        low, high = _RESOLUTIONS
        if map_resolution is not None and not (
            isinstance(map_resolution, int | float) and low <= map_resolution <= high
        ):
            raise InputError(f"the map's resolution must be from {low:g} to {high:g} m, not {map_resolution!r:.40}")
        self.session = session = GuidedSession(scenario, names, map_resolution, Path(out) if out else None, save)
        self.scenario, self.operator = scenario, operator
        self._turn_to(session.rovers[names[0]])
        first_mode = self._checked_mode(mode)
        session.run.__enter__()
        for rover in session.rovers.values():
            rover.traffic.mode = first_mode if rover.piloted else "manual"
            rover.executive.start(rover.traffic.mode)
            rover.exchange()
        session.checkpoint("Start", "start")

    def _turn_to(self, rover: GuidedRover) -> None:
        self.guided, self._kind = rover, rover.entity.kind
        self._predictor = PosePredictor(self.description, rover.entity.onboard.mission)
        self._outlook = OutlookForecaster(self.session.scene, rover.entity)

    @property
    def rovers(self) -> tuple[str, ...]:
        """The names of those that are guided."""
        return tuple(self.session.rovers)

    @checked
    def of(self, rover: str, operator: Name = "") -> "Guidance":
        """The same run, as the operator of one of its `rovers` has it."""
        if rover not in self.session.rovers:
            raise InputError(f"of: {unknown_name('guided rover', rover, self.session.rovers)}")
        other = copy.copy(self)
        other.operator = operator or self.operator
        Guidance._turn_to(other, self.session.rovers[rover])
        return other

    # What the operator sees.

    @property
    def events(self) -> deque[Row]:
        """The newest of what the operator has done and has been told, oldest first."""
        return self.guided.events

    @property
    def link(self) -> LinkStatus:
        """As it is at the rover."""
        return self._link(self.guided.traffic.radio.outage)

    @property
    def heard_link(self) -> LinkStatus:
        """As the operator can tell it: a signal is missed one delay after it ends, and a failure gives no reason."""
        return self._link(self.guided.traffic.heard_outage(self.time))

    def _link(self, outage: str) -> LinkStatus:
        radio = self.guided.traffic.radio
        contact = not outage and radio.next_contact(self.time) == self.time
        return LinkStatus(contact, "" if contact else outage or "a dropout", radio.delay)

    @property
    def in_flight(self) -> list[CommandInFlight]:
        """The commands that no telemetry has yet confirmed, oldest first."""
        return [CommandInFlight(sent.text, due) for due, sent in self.guided.traffic.pending]

    @property
    def ghost(self) -> PredictedPose:
        """From the true pose in the telemetry. During an outage, it stays where the signal was lost."""
        traffic = self.guided.traffic
        until = traffic.lost_at if traffic.radio.outage else self.time + traffic.radio.delay
        return self._predictor.predict(self.view, self.view.telemetry, traffic.unsettled, until)

    @property
    def estimated_ghost(self) -> PredictedPose:
        """The same from the rover's own estimate, and with the link as it is heard."""
        traffic = self.guided.traffic
        until = self.view.telemetry.time if traffic.heard_outage(self.time) else self.time + traffic.radio.delay
        return self._predictor.predict(self.view, self.view.pose, traffic.unsettled, until)

    @checked
    def outlook(self, seconds: Annotated[float, Field(gt=0, le=1e7)] = 86_400.0) -> Outlook:
        """The sunlight and the link from now on, if the rover stays where it is believed to be."""
        ground, place = self.session.map.ground, self.view.pose.position[:2]
        return self._outlook.at(ground, self.guided.known_sun, place, self.time, seconds)

    @property
    def cameras(self) -> tuple[str, ...]:
        return self.guided.previews.cameras

    @checked
    def watch(self, cameras: tuple[str, ...], rate: Annotated[float, Field(gt=0, le=1000)] = 10.0) -> None:
        """Have these cameras' pictures sent into `view.pictures`, `rate` a second if the link can carry them.

        A lidar's name has its points sent into `view.scans`.
        """
        self.guided.previews.watch(cameras, rate)
        self.guided.exchange()

    @checked
    def watch_devices(self, rate: Annotated[float, Field(ge=0, le=1000)] = 4.0) -> None:
        """Have every device but the cameras read `rate` times a second, into `view.telemetry.readouts`. 0 ends it."""
        self.guided.executive.readout_rate = rate

    # Time.

    @checked
    def wait(self, seconds: Seconds) -> OperatorView:
        self._open_session().advance(self.time + seconds)
        return self.view

    @checked
    def wait_for_request(self, timeout: Seconds = 3600.0) -> Request | None:
        """Wait until the rover asks something. None once it has arrived, stopped or lost its link for good."""
        rover = self.guided
        self._open_session().advance(
            self.time + timeout, lambda: self.view.request or rover.is_idle() or rover.is_cut_off()
        )
        return self.view.request

    @checked
    def step(self, steps: Annotated[int, Field(ge=1, le=10_000)] = 1) -> OperatorView:
        """Advance the physics by this many steps."""
        return self.wait(steps * self.session.scene.physics.step)

    # Driving.

    @checked
    def set_mode(self, mode: str) -> None:
        """Manual, supervised or autonomous. A change to manual stops the rover."""
        ordered = self._checked_mode(mode)
        self._send(Order(mode=ordered), "mode", f"Mode: {ordered}", {"mode": ordered})

    @checked
    def drive(self, speed: Rate = 0.0, turn_rate: Rate = 0.0, crab: Angle = 0.0) -> None:
        """Drive by hand, as `Rover.drive` does, until the next command. This takes over from the pilot."""
        drive = Drive(speed, turn_rate, crab)
        self._predictor.check(drive)
        if self.mode != "manual":
            self.set_mode("manual")
        self._send(drive, "command", self._kind.describe_drive(drive), drive._asdict())

    def stop(self) -> None:
        """Brake and stop the arms, in any mode. A gripper keeps its grip."""
        self.drive(*self._kind.manual_stop)
        if self.description.arms:
            self.guided.send(StopArms(), "Stop the arm")

    @checked
    def set_joints(self, angles: dict[str, Angle | None]) -> None:
        """Hold the steering, the mast or an arm at these angles. None lets a steering joint follow `drive` again."""
        movable = [name for name, joint in self.description.joints.items() if joint.motor and joint.role not in _DRIVEN]
        for name in angles.keys() - set(movable):
            raise InputError(f"set_joints: {unknown_name('joint', name, movable)}")
        if self.mode != "manual":
            self.set_mode("manual")
        self._send(Hold(angles), "command", wording.posing(angles), angles)

    @checked
    def set_lamp(self, name: str, level: Annotated[float, Field(ge=0, le=1)]) -> None:
        """While the pilot drives, it also switches the lamps as it needs them."""
        if name not in (lamps := self.guided.entity.lamps):
            raise InputError(f"set_lamp: {unknown_name('lamp', name, lamps)}")
        text = f"Lamp {name}: {f'{level:.0%}' if level else 'off'}"
        self._send(SetLamp(name, level), "command", text, {"lamp": name, "level": level})

    @checked
    def hibernate(
        self,
        until: Annotated[float, Field(ge=0, le=1e9)] | None = None,
        charge: Annotated[float, Field(ge=0, le=1)] | None = None,
        sunrise: bool = False,
    ) -> None:
        """Have the rover sleep, as `Rover.hibernate` does. Later commands wait until it wakes."""
        if not (power := self.guided.entity.power):
            raise InputError("hibernate: the rover has no battery; add a [rover.power] table")
        power.check_sleep(until, charge, sunrise)
        sleep = Hibernate(until, charge, sunrise)
        self._send(sleep, "command", "Hibernate", sleep._asdict())

    def _checked_mode(self, mode: str) -> PilotMode:
        checked_mode = validate(Order, {"mode": str(mode)}, "guidance").mode or "manual"
        if checked_mode != "manual":
            self.guided.require_pilot()
        return checked_mode

    # The end.

    def close(self) -> dict[str, Any]:
        """End the run, and return its summary."""
        self.__exit__(None, None, None)
        return self.summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        if not self.summary:
            self.session.run.__exit__(kind, error, at)
