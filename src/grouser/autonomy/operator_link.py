"""Builds and publishes the messages for the operator: plans, requests and their resolutions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from grouser.autonomy.handling.estimation import is_recognisable
from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.rocks import find_rocks
from grouser.autonomy.perception.stereo import StereoView
from grouser.autonomy.planning.costs import hazards
from grouser.autonomy.planning.planner import Planner, chassis_line
from grouser.autonomy.planning.routes import as_path, assess, distances
from grouser.autonomy.planning.segment import Segment
from grouser.autonomy.planning.uncertain import UncertainObstacle
from grouser.autonomy.snapshots import obstacle_snapshot, rock_snapshot
from grouser.autonomy.world_model import WorldModel
from grouser.interface.guidance import Choice, Crater, HazardMap, Path, Plan, Request, Resolution, Snapshot
from grouser.interface.messages import Item
from grouser.interface.rover import Rover
from grouser.support.arrays import Floats

Views = Sequence[tuple[StereoView, Floats]]  # each with X_WB


class GraspDoubt(NamedTuple):
    has_pose: bool  # from the cameras, or from the operator
    error: float | None  # of the cameras' estimate, if there is one
    views: int
    failures: int
    snapshot: Snapshot | None


@dataclass
class OperatorLinkState:
    present: bool = False
    asked: int = 0
    request: Request | None = None  # the request that is waiting for an answer
    onward: Path = ()  # the waypoints after the navigator's current goal
    candidates: dict[str, Floats] = field(default_factory=dict)  # the last plan's routes, up to that goal


class OperatorLink:
    def __init__(self, rover: Rover, limits: Limits) -> None:
        self._rover, self._limits = rover, limits
        self.state = OperatorLinkState()

    @property
    def present(self) -> bool:
        return self.state.present

    def publish_plan(
        self, planner: Planner, lines: dict[str, Floats], world: WorldModel, speed: float, views: Views
    ) -> None:
        """`lines` are the candidate routes, by name."""
        limits, coarse, onward = self._limits, planner.coarse, np.reshape(self.state.onward, (-1, 2))
        self.state.candidates = lines
        seen = world.coarse_map.extent()
        craters = [
            Crater(position=tuple(one.disc[:2]), diameter=2 * one.disc[2], depth=one.depth, score=one.score)
            for one in world.craters
        ]
        plan = Plan(
            time=self._rover.time,
            candidates=tuple(
                assess(name, np.vstack([line, onward]), coarse, limits, speed, world.spent, world.traction.share)
                for name, line in lines.items()
            ),
            local_route=as_path(chassis_line(planner.cautious.poses, limits)),
            craters=tuple(craters),
            rocks=find_rocks(planner.terrain, limits.sure_step),
            hazards=HazardMap.of(hazards(world.coarse_map.overview(seen), world, limits), seen.origin, seen.cell),
        )
        self._rover.operator.publish(plan)
        if views:
            picture = rock_snapshot(*views[min(1, len(views) - 1)], plan.rocks, planner.terrain.levels, limits.step)
            self._rover.operator.publish(picture)

    def ask_about(self, obstacle: UncertainObstacle, planner: Planner, saving: float, views: Views) -> Request:
        x, y, radius = obstacle.disc.tolist()
        return self._ask(
            kind="obstacle",
            text=obstacle.text + (f" Crossing would save {saving:.1f} m." if saving else ""),
            options=("cross", "go_round", "new_goal"),
            default="go_round",
            position=(x, y),
            radius=radius,
            subject=obstacle.subject,
            measurements=obstacle.measurements | {"slope_limit": self._limits.slope, "saving": saving},
            route=as_path(planner.bold.line),
            snapshot=obstacle_snapshot(views, obstacle.disc, planner.terrain.levels),
        )

    def ask_for_guess(self, segment: Segment) -> Request:
        rest, (x, y, heading) = segment.rest, segment.place.tolist()
        assert rest
        figures = {"residual": rest.residual, "iterations": rest.iterations, "heading": heading}
        return self._ask(
            kind="solver",
            text=f"The rover does not settle on the map here: after {rest.iterations} iterations a wheel is still "
            f"{1e3 * rest.residual:.0f} mm from rest.",
            options=("restart", "go_round", "new_goal"),
            default="go_round",
            position=(x, y),
            radius=self._limits.reach,
            measurements=figures | {"roll": rest.roll, "pitch": rest.pitch, "clearance": rest.clearance},
            angles=rest.guess,
        )

    def ask_for_approval(self, line: Floats, segment: Segment) -> Request:
        length, tilt = float(distances(segment.poses)[-1]), float(segment.slopes.max())
        return self._ask(
            kind="approval",
            text=f"The next segment is {length:.1f} m long, and tilts the rover by up to {math.degrees(tilt):.0f}°.",
            options=("approve", "refuse", "new_goal"),
            default="refuse",
            position=as_path(line)[-1],
            measurements={"length": length, "tilt": tilt},
            route=as_path(line),
        )

    @property
    def asks_about_a_grasp(self) -> bool:
        return bool(self.state.request and self.state.request.kind == "grasp")

    def ask_about_grasp(self, item: Item, place: Floats, doubt: GraspDoubt, default: Choice) -> Request:
        views = f"{doubt.views} view{'s' * (doubt.views != 1)}"
        if not is_recognisable(item):
            text = f"The camera cannot measure {item.name}, which has neither a marker on top nor a strong colour."
        elif doubt.error is None:
            text = f"The camera does not show {item.name} where it should be."
        else:
            text = f"The pose of {item.name} fits {views} to {1e3 * doubt.error:.1f} mm."
        failed = f" {doubt.failures} attempt{'s have' if doubt.failures > 1 else ' has'} failed." * bool(doubt.failures)
        figures = {"views": doubt.views, "failed_attempts": doubt.failures}
        return self._ask(
            kind="grasp",
            text=text + failed,
            options=("grasp", "look_again", "skip")[not doubt.has_pose :],
            default=default,
            position=(float(place[0]), float(place[1])),
            radius=math.hypot(*item.size[:2]) / 2,
            subject=item.name,
            measurements=figures | ({} if doubt.error is None else {"residual": doubt.error}),
            snapshot=doubt.snapshot,
        )

    def _ask(self, **fields: Any) -> Request:
        self.state.asked += 1
        request = self.state.request = Request(id=self.state.asked, time=self._rover.time, **fields)
        self._rover.operator.publish(request)
        return request

    def resolve(self, choice: Choice, answered: bool, measurements: dict[str, float]) -> None:
        request, self.state.request = self.state.request, None
        assert request
        self._rover.operator.publish(
            Resolution(
                request=request.id, time=self._rover.time, choice=choice, answered=answered, measurements=measurements
            )
        )

    def withdraw(self) -> None:
        """Cancel the waiting request, which a new order has made obsolete."""
        if self.state.request:
            self.resolve("new_goal", True, {})
