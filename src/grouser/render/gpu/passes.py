"""The passes that draw a view, and the record that they read.

The hardware rasterises only hits: each pixel's inverse depth, and which patch or facet it shows. Compute passes do the
rest, since some cards run the same arithmetic far more slowly in fragment shaders.
"""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import wgpu

from grouser.render import bounce, drape, lamps, relief_shadows, rovershadow, shadows, terrain
from grouser.render.gpu.batch import Inputs
from grouser.render.gpu.blocks import DRAWN_BLOCK, DRAWN_SOLID
from grouser.render.gpu.device import GpuDevice
from grouser.render.gpu.resident import Materials
from grouser.render.gpu.wgsl import LIST, narrowed, shader_source
from grouser.render.gpu.workspace import ComputeShaders, bind
from grouser.render.lanes import WIDTH
from grouser.render.lighting import LIGHT
from grouser.render.regolith import LAYER
from grouser.render.view import VIEW
from grouser.support.arrays import record_type

_FILES = ("world", "raster", "shadows", "light", "moved_soil", "soil", "solids", "picture")
#: Each list of a view: the prefix of the functions that read its items, and their type.
LISTS = {
    name: (prefix, narrowed(kind))
    for name, prefix, kind in (
        ("patches", "patch", terrain.PATCH),
        ("patch_maps", "patch", record_type(maps=("f4", (2, 4)))),
        ("solids", "solid", DRAWN_SOLID),
        ("blocks", "listed", DRAWN_BLOCK),
        ("shadows", "shadow", shadows.SHADOW),
        ("planes", "prism", record_type(plane=("f4", 4))),
        ("reliefs", "relief", relief_shadows.PLACEMENT),
        ("rovers", "rover", rovershadow.PLACEMENT),
        ("lamps", "lamp", lamps.LAMP),
        ("areas", "area", drape.AREA),
    )
}
#: `pitch` is the length of a row of hits, and `stride` that of a row of light. `image` has `Drape.image`'s first four,
#: and `image_density` its last, or 0. `first_uv`, `first_texel` and `first_lamp` are places in the world's buffers.
FRAME = narrowed(
    record_type(
        view=VIEW,
        light=LIGHT,
        fine=LAYER,
        coarse=LAYER,
        tracks=record_type(density="f4", column="f4", row="f4", in_view="i4"),
        bounce_frames=("f4", (bounce.LEVELS + 1, 4)),
        sun_axes=("f4", 9),
        image=("f4", 4),
        image_density="f4",
        near="f4",
        channels="i4",
        pitch="i4",
        stride="i4",
        first_uv="i4",
        first_texel="i4",
        first_lamp="i4",
        **dict.fromkeys(LISTS, LIST),
    )
)
#: A patch's vertices have a skirt round them, which closes the pinholes that rounding opens between patches.
SKIRTED_ROW = terrain.QUADS + 3
_HITS, _DEPTH = "rg32uint", "depth32float"


def pitch_of(width: int) -> int:
    """A texture's rows are copied in multiples of 256 bytes."""
    return width + -width % 32


class ScenePasses:
    def __init__(self, device: GpuDevice) -> None:
        self._device, folder = device, Path(__file__).parent / "shaders"
        source = shader_source([folder / f"{name}.wgsl" for name in _FILES], "frame", FRAME, LISTS)
        world = device.shared(Materials).layout
        self.compute = ComputeShaders(device, source, world)
        layout = device.wgpu.create_pipeline_layout(bind_group_layouts=[device.batch.layout, world])
        self._ground, self._solids = (self._pipeline(layout, name, {"format": _HITS}) for name in ("ground", "solid"))
        corners = np.add.outer(np.arange(SKIRTED_ROW - 1) * SKIRTED_ROW, np.arange(SKIRTED_ROW - 1))
        triangles = np.add.outer(corners, (0, 1, SKIRTED_ROW + 1, 0, SKIRTED_ROW + 1, SKIRTED_ROW)).astype(np.uint16)
        self._indices = device.wgpu.create_buffer_with_data(data=triangles, usage=wgpu.BufferUsage.INDEX)
        self._targets = functools.lru_cache(maxsize=16)(self._make_targets)

    def _pipeline(self, layout: wgpu.GPUPipelineLayout, name: str, target: dict[str, Any]) -> wgpu.GPURenderPipeline:
        module = self.compute.module
        return self._device.wgpu.create_render_pipeline(
            layout=layout,
            vertex={"module": module, "entry_point": f"{name}_vertex"},
            primitive={"cull_mode": "back"},
            depth_stencil={"format": _DEPTH, "depth_write_enabled": True, "depth_compare": "greater"},
            fragment={"module": module, "entry_point": f"{name}_fragment", "targets": [target]},
        )

    def _make_targets(self, width: int, height: int) -> tuple[wgpu.GPUTexture, dict[str, Any]]:
        """The texture of hits, and the arguments that begin a pass on it."""
        usage, make = wgpu.TextureUsage, self._device.wgpu.create_texture
        hits = make(size=(width, height, 1), format=_HITS, usage=usage.RENDER_ATTACHMENT | usage.COPY_SRC)
        depth = make(size=(width, height, 1), format=_DEPTH, usage=usage.RENDER_ATTACHMENT)
        return hits, {
            "color_attachments": [{"view": hits.create_view(), "load_op": "clear", "store_op": "store"}],
            "depth_stencil_attachment": {
                "view": depth.create_view(),
                "depth_clear_value": 0.0,
                "depth_load_op": "clear",
                "depth_store_op": "discard",
            },
        }

    def rasterise(
        self,
        inputs: Inputs,
        world: wgpu.GPUBindGroup,
        size: tuple[int, int],
        counts: tuple[int, int],
        target: tuple[wgpu.GPUBuffer, int],
    ) -> None:
        """Draw so many patches and blocks, and copy the hits to an offset in a buffer."""
        (hits, attachments), encoder, (patches, blocks) = self._targets(*size), self._device.batch.encoder, counts
        commands = encoder.begin_render_pass(**attachments)
        try:
            bind(commands, inputs, world)
            if patches:
                commands.set_pipeline(self._ground)
                commands.set_index_buffer(self._indices, "uint16")
                commands.draw_indexed(self._indices.size // 2, patches)
            if blocks:
                commands.set_pipeline(self._solids)
                commands.draw(3 * WIDTH * blocks)
        finally:  # even after Ctrl-C, since the encoder is useless until then
            commands.end()
        rows = {"buffer": target[0], "offset": target[1], "bytes_per_row": 8 * pitch_of(size[0])}
        encoder.copy_texture_to_buffer({"texture": hits}, rows, (*size, 1))

    @functools.cached_property
    def _fragments(self) -> wgpu.GPURenderPipeline:
        return self._pipeline(self.compute.layout, "shade", {"format": _HITS, "write_mask": 0})

    def shade_as_fragments(self, inputs: Inputs, world: wgpu.GPUBindGroup, size: tuple[int, int]) -> None:
        """What the compute pass `shade` does, for the benchmark to compare."""
        commands = self._device.batch.encoder.begin_render_pass(**self._targets(*size)[1])
        bind(commands, inputs, world, self.compute.workspace.group)
        commands.set_pipeline(self._fragments)
        commands.draw(3)
        commands.end()
