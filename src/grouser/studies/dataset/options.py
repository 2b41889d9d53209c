"""What a dataset is asked to be, and the limits on that."""

import math
from typing import Any, NamedTuple

from grouser.support.errors import InputError, unknown_name

FORMATS = ("kitti", "euroc", "tum", "coco")
MAX_FRAMES, MAX_SEQUENCES = 1_000_000, 100_000
MAX_IMU_SAMPLES = 2_000_000  # in one sequence
_RATES, _MAX_SCATTER = (0.001, 120.0), 100_000.0  # Hz, and m


class Options(NamedTuple):
    """The command's options that decide what the files hold."""

    format: str
    frames: int  # of all the sequences together
    sequences: int = 1
    rate: float | None = None  # the camera's own by default
    scatter: float | None = None  # the radius in which the rover is put down for each frame, in place of a drive
    vary: dict[str, Any] | None = None  # a sweep's law by key. "sun" and "soil" have none.
    camera: str | None = None
    rover: str | None = None

    def check(self) -> None:
        if self.format not in FORMATS:
            raise InputError(f"--format: {unknown_name('format', self.format, FORMATS)}")
        if not 1 <= self.frames <= MAX_FRAMES:
            raise InputError(f"--frames: must be from 1 to {MAX_FRAMES:,}, not {self.frames:,}")
        if not 1 <= self.sequences <= min(self.frames, MAX_SEQUENCES):
            raise InputError(
                f"--sequences: must be from 1 to {MAX_SEQUENCES:,}, and no more than --frames, which they share"
            )
        if self.rate is not None and not _RATES[0] <= self.rate <= _RATES[1]:
            raise InputError(f"--rate: must be from {_RATES[0]:g} to {_RATES[1]:g} frames a second, not {self.rate:g}")
        if self.scatter is not None and not 0 <= self.scatter <= _MAX_SCATTER:
            raise InputError(f"--scatter: must be a radius from 0 to {_MAX_SCATTER:,.0f} m, not {self.scatter:g}")

    @property
    def is_drive(self) -> bool:
        return self.scatter is None

    def frames_of(self, sequence: int) -> int:
        return math.ceil((self.frames - sequence) / self.sequences)
