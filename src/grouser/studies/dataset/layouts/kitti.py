"""KITTI's odometry benchmark."""

import numpy as np

from grouser.studies.dataset.layouts.base import Encoder, Files, Layout, picture, text
from grouser.studies.dataset.rig import Rig
from grouser.studies.dataset.sequence import Sequence
from grouser.support.arrays import Floats


class Kitti(Layout):
    is_flat = False

    def scan_folder(self, rig: Rig, name: str) -> str:
        return "velodyne" if name == next(iter(rig.lidars)) else super().scan_folder(rig, name)

    def own_files(self, sequence: int, rig: Rig, stem: str) -> dict[str, Encoder]:
        return {
            f"{self.root(sequence)}image_{slot}/{stem}.png": picture(role, color=slot >= 2)
            for slot, role in enumerate(_roles(rig))
            if role in rig.cameras and (slot < 2 or rig.cameras[role].color)
        }

    def tables(self, sequence: Sequence, poses: Floats) -> Files:
        yield from super().tables(sequence, poses)
        rig, root, matrices = sequence.rig, self.root(sequence.number), {}
        for slot, role in enumerate(_roles(rig)):  # readers want all four, so a missing camera has the left one's
            camera = rig.cameras.get(role, rig.left)
            shift = (np.linalg.inv(camera.X_SR) @ rig.left.X_SR)[0, 3]
            matrices[f"P{slot}"] = camera.K @ np.column_stack([np.eye(3), [round(shift, 12), 0, 0]])
        matrices["Tr"] = next(iter(rig.lidars.values()), np.eye(4))
        yield f"{root}calib.txt", text(f"{name}: {_row(matrix)}" for name, matrix in matrices.items())
        yield f"{root}times.txt", text(f"{trigger.time:.9e}" for trigger in sequence.triggers)
        yield f"poses/{self.name(sequence.number)}.txt", text(map(_row, np.linalg.inv(poses[0]) @ poses))


def _roles(rig: Rig) -> tuple[str, ...]:
    """Of cameras 0 and 1, which are the grey pair, and 2 and 3, the colour pair."""
    return "left", "right", "color" if "color" in rig.cameras else "left", "right"


def _row(matrix: Floats) -> str:
    return " ".join(f"{value:z.12e}" for value in matrix[:3].ravel())
