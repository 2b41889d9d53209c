"""Moves a sketch from the pose that its file draws to the pose with all joints at zero.

The two differ where an MJCF joint has a `ref`. Wheels and suspension are recognised as drawn, since the rover stands
so, and a run starts so. Afterwards each joint's position, limits and spring are in the file's own figures.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.rovers.description import Wheel
from grouser.rovers.importing.sketch import Sketch
from grouser.rovers.solids import vec3


def move_to_zero(sketch: Sketch, wheels: list[Wheel]) -> list[Wheel]:
    """Returns the wheels at their new places."""
    jointed, centers = sketch.jointed, {wheel.link: np.array(wheel.center) for wheel in wheels}
    for body in jointed.values():
        pivot, reference = body.pivot, body.pivot.reference
        if not reference:
            continue
        rotation, shift = np.eye(3), -reference * pivot.axis
        if pivot.kind == "hinge":
            rotation = Rotation.from_rotvec(-reference * pivot.axis).as_matrix()
            shift = body.origin - rotation @ body.origin
        carried = sketch.subtree(body)
        sketch.move(carried, rotation, shift)
        centers |= {one.name: rotation @ centers[one.name] + shift for one in carried if one.name in centers}
        pivot.limits = pivot.limits and (pivot.limits[0] + reference, pivot.limits[1] + reference)
        pivot.start += reference
        pivot.spring_reference += reference
    for name, coupling in sketch.couplings.items():
        offset = jointed[name].pivot.reference - coupling.ratio * jointed[coupling.leader].pivot.reference
        sketch.couplings[name] = replace(coupling, offset=coupling.offset + offset)
    for wheel in wheels:
        if np.linalg.norm(centers[wheel.link] - wheel.center) > wheel.radius:
            text = "The autonomy and the test rigs size the rover with its joints at zero, far from their ref, for"
            sketch.notes.add(text, wheel.name)
    return [replace(wheel, center=vec3(centers[wheel.link])) for wheel in wheels]
