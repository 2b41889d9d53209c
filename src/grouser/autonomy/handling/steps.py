"""The steps of a job with the arm. Each starts a motion, or returns False for as long as it has to be called again.

To pick an item up, the rover parks, measures the item's pose, grasps it from above, lifts it and checks that it still
holds it. The item goes into a free place on the carrier, or stays in the gripper if there is none. To deliver one, it
measures the item on the carrier again, and lowers it until the load on the wrist changes. Moves avoid the rover, the
mapped ground and the other items, and the arm is stowed before the rover drives.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from grouser.autonomy.handling.approach import Approach
from grouser.autonomy.handling.estimation import Lying
from grouser.autonomy.handling.grasps import free_slot, grasps, turned
from grouser.autonomy.handling.jobs import Job, Setback
from grouser.autonomy.handling.locator import Locator
from grouser.autonomy.handling.manipulator import Manipulator
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.localisation.poses import heading_of, inverse
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.operator_link import GraspDoubt, OperatorLink
from grouser.autonomy.safety import SafeStop
from grouser.interface.guidance import Choice, Order
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.rovers.arms.surroundings import Unreachable
from grouser.rovers.solids import rigid
from grouser.support.arrays import Floats

COMING = ("set_off", "come")
GRASPING = ("look", "locate", "decide", "hover", "descend", "grip", "lift", "check")
SETTING_DOWN = ("carry", "lower", "feel", "release", "rise", "rest")
REPARKING = 2  # failed tries at a job, after which the rover parks elsewhere
ABOVE = 0.04  # m by which a load clears the things beside it
_OVER_THE_GROUND, _GROUND_DOUBT, _FLOOR_DOUBT = 0.09, 0.1, 0.03  # arm's reaches
_STOWED, _MOST_STOWINGS = 0.05, 4  # rad or m; attempts


@dataclass
class HandlerState:
    job: Job | None = None
    steps: list[str] = field(default_factory=list)
    failure: str = ""  # of the last job
    stowed: dict[str, Lying] = field(default_factory=dict)  # on the carrier, in the chassis frame
    held: dict[str, Lying] = field(default_factory=dict)  # at most one, in the tool's frame
    outside: dict[str, Lying] = field(default_factory=dict)  # in the world: what the arm has to keep clear of
    target: Lying | None = None  # what it grasps, or where it sets down; in the frame of `_frame`
    grasp: Floats | None = None  # the tool's pose in the target's frame
    gripped_at: float = -math.inf  # when the gripper was last commanded
    is_out: bool = False  # whether the arm may have left its stowed pose
    stowings: int = 0  # attempts since it was last stowed, or at work


class Steps:
    def __init__(
        self,
        rover: Rover,
        approach: Approach,
        locator: Locator,
        manipulator: Manipulator,
        navigator: Navigator,
        link: OperatorLink,
        slam: Localiser,
    ) -> None:
        self._rover, self.approach, self.locator, self.manipulator = rover, approach, locator, manipulator
        self._navigator, self._link, self._localiser = navigator, link, slam
        self._arm, self._tray = manipulator.arm, rover.description.carrier
        assert self._arm.gripper
        self._gripper = self._arm.gripper
        self.state = HandlerState()
        self.by_name: dict[str, Callable[[Job, JointReading], bool | None]] = {
            name: getattr(self, f"_{name}") for name in (*COMING, *GRASPING, *SETTING_DOWN)
        }

    def check_the_gripper(self) -> None:
        """Forget an item that has slipped, or that an operator has let go of."""
        if self.state.held and not self._arm.holding:
            self.state.held = {}

    def is_stowed(self, joints: JointReading) -> bool:
        """Whether the rover may drive. If not, this stows the arm."""
        state, starts = self.state, self._rover.description.starts
        if not state.is_out or self._arm.moving:
            return not state.is_out
        self.check_the_gripper()
        if all(abs(joints.position[name] - starts[name]) < _STOWED for name in self._arm.joints):
            state.is_out, state.stowings = False, 0
            return True
        state.stowings = (state.stowings + 1) % _MOST_STOWINGS
        if not state.stowings:
            raise SafeStop(f"the arm cannot be stowed: {self._arm.fault or 'it does not stay there'}")
        try:
            self._survey()
            self._arm.stow(wait=False)
        except Unreachable as error:
            raise SafeStop(f"the arm cannot be stowed: {error}") from None
        return False

    def fail(self, job: Job, reason: str) -> None:
        self.state.steps = []
        self.state.failure = f"{job.item.name} could not be {'set down' if job.delivers else 'picked up'}: {reason}"

    def _is_on_carrier(self, job: Job) -> bool:
        """Whether the present step works on the carrier, and not on the ground."""
        return job.delivers != (job.item.name in self.state.held)

    def _frame(self, job: Job) -> Floats:
        """The chassis's pose in the target's frame. It rocks as the arm moves, and the ground does not."""
        return np.eye(4) if self._is_on_carrier(job) else self._localiser.pose

    def _survey(self, job: Job | None = None) -> None:
        state, X_WB = self.state, self._localiser.pose
        things = state.stowed | {name: one.moved(inverse(X_WB)) for name, one in state.outside.items()}
        spared = [things.pop(job.item.name)] if job and job.item.name in things else []
        if job and not job.delivers:
            spared.append(Lying(inverse(X_WB) @ rigid(np.eye(3), job.place), job.item.size))
        self.manipulator.survey(self._navigator.state.world.local, X_WB, list(things.values()), spared)
        self.manipulator.carry(next(iter(state.held.values()), None))

    def _set_off(self, job: Job, joints: JointReading) -> bool:
        """It stays where it is if it can, unless two tries from there have failed."""
        if self.approach.is_there(job.place) and job.tries != REPARKING:
            self.state.steps.remove("come")
        elif self.is_stowed(joints):
            self.approach.begin(job.place if job.parks_at is None else job.parks_at, job.side)
            job.parkings += 1
        else:
            return False
        return True

    def _come(self, job: Job, joints: JointReading) -> bool:
        place, radius = job.place if job.parks_at is None else job.parks_at, math.hypot(*job.item.size[:2]) / 2
        return self.approach.update(joints, place, job.side, 0.0 if job.delivers else radius, job.parkings - 1)

    def _look(self, job: Job, joints: JointReading) -> None:
        state = self.state
        if job.delivers and job.item.name not in state.stowed:
            return self.fail(job, "it is no longer aboard")
        if state.held or (self._arm.holding and job.tries == 0):
            return self.fail(job, "the gripper holds something else")
        self._set_grip(False)
        self._survey(job)
        self.locator.begin(state.stowed[job.item.name].pose[:3, 3] if job.delivers else job.place, job.doubts)
        return None

    def _locate(self, job: Job, joints: JointReading) -> bool:
        return self.locator.update(joints, job.item, self._frame(job), np.array([0.0, 0.0, 1.0]))

    def _decide(self, job: Job, joints: JointReading) -> None:
        """Ask the operator if it is unsure. With nobody there it looks once more, and then tries if it can."""
        seen = self.locator.state
        self.state.target = self.locator.found or job.told
        job.place = job.place if job.delivers else seen.place
        if seen.snapshot:
            self._rover.operator.publish(seen.snapshot)
        if self.locator.is_sure and job.tries < REPARKING:
            return
        job.doubts += 1
        if not (self.state.target or self._link.present or job.delivers) and job.doubts > 1 and job.tries < REPARKING:
            job.tries = REPARKING - 1
            raise Setback("its camera does not show it")
        has_pose, error = self.state.target is not None, seen.estimate.error if seen.estimate else None
        default: Choice = "look_again" if job.doubts == 1 and not job.told else "grasp" if has_pose else "skip"
        place = (self._localiser.pose @ inverse(self._frame(job)))[:2] @ (*seen.place, 1)
        doubt = GraspDoubt(has_pose, error, len(seen.sightings), job.tries, seen.snapshot)
        request = self._link.ask_about_grasp(job.item, place, doubt, default)
        if not self._link.present:
            self.answer(Order(request=request.id, choice=default), answered=False)

    def answer(self, order: Order, answered: bool = True) -> None:
        state, request = self.state, self._link.state.request
        if not (request and state.job) or order.request != request.id or order.choice not in request.options:
            return
        self._link.resolve(order.choice, answered, {})
        if order.choice == "look_again":
            state.steps = [*GRASPING, *SETTING_DOWN]
        elif order.choice == "skip":
            if state.target is None:
                state.stowed.pop(state.job.item.name, None)  # it has been lost on the way
            self.fail(state.job, "the operator chose to skip it" if answered else "its camera does not show it")

    def _tool_poses(self, job: Job, own: list[Floats]) -> list[Floats]:
        assert self.state.target
        return [inverse(self._frame(job)) @ self.state.target.pose @ X_OT for X_OT in own]

    def _hover(self, job: Job, joints: JointReading) -> None:
        """Of equally good grasps it takes the one that turns the wrist least. After a slip it takes another."""
        target = self.state.target
        assert target
        own = grasps(self._gripper, job.item, target, self._tray.rim if self._tray and job.delivers else 0.0)
        present, poses = self._arm.pose[:3, 2], self._tool_poses(job, own)
        alike = len(own) if target.is_round or math.isclose(*target.size[:2]) else 2
        order = sorted(range(len(own)), key=lambda index: (index >= alike, -poses[index][:3, 2] @ present))
        order = np.roll(order, -job.tries).tolist()
        self._survey(job)
        self.state.grasp = own[order[self.manipulator.hover([poses[i] for i in order], self._gripper.depth + ABOVE)]]

    def _descend(self, job: Job, joints: JointReading) -> None:
        assert self.state.grasp is not None
        self.manipulator.slide(self._tool_poses(job, [self.state.grasp])[0], 0.4)

    def _set_grip(self, closed: bool) -> None:
        (self._arm.grip if closed else self._arm.release)(wait=False)
        self.state.gripped_at, self.state.is_out = self._rover.time, True

    def _grip(self, job: Job, joints: JointReading) -> None:
        self._set_grip(True)

    def _lift(self, job: Job, joints: JointReading) -> None:
        assert self.state.target
        self.manipulator.rise(self.state.target.size[2] + ABOVE)

    def _check(self, job: Job, joints: JointReading) -> None:
        state, name = self.state, job.item.name
        assert state.target and state.grasp is not None
        if not self._arm.holding:
            raise Setback(
                "it slipped from the fingers" if self._gripper.kind == "fingers" else "the dock did not latch"
            )
        state.stowed.pop(name, None)
        state.outside.pop(name, None)
        state.held = {name: state.target._replace(pose=inverse(state.grasp))}

    def _carry(self, job: Job, joints: JointReading) -> None:
        """To above a slot of the carrier, or above the place on the ground."""
        state, held = self.state, self.state.held[job.item.name]
        quarters = [0, 1, 2, 3]
        if job.delivers:
            height = self.manipulator.ground_height(self._navigator.state.world.local, self._localiser.pose, job.place)
            foot, facing = np.array([*job.place[:2], height]), heading_of(self._localiser.pose)
        elif (slot := free_slot(self._tray, self._gripper, held.size, state.stowed.values())) is not None:
            foot, facing = slot, 0.0
            if self._gripper.kind == "fingers":  # they open across the rover
                quarters = [0, 2] if abs(held.pose[1, 1]) > 0.7 else [1, 3]
            elif not math.isclose(*held.size[:2]):
                quarters = [0, 2] if held.size[0] > held.size[1] else [1, 3]
        else:
            state.steps = ["rest"]
            return
        state.target = held._replace(pose=rigid(np.eye(3), np.add(foot, (0, 0, held.size[2] / 2))) @ turned(facing))
        own = [turned(quarter * math.pi / 2) @ inverse(held.pose) for quarter in quarters]
        poses = self._tool_poses(job, own)
        inward = self.approach.parking.base - poses[0][:3, 3]
        order = sorted(range(len(own)), key=lambda index: -poses[index][:3, 2] @ inward)
        self._survey(job)
        state.grasp = own[order[self.manipulator.hover([poses[i] for i in order], self._hover_height(job))]]

    def _hover_height(self, job: Job) -> float:
        return _OVER_THE_GROUND * self._arm.reach if job.delivers or not self._tray else self._tray.rim + ABOVE

    def _lower(self, job: Job, joints: JointReading) -> None:
        if not self._arm.holding:
            raise Setback("it slipped from the fingers")
        doubt = _GROUND_DOUBT if job.delivers else _FLOOR_DOUBT
        self.manipulator.lower(self._hover_height(job), doubt * self._arm.reach)

    def _feel(self, job: Job, joints: JointReading) -> bool:
        self.manipulator.feel()
        return not self._arm.moving

    def _release(self, job: Job, joints: JointReading) -> None:
        state, name = self.state, job.item.name
        lying = state.held.pop(name).moved(self._arm.pose)
        self._set_grip(False)
        self.manipulator.carry(None)
        state.target = lying
        if job.delivers:
            state.outside[name] = lying = lying.moved(self._localiser.pose)
            disc = np.array([*lying.pose[:2, 3], math.hypot(*lying.size[:2])])
            self._navigator.state.world.add_zone("ban", disc, self._rover.time)
        else:
            state.stowed[name] = lying

    def _rise(self, job: Job, joints: JointReading) -> None:
        self.manipulator.rise(self._gripper.depth + 2 * ABOVE)

    def _rest(self, job: Job, joints: JointReading) -> bool:
        """It waits for the step before. A mission may have more for the arm to do, and an operator gets it stowed."""
        return not job.told or self.is_stowed(joints)
