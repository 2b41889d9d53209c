"""Finds the motion between two patches that show some of the same ground.

A correlation of the whole patches finds the shift, if the guess is not good enough. Lucas-Kanade then tracks small
windows, and a robust fit to them gives all six degrees of freedom with their covariance.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from grouser.autonomy.localisation.patches import BLANK, POST, SIDE, Patch
from grouser.autonomy.localisation.poses import rotation
from grouser.rovers.kinematics import moved
from grouser.rovers.solids import rigid
from grouser.support.arrays import Array, Floats

LEAST_SHARED = 40  # posts that two patches must have in common
_WINDOW = 13  # texels
_MOST_TRACKED, _LEAST_TRACKED = 160, 14
_WORST_MISMATCH = 30.0  # mean difference of two windows; unrelated ones differ by about 45
_TRACKING_NOISE = 0.25  # texels RMS; assumed
_DISPARITY_NOISE = 0.1  # px RMS, of the mean over a post; assumed
_OUTLIER = 9.0  # squared standard deviations
_INFLATION = 2.5  # on the standard deviations, since neighbouring windows overlap and share their errors
_CLEAR_PEAK = 1.25  # times the best correlation elsewhere
_PULL = 3.0  # texels from which a window finds its place
_FLOOR = np.diag(np.repeat([5e-4, 3e-4], 3) ** 2)  # m and rad, for the cameras' mounts and encoders; assumed
_EVERYWHERE = np.indices((SIDE // POST, SIDE // POST))[::-1].reshape(2, -1).T


class Match(NamedTuple):
    X_AB: Floats  # the second pose in the first's frame
    covariance: Floats  # of a shift and then a turn about B's origin, along A's axes
    tracks: int


def locate(a: Patch, b: Patch, X_AB: Floats, error: float, radius: float) -> Match | None:
    """Measure X_AB, between the chassis's poses for two patches, from a guess.

    The guess is probably within `error` of the truth, and surely within `radius`.
    """
    X_PA, X_PB = (rigid(one.R_PB, np.zeros(3)) for one in (a, b))
    guess = X_PA @ X_AB @ X_PB.T
    found = _refine(a, b, guess) if error < _PULL * a.texel else None
    if not found and (better := _search(a, b, guess, radius)) is not None:
        found = _refine(a, b, better)
    if not found:
        return None
    axes = np.kron(np.eye(2), a.R_PB)
    return Match(X_PA.T @ found.X_AB @ X_PB, axes.T @ (found.covariance + _FLOOR) @ axes, found.tracks)


def overlap(a: Patch, b: Patch, X_AB: Floats) -> int:
    """How many posts two patches share, if the chassis moved by X_AB between them."""
    return len(_shared_posts(a, b, rigid(a.R_PB @ X_AB[:3, :3] @ b.R_PB.T, a.R_PB @ X_AB[:3, 3])))


# From here on, A and B are the patches' own frames.


def _shared_posts(a: Patch, b: Patch, X_AB: Floats) -> Array:
    """The texels of `a`, on posts, round which both patches are usable."""
    texels = POST * _EVERYWHERE[_core(a).ravel()] + POST // 2
    to_b = _planar(a, b, X_AB)
    east, north = np.clip((texels @ to_b[:, :2].T + to_b[:, 2]) // POST, 0, SIDE // POST - 1).astype(int).T
    return texels[_core(b)[north, east]]


def _core(patch: Patch) -> Array:
    return cv2.blur(patch.usable.astype(np.float32), (3, 3), borderType=cv2.BORDER_CONSTANT) > 0.75


def _planar(a: Patch, b: Patch, X_AB: Floats) -> Floats:
    """2 x 3: takes a's texels to b's, on the ground's mean level."""
    X_BA = np.linalg.inv(X_AB)
    offset = moved(X_BA, np.array([*a.corner, a.heights.mean()]))[:2] - b.corner
    return np.column_stack([X_BA[:2, :2] * a.texel, offset]) / b.texel


def _laid_over(a: Patch, b: Patch, X_AB: Floats) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(b.texture, _planar(a, b, X_AB), (SIDE, SIDE), flags=flags, borderValue=(BLANK,))


def _search(a: Patch, b: Patch, X_AB: Floats, radius: float) -> Floats | None:
    """A better guess, by correlating the whole patches over every shift up to a radius."""
    size, span = SIDE, min(int(radius / (2 * a.texel)) + 4, SIDE // 2 - 1)  # at half size, so padded to double
    to_b = _planar(a, b, X_AB)
    centring = np.linalg.solve(to_b[:, :2], SIDE / 2 - to_b[:, 2]) - SIDE / 2
    centred = rigid(np.eye(3), np.array([*-centring * a.texel, 0.0])) @ X_AB
    textures = [cv2.pyrDown(one.astype(np.float32) - BLANK) for one in (a.texture, _laid_over(a, b, centred))]
    ours, theirs = fft.rfft2(np.array([[one, one * one] for one in textures]), (size, size))
    product, energy = fft.irfft2(ours * theirs.conj(), (size, size))
    score = product / np.sqrt(np.maximum(energy, 0.02 * energy.max() + 1))
    east, north = (round(middle / 2) + np.arange(-span, span + 1) for middle in centring)
    score = score[np.ix_(north % size, east % size)]
    row, column = np.unravel_index(score.argmax(), score.shape)
    peak = score[row, column]
    score[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = 0
    if peak <= _CLEAR_PEAK * score.max():
        return None
    return rigid(np.eye(3), 2 * a.texel * np.array([east[column], north[row], 0])) @ centred


def _refine(a: Patch, b: Patch, X_AB: Floats) -> Match | None:
    """Refine a guess that is good to a few texels, by following windows from one texture to the other."""
    texels = _shared_posts(a, b, X_AB)
    if len(texels) < LEAST_SHARED:
        return None
    if len(texels) > _MOST_TRACKED:
        texels = texels[(texels.sum(axis=1) // POST) % 2 == 0]
    texels = texels[:: math.ceil(len(texels) / _MOST_TRACKED)].astype(np.float32)
    to_b = _planar(a, b, X_AB)
    found, status, mismatch = cv2.calcOpticalFlowPyrLK(
        a.texture,
        b.texture,
        texels,
        (texels @ to_b[:, :2].T + to_b[:, 2]).astype(np.float32),
        winSize=(_WINDOW, _WINDOW),
        maxLevel=1,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.02),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    good = (status.ravel() > 0) & (mismatch.ravel() < _WORST_MISMATCH)
    if good.sum() < _LEAST_TRACKED:
        return None
    fit = _fit(a, b, a.points(texels[good]), b.points(found[good]), X_AB)
    return fit if fit.tracks >= max(_LEAST_TRACKED, 0.5 * good.sum(), 0.12 * len(texels)) else None


def _ray_covariance(patch: Patch, points: Floats) -> Floats:
    """An error in disparity moves a point along its ray, by Z² σ / (f B)."""
    rays = points - patch.eye
    error = rays * (np.linalg.norm(rays, axis=1, keepdims=True) * _DISPARITY_NOISE / patch.focal_baseline)
    return error[:, :, None] * error[:, None, :]


def _fit(a: Patch, b: Patch, p_A: Floats, p_B: Floats, X_AB: Floats) -> Match:
    """Gauss-Newton from the median shift, with Cauchy weights. Nothing in it is random."""
    R, shift = X_AB[:3, :3], np.median(p_A - p_B @ X_AB[:3, :3].T, axis=0)
    covariance = _ray_covariance(a, p_A) + R @ _ray_covariance(b, p_B) @ R.T
    whitening = np.linalg.inv(np.linalg.cholesky(covariance + (_TRACKING_NOISE * a.texel) ** 2 * np.eye(3)))
    for scale in (100.0, 25.0, 4.0, 4.0, 4.0):
        arms = p_B @ R.T
        misses = np.einsum("nij,nj->ni", whitening, p_A - arms - shift)
        jacobian = np.concatenate([whitening, np.cross(arms[:, None], whitening)], axis=2).reshape(-1, 6)
        squares = np.sum(misses**2, axis=1)
        weighted = jacobian.T * np.repeat(1 / (1 + squares / scale), 3)
        covariance = np.linalg.inv(weighted @ jacobian + 1e-6 * np.eye(6))
        step = covariance @ weighted @ misses.ravel()
        R, shift = rotation(step[3:]) @ R, shift + step[:3]
    return Match(rigid(R, shift), _INFLATION**2 * covariance, int(np.count_nonzero(squares < _OUTLIER)))
