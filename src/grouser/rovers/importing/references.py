"""Moves a raw model from the pose that its file draws to the pose with all joints at zero.

The two differ where an MJCF joint has a `ref`. Wheels and suspension are recognised in the drawn pose, in which the
rover stands and a run starts. Afterwards each joint's position, limits and spring have the file's own values.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.rovers.description import Wheel
from grouser.rovers.importing.raw_model import RawModel
from grouser.rovers.solids import vec3


def move_to_zero(raw: RawModel, wheels: list[Wheel]) -> list[Wheel]:
    """Move the model, and return the wheels at their new positions."""
    jointed, centers = raw.jointed, {wheel.link: np.array(wheel.center) for wheel in wheels}
    for body in jointed.values():
        joint, reference = body.joint, body.joint.reference
        if not reference:
            continue
        rotation, shift = np.eye(3), -reference * joint.axis
        if joint.kind == "hinge":
            rotation = Rotation.from_rotvec(-reference * joint.axis).as_matrix()
            shift = body.origin - rotation @ body.origin
        carried = raw.subtree(body)
        raw.move(carried, rotation, shift)
        centers |= {one.name: rotation @ centers[one.name] + shift for one in carried if one.name in centers}
        joint.limits = joint.limits and (joint.limits[0] + reference, joint.limits[1] + reference)
        joint.start += reference
        joint.spring_reference += reference
    for name, coupling in raw.couplings.items():
        offset = jointed[name].joint.reference - coupling.ratio * jointed[coupling.leader].joint.reference
        raw.couplings[name] = replace(coupling, offset=coupling.offset + offset)
    for wheel in wheels:
        if np.linalg.norm(centers[wheel.link] - wheel.center) > wheel.radius:
            text = "The autonomy and the test rigs size the rover with its joints at zero, far from their ref, for"
            raw.notes.add(text, wheel.name)
    return [replace(wheel, center=vec3(centers[wheel.link])) for wheel in wheels]
