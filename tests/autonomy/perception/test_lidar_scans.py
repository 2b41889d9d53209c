"""A lidar's sweeps, the scans that they make and the matching of those, against surfaces that are known exactly."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grouser.autonomy.localisation.scan_matching import match
from grouser.autonomy.mapping import sweeps
from grouser.autonomy.perception.lidar import Sweep, deskewed, ray_spacing
from grouser.rovers.kinematics import moved
from grouser.rovers.solids import rigid, rotation_from_rpy

EYE = np.array([0.0, 0.0, 1.2])


def rays(channels, samples=720):
    up, around = np.meshgrid(np.radians(np.linspace(-45, -5, channels)), np.linspace(-np.pi, np.pi, samples, False))
    directions = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1)
    return directions.reshape(-1, 3), np.tile(np.arange(channels), samples)


def test_the_motion_during_a_sweep_is_undone():
    def pose_at(time):
        return rigid(rotation_from_rpy(0.1 * time, 0.0, 0.5 * time), np.array([time, 0.0, 0.0]))

    fixed, offsets = np.random.default_rng(1).uniform(-5, 5, (50, 3)), np.linspace(-0.2, 0, 50)
    measured = np.array([moved(np.linalg.inv(pose_at(t)), point) for t, point in zip(offsets, fixed, strict=True)])
    assert np.abs(measured - fixed).max() > 0.3
    assert np.abs(deskewed(measured, offsets, pose_at) - fixed).max() < 1e-3  # a chord's error: r (ω t)² / 8


@pytest.mark.parametrize(("channels", "samples", "degrees"), [(17, 720, 2.5), (81, 90, 4.0), (1, 720, 90.0)])
def test_the_spacing_is_that_of_the_rings_or_of_their_rays(channels, samples, degrees):
    assert math.degrees(ray_spacing(*rays(channels, samples))) == pytest.approx(degrees)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(channels=st.integers(4, 64), slope=st.floats(-0.3, 0.3))
def test_gaps_between_rings_are_neither_seen_nor_steps(limits, channels, slope):
    directions, rings = rays(channels)
    ranges = EYE[2] / (slope * directions[:, 0] - directions[:, 2])
    eye = np.array([0.013, 0.007, EYE[2] - limits.height])  # off the cells' edges
    points = (eye + ranges[:, None] * directions)[ranges > 0]
    sweep = Sweep(0.0, eye, points, ray_spacing(directions, rings), 0.0)
    ground = sweeps.ground_points(sweep, limits)
    scan = sweeps.ground_scan(ground, sweep.eye, sweep, limits)
    assert np.count_nonzero(scan.weight) == pytest.approx(len(np.unique(ground[:, :2] // limits.cell, axis=0)), 0.01)
    assert np.abs(scan.relief).max() < limits.sure_step / 3


def test_a_planar_lidar_adds_only_what_stands_over_known_ground(mapped, limits):
    local = mapped(lambda x, y: np.where(x < 4, 0 * y, np.nan)).local
    post, soil, beyond = (3.0, 1.0, 0.5), (3.0, -1.0, 0.03), (6.0, 0.0, 0.5)
    scan = sweeps.obstacle_scan(np.array([post, soil, beyond]), np.array([0, 0, 0.5]), 0.01, local, limits)
    assert np.count_nonzero(scan.weight) == 1
    local.add(scan)
    assert local.tallest(np.array([3.0, 1.0, 0.2]))[1] == pytest.approx(0.5, abs=0.01)


def test_the_ground_below_a_deck_is_not_taken_for_the_rovers_own():
    directions = rays(16)[0]
    for drop, expected in ((0.0, 1.2), (0.8, math.inf)):
        points = EYE - directions * (EYE[2] + drop) / directions[:, 2:]
        assert sweeps.blind_radius(points, rigid(np.eye(3), np.array([0, 0, 0.4])), 0.4) == pytest.approx(expected)


def heights(shift, roughness, seed):
    random, (y, x) = np.random.default_rng(seed), 0.05 * np.indices((120, 120)) + np.reshape(shift[::-1], (2, 1, 1))
    rocks = sum(np.exp(-((x - a) ** 2 + (y - b) ** 2) / 0.04) for a, b in ((1, 1), (4, 2), (2, 5), (5, 4.5), (3, 3)))
    return roughness * rocks + 0.1 * x + seed + random.normal(0, 0.005, x.shape), random.random(x.shape) < 0.7


def test_matching_finds_a_drift_among_rocks_and_none_on_a_plain_slope():
    shift, covariance = match(heights((0.08, -0.05), 0.2, 1), heights((0, 0), 0.2, 2), 0.05)
    assert shift == pytest.approx([0.08, -0.05], abs=0.01) and np.sqrt(covariance.max()) < 0.03
    assert match(heights((0.08, -0.05), 0.0, 1), heights((0, 0), 0.0, 2), 0.05) is None
