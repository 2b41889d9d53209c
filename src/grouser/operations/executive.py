"""The onboard executive: the rover's end of the radio link. It executes commands and samples telemetry."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from grouser.interface.guidance import Order, PilotMode, Plan, Stop
from grouser.operations.arm_executive import ArmExecutive, ArmQueue
from grouser.operations.commands import (
    Agenda,
    ArmCommand,
    Hibernate,
    Hold,
    Pick,
    SetLamp,
    StopArms,
    Telecommand,
    changes_destination,
)
from grouser.operations.estimates import Odometer, estimate, lamp_states, newest_joints
from grouser.operations.prediction import still_ahead
from grouser.operations.readouts import Readout, read_devices
from grouser.operations.view import Refusal, RoutePlan, Telemetry
from grouser.simulation.kind import Drive
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.simulation.scene_poses import PoseSampler
from grouser.simulation.tasks import Task

_HANDOVER = 0.5  # s after a command during which it is repeated, since the outgoing pilot may still stop the wheels
_SETTLING = 2.0  # s after a command by which the pilot's status shows it


@dataclass
class ExecutiveState:
    """The commands that are still in effect on the rover, and its progress through the schedule."""

    odometer: Odometer
    mode: PilotMode = "manual"
    drive: Drive = field(default_factory=Drive)
    steering: dict[str, float] = field(default_factory=dict)  # angles that override those of `drive`
    in_contact: bool = True
    heading: float = 0.0  # the way that counts as ahead for the operator
    obeyed: int = 0  # the number of the last command that was executed
    obeyed_at: float = -1.0
    agenda: tuple[Task, ...] = ()
    stops: tuple[tuple[Stop, ...], ...] = ()  # for each task of the whole schedule, if that is timed
    done: tuple[Task, ...] = ()
    # `RoutePlan` explains these two.
    destination: int = 0
    ordered_by: int = 0
    route_name: str = ""  # the name of the operator's route, while the pilot follows one
    refusal: Refusal | None = None
    at_site_since: float | None = None
    arms: dict[str, ArmQueue] = field(default_factory=dict)


class OnboardExecutive:
    def __init__(self, scene: Scene, entity: RoverEntity, piloted: bool) -> None:
        self._scene, self._entity, self._piloted, self._kind = scene, entity, piloted, entity.kind
        self._rover, self._station = entity.onboard, entity.ground_station
        self._arms = {name: ArmExecutive(entity, name) for name in self._rover.arms}
        odometer = Odometer(tuple(self._rover.start_pose[:3, 3].tolist()))
        self.state = ExecutiveState(odometer, arms={name: ArmQueue() for name in self._arms})
        self.poses = PoseSampler(scene)
        #: How many times a second the devices are read for the telemetry.
        self.readout_rate = 0.0
        self._readouts: dict[str, Readout] = {}
        self._read_at = -math.inf

    def start(self, mode: PilotMode) -> None:
        self._order(Order(mode=mode))

    def execute(self, telecommand: Telecommand) -> None:
        state, command = self.state, telecommand.command
        state.obeyed, state.obeyed_at = telecommand.number, self._rover.time
        state.ordered_by = telecommand.number if changes_destination(command) else state.ordered_by
        if isinstance(command, Drive):
            state.drive = command
            self._set_motors()
        elif isinstance(command, Hold):
            self._hold_joints(command.angles)
        elif isinstance(command, Pick):
            self._pick(command)
        elif isinstance(command, Agenda):
            self._take_agenda(command)
        elif isinstance(command, ArmCommand):
            self._arms[command.arm].accept(state.arms[command.arm], command.step, command.refusals_seen)
        elif isinstance(command, StopArms):
            self._stop_arms(self._arms)
        elif isinstance(command, Hibernate):
            self._stop_arms(self._arms)
            self._rover.hibernate(*command, wait=False)
        elif isinstance(command, SetLamp):
            self._rover.backend.call(f"set/{command.name}", {"values": {"level": command.level}})
        else:
            if changes_destination(command):
                state.agenda, state.destination = (), state.destination + 1
                state.route_name = "drawn" if command.route else ""
            self._order(command)

    def _pick(self, pick: Pick) -> None:
        state, plan, status = self.state, self._station.plan, self._station.status
        if pick.destination != state.destination or not (status and status.goal):
            text = f"The route {pick.route.name} was not taken, since the rover no longer had that goal"
            state.refusal = Refusal(self._rover.time, text)
        elif state.route_name == pick.route.name or not (state.route_name or pick.candidate):
            return  # the pilot keeps to that one already
        elif plan and plan.time == pick.plan_time and not state.route_name:
            state.route_name = pick.route.name
            self._order(Order(pick=pick.candidate))
        else:
            state.route_name, ahead = pick.route.name, still_ahead(pick.route.points, complex(*status.position[:2]))
            self._order(Order(route=(*ahead[:-1], status.goal)))

    def labelled(self, plan: Plan) -> RoutePlan:
        """While the pilot keeps to an operator's route, its plan is that route, under the operator's name for it."""
        state, fields, status = self.state, dict(plan), self._station.status
        if state.route_name and plan.candidates:
            kept = plan.candidates[plan.chosen].model_copy(update={"name": state.route_name})
            fields |= {"candidates": (kept,), "chosen": 0}
        heading = status.heading if status else state.heading
        return RoutePlan(**fields, destination=state.destination, ordered_by=state.ordered_by, heading=heading)

    def _take_agenda(self, agenda: Agenda) -> None:
        """A task is the same as another if it has the same name and site. Work on the one under way goes on."""
        state = self.state
        done = [(task.name, task.position) for task in state.done] if agenda.skips_done else []
        kept = [index for index, task in enumerate(agenda.tasks) if (task.name, task.position) not in done]
        before, state.agenda = state.agenda, tuple(agenda.tasks[index] for index in kept)
        state.stops = tuple(agenda.stops[index] for index in kept) if agenda.stops else ()
        under_way = [[(task.name, task.position) for task in tasks[:1]] for tasks in (before, state.agenda)]
        if before and not state.agenda:
            state.destination += 1
            self._order(Order(cancel=True))
        elif not agenda.skips_done or under_way[0] != under_way[1]:
            self._go_to_next_site()

    def update(self, in_contact: bool) -> None:
        """Pause a manual drive without a signal, and start an arm's next step or the next task when it is due."""
        state, now = self.state, self._rover.time
        state.heading = self._kind.heading(self._entity.truth, state.heading)
        repeated = now < state.obeyed_at + _HANDOVER or (self._kind.repeats_manual_drive and any(state.drive))
        if in_contact != state.in_contact or repeated:
            state.in_contact = in_contact
            self._set_motors()
        if not self._station.has_orders:  # until the pilot has read its orders, it may still stop the arm
            for name, arm in self._arms.items():
                arm.update(state.arms[name])
        if status := self._station.status:
            state.odometer.follow(status)
        if status and state.agenda and status.activity == "arrived" and status.goal == state.agenda[0].position:
            state.at_site_since = now if state.at_site_since is None else state.at_site_since
            if now - state.at_site_since >= state.agenda[0].duration:
                state.obeyed_at = now
                state.done, state.agenda = (*state.done, state.agenda[0]), state.agenda[1:]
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
        is_settled = self._rover.time > state.obeyed_at + _SETTLING and not self._station.has_orders
        arms_move = self._scene.timeline.has_busy_servos()
        return is_settled and not (has_work or arms_move or (state.agenda and status and status.activity != "asking"))

    def telemetry(self) -> Telemetry:
        scene, entity, state, status = self._scene, self._entity, self.state, self._station.status
        truth, totals, power = entity.truth, entity.engine.totals, entity.power
        (x, y, z), joints = truth.position.tolist(), truth.joints
        return Telemetry(
            time=scene.physics.time,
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
            outcome="diverged" if scene.physics.diverged else entity.outcome,
            joints=joints,
            wheels=truth.wheels,
            mode=state.mode,
            drive=state.drive,
            obeyed=state.obeyed,
            obeyed_at=state.obeyed_at,
            agenda=tuple(task.name for task in state.agenda),
            done=tuple(task.name for task in state.done),
            status=status,
            readouts=self._current_readouts(),
            scene=self.poses.sample(entity.name),
            arms={name: arm.telemetry(state.arms[name], joints) for name, arm in self._arms.items()},
            pose_at_status=self._station.pose_at_status,
            charge=power.charge if power else None,
            temperatures=tuple(power.budget.last["temperature"][: len(power.figures.nodes)].tolist()) if power else (),
            estimate=estimate(entity, status, state.odometer, newest_joints(entity)) if self._piloted else None,
            lamps=lamp_states(scene, entity),
            destination=state.destination,
            refusal=state.refusal,
            sun=scene.sun_placement.angles(),
        )

    def _current_readouts(self) -> dict[str, Readout]:
        now = self._rover.time
        if not self.readout_rate:
            return {}
        if not self._read_at <= now < self._read_at + 1 / self.readout_rate:
            self._readouts, self._read_at = read_devices(self._rover), now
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
            self.state.destination, self.state.route_name = self.state.destination + 1, ""
            stops = self.state.stops[-len(agenda)] if self.state.stops else None
            self._order(Order(goal=agenda[0].position, waypoints=(), stops=stops))

    def _hold_joints(self, angles: dict[str, float | None]) -> None:
        rover = self._rover
        self._stop_arms(name for name, arm in rover.arms.items() if angles.keys() & {*arm.joints})
        for name, angle in angles.items():
            if angle is not None and rover.description.joints[name].role == "steering":
                self.state.steering[name] = angle
            elif self.state.steering.pop(name, None) is not None or angle is not None:
                rover.motors[name].set_position(angle or 0.0)
        self._set_motors()

    def _set_motors(self) -> None:
        state, rover = self.state, self._rover
        drive = state.drive if state.in_contact else Drive()
        if state.mode == "manual":
            self._kind.drive_manually(drive, state.heading, rover, self._entity.truth)
            for name, angle in state.steering.items():
                rover.motors[name].set_position(angle)
