"""One world's copy on the device. Only what a view needs, and has changed since it was last sent, goes up."""

import functools

import numpy as np
import wgpu

from grouser.render import bounce, lamps, rovershadow, tracks
from grouser.render.gpu.batch import EVERY_STAGE
from grouser.render.gpu.device import GpuDevice, GrowingBuffer
from grouser.render.gpu.workspace import BindGroup, storage_entries
from grouser.render.listing import Lister, Listing
from grouser.render.photometry import PHASES
from grouser.render.regolith import COARSE, FINE, lit_mipmaps
from grouser.render.relief_shadows import COLUMNS, ROWS
from grouser.render.stone import stone_mipmaps
from grouser.render.tiles import MESH_ROW, SIDE, SLOTS
from grouser.support.arrays import Array
from grouser.world.terrain.rut_window import TILE

# The layouts of the buffers, in words.
#: A tile's slot has its texels, and then its mesh.
TEXEL_WORDS = 2 * (SIDE + 1) ** 2
TILE_WORDS = TEXEL_WORDS + 2 * (SIDE // 2 + 1) * MESH_ROW
#: The moved soil has its table, and then its pages: each node's lowering, each one's loose soil, each one's marks.
FIRST_PAGE, PAGE_SIDE, PAGE_WORDS = (tracks.TABLE + 1) * tracks.TABLE, TILE, (2 + len(tracks.FIELDS)) * TILE**2
RELIEF_WORDS = 3 * ROWS * COLUMNS
#: The light has the phase table, the bounced light, and then the rovers' and the lamps' maps as pictures of hits.
FIRST_BOUNCE = 4 * (PHASES + 1)
FIRST_MAP = -(-(FIRST_BOUNCE + 8 * bounce.LEVELS * bounce.SIDE**2) // 64) * 64
assert lamps.MAP_SIZE == rovershadow.SIZE
MAP_WORDS = 2 * lamps.MAP_SIZE**2


class Materials:
    """The textures of soil and stone, which a device's worlds share, and the layout of a world's bind group."""

    def __init__(self, device: GpuDevice) -> None:
        self._device, self.stone = device, device.texture(list(stone_mipmaps()))
        self.sampler = device.wgpu.create_sampler(
            address_mode_u="repeat", address_mode_v="repeat", mag_filter="linear", min_filter="linear"
        )
        self.soil = functools.lru_cache(maxsize=16)(self._lit_soil)
        entries = storage_entries(6, "read-only-storage", EVERY_STAGE)
        for kind in ("texture", "texture", "texture", "sampler"):
            entries.append({"binding": len(entries), "visibility": EVERY_STAGE, kind: {}})
        self.layout = device.wgpu.create_bind_group_layout(entries=entries)

    def _lit_soil(self, azimuth: float) -> list[wgpu.GPUTextureView]:
        """A texel's four channels are the four elevations."""
        layers = [[np.moveaxis(light, 0, -1) for light in lit_mipmaps(layer, azimuth)] for layer in (FINE, COARSE)]
        return [self._device.texture(mipmaps) for mipmaps in layers]


class ResidentWorld:
    def __init__(self, device: GpuDevice, lister: Lister, phases: Array) -> None:
        self._device, self._lister, self._materials = device, lister, device.shared(Materials)
        self._tiles, self._soil = GrowingBuffer(device, "the ground's tiles"), GrowingBuffer(device, "the moved soil")
        self._relief, self._light = GrowingBuffer(device, "the heaps' shadows"), GrowingBuffer(device, "shadow maps")
        self._light.write(0, phases)
        self._group = BindGroup(device, self._materials.layout)
        # What the device has: the frames in which its tiles were made, the stamp of its soil, and so on.
        self._tiles_made, self._soil_stamp, self._relief_versions = np.zeros(SLOTS, np.int64), -1, dict[int, int]()
        self._table, self._sent = np.zeros(0, np.int32), dict[str, object]()

    def group(self, grain_azimuth: float) -> wgpu.GPUBindGroup:
        """Bind group 1 of the scene's shaders, with the meshes and the atlas as they are now."""
        library, atlas = self._lister.scenery.library, self._lister.scenery.atlas
        if self._sent.get("library") is not library:
            self._meshes = self._device.constant("the meshes", library.blocks, library.uv)
        if self._sent.get("atlas") is not atlas:
            self._atlas = self._device.constant("the textures", atlas.mipmaps, atlas.texels)
        if self._sent.get("azimuth") != grain_azimuth:
            self._lit_soil = self._materials.soil(grain_azimuth)
        self._sent |= {"library": library, "atlas": atlas, "azimuth": grain_azimuth}
        buffers = [one.buffer for one in (self._tiles, self._soil, self._relief, self._light)]
        textures = *self._lit_soil, self._materials.stone, self._materials.sampler
        return self._group.of([*buffers, self._meshes, self._atlas, *textures])

    def shadow_map(self, index: int) -> tuple[wgpu.GPUBuffer, int]:
        """The buffer that a shadow map is copied to, and its offset in bytes."""
        offset = 4 * (FIRST_MAP + index * MAP_WORDS)
        return self._light.reserve(offset + 4 * MAP_WORDS), offset

    def send_bounce(self, light: Array) -> None:
        if self._sent.get("bounce") is not light:
            self._light.write(FIRST_BOUNCE, light)
            self._sent["bounce"] = light

    def send(self, listing: Listing) -> None:
        self._send_tiles(len(listing.patches))
        if self._lister.patches.tracked[0] and self._lister.tracks.stamp != self._soil_stamp:
            self._send_soil(listing.tracks)
        if relief := listing.relief_shadows:
            versions = self._lister.relief_shadows.versions
            for index in relief.placements["map"].tolist():
                if self._relief_versions.get(index) != versions[index]:
                    self._relief.write(index * RELIEF_WORDS, relief.maps[index])
                    self._relief_versions[index] = versions[index]

    def _send_tiles(self, patches: int) -> None:
        tiles, slots = self._lister.tiles, self._lister.patches.maps[1 : 1 + patches, :, 2].astype(np.int64)
        made = tiles.tags["made"]
        if len(stale := slots[made[slots] != self._tiles_made[slots]]):
            self._tiles.reserve(4 * TILE_WORDS * (1 + int(stale.max())))
            for slot in set(stale.tolist()):
                self._tiles.write(slot * TILE_WORDS, tiles.texels[slot], tiles.mesh[slot])
                self._tiles_made[slot] = made[slot]

    def _send_soil(self, moved: tracks.Tracks) -> None:
        cache = self._lister.tracks
        if not np.array_equal(moved.table, self._table):
            self._table = moved.table.copy()
            self._soil.write(0, self._table)
        for index in np.flatnonzero((moved.table[:-1] > 0) & (cache.own_stamps > self._soil_stamp)).tolist():
            row, column = divmod(index, tracks.TABLE)
            page = int(moved.table[row, column])
            depths = moved.depths[:, row * TILE : (row + 1) * TILE, column * TILE : (column + 1) * TILE]
            self._soil.write(FIRST_PAGE + page * PAGE_WORDS, depths, moved.pages[page])
        self._soil_stamp = cache.stamp
