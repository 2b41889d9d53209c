"""What each pixel truly shows: its depth, class, instance and normal."""

from grouser.render.labels import Label
from grouser.render.lanemath import normalized, scaled
from grouser.render.lanes import WIDTH, bits, fetch, fetch_two, floats, ints, load, ramp, store, where
from grouser.render.raster import Band
from grouser.render.soil_terms import SoilInputs
from grouser.render.solids import SHADE_LABEL_AND_TEXTURE, SOLID_ROW, Facets, facet_normals, facets_at
from grouser.render.terrain import ground_at
from grouser.render.tracks import rut_depth
from grouser.render.view import depth_of, pixel_rays
from grouser.support.arrays import Array, Records
from grouser.support.jit import kernel, monomorphic

_SOIL, _RUT, _HEAP = int(Label.SOIL), int(Label.RUT), int(Label.HEAP)
LABELLED_RUT, LABELLED_HEAP = 0.001, 0.01  # m deep, and high


@monomorphic
@kernel
def write_depth(band: Band, depth: Array) -> None:
    """The sky's depth is infinite."""
    for y in range(band.top, band.bottom + 1):
        for start in range(0, band.width, WIDTH):
            x = min(start, band.width - WIDTH)
            store(depth, y * band.width + x, 1.0 / load(band.inv_depth, (y - band.top) * band.inv_depth.shape[1] + x))


@kernel
def write_truth(band: Band, views: Records, soil: SoilInputs, facets: Facets, out: tuple[Array, Array, Array]) -> None:
    """`out` has the labels, the instances, and the normals [axis, row, column] of the surfaces without their grain."""
    (labels, instances, normals), view, step = out, views[0], 0.5 / soil.tracks.density
    for y in range(band.top, band.bottom + 1):
        for start in range(0, band.width, WIDTH):
            x = min(start, band.width - WIDTH)
            at = (y - band.top) * band.inv_depth.shape[1] + x
            ids = load(band.ids, at)
            east, north, _ = scaled(pixel_rays(view, x, y), depth_of(load(band.inv_depth, at)))
            lowering, instance = rut_depth(soil.tracks, east, north), ints(0)
            label = where(lowering > LABELLED_RUT, _RUT, where(lowering < -LABELLED_HEAP, _HEAP, _SOIL))
            slopes = ground_at(view, soil.texels, soil.maps, ids, east, north)
            walls = (
                rut_depth(soil.tracks, east + step, north) - rut_depth(soil.tracks, east - step, north),
                rut_depth(soil.tracks, east, north + step) - rut_depth(soil.tracks, east, north - step),
            )
            normal = normalized((walls[0] / (2 * step) - slopes[0], walls[1] / (2 * step) - slopes[1], floats(1.0)))
            solid = normal
            if bits(ids < 0):
                solid, row = facet_normals(facets, facets_at(ids), floats(ramp() + x), floats(y))
                label = where(ids < 0, ints(fetch(facets.solids, row * SOLID_ROW + SHADE_LABEL_AND_TEXTURE)[2]), label)
                instance = where(ids < 0, fetch_two(facets.instances, row)[0], 0)
            store(labels, y * band.width + x, where(ids == 0, 0, label))
            store(instances, y * band.width + x, instance)
            for axis in range(3):
                values = where(ids < 0, solid[axis], where(ids > 0, normal[axis], 0.0))
                store(normals, axis * labels.size + y * band.width + x, values)
