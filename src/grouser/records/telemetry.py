"""`telemetry.csv`: written as the run goes, and read back in bounded memory."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from grouser.support.arrays import Floats
from grouser.support.files import append_whole, csv_encoding, escape_formula, writing

_SPARSE = 3  # periods between two rows, beyond which the clock has jumped
_FINE_COLUMNS = ("time", "x", "y", "z", "distance")  # kept to a micrometre, however far from the origin


class TelemetryWriter:
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        with writing(path):
            self._file = path.open("xb+", buffering=0)
        header = io.StringIO()
        csv.writer(header, lineterminator="\n").writerow(map(escape_formula, columns))
        append_whole(self._file, header.getvalue().encode(csv_encoding(header.getvalue().isascii())))
        self._row = ",".join("%.6f" if name in _FINE_COLUMNS else "%.6g" for name in columns).encode() + b"\n"
        self._last_time = -1.0

    def write(self, rows: Floats) -> None:
        """Append the rows that are later than those written. Time is the first column."""
        rows = rows[rows[:, 0] > self._last_time + 1e-6]
        if len(rows):
            append_whole(self._file, self._row * len(rows) % tuple(rows.ravel().tolist()))
            self._last_time = rows[-1, 0]

    def rewind(self, time: float) -> None:
        """Drop the rows after `time`, when the simulation has gone back to it."""
        self._file.seek(0)
        with open(self._file.fileno(), "rb", closefd=False) as lines:
            end = len(lines.readline())
            for line in lines:
                if float(line.partition(b",")[0]) > time + 1e-6:
                    break
                end += len(line)
        self._file.seek(end)
        self._file.truncate()
        self._last_time = time

    def close(self) -> None:
        self._file.close()


class _Thinned:
    """Keeps every n-th line that it is given, and doubles n whenever it holds more than `most`."""

    def __init__(self, most: int) -> None:
        self.lines: list[tuple[float, str]] = []
        self._most, self._count, self._stride = most, 0, 1

    def add(self, timed_line: tuple[float, str]) -> None:
        if self._count % self._stride == 0:
            self.lines.append(timed_line)
            if len(self.lines) > self._most:
                self.lines, self._stride = self.lines[::2], 2 * self._stride
        self._count += 1


def read_telemetry(path: Path, most: int = 4000) -> dict[str, Floats]:
    """Each column by name, decimated to about `most` rows, including the last. A partial line is skipped.

    The few rows of a scene at rest are decimated apart from the rest, since each stands for a long time.
    """
    regular, sparse, last, period = _Thinned(most), _Thinned(most), None, None
    with path.open(encoding="utf-8-sig", newline="") as file:
        columns = next(csv.reader([file.readline()]))
        for row in ((float(line.partition(",")[0]), line) for line in file if line.endswith("\n")):
            gap = row[0] - last[0] if last else 0.0
            period = period or gap
            (sparse if gap > max(_SPARSE * period, 1.0) else regular).add(last := row)
    kept = [line for _, line in sorted({*regular.lines, *sparse.lines, *filter(None, [last])})]
    rows = np.loadtxt(kept, delimiter=",", ndmin=2) if kept else np.zeros((0, len(columns)))
    return dict(zip(columns, rows.T, strict=True))
