"""A rover's tree of frames, as REP 103 and 105 have it: Grouser's own, or that of its model file."""

from collections.abc import Mapping

import numpy as np

from grouser.interface.messages import Briefing, StreamInfo
from grouser.links.ros.settings import RosSettings
from grouser.links.ros.tokens import claim, ros_token
from grouser.rovers.description import RoverDescription, Vec3
from grouser.rovers.kinematics import Kinematics
from grouser.rovers.ros_model import WORLD_FRAMES, LinkFrame
from grouser.support.arrays import Floats

MAP, ODOM, BASE_LINK, BASE_FOOTPRINT = "map", "odom", "base_link", "base_footprint"
_SAME = 1e-6  # m and rad, within which a link's frame is a sensor's


class Frames:
    """`cameras` and `devices` give each one's name as a token. `depth_cameras` gives each depth stream's camera."""

    def __init__(
        self,
        briefing: Briefing,
        settings: RosSettings,
        cameras: Mapping[str, str],
        devices: Mapping[str, str],
        depth_cameras: Mapping[str, str],
    ) -> None:
        rover = self._rover = briefing.description
        self._is_model, self._taken = settings.frames == "model", {MAP, ODOM}
        #: Whether the links are those of a model file.
        self.of_file = self._is_model and bool(rover.ros.frames)
        #: The frames of the links, with each parent before its children.
        self.links = dict(rover.ros.frames) if self.of_file else _own_links(rover, self._is_model)
        #: Those that are added for sensors and for arms' tools.
        self.sensors: dict[str, LinkFrame] = {}
        self.root = next(iter(self.links))
        self.odom = claim(rover.ros.odom_frame or ODOM, set(self.links)) if self.of_file else ODOM
        self._taken |= {self.odom, *self.links}
        chassis = rover.links[0].name
        #: The frame whose pose and twist the odometry gives. It is on the chassis.
        self.base = (self.of_file and rover.ros.base_frame) or self.frame_of(chassis, first=True)
        self.imu = self._place(chassis, np.eye(4), "center_of_mass") if self.of_file else BASE_LINK

        optical: dict[str, str] = {}
        for name, token in cameras.items():
            calibration, camera = briefing.calibrations[name], rover.cameras.get(name)
            if self._is_model and name in depth_cameras:
                optical[name] = optical[depth_cameras[name]]
                continue
            stated = (camera.frame if camera else "") or (rover.ros.camera_frames.get(name, "") * self.of_file)
            optical[name] = self._place(calibration.link or chassis, calibration.X_BC, f"{token}_optical_frame", stated)
        #: The frame in each camera's messages. A pair has its left camera's, since the right one's P holds the offset.
        self.images = {name: optical[one.right_of or name] for name, one in briefing.calibrations.items()}
        #: For each depth stream, the frame F of its points, and its optical frame's pose X_FC.
        self.points = {name: self._points(briefing, name, camera) for name, camera in depth_cameras.items()}
        self.devices = {
            info.device: self._device(info, devices[info.device])
            for info in briefing.streams.values()
            if info.message == "Reading"
        }
        for name, arm in rover.arms.items():
            tool = claim(f"{ros_token(name)}_tool", self._taken)
            self.sensors[tool] = LinkFrame(self.frame_of(arm.link), arm.link, arm.X_BT)

    def frame_of(self, link: str, first: bool = False) -> str:
        """The frame of a link of the description, or the `first` of all that are fixed to it."""
        carried = [name for name, frame in self.links.items() if frame.link == link]
        return carried[0] if first else link if self.of_file else carried[-1]

    def _place(self, link: str, X_BF: Floats, default: str, stated: str = "") -> str:
        """A sensor's frame: the one that is stated for it, else a link's that is just there, else a new one."""
        stated = stated.lstrip("/")
        if stated in self.links or stated in self.sensors:
            return stated
        if self.of_file and not stated:
            for name, frame in reversed(self.links.items()):
                if frame.link == link and np.allclose(frame.X_BF, X_BF, rtol=0, atol=_SAME):
                    return name
        name = claim(default if stated in ("", *WORLD_FRAMES) else stated, self._taken)
        self.sensors[name] = LinkFrame(self.frame_of(link), link, X_BF)
        return name

    def _device(self, info: StreamInfo, token: str) -> str:
        link = next((one for one in self._rover.links if one.name == info.link), self._rover.links[0])
        X_BD, stated = _at(link.origin) @ (np.eye(4) if info.X_LD is None else info.X_LD), info.frame
        is_models = stated == self._rover.ros.devices.get(info.device, {}).get("frame")
        if is_models and not self.of_file and (there := (self.links | self.sensors).get(stated)):
            # Grouser's frame of that name need not be the model's.
            stated = stated if there.link == link.name and np.allclose(there.X_BF, X_BD, atol=_SAME) else ""
        return self._place(link.name, X_BD, token, stated)

    def _points(self, briefing: Briefing, stream: str, camera: str) -> tuple[str, Floats]:
        calibration, sensor = briefing.calibrations[stream], self._rover.ros.depth_sensors.get(camera)
        known = self.links | self.sensors
        is_stated = self.of_file and camera in self._rover.ros.camera_frames
        for name in (sensor.points_frame if sensor and is_stated else "", self.images[stream]):
            if name in known and known[name].link == calibration.link:
                return name, np.linalg.inv(known[name].X_BF) @ calibration.X_BC
        return self._place(calibration.link, calibration.X_BC, f"{stream}_optical_frame"), np.eye(4)


def _own_links(rover: RoverDescription, with_footprint: bool) -> dict[str, LinkFrame]:
    """base_link is at the chassis's centre of mass. With its joint at zero, each other link is parallel to it."""
    chassis, *others = rover.links
    frames: dict[str, LinkFrame] = {}
    if with_footprint and rover.wheels:
        kinematics = Kinematics(rover)
        bottoms = kinematics.hubs(kinematics.standing())[:, 2] - [wheel.radius for wheel in rover.wheels]
        frames[BASE_FOOTPRINT] = LinkFrame(None, chassis.name, _at((0.0, 0.0, float(bottoms.mean()))))
    frames[BASE_LINK] = LinkFrame(next(iter(frames), None), chassis.name, np.eye(4))
    names, taken = {chassis.name: BASE_LINK}, {MAP, ODOM, *frames}
    for link in others:
        names[link.name] = claim(link.name, taken)
        frames[names[link.name]] = LinkFrame(names[link.parent or ""], link.name, _at(link.origin))
    return frames


def _at(position: Vec3) -> Floats:
    X = np.eye(4)
    X[:3, 3] = position
    return X
