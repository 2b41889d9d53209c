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
    """A run with an operator in the loop, as in the console.

    The operator and the pilot replace the scenario's driver, and keep its goal and waypoints. Time advances only in
    `step` and the `wait` methods, and the run lasts until `close`, whatever its duration or outcome. Commands to the
    rover cross the radio link, and changes to the simulation act at once. Driving, joint and arm commands take over
    from the pilot.

    - `mode`: the first mode, as for `set_mode`.
    - `operator`: the name that is logged with each action.
    - `out`, `save`: as for `Simulation.run`.
    - `rovers`: the rovers to guide, by default the first. The methods command the first of them, and unguided rovers
      keep their own drivers.
    - `map_resolution`: the cell size of the orbital map for schedules and forecasts. Without it, they use the true
      terrain.

    The arm methods take `arm` to name one of several. Arm commands run in order, and queued jogs in the same direction
    are merged. `stop`, and a change to or from manual mode, hold the arms and drop their queued commands.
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
        """Internal: the names of those that are guided."""
        return tuple(self.session.rovers)

    @checked
    def of(self, rover: str, operator: Name = "") -> "Guidance":
        """Return the same run as the operator of another guided rover sees it."""
        if rover not in self.session.rovers:
            raise InputError(f"of: {unknown_name('guided rover', rover, self.session.rovers)}")
        other = copy.copy(self)
        other.operator = operator or self.operator
        Guidance._turn_to(other, self.session.rovers[rover])
        return other

    # What the operator sees.

    @property
    def events(self) -> deque[Row]:
        """The latest events that the operator has caused or heard of, oldest first, as in `History.events`."""
        return self.guided.events

    @property
    def link(self) -> LinkStatus:
        """The true state of the link: `contact`, the `reason` if there is none, and the one-way `delay`."""
        return self._link(self.guided.traffic.radio.outage)

    @property
    def heard_link(self) -> LinkStatus:
        """The same as the operator can tell it: a lost signal is noticed one delay later."""
        return self._link(self.guided.traffic.heard_outage(self.time))

    def _link(self, outage: str) -> LinkStatus:
        radio = self.guided.traffic.radio
        contact = not outage and radio.next_contact(self.time) == self.time
        return LinkStatus(contact, "" if contact else outage or "a dropout", radio.delay)

    @property
    def in_flight(self) -> list[CommandInFlight]:
        """The commands that telemetry has not yet confirmed."""
        return [CommandInFlight(sent.text, due) for due, sent in self.guided.traffic.pending]

    @property
    def ghost(self) -> PredictedPose:
        """The predicted `position` and `heading` at the `time` when a command sent now would arrive."""
        traffic = self.guided.traffic
        until = traffic.lost_at if traffic.radio.outage else self.time + traffic.radio.delay
        return self._predictor.predict(self.view, self.view.telemetry, traffic.unsettled, until)

    @property
    def estimated_ghost(self) -> PredictedPose:
        """The same from the rover's own estimate, as the console shows it."""
        traffic = self.guided.traffic
        until = self.view.telemetry.time if traffic.heard_outage(self.time) else self.time + traffic.radio.delay
        return self._predictor.predict(self.view, self.view.pose, traffic.unsettled, until)

    @checked
    def outlook(self, seconds: Annotated[float, Field(gt=0, le=1e7)] = 86_400.0) -> Outlook:
        """Forecast `times`, `sunlit` and `contact` for a rover that stays where it is believed to be."""
        ground, place = self.session.map.ground, self.view.pose.position[:2]
        return self._outlook.at(ground, self.guided.known_sun, place, self.time, seconds)

    @property
    def cameras(self) -> tuple[str, ...]:
        """The names of the rover's cameras."""
        return self.guided.previews.cameras

    @checked
    def watch(self, cameras: tuple[str, ...], rate: Annotated[float, Field(gt=0, le=1000)] = 10.0) -> None:
        """Have these cameras sent to `view.pictures`, or lidars to `view.scans`, at up to `rate` Hz."""
        self.guided.previews.watch(cameras, rate)
        self.guided.exchange()

    @checked
    def watch_devices(self, rate: Annotated[float, Field(ge=0, le=1000)] = 4.0) -> None:
        """Have all devices but cameras sent to `view.telemetry.readouts` at `rate` Hz; 0 stops it."""
        self.guided.executive.readout_rate = rate

    # Time.

    @checked
    def wait(self, seconds: Seconds) -> OperatorView:
        """Simulate for a time, and return the view."""
        self._open_session().advance(self.time + seconds)
        return self.view

    @checked
    def wait_for_request(self, timeout: Seconds = 3600.0) -> Request | None:
        """Wait for the next request.

        It returns `None` at the timeout, or once the rover has arrived, stopped, failed or lost its link for good.
        """
        rover = self.guided
        self._open_session().advance(
            self.time + timeout, lambda: self.view.request or rover.is_idle() or rover.is_cut_off()
        )
        return self.view.request

    @checked
    def step(self, steps: Annotated[int, Field(ge=1, le=10_000)] = 1) -> OperatorView:
        """Simulate a number of physics steps, and return the view."""
        return self.wait(steps * self.session.scene.physics.step)

    # Driving.

    @checked
    def set_mode(self, mode: str) -> None:
        """Select `manual`, `supervised` (an approval before every 2 m) or `autonomous`.

        Changing to manual stops the rover.
        """
        ordered = self._checked_mode(mode)
        self._send(Order(mode=ordered), "mode", f"Mode: {ordered}", {"mode": ordered})

    @checked
    def drive(self, speed: Rate = 0.0, turn_rate: Rate = 0.0, crab: Angle = 0.0) -> None:
        """Drive by hand, as `Rover.drive` does.

        For a Tumbleweed, `speed` and `turn_rate` are leans of up to 1 along its course and to the left, a negative
        speed brakes, and `drive()` lets it roll.
        """
        drive = Drive(speed, turn_rate, crab)
        self._predictor.check(drive)
        if self.mode != "manual":
            self.set_mode("manual")
        self._send(drive, "command", self._kind.describe_drive(drive), drive._asdict())

    def stop(self) -> None:
        """Brake the rover and hold its arms, in any mode. A gripper keeps its grip."""
        self.drive(*self._kind.manual_stop)
        if self.description.arms:
            self.guided.send(StopArms(), "Stop the arm")

    @checked
    def set_joints(self, angles: dict[str, Angle | None]) -> None:
        """Hold steering, mast or arm joints at angles, given by name. `None` returns a steering joint to `drive`."""
        movable = [name for name, joint in self.description.joints.items() if joint.motor and joint.role not in _DRIVEN]
        for name in angles.keys() - set(movable):
            raise InputError(f"set_joints: {unknown_name('joint', name, movable)}")
        if self.mode != "manual":
            self.set_mode("manual")
        self._send(Hold(angles), "command", wording.posing(angles), angles)

    @checked
    def set_lamp(self, name: str, level: Annotated[float, Field(ge=0, le=1)]) -> None:
        """Set a lamp's level, from 0 to 1. The pilot also switches lamps while it drives."""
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
        """Put the rover to sleep, as `Rover.hibernate` does. Later commands wait until it wakes."""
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
        """End the run, as the end of a `with` block does, and return its summary."""
        self.__exit__(None, None, None)
        return self.summary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> None:
        if not self.summary:
            self.session.run.__exit__(kind, error, at)
