"""The TUM RGB-D benchmark."""

import numpy as np

from grouser.studies.dataset.layouts.base import Encoder, Files, Layout, Shot, numbers, picture, png, text
from grouser.studies.dataset.rig import Rig
from grouser.studies.dataset.sequence import Sequence
from grouser.support.arrays import Floats

_PER_METRE = 5000


class Tum(Layout):
    def stem(self, index: int, time: float) -> str:
        """The time, with as many zeros before it as the latest possible needs for the names to sort."""
        return f"{time:017.6f}"

    def own_files(self, sequence: int, rig: Rig, stem: str) -> dict[str, Encoder]:
        root = self.root(sequence)
        files = {f"{root}rgb/{stem}.png": picture("left", color=True), f"{root}depth/{stem}.png": _depth}
        return files | ({f"{root}right/{stem}.png": picture("right")} if "right" in rig.cameras else {})

    def tables(self, sequence: Sequence, poses: Floats) -> Files:
        root, times = self.root(sequence.number), [trigger.time for trigger in sequence.triggers]
        origin = "# made by grouser dataset"  # some readers skip three lines unread
        for path, content in super().tables(sequence, poses):
            assert isinstance(content, bytes)
            yield path, text(["# ground truth trajectory", origin]) + content
        stamped = [(f"{time:.6f}", f"{self.stem(index, time)}.png") for index, time in enumerate(times)]
        for folder, title in (("rgb", "color images"), ("depth", "depth maps")):
            lines = (f"{stamp} {folder}/{name}" for stamp, name in stamped)
            yield f"{root}{folder}.txt", text([f"# {title}", origin, "# timestamp filename", *lines])
        yield f"{root}associations.txt", text(f"{stamp} rgb/{name} {stamp} depth/{name}" for stamp, name in stamped)
        yield f"{root}calibration.txt", text([numbers(sequence.rig.left.K[[0, 1, 0, 1], [0, 1, 2, 2]], " ")])


def _depth(shot: Shot) -> bytes:
    """0 is no depth: the sky, and all beyond the 13.1 m that 16 bits hold."""
    steps = np.rint(shot.truth.depth.astype(float) * _PER_METRE)
    return png(np.where(steps <= np.iinfo(np.uint16).max, steps, 0).astype(np.uint16))
