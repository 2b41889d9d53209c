"""The methods of `Guidance` that command an arm."""

import math
from dataclasses import asdict
from typing import Annotated

from pydantic import Field

from grouser.interface.guidance import Order
from grouser.operations import wording
from grouser.operations.arguments import Name, Seconds, checked
from grouser.operations.commands import ArmCommand, ArmStep, Grip, Jog, Release, Stow
from grouser.operations.guidance_base import GuidanceBase
from grouser.operations.pick_orders import pick_order
from grouser.operations.view import ArmTelemetry
from grouser.rovers.arms import working_arm
from grouser.rovers.description import Gripper
from grouser.support.errors import InputError, unknown_name

Length = Annotated[float, Field(ge=-20, le=20)]
Turn = Annotated[float, Field(ge=-math.pi, le=math.pi)]


class ArmGuidance(GuidanceBase):
    """`arm` names one of several arms, and is by default the first.

    A jog, a grip, a release and a stow take over from the pilot. The arm carries them out in the order in which they
    were sent. One that it cannot carry out comes back as the `refusal` of its telemetry.
    """

    @checked
    def jog(
        self,
        shift: tuple[Length, Length, Length] = (0.0, 0.0, 0.0),
        turn: tuple[Turn, Turn, Turn] = (0.0, 0.0, 0.0),
        *,
        arm: Name = "",
    ) -> None:
        """Move the tool, as `Arm.jog` does.

        It avoids only the rover's body, and pressing on anything else can push or lift the rover.
        """
        arm = self._known_arm("jog", arm)
        if not any((*shift, *turn)):
            raise InputError("jog: give a shift or a turn, such as shift=(0, 0, 0.05) for 5 cm up")
        if math.hypot(*turn) > math.pi:
            raise InputError("jog: turn: is more than half a turn; make it in two jogs")
        self._send_step(arm, Jog(shift, turn))

    @checked
    def grip(self, force: Annotated[float, Field(gt=0)] | None = None, *, arm: Name = "") -> None:
        """Close the fingers, by default with full force, or latch the dock."""
        arm = self._known_arm("grip", arm)
        most = self._gripper("grip", arm).force
        if force and force > most:
            raise InputError(f"grip: force: must be at most the gripper's {most:g} N, not {force:g}")
        self._send_step(arm, Grip((force or most) / most))

    @checked
    def release(self, *, arm: Name = "") -> None:
        """Open the fingers or unlatch the dock."""
        arm = self._known_arm("release", arm)
        self._gripper("release", arm)
        self._send_step(arm, Release())

    @checked
    def stow(self, *, arm: Name = "") -> None:
        """Move the arm to its starting position."""
        self._send_step(self._known_arm("stow", arm), Stow())

    @checked
    def wait_for_arm(self, timeout: Seconds = 3600.0, *, arm: Name = "") -> ArmTelemetry:
        """Wait until telemetry shows that all arm commands are done, or the link is lost for good."""
        rover, arm = self.guided, self._known_arm("wait_for_arm", arm)
        self._open_session().advance(self.time + timeout, lambda: rover.are_arms_at_rest() or rover.is_cut_off())
        return self.view.telemetry.arms[arm]

    @checked
    def pick_up(self, name: Name) -> None:
        """Have the pilot drive to an object, grasp it and stow it on the carrier; manual mode becomes autonomous.

        It raises `InputError` if the object is fixed, too wide or lacks a port for a dock, or if the gripper is full.
        """
        rover, arm = self.guided, self._known_arm("pick_up", working_arm(self.description))
        self._gripper("pick_up", arm)
        rover.require_pilot()
        order = Order(pick_up=pick_order(rover, name, arm), mode="autonomous" if self.mode == "manual" else None)
        rover.traffic.goal = None
        self._send(order, "goal", f"Pick up {name}" + (", in autonomous mode" if order.mode else ""), order.as_json())

    def _known_arm(self, method: str, name: str) -> str:
        arms = self.description.arms
        if not arms:
            fix = 'mount one with [arms.NAME], or use "lru-arm"'
            raise InputError(f"{method}: rover {self.description.name} has no arm; {fix}")
        if name and name not in arms:
            raise InputError(f"{method}: {unknown_name('arm', name, arms)}")
        return name or next(iter(arms))

    def _gripper(self, method: str, arm: str) -> Gripper:
        if not (name := self.description.arms[arm].gripper):
            raise InputError(f'{method}: arm {arm} has no gripper; give the rover a device with kind = "gripper"')
        return self.description.grippers[name]

    def _send_step(self, arm: str, step: ArmStep) -> None:
        if self.mode != "manual":
            self.set_mode("manual")
        text = wording.arm_step(step) + (f" ({arm})" if len(self.description.arms) > 1 else "")
        seen = self.view.telemetry.arms[arm].refusals
        self._send(ArmCommand(arm, step, seen), "command", text, {"arm": arm, **asdict(step)})
