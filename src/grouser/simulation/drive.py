"""The scenario's `[drive]` table: who commands the rover."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from grouser.interface.messages import CRUISING_SPEED, RESERVE, Mission
from grouser.rovers.power.settings import Share
from grouser.support.settings import Point, Settings, fold_key, source_and_name
from grouser.world.geodesy import GeodeticPoint, Place, locate
from grouser.world.ground import Ground

PARTS = ("planner", "localiser", "follower", "map")  # of the pilot, which a scenario can swap
MAX_PLANNED = 32  # waypoints, with an orbital map


class OrbitalMapSettings(Settings):
    """A coarse elevation map, without rocks or objects, for planning routes and waits for sunlight."""

    resolution: Annotated[float, Field(ge=0.1, le=1e4)] | None = None
    """Cell size in m. A map may have 100,000 cells. Default: 5; finer on small sites, and coarser to stay within 40,000
    cells.
    """
    margin: Annotated[float, Field(ge=0, le=1e6)] | None = None
    """Map margin in m around the start, waypoints, goal and tasks. Plans stay inside it. Default: 0.3 × their span, at
    least 30.
    """


class DriveSettings(Settings):
    """What drives the rover, and where to. The keys from `planner` to `earth_in_sight` configure the bundled autonomy;
    a controller can read the mission from `rover.mission`. Code named here runs with your permissions.
    """

    mode: Literal["constant", "waypoints", "autonomous", "external"] = "constant"
    """`constant` holds one command. `waypoints` follows the route using the true pose, blind to obstacles. `autonomous`
    runs the bundled autonomy. `external` leaves driving to your code. If omitted, `controller` implies `external`;
    `planner`, `localiser`, `follower` or `map` implies `autonomous`; and a route implies `waypoints`.
    """
    speed: Annotated[float, Field(ge=-100, le=100)] = 0.05
    """Forward speed in m/s, limited by the motors. Only `constant` mode can reverse. Default: 0.05; 0.25 in
    `autonomous` and `external` modes.
    """
    turn_rate_deg: Annotated[float, Field(ge=-720, le=720)] = 0.0
    """Left turn rate in degrees per second, in `constant` mode."""
    crab_deg: Annotated[float, Field(ge=-180, le=180)] = 0.0
    """Direction of travel to the left of the heading, in `constant` mode. Every wheel must steer."""
    skid: bool = False
    """Turn by skid steering, in `constant` and `waypoints` modes. Rovers without steering always do."""
    waypoints: Annotated[tuple[Place, ...], Field(max_length=10_000)] = ()
    """Points to pass in order, each `[x, y]` in m or a latitude and longitude."""
    goal: Place | None = None
    """The destination, as `[x, y]` in m or a latitude and longitude. Default: the last waypoint."""
    tolerance: Annotated[float, Field(ge=0.01, le=1000)] = 1.0
    """True distance in m within which a waypoint or the goal counts as reached."""
    stuck_after: Annotated[float, Field(ge=1, le=1e9)] | None = None
    """Time in s with under 5 % of the commanded progress before the rover is `stuck`. Raise it to allow recovery
    manoeuvres. Default: 30.
    """
    slow_on_slopes: bool = True
    """Let the bundled autonomy slow down on slopes, to a third of `speed` at its slope limit."""
    controller: str | None = None
    """Your function of a `Rover`, as `FILE.py:FUNCTION` or `MODULE:FUNCTION`, for `external` mode."""
    planner: str | None = None
    """Your `plan(map, pose, goal)`, which returns a route. Name it like `controller`. Default: `"bundled"`."""
    localiser: str | None = None
    """Your `localise(pose, sensors)`, which returns a pose; or `"truth"` for the true pose. Default: `"bundled"`."""
    follower: str | None = None
    """Your `follow(path, pose, speed)`, which returns a speed and a turn rate. Default: `"bundled"`."""
    map: Literal["bundled", "truth"] | None = None
    """`truth` fills the local map with the true ground and obstacles; `bundled` uses perception. Default: `"bundled"`.
    """
    stays: tuple[Annotated[float, Field(ge=0, le=1e8)], ...] | None = None
    """Time in s spent parked and awake at each waypoint before the goal, one number for each."""
    orbital_map: OrbitalMapSettings | None = None
    """Plan on an orbital map, for up to 32 waypoints. `true` takes the defaults."""
    wait_for_sun: bool | None = None
    """Let orbital plans wait for sunlight. `false` takes the quickest route at once, whatever the charge. Default:
    `true`.
    """
    reserve: Share | None = None
    """Fraction of the battery that orbital plans keep in reserve. Default: 0.2."""
    earth_in_sight: bool | None = None
    """Make orbital plans drive only while the antenna sees the Earth. It needs `wait_for_sun`. Default: `false`."""
    oracle: bool | None = None
    """Score a wheeled rover against the shortest safe route on the true ground, in any mode with a goal. Default:
    `false`.
    """

    @field_validator("orbital_map", mode="before")
    @classmethod
    def _switch(cls, table: Any) -> Any:
        return {} if table is True else None if table is False else table

    @field_validator("stays", mode="before")
    @classmethod
    def _listed(cls, stays: Any) -> Any:
        return (stays,) if isinstance(stays, int | float) else stays

    @model_validator(mode="before")
    @classmethod
    def _imply_mode(cls, table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        given = {fold_key(str(key)) for key, value in table.items() if value}
        implied = "waypoints" if {"waypoints", "goal"} & given else None
        implied = "external" if "controller" in given else "autonomous" if given & {*PARTS} else implied
        table = {**table, "mode": implied} if implied and "mode" not in given else table
        folded = {fold_key(str(key)): fold_key(str(value)) for key, value in table.items()}
        piloted = folded.get("mode") in ("autonomous", "external") and "speed" not in folded
        return {**table, "speed": CRUISING_SPEED} if piloted else table

    @field_validator("controller")
    @classmethod
    def _find_controller(cls, controller: str | None, info: ValidationInfo) -> str | None:
        if controller is None:
            return None
        source, _, function = controller.strip().rpartition(":")
        if not source or not function.isidentifier():
            raise ValueError(f'{controller!r} names no function; write it as "mine.py:drive" or "package.module:drive"')
        return source_and_name(controller, info)

    @field_validator("planner", "localiser", "follower")
    @classmethod
    def _find_part(cls, part: str | None, info: ValidationInfo) -> str | None:
        words = ("bundled", "truth") if info.field_name == "localiser" else ("bundled",)
        if part is None or fold_key(part.strip()) in words:
            return part and fold_key(part.strip())
        source, _, function = part.strip().rpartition(":")
        if not source or not function.isidentifier():
            others = " or ".join(f'"{word}"' for word in words)
            raise ValueError(f'{part!r} names no function; write "mine.py:name" or "package.module:name", or {others}')
        return source_and_name(part, info)

    @model_validator(mode="after")
    def _fit_mode(self) -> Self:
        if self.mode == "waypoints" and not (self.waypoints or self.goal):
            raise ValueError('mode = "waypoints" needs a route; add one, such as waypoints = [[5, 0], [10, 5]]')
        if self.mode == "waypoints" and self.speed <= 0:
            raise ValueError(f"following waypoints needs a speed above 0, not {self.speed:g}")
        if self.mode == "autonomous" and self.speed <= 0:
            raise ValueError(f"the pilot needs a speed above 0, not {self.speed:g}")
        on_the_way = max(len(self.waypoints) - (self.goal is None), 0)
        if self.stays and len(self.stays) != on_the_way:
            raise ValueError(
                f"stays needs a time for each waypoint before the goal, which is {on_the_way}, and has "
                f"{len(self.stays)}; give 0 for one without work"
            )
        if self.orbital_map and on_the_way > MAX_PLANNED:
            raise ValueError(
                f"a plan on orbital_map takes up to {MAX_PLANNED} waypoints, not {on_the_way}; remove some"
            )
        return self

    def handed_over(self, mode: Literal["autonomous", "external"]) -> Self:
        """The settings for another driver: the same route, without the keys that only the scenario's driver uses."""
        own = {"controller": None, "turn_rate_deg": 0.0, "crab_deg": 0.0, "skid": False}
        return self.model_copy(update={"mode": mode, **own})

    def located(self, ground: Ground, key: str) -> Self:
        """The same, with x and y for each latitude and longitude. Only then are `route` and `destination` known."""
        waypoints = tuple(locate(one, ground, f"{key}.waypoints[{index}]") for index, one in enumerate(self.waypoints))
        goal = self.goal and locate(self.goal, ground, f"{key}.goal")
        return self.model_copy(update={"waypoints": waypoints, "goal": goal})

    @property
    def swapped(self) -> dict[str, str]:
        """The pilot's parts that are not its own, by their roles."""
        return {role: name for role in PARTS if (name := getattr(self, role)) not in (None, "bundled")}

    @property
    def is_located(self) -> bool:
        return not any(isinstance(place, GeodeticPoint) for place in (*self.waypoints, self.goal))

    @property
    def has_destination(self) -> bool:
        return bool(self.waypoints or self.goal) and self.mode != "constant"

    @property
    def mission(self) -> Mission:
        on_the_way = self.route[:-1] if self.destination else ()
        speed = self.speed if self.speed > 0 else CRUISING_SPEED
        return Mission(
            *(self.destination, self.tolerance, on_the_way, speed, self.slow_on_slopes),
            stays=self.stays or (),
            wait_for_sun=self.wait_for_sun is not False,
            reserve=RESERVE if self.reserve is None else self.reserve,
            earth_in_sight=bool(self.earth_in_sight),
        )

    @property
    def route(self) -> tuple[Point, ...]:
        """The waypoints, and then the goal."""
        assert self.is_located
        return tuple(place for place in (*self.waypoints, self.goal) if isinstance(place, tuple))

    @property
    def destination(self) -> Point | None:
        """Where the rover has to be for the run to be `reached`."""
        return self.route[-1] if self.has_destination else None
