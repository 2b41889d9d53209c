"""What the layouts share, which includes all that a public dataset has no place for."""

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from grouser.studies.dataset.options import Options
from grouser.studies.dataset.rig import Rig
from grouser.studies.dataset.sequence import Sequence
from grouser.support.arrays import Array, Floats

if TYPE_CHECKING:
    from grouser.sensors.camera_truth import FrameTruth

#: Nanoseconds that EuRoC's tables give time 0. Their stamps then have 19 digits, as the real ones do, and sort by name.
EPOCH = 10**18
_IMU_COLUMNS = [f"{kind}_RS_S_{axis} [{unit}]" for kind, unit in (("w", "rad s^-1"), ("a", "m s^-2")) for axis in "xyz"]
_STATE_COLUMNS = [
    f"{kind}_{axis} [{unit}]"
    for kind, axes, unit in (
        ("p_RS_R", "xyz", "m"),
        ("q_RS", "wxyz", ""),
        ("v_RS_R", "xyz", "m s^-1"),
        ("b_w_RS_S", "xyz", "rad s^-1"),
        ("b_a_RS_S", "xyz", "m s^-2"),
    )
    for axis in axes
]


class Shot(NamedTuple):
    """All that is taken at one trigger."""

    time: float
    pictures: dict[str, Array]  # by the camera's role in the rig
    truth: "FrameTruth"  # of the left camera
    scans: dict[str, Array]
    facts: dict[str, Any]
    notes: list[str]


Encoder = Callable[[Shot], bytes]
Files = Iterator[tuple[str, bytes | Iterable[bytes]]]  # by their paths in the dataset


class Layout(ABC):
    """Paths are relative to the dataset's folder, and a sequence's `root` ends in a slash unless it is empty."""

    #: Whether a lone sequence lies in the dataset's own folder.
    is_flat = True

    def __init__(self, options: Options) -> None:
        self.options = options

    def name(self, sequence: int) -> str:
        return f"{sequence:0{max(len(str(self.options.sequences - 1)), 2)}d}"

    def root(self, sequence: int) -> str:
        return "" if self.is_flat and self.options.sequences == 1 else f"sequences/{self.name(sequence)}/"

    def stem(self, index: int, time: float) -> str:
        return f"{index:06d}"

    def record_path(self, sequence: int, index: int, time: float) -> str:
        return f"{self.root(sequence)}frames/{self.stem(index, time)}.json"

    def drive_paths(self, sequence: int) -> dict[str, str]:
        root = self.root(sequence)
        return {"commands": f"{root}commands.jsonl", "imu": f"{root}imu.csv", "states": f"{root}states.csv"}

    def scan_folder(self, rig: Rig, name: str) -> str:
        return f"lidar_{name}"

    @abstractmethod
    def own_files(self, sequence: int, rig: Rig, stem: str) -> dict[str, Encoder]:
        """A frame's files in the public dataset."""

    def frame_files(self, sequence: int, rig: Rig, index: int, time: float) -> dict[str, Encoder]:
        root, stem = self.root(sequence), self.stem(index, time)
        scans = {f"{root}{self.scan_folder(rig, name)}/{stem}.bin": _scan(name) for name in rig.lidars}
        return {
            **self.own_files(sequence, rig, stem),
            **scans,
            f"{root}true_depth/{stem}.npy": _depth,
            f"{root}classes/{stem}.png": lambda shot: png(shot.truth.classes),
            f"{root}instances/{stem}.npz": _instances,
            self.record_path(sequence, index, time): lambda shot: json.dumps(self.record(shot)).encode() + b"\n",
        }

    def record(self, shot: Shot) -> dict[str, Any]:
        """A frame's JSON file."""
        facts = {"time": shot.time, "pose": shot.truth.pose.tolist(), **shot.facts}
        return facts | {"names": shot.truth.names, "notes": shot.notes}

    def tables(self, sequence: Sequence, poses: Floats) -> Files:
        """The files that list a whole sequence. `poses` has X_WR of each frame."""
        rows = np.column_stack([poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat()])
        lines = (f"{one.time:.6f} {numbers(row, ' ')}" for one, row in zip(sequence.triggers, rows, strict=True))
        yield f"{self.root(sequence.number)}groundtruth.txt", text(["# timestamp tx ty tz qx qy qz qw", *lines])

    def catalogue(self, sequences: Callable[[], Iterator[Sequence]], read: Callable[[str], Any]) -> Files:
        """The files that list the whole dataset. `read` gives the value in a JSON file."""
        yield from ()


def text(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def numbers(row: Iterable[float], separator: str) -> str:
    return separator.join(f"{value:z.9f}" for value in row)


def nanoseconds(time: float) -> int:
    return EPOCH + round(time * 1e9)


def imu_table(rows: Iterable[Floats]) -> bytes:
    """EuRoC's imu0/data.csv."""
    return _stamped(f"#timestamp [ns],{','.join(_IMU_COLUMNS)}", rows)


def state_table(rows: Iterable[Floats]) -> bytes:
    """EuRoC's state_groundtruth_estimate0/data.csv."""
    return _stamped(f"#timestamp, {', '.join(_STATE_COLUMNS)}", rows)


def _stamped(header: str, rows: Iterable[Floats]) -> bytes:
    """In order of time, with one row for each stamp."""
    by_stamp = {nanoseconds(row[0]): row for row in rows}
    return text([header, *(f"{stamp},{numbers(by_stamp[stamp][1:], ',')}" for stamp in sorted(by_stamp))])


def png(image: Array) -> bytes:
    return cv2.imencode(".png", image[..., ::-1] if image.ndim == 3 else image)[1].tobytes()


def picture(role: str, color: bool | None = None) -> Encoder:
    """A camera's PNG file: in RGB, in grey, or with None as the camera is."""

    def encode(shot: Shot) -> bytes:
        image = shot.pictures[role]
        if color is not None and color != (image.ndim == 3):
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB if color else cv2.COLOR_RGB2GRAY)
        return png(image)

    return encode


def _scan(name: str) -> Encoder:
    return lambda shot: shot.scans[name].tobytes()


def _depth(shot: Shot) -> bytes:
    np.save(file := io.BytesIO(), shot.truth.depth)
    return file.getvalue()


def _instances(shot: Shot) -> bytes:
    np.savez_compressed(file := io.BytesIO(), instances=shot.truth.instances)
    return file.getvalue()
