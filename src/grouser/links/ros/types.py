"""ROS 2 message types, and their CDR bytes."""

from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore

STORE = get_typestore(Stores.ROS2_JAZZY)
#: What the motor drivers tell beyond `joint_states`. It is only recorded, since ROS nodes would not know the type.
MOTOR_STATES = "grouser_msgs/msg/MotorStates"
STORE.register(
    get_types_from_msg("std_msgs/Header header\nstring[] name\nfloat64[] current\nfloat64[] power", MOTOR_STATES)
)
# ROS takes a .msg file's `char` for `uint8`. rosbags does not, and would give the node list another type hash.
STORE.fielddefs |= get_types_from_msg("uint8[16] data", "rmw_dds_common/msg/Gid")


def message(kind: str, *fields: Any, **named: Any) -> Any:
    """`kind` is written as in a .msg file: "std_msgs/Header"."""
    return STORE.types[kind.replace("/", "/msg/")](*fields, **named)


def serialize(value: Any) -> memoryview:
    return STORE.serialize_cdr(value, value.__msgtype__)


def deserialize(data: bytes | memoryview, typename: str) -> Any:
    return STORE.deserialize_cdr(data, typename)


def nanoseconds(time: float) -> int:
    return round(time * 1e9)


def stamp(time: float) -> Any:
    return message("builtin_interfaces/Time", *divmod(nanoseconds(time), 10**9))


def header(time: float, frame: str = "") -> Any:
    return message("std_msgs/Header", stamp(time), frame)


def vector(xyz: Any) -> Any:
    return message("geometry_msgs/Vector3", *xyz)


def quaternion(wxyz: Any) -> Any:
    w, x, y, z = wxyz
    return message("geometry_msgs/Quaternion", x, y, z, w)
