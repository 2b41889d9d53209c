"""The notes of a run's summary: what was assumed, which keys had no effect, and where a model left its range."""

from grouser.rovers.arms import working_arm
from grouser.rovers.steering import Steering
from grouser.simulation.drive import DriveSettings
from grouser.simulation.fetch_settings import FetchSettings
from grouser.simulation.link.pictures import frame_notes
from grouser.simulation.link.results import link_notes, radio_notes
from grouser.simulation.oracle.results import oracle_notes
from grouser.simulation.plan_results import plan_notes
from grouser.simulation.power.results import power_notes
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.simulation.sun_notes import sun_notes

#: The `[drive]` keys that only some modes use, with those modes.
_MODES_THAT_USE = {
    "controller": ("external",),
    "goal": ("waypoints", "autonomous", "external"),
    "waypoints": ("waypoints", "autonomous", "external"),
    "stays": ("autonomous", "external"),
    "orbital_map": ("autonomous", "external"),
    "slow_on_slopes": ("autonomous", "external"),
    "turn_rate_deg": ("constant",),
    "crab_deg": ("constant",),
    "skid": ("constant", "waypoints"),
}


def run_notes(scene: Scene) -> list[str]:
    """All the notes, up to the present time. With several rovers, each one's notes begin with its name."""
    notes = [*scene.notes, *scene.ground.notes, *scene.objects.notes, *_world_notes(scene), *sun_notes(scene)]
    notes += [*scene.requirements.notes, *scene.faults.notes, *_fetch_notes(scene), *_mission_notes(scene)]
    notes += link_notes(scene.scenario, scene.sun, scene.ground.planet.name, scene.is_guided)
    notes += frame_notes(scene.scenario, scene.first.cameras.calibrations)
    for name, rover in scene.rovers.items():
        own = _rover_notes(rover) + oracle_notes(scene.oracles.get(name), rover)
        notes += [f"{name}: {note}" if len(scene.rovers) > 1 else note for note in own]
    return notes


def _world_notes(scene: Scene) -> list[str]:
    world, planet, notes = scene.scenario.world, scene.ground.planet.name, []
    if world.sun and world.time:
        notes.append("world.sun is not used, because world.time places the Sun; remove one of them")
    if (
        world.latitude_deg is not None
        and not (world.time or scene.ground.horizon)
        and not any(one.needs_location for one in scene.rovers.values())
    ):
        notes.append("world.latitude_deg and world.longitude_deg are not used, because world.time is not given")
    descriptions = [rover.kind.description for rover in scene.rovers.values()]
    if (
        planet != "moon"
        and world.has_default_soil
        and any(one.wheels and one.contact != "rigid" for one in descriptions)
    ):
        notes.append(f"No soil is named, so {planet.title()} gets lunar regolith (keys: world.soil, rover.contact)")
    return notes


def _fetch_notes(scene: Scene) -> list[str]:
    if not (fetch := scene.scenario.fetch):
        return []
    if working_arm(scene.first.kind.description):
        given = fetch.reach != FetchSettings().reach
        return ["fetch.reach is not used, because the rover has an arm with a gripper, whose own reach counts"] * given
    given = any(item.mass for item in fetch.items)
    notes = [
        "fetch.items.mass is not used, because the rover has no gripper, and its ideal arm feels no weight"
    ] * given
    if scene.first.kind.description.arms:
        notes.append('[fetch] uses the ideal arm, because the rover\'s own has no device with kind = "gripper"')
    return notes


def _mission_notes(scene: Scene) -> list[str]:
    """What is likely to keep a `[fetch]` or `[deploy]` mission from being done."""
    rover, notes = scene.first, list[str]()
    if not rover.task:
        return notes
    table, mode = "deploy" if scene.scenario.deploy else "fetch", rover.member.drive.mode
    if mode in ("constant", "waypoints"):
        wanted = '"autonomous" or "external"'
        notes.append(f'Nobody works on [{table}], because {rover.member.drive_key}.mode is "{mode}" and not {wanted}')
    return [*notes, *rover.task_notes]


def _rover_notes(rover: RoverEntity) -> list[str]:
    drive, description = rover.member.drive, rover.kind.description
    notes = list(description.assumptions)
    for key, modes in _MODES_THAT_USE.items():
        # A stored scenario has every default filled in, so only another value shows that the user set the key.
        is_set = bool(getattr(drive, key)) != bool(DriveSettings.model_fields[key].default)
        if is_set and drive.mode not in modes:
            wanted = " or ".join(f'"{mode}"' for mode in modes)
            unused = "run" if key == "controller" else "used"
            notes.append(f'drive.{key} is not {unused}, because drive.mode is "{drive.mode}" and not {wanted}')
    top_speed = Steering(description).top_speed
    if description.wheels and drive.mode in ("constant", "waypoints") and abs(drive.speed) > 1.001 * top_speed:
        notes.append(f"drive.speed is held to {top_speed:.3g} m/s; rover.motors.wheel.max_speed raises that")
    notes += power_notes(rover.power, rover.engine.ground.planet.name) if rover.power else []
    notes += radio_notes(rover.radio) if rover.radio else []
    notes += [f"The pilot reports that {finding}" for finding in rover.ground_station.findings]
    return notes + rover.swaps.notes() + plan_notes(rover) + rover.engine.validity_notes()
