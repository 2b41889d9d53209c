"""Switches the rover's lamps by what its own cameras and panels show."""

from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.perception.camera_rig import CameraRig
from grouser.autonomy.perception.picture_quality import picture_fault
from grouser.interface.rover import Rover
from grouser.rovers.description import devices_of_kind
from grouser.support.arrays import Array
from grouser.support.serialization import OPTIONAL

_DARK, _MOST_DARK = 24, 0.25  # a grey level; and the share of the ground in a picture that may be below it
_NO_LIGHT = 1e-3  # W from the panels
_LAG = 0.15  # s from a trigger until its picture can be read; assumed
_RETRY = 60.0  # s of driving with the lamps on, after which it tries without them
_PATIENCE = 2.0  # s for a picture, after which the lamps are switched on without one


@dataclass
class LampState:
    on: bool | None = None  # None until the lamps have been switched
    judged: bool = False  # whether the light has been judged at this stop
    dark_since: float | None = None  # when they were put out, for a picture without them
    ready_at: float = 0.0  # when the cameras' newest pictures show their light
    lit_at: float = field(default=0.0, metadata=OPTIONAL)  # when they were last switched on


class LampSwitch:
    """At each stop the lamps are on if the panels have no light, or if a picture without them is dark or noisy.

    On the move, a dark picture lights them, and they are put out now and then to see whether they are still needed.
    """

    def __init__(self, rover: Rover, cameras: CameraRig) -> None:
        self._rover, self._names = rover, list(devices_of_kind(rover.description, "lamp"))
        self._cameras = cameras
        self.state = LampState()

    def switch(self, on: bool) -> None:
        for name in self._names if on != self.state.on else ():
            self._rover.backend.call(f"set/{name}", {"values": {"level": float(on)}})
        self.state.lit_at = self._rover.time if on and not self.state.on else self.state.lit_at
        self.state.on = on

    def notice(self, image: Array) -> None:
        """Take in any picture of the ground."""
        if self._names and not self.state.on and _is_dark(image):
            self.switch(True)

    def drive(self, generated: float) -> None:
        """One cycle on the move. `generated` is the panels' power, or ∞."""
        state, rover = self.state, self._rover
        state.judged = False
        if state.on and rover.time > state.lit_at + _RETRY:
            state.lit_at = rover.time
            self.switch(generated <= _NO_LIGHT or rover.sun[2] <= 0)

    def rest(self) -> None:
        """Put them out until the next stop."""
        self.switch(False)
        self.state.judged, self.state.dark_since = False, None

    def is_ready(self, generated: float) -> bool:
        """Judge the light at a stop. False while that takes more time. `generated` is the panels' power, or ∞."""
        state, now = self.state, self._rover.time
        if state.judged or not self._names or not (pair := self._cameras.hazard):
            return now >= state.ready_at
        camera, needed = self._rover.cameras[pair.names[0]], True
        if generated > _NO_LIGHT:
            if state.dark_since is None:
                self.switch(False)
                state.dark_since = now
            frame = camera.read() if camera.ready() else None
            if frame and frame.time > state.dark_since:
                needed = _is_dark(frame.image)
            elif now < state.dark_since + _PATIENCE + 1 / camera.calibration.rate:
                return False
        state.ready_at = now + (_LAG + 1 / camera.calibration.rate) * (needed and not state.on)
        self.switch(needed)
        state.judged, state.dark_since = True, None
        return now >= state.ready_at


def _is_dark(image: Array) -> bool:
    ground = image[len(image) // 3 :]
    return picture_fault(ground) not in ("", "blinded") or bool(np.mean(ground[::4, ::4] < _DARK) > _MOST_DARK)
