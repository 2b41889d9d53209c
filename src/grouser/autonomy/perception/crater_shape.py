"""Measures craters, by fitting a family of shapes to stereo's points. Light and shade play no part.

At ρ radii from the centre, the surface is the lower of a bowl, ρᵖ − 1, and of ejecta, r (ρ⁻³ − 1) (McGetchin et al.
1973), with their crease rounded. The power p is 1 for a cone, 2 for a paraboloid and more for a flat floor, and the
rim r may be zero. The outline is an ellipse, and the ground that the crater lies on is a quadric.
"""

import math
from typing import NamedTuple

import numpy as np

from grouser.autonomy.perception.far_points import FarPoints
from grouser.support.arrays import Array, Floats

_REACH = 1.6  # radii within which points are fitted
_MOST_POINTS = 224
_INDEPENDENT = 60.0  # the most points that count, since neighbours share their errors
_STEPS = (4, 3)  # of Gauss-Newton, each time that the points are chosen
_LONGEST_STEP = 0.25  # in any parameter of the outline or the profile
_ROUNDING = 0.25  # of the crease, in depths; assumed
_DISPARITY_NOISE = 0.2  # px RMS on far ground
_ROUGHNESS = 0.006, 0.008  # RMS that is no crater, in metres and in radii; assumed
_ABOVE, _BELOW = 1.4, 2.0  # standard deviations at which a point begins to count less; rocks are above the soil

#: The parameters, each with its prior's mean and standard deviation, which are assumed. Lengths are in radii.
_PRIORS = {
    "x": (0.0, 0.3),
    "y": (0.0, 0.3),
    "log radius": (0.0, 0.3),
    "stretch along x": (0.0, 0.12),
    "stretch along x = y": (0.0, 0.12),
    "log power": (math.log(2), 0.2),
    "depth": (0.2, 0.15),  # before the rounding
    "rim": (0.28, 0.12),
    "height": (0.0, 100.0),
    "slope along x": (0.0, 1.0),
    "slope along y": (0.0, 1.0),
    "x² + y²": (0.0, 0.025),
    "x² − y²": (0.0, 0.025),
    "2 x y": (0.0, 0.025),
}
_MEANS, _SPREADS = np.array(list(_PRIORS.values()), np.float32).T
_RADIUS, _DEPTH, _HEIGHT = (list(_PRIORS).index(name) for name in ("log radius", "depth", "height"))
_GROUND = slice(_HEIGHT, None)
_ORDER = np.arange(_MOST_POINTS) * (math.sqrt(5) - 1) / 2 % 1  # picks evenly from a list, in step with no row


class Shapes(NamedTuple):
    """One row for each crater."""

    centres: Floats  # x, y and the height of the rim
    diameters: Floats
    ratios: Floats  # depth from rim to floor, over diameter
    errors: Floats  # of the ratios: one standard deviation


class _Patches(NamedTuple):
    """The points round each crater, from its centre and in its radii, as [xyz, crater, point]."""

    places: Array
    noise: Array  # one standard deviation along each point's ray
    weights: Array  # [crater, point]; zero where there are too few points to fill a row
    roughness: Array  # [crater, 1]: a variance


def fit_shapes(points: FarPoints, centres: Floats, diameters: Floats) -> Shapes:
    """Refine guesses at craters, all at once. `centres` is [crater, xyz]."""
    origin = centres.mean(axis=0)
    soil = np.vstack([points.places - origin[:, None], points.rays], dtype=np.float32)[:, ~points.flying]
    centres, radii, shapes = centres - origin, diameters / 2, np.tile(_MEANS, (len(centres), 1))
    for steps in _STEPS:
        shapes, information = _solve(_patches(soil, centres, radii), shapes, steps)
        rim = shapes[:, _HEIGHT] + shapes[:, _DEPTH] * (shapes[:, _DEPTH + 1] - _ROUNDING / 2)
        centres = centres + radii[:, None] * np.column_stack([shapes[:, :2], rim])
        growth = np.exp(shapes[:, _RADIUS])
        radii = radii * growth
        shapes[:, _DEPTH] /= growth
        shapes[:, : _RADIUS + 1] = 0
    gradient = np.zeros(shapes.shape)
    gradient[:, _DEPTH], gradient[:, _RADIUS] = 1 / growth, -shapes[:, _DEPTH]
    variance = np.sum(gradient * np.linalg.solve(information, gradient[..., None])[..., 0], axis=1)
    to_ratio = (1 - _ROUNDING / 2) / 2
    return Shapes(centres + origin, 2 * radii, to_ratio * shapes[:, _DEPTH].astype(float), to_ratio * np.sqrt(variance))


def _patches(soil: Array, centres: Floats, radii: Floats) -> _Patches:
    """`soil` is [place and ray, point]."""
    chosen, used = np.zeros((len(radii), _MOST_POINTS), int), np.zeros((len(radii), _MOST_POINTS), np.float32)
    east, north = np.ascontiguousarray(soil[:2])
    for row, ((x, y, _), radius) in enumerate(zip(centres.tolist(), radii.tolist(), strict=True)):
        near = np.flatnonzero((east - x) ** 2 + (north - y) ** 2 < (_REACH * radius) ** 2)
        near = near[(_ORDER * len(near)).astype(int)] if len(near) > _MOST_POINTS else near
        chosen[row, : len(near)], used[row, : len(near)] = near, 1
    picked, radius = soil[:, chosen], radii[:, None].astype(np.float32)
    places = used * (picked[:3] - centres.T[..., None].astype(np.float32)) / radius
    weights = used * _INDEPENDENT / np.maximum(used.sum(axis=1, keepdims=True), _INDEPENDENT)
    roughness = (_ROUGHNESS[0] / radius) ** 2 + _ROUGHNESS[1] ** 2
    return _Patches(places, _DISPARITY_NOISE * picked[3:] / radius, weights, roughness)


def _solve(patches: _Patches, shapes: Array, steps: int) -> tuple[Array, Floats]:
    """Robust total least squares, by the Gauss-Helmert model. Returns the parameters and their information matrices.

    A point's error is along its ray, so each step also slides the points, and takes the surface's slope where they
    then are. Fitting heights alone would flatten the far wall.
    """
    (x, y, z), (east, north, up) = patches.places, patches.noise
    shapes, slide = shapes.copy(), np.zeros_like(x)
    shapes[:, _GROUND] = 0
    for step in range(steps + 1):
        surface, slope_x, slope_y, jacobian = surface_of(shapes, x + slide * east, y + slide * north)
        approach = up - slope_x * east - slope_y * north
        residual = z + slide * (up - approach) - surface
        variance = patches.roughness + np.maximum(approach**2, up**2)
        trust = _trust(residual**2 / variance / max(3 - step, 1) ** 2, residual > 0) if step else np.float32(1)
        trust = trust * np.clip(approach * up / (up**2 + 1e-12) + 0.1, 0.02, 1)  # a wall that faces away is unseen
        free = slice(None) if step else _GROUND  # the ground is placed first
        weighted = jacobian[:, free] * (patches.weights * trust / variance)[:, None]
        prior = 1 / _SPREADS[free].astype(float) ** 2
        information = weighted @ jacobian[:, free].transpose(0, 2, 1) + np.diag(prior)
        pull = weighted @ residual[..., None] + (prior * (_MEANS - shapes)[:, free])[..., None]
        change = np.linalg.solve(information, pull)[..., 0].astype(np.float32)
        if step:
            change /= np.maximum(np.abs(change[:, :_DEPTH]).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
            left = residual - (change[:, None] @ jacobian)[:, 0]
            slide = np.clip(-left * approach * trust / variance, -3, 3)
        shapes[:, free] += change
    return shapes, information


def _trust(squared: Array, above: Array) -> Array:
    """Weights for squared residuals in standard deviations: Geman-McClure's above the surface, and Cauchy's below."""
    return np.where(above, 1 / (1 + squared / _ABOVE**2) ** 2, 1 / (1 + squared / _BELOW**2))


def surface_of(shapes: Array, x: Array, y: Array) -> tuple[Array, Array, Array, Array]:
    """Heights and their slopes along x and y, as [crater, point], and the Jacobian as [crater, parameter, point].

    The slopes leave out the quadric's curvature.
    """
    x0, y0, log_radius, along, across, log_power, depth, rim, _, tilt_x, tilt_y = shapes.T[:11, :, None]
    scale, power = np.exp(-log_radius), np.exp(log_power)
    u, v = (x - x0) * scale, (y - y0) * scale
    even, odd = u * u - v * v, 2 * u * v
    ellipse = np.maximum(u * u + v * v + along * even + across * odd, 0)
    squared = ellipse + 1e-3  # ρ², which blunts a cone's tip
    log_rho, outer = np.log(squared) / 2, np.maximum(squared, 0.3)
    wall, thinning = np.exp(np.minimum(power * log_rho, 8)), 1 / (outer * np.sqrt(outer))
    bowl, ejecta = wall - 1, rim * (thinning - 1)
    root = np.sqrt((bowl - ejecta) ** 2 + _ROUNDING**2)
    profile, inside = (bowl + ejecta - root) / 2 + rim, (1 - (bowl - ejecta) / root) / 2
    bowl_rise, outside = depth * inside * power * wall, depth * (1 - inside)  # the first is for a unit of log ρ
    rise = bowl_rise - 3 * outside * rim * thinning * (squared > 0.3)
    steepness = rise / squared
    slope_x = steepness * scale * (u + along * u + across * v)
    slope_y = steepness * scale * (v - along * v + across * u)
    outline = [-slope_x, -slope_y, -steepness * ellipse, steepness * even / 2, steepness * odd / 2]
    section = [bowl_rise * log_rho, profile, outside * (thinning - 1) + depth]
    ground = [np.ones_like(x), x, y, x * x + y * y, x * x - y * y, 2 * x * y]
    jacobian = np.stack([*outline, *section, *ground], axis=1)
    heights = depth * profile + (shapes[:, None, _GROUND] @ jacobian[:, _GROUND])[:, 0]
    return heights, slope_x + tilt_x, slope_y + tilt_y, jacobian
