"""The lidars of an episode that the compiled loop sweeps, and the arrays that it needs for them."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from grouser.dynamics.engine import Engine
from grouser.gym.episode import Episode
from grouser.gym.random_streams import make_stream
from grouser.gym.rut_store import BufferedRuts
from grouser.gym.sweeps import TIMER, Mount, Scratch, Surroundings, Sweeper
from grouser.rovers.description import Shape
from grouser.sensors.kinds.lidar import Lidar
from grouser.sensors.mounted import MountedDevice
from grouser.sensors.scanning.clipmap import empty_clipmap
from grouser.sensors.scanning.fans import Echoes
from grouser.sensors.scanning.moved_soil import empty_moved_soil
from grouser.sensors.scanning.receiver import empty_returns
from grouser.sensors.scene_view import solids_of
from grouser.support.arrays import records


def _is_compiled(mounted: MountedDevice, episode: Episode) -> bool:
    """Whether it is a lidar whose newest sweep is always triggered within the step that observes it."""
    schedule, seconds = mounted.schedule, episode.step_seconds
    return type(mounted.device) is Lidar and (
        not schedule.delay or schedule.delay + 1 / schedule.rate <= seconds + 1e-9
    )


def lidar_columns(episode: Episode, first: int) -> dict[str, range]:
    """Where the compiled lidars' ranges are among a world's observations, by their names."""
    columns = {}
    for mounted in episode.devices:
        if _is_compiled(mounted, episode):
            settings = cast(Lidar, mounted.device).settings
            columns[mounted.info.device] = range(first, first := first + settings.channels * settings.samples)
    return columns


class Lidars:
    """The lidars that have `columns` and can still be compiled, which a reset's options may have changed."""

    def __init__(self, episode: Episode, columns: Mapping[str, range]) -> None:
        self._episode, self._columns, self._engine = episode, columns, cast(Engine, episode.agent.engine)
        self.mounted = [one for one in episode.devices if one.info.device in columns and _is_compiled(one, episode)]
        self._devices = [cast(Lidar, one.device) for one in self.mounted]
        self._streams = [f"device/{one.info.device}" for one in self.mounted]
        self._clipmaps = [one.scanner.clipmap for one in self._devices]
        #: How far from the centre of the window of ruts a ray can end.
        self.sight = max(map(self._sight, self._devices), default=0.0)
        last_read = episode.simulation.rover.last_read
        rows = [{"rate": one.schedule.rate, "delay": one.schedule.delay, "due": -1} for one in self.mounted]
        self.timers = records(TIMER, rows)
        self.timers["last_read"] = [last_read.get(stream, -1) for stream in self._streams]

    def _sight(self, lidar: Lidar) -> float:
        return lidar.settings.range[1] + 2 * self._engine.ruts.half_width

    def tell_reader(self) -> None:
        """Mark the sweeps that the loop has observed as read, so that Python's reader waits for a new one."""
        last_read = self._episode.simulation.rover.last_read
        for stream, sequence in zip(self._streams, self.timers["last_read"].tolist(), strict=True):
            last_read[stream] = max(sequence, last_read.get(stream, -1))

    def make_room(self) -> None:
        """Enlarge each clipmap that has had no room for its rocks."""
        for index in np.flatnonzero(self.timers["is_crowded"]):
            room = 4 * self._clipmaps[index].rocks.shape[1]
            self._clipmaps[index] = empty_clipmap(self._devices[index].settings.range[1], room)
        self.timers["is_crowded"] = False

    def sweepers(self, earlier: list[Sweeper]) -> list[Sweeper]:
        """Make each lidar's sweeper. It keeps the moved soil that the `earlier` one of this episode has copied."""
        sweepers, seed = [], self._episode.simulation.scenario.seed
        for index, lidar in enumerate(self._devices):
            mount, stream = self._mount(lidar), make_stream(seed, lidar.carrier.name)
            near = self._surroundings(index, earlier[index].surroundings if earlier else None)
            column = self._columns[lidar.carrier.name].start
            sweepers.append(Sweeper(lidar.pattern, lidar.receiver, stream, mount, near, _scratch(lidar, mount), column))
        return sweepers

    def _mount(self, lidar: Lidar) -> Mount:
        model, data, (solids, planes) = self._engine.model, self._engine.history.data, solids_of(self._engine.rover)
        spare = model._address, data._address, data.qpos, data.xpos, data.xmat
        place = lidar.carrier.link, lidar.carrier.X_LD, np.append(lidar.ages, 0.0)
        return Mount(*spare, *place, solids, planes, np.full(len(solids), Shape.color[0]), lidar.scanner.fans_at_rest)

    def _surroundings(self, index: int, earlier: Surroundings | None) -> Surroundings:
        lidar, ruts, objects = self._devices[index], cast(BufferedRuts, self._engine.ruts), self._engine.ground.objects
        sight, obstacles, scanner = self._sight(lidar), objects.obstacles, lidar.scanner
        moved = empty_moved_soil([ruts], sight, 1 + len(ruts.buffer.entries) + ruts.window.touched.size)
        if earlier:
            used = self.timers["page_count"][index] + 1
            moved.pages[:used], moved.depths[:used] = earlier.moved.pages[:used], earlier.moved.depths[:used]
            moved.directory[:] = earlier.moved.directory
        else:
            self.timers["moves"][index] = -1
        seeded = obstacles._replace(placed=obstacles.placed[:0], displaced=obstacles.displaced[:0])
        placed = obstacles.displaced, obstacles.placed, objects.planes(), scanner.piece_albedos()
        return Surroundings(
            self._clipmaps[index],
            moved,
            sight,
            self._engine.ground.surface,
            seeded,
            *placed,
            *map(float, scanner.albedos),
        )


def _scratch(lidar: Lidar, mount: Mount) -> Scratch:
    channels, samples = lidar.settings.channels, lidar.settings.samples
    echoes = Echoes(np.zeros((samples, channels)), *np.zeros((2, samples, channels), np.float32))
    chances, noise = np.zeros((2, channels * samples), np.float32)
    poses, fans, solids = np.zeros((len(mount.ages), 4, 4)), mount.fans_at_rest.copy(), mount.solids.copy()
    noise = noise if lidar.settings.noise else noise[:0]
    return Scratch(poses, fans, solids, echoes, chances, noise, empty_returns(channels, samples))
