"""Which parts of an MJCF file reach the rover. Whatever is not listed here is named under the assumptions.

The reader takes its figures from the compiled model, so it cannot mark them in the XML as the URDF reader does.
"""

from xml.etree.ElementTree import Element

from grouser.rovers.importing.raw_model import OTHER_SENSORS, Notes
from grouser.rovers.importing.unread import Node, report_unread

_LABELS = "name class childclass group user"
_POSE = "pos quat axisangle xyaxes zaxis euler"
_ACTUATOR = (
    "joint jointinparent tendon site refsite body cranksite slidersite cranklength gear armature damping "
    "ctrllimited ctrlrange forcelimited forcerange actlimited actrange inheritrange "
    "kp kv dampratio gainprm biasprm gaintype biastype dyntype input"
)

#: The attributes of each element that the reader uses, or that it writes an assumption of its own about.
_READ = {
    "mujoco": "model",
    "option": "actuatorgroupdisable",
    "flag": "clampctrl",
    "mesh": "file content_type scale refpos refquat inertia vertex face builtin params normal texcoord "
    "facetexcoord smoothnormal material",
    "model": "file content_type",
    "attach": "model body frame prefix",
    "replicate": "count sep offset euler",
    "frame": f"{_POSE} scale scaling massscale",
    "body": f"{_POSE} fuse simple",
    "inertial": f"{_POSE} mass diaginertia fullinertia",
    "freejoint": "align",
    "joint": "type pos axis limited range ref stiffness springref springdamper damping frictionloss armature "
    "actuatorfrclimited actuatorfrcrange joint coef joint1 joint2 polycoef active",
    "geom": f"{_POSE} type size fromto mesh fitscale mass density shellinertia contype conaffinity "
    "rgba material castshadow",
    "camera": f"{_POSE} mode target projection fovy resolution sensorsize focal focalpixel ipd",
    "tendon": "tendon1 tendon2 polycoef active rgba material width",
    "equality": "active",
    **dict.fromkeys(("default", "asset", "worldbody", "contact", "actuator", "fixed"), ""),
    **dict.fromkeys(("general", "motor", "position", "velocity", "intvelocity"), _ACTUATOR),
}

# MuJoCo's compiler applies <compiler>. The rest are looks, markers, memory sizes, and pairs of parts that must not
# collide, as no two of a rover's parts do.
_SKIPPED = ("compiler", "visual", "statistic", "size", "material", "texture", "skin", "site", "exclude")


def report_unread_mjcf(root: Element, notes: Notes) -> None:
    model = Node(root)
    for section in model.findall("sensor"):
        for sensor in section.children:
            name = sensor.get("name") or sensor.get("site") or sensor.get("joint") or "unnamed"
            notes.add(OTHER_SENSORS, f"{name} ({sensor.tag})", in_full=True)
        section.skip()
    for world in model.findall("worldbody"):
        for child in world.children:
            if child.tag == "light" or child.attributes.get("type") == "plane":  # Grouser has its own Sun and ground
                child.skip()
    _mark(model)
    report_unread(model, notes)


def _mark(node: Node) -> None:
    for key in f"{_LABELS} {_READ[node.tag]}".split():
        node.get(key)
    node.skip_children(*_SKIPPED)
    for child in node.findall(*_READ):
        _mark(child)
