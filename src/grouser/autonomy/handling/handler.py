"""Carries out one job with the arm: fetching an item onto the carrier, or delivering one to a place on the ground.

A job is a list of steps. Each step waits for the motion of the one before, and a setback starts the job again.
"""

import math
from typing import Any

from grouser.autonomy.handling.jobs import Job, Setback
from grouser.autonomy.handling.steps import ABOVE, COMING, GRASPING, SETTING_DOWN, HandlerState, Steps
from grouser.autonomy.localisation.localiser import Localiser
from grouser.autonomy.localisation.poses import inverse
from grouser.autonomy.navigator import Navigator
from grouser.autonomy.operator_link import OperatorLink
from grouser.interface.messages import JointReading
from grouser.interface.rover import Rover
from grouser.rovers.arms.surroundings import Unreachable
from grouser.rovers.description import Vec3
from grouser.support.arrays import Floats

_MOST_TRIES = 4
_GRIPPER_TIME = 20.0  # s, the longest that it is waited for


class Handler:
    """After `begin`, call `update` once a cycle until it returns True. `state.failure` then says if the job failed."""

    def __init__(self, rover: Rover, steps: Steps, navigator: Navigator, link: OperatorLink, slam: Localiser) -> None:
        self._rover, self._steps, self._navigator, self._link, self._localiser = rover, steps, navigator, link, slam
        self._arm, self._gaze = steps.manipulator.arm, steps.locator.gaze
        self.approach, self.is_stowed, self.answer = steps.approach, steps.is_stowed, steps.answer

    @property
    def state(self) -> HandlerState:
        return self._steps.state

    @property
    def parts(self) -> list[Any]:
        """Those whose `state` is saved."""
        return [self._steps, self.approach, self._steps.locator, self._gaze, self._steps.manipulator]

    @property
    def aboard(self) -> list[str]:
        return [*self.state.held, *self.state.stowed]

    @property
    def load(self) -> tuple[str, list[tuple[Floats, Vec3]]]:
        """The gripper's link, and the pose and size of what it holds, with the joints at zero."""
        arm = self._arm.description
        return arm.link, [(arm.X_BT @ one.pose, one.size) for one in self.state.held.values()]

    @property
    def is_ordered(self) -> bool:
        """Whether it is at a job that an operator has ordered."""
        return bool(self.state.job and self.state.job.told)

    @property
    def has_room(self) -> bool:
        """An item for which the carrier has no room stays in the gripper."""
        return not self.state.held

    @property
    def purpose(self) -> str:
        job = self.state.job
        return f"{'setting down' if job.delivers else 'picking up'} {job.item.name}" if job else ""

    def begin(self, job: Job) -> None:
        self.abort()
        self.state.job, self.state.failure, self.state.stowings = job, "", 0
        if job.told and not self.state.held and self._arm.holding:  # the operator may have gripped it
            lying = job.told.moved(inverse(self._localiser.pose @ self._arm.pose))
            if math.hypot(*lying.pose[:3, 3]) < max(lying.size):
                self.state.held, self.state.is_out = {job.item.name: lying}, True
        self._start_over(job)

    def _start_over(self, job: Job) -> None:
        state = self.state
        self._steps.check_the_gripper()
        in_hand = job.item.name in state.held
        state.steps = [
            *(COMING if job.delivers or not in_hand else ()),
            *(() if in_hand else GRASPING),
            *SETTING_DOWN,
        ]

    def abort(self) -> None:
        """Give the job up, and stop the arm. What the gripper holds stays there."""
        if self.state.job:
            self._rover.stop()
            self._arm.stop()
            self._gaze.light(0.0)
            self._navigator.halt()
            self.state.job, self.state.steps, self.state.failure = None, [], "it was interrupted"

    def follow_correction(self) -> None:
        state, X = self.state, self._localiser.correction(self._rover.time)
        state.outside = {name: one.moved(X) for name, one in state.outside.items()}
        if state.job and not state.job.delivers:
            state.job.place = X[:3] @ (*state.job.place, 1)
            state.job.told = state.job.told and state.job.told.moved(X)

    def update(self, joints: JointReading) -> bool:
        state, job = self.state, self.state.job
        try:
            while job and state.steps and self._is_ready():
                if self._steps.by_name[step := state.steps[0]](job, joints) is False:
                    break
                state.steps = state.steps[1:] if state.steps[:1] == [step] else state.steps
        except (Setback, Unreachable) as setback:
            assert job
            self._try_again(job, str(setback))
        if not state.steps:
            state.job = None
        return not state.job

    def _is_ready(self) -> bool:
        """Whether the motion of the step before is over."""
        state = self.state
        if self._link.asks_about_a_grasp:
            return False
        if not state.is_out or state.steps[0] in ("set_off", "feel"):
            return True
        if self._arm.moving:
            return False
        if state.steps[0] not in ("come", "look", "release", "rise", "rest") and (fault := self._arm.fault):
            self._steps.manipulator.rise(ABOVE)
            raise Setback(fault)
        reading = self._arm.read_gripper()
        since = reading.time - state.gripped_at
        return since > _GRIPPER_TIME or (since > 0 and not reading.moving)

    def _try_again(self, job: Job, reason: str) -> None:
        job.tries, job.parks_at = job.tries + 1, None
        self._gaze.light(0.0)
        if job.tries < _MOST_TRIES:
            self._start_over(job)
        else:
            self._steps.fail(job, reason)
            if not self.state.held:
                self._arm.release(wait=False)
