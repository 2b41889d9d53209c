"""Gazebo's cameras and depth cameras, with the topics and frames that gz-sim or a ROS plug-in gives them."""

from dataclasses import dataclass, field

from grouser.rovers.cameras import R_BODY_OPTICAL, CameraSettings
from grouser.rovers.importing.camera_mounts import add_camera
from grouser.rovers.importing.gazebo.lenses import noise_keys, picture_keys
from grouser.rovers.importing.gazebo.plugins import Plugin, checked_topic, joined
from grouser.rovers.importing.gazebo.sensor import Sensor
from grouser.rovers.importing.gazebo.tags import content, skip_what_has_no_effect
from grouser.rovers.importing.raw_model import NamedFrame
from grouser.rovers.importing.unread import Node
from grouser.rovers.ros_model import DepthSensor, info_topic

_DEPTH_TYPES, _RGBD_TYPES = ("depth", "depth_camera"), ("rgbd", "rgbd_camera")
CAMERA_TYPES = ("camera", "multicamera", "wideanglecamera", *_DEPTH_TYPES, *_RGBD_TYPES)

_PLUGINS = r"gazebo_ros_(camera|multicamera|depth_camera|openni_kinect)"
#: The sensors of a RealSense by the ends of their names, with the words for each in the plug-in's keys.
_REALSENSE = {"depth": "depth", "color": "color", "ired1": "infrared1", "ired2": "infrared2"}


@dataclass
class _Outputs:
    """A camera's ROS outputs, as gz-sim or a plug-in sets them. The keys of `topics` are such as "image"."""

    topics: dict[str, str] = field(default_factory=dict)
    frame: str = ""
    points_frame: str = ""
    near: float = 0.0
    far: float = 0.0
    rate: float = 0.0
    is_classic: bool = True


def read_cameras(sensor: Sensor, realsenses: list[Plugin]) -> None:
    """A Gazebo camera C looks along its x. It is posed in its sensor, which is posed in the link."""
    raw, kind, cameras = sensor.raw, sensor.node.get("type"), sensor.node.findall("camera")
    plugin, is_depth = sensor.take_plugin(_PLUGINS), kind in _DEPTH_TYPES + _RGBD_TYPES
    for camera in cameras:
        skip_what_has_no_effect(camera)
        name = (sensor.owner, camera.get("name"))[len(cameras) > 1] or sensor.link
        outputs = _gz_outputs(sensor, camera, kind)
        if plugin:
            outputs = _ros_outputs(sensor, plugin, camera.get("name") if kind == "multicamera" else "", is_depth)
        outputs = _realsense_outputs(sensor, realsenses) or outputs
        keys, noise = picture_keys(sensor, camera, kind, is_depth), sensor.white_noise(camera.find("noise"))
        if near := camera.find("clip", "near"):  # models rely on it to see through the camera's housing
            keys["near"] = min(max(sensor.value(near, 0.0), 0.01), 10.0)
        depth_noise = noise if is_depth and not outputs.is_classic else 0.0  # Classic adds none to depth
        if camera.find("noise") and (kind in _RGBD_TYPES or not depth_noise):
            keys |= noise_keys(sensor, noise)
        R_MC, p_MC = sensor.pose(camera, sensor.X_MS)
        frame = NamedFrame(sensor.link, p_MC, R_MC[:, 0], R_MC[:, 2])
        rate = outputs.rate or sensor.rate(plugin, CameraSettings().rate)
        if not (
            name := add_camera(raw, f"{sensor.link}_{name}" if name in raw.cameras else name, frame, rate=rate, **keys)
        ):
            continue
        if camera is cameras[0]:  # the others share its frame
            sensor.check_frame(outputs.frame, (R_MC @ R_BODY_OPTICAL, p_MC))
        raw.ros.camera_frames[name] = outputs.frame
        raw.add_topics(*((f"{source}/{name}", topic) for source, topic in outputs.topics.items()))
        if is_depth:
            limits, depth_noise = _depth_range(sensor, camera, outputs), sensor.clamped("noise", depth_noise, 0, 10)
            raw.ros.depth_sensors[name] = DepthSensor(limits, depth_noise, outputs.points_frame)


def _depth_range(sensor: Sensor, camera: Node, outputs: _Outputs) -> tuple[float, float]:
    near, far = 0.1, 100.0
    for clip in (camera.find("clip"), camera.find("depth_camera", "clip")):
        near, far = sensor.value(clip and clip.find("near"), near), sensor.value(clip and clip.find("far"), far)
    content(camera.find("depth_camera", "output"))
    near, far = max(near, outputs.near, 0), min(far, outputs.far or far)
    if near >= far:
        sensor.note("Depth cameras whose range is empty measure from 0.1 to 100 m")
        return 0.1, 100.0
    return near, far


def _gz_outputs(sensor: Sensor, camera: Node, kind: str) -> _Outputs:
    optical = content(camera.find("optical_frame_id") or sensor.node.find("optical_frame_id")).lstrip("/")
    if kind in _RGBD_TYPES:
        ends = {"image": "/image", "depth": "/depth_image", "points": "/points"}
    else:
        ends = {"depth": "", "points": "/points"} if kind in _DEPTH_TYPES else {"image": ""}
    topics = {source: sensor.topic(end) for source, end in ends.items()}
    first = next(iter(topics))
    stated = content(camera.find("camera_info_topic") or sensor.node.find("camera_info_topic"))
    topics[f"{first}_info"] = checked_topic(stated, sensor.raw.notes) or (topics[first] and info_topic(topics[first]))
    return _Outputs(topics, optical or sensor.frame, sensor.frame, is_classic=False)


def _ros_outputs(sensor: Sensor, plugin: Plugin, part: str, is_depth: bool) -> _Outputs:
    """The outputs of a gazebo_ros_pkgs plug-in. `part` names one camera of several."""
    image = plugin.text("imageTopicName")
    folder = plugin.text("cameraName") or ("" if image else sensor.owner)
    if part:
        folder = joined(folder, next((side for side in ("left", "right") if image and side in part), part))
        plugin.text("hackBaseline")  # the cameras' poses give it
    names = {"image": image or "image_raw", "image_info": plugin.text("cameraInfoTopicName") or "camera_info"}
    outputs = _Outputs(frame=plugin.frame("frameName") or sensor.frame or sensor.link)
    if is_depth:
        names["depth"] = plugin.text("depthImageTopicName") or "depth/image_raw"
        names["depth_info"] = (
            plugin.text("depthImageCameraInfoTopicName", "depthImageInfoTopicName") or "depth/camera_info"
        )
        names["points"] = plugin.text("pointCloudTopicName") or "points"
        outputs.near = sensor.value(plugin.find("min_depth", "pointCloudCutoff"), 0)
        outputs.far = sensor.value(plugin.find("max_depth", "pointCloudCutoffMax"), 0)
    outputs.topics = {source: plugin.topic(joined(folder, name)) for source, name in names.items()}
    return outputs


def _realsense_outputs(sensor: Sensor, plugins: list[Plugin]) -> _Outputs | None:
    """One plug-in of the model publishes a RealSense's four sensors, under its own name."""
    for plugin in plugins:
        if not (word := _REALSENSE.get(sensor.owner.removeprefix(plugin.text("prefix")))):
            continue
        source = "depth" if word == "depth" else "image"
        names = {source: plugin.text(f"{word}TopicName"), f"{source}_info": plugin.text(f"{word}CameraInfoTopicName")}
        outputs = _Outputs(frame=plugin.frame(f"{word}OpticalframeName"))
        outputs.rate = sensor.value(plugin.find(f"{word.rstrip('12')}UpdateRate"), 0) or sensor.rate(None, 0)
        sensor.rate(None, 0)  # the plug-in's overrides it
        if word == "depth":
            sensor.note("Depth pictures are 32FC1 in metres, where the RealSense plug-in's are 16UC1 in millimetres")
            names["points"] = plugin.text("pointCloudTopicName")
            plugin.text("pointCloud")
            outputs.near, outputs.far = (sensor.value(plugin.find(f"range{end}Depth"), 0) for end in ("Min", "Max"))
        outputs.topics = {kind: plugin.topic(joined(plugin.name, name)) for kind, name in names.items() if name}
        return outputs
    return None
