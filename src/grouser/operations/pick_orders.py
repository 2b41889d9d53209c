"""Describes an object to the pilot, from where the operator's view shows it.

P is the world as the pilot believes it to be, and O the object's own frame.
"""

import math

import numpy as np

from grouser.dynamics.scene.body_set import as_matrix
from grouser.dynamics.scene.rigid_objects import RigidObject
from grouser.interface.guidance import PickOrder
from grouser.operations.guided_rover import GuidedRover
from grouser.rovers.markers import MarkerSettings
from grouser.simulation.object_settings import ObjectSettings
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.settings import validate

_THINNEST = 0.005  # m, the least size of a `PickOrder`'s box along any axis


def loose_objects(rover: GuidedRover) -> dict[int | None, str]:
    """The names of the objects that are not fixed, by the numbers of their shapes."""
    number = rover.executive.poses.number
    return {number(solid.placed): name for name, (_, solid) in rover.scene.objects.named.items() if solid.mass}


def pick_order(rover: GuidedRover, name: str, arm: str) -> PickOrder:
    """Raises InputError, with the reason, for an object that this arm's gripper cannot take."""
    description, view = rover.entity.kind.description, rover.traffic.view
    gripper = description.grippers[description.arms[arm].gripper]
    _, solid = rover.scene.objects.known(name, "pick_up")
    if not solid.mass:
        raise InputError(f"pick_up: {name!r} is fixed; only an object with a mass can be picked up")
    if gripper.kind == "dock" and not any(solid.port):
        raise InputError(f"pick_up: {name!r} has no port, and the gripper is a dock; give the object port = true")
    rows = view.sighted.objects
    if not len(seen := rows[rows[:, 0] == rover.executive.poses.number(solid.placed)]):
        raise InputError(f"pick_up: no telemetry has shown {name!r} yet; wait until it has, or drive nearer")
    X_PO, (low, high) = as_matrix(seen[0, 1:].copy()) @ np.linalg.inv(solid.X_OB), _bounds(solid)
    hand = view.telemetry.arms[arm]
    if hand.holding and view.telemetry.mode == "manual" and rover.are_arms_at_rest():
        tool = as_matrix(np.array([*view.pose.position, *view.pose.orientation]))[:3] @ (*hand.position, 1.0)
        if math.dist(tool, X_PO[:3] @ (*(low + high) / 2, 1.0)) > math.dist(low, high):
            raise InputError(f"pick_up: the gripper holds something other than {name!r}; set that down and let go")
    up = int(abs(X_PO[2, :3]).argmax())
    along, across = (axis for axis in range(3) if axis != up)
    size = np.maximum(high - low, _THINNEST)[[along, across, up]]
    if gripper.kind == "fingers" and (width := size[:2].min()) >= gripper.opening:
        raise InputError(f"pick_up: {name!r} is {width:.3g} m wide, and the fingers open to {gripper.opening:.3g} m")
    is_round = solid.placed.kind == "sphere" or (solid.placed.kind == "cylinder" and up == 2)
    order = {
        "name": name,
        "position": (X_PO[:3] @ (*(low + high) / 2, 1.0)).tolist(),
        "heading": math.atan2(X_PO[1, along], X_PO[0, along]),
        "size": size.round(6).tolist(),
        "shape": solid.placed.kind if is_round else "box",
        "color": solid.placed.color,
        "marker": _top_marker(rover, name) if up == 2 and X_PO[2, 2] > 0 else None,
    }
    return validate(PickOrder, order, "pick_up")


def _bounds(solid: RigidObject) -> tuple[Floats, Floats]:
    """The low and high corners of the object's bounding box, in O."""
    placed = solid.placed
    if placed.kind == "sphere":
        radius = np.linalg.norm(placed.pieces[0], axis=1).max()
        return np.full(3, -radius), np.full(3, radius)
    points = (placed.mesh[0] if placed.mesh else np.vstack(placed.pieces)) @ solid.X_OB[:3, :3].T + solid.X_OB[:3, 3]
    return points.min(axis=0), points.max(axis=0)


def _top_marker(rover: GuidedRover, name: str) -> MarkerSettings | None:
    added = [one["keys"] for one in rover.scene.objects.save()["added"] if one.get("name") == name]
    settings = validate(ObjectSettings, added[-1], name) if added else rover.scene.scenario.objects.get(name)
    if not (settings and settings.marker and settings.marker.top):
        return None
    return MarkerSettings(**settings.marker.model_dump(exclude={"top"}))
