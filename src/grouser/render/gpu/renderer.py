"""The renderer that draws on a GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import wgpu

from grouser.render import lamps
from grouser.render.gpu.adapter import open_device
from grouser.render.gpu.batch import Inputs
from grouser.render.gpu.blocks import BlockList
from grouser.render.gpu.passes import FRAME, LISTS, ScenePasses, pitch_of
from grouser.render.gpu.resident import ResidentWorld
from grouser.render.gpu.workspace import groups_over
from grouser.render.listing import Listing, SolidGroups
from grouser.render.renderer import PixelTruth, Renderer, Rendering
from grouser.render.view import NEAR, Pinhole
from grouser.rovers.description import RoverDescription
from grouser.support.arrays import Array, Floats, Records
from grouser.world.ground import Ground
from grouser.world.terrain.ruts import Ruts


class GpuRenderer(Renderer):
    """`render` waits for the device. `draw` only adds to its batch, and leaves the picture in its workspace."""

    def __init__(self, ground: Ground, rovers: Sequence[RoverDescription] = (), ruts: Ruts | None = None) -> None:
        super().__init__(ground, rovers, ruts)
        self.device, self._blocks = open_device(), BlockList()
        #: Shade in a fragment shader, for the benchmark to compare.
        self.shades_fragments = False
        with self.device.using():
            self._passes: ScenePasses = self.device.shared(ScenePasses)
            self._world = ResidentWorld(self.device, self._lister, self._phases)
        self._workspace = self._passes.compute.workspace

    def render(
        self, pinhole: Pinhole, X_WC: Floats, channels: int = 1, depth: bool = False, with_truth: bool = False
    ) -> Rendering:
        (height, stride), width, planes = (pinhole.height, pinhole.stride), pinhole.width, self._workspace
        with self.device.using():
            self.draw(pinhole, X_WC, channels, with_truth)
            read = self.device.batch.read
            radiance = read(planes["smoothed"], 0, (channels, height, stride), np.float32)
            outputs = read(planes["outputs"], 0, (5 * with_truth, height, width), np.int32)
            inv_depth = read(planes["hits"], 0, (height, pitch_of(width), 2), np.float32)()[..., 0]
        sky = np.packbits(inv_depth[:, :stride] <= 0, axis=1, bitorder="little").view("<u2").astype(np.int32)
        with np.errstate(divide="ignore"):
            depths = 1 / inv_depth[:, :width] if depth else None
        seen = outputs()
        truth = PixelTruth(seen[0].astype(np.uint8), seen[1], seen[2:].view(np.float32)) if with_truth else None
        return Rendering(radiance(), sky, depths, truth)

    def submit(self) -> None:
        with self.device.using():
            self.device.batch.submit()

    def draw(self, pinhole: Pinhole, X_WC: Floats, channels: int, with_truth: bool = False) -> None:
        """Fill the workspace's `hits`, with `channels` its `smoothed` light, and `with_truth` its `outputs`."""
        size, pixels = (pinhole.width, pinhole.height), pinhole.stride * pinhole.height
        light = channels * pixels
        self._workspace.reserve(hits=2 * pitch_of(size[0]) * size[1], marks=2 * pixels * (channels > 0))
        self._workspace.reserve(shaded=light, smoothed=light, outputs=5 * pixels * with_truth)
        inputs, world = self._draw_hits(pinhole, X_WC, channels, (self._workspace["hits"], 0))
        with self.stopwatch("commands"):
            groups = groups_over(pinhole.stride, pinhole.height)
            entries = ["find_shadows", "shade", "smooth_edges"] * (channels > 0) + ["write_truth"] * with_truth
            if channels and self.shades_fragments:
                self._passes.compute.run(inputs, world, [(entries[0], groups)])
                self._passes.shade_as_fragments(inputs, world, size)
                del entries[:2]
            if entries:
                self._passes.compute.run(inputs, world, [(entry, groups) for entry in entries])

    def _draw_hits(
        self,
        pinhole: Pinhole,
        X_WC: Floats,
        channels: int,
        target: tuple[wgpu.GPUBuffer, int],
    ) -> tuple[Inputs, wgpu.GPUBindGroup]:
        views = self._lister.view(pinhole, X_WC)
        lights = self._prepare_lights(views) if channels else None
        listing = self._lister.list_view(views, channels > 0, self._list_facets)
        frame, patches, tracks = self._frame(listing.views, pinhole.near), self._lister.patches, listing.tracks
        frame["stride"], frame["channels"] = pinhole.stride, channels
        frame["tracks"] = tracks.density, tracks.column, tracks.row, patches.tracked[0]
        lists = {"patches": listing.patches, "patch_maps": patches.maps[1 : 1 + len(listing.patches)]}
        with self.stopwatch("scene"):
            lists |= self._add_light(frame, listing, *lights) if lights else {}
        return self._rasterise(frame, lists, target, listing)

    def _frame(self, views: Records, near: float) -> Records:
        frame, scenery = np.zeros(1, FRAME), self._lister.scenery
        frame["view"], frame["near"], frame["pitch"] = views, near, pitch_of(int(views[0]["width"]))
        frame["first_uv"], frame["first_texel"] = scenery.library.blocks.size, scenery.atlas.mipmaps.size
        return frame

    def _add_light(self, frame: Records, listing: Listing, placed_lamps: Records, rovers: Records) -> dict[str, Array]:
        """Fill in what shading reads of a frame, and return its lists."""
        view = listing.views[0]
        bounce, (areas, image) = self._bounce.seen_from(view["eye"]), self._colors.seen_from(view)
        self._world.send_bounce(bounce.light)
        frame["light"], frame["sun_axes"], frame["bounce_frames"] = self._light, self._sun_axes, bounce.frames
        frame["fine"], frame["coarse"] = self._layers(view["eye"])
        frame["first_lamp"] = len(self._lister.scenery.rovers)
        if len(image):
            frame["image"], frame["image_density"] = image[:4], image[4]
        assert listing.relief_shadows
        prisms = self._lister.shadows.prisms[: listing.shadows]
        planes = self._lister.shadows.planes[: prisms[-1]["planes"][1] if len(prisms) else 0]
        shadows = {"shadows": prisms, "planes": planes, "reliefs": listing.relief_shadows.placements, "rovers": rovers}
        return shadows | {"lamps": placed_lamps, "areas": areas}

    def _rasterise(
        self,
        frame: Records,
        lists: dict[str, Array],
        target: tuple[wgpu.GPUBuffer, int],
        listing: Listing | None = None,
    ) -> tuple[Inputs, wgpu.GPUBindGroup]:
        with self.stopwatch("upload"):
            if listing:
                self._world.send(listing)
            world = self._world.group(self._grain_azimuth)
            lists = {name: _narrow(array, LISTS[name][1]) for name, array in lists.items()}
            inputs = self.device.batch.inputs(
                frame, lists | {"solids": self._blocks.solids, "blocks": self._blocks.blocks}
            )
        with self.stopwatch("commands"):
            view, counts = frame["view"][0], (len(lists.get("patches", ())), len(self._blocks.blocks))
            self._passes.rasterise(inputs, world, (int(view["width"]), int(view["height"])), counts, target)
        return inputs, world

    def _list_facets(self, views: Records, groups: SolidGroups) -> int:
        return self._blocks.fill(views, self._lister.scenery.library, groups)

    def _draw_lamp_maps(self, beams: list[lamps.Beam]) -> None:
        for index, beam in enumerate(beams, len(self._lister.scenery.rovers)):
            self._draw_hits(beam.pinhole, beam.X_WC, 0, self._world.shadow_map(index))

    def _draw_rover_map(self, index: int, views: Records, parts: Records) -> None:
        self._list_facets(views, [(parts, np.arange(len(parts)))])
        self._rasterise(self._frame(views, NEAR), {}, self._world.shadow_map(index))


def _narrow(array: Array, kind: np.dtype[Any]) -> Array:
    return array.astype(kind) if len(array) and array.dtype.names and array.dtype != kind else array
