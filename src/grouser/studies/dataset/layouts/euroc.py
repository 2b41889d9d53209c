"""The EuRoC MAV dataset, in the ASL format. The body's frame is the IMU's."""

from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from grouser.studies.dataset.layouts.base import Encoder, Files, Layout, nanoseconds, picture, state_table, text
from grouser.studies.dataset.rig import Rig
from grouser.studies.dataset.sequence import Sequence
from grouser.support.arrays import Floats

_TRUTH = "mav0/state_groundtruth_estimate0"


class Euroc(Layout):
    def stem(self, index: int, time: float) -> str:
        return str(nanoseconds(time))

    def drive_paths(self, sequence: int) -> dict[str, str]:
        root = self.root(sequence)
        own = {"imu": f"{root}mav0/imu0/data.csv", "states": f"{root}{_TRUTH}/data.csv"}
        return super().drive_paths(sequence) | own

    def own_files(self, sequence: int, rig: Rig, stem: str) -> dict[str, Encoder]:
        root = self.root(sequence)
        return {f"{root}mav0/cam{slot}/data/{stem}.png": picture(role) for slot, role in enumerate(rig.cameras)}

    def tables(self, sequence: Sequence, poses: Floats) -> Files:
        yield from super().tables(sequence, poses)
        rig, root = sequence.rig, self.root(sequence.number)
        stamps = [nanoseconds(trigger.time) for trigger in sequence.triggers]
        listing = text(["#timestamp [ns],filename", *(f"{stamp},{stamp}.png" for stamp in stamps)])
        for slot, camera in enumerate(rig.cameras.values()):
            lens = {
                "rate_hz": _plain(rig.rate),
                "resolution": [camera.width, camera.height],
                "camera_model": "pinhole",
                "intrinsics": camera.K[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(),
                "distortion_model": "equidistant" if camera.projection == "fisheye" else "radial-tangential",
                "distortion_coefficients": camera.distortion[:4].tolist(),
            }
            yield f"{root}mav0/cam{slot}/sensor.yaml", _sensor("camera", camera.name, camera.X_SR, lens)
            yield f"{root}mav0/cam{slot}/data.csv", listing
        yield f"{root}mav0/body.yaml", yaml.safe_dump({"comment": f"The rover's link {rig.link}"}).encode()
        yield f"{root}{_TRUTH}/sensor.yaml", _sensor("visual-inertial", "the simulation's truth", np.eye(4), {})
        if imu := sequence.imu:
            errors = {
                "rate_hz": _plain(imu["rate"]),
                "gyroscope_noise_density": imu["gyro_noise"],
                "gyroscope_random_walk": 0.0,  # its biases are constant
                "accelerometer_noise_density": imu["accelerometer_noise"],
                "accelerometer_random_walk": 0.0,
                "gravity_magnitude": sequence.gravity,
            }
            yield f"{root}mav0/imu0/sensor.yaml", _sensor("imu", "imu", np.eye(4), errors)
        else:
            X_WS, times = poses @ np.linalg.inv(rig.left.X_SR), [trigger.time for trigger in sequence.triggers]
            attitudes = Rotation.from_matrix(X_WS[:, :3, :3]).as_quat(scalar_first=True)
            rows = np.column_stack([times, X_WS[:, :3, 3], attitudes, np.zeros((len(times), 9))])
            yield f"{root}{_TRUTH}/data.csv", state_table(rows)


def _plain(rate: float) -> float:
    """Some readers take only whole numbers."""
    return int(rate) if rate == int(rate) else rate


def _sensor(kind: str, comment: str, X_BS: Floats, keys: dict[str, Any]) -> bytes:
    pose = {"cols": 4, "rows": 4, "data": (X_BS.round(12) + 0.0).ravel().tolist()}
    table = {"sensor_type": kind, "comment": comment, "T_BS": pose} | keys
    return yaml.safe_dump(table, sort_keys=False, default_flow_style=None, width=1000).encode()
