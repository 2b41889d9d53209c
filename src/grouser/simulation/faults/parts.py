"""The parts of a rover that can fail, and the kinds of fault that fit each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from grouser.dynamics.engine import Engine
from grouser.interface.messages import JOINTS
from grouser.sensors.distortions import fields_of
from grouser.sensors.kinds.lidar import Lidar
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.faults.settings import FaultSettings
from grouser.simulation.rover_entity import RoverEntity
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import fold_key

_OF_SENSORS = ("dropout", "freeze", "bias")
KINDS = {
    "motor": ("jam", "free", "weak"),
    "encoder": ("freeze", "bias"),
    "camera": (*_OF_SENSORS, "dust"),
    "sensor": _OF_SENSORS,
    "panel": ("lost", "dropout"),
    "radio": ("dropout",),
}


class Part(NamedTuple):
    name: str
    sort: str  # a key of KINDS
    stream: str = ""


def parts_of(rover: RoverEntity) -> Iterator[Part]:
    """A joint with a motor is two parts of one name: the motor, and its encoder."""
    description = rover.kind.description
    yield from (Part(name, "motor") for name in rover.engine.motors)
    for stream, info in rover.backend.briefing.streams.items():
        yield Part(info.device, "camera" if info.device in description.cameras else "sensor", stream)
    yield from (Part(name, "encoder", JOINTS) for name in rover.engine.history.joints)
    yield from (Part(panel.name, "panel") for panel in (description.power.panels if description.power else ()))
    yield Part("radio", "radio")


def find_part(rover: RoverEntity, fault: FaultSettings, key: str) -> Part:
    parts, model = list(parts_of(rover)), rover.kind.description.name
    named = [part for part in parts if part.name == fault.target]
    named = named or [part for part in parts if fold_key(part.name) == fold_key(fault.target)]
    fitting = {part.name for part in parts if fault.kind in KINDS[part.sort]}
    if not named:
        unknown = unknown_name("part", fault.target, {part.name for part in parts})
        if "did you mean" not in unknown and fitting:
            unknown = unknown_name("part", fault.target, fitting)
        elif not fitting:
            unknown = f"unknown part {fault.target!r}, and {model} has none that can have the fault {fault.kind!r}"
        raise InputError(f"{key}.target: {unknown}")
    if not (part := next((part for part in named if fault.kind in KINDS[part.sort]), None)):
        kinds = dict.fromkeys(kind for one in named for kind in KINDS[one.sort])
        raise InputError(
            f"{key}.kind: {fault.kind!r} does not fit the {named[0].sort} {named[0].name!r}; "
            f"choose from {', '.join(kinds)}"
        )
    if part.sort == "motor" and not isinstance(rover.engine, Engine):
        raise InputError(
            f"{key}.target: the motor {part.name!r} cannot fail, because {model} has no wheels, and only the "
            "motors of wheeled rovers have faults; choose one of its sensors"
        )
    return part


def is_lidar(rover: RoverEntity, part: Part) -> bool:
    source = rover.backend.streams[part.stream]
    return isinstance(source, MountedDevice) and isinstance(source.device, Lidar)


def checked_bias(rover: RoverEntity, part: Part, bias: Any, key: str) -> dict[str, Any]:
    """The bias by field. A bare number offsets a picture, a joint's position, ranges, or a reading's only field."""
    shapes = _shapes(rover, part)
    main = "position" if part.stream == JOINTS else "ranges" if is_lidar(rover, part) else next(iter(shapes), None)
    if not main:
        raise InputError(f"{key}: {part.name!r} reads no numbers, so it can have no bias; choose another kind")
    if not isinstance(bias, dict):
        if bias is None or (len(shapes) > 1 and part.stream != JOINTS and not is_lidar(rover, part)):
            example = f"{{ {main} = 0.1 }}" if len(shapes) > 1 else "0.1"
            fields = f", with any of {', '.join(shapes)}" * (len(shapes) > 1)
            problem = "is missing" if bias is None else f"must name a field of {part.name!r}"
            raise InputError(f"{key}: {problem}; write bias = {example}{fields}")
        bias = {main: bias}
    for field, offset in bias.items():
        if field not in shapes:
            raise InputError(f"{key}: {unknown_name('field', field, shapes)}")
        if np.shape(offset) not in ((), shapes[field]):
            wanted = "".join(f" or a list of {length}" for length in shapes[field])
            raise InputError(f"{key}.{field}: must be one number{wanted}, not a list of {len(offset)}")
    return dict(bias)


def _shapes(rover: RoverEntity, part: Part) -> dict[str, tuple[int, ...]]:
    """For each field that can have a bias, the shape of a list of offsets. A single number is always allowed."""
    source = rover.backend.streams[part.stream]
    if source.info.message == "Frame":
        return {"image": (3,) if rover.cameras.calibrations[part.name].encoding == "rgb8" else ()}
    fields = fields_of(source.sample(max(source.schedule.newest(rover.engine.time), 0)))
    if part.stream == JOINTS:
        return {name: () for name, joints in fields.items() if part.sort != "encoder" or part.name in joints}
    ragged = source.device.ragged if isinstance(source, MountedDevice) else ()
    arrays = {name: np.asarray(value) for name, value in fields.items()}
    shapes = {name: one.shape[name in ragged :][-1:] for name, one in arrays.items() if one.dtype.kind in "iuf"}
    return shapes | ({"ranges": ()} if is_lidar(rover, part) else {})
