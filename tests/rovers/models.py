"""Small rovers with known answers, written out as URDF or MJCF in whatever disguise a test asks for."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.rovers.load import load_rover
from grouser.rovers.settings import RoverSettings
from grouser.support.settings import validate

X, Y, Z = np.eye(3)
RADIUS, WIDTH = 0.1, 0.08
SIDES = {"left": 1, "right": -1}
DRUM = f'<cylinder radius="{RADIUS}" length="{WIDTH}"/>'


@dataclass(frozen=True)
class Part:
    """A link and the joint of the same name. Positions are from the ground under the rover's middle, x forward."""

    name: str
    parent: str | None
    origin: tuple
    axis: tuple = (0, 1, 0)
    kind: str = "revolute"
    geometry: str | None = '<box size="0.04 0.03 0.02"/>'  # a wheel's has its z along the axle
    mass: float | None = 0.5
    inertia: float = 1e-3
    limit: str = 'lower="-1" upper="1"'
    mimic: tuple | None = None  # leader, multiplier
    extra: str = ""  # more of the joint's XML


def body():
    return Part("body", None, (0, 0, 0.35), geometry='<box size="0.6 0.35 0.15"/>', mass=10.0, inertia=0.2)


def wheel(name, parent, x, side, steered=False):
    hub = (x, 0.3 * SIDES[side], RADIUS)
    kingpin = [Part(f"{name}_{side}_steer", parent, (*hub[:2], 0.26), Z)] if steered else []
    parent = kingpin[0].name if steered else parent
    return [*kingpin, Part(f"{name}_{side}", parent, hub, Y, "continuous", DRUM, 1.0, 4e-3, "")]


def skid():
    return [body(), *(p for s in SIDES for n, x in (("fore", 0.3), ("aft", -0.3)) for p in wheel(n, "body", x, s))]


def rockers():
    parts = [body()]
    for side, sign in SIDES.items():
        parts.append(Part(f"rocker_{side}", "body", (0, 0.22 * sign, 0.3)))
        parts += wheel("fore", f"rocker_{side}", 0.3, side) + wheel("aft", f"rocker_{side}", -0.3, side)
    return parts


def rocker_bogie():
    parts = [body()]
    for side, sign in SIDES.items():
        rocker, bogie = f"rocker_{side}", f"bogie_{side}"
        parts += [Part(rocker, "body", (0, 0.22 * sign, 0.3)), Part(bogie, rocker, (-0.2, 0.22 * sign, 0.18))]
        parts += wheel("fore", rocker, 0.4, side, True) + wheel("mid", bogie, 0, side)
        parts += wheel("aft", bogie, -0.4, side, True)
    return parts


def triple_bogie():
    parts = [body(), Part("axle", "body", (-0.4, 0, 0.28), X)]
    for side, sign in SIDES.items():
        parts.append(Part(f"bogie_{side}", "body", (0.2, 0.22 * sign, 0.28)))
        parts += wheel("fore", f"bogie_{side}", 0.4, side, True) + wheel("mid", f"bogie_{side}", 0, side, True)
        parts += wheel("aft", "axle", -0.4, side, True)
    return parts


def two_axles():
    parts = [body()]
    for name, x in (("fore", 0.3), ("aft", -0.3)):
        parts.append(Part(f"{name}_axle", "body", (x, 0, 0.28), X))
        parts += [part for side in SIDES for part in wheel(name, f"{name}_axle", x, side, True)]
    return parts


def on_legs(kind="revolute", axis=Y):
    parts = [body()]
    for side, sign in SIDES.items():
        for name, x in (("fore", 0.4), ("aft", -0.4)):
            hip = Part(
                f"{name}_{side}_hip", "body", (x / 2, 0.2 * sign, 0.3), axis, kind, limit='lower="-.1" upper=".1"'
            )
            parts += [hip, *wheel(name, hip.name, x, side, True)]
    return parts


def tools():
    """Round things on free hinges that are no wheels, and a mast."""
    return [
        Part("shoulder", "body", (0.3, 0, 0.45), Y),
        Part("drum", "shoulder", (0.6, 0, 0.45), Y, "continuous", DRUM, limit=""),
        Part("scanner", "body", (-0.2, 0, 0.5), Z, "continuous", DRUM, limit=""),
        Part("pulley", "body", (0.15, 0.2, 0.12), Y, "continuous", '<cylinder radius=".02" length=".01"/>', limit=""),
        Part("neck", "body", (0.2, 0, 0.45), Z),
        Part("eyes", "neck", (0.2, 0, 0.9), Y),
    ]


def changed(parts, names, **changes):
    """With the parts whose names start with any of `names` changed."""
    return [replace(part, **changes) if part.name.startswith(names) else part for part in parts]


def changed_wheels(parts, **changes):
    return [replace(part, **changes) if part.geometry == DRUM else part for part in parts]


def _words(values):
    return " ".join(repr(float(value)) for value in values)


def _origin(position, rotation):
    rpy = Rotation.from_matrix(rotation).as_euler("xyz", suppress_warnings=True)
    return f'<origin xyz="{_words(position)}" rpy="{_words(rpy)}"/>'


def _shape_frame(part):
    return Rotation.align_vectors([part.axis], [Z])[0].as_matrix() if part.kind == "continuous" else np.eye(3)


def urdf(parts, extra="", root=None, seed=None, unit=1.0):
    """`root` orients the root link's frame. With a `seed`, every other frame is turned at random, axes are mirrored
    at random, the elements are shuffled, and each name is one that misleads."""
    random = np.random.default_rng(seed)
    by_name = {part.name: part for part in parts}
    frames = {name: np.eye(3) if seed is None else Rotation.random(rng=random).as_matrix() for name in by_name}
    frames[parts[0].name] = np.eye(3) if root is None else root
    signs = {name: 1 if seed is None else random.choice([-1, 1]) for name in by_name}
    names = {name: name if seed is None else f"wheel_{n}" for name, n in zip(by_name, random.permutation(99))}  # noqa: B905
    elements = []
    for part in parts:
        name, frame = names[part.name], frames[part.name]
        shape = f"{_origin((0, 0, 0), frame.T @ _shape_frame(part))}<geometry>{part.geometry}</geometry>"
        moments = " ".join(f'{key}="{part.inertia}"' for key in ("ixx", "iyy", "izz"))
        inertial = f'<inertial><mass value="{part.mass}"/><inertia {moments} ixy="0" ixz="0" iyz="0"/></inertial>'
        inside = (f"<collision>{shape}</collision>" if part.geometry else "") + (
            inertial if part.mass is not None else ""
        )
        elements.append(f'<link name="{name}">{inside}</link>')
        if part.parent:
            above = frames[part.parent]
            offset = above.T @ np.subtract(part.origin, by_name[part.parent].origin) / unit
            mimic = ""
            if part.mimic:
                leader, ratio = part.mimic
                mimic = f'<mimic joint="{names[leader]}" multiplier="{ratio * signs[leader] * signs[part.name]}"/>'
            elements.append(
                f'<joint name="{name}" type="{part.kind}"><parent link="{names[part.parent]}"/><child link="{name}"/>'
                f'{_origin(offset, above.T @ frame)}<axis xyz="{_words(signs[part.name] * frame.T @ part.axis)}"/>'
                f"<limit {part.limit}/>{mimic}{part.extra}</joint>"
            )
    if seed is not None:
        random.shuffle(elements)
    return '<?xml version="1.0"?>\n<robot name="model">\n' + "\n".join(elements) + f"\n{extra}</robot>\n"


def mjcf(parts, extra="", wheel_geom=f'type="cylinder" size="{RADIUS} {WIDTH / 2}" zaxis="0 1 0"'):
    def element(part, above):
        joint = (
            f'<joint name="{part.name}" axis="{_words(part.axis)}" {"range=" + repr("-30 30") if part.limit else ""}/>'
        )
        geom = wheel_geom if part.geometry == DRUM else 'type="box" size=".05 .05 .02"'
        children = "".join(element(child, part.origin) for child in parts if child.parent == part.name)
        return (
            f'<body name="{part.name}" pos="{_words(np.subtract(part.origin, above))}">'
            f'{joint if part.parent else "<freejoint/>"}<geom {geom} mass="{part.mass}"/>{children}</body>'
        )

    world = f'<geom type="plane" size="9 9 1"/>{element(parts[0], (0, 0, 0))}'
    return f'<mujoco model="model">{extra}<worldbody>{world}</worldbody></mujoco>'


def load(model=None, **keys):
    return load_rover(validate(RoverSettings, {"model": model and str(model), **keys}, "test"))


def roles(rover, role):
    return {name for name, joint in rover.joints.items() if joint.role == role}


def noted(rover, words):
    """The assumptions that have these words in them."""
    return " ".join(line for line in rover.assumptions if words in line)
