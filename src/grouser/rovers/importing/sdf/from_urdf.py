"""Rewrites a URDF that an SDF file includes as an SDF model. What has no counterpart is kept, to be named."""

from xml.etree.ElementTree import Element, SubElement

_RENAMED = {"filename": "uri", "rgba": "diffuse"}
_JOINT_EXTENSIONS = {"springStiffness": "spring_stiffness", "springReference": "spring_reference"}


def urdf_as_sdf(robot: Element) -> Element:
    root = Element("sdf", version="1.11")
    model = SubElement(root, "model", name=robot.get("name", "robot"))
    colors = {one.get("name", ""): color for one in robot.iter("material") if (color := one.find("color")) is not None}
    joints = {_link(joint, "child"): joint.get("name", "") for joint in robot.findall("joint")}
    # The root comes first, which makes it the canonical link.
    for link in sorted(robot.findall("link"), key=lambda link: link.get("name") in joints):
        if link.get("name") != "world":
            model.append(_as_link(link, joints.get(link.get("name", ""), ""), colors))
    model.extend(map(_as_joint, robot.findall("joint")))
    # A joint may have the name of a link, which then has the frame of that name.
    names = {link.get("name") for link in model.findall("link")}
    for element in model.findall("joint"):
        if element.get("name") in names and (pose := element.find("pose")) is not None:
            child = next((one for one in model.findall("link") if one.get("name") == element.findtext("child")), None)
            if child is not None:
                child[0] = pose
                element.remove(pose)
    owners = {one.get("name"): one for one in reversed(model)}
    for child in robot:
        if child.tag == "gazebo":
            _extend(owners.get(child.get("reference"), model), child)
        elif child.tag not in ("link", "joint", "material"):
            model.append(child)
    return root


def _link(joint: Element, end: str) -> str:
    element = joint.find(end)
    return "" if element is None else element.get("link", "").strip()


def _as_children(element: Element) -> Element:
    """URDF gives as attributes what SDF gives as children."""
    converted = Element(element.tag)
    for key, text in element.items():
        SubElement(converted, _RENAMED.get(key, key)).text = text
    return converted


def _pose(element: Element, frame: str = "") -> Element:
    origin, pose = element.find("origin"), Element("pose", relative_to="" if frame == "world" else frame)
    given = {} if origin is None else origin.attrib
    if "quat_xyzw" in given and "rpy" not in given:
        pose.set("rotation_format", "quat_xyzw")
    pose.text = f"{given.get('xyz') or '0 0 0'} {given.get('rpy') or given.get('quat_xyzw') or '0 0 0'}"
    return pose


def _as_link(link: Element, joint: str, colors: dict[str, Element]) -> Element:
    converted = Element("link", link.attrib)
    SubElement(converted, "pose", relative_to=joint)
    if link.find("inertial") is None:
        SubElement(SubElement(converted, "inertial"), "mass").text = "0"
    for part in link:
        own = SubElement(converted, part.tag, part.attrib)
        own.append(_pose(part))
        for child in part:
            if child.tag == "mass":
                SubElement(own, "mass").text = child.get("value")
            elif child.tag == "geometry":
                SubElement(own, "geometry").extend(map(_as_children, child))
            elif child.tag == "material":
                color = next(iter(child.findall("color")), colors.get(child.get("name", "")))
                material = SubElement(own, "material")
                material.extend([*(() if color is None else _as_children(color)), *child.findall("texture")])
            elif child.tag != "origin":
                own.append(_as_children(child))
    return converted


def _as_joint(joint: Element) -> Element:
    converted = Element("joint", joint.attrib)
    converted.append(_pose(joint, _link(joint, "parent")))
    for end in ("parent", "child"):
        SubElement(converted, end).text = _link(joint, end)
    axis, given = SubElement(converted, "axis"), joint.find("axis")
    SubElement(axis, "xyz").text = "1 0 0" if given is None else given.get("xyz")
    for child in joint:
        if child.tag in ("limit", "dynamics", "mimic"):
            leader = child.attrib.pop("joint", None)
            axis.append(own := _as_children(child))
            own.attrib |= {"joint": leader} if leader else {}
        elif child.tag not in ("origin", "parent", "child", "axis"):
            converted.append(child)
    return converted


def _extend(owner: Element, extension: Element) -> None:
    """Move the contents of a <gazebo> tag into the link, joint or model that it is about."""
    for child in extension:
        if child.tag in _JOINT_EXTENSIONS and (axis := owner.find("axis")) is not None:
            dynamics = axis.find("dynamics")
            dynamics = SubElement(axis, "dynamics") if dynamics is None else dynamics
            SubElement(dynamics, _JOINT_EXTENSIONS[child.tag]).text = child.get("value") or child.text
        else:
            owner.append(child)
