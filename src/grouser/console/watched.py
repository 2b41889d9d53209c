"""The console's controller for a simulator that `grouser serve` runs. It is read-only."""

import contextlib
import math
import threading
import time
import tomllib
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.console.controller import PICTURE_RATE, SLOW_UPDATE_INTERVAL, ConsoleController
from grouser.console.descriptions import describe_setup, describe_streams
from grouser.console.landscape import Landscape, chart_mesh
from grouser.console.rover_states import plotted
from grouser.console.screen import Screen
from grouser.console.telemetry_buffer import TelemetryBuffer
from grouser.interface.backend import RunEnded
from grouser.interface.guidance import Chart
from grouser.links.connection import LinkError
from grouser.links.pipe import PipeError
from grouser.links.watcher import ServerStatus, Watcher, watch
from grouser.operations.previews import as_jpeg
from grouser.operations.readouts import read_devices
from grouser.rovers.kinds import rover_radius
from grouser.simulation.assembly import load_kinds, make_ground
from grouser.simulation.scenario import load_scenario
from grouser.simulation.scene_poses import RoverPose, ScenePoses
from grouser.simulation.soil_patch import SoilPatch

_CONNECT_TIMEOUT = 60.0  # s to wait for a server that is compiling
_ROLLING = 0.05  # m/s, below which a rover without wheels keeps its last heading
_SILENCE = 3.0  # simulated seconds without a report, after which a pilot is taken to have quit


class WatchedController(ConsoleController):
    def __init__(self, name: str, watcher: Watcher) -> None:
        super().__init__()
        self._name, self._watcher, rover = name, watcher, watcher.rover
        scenario = load_scenario(tomllib.loads(watcher.scenario()))
        kinds, scene = load_kinds(scenario), watcher.status(known_shapes=0).scene
        ground = make_ground(scenario, kinds)
        landscape = Landscape(ground, scene["clearings"] if scene else ground.obstacles.clearings, rover)
        rovers = {name: kind.description for name, kind in zip(scenario.fleet, kinds, strict=True)}
        self._screen = screen = Screen(landscape, rovers, tuple(rover.cameras))
        self.screens, self.topics, self.entities = {"operator": {screen.name: screen}}, screen.topics, screen.entities
        self._course = 0.0
        self._buffer = TelemetryBuffer(0.15 * rover_radius(rover.description))
        self._pilot: dict[str, Any] | None = None  # its newest status
        self._picture_times: dict[str, float] = {}
        self._last_call = self._frames = 0
        setup = describe_setup(screen, scenario.name, "watched", self.id)
        self.topics.publish("setup", setup | {"seat": "operator", "shows": "truth"})
        self.update(math.inf)

    def run(self) -> None:
        pictures = threading.Thread(target=self._publish_pictures, name="pictures", daemon=True)
        pictures.start()
        super().run()
        pictures.join(1)

    def update(self, deadline: float) -> None:
        try:
            status = self._watcher.status(self.entities.known_shapes)
            self._publish_reports()
            if self._frames % SLOW_UPDATE_INTERVAL == 0:
                self._publish_streams(status)
            self._publish(status)
        except RunEnded:
            self.end("The served simulator has finished its run.")
            return
        except (LinkError, PipeError) as error:
            if self.ended:  # the watcher was closed under its last update
                return
            self.end(str(error))
            raise
        self._frames += 1

    def _publish_reports(self) -> None:
        for call in self._watcher.calls(self._last_call):
            self._last_call = call.number
            kind, report = call.arguments.get("kind"), call.arguments.get("report", {})
            if kind == "Status":
                self._pilot = report
            elif kind == "Plan":
                self.topics.publish("plan", report)
            elif kind == "Chart":
                self.topics.publish("chart", chart_mesh(Chart.model_validate(report)))
            elif kind in ("Request", "Resolution"):
                self.topics.publish("request", report if kind == "Request" else None)

    def _publish_pictures(self) -> None:
        """A busy server makes a watcher wait for its frames, so they have a thread and a connection of their own."""
        with (
            contextlib.suppress(LinkError, PipeError, RunEnded),
            watch(self._name, timeout=_CONNECT_TIMEOUT) as watcher,
        ):
            while not self.ended:
                due = time.monotonic() + 1 / PICTURE_RATE
                for name in self._screen.looked_at:
                    if (camera := watcher.rover.cameras[name]).ready():
                        frame = camera.read()
                        self._picture_times = self._picture_times | {name: frame.time}
                        self.topics.publish(f"picture/{name}", as_jpeg(frame.image))
                time.sleep(max(due - time.monotonic(), 0))

    def _publish(self, status: ServerStatus) -> None:
        R_WB, p_WB = Rotation.from_matrix(status.pose[:3, :3]), status.pose[:3, 3].tolist()
        heading, pitch, roll = R_WB.as_euler("ZYX").tolist()
        if not self._watcher.rover.description.wheels:  # it has no front, so its heading is the way that it rolls
            east, north, _ = status.velocity
            heading = self._course = math.atan2(north, east) if math.hypot(east, north) > _ROLLING else self._course
        if self._pilot and self._has_left(self._pilot, status):
            self._pilot = None
            for topic in ("plan", "request"):
                self.topics.publish(topic, None)
        speed, pilot = float(np.linalg.norm(status.velocity)), self._pilot or {}
        attitude = {"orientation": R_WB.as_quat(scalar_first=True), "heading": heading, "pitch": pitch, "roll": roll}
        rover = {"position": p_WB, **attitude, "speed": speed, "joints": status.joints, "status": self._pilot}
        goal = pilot.get("goal") or self._watcher.rover.mission.goal
        now = {"time": status.time, "mode": pilot.get("mode"), "goal": goal, "picture_times": self._picture_times}
        self.topics.publish("now", now | {"rover": rover})
        if scene := status.scene:
            rovers = {name: RoverPose(*pose) for name, pose in scene["rovers"].items()}
            soil = SoilPatch(*scene["soil"]) if scene.get("soil") else None
            self.entities.publish(ScenePoses(rovers, scene["objects"], soil), scene["shapes"])
        figures = ("speed", "height", "attitude") if self._watcher.rover.description.wheels else ("speed", "height")
        self._buffer.add(status.time, p_WB, plotted(rover, figures))
        if self._frames % SLOW_UPDATE_INTERVAL == 0:
            self._buffer.publish_to(self.topics)
            self.topics.publish("light", self._screen.landscape.light(self._watcher.rover.sun, p_WB))

    @staticmethod
    def _has_left(pilot: dict[str, Any], status: ServerStatus) -> bool:
        """Whether the pilot has quit. One that has arrived or stopped has not, so that the page goes on saying so."""
        is_silent = pilot["activity"] != "waiting" and status.time > pilot["time"] + _SILENCE
        return pilot["activity"] not in ("arrived", "stopped") and (is_silent or not status.clients)

    def _publish_streams(self, status: ServerStatus) -> None:
        rover, rates = self._watcher.rover, {name: asdict(stream) for name, stream in status.streams.items()}
        served = {"name": self._name, "lockstep": status.lockstep, "lag": status.lag, "clients": status.clients}
        streams = describe_streams(rover, rates, read_devices(rover))
        self.topics.publish("streams", {"served": served, "streams": streams})
