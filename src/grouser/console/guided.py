"""The console's controller for a guided run: it drives a `Guidance` at the pace of the wall clock."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field

from grouser.console.controller import PICTURE_RATE, READOUT_RATE, SLOW_UPDATE_INTERVAL, ConsoleController
from grouser.console.descriptions import describe_rover, describe_schedule, describe_sites, describe_streams
from grouser.console.entities import EntityFeed
from grouser.console.landscape import Landscape, chart_mesh
from grouser.console.telemetry_buffer import TelemetryBuffer
from grouser.links.radio_settings import FIGURES
from grouser.operations.arguments import Name, checked
from grouser.operations.guidance import Guidance, Rate
from grouser.operations.pick_orders import loose_objects
from grouser.operations.schedule import TaskSchedule
from grouser.operations.session import TELEMETRY_PERIOD
from grouser.operations.view import OperatorView, Telemetry
from grouser.rovers.kinds import rover_radius
from grouser.simulation.kind import Drive
from grouser.simulation.scene_poses import SOIL_RATE
from grouser.simulation.tasks import Tasks
from grouser.support.errors import GrouserError
from grouser.support.pacing import Pacer

DEAD_MAN = 1.5  # s of wall time for which a manual drive lasts, unless the page repeats it
_PARKED = 0.02  # m/s
_FORWARDED = (
    *("set_mode", "set_joints", "set_goal", "choose_route", "follow_route", "answer", "carry_out"),
    *("jog", "grip", "release", "stow", "pick_up"),
    *("adjust", "set_radio", "note"),
)


class GuidedController(ConsoleController):
    def __init__(self, guidance: Guidance) -> None:
        super().__init__()
        self._guidance, self._session = guidance, guidance.session
        simulation = self._session.simulation
        scene = simulation.scene
        self.landscape = Landscape(scene.ground, scene.ground.obstacles.clearings, simulation.rover)
        rovers = {name: rover.kind.description for name, rover in scene.rovers.items()}
        self.entities = EntityFeed(rovers, self.landscape, self.topics)
        self._rates = {name: {"rate": one.schedule.rate} for name, one in scene.first.backend.streams.items()}
        self.commands = {name: getattr(guidance, name) for name in _FORWARDED}
        own = self.drive, self.let_go, self.stop, self.pace, self.step, self.checkpoint, self.go_back
        self.commands |= {method.__name__: method for method in (*own, self.schedule, self.end_run)}
        self._pace = Pacer(longest_catch_up=2.0)
        self._buffer = TelemetryBuffer(0.15 * rover_radius(guidance.description))
        self._drive, self._drive_expires = Drive(), math.inf
        self._shown: OperatorView | None = None
        self._frames, self._fault = 0, ""
        self._planner = ThreadPoolExecutor(1, "schedule")
        self._scheduling: Future[TaskSchedule] | None = None
        scenario = guidance.scenario
        setup = {
            "name": scenario.name,
            "kind": "guided",
            "piloted": self._session.piloted,
            "run": self._session.run.journal.run,
            "sites": describe_sites(simulation.rover.mission),
            **self.entities.describe(),
        }
        self.topics.publish(
            "setup", setup | {"rover": describe_rover(simulation.rover), "world": self.landscape.describe()}
        )
        self._warm_up()
        self._publish(full=True)
        if scenario.tasks and self._session.piloted:
            self.schedule(scenario.tasks, propose=True)

    def _warm_up(self) -> None:
        """Compile and load what the first second needs, so that the page does not open frozen."""
        self._guidance.watch_devices(READOUT_RATE)
        self._session.executive.poses.soil_rate = SOIL_RATE
        self._guidance.watch(self._guidance.cameras[:1])
        self._guidance.step()

    def execute(self, command: str, arguments: dict[str, Any], operator: str) -> Any:
        self._guidance.operator = operator or self._guidance.operator
        reply = super().execute(command, arguments, operator)
        self._publish(full=command not in ("drive", "set_joints", "jog"))
        return reply

    def update(self, deadline: float) -> None:
        guidance, pace = self._guidance, self._pace
        if time.monotonic() > self._drive_expires:
            self.let_go()
        target = pace.target(guidance.time)
        speed = max(pace.attained, min(pace.speed, 1.0))
        guidance.watch_devices(min(READOUT_RATE / speed, 1000))
        self._session.executive.poses.soil_rate = SOIL_RATE / speed
        guidance.watch(self.cameras, min(PICTURE_RATE / speed, 1000))
        try:
            while (owed := target - guidance.time) > 1e-6 and self._command_queue.empty():
                guidance.wait(min(owed, TELEMETRY_PERIOD * max(pace.speed / 5, 1.0)))
                if time.monotonic() > deadline:
                    break
        except GrouserError as error:
            self._fault, pace.paused = str(error), True
        self._frames += 1
        self._collect_schedule()
        self._publish(full=self._frames % SLOW_UPDATE_INTERVAL == 0)

    # The commands that differ from those of `Guidance`.

    @checked
    def drive(self, speed: Rate = 0.0, turn_rate: Rate = 0.0, crab: Rate = 0.0) -> None:
        drive = Drive(speed, turn_rate, crab)
        if drive == Drive():
            self.let_go()
            return
        if drive != self._drive or self._guidance.mode != "manual":
            self._guidance.drive(*drive)
        self._drive, self._drive_expires = drive, time.monotonic() + DEAD_MAN

    @checked
    def let_go(self) -> None:
        """Stop a manual drive, as when a key is released. If the pilot is driving, it carries on."""
        if self._drive != Drive() and self._guidance.mode == "manual":
            self._guidance.drive()
        self._drive, self._drive_expires = Drive(), math.inf

    @checked
    def stop(self) -> None:
        self._drive = Drive()
        self._guidance.stop()

    @checked
    def pace(self, speed: Annotated[float, Field(ge=0.01, le=1000)] | None = None, paused: bool | None = None) -> None:
        self._pace.speed = speed or self._pace.speed
        self._pace.paused = self._pace.paused if paused is None else paused
        self._pace.restart()

    @checked
    def step(self) -> None:
        self.pace(paused=True)
        self._guidance.step()

    @checked
    def checkpoint(self, name: Name = "") -> None:
        self._guidance.checkpoint(name)

    @checked
    def go_back(self, checkpoint: int) -> None:
        """Return to a checkpoint, and stop any manual drive that was in effect when it was made."""
        self._guidance.go_back(checkpoint)
        self._fault = ""
        self._pace.restart()
        if self._guidance.mode == "manual":
            self._drive = Drive()
            self._guidance.drive()

    @checked
    def schedule(self, tasks: Tasks, propose: bool) -> None:
        """Plan a schedule in the background while the simulation goes on, and publish it when it is ready."""
        work = self._session.scheduling_job(tasks, propose)
        self._publish_schedule(TaskSchedule(tasks, (), 0.0, ()), busy=True)
        if self._scheduling:
            self._scheduling.cancel()
        self._scheduling = self._planner.submit(work)

    @checked
    def end_run(self) -> None:
        self.end(f"It is kept as run {self._session.run.journal.run}: grouser runs show tells how it went.")

    def _collect_schedule(self) -> None:
        if self._scheduling and self._scheduling.done():
            finished, self._scheduling = self._scheduling, None
            try:
                self._publish_schedule(finished.result())
            except GrouserError as error:
                self._publish_schedule(TaskSchedule((), (), 0.0, (str(error),)))

    def _publish_schedule(self, schedule: TaskSchedule, busy: bool = False) -> None:
        self.topics.publish("schedule", describe_schedule(schedule) | {"busy": busy})

    def _publish(self, full: bool) -> None:
        guidance, view, shown = self._guidance, self._guidance.view, self._shown
        telemetry = view.telemetry
        self._buffer.add(telemetry.time, telemetry.position, _plotted(telemetry))
        self.topics.publish("now", self._now())
        self.entities.publish(telemetry.scene, self._session.executive.poses.shapes(self.entities.known_shapes))
        if not shown or view.plan is not shown.plan:
            self.topics.publish("plan", view.plan and view.plan.as_json())
        if not shown or view.request is not shown.request:
            self.topics.publish("request", view.request and view.request.as_json() | self._advice())
        if not shown or view.resolution is not shown.resolution:
            self.topics.publish("resolution", view.resolution and view.resolution.as_json())
        if not shown or view.chart is not shown.chart:
            self.topics.publish("chart", view.chart and chart_mesh(view.chart))
        for name, picture in view.pictures.items():
            self.topics.publish(f"picture/{name}", picture.jpeg)
        self._shown = view
        if full:
            self._buffer.publish_to(self.topics)
            self.topics.publish("log", list(guidance.events))
            self.topics.publish("settings", self._settings())
            if self._session.piloted and any(arm.gripper for arm in guidance.description.arms.values()):
                self.topics.publish("loose", loose_objects(self._session))
            streams = describe_streams(self.landscape.rover, self._rates, telemetry.readouts)
            self.topics.publish("streams", {"streams": streams})

    def _advice(self) -> dict[str, Any]:
        advice: dict[str, Any] = {"orbital": self._guidance.seen_from_orbit()}
        with self._session.run.journal.tolerant():
            advice["similar"] = self._guidance.similar_cases()
        return advice

    def _now(self) -> dict[str, Any]:
        guidance, pace, traffic = self._guidance, self._pace, self._session.traffic
        telemetry = guidance.view.telemetry
        rover = {key: value for key, value in vars(telemetry).items() if key not in ("scene", "readouts")} | {
            "wheels": _wheels(telemetry),
            "status": telemetry.status and telemetry.status.as_json(),
            "arms": {name: asdict(arm) for name, arm in telemetry.arms.items()},
        }
        return {
            "time": guidance.time,
            "pace": {"speed": pace.speed, "paused": pace.paused, "attained": round(pace.attained, 2)},
            "mode": guidance.mode,
            "goal": guidance.goal or (telemetry.status and telemetry.status.goal),
            "rover": rover,
            "ghost": guidance.ghost._asdict() if guidance.link.delay else None,
            "link": guidance.link._asdict() | {"in_flight": [due for due, _ in traffic.pending[:50]]},
            "picture_times": {name: picture.time for name, picture in guidance.view.pictures.items()},
            "fault": self._fault or self._session.run.journal.fault,
        }

    def _settings(self) -> dict[str, Any]:
        guidance = self._guidance
        checkpoints = [{"id": one.id, "name": one.name, "time": one.time} for one in guidance.checkpoints]
        radio = guidance.radio.model_dump(include=set(FIGURES))
        return {"adjustable": guidance.adjustable, "radio": radio, "checkpoints": checkpoints}


def _wheels(telemetry: Telemetry) -> list[dict[str, float]]:
    """Each wheel's figures. A parked wheel's slip is a ratio of two near-zero speeds, so it is shown as zero."""
    driven = any(telemetry.drive) or (telemetry.status and telemetry.status.activity in ("driving", "backing"))
    parked = {} if driven or telemetry.speed > _PARKED else {"slip": 0.0}
    return [vars(wheel) | parked for wheel in telemetry.wheels.values()]


def _plotted(telemetry: Telemetry) -> list[float]:
    """Roll, pitch, speed and height; then each wheel's slip, each wheel's sinkage, and each wheel's torque."""
    wheels = _wheels(telemetry)
    by_wheel = [wheel[figure] for figure in ("slip", "sinkage", "torque") for wheel in wheels]
    return [telemetry.roll, telemetry.pitch, telemetry.speed, telemetry.position[2], *by_wheel]
