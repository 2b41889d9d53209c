"""The steps from a model file to a draft rover."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from grouser.rovers.description import Joint, Link, RoverDescription
from grouser.rovers.draft import Draft, centered
from grouser.rovers.fitting import joint_overrides, overridden_couplings
from grouser.rovers.importing.documents import read_document
from grouser.rovers.importing.drives import name_unused_figures, stated_motors
from grouser.rovers.importing.gearing import cut_loops
from grouser.rovers.importing.masses import share_out
from grouser.rovers.importing.meshes import Meshes
from grouser.rovers.importing.names import replace_control_characters
from grouser.rovers.importing.packages import Finder
from grouser.rovers.importing.references import move_to_zero
from grouser.rovers.importing.roles import find_mast, find_steering, hold_the_rest, name_odd_wheels
from grouser.rovers.importing.sketch import Body, Notes, Sketch
from grouser.rovers.importing.surfaces import repair_shapes
from grouser.rovers.importing.suspension import Stance, limit_travel
from grouser.rovers.importing.tidying import tidy
from grouser.rovers.importing.urdf import read_urdf
from grouser.rovers.importing.viewpoints import mounts, stated_cameras
from grouser.rovers.importing.wheels import find_wheels
from grouser.rovers.settings import RoverDesign
from grouser.rovers.solids import vec3
from grouser.support.errors import InputError


def import_model(path: Path, design: RoverDesign) -> Draft:
    """The rover in a URDF, xacro or MJCF file. What `design` says takes the place of any guess."""
    notes = Notes()
    try:
        return _recognise(_read(path, design, notes), design)
    except InputError as error:
        missing = [line for line in notes.lines() if line.startswith("Missing includes")]
        raise InputError("\n".join([str(error).removeprefix(f"{path}: "), *missing])) from None


def _read(path: Path, design: RoverDesign, notes: Notes) -> Sketch:
    finder = Finder(path, design.packages or {}, notes)
    root = read_document(path, design.args or {}, finder, notes)
    meshes = Meshes(finder, notes, design.gltf_up)
    if root.tag == "mujoco":
        from grouser.rovers.importing.mjcf import read_mjcf

        return read_mjcf(root, path.resolve().parent, finder, meshes, notes)
    if root.tag != "robot":
        raise InputError(
            f"begins with <{root.tag}>, which is not read; give a URDF or xacro (<robot>) or MJCF (<mujoco>)"
        )
    replace_control_characters(root, notes)
    return read_urdf(root, meshes, notes)


def _recognise(sketch: Sketch, design: RoverDesign) -> Draft:
    tidy(sketch, design)
    wheels = find_steering(sketch, find_wheels(sketch, design))

    cut_loops(sketch)
    own = joint_overrides(design, sketch.jointed)
    sketch.couplings = {
        one.follower: one for one in overridden_couplings(sketch.couplings.values(), sketch.jointed, own)
    }
    pinned = {name for name, one in own.items() if one.follows is not None or one.ratio is not None}
    Stance(sketch, wheels, pinned).settle(design.differential)
    limit_travel(sketch, design, own)
    head = find_mast(sketch)
    hold_the_rest(sketch, wheels)
    name_odd_wheels(sketch, wheels, {name for name, one in own.items() if one.role})

    repair_shapes(sketch, wheels)
    share_out(sketch, wheels, design.mass)
    wheels = move_to_zero(sketch, wheels)
    name_unused_figures(sketch, design, own)
    cameras = stated_cameras(sketch)
    links = tuple(map(_link, sketch.bodies.values()))
    rover = RoverDescription(sketch.name, links, tuple(wheels), tuple(sketch.couplings.values()))
    pivots = {name: body.pivot for name, body in sketch.jointed.items()}
    rover, motors = stated_motors(rover, pivots, design, sketch.notes)
    rover = replace(rover, assumptions=sketch.notes.lines())
    return centered(Draft(rover, mounts(sketch, wheels, head), motors, cameras))


def _link(body: Body) -> Link:
    pivot, joint = body.pivot, None
    if body.parent is not None:
        assert pivot.role
        joint = Joint(
            pivot.name,
            pivot.role,
            vec3(np.round(pivot.axis, 12) + 0.0),
            "slide" if pivot.kind == "slide" else "hinge",
            pivot.limits,
            pivot.stiffness if pivot.role == "suspension" else 0.0,
            pivot.damping,
            pivot.start,
            spring_reference=pivot.spring_reference if pivot.role == "suspension" else 0.0,
            armature=pivot.armature,
        )
    origin, center = vec3(body.origin), vec3(body.center)
    return Link(body.name, body.parent, origin, joint, float(body.mass), center, body.inertia, tuple(body.shapes))
