"""The planes that passes hand on to each other, and the compute passes that fill them."""

import functools
from collections.abc import Sequence
from typing import Any

import wgpu

from grouser.render.gpu.batch import Inputs
from grouser.render.gpu.device import GpuDevice, GrowingBuffer

GROUP_SIDE = 16  # pixels that a workgroup has each way
#: Bind group 2, in the order of `shaders/common.wgsl`.
_PLANES = ("hits", "marks", "shaded", "smoothed", "bent", "outputs", "totals")


def groups_over(width: int, height: int) -> tuple[int, int]:
    return -(-width // GROUP_SIDE), -(-height // GROUP_SIDE)


def storage_entries(count: int, kind: str, stages: int) -> list[dict[str, Any]]:
    return [{"binding": index, "visibility": stages, "buffer": {"type": kind}} for index in range(count)]


class BindGroup:
    """A cached bind group, which is made again only when one of its resources has been replaced."""

    def __init__(self, device: GpuDevice, layout: wgpu.GPUBindGroupLayout) -> None:
        self._device, self._layout = device, layout
        self._resources: Sequence[Any] = ()

    def of(self, resources: Sequence[Any]) -> wgpu.GPUBindGroup:
        if resources != self._resources:
            entries = [{"binding": index, "resource": one} for index, one in enumerate(resources)]
            self._group = self._device.wgpu.create_bind_group(layout=self._layout, entries=entries)
            self._resources = resources
        return self._group


class Workspace:
    """The buffers of one picture. Views are drawn one after another, so all views on a device share them."""

    def __init__(self, device: GpuDevice) -> None:
        self._planes = {name: GrowingBuffer(device, "a picture's pixels") for name in _PLANES}
        stages = wgpu.ShaderStage.COMPUTE | wgpu.ShaderStage.FRAGMENT
        self.layout = device.wgpu.create_bind_group_layout(entries=storage_entries(len(_PLANES), "storage", stages))
        self._group = BindGroup(device, self.layout)

    def __getitem__(self, name: str) -> wgpu.GPUBuffer:
        return self._planes[name].buffer

    def reserve(self, **words: int) -> None:
        for name, count in words.items():
            self._planes[name].reserve(4 * count)

    @property
    def group(self) -> wgpu.GPUBindGroup:
        return self._group.of([plane.buffer for plane in self._planes.values()])


class ComputeShaders:
    """One source's entry points. Each is compiled when it is first used. Its bind group 1 has `own_layout`."""

    def __init__(self, device: GpuDevice, source: str, own_layout: wgpu.GPUBindGroupLayout) -> None:
        self._device, self.workspace = device, device.shared(Workspace)
        self.module = device.wgpu.create_shader_module(code=source)
        self.layout = device.wgpu.create_pipeline_layout(
            bind_group_layouts=[device.batch.layout, own_layout, self.workspace.layout]
        )
        self._pipeline = functools.cache(self._compile)

    def _compile(self, entry: str) -> wgpu.GPUComputePipeline:
        stage = {"module": self.module, "entry_point": entry}
        return self._device.wgpu.create_compute_pipeline(layout=self.layout, compute=stage)

    def run(self, inputs: Inputs, own: wgpu.GPUBindGroup, steps: Sequence[tuple[str, tuple[int, ...]]]) -> None:
        """Each step is an entry point and its number of workgroups. It sees what those before it have written."""
        bind(commands := self._device.batch.computing, inputs, own, self.workspace.group)
        for entry, groups in steps:
            commands.set_pipeline(self._pipeline(entry))
            commands.dispatch_workgroups(*groups)


def bind(commands: Any, inputs: Inputs, *groups: wgpu.GPUBindGroup) -> None:
    commands.set_bind_group(0, inputs.group, [inputs.offset])
    for index, group in enumerate(groups, 1):
        commands.set_bind_group(index, group)
