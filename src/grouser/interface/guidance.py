"""What passes between a pilot and its operator: reports and requests come down, and orders go up.

Every message is checked when it is made, and travels as the JSON value that `as_json` gives. Places are (x, y) in the
world, as the pilot believes it to be.
"""

import base64
import zlib
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from grouser.rovers.markers import MarkerSettings
from grouser.support.arrays import Array
from grouser.support.settings import Point, Settings, Triple

#: What a cell of a `HazardMap` holds.
UNKNOWN, FREE, DOUBTFUL, BLOCKED = range(4)

PilotMode = Literal["autonomous", "supervised", "manual"]
Activity = Literal["looking", "driving", "backing", "handling", "asking", "waiting", "idle", "arrived", "stopped"]
RequestKind = Literal["obstacle", "solver", "approval", "grasp"]
Choice = Literal["cross", "go_round", "new_goal", "restart", "approve", "refuse", "grasp", "look_again", "skip"]
Path = tuple[Point, ...]
Side = Annotated[float, Field(ge=0.005, le=10)]
Share = Annotated[float, Field(ge=0, le=1)]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class Status(Message):
    """`ground_station.status` or `telemetry.status`: the pilot's report in each cycle."""

    time: float
    mode: PilotMode
    activity: Activity
    """`looking`, `driving`, `backing`, `handling`, `asking`, `waiting`, `idle`, `arrived` or `stopped`."""
    reason: str = ""
    """Why it has stopped, or what it waits for."""
    position: tuple[float, float, float]
    """The estimated position."""
    heading: float
    """The estimated heading."""
    pitch: float = 0.0
    roll: float = 0.0
    speed: float = 0.0  # commanded
    slip: float = 0.0  # as measured on board
    goal: Point | None = None
    waypoints: Path = ()  # those still to pass before the goal
    solver_iterations: int = 0  # the most that the settling solver may take
    findings: tuple[str, ...] = ()
    """The faults that the pilot has noticed, as text."""


class Route(Message):
    """An item of `view.routes`: a route to the goal, with the pilot's forecast.

    Unseen ground is assumed to be level.
    """

    name: str
    """Its name, such as `direct`."""
    points: Path
    """Its points (x, y)."""
    length: float
    """Its length."""
    time: float
    """The driving time."""
    energy: float
    """The motors' energy."""
    slip: float
    """The mean slip."""
    risk: float
    """The risk, from 0 to 1."""


class Crater(Message):
    position: Point
    diameter: float
    depth: float
    score: float  # from 0 to 1: how well its light and shade fit


class Rock(Message):
    position: Point
    diameter: float
    height: float


class HazardMap(Message):
    """UNKNOWN, FREE, DOUBTFUL or BLOCKED for each square cell. Row 0 is the southernmost."""

    origin: Point  # the south-west corner
    cell: float
    columns: int
    packed: str  # one byte a cell, deflated, in base 64

    @classmethod
    def of(cls, cells: Array, origin: Point, cell: float) -> Self:
        packed = base64.b64encode(zlib.compress(cells.astype(np.uint8).tobytes(), 1)).decode()
        return cls(origin=origin, cell=cell, columns=cells.shape[1], packed=packed)

    @property
    def cells(self) -> Array:
        return np.frombuffer(zlib.decompress(base64.b64decode(self.packed)), np.uint8).reshape(-1, self.columns)


class Chart(Message):
    """`view.chart` or an item of `ground_station.charts`: the pilot's map within 400 cells of the rover, sent every few
    metres.
    """

    time: float
    hazards: HazardMap
    """The hazard map.

    Its `cells` are [row, column] with row 0 in the south, and hold the constants of `PlannerMap.hazards`.
    """
    lowest: float
    step: float  # of height
    packed: str  # two bytes a cell, deflated, in base 64: 0 where unseen, and else 1 + the steps above the lowest
    loops: int = 0  # closed so far
    #: Rows of a time, a shift and a rotation vector: how the loops have since moved the poses reported from then on.
    revisions: tuple[tuple[float, float, float, float, float, float, float], ...] = ()

    @classmethod
    def of(cls, time: float, hazards: HazardMap, heights: Array, **others: Any) -> Self:
        """Internal: `heights` has the cells of `hazards`, and NaN for those that have not been seen."""
        seen = heights[np.isfinite(heights)]
        lowest, span = (float(seen.min()), float(np.ptp(seen))) if len(seen) else (0.0, 0.0)
        step = max(span / 60_000, 0.005)
        levels = np.nan_to_num(np.round((heights - lowest) / step) + 1).astype("<u2")
        packed = base64.b64encode(zlib.compress(levels.tobytes(), 1)).decode()
        return cls(time=time, hazards=hazards, lowest=lowest, step=step, packed=packed, **others)

    @property
    def heights(self) -> Array:
        """The heights on the same grid; NaN where unseen."""
        levels = np.frombuffer(zlib.decompress(base64.b64decode(self.packed)), "<u2").reshape(-1, self.hazards.columns)
        return np.where(levels > 0, self.lowest + self.step * (levels - 1.0), np.nan)


class Plan(Message):
    """`view.plan` or `ground_station.first_plan`: the result of one planning cycle."""

    time: float
    """When it was made."""
    candidates: tuple[Route, ...] = ()
    """The candidate routes to the goal."""
    chosen: int = 0  # the candidate that is the coarse route
    local_route: Path = ()
    """The points of the path just ahead."""
    craters: tuple[Crater, ...] = ()
    """The craters that were detected."""
    rocks: tuple[Rock, ...] = ()
    """The nearby rocks that the pilot would avoid."""
    hazards: HazardMap | None = None
    """The hazards on the pilot's coarse map."""

    @property
    def coarse_route(self) -> Path:
        return self.candidates[self.chosen].points if self.candidates else ()


class Stop(Message):
    """A corner of a route on the orbital map. The rover hibernates there `until` a time, and then works for `stay`."""

    place: Point
    until: float = 0.0
    stay: Annotated[float, Field(ge=0)] = 0.0  # s
    is_site: bool = False  # whether it is a waypoint or the goal


class Forecast(Message):
    """Published whenever the pilot has planned on its orbital map. Its figures are from `time` to the goal."""

    time: float
    start: Point
    stops: tuple[Stop, ...]
    arrival: float
    waiting: float  # s in all
    energy: float  # for all loads; without a battery, for the motors
    least_charge: float | None = None
    charges: tuple[tuple[float, float], ...] = ()  # each with its time


class Snapshot(Message):
    """A camera's picture with the pilot's findings drawn on it."""

    time: float
    camera: str
    subject: Literal["craters", "rocks", "obstacle", "items", "grasp"]
    findings: int  # how many are marked
    jpeg: str  # in base 64

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.jpeg)


class Request(Message):
    """`view.request` or `ground_station.request`: a question from the pilot. The rover waits for the answer."""

    id: int
    """Its number."""
    kind: RequestKind
    """What is asked, which decides the choices.

    `obstacle` takes `cross`, `go_round` or `new_goal`; `solver` takes `restart`, `go_round` or `new_goal`; `approval`
    takes `approve`, `refuse` or `new_goal`; and `grasp` takes `grasp`, `look_again` or `skip`.
    """
    time: float
    """When it was asked."""
    text: str
    """The question in words."""
    options: tuple[Choice, ...]
    default: Choice
    """The choice that is taken if nobody attends, such as `go_round`, or `refuse` for an approval."""
    position: Point  # of the obstacle, of the pose that does not settle, of the segment's end, or of the object
    radius: float = 0.0
    subject: str = ""
    """`rock`, `crater`, `slope` or `unseen` for an obstacle; the object's name for a grasp."""
    measurements: dict[str, float] = {}
    """Numbers by name, such as a rock's `height` or the solver's pose and `residual`."""
    angles: dict[str, float] = {}
    """The joint angles at which the settling solver stalled."""
    route: Path = ()
    """The segment to approve, or the way across the obstacle."""
    snapshot: Snapshot | None = None
    """An annotated camera image of the obstacle or the object."""


class Resolution(Message):
    """Published when the pilot has acted on a request's answer."""

    request: int
    time: float
    choice: Choice
    answered: bool  # False if it was the default, because nobody was there
    measurements: dict[str, float] = {}  # after a restart of the solver: converged, iterations and residual


class PickOrder(Settings):
    """An object for the arm to pick up, as the operator knows it. The pilot measures its pose again if it can."""

    name: Annotated[str, Field(min_length=1, max_length=80)]
    position: Triple  # of its middle
    heading: Annotated[float, Field(ge=-7, le=7)] = 0.0  # of its x
    size: tuple[Side, Side, Side]  # of the box that holds it, as it lies: along its x, across, and upward
    shape: Literal["box", "cylinder", "sphere"] = "box"
    color: tuple[Share, Share, Share] | None = None  # linear albedo
    marker: MarkerSettings | None = None  # that it has on top


class Order(Settings):
    """An operator's order. Any keys may be given together; `request` with `choice` answers a request."""

    mode: PilotMode | None = None
    goal: Point | None = None
    waypoints: Annotated[Path, Field(max_length=1000)] | None = None  # to pass, in turn, before the goal
    pick: Annotated[int, Field(ge=0)] | None = None  # one of the newest plan's candidates
    route: Annotated[Path, Field(min_length=1, max_length=10_000)] | None = None  # to keep near; it ends at the goal
    stops: Annotated[tuple[Stop, ...], Field(min_length=1, max_length=10_000)] | None = None  # a plan to the goal
    pick_up: PickOrder | None = None
    cancel: Literal[True] | None = None  # give up the goal and its waypoints, and stand
    solver_iterations: Annotated[int, Field(ge=1, le=10_000)] | None = None
    request: int | None = None
    choice: Choice | None = None
    angles: dict[str, Annotated[float, Field(ge=-7, le=7)]] | None = None  # for "restart", by joint

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.request is None) != (self.choice is None):
            raise ValueError("an answer needs both request and choice")
        if self.choice == "new_goal" and self.goal is None:
            raise ValueError('the choice "new_goal" needs a goal')
        if self.stops and not (self.stops[-1].is_site and self.stops[-1].place == self.goal):
            raise ValueError("the last of the stops has to be a site, at the order's goal")
        return self

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


Report = Status | Plan | Forecast | Chart | Snapshot | Request | Resolution
REPORTS: dict[str, type[Report]] = {kind.__name__: kind for kind in get_args(Report)}
