"""The navigator's state, which is saved with the pilot and shared with the segment driver."""

from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.follower import Tracking
from grouser.autonomy.localisation.poses import heading_of
from grouser.autonomy.planning.planner import Goal
from grouser.autonomy.planning.routes import distances, resampled
from grouser.autonomy.world_model import WorldModel
from grouser.interface.guidance import Activity
from grouser.rovers.settling import ITERATIONS
from grouser.support.arrays import Floats
from grouser.support.serialization import OPTIONAL


@dataclass
class NavigatorState:
    world: WorldModel
    activity: Activity = "idle"
    reason: str = ""
    goal: Goal | None = None
    toward: Floats | None = None  # a point on the route, a little ahead
    surveyed: bool = False  # whether the looks of this stop have been planned
    track: Tracking | None = None
    mast_ready: bool = False  # whether the mast is in its driving position
    trail: list[Floats] = field(default_factory=list)  # the last poses passed, to back out along
    stops: list[Floats] = field(default_factory=list)  # on the way to this goal
    looks: list[Floats] = field(default_factory=list)  # the single places looked at from this stop
    tries: int = 0  # plans at this stop that gave no segment
    walled: int = 0  # plans in a row that found the way blocked
    guess: dict[str, float] = field(default_factory=dict)  # the operator's, for the settling solver
    stalled: Floats | None = None  # the pose at which the solver did not converge
    route: Floats | None = None  # the line of the last plan
    yielding: bool = False  # whether it waits for a moving obstacle
    resume_at: float = 0.0  # the time before which no survey begins
    blocked_since: float | None = None  # when the way was first found blocked, if it still is
    supervised: bool = False
    iterations: int = ITERATIONS
    embeddings: int = 0  # how often the wheels have dug in near here
    escaping: bool = False  # whether it is backing out of soft ground
    will_stop: bool = field(default=False, metadata=OPTIONAL)  # at the end of this segment, for a survey
    #: The least distance to the goal so far, and the wheels' travel then.
    nearest: tuple[float, float] | None = field(default=None, metadata=OPTIONAL)

    @property
    def gear(self) -> int:
        """1 while the rover drives forward, -1 backward, and 0 while it turns on the spot or has no move."""
        return self.track.gear(self.track.move) if self.track and not self.track.done else 0

    def move_path(self, X: Floats) -> None:
        """Move the trail and the current segment by a correction of the rover's pose."""
        turn, shift = np.eye(3), np.array([*X[:2, 3], heading_of(X)])
        turn[:2, :2] = X[:2, :2]
        self.trail = [turn @ pose + shift for pose in self.trail]
        if self.track:
            self.track.poses = self.track.poses @ turn.T + shift

    def way_ahead(self, pose: Floats, length: float) -> tuple[Floats, float]:
        """The line that the rover means to drive next, up to a length, and how much of it comes before a survey."""
        assert self.goal
        segment = np.vstack([pose, self.track.poses[self.track.move + 1 :]] if self.track else [pose])[:, :2]
        route = resampled(np.array([pose[:2], self.goal.place]) if self.route is None else self.route, 0.25)
        line = np.vstack([segment, route[np.linalg.norm(route - segment[-1], axis=1).argmin() + 1 :]])
        return line[distances(line) <= length], float(distances(segment)[-1])
