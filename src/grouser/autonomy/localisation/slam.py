"""The bundled localiser: odometry, and a pose graph that takes out its drift when the rover meets known ground.

Patches of new ground are kept as landmarks. One that the rover has left well behind is looked for when it should be in
view again, within the drift expected since. A match adds a loop to the pose graph, and the maps then move with the
solved poses. Landmarks and loops are thinned, so that memory stays bounded.
"""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.localisation.graph import CAN_CLOSE_LOOPS, Edge, PoseGraph
from grouser.autonomy.localisation.matching import LEAST_SHARED, locate, overlap
from grouser.autonomy.localisation.odometry import InertialOdometry, OdometryState
from grouser.autonomy.localisation.patches import SIDE, Patch
from grouser.autonomy.perception.stereo import StereoView
from grouser.interface.messages import ImuReading, JointReading
from grouser.rovers.description import RoverDescription
from grouser.rovers.kinematics import moved
from grouser.support.arrays import Floats

_TEXEL = 0.4  # of the local map's cell
# Lengths in patches' sides:
_LANDMARK_SPACING = 0.25  # between the ground that landmarks show
_SHORTEST_LOOP = 3.0  # driven since a landmark was seen
_LOOP_SPACING = 0.1  # driven between loops
_DRIFT = 0.03  # of the distance driven: how far from its expected place a landmark is looked for
_INFLATION = 3.0  # on the odometry's standard deviations, since the graph takes its errors to be independent
_MAX_LANDMARKS, _MAX_LOOPS = 250, 400  # a landmark takes 85 kB
_NODE = 0  # the name of the newest node's clone


@dataclass
class Landmark:
    node: int
    patch: Patch
    middle: Floats  # of its ground, in the node's frame
    rolled: float


@dataclass
class SlamState:
    odometry: OdometryState
    graph: PoseGraph
    followed: Floats  # the nodes' poses, as the maps have them
    landmarks: list[Landmark] = field(default_factory=list)
    closed_at: float = -1e9  # the distance rolled at the last loop
    revision: int = 0
    corrections: Floats = field(default_factory=lambda: np.eye(4)[None])  # of each node, by the last revision


class Slam:
    """A `Localiser`. `cell` is the local map's, which sets the scale of everything here."""

    def __init__(self, rover: RoverDescription, start_pose: Floats, gravity: float, cell: float) -> None:
        self.odometry = InertialOdometry(rover, start_pose, gravity, _TEXEL * cell)
        self._cell, self._side = cell, SIDE * _TEXEL * cell
        self.odometry.state.filter.clone(_NODE)
        start = start_pose[None]
        graph = PoseGraph([0.0], start.copy(), start.copy(), start.copy(), np.zeros((1, 6, 6)))
        self.state = SlamState(self.odometry.state, graph, start.copy())

    @property
    def state(self) -> SlamState:
        return self._state

    @state.setter
    def state(self, state: SlamState) -> None:
        self._state, self.odometry.state = state, state.odometry

    @property
    def pose(self) -> Floats:
        return self.state.graph.X_WO @ self.odometry.pose

    def pose_at(self, time: float) -> Floats:
        return self.state.graph.X_WO @ self.odometry.pose_at(time)

    @property
    def slip(self) -> float:
        return self.odometry.slip

    @property
    def rolled(self) -> float:
        return self.state.odometry.rolled

    @property
    def revision(self) -> int:
        return self.state.revision

    def correction(self, time: float) -> Floats:
        state = self.state
        node = int(np.searchsorted(state.graph.times, time + 1e-9)) - 1
        return state.corrections[min(max(node, 0), len(state.corrections) - 1)]

    def advance(self, imu: Sequence[ImuReading], joints: JointReading) -> None:
        self.odometry.advance(imu, joints)

    def see(self, view: StereoView) -> None:
        state = self.state
        if not (keyframe := self.odometry.see(view)):
            return
        patch, rolled = keyframe.patch, keyframe.rolled
        middle = patch.middle @ patch.R_PB
        places = np.array([moved(state.graph.poses[one.node], one.middle) for one in state.landmarks]).reshape(-1, 3)
        gaps = np.linalg.norm(places - moved(self.pose, middle), axis=1)
        old = np.array([rolled - one.rolled > _SHORTEST_LOOP * self._side for one in state.landmarks], bool)
        near = [state.landmarks[index] for index in np.argsort(gaps) if old[index] and gaps[index] < self._side / 2]
        if CAN_CLOSE_LOOPS and (loop := self._recognise(patch, near[:3])):
            state.graph.close(loop._replace(later=self._add_node()))
            state.closed_at = rolled
            self._revise()
        elif gaps[~old].min(initial=math.inf) > _LANDMARK_SPACING * self._side:
            state.landmarks.append(Landmark(self._add_node(), patch, middle, rolled))
        if len(state.landmarks) > _MAX_LANDMARKS or len(state.graph.loops) > _MAX_LOOPS:
            self._thin()

    def _thin(self) -> None:
        """Forget the landmark or the loop that is most crowded by its neighbours, and the nodes that none needs."""
        state, graph = self.state, self.state.graph
        if len(state.landmarks) > _MAX_LANDMARKS:
            del state.landmarks[_most_crowded([one.rolled for one in state.landmarks])]
        if len(graph.loops) > _MAX_LOOPS:
            del graph.loops[_most_crowded([graph.times[one.later] for one in graph.loops])]
        kept = graph.keep([one.node for one in state.landmarks])
        state.followed = state.followed[kept]
        state.corrections = state.corrections[[node for node in kept if node < len(state.corrections)]]
        for landmark in state.landmarks:
            landmark.node = bisect.bisect_left(kept, landmark.node)

    def see_sun(self, time: float, sun_B: Floats, sun_W: Floats) -> None:
        seen = self.odometry.pose_at(time)[:3, :3] @ sun_B
        self.odometry.state.filter.sight(seen, sun_W @ self.state.graph.X_WO[:3, :3])

    @property
    def is_in_doubt(self) -> bool:
        return self.state.odometry.is_in_doubt

    def _add_node(self) -> int:
        state, inertial = self.state, self.state.odometry.filter
        node = state.graph.add(inertial.time or 0.0, inertial.X_OB, _INFLATION**2 * inertial.relative(_NODE)[1])
        inertial.forget(_NODE)
        inertial.clone(_NODE)
        state.followed = np.concatenate([state.followed, state.graph.poses[-1:]])
        return node

    def _recognise(self, patch: Patch, candidates: list[Landmark]) -> Edge | None:
        """Try the landmark that should share most ground with the patch."""
        state, rolled = self.state, self.state.odometry.rolled
        if not candidates or rolled - state.closed_at < _LOOP_SPACING * self._side:
            return None
        guesses = [np.linalg.inv(state.graph.poses[one.node]) @ self.pose for one in candidates]
        shares = [overlap(one.patch, patch, X_AB) for one, X_AB in zip(candidates, guesses, strict=True)]
        best = int(np.argmax(shares))
        landmark = candidates[best]
        if shares[best] < 2 * LEAST_SHARED:
            return None
        found = locate(landmark.patch, patch, guesses[best], math.inf, _DRIFT * (rolled - landmark.rolled))
        return Edge(landmark.node, -1, found.X_AB, found.covariance) if found else None

    def _revise(self) -> None:
        """Start a new revision, which the maps follow, once any node has moved by half a cell."""
        state, poses = self.state, self.state.graph.poses
        if np.abs(poses[:, :3, 3] - state.followed[:, :3, 3]).max() > self._cell / 2:
            state.corrections, state.followed = poses @ np.linalg.inv(state.followed), poses
            state.revision += 1


def _most_crowded(places: list[float]) -> int:
    """Of rising places, the index of the inner one whose neighbours are nearest to each other."""
    return 1 + int(np.argmin(np.subtract(places[2:], places[:-2])))
