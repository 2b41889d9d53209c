"""COCO's instance segmentation."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from grouser.render.labels import CRATER, Label
from grouser.studies.dataset.layouts.base import Encoder, Files, Layout, Shot, picture
from grouser.studies.dataset.rig import Rig
from grouser.studies.dataset.sequence import Sequence
from grouser.support.arrays import Array

#: By class. Their IDs count from 1 in this order.
_CATEGORIES = {Label.ROCK: "rock", CRATER: "crater", Label.OBJECT: "object", Label.ROVER: "rover"}


class Coco(Layout):
    is_flat = False

    def own_files(self, sequence: int, rig: Rig, stem: str) -> dict[str, Encoder]:
        files = {f"images/{self.name(sequence)}_{stem}.png": picture("left", color=True)}
        return files | ({f"{self.root(sequence)}right/{stem}.png": picture("right")} if "right" in rig.cameras else {})

    def record(self, shot: Shot) -> dict[str, Any]:
        truth = shot.truth
        return super().record(shot) | {"annotations": annotations(truth.instances, truth.classes, truth.names)}

    def catalogue(self, sequences: Callable[[], Iterator[Sequence]], read: Callable[[str], Any]) -> Files:
        def frames() -> Iterator[tuple[Sequence, int, float]]:
            return ((one, index, trigger.time) for one in sequences() for index, trigger in enumerate(one.triggers))

        images = (
            {"id": number, "file_name": f"{self.name(one.number)}_{self.stem(index, time)}.png"}
            | {"width": one.rig.left.width, "height": one.rig.left.height, "sequence": one.number, "frame": index}
            for number, (one, index, time) in enumerate(frames(), 1)
        )
        found = (
            {"image_id": number} | annotation
            for number, (one, index, time) in enumerate(frames(), 1)
            for annotation in read(self.record_path(one.number, index, time))["annotations"]
        )
        categories = [{"id": i, "name": name, "supercategory": name} for i, name in enumerate(_CATEGORIES.values(), 1)]
        yield (
            "annotations/instances.json",
            itertools.chain(
                [b'{"info": {"description": "Made by grouser dataset"}'],
                _listed("licenses", []),
                _listed("categories", categories),
                _listed("images", images),
                _listed("annotations", ({"id": number} | one for number, one in enumerate(found, 1))),
                [b"}\n"],
            ),
        )


def _listed(key: str, items: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """A further key of a JSON object, in pieces, since its list may not fit in memory."""
    yield f',\n"{key}": ['.encode()
    for index, item in enumerate(items):
        yield f"{',' * bool(index)}\n{json.dumps(item)}".encode()
    yield b"]"


def annotations(instances: Array, classes: Array, names: dict[int, str]) -> list[dict[str, Any]]:
    """One for each instance but 0, from the runs of equal pixels down the columns."""
    (height, width), pixels = instances.shape, instances.ravel(order="F")
    starts = np.flatnonzero(np.append(True, pixels[1:] != pixels[:-1]))
    runs = np.column_stack([pixels[starts], starts, np.append(starts[1:], len(pixels))])
    runs = runs[np.argsort(runs[:, 0], kind="stable")]
    ids, found = {int(label): number for number, label in enumerate(_CATEGORIES, 1)}, []
    for instance, group in itertools.groupby(runs[runs[:, 0] != 0].tolist(), key=lambda run: run[0]):
        spans = [run[1:] for run in group]
        edges = [0, *itertools.chain(*spans), *[len(pixels)] * (spans[-1][1] < len(pixels))]
        wraps = any(start // height != (end - 1) // height for start, end in spans)
        top = 0 if wraps else min(start % height for start, _ in spans)
        bottom = height if wraps else max((end - 1) % height for _, end in spans) + 1
        (left, row), right = divmod(spans[0][0], height), (spans[-1][1] - 1) // height + 1
        counts = _compressed([end - start for start, end in itertools.pairwise(edges)])
        found.append(
            {
                "category_id": ids[int(classes[row, left])],
                "iscrowd": 0,
                "area": sum(end - start for start, end in spans),
                "bbox": [left, top, right - left, bottom - top],
                "segmentation": {"size": [height, width], "counts": counts},
                "instance": instance,
            }
            | ({"name": names[instance]} if instance in names else {})
        )
    return found


def _compressed(counts: list[int]) -> str:
    """COCO's text for run lengths. From the fourth on, each is taken less the one two before it. A character holds
    five bits of the two's complement, the lowest first, and a sixth that says whether more follow.
    """
    letters = bytearray()
    for index, count in enumerate(counts):
        rest, more = count - (counts[index - 2] if index > 2 else 0), True
        while more:
            rest, bits = divmod(rest, 32)
            more = rest != (-1 if bits >= 16 else 0)
            letters.append(48 + bits + 32 * more)
    return letters.decode()
