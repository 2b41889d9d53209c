"""Describes an object to the pilot, from where the operator's view shows it.

W is the true world, P the world as the pilot believes it to be, and O the object's own frame.
"""

import math

import numpy as np

from grouser.dynamics.scene.body_set import as_matrix
from grouser.dynamics.scene.rigid_objects import RigidObject
from grouser.interface.guidance import PickOrder
from grouser.operations.session import GuidedSession
from grouser.operations.view import Telemetry
from grouser.rovers.markers import MarkerSettings
from grouser.rovers.solids import rigid, rotation_from_rpy
from grouser.simulation.object_settings import ObjectSettings
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.support.settings import validate

_THINNEST = 0.005  # m, of a `PickOrder`'s sides


def loose_objects(session: GuidedSession) -> list[str]:
    """The names of the objects that are not fixed."""
    return [name for name, (_, solid) in session.simulation.scene.objects.named.items() if solid.mass]


def pick_order(session: GuidedSession, name: str, arm: str) -> PickOrder:
    """Raises InputError, with the reason, for an object that this arm's gripper cannot take."""
    description = session.simulation.rover.description
    gripper = description.grippers[description.arms[arm].gripper]
    _, solid = session.simulation.scene.objects.known(name, "pick_up")
    if not solid.mass:
        raise InputError(f"pick_up: {name!r} is fixed; only an object with a mass can be picked up")
    if gripper.kind == "dock" and not any(solid.port):
        raise InputError(f"pick_up: {name!r} has no port, and the gripper is a dock; give the object port = true")
    telemetry = session.traffic.view.telemetry
    rows = telemetry.scene.objects
    if not len(seen := rows[rows[:, 0] == session.executive.poses.number(solid.placed)]):
        raise InputError(f"pick_up: no telemetry has shown {name!r} yet; wait until it has")
    X_WO, (low, high) = as_matrix(seen[0, 1:].copy()) @ np.linalg.inv(solid.X_OB), _bounds(solid)
    hand, X_PO = telemetry.arms[arm], _believed_world(telemetry) @ X_WO
    if hand.holding and telemetry.mode == "manual" and session.are_arms_at_rest():
        tool = as_matrix(np.array([*telemetry.position, *telemetry.orientation]))[:3] @ (*hand.position, 1.0)
        if math.dist(tool, X_WO[:3] @ (*(low + high) / 2, 1.0)) > math.dist(low, high):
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
        "marker": _top_marker(session, name) if up == 2 and X_PO[2, 2] > 0 else None,
    }
    return validate(PickOrder, order, "pick_up")


def _believed_world(telemetry: Telemetry) -> Floats:
    """X_PW, from the rover's true and reported poses at one instant. The pilot starts out knowing its true pose."""
    status, true = telemetry.status, telemetry.pose_at_status
    if not (status and true):
        return np.eye(4)
    X_PB = rigid(rotation_from_rpy(status.roll, status.pitch, status.heading), status.position)
    return X_PB @ np.linalg.inv(rigid(rotation_from_rpy(*true[3:]), true[:3]))


def _bounds(solid: RigidObject) -> tuple[Floats, Floats]:
    """The corners of the box that holds it, in O."""
    placed = solid.placed
    if placed.kind == "sphere":
        radius = np.linalg.norm(placed.pieces[0], axis=1).max()
        return np.full(3, -radius), np.full(3, radius)
    points = (placed.mesh[0] if placed.mesh else np.vstack(placed.pieces)) @ solid.X_OB[:3, :3].T + solid.X_OB[:3, 3]
    return points.min(axis=0), points.max(axis=0)


def _top_marker(session: GuidedSession, name: str) -> MarkerSettings | None:
    added = [one["keys"] for one in session.simulation.scene.objects.save()["added"] if one.get("name") == name]
    settings = validate(ObjectSettings, added[-1], name) if added else session.simulation.scenario.objects.get(name)
    if not (settings and settings.marker and settings.marker.top):
        return None
    return MarkerSettings(**settings.marker.model_dump(exclude={"top"}))
