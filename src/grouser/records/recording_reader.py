"""Finds any message of an MCAP file by its time, without a summary: the file may have been cut off anywhere."""

import functools
import io
import os
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, Metadata
from mcap.stream_reader import breakup_chunk, get_chunk_data_stream
from mcap.writer import MCAP0_MAGIC

from grouser.support.arrays import Array
from grouser.support.errors import InputError

_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_FIELDS = 22  # bytes before a message's data
_MAX_RECORD_SIZE = 2**30  # bytes, packed or unpacked
_CHUNKS_KEPT = 12
_ENTRY = np.dtype([("time", "<u8"), ("offset", "<u8"), ("chunk", "<u8")])


class RecordingReader:
    """Opening reads only the index that follows each chunk. A chunk is unpacked when one of its messages is wanted."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._file = path.open("rb")
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}; give a recording or its run folder") from None
        self.metadata: dict[str, dict[str, str]] = {}
        self._topics: dict[int, str] = {}
        self._unpacked = functools.lru_cache(_CHUNKS_KEPT)(self._unpack)
        try:
            self._entries = self._scan()
        except Exception as error:  # the decompressors have errors of their own
            self.close()
            raise error if isinstance(error, InputError) else self._damaged(error) from None

    def times(self, topic: str) -> Array:
        """The times of a topic's messages, in seconds and in order."""
        return self._entries[topic]["time"] / 1e9 if topic in self._entries else np.zeros(0)

    def data(self, topic: str, index: int) -> memoryview:
        _, offset, chunk = self._entries[topic][index].tolist()
        try:
            records = self._unpacked(chunk)
            _, length = _RECORD.unpack_from(records, offset)
        except Exception as error:
            raise self._damaged(error) from None
        return memoryview(records)[offset + _RECORD.size :][_MESSAGE_FIELDS:length]

    def close(self) -> None:
        self._unpacked.cache_clear()
        self._file.close()

    def _damaged(self, error: Exception) -> InputError:
        return InputError(f"{self.path}: is damaged ({error!s:.100}); copy it again, or try `mcap recover`")

    def _records(self) -> Iterator[tuple[int, int]]:
        """The opcode and position of each whole record."""
        if self._file.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise InputError(f"{self.path}: is not an MCAP file; give the recording.mcap of a run with --record")
        position, size = len(MCAP0_MAGIC), os.fstat(self._file.fileno()).st_size
        while position + _RECORD.size <= size:
            self._file.seek(position)
            opcode, length = _RECORD.unpack(self._file.read(_RECORD.size))
            if opcode in (0, Opcode.DATA_END) or position + _RECORD.size + length > size:
                return
            yield opcode, position
            position += _RECORD.size + length

    def _body(self, position: int) -> bytes:
        self._file.seek(position)
        _, length = _RECORD.unpack(self._file.read(_RECORD.size))
        _check_size(length)
        return self._file.read(length)

    def _scan(self) -> dict[str, Array]:
        pieces: dict[int, list[Array]] = defaultdict(list)
        chunks: list[int] = []
        for opcode, position in self._records():
            if opcode == Opcode.METADATA:
                record = Metadata.read(_stream(self._body(position)))
                self.metadata[record.name] = record.metadata
            elif opcode == Opcode.CHANNEL:
                self._register_channels([Channel.read(_stream(self._body(position)))])
            elif opcode == Opcode.CHUNK:
                chunks.append(position)
                if not self._topics:
                    self._register_channels(breakup_chunk(self._chunk(position)))
            elif opcode == Opcode.MESSAGE_INDEX:
                body = self._body(position)
                channel, pairs = int.from_bytes(body[:2], "little"), np.frombuffer(body, "<u8", offset=6).reshape(-1, 2)
                for chunk in reversed(chunks):  # a topic may be added some chunks before its first message
                    if channel in self._topics:
                        break
                    self._register_channels(breakup_chunk(self._chunk(chunk)))
                places = np.full(len(pairs), chunks[-1], "<u8")
                pieces[channel].append(np.column_stack([pairs, places]).view(_ENTRY).ravel())
        entries = {self._topics[channel]: np.concatenate(parts) for channel, parts in pieces.items()}
        return {topic: rows[np.argsort(rows["time"], kind="stable")] for topic, rows in entries.items()}

    def _register_channels(self, records: list[Any]) -> None:
        self._topics |= {record.id: record.topic for record in records if isinstance(record, Channel)}

    def _chunk(self, position: int) -> Chunk:
        chunk = Chunk.read(_stream(self._body(position)))
        _check_size(chunk.uncompressed_size)
        return chunk

    def _unpack(self, position: int) -> bytes:
        stream, length = get_chunk_data_stream(self._chunk(position), validate_crc=True)
        return stream.read(length)


def _stream(data: bytes) -> ReadDataStream:
    return ReadDataStream(io.BytesIO(data))


def _check_size(size: int) -> None:
    if size > _MAX_RECORD_SIZE:
        raise ValueError(f"a record has {size} bytes, and the limit is {_MAX_RECORD_SIZE}")
