"""A saved simulation, and its file: a NumPy archive that holds no code."""

import io
import json
import os
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from grouser.support.arrays import Array
from grouser.support.errors import InputError
from grouser.support.files import write_whole

VERSION = 2
_LARGEST = 4 * 2**30  # bytes, unpacked


@dataclass(frozen=True, eq=False)
class State:
    """The result of `sim.save_state()`. It can be restored any number of times."""

    time: float
    world: str  # a digest of the scenario's keys that the physics depends on
    arrays: dict[str, Array]
    notes: dict[str, Any]  # JSON values
    commands: bytes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the state to a `.npz` file."""
        header = {"version": VERSION, "time": self.time, "world": self.world, "notes": self.notes}
        texts = {"header": json.dumps(header).encode(), "commands": self.commands}
        arrays: dict[str, Any] = self.arrays | {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}
        archive = io.BytesIO()
        np.savez_compressed(archive, **arrays)
        write_whole(Path(path), archive.getvalue())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with zipfile.ZipFile(path) as packed:
                if sum(member.file_size for member in packed.infolist()) > _LARGEST:
                    raise InputError(f"{path}: unpacks to over {_LARGEST >> 30} GB, the limit for a saved state")
            with np.load(path) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop("header").tobytes())
            if header["version"] > VERSION:
                raise InputError(f"{path}: was saved by a newer Grouser; upgrade to restore it")
            commands = arrays.pop("commands").tobytes()
            return cls(float(header["time"]), header["world"], arrays, dict(header["notes"]), commands)
        except InputError:
            raise
        except Exception as error:  # zipfile, its decompressors and NumPy each have errors of their own
            raise InputError(
                f"{path}: is not a whole saved state ({error!s:.80}); give a file from State.save"
            ) from None
