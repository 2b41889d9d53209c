"""Chooses the sensors that a dataset holds, and makes one rigid, calibrated rig of them.

The layouts assume one trigger and one calibration for a sequence, which a rover with a turning mast does not have. So
all sensors are triggered together, the IMU is put on the cameras' link, and each lidar's points are given in the frame
that it had relative to the left camera at time 0. The ground truth is rendered for the rectified camera.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from grouser.interface.lenses import as_pinhole, undistortion
from grouser.interface.messages import Calibration
from grouser.sensors.camera_depth import DEPTH
from grouser.sensors.kinds.gripper import GripperDevice
from grouser.sensors.kinds.lamp import Lamp
from grouser.sensors.kinds.lidar import Lidar
from grouser.sensors.mounted import MountedDevice
from grouser.sensors.scene_view import SceneView
from grouser.simulation.rover_entity import RoverEntity
from grouser.studies.dataset.options import Options
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError, unknown_name

_LEAST_PARALLEL = 0.9  # the cosine between a pair's axes, and between its baseline and the left camera's x
_SAME = 1e-9
_PROBES = 65  # along each side of a rectified picture, with its corners
_MOST_ZOOM = 8.0  # with which rectifying crops a picture, to leave no empty border


class RigCamera(NamedTuple):
    """A camera as it is exported. R is its optical frame after any rectifying, and C the real one."""

    name: str
    width: int
    height: int
    K: Floats
    distortion: Floats
    projection: str
    color: bool
    X_SR: Floats  # in the frame of the link that carries the rig, which is the IMU's
    X_CR: Floats
    is_resampled: bool

    def maps(self, lens: Calibration) -> tuple[Array, Array]:
        """For `cv2.remap`, from the real camera's picture."""
        return undistortion(lens, lens.K, self.X_CR[:3, :3].T, self.K, (self.width, self.height))


class Rig(NamedTuple):
    cameras: dict[str, RigCamera]  # "left", and perhaps "right" and "color"
    link: str
    #: Each lidar's pose in the left camera's frame at the start. Its points are given in that frame ever after.
    lidars: dict[str, Floats]
    rate: float

    @property
    def left(self) -> RigCamera:
        return self.cameras["left"]

    def as_json(self) -> dict[str, Any]:
        cameras = {
            role: {key: np.asarray(value).tolist() for key, value in camera._asdict().items()}
            for role, camera in self.cameras.items()
        }
        lidars = {name: X_RL.tolist() for name, X_RL in self.lidars.items()}
        return self._asdict() | {"cameras": cameras, "lidars": lidars}

    @classmethod
    def from_json(cls, table: dict[str, Any]) -> Self:
        def value(one: Any) -> Any:
            return np.array(one) if isinstance(one, list) else one

        cameras = {
            role: RigCamera(**{key: value(one) for key, one in camera.items()})
            for role, camera in table["cameras"].items()
        }
        lidars = {name: np.array(X_RL) for name, X_RL in table["lidars"].items()}
        return cls(cameras, table["link"], lidars, table["rate"])


def mounted_devices(rover: RoverEntity) -> dict[str, MountedDevice]:
    """The devices that the rover's `devices` tables describe, by name."""
    mounts = {name: rover.devices.get(f"device/{name}") for name in rover.kind.description.devices}
    return {name: mount for name, mount in mounts.items() if isinstance(mount, MountedDevice)}


def make_rig(rover: RoverEntity, options: Options, view: SceneView) -> Rig:
    lenses = _choose_cameras(rover, options)
    left = lenses["left"][1]
    has_k3 = any(lens.distortion[4:].any() for _, lens in lenses.values())  # EuRoC's lens model has no k3
    keeps_lens = options.format == "coco" or (options.format == "euroc" and not has_k3)
    X_SB = np.eye(4)
    X_SB[:3, 3] = np.negative(next(link.origin for link in rover.kind.description.links if link.name == left.link))
    cameras = {
        role: RigCamera(
            name,
            *(lens.width, lens.height, lens.K, lens.distortion, lens.projection, lens.encoding == "rgb8"),
            X_SR=X_SB @ lens.X_BC,
            X_CR=np.eye(4),
            is_resampled=False,
        )
        for role, (name, lens) in lenses.items()
    }
    if not keeps_lens and not all(_is_in_line(left, lens) for _, lens in lenses.values()):
        cameras = _rectified(cameras, {role: lens for role, (_, lens) in lenses.items()})
    X_RW = np.linalg.inv(rover.cameras.pose(cameras["left"].name) @ cameras["left"].X_CR)
    mounts = mounted_devices(rover).items()
    lidars = {name: X_RW @ mount.pose(view) for name, mount in mounts if isinstance(mount.device, Lidar)}
    return Rig(cameras, left.link, lidars, options.rate or left.rate)


def _choose_cameras(rover: RoverEntity, options: Options) -> dict[str, tuple[str, Calibration]]:
    known = {name: rover.cameras.calibrations[name] for name in rover.kind.description.cameras}
    if not known:
        raise InputError(f"{rover.member.key}: has no camera; add a table such as [{rover.member.key}.cameras.left]")
    pairs = [lens.right_of for lens in known.values() if lens.right_of]
    prefers_pair = options.format in ("kitti", "euroc") and pairs and rover.cameras.main not in pairs
    name = options.camera or (pairs[0] if prefers_pair else str(rover.cameras.main))
    if name not in known:
        raise InputError(f"--camera: {unknown_name('camera', name, known)}")
    left = known.pop(name)
    chosen = {"left": (name, left)}
    wants_color = options.format == "kitti" and left.encoding != "rgb8"
    for other, lens in known.items():
        if lens.right_of == name and _is_pair(left, lens):
            chosen.setdefault("right", (other, lens))
        elif wants_color and lens.encoding == "rgb8" and _is_in_line(left, lens):
            chosen.setdefault("color", (other, lens))
    return chosen


def _is_pair(left: Calibration, right: Calibration) -> bool:
    X_LR = np.linalg.inv(left.X_BC) @ right.X_BC
    is_beside = X_LR[0, 3] > max(_LEAST_PARALLEL * math.hypot(*X_LR[:3, 3]), _SAME)
    return left.link == right.link and X_LR[2, 2] >= _LEAST_PARALLEL and bool(is_beside)


def _is_in_line(left: Calibration, other: Calibration) -> bool:
    """Whether two cameras are already rectified: identical pinholes that differ only by a shift along their x."""
    X_LO = np.linalg.inv(left.X_BC) @ other.X_BC
    X_LO[0, 3] = 0.0
    alike = (left.link, left.width, left.height) == (other.link, other.width, other.height)
    ideal = all(lens.projection == "pinhole" and not lens.distortion.any() for lens in (left, other))
    return alike and ideal and max(abs(X_LO - np.eye(4)).max(), abs(left.K - other.K).max()) < _SAME


def _rectified(cameras: dict[str, RigCamera], lenses: dict[str, Calibration]) -> dict[str, RigCamera]:
    """Identical pinhole cameras with x along the baseline, zoomed until every pixel lies in the real picture."""
    left, R_SR = lenses["left"], cameras["left"].X_SR[:3, :3]
    cameras = {role: camera for role, camera in cameras.items() if role != "color"}
    if right := cameras.get("right"):
        along = right.X_SR[:3, 3] - cameras["left"].X_SR[:3, 3]
        down = np.cross(R_SR[:, 2] + right.X_SR[:3, 2], along)
        R_SR = np.column_stack([along, down, np.cross(along, down)])
        R_SR /= np.linalg.norm(R_SR, axis=0)
    size = left.width, left.height
    widest = as_pinhole(left, left.K, size)[0][0, 0]

    def zoomed(zoom: float) -> dict[str, RigCamera]:
        K = np.array([[zoom * widest, 0, (size[0] - 1) / 2], [0, zoom * widest, (size[1] - 1) / 2], [0, 0, 1]])
        found = {}
        for role, camera in cameras.items():
            X_CR = np.eye(4)
            X_CR[:3, :3] = camera.X_SR[:3, :3].T @ R_SR
            found[role] = RigCamera(
                camera.name, *size, K, np.zeros(5), "pinhole", camera.color, camera.X_SR @ X_CR, X_CR, True
            )
        return found

    def is_filled(role: str, camera: RigCamera) -> bool:
        lens, shrink = lenses[role], np.diag([(_PROBES - 1) / (size[0] - 1), (_PROBES - 1) / (size[1] - 1), 1])
        places = camera._replace(width=_PROBES, height=_PROBES, K=shrink @ camera.K).maps(lens)[0]
        return bool(places.min() >= 0 and (places.max(axis=(0, 1)) < (lens.width - 1, lens.height - 1)).all())

    low, high = 1.0, _MOST_ZOOM
    for _ in range(9):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if all(is_filled(*one) for one in zoomed(middle).items()) else (middle, high)
    return zoomed(high)


def rig_notes(rover: RoverEntity, rig: Rig, options: Options) -> list[str]:
    """What the dataset lacks or changes of the rover's sensors."""
    key, left, cameras, notes = rover.member.key, rig.left, rover.kind.description.cameras, []
    if "right" not in rig.cameras:
        notes.append(
            f'There are no right pictures, as no camera with right_of = "{left.name}" is on its link, to its right and '
            f"facing the same way (keys: {key}.cameras)"
        )
    if not (left.color or "color" in rig.cameras) and options.format != "euroc":
        lacks = "there is no image_2 or image_3" if options.format == "kitti" else "so are the RGB pictures"
        notes.append(f"Camera {left.name} is grey, and {lacks} (key: {key}.cameras.{left.name}.color; or --camera)")
    if not rig.lidars:
        notes.append(f'There are no lidar scans, as the rover has no device with kind = "lidar" (keys: {key}.devices)')
    mounts = mounted_devices(rover)
    if loose := [name for name in rig.lidars if mounts[name].info.link != rig.link]:
        notes.append(f"The points of {' and '.join(loose)} are in a frame that turns with the cameras' link {rig.link}")
    if not options.is_drive:
        notes.append("There is no IMU, as scattered views have no motion between them")
    elif rig.link != rover.kind.description.links[0].name:
        notes.append(f"The IMU is on the link {rig.link} and not the chassis, so that it is fixed to the cameras")
    taken = {*(camera.name for camera in rig.cameras.values()), *rig.lidars}
    sensors = [name for name, one in mounts.items() if not isinstance(one.device, Lamp | GripperDevice)]
    if others := [name for name in (*cameras, *sensors) if name not in taken]:
        notes.append(f"These sensors are not exported: {', '.join(others)} (--camera chooses another camera)")
    if left.is_resampled:
        across = math.degrees(2 * math.atan(left.width / 2 / left.K[0, 0]))
        notes.append(f"The pictures are undistorted and rectified for this layout, and span {across:.1f}° across")
    if slow := [name for name in cameras if name in taken and cameras[name].rolling_shutter]:
        notes.append(f"{' and '.join(slow)}: a rolling shutter reads rows before the trigger, which the truth is of")
    depth, stream = rover.member.sensors.depth, rover.cameras.depth_streams[DEPTH]
    if depth.source == "stereo" or stream.noise or stream.quadratic_noise or stream.range != (0, math.inf):
        notes.append("Depth is the true depth, without the matching, noise or range of the rover's depth stream")
    return notes
