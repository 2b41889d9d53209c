"""The rover's end of the operator's commands to an arm. It carries them out in turn, and samples its telemetry."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from grouser.interface.messages import JOINTS, Reading
from grouser.interface.rover import Rover
from grouser.operations import wording
from grouser.operations.commands import ArmStep, Grip, Jog, Release
from grouser.operations.view import ArmTelemetry, Refusal
from grouser.rovers.arms.chain import Chain
from grouser.rovers.arms.surroundings import Unreachable
from grouser.rovers.solids import rigid, vec3
from grouser.sensors.kinds.force_torque import ForceTorque
from grouser.simulation.rover_entity import RoverEntity
from grouser.support.arrays import Floats

_LONGEST_GRIP = 20.0  # s, after which fingers that have not come to rest no longer hold up the next step
_LARGEST_TURN = 1.0  # rad, the most that merged jogs may turn in all
_NEAR, _NEAR_ANGLE = 0.005, 0.03  # m and rad from a jog's target, within which the next jog counts from there


@dataclass
class ArmQueue:
    waiting: tuple[ArmStep, ...] = ()
    running: ArmStep | None = None
    began: float = 0.0
    target: Floats | None = None  # X_BT, the target of the last jog
    refusals: int = 0
    refusal: Refusal | None = None  # the newest, until a later step is accepted


class ArmExecutive:
    """Each step waits for the one before it. All that changes is in the `ArmQueue`, which a checkpoint copies.

    A refusal drops every step that was sent before the operator knew of it, since those counted on the refused one.
    """

    def __init__(self, entity: RoverEntity, name: str) -> None:
        self._rover: Rover = entity.onboard
        self._arm = self._rover.arms[name]
        self._wrist_sensor = _wrist_sensor(entity, self._arm.joints)
        self._chain = Chain(self._rover.description, self._arm.description)
        #: Whether joints that are not the arm's own move its base.
        self._is_carried = self._chain.links[0].parent != self._rover.description.links[0].name

    def accept(self, queue: ArmQueue, step: ArmStep, refusals_seen: int) -> None:
        if queue.refusal and refusals_seen < queue.refusals:
            queue.refusal = replace(queue.refusal, dropped=queue.refusal.dropped + 1)
        else:
            queue.waiting, queue.refusal = (*queue.waiting, step), None

    def stop(self, queue: ArmQueue) -> None:
        """Hold the arm where it is. The gripper keeps its grip."""
        queue.waiting, queue.running, queue.target = (), None, None
        self._arm.stop()

    def update(self, queue: ArmQueue) -> None:
        if queue.running is not None:
            if self._is_running(queue):
                return
            step, queue.running = queue.running, None
            if not isinstance(step, Grip | Release) and (fault := self._arm.fault):
                self._refuse(queue, f"The arm has stopped: {fault}")
        if queue.waiting and self._has_sample(JOINTS):
            self._start_next(queue)

    def _is_running(self, queue: ArmQueue) -> bool:
        if not isinstance(queue.running, Grip | Release):
            return self._arm.moving
        reading = self._newest(self._arm.description.gripper)
        at_rest = reading and reading.time > queue.began and not reading.moving
        return not at_rest and self._rover.time < queue.began + _LONGEST_GRIP

    def _start_next(self, queue: ArmQueue) -> None:
        """Jogs that go the same way are made as one move, or as many of them as the arm can make."""
        jogs = _jogs_in_line(queue.waiting)
        count = max(len(jogs), 1)
        while True:
            step = _sum(jogs[:count]) if jogs else queue.waiting[0]
            try:
                self._start(queue, step)
                break
            except Unreachable as error:
                if count == 1:
                    queue.waiting = queue.waiting[1:]
                    reason = str(error).replace(f"arm {self._arm.name} ", "the arm ", 1)
                    return self._refuse(queue, f"{wording.arm_step(step)} was refused: {reason}")
                count //= 2
        queue.waiting, queue.running, queue.began = queue.waiting[count:], step, self._rover.time
        return None

    def _start(self, queue: ArmQueue, step: ArmStep) -> None:
        if isinstance(step, Jog):
            queue.target = self._jog(step, queue.target)
        elif isinstance(step, Grip):
            self._set_grip(step.share)
        elif isinstance(step, Release):
            self._set_grip(0.0)
        else:
            self._arm.stow(wait=False)

    def _jog(self, jog: Jog, last: Floats | None) -> Floats:
        """Start a jog and return its target. It is relative to the `last` target, so that errors do not add up."""
        X_BT = self._arm.pose
        if last is None or math.dist(last[:3, 3], X_BT[:3, 3]) > _NEAR:
            last = X_BT
        turn, error = Rotation.from_rotvec(jog.turn), Rotation.from_matrix(last[:3, :3] @ X_BT[:3, :3].T)
        if len(self._arm.joints) >= 6 and error.magnitude() < _NEAR_ANGLE:  # fewer cannot keep an attitude
            turn = turn * error
        target = rigid(turn.as_matrix() @ X_BT[:3, :3], last[:3, 3] + jog.shift)
        self._arm.jog(target[:3, 3] - X_BT[:3, 3], turn.as_rotvec(), wait=False)
        return target

    def _set_grip(self, share: float) -> None:
        """Call the backend directly, since `Arm.grip` would wait for the gripper's first sample."""
        self._rover.backend.call(f"set/{self._arm.description.gripper}", {"values": {"grip": share}})

    def _refuse(self, queue: ArmQueue, text: str) -> None:
        queue.refusal = Refusal(self._rover.time, text, len(queue.waiting))
        queue.waiting, queue.refusals = (), queue.refusals + 1

    def telemetry(self, queue: ArmQueue, joints: dict[str, float]) -> ArmTelemetry:
        arm = self._arm
        chain = Chain(self._rover.description, arm.description, joints) if self._is_carried else self._chain
        X_BT = chain.pose(np.array([joints[name] for name in arm.joints]))
        gripper, wrist = self._newest(arm.description.gripper), self._newest(self._wrist_sensor)
        return ArmTelemetry(
            position=tuple(X_BT[:3, 3].tolist()),
            orientation=tuple(Rotation.from_matrix(X_BT[:3, :3]).as_quat(scalar_first=True).tolist()),
            direction=tuple(X_BT[:3, 0].tolist()),
            moving=queue.running is not None or bool(queue.waiting) or arm.moving,
            waiting=len(queue.waiting),
            opening=float(gripper.opening) if gripper and arm.gripper and arm.gripper.kind == "fingers" else None,
            holding=bool(gripper and gripper.holding),
            wrist_force=tuple(np.asarray(wrist.force).tolist()) if wrist else None,
            refusal=queue.refusal,
            refusals=queue.refusals,
        )

    def _has_sample(self, stream: str) -> bool:
        return bool(self._rover.backend.call("newest", {"stream": stream}) >= 0)

    def _newest(self, device: str) -> Reading | None:
        """The device's newest reading, or None if it has none yet. This never waits."""
        stream = f"device/{device}"
        return self._rover.backend.read(stream, -1, 1)[-1] if device and self._has_sample(stream) else None


def _wrist_sensor(entity: RoverEntity, joints: tuple[str, ...]) -> str:
    """The name of the force sensor that is nearest to the arm's tool, if it has one."""
    description = entity.kind.description
    first = next(link.name for link in description.links if link.joint and link.joint.name in joints)
    fingers = {pad for gripper in description.grippers.values() if gripper.kind == "fingers" for pad in gripper.pads}
    order = [link.joint.name for link in description.carried_by(first) if link.joint and link.name not in fingers]
    sensors = {
        device.settings.joint: name.removeprefix("device/")
        for name, mount in entity.devices.items()
        if isinstance(device := getattr(mount, "device", None), ForceTorque)
    }
    return next((sensors[joint] for joint in reversed(order) if joint in sensors), "")


def _jogs_in_line(steps: tuple[ArmStep, ...]) -> list[Jog]:
    """The jogs at the head of the steps that go the same way as the first."""
    jogs: list[Jog] = []
    for step in steps:
        if not isinstance(step, Jog):
            break
        if jogs:
            first, this = (np.array([*jog.shift, *jog.turn]) for jog in (jogs[0], step))
            parallel = math.isclose(first @ this, math.hypot(*first) * math.hypot(*this))
            if not parallel or math.hypot(*_sum([*jogs, step]).turn) > _LARGEST_TURN:
                break
        jogs.append(step)
    return jogs


def _sum(jogs: list[Jog]) -> Jog:
    shift, turn = np.sum([(jog.shift, jog.turn) for jog in jogs], axis=0)
    return Jog(vec3(shift), vec3(turn))
