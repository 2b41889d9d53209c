"""One rover in a scene: its physics, the devices that it carries, and whoever drives it."""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from grouser.dynamics.engine import Engine
from grouser.interface.messages import Briefing, Mission
from grouser.interface.rover import Rover
from grouser.rovers.arms import working_arm
from grouser.rovers.power.figures import PowerSystem
from grouser.sensors import arms
from grouser.sensors.device import DeviceBase
from grouser.sensors.distortions import Distortions
from grouser.sensors.encoders import Encoders
from grouser.sensors.imu import Imu
from grouser.sensors.kinds.base import BuiltInDevice
from grouser.sensors.kinds.lamp import Lamp
from grouser.sensors.motors import Motors
from grouser.sensors.mounted import MountedDevice
from grouser.sensors.outages import Outages
from grouser.sensors.plugin import Device
from grouser.sensors.scene_view import Light, SceneView
from grouser.sensors.timing import Source
from grouser.simulation.backend import InProcess
from grouser.simulation.camera_setup import CameraSetup
from grouser.simulation.cameras import Cameras
from grouser.simulation.ground_station import GroundStation
from grouser.simulation.handling_tasks import TASK_PERIOD, Deployment, HandledYard, HandlingTask
from grouser.simulation.housekeeping import Environment
from grouser.simulation.item_notes import item_notes
from grouser.simulation.kind import RoverKind, TestDriver
from grouser.simulation.link.assembly import make_geometry
from grouser.simulation.link.remote_station import RemoteStation
from grouser.simulation.link.transceiver import ASLEEP, BROKEN, EMPTY, OUT_OF_RANGE, RADIO, RadioMonitor, Transceiver
from grouser.simulation.orbital_survey import OrbitalSurvey
from grouser.simulation.power import monitor
from grouser.simulation.power.exposure import Surroundings
from grouser.simulation.power.results import why_stopped
from grouser.simulation.power.supply import PowerSupply
from grouser.simulation.progress import PERIOD, RouteProgress
from grouser.simulation.scenario import Scenario
from grouser.simulation.scene_objects import SceneObjects
from grouser.simulation.sites import brief_deployment
from grouser.simulation.stand_ins import Swaps
from grouser.simulation.timeline import Alarm, PeriodicTask, Timeline
from grouser.simulation.truth import Truth
from grouser.simulation.yard import ItemTask, Yard
from grouser.support.errors import InputError

if TYPE_CHECKING:
    from grouser.autonomy.pilot import Pilot


class RoverEntity:
    def __init__(
        self,
        name: str,
        scenario: Scenario,
        kind: RoverKind,
        own_devices: Mapping[str, Device],
        timeline: Timeline,
        view: Callable[[float | None], SceneView],
        objects: SceneObjects,
        environment: Environment,
    ) -> None:
        engine = timeline.physics.engines[name]
        self.name, self.kind, self.engine, member = name, kind, engine, scenario.fleet[name]
        self.member = member._replace(drive=member.drive.located(engine.ground, member.drive_key))
        #: Whether its route or a device depends on the ground's latitude and longitude.
        self.needs_location = not member.drive.is_located
        self.needs_location |= any(
            isinstance(one, BuiltInDevice) and one.needs_location for one in own_devices.values()
        )
        self.is_first = name == next(iter(scenario.fleet))
        #: The prefix of its actions' and its saved states' names, which sets them apart from other rovers'.
        self.prefix = "" if self.is_first and scenario.has_rover_table else f"{name}/"
        self._timeline = timeline
        self.truth = Truth(engine)
        seed = scenario.seed if self.is_first else scenario.seed ^ zlib.crc32(name.encode())
        #: What makes its orbital maps, if it is given one.
        self.survey: OrbitalSurvey | None = None
        #: The truth of its `[fetch]` or `[deploy]` mission, and what was amiss with that one's items at the start.
        self.task: ItemTask | None = None
        self.task_notes: list[str] = []
        mission, sensors = self._make_mission(scenario, objects, environment), self.member.sensors
        streams: dict[str, Source] = {}
        self.distortions = Distortions(streams)
        setup = CameraSetup(
            engine, timeline.physics.engines, kind.ruts, view, seed, self.distortions, scenario.render.backend
        )
        self.cameras = Cameras(setup, sensors.depth)
        self.progress = RouteProgress(mission, self.truth)
        self.ground_station = GroundStation(self.truth, self.progress, self._act)
        motors = Motors(engine, self._act)
        #: By the names under which their states are saved.
        self.devices: dict[str, DeviceBase] = {
            "motors": motors,
            "imu": Imu(sensors.imu, engine.history, engine.ground.planet.gravity, seed),
            "encoders": Encoders(sensors.encoders, engine.history, seed),
            "cameras": self.cameras,
            **({"yard": self.task} if self.task else {}),
            "progress": self.progress,
            "desk": self.ground_station,
        }
        if kind.description.arms:
            self.devices["arms"] = controller = arms.ArmController(cast(Engine, engine), self._act)
            timeline.servos.append(PeriodicTask(arms.PERIOD, controller.update, controller.is_busy))
        #: Its battery, panels and thermal nodes, if it has a `[power]` table.
        self.power: PowerSupply | None = None
        if kind.description.power:
            own_devices = {**own_devices, monitor.NAME: self._fit_power(kind.description.power, motors, environment)}
        #: Its radio and the ground station beyond that, if the scenario models the link.
        self.radio: Transceiver | None = None
        self.remote_station: RemoteStation | None = None
        if scenario.radio.is_modelled or scenario.serve.over_radio:
            if RADIO in own_devices:
                raise InputError(f"{scenario.name}: {member.key}.devices.{RADIO}: is the link's own name; rename it")
            own_devices = {**own_devices, RADIO: self._fit_radio(scenario, seed, objects, environment)}
        self._lamps: list[tuple[str, Lamp, MountedDevice]] = []
        for title, own in own_devices.items():
            self._mount(title, own, view, seed)
        self.swaps = Swaps(self.member, engine, view)
        services: dict[str, Callable[..., Any]] = {"sun": lambda: view(None).sun.tolist(), **self.swaps.services}
        for device in self.devices.values():
            streams |= device.streams
            services |= device.services
            timeline.actions |= {self.prefix + action: function for action, function in device.actions.items()}
        # A radio that has failed still tells that it has no contact.
        can_fail = {stream: one for stream, one in streams.items() if not (self.radio and one.info.device == RADIO)}
        self.devices["outages"] = self.outages = Outages(engine, can_fail, self.cameras.sources)
        declared = {stream: source.info for stream, source in streams.items()}
        gravity, calibrations = engine.ground.planet.gravity, self.cameras.calibrations
        briefing = Briefing(kind.description, self.truth.pose, gravity, calibrations, mission, declared)
        self.backend = InProcess(briefing, timeline, motors, streams, services, self.distortions)
        #: The rover as its onboard software sees it.
        self.onboard = Rover(self.backend)
        self.driver: TestDriver | None = None
        self.pilot: Pilot | None = None
        #: Whether the scenario gives it nothing to do.
        self.is_parked = False
        #: Why its controller has ended early, if it has.
        self.gave_up = ""
        self._start_driving(scenario)

    @property
    def outcome(self) -> str | None:
        """The mishap that it has met, if any."""
        return self.engine.outcome or ("battery_empty" if self.power and self.power.is_spent else None)

    @property
    def reason(self) -> str | None:
        """Why it is stuck or off, while it is."""
        return self.engine.reason or why_stopped(self.power)

    @property
    def is_awake(self) -> bool:
        return not self.power or self.power.is_awake

    def why_radio_is_off(self) -> str:
        """The reason, or an empty string while the radio works."""
        power = self.power
        if self.outages.is_off(RADIO):
            return BROKEN
        if not power or power.works(RADIO):
            return ""
        if power.state["empty"]:
            return EMPTY
        return ASLEEP if power.state["sleep"] else OUT_OF_RANGE

    def _make_mission(self, scenario: Scenario, objects: SceneObjects, environment: Environment) -> Mission:
        """What its software is told to do. This also makes the `survey` and the `task` that go with that."""
        drive, description, engine = self.member.drive, self.kind.description, self.engine
        mission = drive.mission
        if drive.orbital_map and drive.mode in ("autonomous", "external") and description.wheels:
            self.survey = OrbitalSurvey(scenario, self.member, description, engine.ground, environment.sun)
            mission = dataclasses.replace(mission, orbital_map=self.survey.first_map())
        if scenario.fetch and self.is_first:
            fetch = scenario.fetch.briefing(scenario.rover.position)
            mission = dataclasses.replace(mission, fetch=fetch)
            if working_arm(description):
                self.task = HandledYard(fetch, scenario.duration, cast(Engine, engine), objects)
            else:
                self.task = Yard(fetch, scenario.duration, engine, self._timeline.physics, self._act)
        elif scenario.deploy and self.is_first:
            deploy = brief_deployment(scenario, description, engine.ground, objects)
            mission = dataclasses.replace(mission, deploy=deploy)
            self.task = Deployment(deploy, scenario.duration, cast(Engine, engine), objects)
        if isinstance(self.task, HandlingTask):
            gravity = engine.ground.planet.gravity
            self.task_notes = item_notes(mission, description, self.task.origins, objects, gravity)
            self._timeline.tasks.append(PeriodicTask(TASK_PERIOD, self.task.update, at_rest=False))
        return mission

    def _mount(self, title: str, device: Device, view: Callable[[float | None], SceneView], seed: int) -> None:
        key = f"{self.member.key}.devices.{title}"
        mount = MountedDevice(title, device, key, self.name, self.engine, view, seed, self._act)
        mount.output = functools.partial(self.distortions.sample, f"device/{title}")
        self.devices[f"device/{title}"] = mount
        if isinstance(device, Lamp):
            self._lamps.append((title, device, mount))

    def _fit_power(self, figures: PowerSystem, motors: Motors, environment: Environment) -> Device:
        surroundings = Surroundings(self.name, figures, self._timeline.physics, environment)
        parts = cast(Engine, self.engine), surroundings, motors, environment.housekeeping, self._act
        self.devices["power"] = self.power = power = PowerSupply(figures, *parts)
        power.lamp_levels = lambda: {name: mount.setpoints["level"] for name, _, mount in self._lamps}
        power.switch_off = lambda names: self.outages.switch_off("power", names)
        return monitor.PowerMonitor(figures, power.budget.forecast)

    def _fit_radio(self, scenario: Scenario, seed: int, objects: SceneObjects, environment: Environment) -> Device:
        geometry = make_geometry(scenario, self.name, self._timeline.physics, objects, environment)
        parts = self.why_radio_is_off, lambda: self.is_awake, environment.housekeeping, self._act
        self.devices[RADIO] = self.radio = radio = Transceiver(scenario.radio, seed, self.engine, geometry, *parts)
        remote = RemoteStation(self.ground_station, radio, self.engine, self.truth, self.progress)
        self.devices["remote_desk"] = self.remote_station = remote
        self._timeline.alarms.append(Alarm(remote.next_exchange, remote.exchange))
        if self.power:
            self.power.has_link = lambda: not radio.link.outage
        return RadioMonitor(radio.reading)

    @property
    def lamps(self) -> dict[str, MountedDevice]:
        return {name: mount for name, _, mount in self._lamps}

    def lit_lamps(self, view: SceneView) -> list[Light]:
        levels = [(*one, one[2].parameters(view)["level"]) for one in self._lamps]
        levels = [one for one in levels if not self.outages.is_off(one[0], view.cutoff)]
        return [lamp.light(self.prefix + name, mount.pose(view), level) for name, lamp, mount, level in levels if level]

    def _act(self, action: str, data: Any) -> None:
        self._timeline.act(self.prefix + action, data)

    def _start_driving(self, scenario: Scenario) -> None:
        drive, tasks = self.member.drive, self._timeline.tasks
        # Following the route costs a return to Python, so it is done only while there are waypoints to pass.
        tasks.append(PeriodicTask(PERIOD, self.progress.update, lambda: self.progress.waypoints_left, at_rest=False))
        if drive.mode == "waypoints":
            driver = self.driver = self.kind.make_driver(drive, self.onboard, self.truth)
            # The route's progress is judged at each place where the driver may decide to turn for the next waypoint.
            tasks += [
                PeriodicTask(driver.period, job, lambda: self.driver and self.is_awake)
                for job in (self.progress.update, driver.update)
            ]
        elif drive.mode == "autonomous":
            from grouser.autonomy.itinerary import CHECK_PERIOD
            from grouser.autonomy.pilot import Pilot

            rover = Rover(self.backend)
            self.pilot = Pilot(rover, self.swaps.for_pilot(rover, self.name, scenario))
            for period, dozing in ((self.pilot.period, False), (CHECK_PERIOD, True)):
                tasks.append(PeriodicTask(period, self.pilot.update, functools.partial(self._is_piloted, dozing)))
        elif drive.mode == "constant":
            try:
                self.is_parked = not self.kind.start_constant_drive(drive, self.onboard)
            except InputError as error:
                raise InputError(f"{scenario.name}: {self.member.drive_key}.crab_deg: {error}") from None
        else:
            self.is_parked = not drive.controller

    def _is_piloted(self, dozing: bool) -> bool:
        pilot = self.pilot
        return bool(pilot and self.is_awake and dozing == (pilot.is_dozing and not self.ground_station.has_orders))

    def stop_own_driver(self) -> None:
        """Switch off the scenario's test driver or pilot."""
        self.driver = self.pilot = None

    @property
    def states(self) -> dict[str, dict[str, Any]]:
        """The dicts of JSON values that are saved and restored, by their names in a saved state."""
        states = {name: device.state for name, device in self.devices.items() if device.state}
        states |= {"last_read": self.onboard.last_read} | ({"waypoints": self.driver.state} if self.driver else {})
        return {self.prefix + name: state for name, state in states.items()}
