"""Sets a rover down on a map, to find its tilt, its suspension's angles and its clearance before it drives there."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from grouser.rovers.description import RoverDescription, Shape
from grouser.rovers.kinematics import Kinematics, moved, skew
from grouser.rovers.solids import outline, rotation_from_rpy
from grouser.support.arrays import Floats
from grouser.support.errors import InputError, unknown_name

#: The ground's height at arrays of x and y.
Heights = Callable[[Floats, Floats], Floats]

ITERATIONS = 30
TOLERANCE = 1e-3  # m
_COMPLIANCE = 1e-4  # m that the ground yields under the whole weight, which decides how a stiff rover shares its load
_MAX_STEP = 0.25  # rad in one iteration
_RIM_ANGLES = np.radians([-60, -45, -30, -15, 0, 15, 30, 45, 60])


@dataclass(frozen=True, eq=False)
class Settled:
    """The result of `Settler.settle`."""

    converged: bool
    """Whether a resting pose was found."""
    iterations: int
    """The number of iterations used."""
    residual: float
    """How far a wheel still had to move."""
    X_WB: Floats
    roll: float
    pitch: float
    angles: dict[str, float]
    """The suspension and steering angles, by name."""
    clearance: float
    """The smallest gap between the ground and any part but a wheel."""
    lifted: tuple[str, ...]  # the wheels that hang in the air

    @property
    def tilt(self) -> float:
        """The chassis's angle from the vertical."""
        return math.acos(min(self.X_WB[2, 2], 1.0))

    @property
    def guess(self) -> dict[str, float]:
        """Internal: an initial guess for settling at a nearby position."""
        return {"roll": self.roll, "pitch": self.pitch, **self.angles}


class Settler:
    """Finds how a `RoverDescription` rests on any ground, by Newton's method on the balance of weight, springs and
    wheel loads. Wheels may lift, and joints may reach their stops.
    """

    def __init__(self, rover: RoverDescription, gravity: float) -> None:
        # The unknowns are height, roll, pitch and the suspension's free joints. A wheel pushes up when it touches and
        # never pulls, and a joint rests against its stops, so one solver serves rocker-bogies, sprung and rigid rovers.
        self._rover, self._kinematics, self._gravity = rover, Kinematics(rover), gravity
        joints = rover.joints
        followers = {coupling.follower for coupling in rover.couplings}
        self._free = [name for name, joint in joints.items() if joint.role == "suspension" and name not in followers]
        self._posed = {name: joint.start for name, joint in joints.items() if joint.role in ("suspension", "steering")}
        self._posed |= {name: joint.start for name, joint in joints.items() if joint.role == "held" and joint.start}
        rest = self._kinematics.coupled({})
        self._coupled = set(rest)
        columns = [self._kinematics.coupled({name: 1.0}) for name in self._free]
        rates = [[column.get(name, 0.0) - rest.get(name, 0.0) for column in columns] for name in joints]
        self._rates = np.reshape(rates, (len(joints), len(columns)))  # of every joint, for each free one
        springs = np.diag([joint.stiffness for joint in joints.values()])
        self._springs = np.pad(self._rates.T @ springs @ self._rates, (3, 0))
        slack = [joint.spring_reference - rest.get(name, 0.0) for name, joint in joints.items()]
        self._preload = np.pad(self._rates.T @ springs @ slack, (3, 0))
        stops = [joints[name].limits or (-math.inf, math.inf) for name in self._free]
        self._lower, self._upper = np.transpose([(-math.inf, math.inf), (-1.2, 1.2), (-1.2, 1.2), *stops])
        self._undersides = undersides(rover, min(wheel.radius for wheel in rover.wheels) / 2)
        self._radii = np.array([wheel.radius for wheel in rover.wheels])
        self._widths = np.array([wheel.width for wheel in rover.wheels])
        self._weights = gravity * np.array([link.mass for link in rover.links])
        self._links = (*(wheel.link for wheel in rover.wheels), *(link.name for link in rover.links))
        self._points = np.array([wheel.center for wheel in rover.wheels] + [one.center_of_mass for one in rover.links])

    def settle(
        self,
        heights: Heights,
        place: tuple[float, float, float],
        guess: Mapping[str, float] | None = None,
        iterations: int = ITERATIONS,
    ) -> Settled:
        """Rest the rover at `place` (x, y, heading) on the ground `heights(x, y)`, which takes arrays.

        `guess` has initial `roll`, `pitch` and suspension angles, and steering angles to keep.
        """
        start = {"roll": 0.0, "pitch": 0.0, **self._posed}
        # An earlier result also has the joints that follow others, such as a second finger.
        for name in (guess or {}).keys() - start.keys() - self._coupled:
            raise InputError(f"the starting guess has an {unknown_name('angle', name, start)}")
        start |= guess or {}
        state = np.clip([0.0, *(start[name] for name in ("roll", "pitch", *self._free))], self._lower, self._upper)
        state[0] = -np.mean(self._gaps(heights, *self._pose(place, state, start)[:2]))
        residual, damping, count = math.inf, 1.0, 0
        while count < iterations and not residual < TOLERANCE:
            X_WB, motions, _ = self._pose(place, state, start)
            step, remaining = self._newton_step(heights, state, X_WB, motions)
            damping = damping / 2 if remaining > 0.9 * residual else min(1.5 * damping, 1.0)
            state += step * min(damping, _MAX_STEP / max(np.abs(step[1:]).max(), 1e-12))
            residual, count = remaining, count + 1
        X_WB, motions, angles = self._pose(place, state, start)
        aloft = self._gaps(heights, X_WB, motions) > 5 * TOLERANCE
        lifted = tuple(wheel.name for wheel, free in zip(self._rover.wheels, aloft, strict=True) if free)
        body = np.vstack([moved(X_WB @ motions[link], points) for link, points in self._undersides.items()])
        clearance = float(np.min(body[:, 2] - heights(body[:, 0], body[:, 1])))
        roll, pitch = state[1:3].tolist()
        return Settled(residual < TOLERANCE, count, residual, X_WB, roll, pitch, angles, clearance, lifted)

    def _pose(
        self, place: tuple[float, float, float], state: Floats, start: Mapping[str, float]
    ) -> tuple[Floats, dict[str, Floats], dict[str, float]]:
        X_WB = np.eye(4)
        X_WB[:3, :3], X_WB[:3, 3] = rotation_from_rpy(state[1], state[2], place[2]), (*place[:2], state[0])
        free = dict(zip(self._free, state[3:].tolist(), strict=True))
        angles = self._kinematics.coupled({name: start[name] for name in self._posed} | free)
        return X_WB, self._kinematics.motions(angles), angles

    def _gaps(
        self, heights: Heights, X_WB: Floats, motions: Mapping[str, Floats], shift: Floats | None = None
    ) -> Floats:
        """How far each wheel could drop before its rim touched; with shifts [..., 1, xyz], for each of them."""
        axles = self._kinematics.axles(motions) @ X_WB[:3, :3].T
        ahead = np.column_stack([axles[:, 1], -axles[:, 0], np.zeros(len(axles))])
        ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
        up = np.array([0.0, 0.0, 1.0]) - axles[:, 2:] * axles
        up /= np.linalg.norm(up, axis=1, keepdims=True)
        spokes = np.sin(_RIM_ANGLES)[:, None, None] * ahead - np.cos(_RIM_ANGLES)[:, None, None] * up
        across = np.multiply.outer([-0.5, 0.0, 0.5], self._widths[:, None] * axles)
        rims = (self._radii[:, None] * spokes + across[:, None]).reshape(-1, *axles.shape)
        rims += moved(X_WB, self._kinematics.hubs(motions))
        points = rims if shift is None else rims + shift[:, None]
        return np.min(points[..., 2] - heights(points[..., 0], points[..., 1]), axis=-2)

    def _jacobians(self, X_WB: Floats, motions: Mapping[str, Floats]) -> Floats:
        """[point, 3, unknown]: how the hubs, and then the links' centres of mass, move in the world."""
        R_WB, points = X_WB[:3, :3], self._kinematics.points(motions, self._links, self._points)
        nose, jacobians = R_WB[:, 0], np.zeros((len(points), 3, len(self._springs)))
        pitch_axis = np.array([-nose[1], nose[0], 0.0]) / math.hypot(nose[0], nose[1])
        jacobians[:, 2, 0] = 1.0
        jacobians[..., 1], jacobians[..., 2] = (points @ (skew(axis) @ R_WB).T for axis in (nose, pitch_axis))
        jacobians[..., 3:] = R_WB @ self._kinematics.point_jacobians(motions, self._links, points) @ self._rates
        return jacobians

    def _newton_step(
        self, heights: Heights, state: Floats, X_WB: Floats, motions: Mapping[str, Floats]
    ) -> tuple[Floats, float]:
        """The change of the unknowns that balances the linearised forces, and the most that it moves a wheel."""
        hub_rates, mass_rates = np.split(self._jacobians(X_WB, motions), [len(self._radii)])
        delta = 0.02 * self._radii.min()
        gaps, east, north = self._gaps(heights, X_WB, motions, delta * np.eye(3, k=-1)[:, None])
        rise = np.clip(np.column_stack([gaps - east, gaps - north]) / delta, -1.0, 1.0)
        lifts = hub_rates[:, 2]
        gap_rates = lifts - np.einsum("wi,wiu->wu", rise, hub_rates[:, :2])
        force = self._preload - self._springs @ state - self._weights @ mass_rates[:, 2]
        step = self._balance(state, force, gaps, gap_rates, lifts)
        return step, float(np.abs(lifts @ step).max())

    def _balance(self, state: Floats, force: Floats, gaps: Floats, gap_rates: Floats, lifts: Floats) -> Floats:
        """An active-set solve: from all wheels down and all joints free, stop one joint or lift one wheel at a time."""
        weight = self._rover.mass * self._gravity
        stiffness = weight / _COMPLIANCE
        down, stopped, step = np.ones(len(gaps), bool), np.zeros(len(state), bool), np.zeros(len(state))
        for _ in range(len(gaps) + len(state)):
            matrix = stiffness * lifts[down].T @ gap_rates[down] + self._springs + 1e-2 * weight * np.eye(len(state))
            wanted = force - stiffness * lifts[down].T @ gaps[down] - matrix[:, stopped] @ step[stopped]
            step[~stopped] = np.linalg.lstsq(matrix[~stopped][:, ~stopped], wanted[~stopped], rcond=None)[0]
            beyond = np.maximum(self._lower - state - step, state + step - self._upper)
            pull = np.where(down, gaps + gap_rates @ step, 0.0)
            if beyond.max() > 1e-9:
                joint = beyond.argmax()
                stopped[joint] = True
                step[joint] = np.clip(state + step, self._lower, self._upper)[joint] - state[joint]
            elif pull.max() > 1e-9 and down.sum() > 3:
                down[pull.argmax()] = False
            else:
                break
        return step


def undersides(rover: RoverDescription, spacing: float) -> dict[str, Floats]:
    """For each link but the wheels, points on the bottom of what collides, about `spacing` apart."""
    wheels = {wheel.link for wheel in rover.wheels}
    found = {rover.links[0].name: np.zeros((1, 3))}
    for link in rover.links:
        points = [_underside(shape, spacing) for shape in link.shapes if shape.collides and link.name not in wheels]
        if points:
            found[link.name] = np.vstack(points)
    return found


def _underside(shape: Shape, spacing: float) -> Floats:
    corners = outline(shape)
    if len(corners) < 4:
        return corners
    low, high = corners.min(axis=0), corners.max(axis=0)
    counts = np.clip(np.ceil((high - low) / spacing).astype(int) + 1, 3, 41)
    x, y = (np.linspace(low[axis], high[axis], counts[axis]) for axis in (0, 1))
    grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    planes = ConvexHull(corners, qhull_options="QJ").equations
    floor = planes[planes[:, 2] < -1e-3]
    z = np.max(-(grid @ floor[:, :2].T + floor[:, 3]) / floor[:, 2], axis=1, initial=low[2])
    points = np.column_stack([grid, z])
    inside = np.all(points @ planes[:, :3].T + planes[:, 3] < 1e-4, axis=1)
    return np.vstack([points[inside], corners[corners[:, 2].argmin()]])
