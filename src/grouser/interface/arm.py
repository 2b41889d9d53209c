"""An arm and its gripper, as onboard software uses them. Moves are planned here, and the rover follows them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from grouser.interface.backend import Backend
from grouser.interface.messages import JOINTS, JointReading, Reading
from grouser.rovers.arms.chain import Chain, Target
from grouser.rovers.arms.surroundings import Surroundings, Unreachable, is_pose
from grouser.support.arrays import Floats
from grouser.support.errors import GrouserError, InputError, unknown_name

if TYPE_CHECKING:
    from grouser.rovers.arms.planning import ArmPlanner, Move

_POLL = 0.05  # s
_LONGEST_GRIP = 20.0  # s


class ArmBlocked(GrouserError):
    """A `GrouserError` raised while waiting for a move that was aborted, because a joint fell 0.15 rad or 50 mm behind
    or got its own motor command. The other joints hold their positions.
    """


def arm_title(name: str) -> str:
    """How a message names an arm."""
    return "the arm" if name == "arm" else name if "arm" in name.lower() else f"arm {name}"


class Arm:
    """`rover.arm` or `rover.arms[NAME]`: an arm and its gripper.

    Poses are in the chassis frame. The tool's x axis points out of the gripper, and the fingers close along its y axis.
    `speed` is a fraction of the usual speed, from 0.01 to 1. `wait=False` returns at once, and a new move replaces the
    last. A move can raise `Unreachable` or `ArmBlocked`.
    """

    def __init__(self, backend: Backend, name: str) -> None:
        self._backend, self._rover = backend, backend.briefing.description
        self.name = name
        """The arm's name."""
        self.description = self._rover.arms[name]
        self._title = arm_title(name)
        self.joints = self.description.joints
        """The names of its joints."""
        self.reach = self.description.reach
        """The tool's greatest distance from the first joint."""
        self.gripper = self._rover.grippers.get(self.description.gripper)
        self.surroundings = Surroundings()
        """The `Surroundings` that moves avoid. Set it again after driving."""

    def _encoders(self) -> JointReading:
        return self._backend.read(JOINTS, -1, 1)[-1]

    @property
    def positions(self) -> dict[str, float]:
        """The joint positions from the encoders, by name."""
        positions = self._encoders().position
        return {name: positions[name] for name in self.joints}

    @property
    def pose(self) -> Floats:
        """The tool's pose from the encoders."""
        positions = self._encoders().position
        return Chain(self._rover, self.description, positions).pose(np.array([positions[one] for one in self.joints]))

    @property
    def moving(self) -> bool:
        """Whether a move is under way."""
        return bool(self._backend.call("arm", {"arm": self.name})["moving"])

    @property
    def fault(self) -> str:
        """Why the last move was aborted, or an empty string."""
        return str(self._backend.call("arm", {"arm": self.name})["fault"])

    def wait(self) -> None:
        """Wait until the move ends."""
        while (state := self._backend.call("arm", {"arm": self.name}))["moving"]:
            self._backend.wait_until(max(min(state["until"], self._backend.now() + 1), self._backend.now() + _POLL))
        if state["fault"]:
            raise ArmBlocked(f"{self._title} has stopped: {state['fault']}")

    def planner(self, touching: bool = False) -> "ArmPlanner":
        """Internal: a planner that starts from the present joint positions."""
        from grouser.rovers.arms.planning import ArmPlanner

        if not isinstance(self.surroundings, Surroundings):
            raise InputError(f"surroundings must be a grouser.Surroundings, not {self.surroundings!r:.60}")
        return ArmPlanner(self._rover, self.description, self._encoders().position, self.surroundings, touching)

    def move_to(
        self,
        pose: ArrayLike,
        direction: ArrayLike | None = None,
        *,
        straight: bool = False,
        touching: bool = False,
        speed: float = 1.0,
        wait: bool = True,
    ) -> None:
        """Plan and follow a collision-free path to a pose; or to a position, with the tool's x axis along an optional
        `direction`. `straight` requires a straight line. `touching` lets the gripper and its load touch the
        surroundings, and the load touch the rover.
        """
        target, planner, speed = _target(pose, direction), self.planner(touching), _speed(speed)
        try:
            move = (
                planner.along_a_line(target, speed) if straight else planner.to_positions(planner.solve(target), speed)
            )
        except Unreachable as error:
            place = ", ".join(f"{part:z.3f}" for part in target.position)
            raise Unreachable(f"{self._title} cannot reach ({place}): {error}") from None
        self._start(move, wait)

    def jog(self, shift: ArrayLike = (0, 0, 0), turn: ArrayLike = (0, 0, 0), *, wait: bool = True) -> None:
        """Move the tool straight by `shift`, and rotate it by the rotation vector `turn`, of up to π.

        The gripper may touch things.
        """
        from scipy.spatial.transform import Rotation

        X_BT, turn = self.pose, _numbers(turn, (3,), "jog: the turn")
        if (angle := np.linalg.norm(turn)) > math.pi + 1e-3:  # the same pose would be reached the other way round
            raise Unreachable(f"jog: the turn is {angle:.4g} rad, which is over half a turn; give it in radians")
        X_BT[:3, 3] += _numbers(shift, (3,), "jog: the shift")
        X_BT[:3, :3] = Rotation.from_rotvec(turn).as_matrix() @ X_BT[:3, :3]
        whole = len(self.joints) >= 6 or turn.any()  # an arm with fewer joints turns its tool as it has to
        self.move_to(X_BT if whole else X_BT[:3, 3], straight=True, touching=True, speed=0.5, wait=wait)

    def move_joints(self, positions: Mapping[str, float], *, speed: float = 1.0, wait: bool = True) -> None:
        """Plan and follow a collision-free path to joint positions, given by name."""
        if not isinstance(positions, Mapping):
            raise InputError(f"move_joints: give positions by name, such as {{{self.joints[0]!r}: 0.5}}")
        for name in positions.keys() - {*self.joints}:
            raise InputError(f"move_joints: {unknown_name('joint', str(name), self.joints)}")
        given = {name: float(_numbers(one, (), f"move_joints: {name}")) for name, one in positions.items()}
        goal = np.array(list((self.positions | given).values()))
        try:
            for name, position in given.items():
                lower, upper = self._rover.joints[name].limits or (-math.inf, math.inf)
                if not lower <= position <= upper:
                    unit = "m" if self._rover.joints[name].kind == "slide" else "rad"
                    raise Unreachable(f"{name} goes from {lower:.4g} to {upper:.4g} {unit}, and not to {position:.4g}")
            move = self.planner().to_positions(goal, _speed(speed))
        except Unreachable as error:
            raise Unreachable(f"{self._title} cannot take those positions: {error}") from None
        self._start(move, wait)

    def stow(self, *, wait: bool = True) -> None:
        """Move to the joint positions with which a run starts."""
        self.move_joints({name: self._rover.joints[name].start for name in self.joints}, wait=wait)

    def _start(self, move: "Move", wait: bool) -> None:
        self.follow(move.times, move.positions, move.velocities, wait=wait)

    def follow(
        self,
        times: ArrayLike,
        positions: ArrayLike,
        velocities: ArrayLike | None = None,
        *,
        joints: Sequence[str] | None = None,
        wait: bool = True,
    ) -> None:
        """Follow a joint trajectory without checking for collisions: linearly, or along cubics if it has `velocities`.

        `times` are seconds from now. `positions` has a row for each time and a column for each of `joints`, by default
        all.
        """
        knots = {"times": times, "positions": positions, "velocities": velocities}
        plain = {
            key: one if one is None else _numbers(one, None, f"follow: {key}").tolist() for key, one in knots.items()
        }
        if isinstance(joints, str) or not isinstance(joints, Iterable | None):
            raise InputError(f"follow: joints must be a list of names, not {joints!r:.60}")
        names = [str(joint) for joint in (self.joints if joints is None else joints)]
        self._backend.call("follow", {"arm": self.name, "joints": names, **plain})
        if wait:
            self.wait()

    def stop(self) -> None:
        """Hold the arm where it is."""
        self._backend.call("stop_arm", {"arm": self.name})

    def read_gripper(self) -> Reading:
        """Return the gripper's newest reading."""
        return self._backend.read(f"device/{self._gripper_name()}", -1, 1)[-1]

    def _gripper_name(self) -> str:
        if not self.gripper:
            raise InputError(f'{self._title} has no gripper; give the rover a device with kind = "gripper"')
        return self.description.gripper

    @property
    def holding(self) -> bool:
        """Whether the fingers hold something, or the dock has latched."""
        return bool(self.read_gripper().holding)

    def grip(self, force: float | None = None, *, wait: bool = True) -> bool:
        """Close the fingers or latch the dock, and return `holding`. The force defaults to the gripper's maximum."""
        self._gripper_name()
        most = self.gripper.force if self.gripper else 0.0
        force = most if force is None else float(_numbers(force, (), "grip: the force"))
        if not 0 < force <= most:
            raise InputError(f"grip: the force must be above 0 and at most the gripper's {most:g} N, not {force:g}")
        return self._set_grip(force / most, wait)

    def release(self, *, wait: bool = True) -> None:
        """Open the fingers or unlatch the dock."""
        self._set_grip(0.0, wait)

    def _set_grip(self, share: float, wait: bool) -> bool:
        backend = self._backend
        backend.call(f"set/{self._gripper_name()}", {"values": {"grip": float(share)}})
        began, reading = backend.now(), self.read_gripper()  # a paced clock has moved on during the call
        while wait and (reading.time <= began or reading.moving) and backend.now() < began + _LONGEST_GRIP:
            backend.wait_until(backend.now() + _POLL)
            reading = self.read_gripper()
        return bool(reading.holding)


def _numbers(value: Any, shape: tuple[int, ...] | None, what: str) -> Floats:
    try:
        numbers = np.array(value, float)
    except (TypeError, ValueError, OverflowError):
        numbers = np.array(math.nan)
    if not (abs(numbers) < 1e9).all() or shape not in (None, numbers.shape):
        count = "a finite number" if shape == () else f"{' x '.join(map(str, shape or ()))} finite numbers".strip()
        raise InputError(f"{what} must be {count}, not {value!r:.60}")
    return numbers


def _speed(value: float) -> float:
    if not 0.01 <= (share := float(_numbers(value, (), "speed"))) <= 1:
        raise InputError(f"speed is a share of the usual one, from 0.01 to 1, and not {share:g}")
    return share


def _target(pose: ArrayLike, direction: ArrayLike | None) -> Target:
    given = _numbers(pose, None, "move_to: the pose")
    if given.shape == (4, 4) and direction is None:
        if not is_pose(given):
            raise InputError("move_to: the pose's upper left 3 x 3 is no rotation; give a position and a direction")
        return Target.of(given)
    if given.shape != (3,):
        raise InputError("move_to: give a 4 x 4 pose; or a position [x, y, z], and perhaps a direction")
    if direction is None:
        return Target(given, np.zeros((0, 3)))
    if not np.linalg.norm(ahead := _numbers(direction, (3,), "move_to: the direction")):
        raise InputError("move_to: the direction is zero; [0, 0, -1] points the tool down")
    return Target(given, ahead[None] / np.linalg.norm(ahead))
