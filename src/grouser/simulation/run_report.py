"""Gathers from a scene what its run's report shows, and writes each pilot's trajectories and map."""

import contextlib
from typing import Any

from grouser.records.charts import Footprint
from grouser.records.conduct import ordered_goals
from grouser.records.folder import RunFolder
from grouser.records.history import History, Row
from grouser.records.localisation import write_localisation
from grouser.records.page import ReportImage, as_jpeg
from grouser.records.pilot_charts import pilot_pictures
from grouser.records.plan_chart import plan_picture
from grouser.records.report import RoverReport, write_report
from grouser.records.telemetry import read_telemetry
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.support.errors import GrouserError
from grouser.world.ground import Ground


def write_run_report(scene: Scene, folder: RunFolder, summary: dict[str, Any]) -> None:
    scenario = scene.scenario
    chase = scenario.report.picture and summary["outcome"] not in ("diverged", "interrupted")
    rovers = [_rover_report(rover, scene.ground, folder, chase) for rover in scene.rovers.values()]
    events, decisions = _conduct(summary["id"]) if scene.is_guided else ([], [])
    for index, rover in enumerate(rovers):
        if goals := ordered_goals(events, rover.name):
            rovers[index] = rover = rover._replace(route=list(dict.fromkeys(goal for _, goal in goals)))
        if (oracle := scene.oracles.get(rover.name)) and (route := oracle.verdict.route):
            rovers[index] = rover._replace(oracle_route=route.points.tolist())
    starts = {name: one.scattered(scenario.seed, name).position for name, one in scenario.objects.items()}
    starts |= {name: tuple(foot) for name, foot in (scene.first.task.origins if scene.first.task else {}).items()}
    objects = [
        Footprint(name, index, starts.get(name), summary["objects"][name]["final_position"])
        for name, (index, _) in scene.objects.named.items()
    ]
    places = scene.requirements.places()
    write_report(folder, scenario.name, summary, scene.ground, rovers, objects, places, events, decisions)


def _conduct(run: int | None) -> tuple[list[Row], list[Row]]:
    """The run's events and decisions. If the database has failed, the summary's notes say so."""
    with contextlib.suppress(GrouserError), History() as history:
        if run:
            return history.events(run), history.decisions(run)
    return [], []


def _rover_report(rover: RoverEntity, ground: Ground, folder: RunFolder, chase: bool) -> RoverReport:
    drive, station, suffix = rover.member.drive, rover.ground_station, None if rover.is_first else rover.name
    pictures = []
    if chase:
        caption = "From a chase camera, where the run ended."
        pictures.append(ReportImage("The rover", caption, as_jpeg(rover.cameras.chase())))
    believed = [row[1:3] for row in station.track]
    pictures += pilot_pictures(station.first_plan, station.plan, believed, station.snapshots, ground.north_deg)
    mission, items = rover.onboard.mission, rover.task.origins if rover.task else None
    if mission.orbital_map and (plans := station.forecasts):
        pictures.append(plan_picture(mission, plans, read_telemetry(folder.telemetry_of(suffix)), ground.north_deg))
    pictures += write_localisation(
        folder, suffix, station.track, station.charts, ground, mission.fetch or mission.deploy, items
    )
    columns = [column for device in rover.devices.values() for column in device.columns]
    route = drive.route if drive.destination else ()
    return RoverReport(rover.name, rover.kind.description, folder.telemetry_of(suffix), route, columns, pictures)
