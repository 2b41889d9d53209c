"""Gathers commands into one submission, with the data that goes up for them and the results that come back."""

import atexit
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, NamedTuple

import numpy as np
import wgpu

from grouser.render.gpu.errors import GpuError
from grouser.support.arrays import Array, Records
from grouser.support.pending import Pending, ready

UNIFORM_BYTES = 1024  # the most that a pass's uniform record may have
_PATIENCE = 120.0  # s for a submission's results
_ALIGNMENT = 64  # words, of a uniform record
_STAGED_WORDS = 8 << 20  # a batch with more than this to upload is split into several submissions
_LARGE = 200_000  # bytes, from which an array is not worth copying to gather it
_READ_BYTES = 16 << 20  # a batch with more than this to read back is split too
_IN_FLIGHT = 4  # submissions with results that nobody has asked for; the oldest is then fetched
EVERY_STAGE = wgpu.ShaderStage.VERTEX | wgpu.ShaderStage.FRAGMENT | wgpu.ShaderStage.COMPUTE


class Inputs(NamedTuple):
    """Bind group 0 of a pass: its uniform record, and the lists that the record points to."""

    group: wgpu.GPUBindGroup
    offset: int


class _Download:
    """The results of one submission."""

    def __init__(self, buffer: wgpu.GPUBuffer) -> None:
        self.buffer, self.size = buffer, 0
        self.parts: list[tuple[int, Array]] = []  # each one's offset, and the array that it is copied into
        self.mapping: Any = None


class Batch:
    """Commands run in the order in which they are added, and so do uploads. A result that is asked for submits them."""

    def __init__(self, device: wgpu.GPUDevice, using: Callable[[], AbstractContextManager[None]]) -> None:
        self._device, self._using, self.submissions = device, using, 0
        entries = [
            {"binding": 0, "visibility": EVERY_STAGE, "buffer": {"type": "uniform", "has_dynamic_offset": True}},
            {"binding": 1, "visibility": EVERY_STAGE, "buffer": {"type": "read-only-storage"}},
        ]
        self.layout = device.create_bind_group_layout(entries=entries)
        self._encoder: wgpu.GPUCommandEncoder | None = None
        self._computing: wgpu.GPUComputePassEncoder | None = None
        self._download: _Download | None = None
        self._in_flight: deque[_Download] = deque()
        self._spare: list[wgpu.GPUBuffer] = []
        self._make_staging(_STAGED_WORDS)
        atexit.register(self._finish)

    def _make_staging(self, words: int) -> None:
        usage = wgpu.BufferUsage
        self._staged, self._used, self._end = np.empty(words, np.uint32), 0, words
        self._staging = self._device.create_buffer(
            size=4 * words + UNIFORM_BYTES, usage=usage.UNIFORM | usage.STORAGE | usage.COPY_SRC | usage.COPY_DST
        )
        ranges = [{"buffer": self._staging, "size": size} for size in (UNIFORM_BYTES, self._staging.size)]
        entries = [{"binding": index, "resource": one} for index, one in enumerate(ranges)]
        self._inputs = self._device.create_bind_group(layout=self.layout, entries=entries)

    @property
    def encoder(self) -> wgpu.GPUCommandEncoder:
        self._end_computing()
        self._encoder = self._encoder or self._device.create_command_encoder()
        return self._encoder

    @property
    def computing(self) -> wgpu.GPUComputePassEncoder:
        """A compute pass, which stays open until there is some other command."""
        self._computing = self._computing or self.encoder.begin_compute_pass()
        return self._computing

    def _end_computing(self) -> None:
        computing, self._computing = self._computing, None
        if computing:
            computing.end()

    def _make_room(self, words: int) -> None:
        if self._used + words > self._end:
            self.submit()
        if words > len(self._staged):
            self._make_staging(words)

    def _stage(self, array: Array) -> int:
        """Returns the array's first word. Small arrays are gathered from the front, and large ones go to the back."""
        if array.nbytes > _LARGE:
            self._end -= array.nbytes // 4
            self._device.queue.write_buffer(self._staging, 4 * self._end, np.ravel(array).view(np.uint32))
            return self._end
        first, self._used = self._used, self._used + array.nbytes // 4
        self._staged[first : self._used] = array.ravel().view(np.uint32)
        return first

    def write(self, buffer: wgpu.GPUBuffer, offset: int, arrays: Sequence[Array]) -> None:
        self._make_room((size := sum(array.nbytes for array in arrays)) // 4)
        first = self._stage(np.concatenate([np.ravel(array).view(np.uint32) for array in arrays]))
        self.encoder.copy_buffer_to_buffer(self._staging, 4 * first, buffer, offset, size)

    def inputs(self, uniform: Records, lists: Mapping[str, Array]) -> Inputs:
        """Each list's first word and length go into the record's field of its name, which must be zero.

        They are good until the next upload or read.
        """
        self._make_room(_ALIGNMENT + (uniform.nbytes + sum(array.nbytes for array in lists.values())) // 4)
        for name, array in lists.items():
            if len(array):
                uniform[name] = self._stage(array), len(array)
        self._used += -self._used % _ALIGNMENT
        return Inputs(self._inputs, 4 * self._stage(uniform))

    def read(self, buffer: wgpu.GPUBuffer, offset: int, shape: tuple[int, ...], kind: type) -> Pending:
        """An array, as the commands so far leave it in a buffer."""
        array: Array = np.empty(shape, kind)
        if not array.size:
            return ready(array)
        size = array.nbytes + -array.nbytes % 8
        if self._download and self._download.size + size > self._download.buffer.size:
            self.submit()
        download = self._download = self._download or _Download(self._readable(size))
        self.encoder.copy_buffer_to_buffer(
            buffer, offset, download.buffer, download.size, array.nbytes + -array.nbytes % 4
        )
        download.parts.append((download.size, array))
        download.size += size

        def result() -> Array:
            if download.parts:
                with self._using():
                    if download is self._download:
                        self.submit()
                    while download.parts:
                        self._fetch_oldest()
            return array

        return result

    def _readable(self, size: int) -> wgpu.GPUBuffer:
        if self._spare and self._spare[-1].size >= size:
            return self._spare.pop()
        self._spare.clear()
        usage = wgpu.BufferUsage.MAP_READ | wgpu.BufferUsage.COPY_DST
        return self._device.create_buffer(size=max(size, _READ_BYTES), usage=usage)

    def submit(self) -> None:
        """The device begins on what has been gathered, and sends back its results as soon as it has them."""
        self._end_computing()
        encoder, download, used = self._encoder, self._download, self._used
        self._encoder, self._download, self._used, self._end = None, None, 0, len(self._staged)
        if not encoder:
            return
        if used:
            self._device.queue.write_buffer(self._staging, 0, self._staged[:used])
        self._device.queue.submit([encoder.finish()])
        self.submissions += 1
        if download:
            # Given the mode "READ", wgpu submits an empty list of commands first.
            download.mapping = download.buffer.map_async("READ_NOSYNC", 0, download.size)
            self._in_flight.append(download)
        if len(self._in_flight) > _IN_FLIGHT:
            self._fetch_oldest()

    def _fetch_oldest(self) -> None:
        download = self._in_flight[0]
        if not download.mapping._thread_event.wait(_PATIENCE):  # noqa: SLF001, since wgpu's own wait has no limit
            raise wgpu.GPUInternalError(f"it is taken for lost after {_PATIENCE:g} s without an answer")
        try:
            download.mapping.sync_wait()
        except RuntimeError as error:
            raise wgpu.GPUInternalError(f"its results were lost: {error}") from error
        mapped = np.frombuffer(download.buffer.read_mapped(0, download.size, copy=False), np.uint8)
        for offset, array in download.parts:
            array.reshape(-1).view(np.uint8)[:] = mapped[offset : offset + array.nbytes]
        del mapped
        download.buffer.unmap()
        download.parts.clear()
        self._spare.append(self._in_flight.popleft().buffer)

    def _finish(self) -> None:
        """A device must not call back into a Python that is shutting down."""
        with suppress(GpuError), self._using():
            while self._in_flight:
                self._fetch_oldest()
