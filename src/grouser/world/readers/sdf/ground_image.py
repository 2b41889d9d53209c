"""Paints the textures of the ground's visuals on one picture from above."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from grouser.rovers.importing.materials import read_texture
from grouser.rovers.importing.meshes import SubMesh
from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.sdf.elements import text, value
from grouser.support.arrays import Array, Floats
from grouser.support.pictures import LONGEST_SIDE, Texture
from grouser.world.readers.sdf.ground_choice import window
from grouser.world.readers.sdf.height_maps import HeightMap
from grouser.world.readers.sdf.sheets import in_cells
from grouser.world.readers.triangles import top_triangles
from grouser.world.terrain.orthoimage import Orthoimage

_TILE = 10.0  # m, SDF's default size of a height map's texture


def paint_ground(
    maps: list[HeightMap], meshes: list[SubMesh], level: float | None, limit: Floats, notes: Notes
) -> Orthoimage | None:
    """`meshes` are in the world's frame. Nothing is painted under a plane's `level`, or farther out than `limit`."""
    layers = {one: found for one in maps if (found := list(_layers(one, notes)))}
    corners = [one.bounds for one in layers] + [mesh.vertices for mesh in meshes if mesh.texture]
    if not corners:
        if any(mesh.color for mesh in meshes):
            notes.add("The ground has no texture, so it has the soil's colour and not its own (key: world.soil.color)")
        return None
    half = np.minimum(abs(np.vstack(corners)[:, :2]).max(axis=0), limit)
    counts = np.maximum(np.round(LONGEST_SIDE * half / half.max()), 2).astype(int)
    x, y = ((np.arange(count) + 0.5) * 2 * side / count - side for count, side in zip(counts, half, strict=True))
    texel = float(x[1] - x[0])
    albedo = np.zeros((len(y), len(x), 3), np.float16)
    highest, covered = (
        np.full(albedo.shape[:2], -np.inf if level is None else level - 0.02),
        np.zeros(counts[::-1], bool),
    )
    surfaces: list[HeightMap | SubMesh] = [*layers, *meshes]
    for surface in surfaces:
        points = surface.bounds if isinstance(surface, HeightMap) else surface.vertices
        columns, rows = (window(line, points[:, i].min(), points[:, i].max()) for i, line in enumerate((x, y)))
        if isinstance(surface, HeightMap):
            heights, colors = _paint_map(surface, layers[surface], x[columns], y[rows], texel)
        else:
            heights, colors = _paint_mesh(surface, x[columns], y[rows], texel)
        on_top = heights >= highest[rows, columns]
        highest[rows, columns][on_top], albedo[rows, columns][on_top] = heights[on_top], colors[on_top]
        covered[rows, columns] |= on_top
    notes.add(f"The ground's textures are painted on texels of {texel:.3g} m (key: terrain.image)")
    return Orthoimage(albedo[::-1], covered[::-1], (float(2 * half[0]), float(2 * half[1])))


def _layers(height_map: HeightMap, notes: Notes) -> Iterator[tuple[Texture, float, float, float]]:
    """Each texture that can be read: with its size, the height from which it shows, and that over which it fades in."""
    blends = [None, *height_map.node.findall("blend")]
    for layer, blend in zip(height_map.node.findall("texture"), blends, strict=False):
        start, fade = value(blend, "min_height", 0) if blend else -math.inf, value(blend, "fade_dist", 0)
        size = abs(value(layer, "size", _TILE)) or _TILE
        if texture := read_texture(text(layer, "diffuse"), (1, 1, 1), notes):
            yield texture, size, start, fade


def _paint_map(
    height_map: HeightMap, layers: list[tuple[Texture, float, float, float]], x: Floats, y: Floats, texel: float
) -> tuple[Floats, Array]:
    """Tiles begin at the map's corner at −x and +y, where its file does."""
    heights, colors = height_map.heights_on(x, y), np.zeros((len(y), len(x), 3), np.float32)
    east, north = height_map.local(x, y)
    for index, (texture, size, start, fade) in enumerate(layers):
        u, v = (east + height_map.size[0] / 2) / size, (north - height_map.size[1] / 2) / size
        share = np.clip((heights - height_map.p_WH[2] - start) / max(fade, 1e-6), 0, 1) if index else np.ones_like(u)
        colors += np.nan_to_num(share[..., None]).astype(np.float32) * (_sampled(texture, u, v, texel / size) - colors)
    return heights, colors


def _paint_mesh(mesh: SubMesh, x: Floats, y: Floats, texel: float) -> tuple[Floats, Array]:
    points = in_cells(mesh.vertices, x, y)
    heights, owners = top_triangles(points, mesh.faces, (len(y), len(x)))
    if mesh.texture is None or mesh.uv is None or np.isnan(heights).all():
        return heights, np.broadcast_to(mesh.color or (0, 0, 0), (*heights.shape, 3))
    # On each triangle, (u, v) is an affine function of the place.
    seen, owners = np.unique(np.where(owners < 0, owners.max(), owners), return_inverse=True)
    corners, uv = points[mesh.faces[seen], :2], mesh.uv[seen].astype(float)
    gradients = np.linalg.solve(corners[:, 1:] - corners[:, :1], uv[:, 1:] - uv[:, :1])
    at_origin = uv[:, 0] - np.einsum("tp,tpu->tu", corners[:, 0], gradients)
    places, columns = np.empty((*heights.shape, 2)), np.arange(len(x))[:, None] + 0.5
    for row, own in enumerate(owners.reshape(heights.shape)):
        places[row] = at_origin[own] + columns * gradients[own, 0] + (row + 0.5) * gradients[own, 1]
    footprint = float(np.median(np.sqrt(abs(np.linalg.det(gradients)))))
    return heights, _sampled(mesh.texture, places[..., 0], places[..., 1], footprint)


def _sampled(texture: Texture, u: Floats, v: Floats, footprint: float) -> Array:
    """The albedos of a repeating texture, averaged over `footprint`, a share of its width."""
    albedo = np.square(texture.texels[..., :3] / np.float32(255))
    if (most := max(round(1 / max(footprint, 1e-9)), 1)) < max(albedo.shape):
        albedo = cv2.resize(albedo, np.minimum(albedo.shape[1::-1], most).tolist(), interpolation=cv2.INTER_AREA)
    across, down = (
        (place % 1 * count - 0.5).astype(np.float32) for place, count in zip((u, -v), albedo.shape[1::-1], strict=True)
    )
    return cv2.remap(albedo, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
