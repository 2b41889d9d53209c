"""An error-state Kalman filter that integrates the IMU, and is corrected by the wheels and by matched views.

It works in the odometry frame O, which is the world's until a loop is closed. A match relates the present pose to an
earlier one, so earlier poses are kept in the state as clones (Roumeliotis and Burdick 2002). An error in attitude is
a small turn about O's axes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from grouser.autonomy.localisation.poses import rotations, turn_of
from grouser.interface.messages import ImuReading
from grouser.rovers.kinematics import skew
from grouser.rovers.solids import rigid
from grouser.support.arrays import Floats

_POSITION, _ATTITUDE, _VELOCITY, _GYRO, _ACCELEROMETER = (slice(first, first + 3) for first in range(0, 15, 3))
_SLIP, _SCALE, _CLONES = 15, 16, 17
_VECTORS = np.arange(_SLIP)

# All assumed, and wide enough for a hobbyist's IMU. Its white noise is measured on board.
_FIRST_SIGMAS = (1e-4, 1e-4, 0.01, 0.01, 0.1)  # of the five vectors above
_FIRST_SLIP, _FIRST_SCALE = 0.1, 0.005
_LEAST_NOISE = np.array([3e-5, 4e-4])  # rad/s and m/s² per √Hz
_BIAS_WALK = np.array([0.005, 0.03])  # per √s, as a share of that noise
_UNSEEN_RATE, _UNSEEN_ACCELERATION = 0.05, 0.3  # rad/s and m/s², while samples are missing
_NOISE_BATCH = 40  # samples
_SLIP_WALK = 0.3  # per √m of the wheels' travel
_WHEEL_ERROR = 0.15  # m per √m, beyond that slip
_SWAY = 2e-3  # m/s, of a chassis whose wheels are held
_YAW_JITTER = 1e-4  # rad/s, of its heading
_SIGHTING = 7e-4  # rad, of the Sun's direction


class ImuDelta(NamedTuple):
    """The IMU's samples, integrated over one cycle."""

    period: float
    velocity: Floats  # the mean, in O
    rate: Floats  # the mean, in O
    R_OB: Floats  # half way


@dataclass
class InertialFilter:
    X_OB: Floats
    gravity: float
    covariance: Floats
    time: float | None = None
    sequence: int = -1
    velocity: Floats = field(default_factory=lambda: np.zeros(3))
    biases: Floats = field(default_factory=lambda: np.zeros(6))  # the gyro's, then the accelerometer's
    slip: float = 0.0
    scale_error: float = 0.0  # the share by which stereo overstates lengths; only an old state has any
    clones: dict[int, Floats] = field(default_factory=dict)  # X_OB by name, in the order of the covariance
    noise: Floats | None = None  # the densities of gyro and accelerometer
    recent: Floats = field(default_factory=lambda: np.zeros((0, 6)))  # samples, on their way to measuring that

    @classmethod
    def at(cls, X_OB: Floats, gravity: float) -> Self:
        return cls(X_OB.copy(), gravity, np.diag([*np.repeat(_FIRST_SIGMAS, 3), _FIRST_SLIP, _FIRST_SCALE]) ** 2)

    def propagate(self, imu: Sequence[ImuReading], wheels_rate: Floats | None) -> ImuDelta | None:
        """Each sample is a mean since the one before. None if no time has passed.

        Over missing samples the velocity is kept, and the chassis turns at the wheels' rate. That is None if they were
        held, and then the gap is left out.
        """
        if self.time is None:
            self.time, self.sequence = imu[0].time, imu[0].sequence
        if not (imu := [sample for sample in imu if sample.time > self.time]):
            return None
        periods = np.diff([self.time, *(sample.time for sample in imu)])
        parts = [part for sample in imu for part in (sample.angular_velocity, sample.acceleration)]
        samples = np.concatenate(parts, dtype=float).reshape(-1, 6)
        gap = periods[0] * (1 - 1 / max(imu[0].sequence - self.sequence, 1))
        periods[0] -= gap
        self._measure_noise(samples, float(periods[-1]))
        samples, before, velocity = samples - self.biases, self.X_OB, self.velocity
        if gap and wheels_rate is not None:
            coasting = np.append(wheels_rate, self.gravity * before[2, :3])
            samples, periods = np.vstack([coasting, samples]), np.append(gap, periods)
        imu_delta = self._integrate(samples, periods)
        force = (self.velocity - velocity) / imu_delta.period + (0, 0, self.gravity)
        self._propagate_covariance(imu_delta, force, 0.0 if wheels_rate is None else gap)
        self.time, self.sequence = imu[-1].time, imu[-1].sequence
        return imu_delta._replace(velocity=(self.X_OB[:3, 3] - before[:3, 3]) / imu_delta.period)

    def resume(self, gap: float) -> None:
        """The rover has come to rest while the IMU was off. The biases have wandered, at most as far as at first."""
        self.velocity, self.recent = np.zeros(3), self.recent[:0]
        walk = np.minimum(gap * (_BIAS_WALK * self._densities) ** 2, np.square(_FIRST_SIGMAS[3:]))
        biases = np.arange(_GYRO.start, _SLIP)
        self.covariance[biases, biases] += np.repeat(walk, 3)

    def _integrate(self, samples: Floats, periods: Floats) -> ImuDelta:
        halves, R = rotations(samples[:, :3] * (periods[:, None] / 2)), self.X_OB[:3, :3].copy()
        middles = np.empty_like(halves)
        for half, middle in zip(halves, middles, strict=True):
            R = R.dot(half, middle).dot(half)
        rates, forces = np.einsum("nij,nkj->kni", middles, samples.reshape(-1, 2, 3))
        gains = (forces - (0, 0, self.gravity)) * periods[:, None]
        velocities = self.velocity + np.cumsum(gains, axis=0)
        self.X_OB = rigid(R, self.X_OB[:3, 3] + periods @ (velocities - gains / 2))
        self.velocity, period = velocities[-1], float(periods.sum())
        return ImuDelta(period, self.velocity, periods @ rates / period, middles[len(middles) // 2])

    def _measure_noise(self, samples: Floats, period: float) -> None:
        """Estimate the noise from second differences. Vibration only adds, so it falls fast and rises slowly."""
        self.recent = np.vstack([self.recent, samples])
        if len(self.recent) >= (_NOISE_BATCH if self.noise is not None else 8):
            squares = np.diff(self.recent, 2, axis=0).reshape(-1, 2, 3) ** 2
            found = np.maximum(1.2 * np.sqrt(squares.mean(axis=(0, 2)) * period / 6), _LEAST_NOISE)
            self.noise = found if self.noise is None else np.minimum(1.002 * self.noise, (found + self.noise) / 2)
            self.recent = self.recent[:0]

    @property
    def _densities(self) -> Floats:
        return 30 * _LEAST_NOISE if self.noise is None else self.noise

    def _propagate_covariance(self, imu_delta: ImuDelta, force: Floats, gap: float) -> None:
        period, P = imu_delta.period, self.covariance
        F = np.zeros((_CLONES, _CLONES))
        F[_POSITION, _VELOCITY], F[_VELOCITY, _ATTITUDE] = np.eye(3), -skew(force)
        F[_ATTITUDE, _GYRO] = F[_VELOCITY, _ACCELEROMETER] = -imu_delta.R_OB
        transition = np.eye(_CLONES) + period * F + period**2 / 2 * F @ F
        P[_VELOCITY, _VELOCITY] += (_UNSEEN_ACCELERATION * gap) ** 2 * np.eye(3)
        P[:_CLONES] = transition @ P[:_CLONES]
        P[:, :_CLONES] = P[:, :_CLONES] @ transition.T
        white = period * self._densities**2 + np.array([(_UNSEEN_RATE * gap) ** 2, 0.0])
        walk = period * (_BIAS_WALK * self._densities) ** 2
        P[_VECTORS, _VECTORS] += np.array([white[1] * period**2 / 3, *white, *walk]).repeat(3)

    def roll(self, imu_delta: ImuDelta, velocity: Floats, rim_speed: float) -> None:
        """The wheels say that the chassis moved at this velocity, in its own frame, but for their slip."""
        R_BO = imu_delta.R_OB.T
        self.covariance[_SLIP, _SLIP] += _SLIP_WALK**2 * rim_speed * imu_delta.period
        H = np.zeros((3, len(self.covariance)))
        H[:, _VELOCITY], H[:, _ATTITUDE], H[:, _SLIP] = R_BO, R_BO @ skew(imu_delta.velocity), velocity
        variance = _WHEEL_ERROR**2 * rim_speed / imu_delta.period + _SWAY**2
        self._correct((1 - self.slip) * velocity - R_BO @ imu_delta.velocity, H, variance * np.eye(3))

    def stand(self, imu_delta: ImuDelta) -> None:
        """The wheels are held, so the chassis neither moves nor changes its heading."""
        H = np.zeros((4, len(self.covariance)))
        H[:3, _VELOCITY], H[3, _GYRO] = np.eye(3), -imu_delta.R_OB[2]
        variances = [*[_SWAY**2] * 3, self._densities[0] ** 2 / imu_delta.period + _YAW_JITTER**2]
        self._correct(-np.append(imu_delta.velocity, imu_delta.rate[2]), H, np.diag(variances))

    def sight(self, seen: Floats, true: Floats) -> None:
        """Update with the direction of a far object in O: as the present attitude has it, and as it truly is."""
        H = np.zeros((3, len(self.covariance)))
        H[:, _ATTITUDE] = -skew(seen)
        self._correct(true - seen, H, _SIGHTING**2 * np.eye(3))

    def relative(self, clone: int) -> tuple[Floats, Floats]:
        """The present pose in a clone's frame; and its covariance, as a shift and a turn along that frame's axes."""
        H = self._relative_jacobian(clone)
        return np.linalg.inv(self.clones[clone]) @ self.X_OB, H @ self.covariance @ H.T

    def relate(self, clone: int, X_AB: Floats, covariance: Floats) -> None:
        """Update with a stereo measurement of the present pose in a clone's frame."""
        expected, H = np.linalg.inv(self.clones[clone]) @ self.X_OB, self._relative_jacobian(clone)
        H[:3, _SCALE] = shift = expected[:3, 3]
        residual = np.append(X_AB[:3, 3] - (1 + self.scale_error) * shift, turn_of(X_AB[:3, :3] @ expected[:3, :3].T))
        self._correct(residual, H, covariance)

    def _relative_jacobian(self, clone: int) -> Floats:
        X_OA, first = self.clones[clone], self._place(clone)
        H = np.zeros((6, len(self.covariance)))
        H[:3, _POSITION] = H[3:, _ATTITUDE] = X_OA[:3, :3].T
        H[:, first : first + 6] = -H[:, :6]
        H[:3, first + 3 : first + 6] = X_OA[:3, :3].T @ skew(self.X_OB[:3, 3] - X_OA[:3, 3])
        return H

    def _place(self, clone: int) -> int:
        return _CLONES + 6 * list(self.clones).index(clone)

    def clone(self, name: int) -> None:
        order = np.r_[: len(self.covariance), :6]
        self.clones[name], self.covariance = self.X_OB, self.covariance[np.ix_(order, order)]

    def forget(self, clone: int) -> None:
        first = self._place(clone)
        order = np.r_[:first, first + 6 : len(self.covariance)]
        self.covariance = self.covariance[np.ix_(order, order)]
        del self.clones[clone]

    def _correct(self, residual: Floats, H: Floats, noise: Floats) -> None:
        """A Kalman update. The noise is inflated for a residual far beyond its expected size, to resist outliers.

        Stereo's scale is only considered, and not estimated (Schmidt 1966). It is barely observable, and would drift.
        """
        PH = self.covariance @ H.T
        mahalanobis = float(residual @ np.linalg.solve(H @ PH + noise, residual))
        gain = np.linalg.solve(H @ PH + noise * max(1.0, mahalanobis / (3 * len(residual))), PH.T).T
        P, error = self.covariance - gain @ PH.T, gain @ residual
        P[_SCALE, _SCALE] = self.covariance[_SCALE, _SCALE]
        self.covariance = (P + P.T) / 2
        self.velocity = self.velocity + error[_VELOCITY]
        self.biases, self.slip = self.biases + error[_GYRO.start : _SLIP], self.slip + float(error[_SLIP])
        poses = np.array([self.X_OB, *self.clones.values()])
        steps = np.concatenate([error[:6], error[_CLONES:]]).reshape(-1, 2, 3)
        poses[:, :3, :3] = rotations(steps[:, 1]) @ poses[:, :3, :3]
        poses[:, :3, 3] += steps[:, 0]
        self.X_OB, self.clones = poses[0], dict(zip(self.clones, poses[1:], strict=True))
