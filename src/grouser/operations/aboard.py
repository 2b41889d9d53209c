"""The rover's end of the radio link: it carries out commands, and reports."""

import cmath
from dataclasses import dataclass, field

import numpy as np

from grouser.interface.guidance import Order, PilotMode
from grouser.interface.legs import set_legs
from grouser.operations.commands import Agenda, Pick, Pose, Sent
from grouser.operations.view import Drive, Telemetry
from grouser.rovers.description import Tumbleweed
from grouser.rovers.tumbleweed.shapes import braced, leaning
from grouser.simulation.simulation import Simulation
from grouser.simulation.tasks import Task
from grouser.support.arrays import Floats

_ROLLING = 0.05  # m/s above which a Tumbleweed has a course
_HANDOVER = 0.5  # s in which a pilot that is relieved may still stop the wheels once


@dataclass
class Duties:
    """All that the rover has been told and still holds to."""

    mode: PilotMode = "manual"
    drive: Drive = field(default_factory=Drive)
    steering: dict[str, float] = field(default_factory=dict)  # angles that override those of `drive`
    in_contact: bool = True
    course: float = 0.0  # the direction in which a Tumbleweed last rolled
    obeyed: int = 0
    obeyed_at: float = -1.0
    agenda: tuple[Task, ...] = ()
    done: tuple[str, ...] = ()
    at_site_since: float | None = None


class Aboard:
    def __init__(self, simulation: Simulation, piloted: bool) -> None:
        self._simulation, self._piloted = simulation, piloted
        self.duties = Duties()

    def begin(self, mode: PilotMode) -> None:
        self._order(Order(mode=mode))

    def obey(self, sent: Sent) -> None:
        duties, command = self.duties, sent.command
        duties.obeyed, duties.obeyed_at = sent.number, self._simulation.time
        if isinstance(command, Drive):
            duties.drive = command
            self._set_motors()
        elif isinstance(command, Pose):
            self._pose(command.angles)
        elif isinstance(command, Pick):
            plan = self._simulation.desk.plan
            unchanged = plan and plan.time == command.plan_time
            self._order(Order(pick=command.candidate) if unchanged else Order(route=command.route.points))
        elif isinstance(command, Agenda):
            duties.agenda = command.tasks
            self._head_for_next_site()
        else:
            duties.agenda = () if command.goal or command.route else duties.agenda
            self._order(command)

    def keep_watch(self, in_contact: bool) -> None:
        """A manual drive waits out a dropout, and a schedule moves on when a task is done."""
        duties, now = self.duties, self._simulation.time
        rolling = self._simulation.rover.description.tumbleweed is not None
        if rolling and abs(travel := complex(*self._simulation.truth.velocity[:2])) > _ROLLING:
            duties.course = cmath.phase(travel)
        if in_contact != duties.in_contact or now < duties.obeyed_at + _HANDOVER or (rolling and any(duties.drive)):
            duties.in_contact = in_contact
            self._set_motors()
        status = self._simulation.desk.status if duties.agenda else None
        if status and status.activity == "arrived" and status.goal == duties.agenda[0].position:
            duties.at_site_since = now if duties.at_site_since is None else duties.at_site_since
            if now - duties.at_site_since >= duties.agenda[0].duration:
                duties.obeyed_at = now
                duties.done, duties.agenda = (*duties.done, duties.agenda[0].name), duties.agenda[1:]
                self._head_for_next_site()

    def telemetry(self) -> Telemetry:
        simulation, duties = self._simulation, self.duties
        truth, totals = simulation.truth, simulation._engine.totals
        x, y, z = truth.position.tolist()
        return Telemetry(
            time=simulation.time,
            position=(x, y, z),
            orientation=tuple(truth.orientation.tolist()),
            heading=duties.course if simulation.rover.description.tumbleweed else truth.heading,
            pitch=truth.pitch,
            roll=truth.roll,
            speed=float(np.linalg.norm(truth.velocity)),
            distance=totals.distance,
            energy=totals.energy,
            power=totals.power,
            collisions=totals.collisions,
            outcome=simulation.outcome,
            joints=truth.joints,
            wheels=truth.wheels,
            mode=duties.mode,
            drive=duties.drive,
            obeyed=duties.obeyed,
            obeyed_at=duties.obeyed_at,
            agenda=tuple(task.name for task in duties.agenda),
            done=duties.done,
            status=simulation.desk.status,
        )

    def _order(self, order: Order) -> None:
        if self._piloted:
            self._simulation.desk.order(order)
        if order.mode:
            self.duties.mode, self.duties.drive, self.duties.steering = order.mode, Drive(), {}
            self._set_motors()

    def _head_for_next_site(self) -> None:
        self.duties.at_site_since = None
        if self.duties.agenda:
            self._order(Order(goal=self.duties.agenda[0].position, waypoints=()))

    def _pose(self, angles: dict[str, float | None]) -> None:
        rover = self._simulation.rover
        for name, angle in angles.items():
            if angle is not None and rover.description.joints[name].role == "steering":
                self.duties.steering[name] = angle
            elif self.duties.steering.pop(name, None) is not None or angle is not None:
                rover.motors[name].set_position(angle or 0.0)
        self._set_motors()

    def _set_motors(self) -> None:
        duties, rover = self.duties, self._simulation.rover
        drive = duties.drive if duties.in_contact else Drive()
        if design := rover.description.tumbleweed:
            set_legs(rover, _leg_positions(design, drive, duties.course, self._simulation.truth.pose[:3, :3]))
        elif duties.mode == "manual":
            rover.drive(drive.speed, drive.turn_rate, crab=drive.crab)
            for name, angle in duties.steering.items():
                rover.motors[name].set_position(angle)


def _leg_positions(design: Tumbleweed, drive: Drive, course: float, R_WB: Floats) -> Floats:
    """A speed and a turn rate are leans of up to 1, along the course and to its left. A negative speed brakes."""
    if drive.speed < 0:
        return braced(design)
    lean = complex(drive.speed, drive.turn_rate) * cmath.rect(1, course)
    return leaning(design, R_WB.T @ (lean.real, lean.imag, 0.0))
