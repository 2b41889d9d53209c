"""The controller that takes the joints of a rover's arms along their trajectories."""

import math
from typing import Any

from grouser.dynamics.engine import Engine
from grouser.interface.arm import arm_title
from grouser.interface.trajectory import JointTrajectory
from grouser.sensors.device import Act, DeviceBase
from grouser.support.errors import InputError, unknown_name

PERIOD = 0.02  # s
_GAIN = 8.0  # 1/s, of the position loop round each driver's speed loop
_SETTLED = {"hinge": 3e-4, "slide": 1e-4}  # rad and m from the end, within which a move is over
_LONGEST_SETTLING = 1.0  # s
_BEHIND = {"hinge": 0.15, "slide": 0.05}  # rad and m of lag, beyond which a joint counts as blocked


class ArmController(DeviceBase):
    """While `is_busy`, call `update` every PERIOD. Only the trajectories are logged, since the rest follows from them.

    Each driver gets the trajectory's speed, and a correction for its lag. At the end it is told to hold its position.
    """

    def __init__(self, engine: Engine, act: Act) -> None:
        super().__init__()
        self._engine, self._act, self._joints = engine, act, engine.rover.joints
        self._motors = {name: index for index, name in enumerate(engine.motors)}
        self._trajectories: dict[str, JointTrajectory] = {}
        self.state |= {"moves": {}, "faults": {}}
        self.services |= {"arm": self._report, "follow": self._follow, "stop_arm": self._stop}
        self.actions |= {"follow": self._begin, "stop_arm": lambda order: self._break_off(**order)}

    def is_busy(self) -> bool:
        return bool(self._trajectories)

    def _known(self, arm: Any) -> str:
        if not isinstance(arm, str) or arm not in self._engine.rover.arms:
            raise InputError(unknown_name("arm", arm, self._engine.rover.arms))
        return arm

    def _report(self, arm: str) -> dict[str, Any]:
        trajectory = self._trajectories.get(self._known(arm))
        fault = self.state["faults"].get(arm, "")
        return {"moving": trajectory is not None, "until": trajectory.end if trajectory else 0.0, "fault": fault}

    def _follow(
        self, arm: str, joints: list[str], times: Any, positions: Any, velocities: Any = None, tolerant: bool = False
    ) -> None:
        """A `tolerant` move is kept within the joints' travel, and goes on however far they fall behind."""
        knots = {"times": times, "positions": positions, "velocities": velocities}
        self._act("follow", {"arm": arm, "joints": joints, "tolerant": tolerant} | knots)

    def _stop(self, arm: str, reason: str = "") -> None:
        if self._known(arm) in self._trajectories:
            self._act("stop_arm", {"arm": arm, "reason": str(reason)})

    def _position(self, joint: str) -> float:
        drive = self._engine.step_data.drives[self._motors[joint]]
        return float(self._engine.data.qpos[drive["coordinate"]])

    def _begin(self, order: dict[str, Any]) -> None:
        arm = self._known(order["arm"])
        start = {joint: self._position(joint) for joint in self._engine.rover.arms[arm].joints}
        move = order | {"now": self._engine.time, "start": start, "speeds": {}}
        try:
            trajectory = _trajectory(move)
            if not order["tolerant"]:
                self._check_travel(order)
        except InputError as error:
            raise InputError(f"the trajectory for {arm_title(arm)}: {error}") from None
        self._hold(arm)
        self._trajectories[arm], self.state["moves"][arm], self.state["faults"][arm] = trajectory, move, ""
        self._servo(arm, trajectory)

    def _check_travel(self, order: dict[str, Any]) -> None:
        for joint, positions in zip(order["joints"], zip(*order["positions"], strict=True), strict=True):
            lower, upper = self._joints[joint].limits or (min(positions), max(positions))
            slack = 0.01 * (upper - lower)
            if min(positions) < lower - slack or max(positions) > upper + slack:
                raise InputError(f"it takes {joint} beyond its travel; keep it from {lower:.4g} to {upper:.4g}")

    def _break_off(self, arm: str, reason: str) -> None:
        self.state["faults"][self._known(arm)] = reason
        self._hold(arm)

    def _hold(self, arm: str, positions: dict[str, float] | None = None) -> None:
        """End an arm's move. A motor that has had a command of its own since the last update keeps that."""
        self._trajectories.pop(arm, None)
        for joint, speed in self.state["moves"].pop(arm, {"speeds": {}})["speeds"].items():
            if self._engine.holds(self._motors[joint], "speed", speed):
                self._engine.command(
                    self._motors[joint], "position", (positions or {}).get(joint, self._position(joint))
                )

    def update(self) -> None:
        for arm, trajectory in list(self._trajectories.items()):
            self._servo(arm, trajectory)

    def _servo(self, arm: str, trajectory: JointTrajectory) -> None:
        engine, move = self._engine, self.state["moves"][arm]
        now, period = engine.time, max(round(PERIOD / engine.step), 1) * engine.step
        wanted, coming = self._within_travel(trajectory.at(now)), self._within_travel(trajectory.at(now + period))
        lags = {joint: position - self._position(joint) for joint, position in wanted.items()}
        late = now > trajectory.end + _LONGEST_SETTLING
        settled = all(abs(lag) < _SETTLED[self._joints[joint].kind] for joint, lag in lags.items())
        if fault := self._fault(move, lags, late):
            self._break_off(arm, fault)
        elif late or (now >= trajectory.end and settled):
            self._hold(arm, wanted)
        else:
            for joint, lag in lags.items():
                top = float(engine.step_data.drives[self._motors[joint]]["max_speed"])
                speed = move["speeds"][joint] = min(
                    max((coming[joint] - wanted[joint]) / period + _GAIN * lag, -top), top
                )
                engine.command(self._motors[joint], "speed", speed)

    def _within_travel(self, positions: dict[str, float]) -> dict[str, float]:
        limits = {joint: self._joints[joint].limits or (-math.inf, math.inf) for joint in positions}
        return {joint: min(max(one, limits[joint][0]), limits[joint][1]) for joint, one in positions.items()}

    def _fault(self, move: dict[str, Any], lags: dict[str, float], late: bool) -> str:
        for joint, speed in move["speeds"].items():
            if not self._engine.holds(self._motors[joint], "speed", speed):
                return f"{joint} was given a command of its own"
        for joint, lag in lags.items():
            kind = self._joints[joint].kind
            if abs(lag) > _BEHIND[kind] / (5 if late else 1) and not move["tolerant"]:
                causes = "something blocks it, its load is too heavy, or the move is too fast"
                return f"{joint} fell {abs(lag):.2g} {'rad' if kind == 'hinge' else 'm'} behind; {causes}"
        return ""

    def resume(self) -> None:
        self.state.setdefault("moves", {})
        self.state.setdefault("faults", {})
        self._trajectories = {arm: _trajectory(move) for arm, move in self.state["moves"].items()}


def _trajectory(move: dict[str, Any]) -> JointTrajectory:
    try:
        times = [move["now"] + time for time in move["times"]]
    except TypeError:
        raise InputError("its times must be a list of numbers") from None
    return JointTrajectory(move["joints"], times, move["positions"], move["velocities"], move["now"], move["start"])
