"""An error-state Kalman filter that integrates the IMU, and is corrected by the wheels and by matched views.

It works in the odometry frame O, which is the world's until a loop is closed. A match relates the present pose to an
earlier one, so earlier poses are kept in the state as clones (Roumeliotis and Burdick 2002). An error in attitude is
a small turn about O's axes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from grouser.autonomy.localisation.poses import rigid, rotation, turn_of
from grouser.interface.messages import ImuReading
from grouser.rovers.kinematics import skew
from grouser.support.arrays import Floats

_POSITION, _ATTITUDE, _VELOCITY, _GYRO, _ACCELEROMETER = (slice(first, first + 3) for first in range(0, 15, 3))
_SLIP, _STRETCH, _CLONES = 15, 16, 17

# All assumed, and wide enough for a hobbyist's IMU. Its white noise is measured on board.
_FIRST_SPREADS = (1e-4, 1e-4, 0.01, 0.01, 0.1)  # of the five vectors above
_FIRST_SLIP, _FIRST_STRETCH = 0.1, 0.005
_LEAST_NOISE = np.array([3e-5, 4e-4])  # rad/s and m/s² per √Hz
_BIAS_WALK = np.array([0.005, 0.03])  # per √s, as a share of that noise
_UNSEEN_RATE, _UNSEEN_ACCELERATION = 0.05, 0.3  # rad/s and m/s², while samples are missing
_NOISE_BATCH = 40  # samples
_SLIP_WALK = 0.3  # per √m of the wheels' travel
_WHEEL_ERROR = 0.15  # m per √m, beyond that slip
_SWAY = 2e-3  # m/s, of a chassis whose wheels are held
_TWITCH = 1e-4  # rad/s, of its heading


class Stride(NamedTuple):
    """What the IMU made of one cycle."""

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
    stretch: float = 0.0  # the share by which stereo overstates lengths
    clones: dict[int, Floats] = field(default_factory=dict)  # X_OB by name, in the order of the covariance
    noise: Floats | None = None  # the densities of gyro and accelerometer
    recent: Floats = field(default_factory=lambda: np.zeros((0, 6)))  # samples, on their way to measuring that

    @classmethod
    def at(cls, X_OB: Floats, gravity: float) -> Self:
        return cls(X_OB.copy(), gravity, np.diag([*np.repeat(_FIRST_SPREADS, 3), _FIRST_SLIP, _FIRST_STRETCH]) ** 2)

    def propagate(self, imu: Sequence[ImuReading], wheels_rate: Floats | None) -> Stride | None:
        """Each sample is a mean since the one before. None if no time has passed.

        Over missing samples the velocity is kept, and the chassis turns at the wheels' rate. That is None if they were
        held, and then the gap is left out.
        """
        if self.time is None:
            self.time, self.sequence = imu[0].time, imu[0].sequence
        if not (imu := [sample for sample in imu if sample.time > self.time]):
            return None
        periods = np.diff([self.time, *(sample.time for sample in imu)])
        samples = np.array([(*sample.angular_velocity, *sample.acceleration) for sample in imu])
        gap = periods[0] * (1 - 1 / max(imu[0].sequence - self.sequence, 1))
        periods[0] -= gap
        self._measure_noise(samples, float(periods[-1]))
        samples, before, velocity = samples - self.biases, self.X_OB, self.velocity
        if gap and wheels_rate is not None:
            coasting = np.append(wheels_rate, self.gravity * before[2, :3])
            samples, periods = np.vstack([coasting, samples]), np.append(gap, periods)
        stride = self._integrate(samples, periods)
        force = (self.velocity - velocity) / stride.period + (0, 0, self.gravity)
        self._spread(stride, force, 0.0 if wheels_rate is None else gap)
        self.time, self.sequence = imu[-1].time, imu[-1].sequence
        return stride._replace(velocity=(self.X_OB[:3, 3] - before[:3, 3]) / stride.period)

    def _integrate(self, samples: Floats, periods: Floats) -> Stride:
        R, middles = self.X_OB[:3, :3], np.empty((len(periods), 3, 3))
        for index, half_turn in enumerate(samples[:, :3] * periods[:, None] / 2):
            half = rotation(half_turn)
            middles[index] = R @ half
            R = middles[index] @ half
        rates, forces = np.einsum("nij,nkj->kni", middles, samples.reshape(-1, 2, 3))
        gains = (forces - (0, 0, self.gravity)) * periods[:, None]
        velocities = self.velocity + np.cumsum(gains, axis=0)
        self.X_OB = rigid(R, self.X_OB[:3, 3] + periods @ (velocities - gains / 2))
        self.velocity, period = velocities[-1], float(periods.sum())
        return Stride(period, self.velocity, periods @ rates / period, middles[len(middles) // 2])

    def _measure_noise(self, samples: Floats, period: float) -> None:
        """From second differences. Shaking can only add to them, so the estimate falls fast and rises slowly."""
        self.recent = np.vstack([self.recent, samples])
        if len(self.recent) >= (_NOISE_BATCH if self.noise is not None else 8):
            squares = np.diff(self.recent, 2, axis=0).reshape(-1, 2, 3) ** 2
            found = np.maximum(1.2 * np.sqrt(squares.mean(axis=(0, 2)) * period / 6), _LEAST_NOISE)
            self.noise = found if self.noise is None else np.minimum(1.002 * self.noise, (found + self.noise) / 2)
            self.recent = self.recent[:0]

    @property
    def _densities(self) -> Floats:
        return 30 * _LEAST_NOISE if self.noise is None else self.noise

    def _spread(self, stride: Stride, force: Floats, gap: float) -> None:
        period, P = stride.period, self.covariance
        F = np.zeros((_CLONES, _CLONES))
        F[_POSITION, _VELOCITY], F[_VELOCITY, _ATTITUDE] = np.eye(3), -skew(force)
        F[_ATTITUDE, _GYRO] = F[_VELOCITY, _ACCELEROMETER] = -stride.R_OB
        transition = np.eye(_CLONES) + period * F + period**2 / 2 * F @ F
        P[_VELOCITY, _VELOCITY] += (_UNSEEN_ACCELERATION * gap) ** 2 * np.eye(3)
        P[:_CLONES] = transition @ P[:_CLONES]
        P[:, :_CLONES] = P[:, :_CLONES] @ transition.T
        white = period * self._densities**2 + np.array([(_UNSEEN_RATE * gap) ** 2, 0.0])
        walk = period * (_BIAS_WALK * self._densities) ** 2
        P[np.diag_indices(_SLIP)] += np.repeat([white[1] * period**2 / 3, *white, *walk], 3)

    def roll(self, stride: Stride, velocity: Floats, rim_speed: float) -> None:
        """The wheels say that the chassis moved at this velocity, in its own frame, but for their slip."""
        R_BO = stride.R_OB.T
        self.covariance[_SLIP, _SLIP] += _SLIP_WALK**2 * rim_speed * stride.period
        H = np.zeros((3, len(self.covariance)))
        H[:, _VELOCITY], H[:, _ATTITUDE], H[:, _SLIP] = R_BO, R_BO @ skew(stride.velocity), velocity
        variance = _WHEEL_ERROR**2 * rim_speed / stride.period + _SWAY**2
        self._correct((1 - self.slip) * velocity - R_BO @ stride.velocity, H, variance * np.eye(3))

    def stand(self, stride: Stride) -> None:
        """The wheels are held, so the chassis neither moves nor changes its heading."""
        H = np.zeros((4, len(self.covariance)))
        H[:3, _VELOCITY], H[3, _GYRO] = np.eye(3), -stride.R_OB[2]
        variances = [*[_SWAY**2] * 3, self._densities[0] ** 2 / stride.period + _TWITCH**2]
        self._correct(-np.append(stride.velocity, stride.rate[2]), H, np.diag(variances))

    def relative(self, clone: int) -> tuple[Floats, Floats]:
        """The present pose in a clone's frame; and its covariance, as a shift and a turn along that frame's axes."""
        H = self._relative_jacobian(clone)
        return np.linalg.inv(self.clones[clone]) @ self.X_OB, H @ self.covariance @ H.T

    def relate(self, clone: int, X_AB: Floats, covariance: Floats) -> None:
        """Take in stereo's measurement of what `relative` gives."""
        expected, H = np.linalg.inv(self.clones[clone]) @ self.X_OB, self._relative_jacobian(clone)
        H[:3, _STRETCH] = shift = expected[:3, 3]
        miss = np.append(X_AB[:3, 3] - (1 + self.stretch) * shift, turn_of(X_AB[:3, :3] @ expected[:3, :3].T))
        self._correct(miss, H, covariance)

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

    def _correct(self, miss: Floats, H: Floats, noise: Floats) -> None:
        """A miss that is far beyond its expected size counts for less, as if its noise had been larger."""
        PH = self.covariance @ H.T
        surprise = float(miss @ np.linalg.solve(H @ PH + noise, miss))
        gain = np.linalg.solve(H @ PH + noise * max(1.0, surprise / (3 * len(miss))), PH.T).T
        P, error = self.covariance - gain @ PH.T, gain @ miss
        self.covariance = (P + P.T) / 2
        self.X_OB, self.velocity = _nudged(self.X_OB, error[:6]), self.velocity + error[_VELOCITY]
        self.biases, self.slip = self.biases + error[_GYRO.start : _SLIP], self.slip + float(error[_SLIP])
        self.stretch += float(error[_STRETCH])
        nudges = error[_CLONES:].reshape(-1, 6)
        self.clones = {name: _nudged(X, nudge) for (name, X), nudge in zip(self.clones.items(), nudges, strict=True)}


def _nudged(X: Floats, error: Floats) -> Floats:
    return rigid(rotation(error[3:]) @ X[:3, :3], X[:3, 3] + error[:3])
