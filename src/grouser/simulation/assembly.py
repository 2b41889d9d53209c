"""Builds a scenario's ground, and finds the kind of each of its rovers."""

from collections.abc import Mapping, Sequence

from grouser.rovers.arms import working_arm
from grouser.rovers.description import RoverDescription
from grouser.rovers.kinds import check_start
from grouser.rovers.load import load_rover
from grouser.sensors.kinds.base import BuiltInDevice
from grouser.sensors.plugin import Device, load_device
from grouser.sensors.timing import Schedule
from grouser.simulation.housekeeping import PERIOD
from grouser.simulation.item_layout import add_ideal_items
from grouser.simulation.kind import KindFactory, RoverKind
from grouser.simulation.map_edges import check_on_map
from grouser.simulation.names import check_names, check_spelling
from grouser.simulation.scenario import FleetMember, Scenario
from grouser.simulation.tumbleweed.kind import TumbleweedKind
from grouser.simulation.wheeled import WheeledKind
from grouser.support.errors import InputError
from grouser.support.settings import fold_key
from grouser.world.ground import Ground

_KINDS: dict[str, KindFactory] = {"wheeled": WheeledKind, "tumbleweed": TumbleweedKind}


def kind_of(description: RoverDescription) -> RoverKind:
    return _KINDS[description.kind](description)


def load_kinds(scenario: Scenario) -> list[RoverKind]:
    """The kind of each rover in the scenario's fleet, in its order."""
    kinds = []
    for member in scenario.fleet.values():
        try:
            description = load_rover(member.rover)
        except InputError as error:
            # A fault in an arm, a gripper or a carrier may be in the scenario's own table, so that is named too.
            if not (member.rover.arms or member.rover.devices or member.rover.carrier):
                raise
            raise InputError(f"{scenario.name}: {member.key}: {error}") from None
        check_start(description, member.rover, f"{scenario.name}: {member.key}")
        kinds.append(kind_of(description))
    return kinds


def start_discs(scenario: Scenario, kinds: list[RoverKind]) -> list[tuple[float, ...]]:
    """The x, y and reach of each rover at the start."""
    return [(*member.rover.position, kind.reach) for member, kind in zip(scenario.fleet.values(), kinds, strict=False)]


def make_ground(scenario: Scenario, kinds: list[RoverKind], clearings: Sequence[tuple[float, ...]] = ()) -> Ground:
    """Seeded rocks keep clear of the places where the rovers start, and of further discs (x, y, radius)."""
    discs = [*start_discs(scenario, kinds), *clearings]
    ground = Ground(scenario.world, scenario.terrain, scenario.seed, discs, [kind.ruts for kind in kinds])
    for member in scenario.fleet.values():
        _check_places(scenario.name, member, ground)
    if scenario.fetch:
        if not kinds[0].description.wheels:
            raise InputError(f"{scenario.name}: fetch: is for rovers with wheels; remove the table")
        if not working_arm(kinds[0].description):
            add_ideal_items(scenario, ground)
    return ground


class Assembler:
    """Where a scene gets its costly parts. A subclass may hand out the same ones again."""

    def load_kinds(self, scenario: Scenario) -> list[RoverKind]:
        return load_kinds(scenario)

    def make_ground(self, scenario: Scenario, kinds: list[RoverKind], clearings: Sequence[tuple[float, ...]]) -> Ground:
        return make_ground(scenario, kinds, clearings)


def _check_places(origin: str, member: FleetMember, ground: Ground) -> None:
    drive = member.drive.located(ground, f"{origin}: {member.drive_key}")
    places = {f"{member.key}.position": member.rover.position}
    if drive.destination:
        places |= {
            f"{member.drive_key}.waypoints[{index}]": point
            for index, point in enumerate(drive.route[: len(drive.waypoints)])
        }
    if drive.goal and drive.destination:
        places[f"{member.drive_key}.goal"] = drive.destination
    for key, (x, y) in places.items():
        check_on_map(ground, x, y, f"{origin}: {key}", ", measured from the terrain's centre")


def load_devices(origin: str, member: FleetMember, description: RoverDescription, ground: Ground) -> dict[str, Device]:
    """The devices of a rover's `devices` tables. Assumptions, and devices that are left out, go in `ground.notes`."""
    keys = {name: f"{member.key}.devices.{name}" for name in description.devices}
    built_in = dict.fromkeys(("imu", "encoders", "depth", *description.cameras), "a built-in device or a camera")
    built_in |= {"power": "the battery's monitor"} if description.power else {}
    try:
        for name, key in keys.items():
            taken = [(other, place) for other, place in built_in.items() if fold_key(other) == fold_key(name)]
            check_names([*taken[:1], (check_spelling(name), key)])
        check_names(keys.items())
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None
    devices = {}
    for name, table in description.devices.items():
        device = load_device(table, f"{origin}: {keys[name]}")
        if device.settings.enabled and _can_work(device, description, ground, origin, keys[name]):
            devices[name] = device
    return devices


def _can_work(device: Device, description: RoverDescription, ground: Ground, origin: str, key: str) -> bool:
    if not isinstance(device, BuiltInDevice):
        return True
    if refusal := device.refusal(ground, description):
        if not device.settings.optional:
            raise InputError(f"{origin}: {key}: {refusal}")
        ground.notes.append(f"{key} is left out: {refusal}")
    elif device.needs_location and not ground.location_deg:
        ground.notes.append(f"{key} takes the origin to be at 0° N, 0° E (keys: world.latitude_deg, longitude_deg)")
    return not refusal


def sensor_memory(member: FleetMember, description: RoverDescription, devices: Mapping[str, Device]) -> float:
    """How many seconds into the past a rover's sensors can reach."""
    sensors, cameras = member.sensors, description.cameras.values()
    lookback = max((camera.lookback for camera in cameras), default=0.0)
    timings = [(one.rate, one.delay) for one in (sensors.imu, sensors.encoders)]
    timings += [(camera.rate, camera.delay + lookback) for camera in cameras]
    timings += [(sensors.depth.rate or camera.rate, camera.delay + lookback) for camera in cameras]
    timings += [(device.settings.rate, device.settings.delay) for device in devices.values()]
    memory = max(Schedule(*timing).memory for timing in timings) + sensors.depth.delay
    return max(memory, PERIOD) if description.power else memory  # the motors' heat is summed over a whole period
