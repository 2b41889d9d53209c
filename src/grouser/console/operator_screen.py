"""An operator's screen. All that it shows of the rover comes from the `OperatorView`, and so obeys the radio link."""

import itertools
from typing import Any

from grouser.console.descriptions import describe_setup, describe_streams
from grouser.console.landscape import Landscape, chart_mesh
from grouser.console.rover_states import RoverState, believed_state, plotted
from grouser.console.screen import Screen
from grouser.console.telemetry_buffer import TelemetryBuffer
from grouser.links.radio_settings import FIGURES
from grouser.operations.commands import Hold
from grouser.operations.guidance import Guidance
from grouser.operations.guided_rover import GuidedRover
from grouser.operations.pick_orders import loose_objects
from grouser.operations.view import OperatorView
from grouser.rovers.kinds import rover_radius
from grouser.simulation.scene_poses import RoverPose, ScenePoses
from grouser.support.arrays import Floats
from grouser.world.ground import Ground

_LISTED_COMMANDS = 6
_OUTLOOK_STEP = 300.0  # s after which the outlook is made again


class OperatorScreen(Screen):
    def __init__(self, guidance: Guidance, run_id: str) -> None:
        self.guidance, self._guided, scene = guidance, guidance.guided, guidance.session.scene
        entity, previews, ground = self._guided.entity, self._guided.previews, self._ground()
        rovers = {name: rover.kind.description for name, rover in ({entity.name: entity} | scene.rovers).items()}
        landscape = Landscape(ground, ground.obstacles.clearings, entity.onboard)
        super().__init__(landscape, rovers, previews.cameras + previews.lidars)
        self._rates = {name: {"rate": one.schedule.rate} for name, one in entity.backend.streams.items()}
        self._buffer = TelemetryBuffer(0.15 * rover_radius(guidance.description))
        self._shown: OperatorView | None = None
        self._joints: dict[str, float] = {}
        self._loose: dict[int | None, str] = {}
        self._outlook_key: object = None
        setup = describe_setup(self, scene.scenario.name, "guided", run_id) | {
            "piloted": self._guided.piloted,
            "run": guidance.session.run.journal.run,
            "guided": guidance.rovers,
            "lidars": previews.lidars,
            "sun_moves": scene.scenario.world.time is not None,
            "map_resolution": guidance.session.map.resolution,
        }
        self.topics.publish("setup", setup | self._own_setup())

    # The instructor's screen overrides these.

    def _ground(self) -> Ground:
        return self.guidance.session.map.ground

    def _own_setup(self) -> dict[str, Any]:
        return {"seat": "operator", "shows": "estimate" if self._guided.piloted else "delayed truth"}

    def _plots(self) -> tuple[str, ...]:
        if not self.guidance.description.wheels:
            return "speed", "height"
        return ("slip",) * self._guided.piloted + ("torque", "speed", "attitude")

    def _rover(self) -> RoverState:
        wheels = [wheel.name for wheel in self.guidance.description.wheels]
        state = believed_state(self.guidance.view, wheels, self._joints)
        self._joints = state["joints"]
        return state

    def _surroundings(self) -> ScenePoses:
        """Each guided rover is where its own telemetry puts it."""
        sighted, rovers = self.guidance.view.sighted, self.guidance.session.rovers
        poses = {name: one.traffic.view.pose for name, one in rovers.items() if name != self.name}
        reported = {
            name: RoverPose(list(pose.position), list(pose.orientation), pose.heading, pose.joints)
            for name, pose in poses.items()
        }
        return ScenePoses(sighted.rovers | reported, sighted.objects, sighted.soil)

    def _sun(self) -> Floats:
        return self._guided.known_sun.direction(self.guidance.view.telemetry.time)

    def _events(self) -> list[dict[str, Any]]:
        return list(self.guidance.events)

    def _publish_sensors(self) -> dict[str, float]:
        """Publish the map, the pictures and the scans. Returns the time of each camera's picture."""
        view, shown = self.guidance.view, self._shown
        if not shown or view.chart is not shown.chart:
            self.landscape.lay_over(view.chart)
            self.topics.publish("mapped", view.chart and view.chart.time)
        for name, picture in view.pictures.items():
            self.topics.publish(f"picture/{name}", picture.jpeg)
        for name, scan in view.scans.items() if not shown or view.scans is not shown.scans else ():
            self.topics.publish(f"scan/{name}", scan.points.astype("<f8").tobytes())
        return {name: picture.time for name, picture in view.pictures.items()}

    # Publishing.

    def follow(self) -> RoverState:
        """Add to the plots and the track, which go on while nobody looks."""
        rover = self._rover()
        self._buffer.add(rover["time"], rover["position"], plotted(rover, self._plots()))
        return rover

    def publish(self, shared: dict[str, Any], full: bool) -> None:
        """`shared` has the keys of "now" that are the same on every screen."""
        guidance, view, shown, rover = self.guidance, self.guidance.view, self._shown, self.follow()
        self.topics.publish("now", shared | self._now(rover) | {"picture_times": self._publish_sensors()})
        self.entities.publish_from(self._surroundings(), self._guided.executive.poses)
        if not shown or view.plan is not shown.plan:
            self.topics.publish("plan", view.plan and view.plan.as_json())
        if not shown or view.request is not shown.request:
            self.topics.publish("request", view.request and view.request.as_json() | self._advice())
        if not shown or view.resolution is not shown.resolution:
            self.topics.publish("resolution", view.resolution and view.resolution.as_json())
        if not shown or view.chart is not shown.chart:
            self.topics.publish("chart", view.chart and chart_mesh(view.chart))
        self._shown = view
        if full:
            self._publish_slow_topics(rover)
            if self._guided.piloted and any(arm.gripper for arm in guidance.description.arms.values()):
                self._loose |= loose_objects(self._guided)  # a removed object stays until telemetry shows that
                known = view.sighted.objects[:, 0].tolist()
                self.topics.publish("loose", [name for number, name in self._loose.items() if number in known])

    def _publish_slow_topics(self, rover: RoverState) -> None:
        guidance, readouts = self.guidance, self.guidance.view.telemetry.readouts
        self._buffer.publish_to(self.topics)
        self.topics.publish("log", self._events())
        self.topics.publish("light", self.landscape.light(self._sun(), rover["position"]))
        self.topics.publish("streams", {"streams": describe_streams(self.landscape.rover, self._rates, readouts)})
        self.topics.publish("fleet", [_summary(guidance.session.rovers[name]) for name in guidance.rovers])
        place = [round(at) for at in guidance.view.pose.position[:2]]
        key = guidance.time // _OUTLOOK_STEP, place, guidance.view.telemetry.sun
        if key != self._outlook_key and (self._guided.entity.power or self._guided.entity.radio):
            self._outlook_key = key
            self.topics.publish("outlook", guidance.outlook()._asdict())

    def publish_settings(self, is_locked: bool) -> None:
        guidance = self.guidance
        checkpoints = [{"id": one.id, "name": one.name, "time": one.time} for one in guidance.checkpoints]
        settings = {"adjustable": guidance.adjustable, "radio": guidance.radio.model_dump(include=set(FIGURES))}
        self.topics.publish("settings", None if is_locked else settings | {"checkpoints": checkpoints})

    def _advice(self) -> dict[str, Any]:
        advice: dict[str, Any] = {"orbital": self.guidance.seen_from_orbit()}
        with self.guidance.session.run.journal.tolerant():
            advice["similar"] = self.guidance.similar_cases()
        return advice

    def _now(self, rover: RoverState) -> dict[str, Any]:
        guidance, traffic, view = self.guidance, self._guided.traffic, self.guidance.view
        status, link = view.telemetry.status, guidance.heard_link
        holds = [sent.command.angles for _, sent in traffic.pending if isinstance(sent.command, Hold)]
        return {
            "time": guidance.time,
            "mode": guidance.mode,
            "goal": guidance.goal or (status and status.goal),
            "rover": rover,
            "ghost": guidance.estimated_ghost._asdict() if link.delay else None,
            "link": link._asdict() | {"waiting": len(traffic.pending)},
            "in_flight": self._in_flight() if link.delay or not link.contact else [],
            "ordered_angles": {name: angle for angles in holds for name, angle in angles.items()},
            "routes_are_current": bool(view.plan and traffic.is_current(view.plan)),
            "picked": traffic.picked[1]
            if view.plan and traffic.picked and traffic.picked[0] == view.plan.destination
            else None,
        }

    def _in_flight(self) -> list[dict[str, Any]]:
        """The newest commands in flight. Consecutive ones with the same first word are shown as the last of them."""
        runs = [list(run) for _, run in itertools.groupby(self.guidance.in_flight, lambda one: one.text.split()[0])]
        return [run[-1]._asdict() | {"count": len(run)} for run in runs[-_LISTED_COMMANDS:]]


def _summary(rover: GuidedRover) -> dict[str, Any]:
    view = rover.traffic.view
    activity = "manual" if view.telemetry.mode == "manual" and not view.telemetry.outcome else view.activity
    has_contact = not rover.traffic.heard_outage(rover.time)
    return {"name": rover.name, "activity": "asking" if view.request else activity if has_contact else "no signal"}
