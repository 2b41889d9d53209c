"""Records the passes that turn a GPU's light into a camera's picture."""

import functools
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import wgpu

from grouser.render.gpu.device import GpuDevice
from grouser.render.gpu.passes import pitch_of
from grouser.render.gpu.renderer import GpuRenderer
from grouser.render.gpu.wgsl import LIST, shader_source
from grouser.render.gpu.workspace import GROUP_SIDE, BindGroup, ComputeShaders, groups_over, storage_entries
from grouser.render.renderer import Renderer
from grouser.render.sky import SkyMarks, sky_marks, sun_probe
from grouser.render.view import Pinhole
from grouser.rovers.cameras import CameraSettings
from grouser.sensors.camera_chip import noise_table
from grouser.sensors.camera_exposure import METERED, Exposure, ExposureRule, electron_rate, exposure_rule
from grouser.sensors.camera_head import CameraHead
from grouser.support.arrays import Array, Floats, Records, record_type
from grouser.support.jit import kernel
from grouser.support.pending import Pending
from grouser.world.sun import Sky

#: Where the pixel shows the sky, its light becomes `kept` times what it was, plus `added`.
_SKY_MARK = record_type(pixel=("i4", 2), kept="f4", added=("f4", 3))
_SHOT = record_type(
    # The pinhole picture that has just been drawn, and its number among the lens's.
    face=record_type(size=("i4", 2), stride="i4", pitch="i4", number="i4"),
    # The first word of each of the camera's tables, or 0 if it has none. `coarse` is the size of that of its rays.
    table=record_type(
        **dict.fromkeys(("source", "faces", "stretch", "passed", "scattered", "rays"), "i4"), coarse=("i4", 2)
    ),
    rule=record_type(**dict.fromkeys(ExposureRule._fields, "f4")),
    chip=record_type(electron_rate="f4", full_well="f4", read_noise="f4", noisy="i4", linear="i4", key="i4"),
    sun=record_type(way=("f4", 3), light=("f4", 3), most="f4"),
    size=("i4", 2),
    stride="i4",
    channels="i4",
    sky_marks=LIST,
)
_TOTALS = 8 + METERED**2  # words: the meter's reading, the Sun's share and the mean light, and then the meter's samples
_Steps = list[tuple[str, tuple[int, ...]]]


class _CameraShaders(ComputeShaders):
    def __init__(self, device: GpuDevice) -> None:
        files = [Path(__file__).with_name(f"{name}.wgsl") for name in ("lens", "chip")]
        entries = storage_entries(1, "read-only-storage", wgpu.ShaderStage.COMPUTE)
        self.own_layout = device.wgpu.create_bind_group_layout(entries=entries)
        source = shader_source(files, "shot", _SHOT, {"sky_marks": ("sky", _SKY_MARK)})
        super().__init__(device, source, self.own_layout)


class GpuCameraHead(CameraHead):
    """Defocus and the inherited methods read the light back from the GPU, and finish the picture on the processor."""

    def __init__(self, settings: CameraSettings, seed: int = 0) -> None:
        super().__init__(settings, seed)
        self._tables_on = functools.lru_cache(maxsize=1)(self._send_tables)

    def start_picture(
        self,
        renderer: Renderer,
        X_WC: Floats,
        noise_key: int,
        sky: Sky | None,
        exposure: Exposure | None = None,
        with_depth: bool = False,
    ) -> tuple[Pending, Pending | None]:
        assert isinstance(renderer, GpuRenderer)
        camera, ground, sunlight = self.settings, renderer.ground, renderer.ground.planet.sunlight
        if camera.focus_distance:
            return super().start_picture(renderer, X_WC, noise_key, sky, exposure, with_depth)
        channels = 3 if camera.color else 1
        rule = ExposureRule.fixed(exposure) if exposure else exposure_rule(camera, sunlight)
        with renderer.device.using():
            shot, whole = self._begin(renderer.device, channels), groups_over(self.lens.own.stride, camera.height)
            shot["rule"] = tuple(rule)
            shot["chip"] = (
                electron_rate(camera, sunlight),
                camera.full_well,
                camera.read_noise,
                camera.noise,
                camera.linear,
                noise_key,
            )
            sun_C = self._sun_in_glare(X_WC, sky)
            if sky and sun_C is not None:
                self._probe_the_sun(renderer, shot, X_WC[:3, 3], sky.sun, sun_C)
            for number, face in enumerate(self.lens.faces):
                renderer.draw(face.pinhole, X_WF := X_WC @ face.X_CF, channels)
                with renderer.stopwatch("develop"):
                    faintest = self._faintest_star(sunlight)
                    marks = _merged(sky_marks(face.pinhole, X_WF, sky, ground, faintest, channels) if sky else ())
                steps: _Steps = [("meter", (1,))] * (rule.seconds > 0)
                steps += [("mark_sky", (math.ceil(len(marks) / GROUP_SIDE**2),))] * (len(marks) > 0)
                steps += [("bend_light", whole)] * (face.source is not None) + [("write_depth", whole)] * with_depth
                if face is self.lens.faces[-1]:
                    steps += self._last_steps(whole, channels, sun_C is not None)
                self._run(renderer, shot, (number, face.pinhole), steps, marks)
            with renderer.stopwatch("commands"):
                shape = (camera.height, camera.width, 3)[: 2 + camera.color]
                image = self._read(renderer.device, camera.height * camera.width, shape, np.uint8)
                return image, self._read_depth(renderer.device) if with_depth else None

    def start_depth(self, renderer: Renderer, X_WC: Floats) -> Pending:
        assert isinstance(renderer, GpuRenderer)
        with renderer.device.using():
            shot, whole = self._begin(renderer.device, 0), groups_over(self.lens.own.stride, self.settings.height)
            for number, face in enumerate(self.lens.faces):
                renderer.draw(face.pinhole, X_WC @ face.X_CF, 0)
                self._run(renderer, shot, (number, face.pinhole), [("write_depth", whole)])
            return self._read_depth(renderer.device)

    def _begin(self, device: GpuDevice, channels: int) -> Records:
        """Make room on the device, and return the record of a shot. `outputs` has the depth, and then the picture."""
        own, shot = self.lens.own, self._tables_on(device)[1].copy()
        shot["channels"], pixels, is_bent = channels, own.width * own.height, self.lens.faces[0].source is not None
        device.shared(_CameraShaders).workspace.reserve(
            bent=channels * own.stride * own.height * is_bent,
            outputs=pixels + -(-channels * pixels // 4),
            totals=_TOTALS,
        )
        return shot

    def _probe_the_sun(self, renderer: GpuRenderer, shot: Records, eye: Floats, sun: Floats, sun_C: Floats) -> None:
        probe = sun_probe(renderer.ground, eye, sun, int(shot["channels"][0]))
        shot["sun"] = sun_C, np.resize(probe.sunlight, 3), probe.most
        renderer.draw(probe.pinhole, probe.X_WC, 0)
        self._run(renderer, shot, (0, probe.pinhole), [("measure_sun", (1,))])

    def _last_steps(self, whole: tuple[int, int], channels: int, has_glare: bool) -> _Steps:
        camera, words = self.settings, self.settings.width * self.settings.height * channels / 4
        steps: _Steps = [("add_glare", whole)] * has_glare
        steps += [("measure_mean", (channels,))] * bool(camera.dust) + [("add_veil", whole)] * bool(self._veil)
        return [*steps, ("develop", (math.ceil(words / GROUP_SIDE**2),))]

    def _run(
        self, renderer: GpuRenderer, shot: Records, face: tuple[int, Pinhole], steps: _Steps, marks: Records = None
    ) -> None:
        with renderer.stopwatch("commands"):
            (number, pinhole), device = face, renderer.device
            shot["face"] = (pinhole.width, pinhole.height), pinhole.stride, pitch_of(pinhole.width), number
            inputs = device.batch.inputs(shot.copy(), {} if marks is None else {"sky_marks": marks})
            device.shared(_CameraShaders).run(inputs, self._tables_on(device)[0], steps)

    @staticmethod
    def _read(device: GpuDevice, word: int, shape: tuple[int, ...], kind: type) -> Pending:
        return device.batch.read(device.shared(_CameraShaders).workspace["outputs"], 4 * word, shape, kind)

    def _read_depth(self, device: GpuDevice) -> Pending:
        return self._read(device, 0, (self.settings.height, self.settings.width), np.float32)

    def _send_tables(self, device: GpuDevice) -> tuple[wgpu.GPUBindGroup, Records]:
        """The bind group of the lens's tables, and a shot that says where they are. The chip's noise comes first."""
        tables: dict[str, Array | None] = {"rays": self.lens.coarse_rays, "source": self.lens.faces[0].source}
        if self.lens.faces[0].used is not None:
            used = np.array([face.used for face in self.lens.faces])
            tables["faces"] = np.where(used.any(axis=0), numbers := used.argmax(axis=0), -1)
            tables["source"] = np.choose(numbers, [np.asarray(face.source) for face in self.lens.faces])
            tables["stretch"] = np.choose(numbers, [np.asarray(face.stretch) for face in self.lens.faces])
        if self._veil:
            tables |= {"passed": self._veil.passed, "scattered": self._veil.scattered}
        shot, own, arrays = np.zeros(1, _SHOT), self.lens.own, [noise_table()]
        shot["size"], shot["stride"] = (own.width, own.height), own.stride
        shot["table"]["coarse"] = self.lens.coarse_rays.shape[1::-1]
        for name, table in tables.items():
            if table is not None:
                shot["table"][name] = sum(array.size for array in arrays)
                arrays.append(table.astype(np.float32))
        group = BindGroup(device, device.shared(_CameraShaders).own_layout)
        # The bind group alone would not keep the buffer among those that other cameras can share.
        self._buffer = device.constant("a lens's tables", *arrays)
        return group.of([self._buffer]), shot


def _merged(layers: Iterable[SkyMarks]) -> Records:
    """One mark for each pixel, so that no two threads write to the same."""
    if not (layers := list(layers)):
        return np.zeros(0, _SKY_MARK)
    pixels, cover, light = (
        (np.concatenate(parts, axis=-1) for parts in zip(*layers, strict=True)) if layers[1:] else layers[0]
    )
    marks, order = np.zeros(len(cover), _SKY_MARK), np.lexsort(pixels)  # which keeps a pixel's marks in their order
    return marks[: _merge(np.ascontiguousarray(pixels), cover, np.ascontiguousarray(light), order, marks)]


@kernel
def _merge(pixels: Array, cover: Floats, light: Floats, order: Array, out: Records) -> int:
    count = 0
    for index in order:
        row, column = pixels[0, index], pixels[1, index]
        if not count or out[count - 1].pixel[0] != column or out[count - 1].pixel[1] != row:
            out[count].pixel[0], out[count].pixel[1], out[count].kept = column, row, 1.0
            count += 1
        mark = out[count - 1]
        mark.kept *= 1 - cover[index]
        for channel in range(len(light)):
            mark.added[channel] = mark.added[channel] * (1 - cover[index]) + light[channel, index]
    return count
