"""The pilot as a whole: it reads its sensors, takes its orders, drives its mission and reports."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grouser.autonomy.handling.handler import Handler
from grouser.autonomy.handling.jobs import ordered_job
from grouser.autonomy.health.health import Health
from grouser.autonomy.itinerary import CHECK_PERIOD, PASSING, Itinerary
from grouser.autonomy.lidar_perception import LidarPerception
from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.poses import heading_of
from grouser.autonomy.map_publisher import MapPublisher
from grouser.autonomy.mapping.lidar_mapper import LidarMapper, LidarState
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.old_states import decode_version_1, with_former_names
from grouser.autonomy.operator_link import OperatorLink
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.lidar import lidars_of
from grouser.autonomy.planning.routes import as_path, resampled, simplified
from grouser.autonomy.safety import CameraFailure, SafeStop, StreamMonitor
from grouser.autonomy.swapping.parts import SwappedParts
from grouser.autonomy.tasks import make_handler, make_task
from grouser.autonomy.upkeep import Upkeep
from grouser.interface.guidance import Order, PilotMode, Status
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.rovers.arms import working_arm
from grouser.rovers.description import devices_of_kind
from grouser.support.arrays import Array
from grouser.support.errors import InputError
from grouser.support.serialization import checkpoint_classes, decode, encode

_LATE = 0.5  # s without the IMU or the encoders, after which the wheels are held
_ROUTE_ERROR = 0.3  # m by which a route may be changed, to make it a few waypoints


@dataclass
class PilotState:
    mode: PilotMode = "autonomous"
    places: list[tuple[float, float]] = field(default_factory=list)  # the waypoints still to pass, and then the goal
    #: The places that were given as waypoints, to be passed within the tolerance. Others are a route's corners.
    waypoints: list[tuple[float, float]] = field(default_factory=list)
    changed: bool = True  # whether the navigator still has to be given the new places
    joints: JointReading | None = None
    revision: int = 0  # the localiser's last revision that the maps have followed


class Pilot:
    """The bundled onboard software. `run` drives the mission; or call `update` every `period` seconds.

    A cycle never waits, and uses nothing but the `Rover`, which should have no other reader.
    """

    def __init__(self, rover: Rover, swapped: SwappedParts | None = None) -> None:
        if not rover.description.wheels:
            raise InputError(f"rover {rover.description.name} has no wheels, so the pilot cannot drive it")
        self.rover, swapped = rover, swapped or SwappedParts(rover)
        self.limits = limits = Limits.of(rover.description, rover.gravity)
        self.period = 0.2 if min(rover.mission.speed, limits.top_speed) <= 6 * limits.cell else 0.1
        self.cameras = CameraRig(rover, limits.height)
        self.localiser = swapped.make_localiser(limits.cell)
        self._monitor, self._link = StreamMonitor(), OperatorLink(rover, limits)
        self._health = health = Health(rover, self.cameras, self.localiser, self._monitor, self.period)
        seeing = rover, self.cameras, self.localiser, limits, self._monitor, health.cameras
        self._lidars = LidarMapper(*seeing[:-1], health.report) if lidars_of(rover) and swapped.maps else None
        self._perception = LidarPerception(self._lidars, *seeing) if self._lidars else swapped.make_perception(*seeing)
        self.navigator = Navigator(
            rover, limits, self.localiser, self._perception, self._link, self.period, health.drives, swapped
        )
        health.attach(self._perception, self.navigator)
        self._map_publisher = MapPublisher(rover, limits, self.localiser)
        self.handler = self._make_handler() if working_arm(rover.description) else None
        #: What it has to do with items, once it has passed its places.
        self.task = make_task(rover, limits, self.cameras, self._monitor, self.localiser, self.navigator, self.handler)
        self.last_status: Status | None = None
        mission, parts = rover.mission, (self.localiser, self.navigator)
        has_plan = bool(mission.orbital_map or mission.stays)
        needs_upkeep = has_plan or rover.description.power or devices_of_kind(rover.description, "lamp")
        self._upkeep = upkeep = Upkeep(rover, self.cameras, *parts, self._monitor) if needs_upkeep else None
        if upkeep:
            self._perception.listeners.append(upkeep.lamps.notice)
        self._itinerary = (
            Itinerary(rover, limits, *parts, self._link, upkeep, self.period) if has_plan and upkeep else None
        )
        self.state = PilotState(
            places=[*mission.waypoints, mission.goal] if mission.goal else [], waypoints=[*mission.waypoints]
        )

    def _make_handler(self) -> Handler:
        sensing = self.cameras, self._monitor, self.localiser, self._perception
        return make_handler(self.rover, self.limits, *sensing, self.navigator, self._link, self.period)

    def run(self) -> Status:
        """Drive until the pilot has arrived or stopped, and no operator is there to send it on."""
        while True:
            self.rover.wait_until_awake()
            status = self.update()
            if status.activity in ("arrived", "stopped", "idle") and not self._link.present:
                return status
            now, period = self.rover.time, CHECK_PERIOD if self.is_dozing and not self._link.present else self.period
            self.rover.sleep((math.floor(now / period + 1e-6) + 1) * period - now)

    @property
    def is_dozing(self) -> bool:
        """Whether it stands for so long that a cycle in each `CHECK_PERIOD` is enough, unless an order comes."""
        return bool(self._itinerary and self._itinerary.is_dozing)

    def update(self) -> Status:
        """One cycle."""
        manual = self.state.mode == "manual"
        try:
            self._take_orders()
            manual = self.state.mode == "manual"
            if self._itinerary and self.navigator.activity == "waiting" and not self.state.changed:
                self.state.places = self._itinerary.stand(self.state.places)
            elif self._sense() and self.state.joints:
                self._act_if_able(self.state.joints)
        except SafeStop as stop:
            if self.handler:
                self.handler.abort()
            self.navigator.halt("stopped", str(stop))
            if self.task:
                self.task.suspend()
            self.state.changed = False
            if not manual:
                self.rover.stop()
        status = self.last_status = self.status
        resting = status.activity in ("arrived", "stopped", "asking", "waiting")
        self._map_publisher.update(self.navigator.state.world, manual, resting)
        self.rover.operator.publish(status)
        return status

    def _sense(self) -> bool:
        """Read the IMU and the encoders into the localiser. Returns whether both had new data."""
        rover, state = self.rover, self.state
        if self._upkeep:
            self._upkeep.bridge_gap()
        ready = {"the IMU": rover.imu.ready(), "the encoders": rover.joints.ready()}
        stamps: dict[str, float | None] = {name: None for name, new in ready.items() if not new}
        if not stamps:
            imu, state.joints = rover.imu.read_all(), rover.joints.read()
            stamps = {"the IMU": imu[-1].time, "the encoders": state.joints.time}
            self.localiser.advance(imu, state.joints)
            self._health.check(imu, state.joints)
        silence = max(self._monitor.expect(name, stamp, 0.0, rover.time) for name, stamp in stamps.items())
        if silence > _LATE and state.mode != "manual":
            rover.stop()
        if self.localiser.revision != state.revision:
            state.revision = self.localiser.revision
            self.navigator.follow_correction()
            for part in filter(None, (self.task, self.handler)):
                part.follow_correction()
        return all(ready.values()) and silence == 0

    @property
    def _gripper(self) -> str:
        description = self.rover.description
        return description.arms[working_arm(description)].gripper

    def _act_if_able(self, joints: JointReading) -> None:
        try:
            manual, handles = self.state.mode == "manual", self.handler and (self.task or self.handler.is_ordered)
            if self._health.can_see(manual) and (manual or not handles or self._health.can_grip(self._gripper)):
                self._act(joints)
        except CameraFailure as failure:
            if self.handler and self.handler.state.job:
                raise
            self._health.lose_camera(failure)

    def _act(self, joints: JointReading) -> None:
        state, navigator = self.state, self.navigator
        if self.handler:
            self.cameras.carry(*self.handler.load)
        if state.mode == "manual":
            if self.cameras.hazard or self._lidars:
                self._perception.ride_along(joints, navigator.state.world)
            return None
        if self._upkeep and not self._upkeep.is_ready(bool(self.task or (self.handler and self.handler.state.job))):
            return None
        if self.handler and self.handler.is_ordered:
            return self._pick_up(self.handler, joints)
        if self.task and (not state.places or self._is_at_goal()):
            if (state.changed or state.places) and not (self.handler and self.handler.state.job):
                self.task.resume()
            state.places, state.changed = [], False
            return self.task.update(joints)
        if self.handler and state.places and not self.handler.is_stowed(joints):
            return None
        if self._itinerary and self._itinerary.state.is_on and state.places:
            state.places, state.changed = self._itinerary.update(state.places, state.changed, joints), False
            return None
        here = self.localiser.pose[:2, 3]
        while len(state.places) > 1 and (
            math.dist(here, state.places[0]) < self._next_tolerance() / 2
            or (navigator.activity == "arrived" and not state.changed)
        ):
            state.places, state.changed = state.places[1:], True
        if state.changed and state.places:
            self._link.state.onward = tuple(state.places[1:])
            navigator.go_to(state.places[0], self._next_tolerance())
        state.changed = False
        return navigator.update(joints)

    def _pick_up(self, handler: Handler, joints: JointReading) -> None:
        """Go on with an operator's job. A task that it has interrupted then goes on too."""
        self.state.changed = False
        if handler.update(joints):
            if handler.state.failure:
                raise SafeStop(handler.state.failure)
            self.navigator.halt("idle" if self.task else "arrived")
            self.state.changed = self.task is not None

    def _next_tolerance(self) -> float:
        """How near the next place the rover has to come."""
        state, tolerance, passing = self.state, self.rover.mission.tolerance, PASSING * self.limits.reach
        if len(state.places) == 1:
            return tolerance
        return min(passing, tolerance) if state.places[0] in state.waypoints else passing

    def _is_at_goal(self) -> bool:
        return len(self.state.places) == 1 and self.navigator.activity == "arrived" and not self.state.changed

    def _take_orders(self) -> None:
        mail = self.rover.operator.collect()
        self._link.state.present = mail.present
        for order in mail.orders:
            self.obey(order)
        if (request := self._link.state.request) and not mail.present:
            self._answer(Order(request=request.id, choice=request.default), answered=False)

    def _answer(self, order: Order, answered: bool = True) -> None:
        (self.handler if self.handler and self._link.asks_about_a_grasp else self.navigator).answer(order, answered)

    def obey(self, order: Order) -> None:
        state, nav = self.state, self.navigator.state
        nav.iterations = order.solver_iterations or nav.iterations
        self._answer(order)
        is_sent_on = order.route or order.goal or order.waypoints is not None or order.pick is not None
        if self.handler and (is_sent_on or order.mode == "manual") and self.handler.state.job:
            self.handler.abort()
            state.changed = True
        if order.stops and not self._itinerary:
            raise SafeStop("an order's stops cannot be followed, since the mission has no orbital map")
        state.changed |= bool(self._itinerary and self._itinerary.obey(order))
        if order.mode:
            self._switch(order.mode)
        if order.cancel:
            self._cancel()
        if order.pick is not None:
            self._pick(order.pick)
        if order.route:
            corners = simplified(np.array([self.localiser.pose[:2, 3], *order.route]), _ROUTE_ERROR)
            state.places, state.changed = [*as_path(corners[1:-1]), order.route[-1]], True
        if order.goal or order.waypoints is not None:
            last = [order.goal] if order.goal else state.places[-1:]
            state.places, state.changed = [*(order.waypoints or ()), *last], True
            state.waypoints = list(order.waypoints or ())
        if order.pick_up:
            if not self.handler:
                raise SafeStop(f"{order.pick_up.name} cannot be picked up, since the rover has no arm with a gripper")
            if not self._health.can_grip(self._gripper):
                raise SafeStop(f"{order.pick_up.name} cannot be picked up, since the gripper gives no readings")
            self._switch("autonomous" if state.mode == "manual" else state.mode)
            self.navigator.halt()
            state.places = []
            self.handler.begin(ordered_job(order.pick_up, self.rover.mission))

    def _cancel(self) -> None:
        if self.state.mode != "manual":
            self.rover.stop()
        self.navigator.halt()
        self.state.places, self.state.waypoints = [], []

    def _switch(self, mode: PilotMode) -> None:
        state, request = self.state, self._link.state.request
        self.navigator.state.supervised = mode == "supervised"
        if mode == "manual" and state.mode != "manual":
            if self.navigator.activity in ("driving", "backing"):
                self.rover.stop()
            self.navigator.halt()
            if self.handler:
                self.handler.state.is_out = True  # the operator may move it
        elif mode == "autonomous" and request and request.kind == "approval":
            self.navigator.answer(Order(request=request.id, choice="approve"))
        state.changed |= self.navigator.activity in ("idle", "stopped")
        state.mode = mode

    def _pick(self, index: int) -> None:
        """Follow a candidate route's corners. Picking the direct route allows the uncertain obstacles along it."""
        candidates = list(self._link.state.candidates.items())
        if not 0 < index < len(candidates):  # the first is the route that it already follows
            return
        name, line = candidates[index]
        if name == "direct":
            for place in resampled(line, self.limits.reach)[:20]:
                self.navigator.state.world.add_zone("cross", np.array([*place, self.limits.reach]), self.rover.time)
        corners = as_path(simplified(line, 2 * _ROUTE_ERROR)[1:-1])
        self.state.places, self.state.changed = [*corners, *self.state.places], True

    @property
    def status(self) -> Status:
        state, nav, X_WB = self.state, self.navigator.state, self.localiser.pose
        going_on = state.mode != "manual" and state.places and (state.changed or state.places[1:])
        task = self.task if state.mode != "manual" and self.task and self.task.state.step != "done" else None
        activity = "looking" if (going_on or task) and nav.activity in ("idle", "arrived") else nav.activity
        reason = nav.reason or (task.purpose if task and not state.places else "")
        if self.handler and self.handler.state.job:
            activity = "handling" if nav.activity in ("idle", "arrived") else activity
            reason = nav.reason or self.handler.purpose
        if self._link.asks_about_a_grasp and self._link.state.request:
            activity, reason = "asking", self._link.state.request.text
        return Status(
            time=self.rover.time,
            mode=state.mode,
            activity=activity,
            reason=self._health.explain(activity, reason),
            position=tuple(X_WB[:3, 3].tolist()),
            heading=heading_of(X_WB),
            pitch=math.atan2(-X_WB[2, 0], math.hypot(X_WB[0, 0], X_WB[1, 0])),
            roll=math.atan2(X_WB[2, 1], X_WB[2, 2]),
            speed=nav.track.speed if nav.track else 0.0,
            slip=self.localiser.slip,
            goal=state.places[-1] if state.places else None,
            waypoints=tuple(state.places[:-1]),
            solver_iterations=nav.iterations,
            findings=tuple(self._health.state.findings),
        )

    def _parts(self) -> list[Any]:
        """The components whose `state` is saved."""
        driving = [self.localiser, self._perception, self.navigator, self._link, self._map_publisher]
        driving += filter(None, (self._upkeep, self._upkeep and self._upkeep.lamps, self._itinerary))
        handling = self.handler.parts if self.handler else ()
        return [self, *(self.task.parts if self.task else ()), *driving, *handling, *self._health.parts]

    def save(self, arrays: dict[str, Array]) -> Any:
        """The whole state as a JSON value. Its arrays are added to `arrays`."""
        states = [part.state for part in (*self._parts(), self._lidars) if part]
        return encode((states, vars(self._monitor), self.rover.last_read), arrays)

    def restore(self, saved: Any, arrays: dict[str, Array]) -> None:
        is_version_1 = isinstance(saved, list)
        try:
            classes = with_former_names(checkpoint_classes("grouser.autonomy", "grouser.interface"))
            read = decode_version_1 if is_version_1 else decode
            states, watched, last_read = read(saved, classes, arrays)
            lidars = states.pop() if self._lidars and isinstance(states[-1], LidarState) else LidarState()
            if is_version_1 and self.handler:
                states += [part.state for part in self._make_handler().parts]
            if len(states) == len(self._parts()) - len(self._health.parts):  # from before it watched its health
                states += [type(part.state)() for part in self._health.parts]
            if list(map(type, states)) != [type(part.state) for part in self._parts()]:
                raise ValueError("it has other parts")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"the saved pilot cannot be read ({error}); use the Grouser that saved it") from None
        self.rover.last_read = last_read
        vars(self._monitor).update(watched)
        for part, state in zip(self._parts(), states, strict=True):
            part.state = state
        if self._lidars:
            self._lidars.state = lidars
        self._health.resume()
        if is_version_1 and self.navigator.state.track:  # that version planned no looks for a segment
            self._perception.begin_drive(False, False, self.navigator.state.world)

    def keep_to(self, waypoints: list[tuple[float, float]]) -> None:
        """Say which places are waypoints rather than a route's corners. Version 1 of a saved state lacks that."""
        self.state.waypoints = waypoints
        if len(self.state.places) > 1:
            self.navigator.set_tolerance(self._next_tolerance())
