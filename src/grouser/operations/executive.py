"""The onboard executive: the rover's end of the radio link. It executes commands and samples telemetry."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from grouser.interface.guidance import Order, PilotMode, Stop
from grouser.operations.arm_executive import ArmExecutive, ArmQueue
from grouser.operations.commands import Agenda, ArmCommand, Hibernate, Hold, Pick, StopArms, Telecommand
from grouser.operations.readouts import Readout, read_devices
from grouser.operations.view import Telemetry
from grouser.simulation.kind import Drive
from grouser.simulation.scene_poses import PoseSampler
from grouser.simulation.simulation import Simulation
from grouser.simulation.tasks import Task

_HANDOVER = 0.5  # s after a command during which it is repeated, since the outgoing pilot may still stop the wheels
_SETTLING = 2.0  # s after a command by which the pilot's status shows it


@dataclass
class ExecutiveState:
    """The commands that are still in effect on the rover, and its progress through the schedule."""

    mode: PilotMode = "manual"
    drive: Drive = field(default_factory=Drive)
    steering: dict[str, float] = field(default_factory=dict)  # angles that override those of `drive`
    in_contact: bool = True
    heading: float = 0.0  # the way that counts as ahead for the operator
    obeyed: int = 0
    obeyed_at: float = -1.0
    agenda: tuple[Task, ...] = ()
    stops: tuple[tuple[Stop, ...], ...] = ()  # for each task of the whole schedule, if that is timed
    done: tuple[str, ...] = ()
    at_site_since: float | None = None
    arms: dict[str, ArmQueue] = field(default_factory=dict)


class OnboardExecutive:
    def __init__(self, simulation: Simulation, piloted: bool) -> None:
        self._simulation, self._piloted, self._kind = simulation, piloted, simulation.scene.first.kind
        self._station = simulation.scene.first.ground_station
        self._arms = {name: ArmExecutive(simulation.scene.first, name) for name in simulation.rover.arms}
        self.state = ExecutiveState(arms={name: ArmQueue() for name in self._arms})
        self.poses = PoseSampler(simulation.scene)
        #: How many times a second the devices are read for the telemetry.
        self.readout_rate = 0.0
        self._readouts: dict[str, Readout] = {}
        self._read_at = -math.inf

    def start(self, mode: PilotMode) -> None:
        self._order(Order(mode=mode))

    def execute(self, telecommand: Telecommand) -> None:
        state, command = self.state, telecommand.command
        state.obeyed, state.obeyed_at = telecommand.number, self._simulation.time
        if isinstance(command, Drive):
            state.drive = command
            self._set_motors()
        elif isinstance(command, Hold):
            self._hold_joints(command.angles)
        elif isinstance(command, Pick):
            plan = self._station.plan
            unchanged = plan and plan.time == command.plan_time
            self._order(Order(pick=command.candidate) if unchanged else Order(route=command.route.points))
        elif isinstance(command, Agenda):
            state.agenda, state.stops = command
            self._go_to_next_site()
        elif isinstance(command, ArmCommand):
            self._arms[command.arm].accept(state.arms[command.arm], command.step, command.refusals_seen)
        elif isinstance(command, StopArms):
            self._stop_arms(self._arms)
        elif isinstance(command, Hibernate):
            self._stop_arms(self._arms)
            self._simulation.rover.hibernate(*command, wait=False)
        else:
            state.agenda = () if command.goal or command.route or command.pick_up else state.agenda
            self._order(command)

    def update(self, in_contact: bool) -> None:
        """Pause a manual drive without a signal, and start an arm's next step or the next task when it is due."""
        state, now = self.state, self._simulation.time
        state.heading = self._kind.heading(self._simulation.truth, state.heading)
        repeated = now < state.obeyed_at + _HANDOVER or (self._kind.repeats_manual_drive and any(state.drive))
        if in_contact != state.in_contact or repeated:
            state.in_contact = in_contact
            self._set_motors()
        if not self._station.has_orders:  # or else the outgoing pilot might still stop the arm
            for name, arm in self._arms.items():
                arm.update(state.arms[name])
        status = self._station.status if state.agenda else None
        if status and status.activity == "arrived" and status.goal == state.agenda[0].position:
            state.at_site_since = now if state.at_site_since is None else state.at_site_since
            if now - state.at_site_since >= state.agenda[0].duration:
                state.obeyed_at = now
                state.done, state.agenda = (*state.done, state.agenda[0].name), state.agenda[1:]
                self._go_to_next_site()

    def forget_drive(self) -> None:
        """The rover sleeps or is off. It does not take up a manual drive again when it wakes."""
        if any(self.state.drive):
            self.state.drive = Drive()
            self._set_motors()

    def is_idle(self) -> bool:
        """Whether the rover will stay as it is for as long as no command reaches it."""
        state, status = self.state, self._station.status
        has_work = status and state.mode != "manual" and status.activity not in ("arrived", "stopped", "idle", "asking")
        is_settled = self._simulation.time > state.obeyed_at + _SETTLING and not self._station.has_orders
        arms_move = self._simulation.scene.timeline.has_busy_servos()
        return is_settled and not (has_work or arms_move or (state.agenda and status and status.activity != "asking"))

    def telemetry(self) -> Telemetry:
        simulation, state = self._simulation, self.state
        truth, totals = simulation.truth, simulation.scene.first.engine.totals
        (x, y, z), joints = truth.position.tolist(), truth.joints
        power = simulation.scene.first.power
        return Telemetry(
            time=simulation.time,
            position=(x, y, z),
            orientation=tuple(truth.orientation.tolist()),
            heading=self._kind.heading(truth, state.heading),
            pitch=truth.pitch,
            roll=truth.roll,
            speed=float(np.linalg.norm(truth.velocity)),
            distance=totals.distance,
            energy=totals.energy,
            power=totals.power,
            collisions=totals.collisions,
            outcome=simulation.outcome,
            joints=joints,
            wheels=truth.wheels,
            mode=state.mode,
            drive=state.drive,
            obeyed=state.obeyed,
            obeyed_at=state.obeyed_at,
            agenda=tuple(task.name for task in state.agenda),
            done=state.done,
            status=self._station.status,
            readouts=self._current_readouts(),
            scene=self.poses.sample(simulation.scene.first.name),
            arms={name: arm.telemetry(state.arms[name], joints) for name, arm in self._arms.items()},
            pose_at_status=self._station.pose_at_status,
            charge=power.charge if power else None,
            temperatures=tuple(power.budget.last["temperature"][: len(power.figures.nodes)].tolist()) if power else (),
        )

    def _current_readouts(self) -> dict[str, Readout]:
        now = self._simulation.time
        if not self.readout_rate:
            return {}
        if not self._read_at <= now < self._read_at + 1 / self.readout_rate:
            self._readouts, self._read_at = read_devices(self._simulation.rover), now
        return self._readouts

    def _order(self, order: Order) -> None:
        if self._piloted:
            self._station.order(order)
        if order.mode:
            if "manual" in (order.mode, self.state.mode):
                self._stop_arms(self._arms)
            self.state.mode, self.state.drive, self.state.steering = order.mode, Drive(), {}
            self._set_motors()

    def _stop_arms(self, names: Iterable[str]) -> None:
        for name in names:
            self._arms[name].stop(self.state.arms[name])

    def _go_to_next_site(self) -> None:
        self.state.at_site_since = None
        if agenda := self.state.agenda:
            stops = self.state.stops[-len(agenda)] if self.state.stops else None
            self._order(Order(goal=agenda[0].position, waypoints=(), stops=stops))

    def _hold_joints(self, angles: dict[str, float | None]) -> None:
        rover = self._simulation.rover
        self._stop_arms(name for name, arm in rover.arms.items() if angles.keys() & {*arm.joints})
        for name, angle in angles.items():
            if angle is not None and rover.description.joints[name].role == "steering":
                self.state.steering[name] = angle
            elif self.state.steering.pop(name, None) is not None or angle is not None:
                rover.motors[name].set_position(angle or 0.0)
        self._set_motors()

    def _set_motors(self) -> None:
        state, rover = self.state, self._simulation.rover
        drive = state.drive if state.in_contact else Drive()
        if state.mode == "manual":
            self._kind.drive_manually(drive, state.heading, rover, self._simulation.truth)
            for name, angle in state.steering.items():
                rover.motors[name].set_position(angle)
