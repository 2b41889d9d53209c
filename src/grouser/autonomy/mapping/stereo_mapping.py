"""Puts stereo views into the local map, and marks the ground that the cameras cannot show."""

import numpy as np

from grouser.autonomy.limits import Limits
from grouser.autonomy.mapping.local_map import REACH
from grouser.autonomy.mapping.scan import scan_of
from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.motion import without_things
from grouser.autonomy.perception.stereo import StereoView
from grouser.autonomy.world_model import WorldModel
from grouser.support.arrays import Floats

Views = list[tuple[StereoView, Floats]]  # each with X_WB


def with_camera_poses(views: Views) -> list[tuple[StereoView, Floats]]:
    """The views with X_WC in place of X_WB."""
    return [(view, X_WB @ view.X_BC) for view, X_WB in views]


def without_deck(view: StereoView, X_WC: Floats, world: WorldModel) -> StereoView:
    """The view with a lander's deck masked out, if one is near."""
    deck = world.local.deck
    return deck.masked(view, X_WC) if deck and deck.is_near(X_WC[:2, 3]) else view


def assume_start(world: WorldModel, X_WB: Floats, radius: float, limits: Limits) -> None:
    """Assume that the unseen ground within a radius of the rover is flat."""
    world.local.centre_on(X_WB[:2, 3])
    world.local.assume(np.array([*X_WB[:2, 3], radius]), X_WB, limits.height)


def update_deck(world: WorldModel, views: Views, cameras: CameraRig, X_WB: Floats, limits: Limits) -> None:
    """Refine a lander's outline, and forget what stood on it. Call this before the views are added."""
    if world.local.deck:
        world.local.deck.update(with_camera_poses(views), X_WB[:2, 3], limits)
    if world.local.aboard:
        for view, X_WC in with_camera_poses(views):
            world.local.clear_deck(view, X_WC, 0.8 * cameras.camera_height(view.camera))


def add_views(world: WorldModel, views: Views, X_WB: Floats, limits: Limits) -> None:
    """Add the views as one scan. Moving obstacles are left out, since they would leave a trail in the map."""
    world.local.centre_on(X_WB[:2, 3])
    posed = [
        (without_things(without_deck(view, X_WC, world), X_WC, world.moving.discs(view.time)), X_WC)
        for view, X_WC in with_camera_poses(views)
    ]
    if scan := scan_of(posed, limits.cell, REACH * limits.cell, limits.step):
        world.local.add(scan, limits.sure_step)
        world.lift_zones(limits.sure_step)


def mark_occluded(world: WorldModel, views: Views, cameras: CameraRig, limits: Limits) -> None:
    """Mark the ground near the rover that is still unknown although it lay in these views."""
    reach = limits.reach + 1.5 * cameras.camera_height(views[0][0].camera)
    for view, X_WB in views:
        world.local.mark_occluded(view, X_WB, limits.height, reach)
