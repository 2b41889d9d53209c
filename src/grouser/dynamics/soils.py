"""The soils and the areas that they cover, as records for kernels."""

import math

from grouser.support.arrays import Record, Records, record_type, records
from grouser.support.jit import kernel
from grouser.support.vectors import clamp
from grouser.world.soil import SoftConstants, Soil
from grouser.world.terrain.placed import PlacedSettings

#: A soil and the disc or rectangle that it fills. `friction` is tan φ, `repose` the tangent of the angle of repose,
#: `passive` is tan(45° + φ / 2), and `unit_weight` is ρ g. The `n_` are the factors of its bearing capacity.
SOIL_AREA = record_type(
    n="f8",
    kc="f8",
    kphi="f8",
    cohesion="f8",
    friction="f8",
    shear_modulus="f8",
    unit_weight="f8",
    passive="f8",
    repose="f8",
    n_c="f8",
    n_q="f8",
    n_gamma="f8",
    sheared_cohesion="f8",
    **dict.fromkeys(SoftConstants.model_fields, "f8"),
    center=("f8", 2),
    axis=("f8", 2),
    half_size=("f8", 2),
    round="?",
)


def soil_areas(soil: Soil, patches: list[PlacedSettings], gravity: float, scaled: bool = True) -> Records:
    """The soil that lies everywhere, and then each patch of another. Unless `scaled`, gravity changes no figure."""
    rows = [_figures(soil, gravity, scaled)]
    for patch in patches:
        heading = math.radians(patch.heading_deg)
        size = patch.size or (patch.diameter or 0.0,) * 2
        place = {"center": patch.position, "axis": (math.cos(heading), math.sin(heading))}
        shape = {"half_size": (size[0] / 2, size[1] / 2), "round": patch.size is None}
        rows.append(_figures(patch.soil or soil, gravity, scaled) | place | shape)
    return records(SOIL_AREA, rows)


def _figures(soil: Soil, gravity: float, scaled: bool) -> dict[str, object]:
    """A sand's cohesion is mostly the intercept of a line through a curved envelope, and a wheel's shallow shear
    finds little of it. A clay's is real. The share that is kept, 1 / Kp³, is assumed.
    """
    soil = soil.at_gravity(gravity) if scaled else soil
    passive = math.tan(math.radians(45 + soil.friction_angle_deg / 2))
    friction = math.tan(math.radians(soil.friction_angle_deg))
    n_q = passive**2 * math.exp(math.pi * friction)  # Reissner's; Nc is Prandtl's, and Nγ is Vesić's
    return soil.soft.model_dump() | {
        "n_c": (n_q - 1) / friction if friction else math.pi + 2,
        "n_q": n_q,
        "n_gamma": 2 * (n_q + 1) * friction,
        "n": soil.n,
        "kc": soil.kc,
        "kphi": soil.kphi,
        "cohesion": soil.cohesion,
        "friction": friction,
        "shear_modulus": soil.shear_deformation_modulus,
        "unit_weight": soil.density * gravity,
        "passive": passive,
        "repose": math.tan(math.radians(soil.repose_deg)),
        "sheared_cohesion": soil.cohesion / passive**6,
    }


@kernel(forceinline=True)
def _depth_inside(area: Record, x: float, y: float) -> float:
    """How far a point is inside a patch's edge, in metres. It is negative outside."""
    east, north = x - area.center[0], y - area.center[1]
    if area.round:
        return area.half_size[0] - math.sqrt(east * east + north * north)
    along, across = east * area.axis[0] + north * area.axis[1], north * area.axis[0] - east * area.axis[1]
    return min(area.half_size[0] - abs(along), area.half_size[1] - abs(across))


@kernel
def soil_at(areas: Records, x: float, y: float) -> Record:
    """Where patches overlap, the last one lies on top."""
    for index in range(len(areas) - 1, 0, -1):
        if _depth_inside(areas[index], x, y) >= 0.0:
            return areas[index]
    return areas[0]


@kernel
def soil_under_wheel(areas: Records, blend: Records, x: float, y: float, radius: float, width: float) -> Record:
    """The soil at the hub. Within a radius of a patch's edge, its bearing pressure is blended with its neighbour's.

    A wheel that had sunk into loose sand would otherwise be thrown upward as its hub crossed onto firm soil. The blend
    is a geometric mean at every depth, and is written into the one record of `blend`.
    """
    soil, uncovered, exponent, logarithm = soil_at(areas, x, y), 1.0, 0.0, 0.0
    for index in range(len(areas) - 1, -1, -1):
        area = areas[index]
        share = uncovered * (clamp(0.5 + _depth_inside(area, x, y) / (2 * radius), 0.0, 1.0) if index else 1.0)
        if share == 1.0:
            return area
        if share > 0.0:
            exponent += share * area.n
            logarithm += share * math.log(area.kc / width + area.kphi)
            uncovered -= share
    blend[0] = soil
    blend[0].n, blend[0].kc, blend[0].kphi = exponent, 0.0, math.exp(logarithm)
    return blend[0]
