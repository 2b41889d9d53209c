"""Notices a camera whose picture no longer changes, and keeps the list of those that have failed."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.perception.picture_quality import picture_fault
from grouser.autonomy.safety import CameraFailure
from grouser.interface.messages import Frame
from grouser.interface.rover import Rover

_MOVED = 0.03  # m of the wheels' travel, or rad of the mast, after which no picture can be the same


@dataclass
class CameraState:
    #: By camera: its last picture's checksum, and the wheels' travel and the mast's angles when that first came.
    last: dict[str, tuple[int, list[float]]] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)  # by camera: "frozen" or "dead"


class CameraMonitor:
    """It sees only the frames that the pilot reads anyway, so it has no others rendered."""

    def __init__(self, rover: Rover) -> None:
        self._rover = rover
        self.state = CameraState()

    def check(self, name: str, frame: Frame, rolled: float, mast: Mapping[str, float]) -> None:
        """`mast` has the angles of the joints that turn the camera."""
        checksum, stance = _checksum(frame), [rolled, *mast.values()]
        before, then = self.state.last.get(name, (None, stance))
        if checksum != before:
            self.state.last[name] = checksum, stance
        elif np.abs(np.subtract(stance, then)).max() > _MOVED and _shows_something(frame):
            raise CameraFailure(f"camera {name} is frozen: its picture stays the same as it moves", name, frozen=True)

    def recovered(self) -> list[str]:
        """The failed cameras that give new pictures again. They are taken off the list."""
        state, cameras = self.state, self._rover.cameras
        frames = {name: cameras[name].read() for name in state.failed if cameras[name].ready()}
        names = [name for name, frame in frames.items() if _checksum(frame) != state.last.get(name, (None,))[0]]
        for name in names:
            del state.failed[name]
        return names


def _checksum(frame: Frame) -> int:
    return zlib.crc32(frame.image[::4].tobytes())


def _shows_something(frame: Frame) -> bool:
    """A sound camera repeats a picture that is black, blinded or blank."""
    return bool(np.ptp(frame.image)) and not picture_fault(frame.image)
