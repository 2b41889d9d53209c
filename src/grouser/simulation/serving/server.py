"""The loop of `grouser serve`: it advances time and serves clients in turn, and never blocks on a client."""

import contextlib
import functools
import json
import math
import selectors
from collections.abc import Callable
from typing import Any, Protocol

from grouser.interface.backend import RunEnded
from grouser.links.discovery import Claim
from grouser.sensors.kinds.lidar import Lidar
from grouser.sensors.mounted import MountedDevice
from grouser.simulation.run import Run
from grouser.simulation.scenario import Scenario
from grouser.simulation.scene_poses import SOIL_RATE, PoseSampler
from grouser.simulation.serving.checkpoint import Checkpoint
from grouser.simulation.serving.client_session import ClientSession
from grouser.simulation.serving.served_rover import ServedRover
from grouser.support.pacing import Pacer

MOST_CLIENTS = 32
_OPEN_FILES = 4096  # a client takes about 35 with four cameras, and systems allow 256 or 1024 unless asked
_ENDLESS = 1e9  # s
_LONGEST_ADVANCE = 0.5  # simulated seconds that lock-step advances before it checks for clients
_LONGEST_PACED_ADVANCE = 0.25  # simulated seconds, at any pace: sensors keep their samples only for a short while
_LONGEST_HOLD = 0.15  # s
_SHORTEST_SLEEP = 0.002  # s
_IDLE_SLEEP = 0.02  # s
_REPORT_PERIOD = 30.0  # s


def handed_over(scenario: Scenario) -> Scenario:
    """The scenario for clients to drive. Routes stay, and it has no end unless it states a duration.

    Among several rovers, one that was given a test driver or the pilot keeps it until a client takes over.
    """
    duration = scenario.duration if "duration" in scenario.model_fields_set else _ENDLESS
    for name, member in scenario.fleet.items():
        given = "drive" in (member.rover if name in scenario.rovers else scenario).model_fields_set
        if len(scenario.fleet) == 1 or not given or member.drive.mode == "external":
            scenario = scenario.with_drive(member.drive.handed_over("external"), name)
    return scenario.model_copy(update={"duration": duration})


def _allow_open_files() -> None:
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:  # no limit is -1
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard if 0 <= hard < _OPEN_FILES else _OPEN_FILES, hard))


class Bridge(Protocol):
    """A transport other than shared memory, such as ROS 2."""

    #: The time to which it asks lock-step to move, and the furthest that time may move between two exchanges.
    until: float
    longest_advance: float

    @property
    def connected(self) -> bool:
        """Whether another program has ever used one of its topics or services."""

    def exchange(self) -> None: ...

    def close(self) -> None: ...


class Server:
    """Paced time follows the wall clock. In lock-step, time advances while a client waits and no driver is busy."""

    def __init__(self, run: Run, claim: Claim, *, lockstep: bool, report: Callable[[str], None]) -> None:
        self._run, self.scenario, self.physics = run, run.scene.scenario, run.scene.physics
        self.claim, self.lockstep, self.report = claim, lockstep, report
        self.scene = run.scene
        self._offer_rovers()
        self.bridge: Bridge | None = None
        #: Each is called in every cycle, whether time moves or not. One may raise RunEnded.
        self.watchers: list[Callable[[], None]] = []
        #: While this is set, a paced server's time stands still.
        self.held = False
        #: While this is set, only `step` moves time, paced or not.
        self.paused = False
        self._stepping_to = 0.0
        self._sessions: list[ClientSession] = []
        self._selector = selectors.DefaultSelector()
        self._selector.register(claim.listener, selectors.EVENT_READ)
        self._pacer = None if lockstep else Pacer(report)
        self._once = self._stopping = False

    def _offer_rovers(self) -> None:
        on_skip = None if self.lockstep else self._report_skips
        self.rovers = {
            name: ServedRover(self.scene, one, on_skip, self.report) for name, one in self.scene.rovers.items()
        }
        self._gates = [rover.gate for rover in self.rovers.values() if rover.gate]
        self._feeds = [rover.feeds for rover in self.rovers.values()]
        self._poses = PoseSampler(self.scene)
        self._poses.soil_rate = SOIL_RATE
        self._skips_reported_at = -math.inf

    def serve(self, once: bool = False) -> dict[str, Any]:
        """Until the run has an outcome or Ctrl-C, or with `once` until the last client that drove has left."""
        self._once = once
        _allow_open_files()
        reason, finished = "was stopped", False
        if not self.lockstep:
            self._warm_up_sensors()
        with self._run:
            try:
                self.report(self._announcement())
                while not self._stopping:
                    self._cycle()
                raise KeyboardInterrupt
            except RunEnded:
                reason, finished = f"has ended its run at {self.physics.time:g} s: {self._run.outcome()}", True
            finally:
                for session in self._sessions:
                    session.disconnect(reason, finished)
                    session.close()
                if self.bridge:
                    self.bridge.close()
                self._selector.close()
                self.claim.release()
                self._run.extras["lag"] = self._pacer.lag if self._pacer else None
        return self._run.summary

    @property
    def clients(self) -> list[ClientSession]:
        """The clients that are connected over shared memory, without the watchers."""
        return [session for session in self._sessions if session.role == "client"]

    def stop(self) -> None:
        """End the run as `interrupted`, between two cycles. A signal handler or another thread may call this."""
        self._stopping = True

    @property
    def speed(self) -> float:
        """How many times as fast as the wall clock a paced server's time should pass."""
        return self._pacer.speed if self._pacer else 1.0

    @speed.setter
    def speed(self, speed: float) -> None:
        assert self._pacer
        self._pacer.speed = speed

    def step(self, seconds: float) -> float:
        """Move time on without skipping a frame, and return the time that will be reached. A paced server pauses."""
        self.paused |= not self.lockstep
        self._stepping_to = max(self._stepping_to, self.physics.time) + seconds
        return self._stepping_to

    def reset(self, start: Checkpoint) -> None:
        """Go back to `start`, with new `rovers`. Clients count their messages by time, so they must connect again."""
        for session in self._sessions:
            session.disconnect("was reset to its start; connect again")
            self._selector.unregister(session.control.socket)
            session.close()
        self._sessions.clear()
        self.report(f"the scene is reset at {self.physics.time:.2f} s")
        self._run.extras["resets"] = self._run.extras.get("resets", 0) + 1
        start.restore()
        self.scene.notes.append("the scene was reset, and the results are of the last try")
        self._offer_rovers()
        self.claim.clock.time = self._stepping_to = self.physics.time
        if self._pacer:
            self._pacer.restart()

    def _warm_up_sensors(self) -> None:
        """A camera's or a lidar's first sample loads its kernels, which takes too long once the clock is running."""
        for rover in self.rovers.values():
            for stream, source in rover.backend.streams.items():
                if stream in rover.cameras or (isinstance(source, MountedDevice) and isinstance(source.device, Lidar)):
                    source.sample(0)

    def _announcement(self) -> str:
        duration = self.scenario.duration
        pace = "in lock-step" if self.lockstep else "in real time" if self.speed == 1 else f"at {self.speed:g} x"
        end = f"for {duration:g} s or until Ctrl-C" if duration < _ENDLESS else "until Ctrl-C"
        choice = f", rover={' or '.join(map(json.dumps, self.rovers))}" if len(self.rovers) > 1 else ""
        return f'serving {self.scenario.name} {pace}, {end}: grouser.connect("{self.claim.address.name}"{choice})'

    def _cycle(self) -> None:
        busy = sum(feeds.send_one(self.physics.time) for feeds in self._feeds) > 0
        if self._pacer and self.paused:
            self._pacer.restart()
        if self._pacer and not self.paused:
            self._pacer.paused = self.held
            behind = min(self._pacer.target(self.physics.time) - self.physics.time, _LONGEST_PACED_ADVANCE)
            # The cameras of one trigger share much of their work, as long as the world stands still between them.
            hold = behind < _LONGEST_HOLD and any(feeds.midway(self.physics.time) for feeds in self._feeds)
            self._advance(0 if hold else math.floor(behind / self.physics.step))
        elif not busy and (steps := self._steps_granted()) > 0:
            self._advance(steps)
            busy = True
        if self.bridge:
            self.bridge.exchange()
        for session in self._sessions:
            session.resume()
        self._attend(0.0 if busy or self._has_work() else self._idle_time())
        self._check_sessions()
        for watcher in self.watchers:
            watcher()

    def _report_skips(self) -> None:
        if (now := self.physics.time) > self._skips_reported_at + _REPORT_PERIOD:
            self._skips_reported_at = now
            self.report(
                f"at {now:.1f} s the cameras lag, and skip frames; read fewer or smaller ones, or use --lockstep"
            )

    def _advance(self, steps: int) -> None:
        physics, end = self.physics, self.physics.steps + steps
        while self._gates and physics.steps < end:
            event = min(gate.next_event for gate in self._gates)
            self.scene.timeline.advance(min(end - physics.steps, physics.steps_until(event)))
            for gate in self._gates:
                gate.update()
        self.scene.timeline.advance(max(end - physics.steps, 0))
        self.claim.clock.time = self.physics.time

    def has_reached(self, time: float) -> bool:
        return self.physics.steps_until(time) <= 0

    def _steps_granted(self) -> int:
        """How many steps lock-step may take now. A process counts as waiting if any of its connections does."""
        if self.paused and self.has_reached(self._stepping_to):
            return 0
        clients = self.clients
        waits = [(session.process, session.pending.until) for session in clients if session.pending]
        waiting = {process for process, _ in waits}
        if self.lockstep and any(session.drives and session.process not in waiting for session in clients):
            return 0
        ends = [until for _, until in waits]
        ends += [
            end for end in (self._stepping_to, self.bridge.until if self.bridge else 0) if not self.has_reached(end)
        ]
        if not ends:
            return 0
        longest_advance = self.bridge.longest_advance if self.bridge else _LONGEST_ADVANCE
        # At rest nothing changes before the next update, but ROS needs the messages of a rover that is awake.
        if self.scene.is_asleep if self.bridge else self.physics.resting:
            longest_advance = max(longest_advance, self.scene.housekeeping.state["due"] - self.physics.time)
        return min(self.physics.steps_until(min(ends)), math.ceil(longest_advance / self.physics.step))

    def has_frames_due(self) -> bool:
        return any(feeds.any_due(self.physics.time) for feeds in self._feeds)

    def _has_work(self) -> bool:
        return self.has_frames_due() or ((self.lockstep or self.paused) and self._steps_granted() > 0)

    def _idle_time(self) -> float:
        if not self._pacer or self.paused:
            return _IDLE_SLEEP
        return min(max(self._pacer.until(self.physics.time + self.physics.step), _SHORTEST_SLEEP), _IDLE_SLEEP)

    def _attend(self, timeout: float) -> None:
        events = self._selector.select(timeout)
        if timeout and not events:
            self._advance(0)  # lets the run write out its telemetry while time stands
        for key, _ in events:
            if key.data:
                key.data.attend()
                self.claim.clock.time = self.physics.time  # a service may take time
            else:
                self._accept_client()

    def _accept_client(self) -> None:
        with contextlib.suppress(BlockingIOError, ConnectionError):
            session = ClientSession(self, self.claim.listener.accept()[0])
            self._selector.register(session.control.socket, selectors.EVENT_READ, session)
            self._sessions.append(session)
            if len(self._sessions) > MOST_CLIENTS:
                session.disconnect(f"has {MOST_CLIENTS} clients, which is the most that it takes; close one")

    def _check_sessions(self) -> None:
        now, patience = self.physics.time, self.scenario.serve.watchdog
        for session in list(self._sessions):
            if not session.control.open:
                self._remove_session(session)
            elif self._pacer and not session.pending and now - session.heard_at > patience:
                session.heard_at = now
                session.rover.send_up(functools.partial(self._stop_silent, session), key=session)

    def _stop_silent(self, session: ClientSession) -> None:
        if session.rover.watchdog.stop(session):
            patience, now = self.scenario.serve.watchdog, self.physics.time
            text = f"made no call for {patience:g} s (serve.watchdog), so its motors were stopped at {now:.2f} s"
            session.control.send(warning=f"this client {text}")
            self.report(f"{session} {text}")

    def _remove_session(self, session: ClientSession) -> None:
        self._sessions.remove(session)
        self._selector.unregister(session.control.socket)
        session.close()
        if session.role:
            watchdog = session.rover.watchdog
            had_motors = session.rover.send_up(lambda: watchdog.stop_arms(session) | watchdog.stop(session))
            stopped = ", and its motors are stopped" if had_motors else ""
            self.report(f"{session} has left at {self.physics.time:.2f} s{stopped}")
        if self._once and session.drives and not any(other.drives for other in self._sessions):
            raise RunEnded

    def status(self, rover: ServedRover, known_shapes: int | None) -> dict[str, Any]:
        """The fields of a watcher's `ServerStatus`."""
        truth, folder = rover.entity.truth, self._run.folder
        return {
            "time": self.physics.time,
            "lockstep": self.lockstep,
            "lag": self._pacer.lag if self._pacer else 0.0,
            "clients": len(self.clients),
            "streams": {name: [one.rate, rover.traffic.rate(name)] for name, one in rover.schedules.items()},
            "pose": truth.pose,
            "velocity": truth.velocity,
            "joints": truth.joints,
            "run_dir": str(folder.path) if folder else None,
        } | ({} if known_shapes is None else {"scene": self._scene_status(rover.entity.name, known_shapes)})

    def _scene_status(self, viewer: str, known_shapes: int) -> dict[str, Any]:
        poses = self._poses.sample(viewer)
        return {
            "rovers": {name: list(pose) for name, pose in poses.rovers.items()},
            "objects": poses.objects,
            "soil": poses.soil and list(poses.soil),
            "shapes": self._poses.shapes(known_shapes),
            "clearings": None if known_shapes else self._run.scene.ground.obstacles.clearings,
        }
