"""What a URDF's <gazebo> tags add to it: cameras, springs and the wheels' radius."""

import math
from typing import Any

import numpy as np

from grouser.rovers.cameras import CameraSettings
from grouser.rovers.importing.camera_mounts import OTHER_SENSORS, add_camera
from grouser.rovers.importing.raw_model import NamedFrame, RawModel
from grouser.rovers.importing.unread import Node
from grouser.rovers.importing.values import parse_numbers, rotation_from_xyzw
from grouser.rovers.solids import rotation_from_rpy
from grouser.support.arrays import Floats

Pose = tuple[Floats, Floats]  # a rotation and a position

_EXTENSIONS = ("gazebo", "ros2_control", "transmission")
_PINHOLE_TYPES = ("camera", "multicamera")
_CAMERA_TYPES = (*_PINHOLE_TYPES, "depth", "depth_camera", "rgbd", "rgbd_camera", "wideanglecamera")
_FORMATS = ("", "L8", "L_INT8", "R8G8B8", "RGB_INT8", "B8G8R8", "BGR_INT8")  # 8 bits of grey or of each colour
_RADIUS_TAGS = {"wheel_radius": 1.0, "wheelRadius": 1.0, "wheel_diameter": 0.5, "wheelDiameter": 0.5}
_TRUE, _FALSE = ("true", "1"), ("false", "0")

# What cannot change the rover: looks, the names of topics and frames, and how Gazebo stores or solves the same model.
_WITHOUT_EFFECT = (
    *("material", "visual", "visualize", "always_on", "alwaysOn", "enable_metrics"),
    *("topic", "camera_info_topic", "frame_id", "gz_frame_id", "ignition_frame_id", "optical_frame_id"),
    *("provideFeedback", "implicitSpringDamper", "disableFixedJointLumping", "preserveFixedJoint"),
)
_DEFAULT_SWITCHES = {"gravity": _TRUE} | dict.fromkeys(
    ("turnGravityOff", "static", "selfCollide", "self_collide", "triggered"), _FALSE
)


def read_extensions(robot: Node, raw: RawModel, rotations: dict[str, Floats]) -> None:
    """`rotations` holds each link's orientation in the model's frame."""
    for extension in robot.children:
        if extension.tag in _EXTENSIONS and not any(one.attributes or one.has_unread_text for one in extension.walk()):
            extension.skip()  # it has no name or figure in it
    jointed = raw.jointed
    links = {name: (rotations[name], body.origin) for name, body in raw.bodies.items()}
    frames = {"__model__": links[raw.root.name]} | {name: links[body.name] for name, body in jointed.items()} | links
    for tag in robot.findall("gazebo"):
        reference = tag.get("reference")
        reader = _GazeboReader(raw, reference, frames)
        _skip_what_has_no_effect(tag)
        if reference in jointed:
            joint = jointed[reference].joint
            joint.stiffness = abs(reader.value(tag.find("springStiffness"), joint.stiffness))
            joint.spring_reference = reader.value(tag.find("springReference"), joint.spring_reference)
        for name, share in _RADIUS_TAGS.items():
            for plugin in tag.findall("plugin"):
                raw.stated_radius = raw.stated_radius or share * reader.value(plugin.find(name), 0) or None
        for sensor in tag.children:
            is_camera = sensor.tag == "sensor" and sensor.get("type") in _CAMERA_TYPES
            if is_camera and reference in raw.bodies and sensor.find("camera"):
                reader.add_cameras(sensor)
    _report_sensors_and_plugins(robot, raw)


def _skip_what_has_no_effect(element: Node) -> None:
    element.skip_children(*_WITHOUT_EFFECT)
    for child in element.children:
        if child.tag in _DEFAULT_SWITCHES and _content(child).lower() in _DEFAULT_SWITCHES[child.tag]:
            child.skip()


def _report_sensors_and_plugins(robot: Node, raw: RawModel) -> None:
    """Note the sensors and plug-ins that are left out, anywhere in the file. A sensor's covers its plug-in."""
    for node in robot.walk():
        if node.tag == "sensor" and not node.is_read:
            kind = node.get("type") or next((one.tag for one in node.children if one.tag in ("ray", "camera")), "")
            name = node.get("name") or "unnamed"
            raw.notes.add(OTHER_SENSORS, f"{name} ({kind})" if kind else name, in_full=True)
            node.skip()
        elif node.tag in ("gazebo", "sensor"):
            for plugin in node.findall("plugin"):
                name = plugin.get("name").rpartition("::")[2] or plugin.get("filename") or "unnamed"
                raw.notes.add("Gazebo plugins are not run", name, in_full=True)
                plugin.skip()


def _content(element: Node) -> str:
    """An element's value: its `value` attribute, as old files have it, or else its text."""
    return element.get("value") or element.text()


class _GazeboReader:
    """Reads the <gazebo> tag of one link or joint. `frames` holds the pose in the model of each link and joint."""

    def __init__(self, raw: RawModel, reference: str, frames: dict[str, Pose]) -> None:
        self._raw, self._reference, self._frames = raw, reference, frames

    def value(self, element: Node | None, default: float) -> float:
        values = self._values(element, 1)
        return default if values is None else float(values[0])

    def _values(self, element: Node | None, count: int) -> Floats | None:
        if element is None or not (text := _content(element)):
            return None
        if (values := parse_numbers(text, count)) is None:
            self._reject(element)
        return values

    def _reject(self, element: Node) -> None:
        """Gazebo's tags are no part of the rover's mechanics, so one that cannot be read does not stop the import."""
        place = f" of {self._reference}" if self._reference else ""
        what = f'<{element.tag}> "{" ".join(_content(element).split())[:60]}"{place}'
        self._raw.notes.add("Gazebo tags that are not valid are left out", what, in_full=True)

    def add_cameras(self, sensor: Node) -> None:
        """A Gazebo camera C looks along its x. It is posed in its sensor, which is posed in the link."""
        link, cameras, sensor.is_read = self._reference, sensor.findall("camera"), True
        X_MS = self._pose(sensor, self._frames[link])
        _skip_what_has_no_effect(sensor)
        for camera in cameras:
            _skip_what_has_no_effect(camera)
            name = (sensor.get("name"), camera.get("name"))[len(cameras) > 1] or link
            R_MC, p_MC = self._pose(camera, X_MS)
            if sensor.get("type") not in _PINHOLE_TYPES:
                self._raw.notes.add(f"Sensors of type {sensor.get('type')} are taken as plain cameras", name)
            add_camera(
                self._raw,
                f"{link}_{name}" if name in self._raw.cameras else name,
                NamedFrame(link, p_MC, R_MC[:, 0], R_MC[:, 2]),
                rate=self.value(sensor.find("update_rate"), 0) or CameraSettings().rate,
                color=self._is_color(camera.find("image", "format"), name),
                **self._lens(camera),
            )

    def _is_color(self, element: Node | None, name: str) -> bool:
        pixels = _content(element).upper() if element else ""
        if pixels not in _FORMATS:
            self._raw.notes.add(f"Pictures of format {pixels[:20]} are taken as 8-bit grey or RGB", name)
        return not pixels.startswith("L")

    def _lens(self, camera: Node) -> dict[str, Any]:
        """The defaults are Gazebo's. Intrinsics override the field of view, and count pixels from the image's edge."""
        width = round(self.value(camera.find("image", "width"), 320))
        height = round(self.value(camera.find("image", "height"), 240))
        fov = self.value(camera.find("horizontal_fov"), 1.047)
        lens: dict[str, Any] = {"width": width, "height": height}
        if intrinsics := camera.find("lens", "intrinsics"):
            if (focal := self.value(intrinsics.find("fx"), 0)) > 0:
                fov = 2 * math.atan(width / 2 / focal)
            x, y = self.value(intrinsics.find("cx"), width / 2), self.value(intrinsics.find("cy"), height / 2)
            lens["principal_point"] = (x - 0.5, y - 0.5)
            for tag, used in (("fy", focal), ("s", 0.0)):
                if element := intrinsics.find(tag):
                    element.is_read = math.isclose(self.value(element, used), used, rel_tol=1e-3)
        return lens | {"fov_deg": math.degrees(fov)}

    def _pose(self, element: Node, parent: Pose) -> Pose:
        """An element's pose in the model. SDFormat gives it in the parent element's frame, or in one that it names."""
        pose = element.find("pose")
        if pose is None:
            return parent
        frame = pose.get("relative_to") or pose.get("frame")
        if frame and frame not in self._frames:
            text = "Poses relative_to a frame that is no link or joint are taken from their own link"
            self._raw.notes.add(text, f"{frame} (in {self._reference})")
        R_MP, p_MP = self._frames.get(frame, parent)
        R_PE, p_PE = self._relative_pose(pose)
        return R_MP @ R_PE, p_MP + R_MP @ p_PE

    def _relative_pose(self, pose: Node) -> Pose:
        form, degrees = pose.get("rotation_format") or "euler_rpy", pose.get("degrees").lower() or "false"
        values = self._values(pose, 7 if form == "quat_xyzw" else 6)
        if values is None:
            return np.eye(3), np.zeros(3)
        rotation = None
        if form == "quat_xyzw":
            rotation = rotation_from_xyzw(values[3:])
        elif form == "euler_rpy" and degrees in _TRUE + _FALSE:
            rotation = rotation_from_rpy(*(np.radians(values[3:]) if degrees in _TRUE else values[3:]))
        if rotation is None:
            self._reject(pose)
            return np.eye(3), np.zeros(3)
        return rotation, values[:3]
