"""One GPU: its memory, and the batch of commands that all renderers add to."""

import gc
import hashlib
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import wgpu

from grouser.render.gpu.batch import Batch
from grouser.render.gpu.errors import GpuError, reason_of
from grouser.support.arrays import Array

_USAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC | wgpu.BufferUsage.COPY_DST
_COLLECT_AFTER = 256e6  # bytes of new buffers
_LESS_MEMORY = "use smaller cameras or textures, or fewer worlds"


class GpuDevice:
    def __init__(self, adapter: wgpu.GPUAdapter) -> None:
        info = adapter.info
        self.is_software = info["adapter_type"] == "CPU"
        self.name = f"{'the software adapter ' * self.is_software}{info['device']} on {info['backend_type']}"
        self.wgpu = adapter.request_device_sync(required_limits=adapter.limits)
        self.largest_buffer = min(adapter.limits[key] for key in ("max-storage-buffer-binding-size", "max-buffer-size"))
        #: Why it cannot be used any more, or nothing.
        self.failure = ""
        self._lock, self._process, self._allocated = threading.RLock(), os.getpid(), 0
        self._constants: weakref.WeakValueDictionary[bytes, wgpu.GPUBuffer] = weakref.WeakValueDictionary()
        self._shared: dict[type, Any] = {}
        self.batch = Batch(self.wgpu, self.using)

    def check_process(self) -> None:
        if self._process != os.getpid():
            raise GpuError(
                "this process was forked from one that uses the GPU, and drivers do not survive that; start it by "
                '"spawn", such as with vector_kwargs={"context": "spawn"} in Gymnasium'
            )

    @contextmanager
    def using(self) -> Iterator[None]:
        """All work with the device is inside this. It keeps other threads out, and explains the device's errors."""
        self.check_process()
        with self._lock:
            if self.failure:
                raise GpuError(self.failure)
            try:
                yield
            except wgpu.GPUError as error:
                reason = reason_of(error)
                if isinstance(error, wgpu.GPUOutOfMemoryError):
                    self.failure = f"{self.name} has run out of memory; {_LESS_MEMORY}"
                elif "lost" in reason or "invalid" in reason:
                    self.failure = f"{self.name} was lost, as it is when its driver resets ({reason})"
                else:
                    self.failure = f"{self.name} has refused a command ({reason})"
                raise GpuError(self.failure) from error

    def shared(self, kind: Any) -> Any:
        """The one `kind(device)` of this device, for what every renderer uses."""
        if kind not in self._shared:
            self._shared[kind] = kind(self)
        return self._shared[kind]

    def buffer(self, size: int, purpose: str) -> wgpu.GPUBuffer:
        """A storage buffer of `size` bytes."""
        if size > self.largest_buffer:
            raise GpuError(
                f"{self.name} has too little memory for {purpose}, which need {size / 1e6:,.0f} MB in one buffer where "
                f"it allows {self.largest_buffer / 1e6:,.0f} MB; {_LESS_MEMORY}"
            )
        self._allocated += size
        if self._allocated > _COLLECT_AFTER:
            # A world that has been dropped is a reference cycle, and Python's collector does not count its buffers.
            self._allocated = 0
            gc.collect()
        return self.wgpu.create_buffer(size=max(size + -size % 16, 16), usage=_USAGE)

    def constant(self, purpose: str, *arrays: Array) -> wgpu.GPUBuffer:
        """A buffer with these arrays of 4-byte numbers, one after another. Worlds that have the same share it."""
        words = np.concatenate([np.ravel(array).view(np.uint32) for array in arrays])
        key = hashlib.sha256(words.data).digest()
        if (buffer := self._constants.get(key)) is None:
            buffer = self._constants[key] = self.buffer(words.nbytes, purpose)
            self.wgpu.queue.write_buffer(buffer, 0, words)
        return buffer

    def texture(self, mipmaps: list[Array]) -> wgpu.GPUTextureView:
        """From square uint8 [row, column, 4], the finest first."""
        size, usage = len(mipmaps[0]), wgpu.TextureUsage.TEXTURE_BINDING | wgpu.TextureUsage.COPY_DST
        texture = self.wgpu.create_texture(
            size=(size, size, 1), format="rgba8unorm", mip_level_count=len(mipmaps), usage=usage
        )
        for level, texels in enumerate(mipmaps):
            target, layout = {"texture": texture, "mip_level": level}, {"bytes_per_row": 4 * len(texels)}
            self.wgpu.queue.write_texture(target, np.ascontiguousarray(texels), layout, (*texels.shape[:2], 1))
        return texture.create_view()


class GrowingBuffer:
    """A storage buffer that is replaced by a larger one, with the same contents, when more room is asked for."""

    def __init__(self, device: GpuDevice, purpose: str) -> None:
        self._device, self._purpose = device, purpose
        self.buffer = device.buffer(0, purpose)

    def reserve(self, size: int) -> wgpu.GPUBuffer:
        if size > (old := self.buffer).size:
            roomy = min(old.size * 3 // 2, self._device.largest_buffer)
            self.buffer = self._device.buffer(max(size, roomy), self._purpose)
            self._device.batch.encoder.copy_buffer_to_buffer(old, 0, self.buffer, 0, old.size)
        return self.buffer

    def write(self, word: int, *arrays: Array) -> None:
        """Put arrays of 4-byte numbers there, one after another. Earlier commands do not see them."""
        self._device.batch.write(self.reserve(4 * word + sum(array.nbytes for array in arrays)), 4 * word, arrays)
