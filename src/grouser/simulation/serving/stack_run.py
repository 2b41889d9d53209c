"""`grouser serve -- COMMAND`: a run that starts the user's stack, ends with it, and fails if the stack does."""

import contextlib
import math
import shlex
import signal
import time
from collections.abc import Sequence
from pathlib import Path
from types import TracebackType
from typing import Any

from grouser.interface.backend import RunEnded
from grouser.simulation.path_checks import STILL_SPEED
from grouser.simulation.run import Run
from grouser.simulation.scene import Scene
from grouser.simulation.scoring import fail, rover_outcome
from grouser.simulation.serving.server import Server
from grouser.simulation.serving.stack_process import StackProcess

_PERIOD = 0.02  # s of wall time between two looks at the stack
#: Seconds. In a longer cycle the simulator itself was busy, as when it compiles, and the stack is not to blame.
_LONGEST_CYCLE = 1.0
_TIME_TO_LEAVE = 10.0  # s that a stack has to exit by itself, once its clients have been told that the run is over


class StackRun(Run):
    """Give it its server with `watch`, before that serves."""

    def __init__(self, scene: Scene, out: Path | None, command: Sequence[str]) -> None:
        super().__init__(scene, out)
        self._command, self._settings = list(command), scene.scenario.serve
        self._process: StackProcess | None = None
        #: How the stack has failed, in a sentence.
        self.fault: str | None = None
        self._has_connected = self._has_had_clients = self._is_cut_short = False
        self._looked_at, self._waited = time.monotonic(), 0.0  # on the wall clock; the latter since any progress
        self._time = self._heard_at = self._moved_at = scene.physics.time
        self._calls = 0
        self._positions = [rover.truth.position for rover in scene.rovers.values()]
        self._has_had_work = False

    def watch(self, server: Server) -> None:
        self._server = server
        server.held = True
        server.watchers.append(self._look)

    def rewind(self) -> None:
        super().rewind()
        self._time = self._heard_at = self._moved_at = self.scene.physics.time
        self._positions = [rover.truth.position for rover in self.scene.rovers.values()]

    def _look(self) -> None:
        if not self._process:
            assert self.folder
            self._process = StackProcess(self._command, self.folder.stack_log)
        self._has_had_clients |= bool(self._server.clients)
        self._has_connected = self._has_had_clients or self._has_ros_peer
        self._server.held = not self._has_connected
        if (passed := time.monotonic() - self._looked_at) < _PERIOD and not self._server.lockstep:
            return
        self._looked_at += passed
        if (status := self._process.status()) is not None:
            self._is_cut_short = bool(status) or not self._has_connected
            raise RunEnded
        progressed = self._has_progressed()
        self._waited = 0.0 if progressed else self._waited + min(passed, _LONGEST_CYCLE)
        if self._waited > self._settings.timeout:
            self.fault, self._is_cut_short = self._describe_wait(), True
            raise RunEnded
        if progressed and self._has_arrived():
            self._server.report(f"the rover has stood at its goal for {self._settings.finish_after:g} s")
            raise RunEnded

    @property
    def _has_ros_peer(self) -> bool:
        return bool(self._server.bridge and self._server.bridge.connected)

    def _has_progressed(self) -> bool:
        """Whether time has moved since the last look, with a sign of life. A ROS node owes none in real time."""
        clients, now = self._server.clients, self.scene.physics.time
        if now == self._time:
            return False
        positions, calls = [one.truth.position for one in self.scene.rovers.values()], sum(c.calls for c in clients)
        if max(map(math.dist, positions, self._positions)) > STILL_SPEED * (now - self._time):
            self._moved_at = now
        if self._server.lockstep or self._has_ros_peer or calls != self._calls or any(one.pending for one in clients):
            self._heard_at = now
        self._positions, self._calls, self._time = positions, calls, now
        return self._heard_at == now

    def _has_arrived(self) -> bool:
        """Whether there was somewhere to go, and all have since stood there for long enough."""
        aiming = [rover for rover in self.scene.rovers.values() if rover.progress.goal or rover.task]
        if self.scene.requirements.has_work_left() or any(rover_outcome(one, False) != "reached" for one in aiming):
            self._has_had_work = True
            return False
        return self._has_had_work and self._time - self._moved_at >= self._settings.finish_after

    def _describe_wait(self) -> str:
        limit, server = f"{self._settings.timeout:g} s (serve.timeout)", self._server
        if not self._has_connected:
            hint = "check its ROS_DOMAIN_ID and its topics' names" if server.bridge else "a ROS stack needs --ros2"
            return f"the stack did not connect within {limit}; {hint}"
        if server.lockstep and self._has_ros_peer and not self._time:
            return f"the stack did not move time for {limit}; publish on step, or leave out --lockstep"
        what = "held time still" if server.lockstep or self._has_ros_peer else "made no call"
        return f"the stack hangs: from {self._heard_at:.2f} s on it {what} for {limit}"

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, at: TracebackType | None) -> bool:
        """A stack that fails interrupts the run, as a controller that raises does."""
        if kind is None and self._is_cut_short:
            kind = KeyboardInterrupt
        return super().__exit__(kind, error, at)

    def summarise(self, interrupted: bool, wall_time: float) -> dict[str, Any]:
        status = self._end_stack(interrupted)
        self.extras["stack"] = {"command": shlex.join(self._command), "status": status, "fault": self.fault}
        summary = super().summarise(interrupted, wall_time)
        if self.fault:
            fail(summary, self.fault, first=True)
        elif summary["outcome"] == "timeout" and summary["sim_time"] - self._moved_at > self._settings.watchdog:
            fail(summary, f"the stack left the rover standing from {self._moved_at:.1f} s on", first=True)
        return summary

    def _end_stack(self, interrupted: bool) -> int | None:
        """Stop it, and find its fault. Returns its exit status, if it has ended by itself."""
        if not (process := self._process):
            return None
        was_running = (status := process.status()) is None
        with contextlib.suppress(KeyboardInterrupt):
            status = process.status(_TIME_TO_LEAVE if self._has_had_clients and not interrupted else 0.0)
        process.stop()
        now = self.scene.physics.time
        # A client that waits learns of the run's end by this exception, and need not catch it.
        was_told = not self._is_cut_short and status == 1 and RunEnded.__name__ in process.last_line
        if status and not was_told:
            when = (
                "after the run's end" if was_running else f"at {now:.2f} s" if self._has_connected else "at its start"
            )
            self.fault = f"the stack {_describe_exit(status)} {when}"
        elif status == 0 and not self._has_connected:
            self.fault = "the stack exited without having connected; keep it in the foreground"
        elif status is None and not interrupted and now - self._heard_at > self._settings.watchdog:
            self.fault = f"the stack hangs: it made no call from {self._heard_at:.2f} s on"
        return status


def _describe_exit(status: int) -> str:
    if status > 0:
        return f"exited with status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"
