"""The odometry rig: the localiser runs while a test driver takes the rover round a loop or up a slope.

The driver never pauses on the way, so the filter gets none of the standstills that a pilot's stops give it.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from grouser.autonomy.limits import Limits
from grouser.autonomy.localisation.odometry import InertialOdometry
from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.sensors.timing import generator
from grouser.simulation.drive import DriveSettings
from grouser.simulation.scenario import Scenario
from grouser.simulation.simulation import Simulation
from grouser.simulation.waypoints import WaypointDriver
from grouser.studies.result_table import Column, ResultTable
from grouser.studies.rigs.rover import RoverRig, mean_over_wheels
from grouser.support.errors import InputError
from grouser.support.settings import Settings, validate
from grouser.world.terrain.settings import TerrainSettings

_CYCLE = 0.2  # s
_REST = 3.0  # s before the start
_VIEW_SPACING, _VIEW_TURN = 16, math.radians(25)  # cells driven or angle turned between views
_WHEEL_SPACING = 1.25  # a view is also taken once the wheels have rolled this many times that spacing
_SLOWEST = 0.1  # of the commanded speed, below which the run is given up
_ERRORS = ("wheels", "blind", "odometry", "closed")


class OdometryTest(Settings):
    course: Literal["loop", "slope"] = "loop"
    length: Annotated[float, Field(ge=1, le=2000)] | None = None  # 60 m round a loop, and 10 m up a slope
    slope_deg: Annotated[float, Field(ge=0, le=40)] = 15.0
    runs: Annotated[int, Field(ge=1, le=1000)] = 1


@dataclass(frozen=True)
class OdometryResult:
    title: str
    rows: list[dict[str, Any]]

    def table(self) -> ResultTable:
        columns = [Column("seed"), Column("sun_azimuth_deg", "°", 0), Column("sun_elevation_deg", "°", 0)]
        columns += [Column("finished"), Column("distance", "m", 1), Column("slip"), Column("matched", decimals=2)]
        columns += [Column("loops"), *(Column(f"{name}_error", "m") for name in _ERRORS)]
        return ResultTable(self.title, columns, self.rows, "sun_elevation_deg", ["odometry_error", "closed_error"])

    def summary(self) -> dict[str, Any]:
        ratios = {
            "error_per_distance": [row["odometry_error"] / max(row["distance"], 1e-9) for row in self.rows],
            "error_per_wheels": [row["odometry_error"] / max(row["wheels_error"], 1e-9) for row in self.rows],
            "closed_per_open": [row["closed_error"] / max(row["odometry_error"], 1e-9) for row in self.rows],
        }
        spread = {key: {"median": float(np.median(values)), "worst": max(values)} for key, values in ratios.items()}
        return {"runs": self.rows, **spread}

    def findings(self) -> list[str]:
        labels = {"error_per_distance": "Odometry's error", "error_per_wheels": "Odometry's error"}
        labels |= {"closed_per_open": "The error with loops closed"} if any(row["loops"] for row in self.rows) else {}
        summary, wholes = self.summary(), ("the distance", "that of the wheels", "odometry's")
        return [
            "{} is {median:.2%} of {} at the median, and {worst:.2%} at worst.".format(label, whole, **summary[key])
            for (key, label), whole in zip(labels.items(), wholes, strict=False)
        ]


def run_odometry(rig: RoverRig, test: OdometryTest) -> OdometryResult:
    """Run k has the scenario's seed + k, and a Sun drawn from that seed unless the scenario gives one."""
    course = f"up {test.slope_deg:g}°" if test.course == "slope" else "round a square"
    rows = [_run(rig, test, rig.scenario.seed + index) for index in range(test.runs)]
    return OdometryResult(f"{rig.title}, {course}: errors in the last position", rows)


def _scenario(rig: RoverRig, test: OdometryTest, seed: int) -> Scenario:
    """The rig's scenario for one seed, on ground with no obstacle that would stop a driver without perception."""
    radius, world = rig.radius, rig.scenario.world
    terrain: dict[str, Any] = {"roughness": 0.01, "ruts": rig.scenario.terrain.ruts}
    terrain["rocks"] = {"coverage": 0.03, "min_diameter": max(radius / 5, 0.01), "max_diameter": max(radius, 0.02)}
    if test.course == "slope":
        terrain |= {"source": "flat", "slope_deg": test.slope_deg}
    else:
        terrain |= {"source": "generated", "craters": {"min_diameter": 0.5, "max_diameter": 1.5}}
    if not (world.sun or world.time):
        azimuth, elevation = generator(seed, "odometry rig").uniform((0, 10), (360, 60)).tolist()
        sun = {"azimuth_deg": azimuth, "elevation_deg": elevation}
        world = validate(type(world), world.model_dump(exclude_unset=True) | {"sun": sun}, "world")
    rover = rig.scenario.rover.model_copy(update={"position": (0.0, 0.0), "heading_deg": 0.0})
    changes = {"seed": seed, "world": world, "terrain": validate(TerrainSettings, terrain, "terrain"), "rover": rover}
    return rig.scenario.alone().model_copy(update=changes | {"drive": DriveSettings(mode="external"), "fetch": None})


def _route(test: OdometryTest) -> tuple[list[tuple[float, float]], float]:
    """The waypoints, and their length. A loop starts and ends in the middle of a side."""
    if test.course == "slope":
        return [(test.length or 10.0, 0.0)], test.length or 10.0
    half = (test.length or 60.0) / 8
    return [(half, 0.0), (half, 2 * half), (-half, 2 * half), (-half, 0.0), (0.0, 0.0)], 8 * half


class _Estimators:
    """Feeds sensor data, as a pilot would, to the localiser and to a second odometry that gets no pictures."""

    def __init__(self, simulation: Simulation) -> None:
        self._rover = rover = simulation.rover
        limits = Limits.of(rover.description, rover.gravity)
        self._cameras, self._spacing = CameraRig(rover, limits.height), _VIEW_SPACING * limits.cell
        if not self._cameras.hazard:
            raise InputError(f"rover {rover.description.name} has no stereo pair that faces forward; add one")
        self._rig = self._cameras.hazard
        self._cameras.aim(self._rig.names[0], 0.0, min(self._rig.fov[1] / 2, math.radians(40)))
        self.slam = Slam(rover.description, rover.start_pose, rover.gravity, limits.cell)
        self.blind = InertialOdometry(rover.description, rover.start_pose, rover.gravity, limits.cell)
        self._last, self._last_by_wheels = np.zeros((4, 4)), np.zeros(3)

    def cycle(self, look: bool = False) -> None:
        rover = self._rover
        rover.sleep(_CYCLE)
        imu, joints = rover.imu.read_all(), rover.joints.read()
        self.slam.advance(imu, joints)
        self.blind.advance(imu, joints)
        X_WB, last = self.slam.pose, self._last
        turned = float(X_WB[:3, 0] @ last[:3, 0]) < math.cos(_VIEW_TURN)
        due = look or turned or math.dist(X_WB[:3, 3], last[:3, 3]) > self._spacing
        by_wheels = self.slam.state.odometry.wheels_alone
        due = due or math.dist(by_wheels, self._last_by_wheels) > _WHEEL_SPACING * self._spacing
        if due and rover.time > _REST - 2 * _CYCLE and (frames := self._cameras.read_pair(self._rig)):
            self.slam.see(self._cameras.match(self._rig, frames, joints.position))
            self._last, self._last_by_wheels = X_WB, by_wheels


def _run(rig: RoverRig, test: OdometryTest, seed: int) -> dict[str, Any]:
    simulation, (route, length) = Simulation(_scenario(rig, test, seed)), _route(test)
    estimators, truth, slips = _Estimators(simulation), simulation.truth, [0.0]
    driver = WaypointDriver(DriveSettings(waypoints=tuple(route), speed=rig.speed), simulation.rover, truth)
    while not (driver.arrived or simulation.outcome) and simulation.time < 60 + length / (_SLOWEST * rig.speed):
        if simulation.time > _REST:
            driver.update()
            slips.append(mean_over_wheels(simulation, "slip"))
        estimators.cycle()
    # A pilot looks where it stops. Without that, the result would depend on the time since the last picture.
    estimators.cycle(look=True)
    rig.keep_notes(simulation, f"With seed {seed}")
    slam, travel, (sun_x, sun_y, up) = estimators.slam, estimators.slam.state.odometry, simulation.rover.sun
    estimates = (travel.wheels_alone, estimators.blind.pose[:3, 3], slam.odometry.pose[:3, 3], slam.pose[:3, 3])
    return {
        "seed": seed,
        "sun_azimuth_deg": (math.degrees(math.atan2(sun_x, sun_y)) - simulation.scene.ground.north_deg) % 360,
        "sun_elevation_deg": math.degrees(math.asin(up)),
        "finished": driver.arrived,
        "distance": simulation.scene.first.engine.totals.distance,
        "slip": float(np.mean(slips)),
        "matched": travel.matched / max(travel.views - 1, 1),
        "loops": len(slam.state.graph.loops),
        **{f"{name}_error": math.dist(at, truth.position) for name, at in zip(_ERRORS, estimates, strict=True)},
    }
