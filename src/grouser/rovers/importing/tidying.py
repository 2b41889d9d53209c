"""Makes a sketch one tree of moving links, in metres, before anything is recognised in it."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from grouser.rovers.description import Shape
from grouser.rovers.draft import named
from grouser.rovers.importing.masses import repair_link
from grouser.rovers.importing.sketch import Body, Frame, Pivot, Sketch
from grouser.rovers.settings import RoverDesign
from grouser.rovers.solids import Mass, combined, outline, vec3
from grouser.support.errors import InputError

MAX_JOINTS = 200
MILLIMETRE = 0.001
_LARGEST_ROVER = 30.0  # m between joints; a model that is larger is in millimetres
_LONGEST, _BROADEST = 6.0, 2.5  # times the span of the joints: no part of a rover is longer, or broader
_FEWEST_ROLLERS = 5


def tidy(sketch: Sketch, design: RoverDesign) -> None:
    _override_joints(sketch, design)
    _prune(sketch, design.ignore or ())
    _drop_dummy_roots(sketch)
    if sum(body.pivot.kind == "hinge" for body in sketch.jointed.values()) < 2 or not sketch.span:
        raise InputError(
            "has no wheels, since it has no two hinges set apart; "
            'if the wheels are on fixed joints, free each with joints.NAME.role = "wheel"'
        )
    _make_metric(sketch, design.scale)
    _drop_outsize_shapes(sketch)
    span = sketch.span
    for body in sketch.bodies.values():
        repair_link(body, span, sketch.notes)
        body.shapeless_mass = 0.0 if body.shapes else body.mass
        if body.lacks_meshes and not any(shape.visible for shape in body.shapes):
            body.shapes = [replace(shape, visible=True) for shape in body.shapes]
        if body.parent and body.pivot.kind == "free":
            body.pivot.kind = "fixed"
            sketch.notes.add("Ball, planar and floating joints inside the rover are fixed", body.pivot.name)
    _fuse_fixed(sketch)
    _root_at_chassis(sketch)
    _fix_rollers(sketch)
    _fuse_fixed(sketch)
    if len(sketch.bodies) > MAX_JOINTS:
        raise InputError(f"has over {MAX_JOINTS} moving joints, the limit; leave some out with ignore = [LINK, ...]")


def _override_joints(sketch: Sketch, design: RoverDesign) -> None:
    jointed = sketch.jointed
    for name, override in (design.joints or {}).items():
        pivot = named(jointed, name, "joint", "joints").pivot
        if override.role == "fixed":
            pivot.kind = "fixed"
        elif override.role:
            pivot.role, pivot.kind = override.role, "slide" if pivot.kind == "slide" else "hinge"
        elif pivot.kind == "fixed":
            raise InputError(f"joints.{name}: the model makes this joint fixed; give it a role to let it move")
        pivot.stiffness = pivot.stiffness if override.stiffness is None else override.stiffness


def _prune(sketch: Sketch, ignore: tuple[str, ...]) -> None:
    """Keep the tree with the most hinges, less what the user leaves out."""
    ignored = {body.name for name in ignore for body in sketch.subtree(named(sketch.bodies, name, "link", "ignore"))}
    if len(ignored) == len(sketch.bodies):
        raise InputError("ignore: leaves nothing of the rover, since a link is left out with all that it carries")
    sketch.keep(body for body in sketch.bodies.values() if body.name not in ignored)
    trees = [sketch.subtree(body) for body in sketch.bodies.values() if body.parent is None]
    rover = max(trees, key=lambda tree: sum(body.pivot.kind == "hinge" for body in tree))
    for tree in trees:
        if tree is not rover:
            sketch.notes.add("Links that are not joined to the rover are left out", tree[0].name)
    sketch.keep(rover)


def _drop_dummy_roots(sketch: Sketch) -> None:
    """Drop links such as `world` and `base_footprint`, and whatever joints tie the rover to them."""
    while sketch.root.mass < 1e-3 and not sketch.root.shapes and not sketch.root.lacks_meshes:
        root = sketch.root
        trees = [sketch.subtree(child) for child in sketch.children(root)]
        trees = [tree for tree in trees if any(b.mass > 0 or b.shapes or b.pivot.kind != "fixed" for b in tree)]
        if len(trees) != 1:
            return
        sketch.notes.add("Dummy root links are dropped, and the rover is free to move", root.name)
        child = trees[0][0]
        child.parent = None
        dropped = {body.name: body for body in sketch.bodies.values() if body not in trees[0]}
        for frame in (*sketch.frames.values(), *sketch.cameras.values()):
            frame.body = child.name if frame.body in dropped else frame.body
        sketch.frames |= {name: Frame(child.name, body.origin) for name, body in dropped.items()}
        sketch.footprint = sketch.footprint or sketch.frames[root.name]
        sketch.keep(trees[0])


def _make_metric(sketch: Sketch, scale: float | None) -> None:
    if scale is None and sketch.span > _LARGEST_ROVER:
        scale = MILLIMETRE
        sketch.notes.add(f"The joints span {sketch.span:.0f} units, which are taken as millimetres (key: scale)")
    if scale is None:
        return
    for body in sketch.bodies.values():
        body.origin, body.center, body.inertia = scale * body.origin, scale * body.center, scale**2 * body.inertia
        body.shapes = [
            replace(_scaled(one, scale), position=vec3(scale * np.array(one.position))) for one in body.shapes
        ]
        if (pivot := body.pivot).kind == "slide":
            pivot.limits = pivot.limits and (scale * pivot.limits[0], scale * pivot.limits[1])
            pivot.speed = pivot.speed and scale * pivot.speed
            pivot.reference, pivot.spring_reference = scale * pivot.reference, scale * pivot.spring_reference
    units = {name: scale if body.pivot.kind == "slide" else 1.0 for name, body in sketch.jointed.items()}
    for name, one in sketch.couplings.items():
        ratio = one.ratio * (units[name] / units[one.leader])
        sketch.couplings[name] = replace(one, ratio=ratio, offset=one.offset * units[name])
    for frame in (*sketch.frames.values(), *sketch.cameras.values()):
        frame.origin = scale * frame.origin
    sketch.stated_radius = sketch.stated_radius and scale * sketch.stated_radius


def _scaled(shape: Shape, scale: float) -> Shape:
    vertices = None if shape.vertices is None else scale * shape.vertices
    return replace(shape, size=vec3(scale * np.array(shape.size)), vertices=vertices)


def _drop_outsize_shapes(sketch: Sketch) -> None:
    """A mesh that is far too large is in millimetres. Any other such shape is scenery."""
    largest = sketch.span * np.array([_BROADEST, _LONGEST])
    for body in sketch.bodies.values():
        kept = []
        for shape in body.shapes:
            extent = np.sort(np.ptp(outline(shape), axis=0))[1:]
            if (extent <= largest).all():
                kept.append(shape)
            elif shape.kind == "mesh" and (extent * MILLIMETRE <= largest).all():
                kept.append(_scaled(shape, MILLIMETRE))
                sketch.notes.add("Meshes far larger than the rover are taken to be in millimetres", body.name)
            else:
                sketch.notes.add("Shapes far larger than the rover are taken for scenery and left out", body.name)
        body.shapes = kept


def _fuse_fixed(sketch: Sketch) -> None:
    """Merge each link on a fixed joint into its parent. Its name lives on as a frame."""
    home: dict[str | None, Body] = {}
    for body in sketch.bodies.values():
        if body.parent is None or body.pivot.kind != "fixed":
            home[body.name] = body
            body.parent = body.parent and home[body.parent].name
            continue
        whole = home[body.name] = home[body.parent]
        if body.mass:
            both = [Mass(part.mass, part.center, part.inertia) for part in (whole, body)]
            whole.mass, whole.center, whole.inertia = combined(both)
        whole.shapes += body.shapes
        whole.shapeless_mass += body.shapeless_mass
        whole.lacks_meshes |= body.lacks_meshes
        sketch.frames[body.name] = Frame(whole.name, body.origin)
    for frame in (*sketch.frames.values(), *sketch.cameras.values()):
        frame.body = home[frame.body].name
    sketch.keep(dict.fromkeys(home.values()))


def _root_at_chassis(sketch: Sketch) -> None:
    """CAD exporters start the tree at any part. The chassis is by far the heaviest, with most branches beyond it."""
    *lighter, chassis = sorted(sketch.bodies.values(), key=lambda body: body.mass)
    beyond, parents = sketch.subtree(chassis), {body.parent for body in sketch.bodies.values()}
    ends = [body in beyond for body in sketch.bodies.values() if body.name not in parents]
    if chassis is sketch.root or chassis.mass <= 1.5 * lighter[-1].mass or sum(ends) < max(len(ends) / 2, 2):
        return
    sketch.notes.add("The heaviest link is taken as the chassis, though it is not the file's root", chassis.name)
    path = [chassis, *sketch.ancestors(chassis), sketch.root]
    for child, parent in reversed(list(pairwise(path))):
        parent.parent, parent.origin = child.name, child.origin
        parent.pivot = replace(child.pivot, axis=-child.pivot.axis)  # so that the joint's position keeps its sign
    chassis.parent, chassis.pivot = None, Pivot("")
    sketch.keep(dict.fromkeys([*path, *sketch.bodies.values()]))


def _fix_rollers(sketch: Sketch) -> None:
    """A ring of free-ended hinges round a hinge is the rollers of a mecanum or omni wheel."""
    for hub in sketch.jointed.values():
        rollers = sketch.children(hub)
        if len(rollers) < _FEWEST_ROLLERS or len(sketch.subtree(hub)) > len(rollers) + 1:
            continue
        reach = np.linalg.norm(np.cross([roller.origin - hub.origin for roller in rollers], hub.pivot.axis), axis=1)
        if np.ptp(reach) < 0.1 * reach.max() and not any(roller.pivot.role for roller in rollers):
            sketch.notes.add("Wheels with rollers are taken as plain wheels", hub.pivot.name)
            for roller in rollers:
                roller.pivot.kind = "fixed"
