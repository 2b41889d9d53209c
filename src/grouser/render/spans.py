"""Scratch memory that carries a span of sixteen pixels from one pass of the shader to the next.

Shading a pixel is one long chain of look-ups. Cut into short passes over many spans, the chains of neighbouring spans
overlap in the processor, and texels can be asked for a pass before they are needed.
"""

from grouser.render.lanes import WIDTH, Lanes, Lanes3, load, store
from grouser.support.arrays import Array, record_type
from grouser.support.jit import inlined

_ONE, _TWO, _THREE = ("f4", WIDTH), ("f4", 2 * WIDTH), ("f4", 3 * WIDTH)
SPAN = record_type(
    # What is seen
    point=_THREE,  # from the eye
    toward_eye=_THREE,
    width=_ONE,  # of a pixel there
    half_phase=_ONE,  # the sine of half the angle between the Sun and the eye
    phase_function=_ONE,
    lunar_share=_ONE,
    # The soil there
    slope=_TWO,  # east and north
    horizon=_ONE,
    albedo=_ONE,  # over the planet's mean
    smoothness=_ONE,  # how much of the grain a wheel has pressed out
    blur=_TWO,  # the long axis of the pixel's footprint
    clearance=_ONE,  # of all shadows, in penumbra widths
    reflectance=_ONE,
    ambient=_ONE,
    step=_ONE,  # among the elevations that the textures are lit from
    grain=_ONE,
    # One texture's samples
    texel=_TWO,
    apart=_TWO,
    level=_ONE,
    strength=_ONE,
)
SPANS = 12  # at a time, which fit the first-level cache beside the texels


@inlined
def get(field: Array) -> Lanes:
    return load(field, 0)


@inlined
def get2(field: Array) -> tuple[Lanes, Lanes]:
    return load(field, 0), load(field, WIDTH)


@inlined
def get3(field: Array) -> Lanes3:
    return load(field, 0), load(field, WIDTH), load(field, 2 * WIDTH)


@inlined
def put(field: Array, *parts: Lanes) -> None:
    for index, part in enumerate(parts):
        store(field, index * WIDTH, part)
