"""A compiled version of `Lidar.sample` and `Scanner.sweep`, for one rover among fixed objects."""

import math
from typing import Any, NamedTuple

from grouser.dynamics.native import mj_kinematics
from grouser.gym.random_streams import normal_float32, restart, uniform_float32
from grouser.gym.readings import Motion, recall, store_bounded
from grouser.gym.rut_store import TileBuffer, holds, tile_in_slot
from grouser.sensors.scanning.clipmap import Clipmap, follow_sensor
from grouser.sensors.scanning.fans import Echoes, Pattern, aim_fans, scan_solids
from grouser.sensors.scanning.ground_rays import ScannedGround, scan_ground
from grouser.sensors.scanning.moved_soil import MovedSoil, mark_blocks, measure_page
from grouser.sensors.scanning.receiver import Receiver, Returns, receive
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel
from grouser.support.linking import load_as
from grouser.world.terrain.obstacles import Obstacles
from grouser.world.terrain.rut_window import TILE, RutWindow
from grouser.world.terrain.surface import Surface

#: When a lidar's next sweep is, and how far it has got.
TIMER = record_type(
    rate="f8",
    delay="f8",
    sequence="i8",
    due="i8",  # the count of physics steps at its trigger; −1 once the moved soil has been copied
    last_read="i8",
    is_crowded="?",  # whether a tile of the clipmap has had no room for its rocks
    scans="i8",  # counts down, so that its marks in the clipmap differ from Python's
    moves="i8",  # of the window, when the pages were last listed
    page_count="i8",
)


class Mount(NamedTuple):
    """The addresses of the rover's model and of spare data, some views of that, and the lidar's place."""

    model: int
    data: int
    qpos: Floats
    xpos: Floats
    xmat: Floats
    link: int
    X_LD: Floats
    ages: Floats  # of the poses of a sweep
    solids: Records  # OBSTACLE: the rover's parts, in their links' frames
    planes: Floats
    albedos: Floats
    fans_at_rest: Records


class Surroundings(NamedTuple):
    clipmap: Clipmap
    moved: MovedSoil
    sight: float  # of the moved soil, from the window's centre
    surface: Surface
    seeded: Obstacles  # with none that are placed or displaced
    displaced: Array
    placed: Records
    planes: Floats
    albedos: Floats  # of those placed
    soil_albedo: float
    rock_albedo: float


class Scratch(NamedTuple):
    poses: Floats
    fans: Records
    solids: Records
    echoes: Echoes
    chances: Array
    noise: Array
    returns: Returns


class Sweeper(NamedTuple):
    pattern: Pattern
    receiver: Receiver
    stream: Records  # one STREAM
    mount: Mount
    surroundings: Surroundings
    scratch: Scratch
    first_column: int  # of its ranges among the world's observations


@kernel
def copy_moved_soil(row: Array, kind: Any, timer: Record, window: RutWindow, buffer: TileBuffer) -> None:
    """Keep the ruts as they are at the trigger. `row` is of a table of Sweeper, whose type is `kind`."""
    near, count = load_as(row, kind).surroundings, len(window.touched)
    if timer.moves != buffer.state[0].moves:
        _list_pages(near.moved, near.sight, timer, window, buffer)
    for slot in range(count * count):
        if window.touched[slot // count, slot % count]:
            left, bottom = slot % count * TILE, slot // count * TILE
            page = _page_for(near.moved, timer, tile_in_slot(window, slot % count, slot // count))
            for north in range(TILE):
                for east in range(TILE):
                    near.moved.depths[page, north, east] = window.ruts[bottom + north, left + east].depth
            measure_page(near.moved, page)


@kernel
def _list_pages(moved: MovedSoil, sight: float, timer: Record, window: RutWindow, buffer: TileBuffer) -> None:
    """Begin again with the tiles that have left the window."""
    for old in moved.pages[1 : timer.page_count + 1]:
        old.is_moved = False
        moved.directory[0, old.row % moved.directory.shape[1], old.column % moved.directory.shape[1]] = 0
    timer.moves, timer.page_count, half = buffer.state[0].moves, 0, len(window.touched) // 2
    column, row = window.corner[0] // TILE + half, window.corner[1] // TILE + half
    reach = min(sight / (TILE * window.cell), moved.directory.shape[1] / 2 - 1)
    for entry in buffer.entries[: buffer.state[0].entry_count]:
        is_near = max(abs(entry.column + 0.5 - column), abs(entry.row + 0.5 - row)) < reach
        if is_near and entry.end > entry.first and not holds(window, entry.column, entry.row):
            page = _page_for(moved, timer, (entry.column, entry.row))
            for place in range(TILE * TILE):
                moved.depths[page, place // TILE, place % TILE] = 0.0
            for index in range(entry.first, entry.end):
                place = buffer.nodes[index].place
                moved.depths[page, place // TILE, place % TILE] = buffer.depths[index].depth
            measure_page(moved, page)


@kernel
def _page_for(moved: MovedSoil, timer: Record, tile: tuple[int, int]) -> int:
    column, row = tile[0] % moved.directory.shape[1], tile[1] % moved.directory.shape[1]
    if moved.directory[0, row, column] == 0:
        timer.page_count = moved.directory[0, row, column] = timer.page_count + 1
        page = moved.pages[timer.page_count]
        page.column, page.row = tile
    return int(moved.directory[0, row, column])


@kernel
def sweep(row: Array, kind: Any, timer: Record, motion: Motion, observed: Array) -> None:
    """Write the ranges of the timer's sweep into `observed`, or else set `is_crowded`."""
    lidar = load_as(row, kind)
    mount, near, (poses, fans, solids, echoes, _, _, returns) = lidar.mount, lidar.surroundings, lidar.scratch
    elevations, farthest = lidar.pattern.elevations, lidar.receiver.farthest
    for index in range(len(poses)):
        recall(motion, timer.sequence / timer.rate - mount.ages[index], mount.qpos)
        mj_kinematics(mount.model, mount.data)
        _store_pose(mount, poses[index])
    aim_fans(poses, lidar.pattern.azimuths, fans)
    for fan in range(len(fans)):
        for channel in range(len(elevations)):
            echoes.distance[fan, channel] = farthest
    in_view = solids[: _own_parts(mount, poses[len(poses) - 1], elevations, solids)]
    scan_solids(mount.fans_at_rest, elevations, in_view, mount.planes, mount.albedos, echoes)
    scan_solids(fans, elevations, near.placed, near.planes, near.albedos, echoes)
    first = 0
    while first < len(fans):
        if not follow_sensor(
            near.clipmap, near.surface, near.seeded, fans[first].origin[0], fans[first].origin[1], farthest
        ):
            timer.is_crowded = True
            return
        timer.scans -= 1
        heap, soil, rock = mark_blocks(near.moved, near.clipmap, timer.scans), near.soil_albedo, near.rock_albedo
        ground = ScannedGround(near.clipmap, near.moved, near.planes, near.displaced, timer.scans, heap, soil, rock)
        first = scan_ground(ground, fans, elevations, first, echoes)
    _draw(lidar, timer.sequence)
    receive(echoes, lidar.pattern, lidar.receiver, lidar.scratch.chances, lidar.scratch.noise, returns)
    for channel in range(len(elevations)):
        store_bounded(returns.ranges[channel], observed[lidar.first_column + channel * len(fans) :])


@kernel
def _store_pose(mount: Mount, X_WD: Floats) -> None:
    R_WL, X_LD = mount.xmat[mount.link + 1], mount.X_LD
    for i in range(3):
        for j in range(4):
            X_WD[i, j] = R_WL[3 * i] * X_LD[0, j] + R_WL[3 * i + 1] * X_LD[1, j] + R_WL[3 * i + 2] * X_LD[2, j]
        X_WD[i, 3] += mount.xpos[mount.link + 1, i]


@kernel
def _own_parts(mount: Mount, X_WD: Floats, elevations: Floats, solids: Records) -> int:
    """List the rover's parts in the lidar's frame, but for those in the blind cone under its lowest ray."""
    count, sine = 0, min(elevations[0, 1], 0.0)
    for part in mount.solids:
        solids[count] = part
        solid, R_WL, p_WL = solids[count], mount.xmat[part.owner + 1], mount.xpos[part.owner + 1]
        for i in range(3):
            solid.position[i] = solid.matrix[3 * i] = solid.matrix[3 * i + 1] = solid.matrix[3 * i + 2] = 0.0
            for k in range(3):
                R_DL = X_WD[0, i] * R_WL[k] + X_WD[1, i] * R_WL[3 + k] + X_WD[2, i] * R_WL[6 + k]
                solid.position[i] += R_DL * part.position[k] + X_WD[k, i] * (p_WL[k] - X_WD[k, 3])
                for j in range(3):
                    solid.matrix[3 * i + j] += R_DL * part.matrix[3 * k + j]
        above = solid.position[2] * math.sqrt(1 - sine**2) - math.hypot(solid.position[0], solid.position[1]) * sine
        count += above > -solid.reach
    return count


@kernel
def _draw(lidar: Sweeper, sequence: int) -> None:
    stream, scratch, met = lidar.stream[0], lidar.scratch, 0
    restart(stream, sequence)
    for fan in range(len(scratch.fans)):
        for distance in scratch.echoes.distance[fan]:
            if distance < lidar.receiver.farthest:
                scratch.chances[met], met = uniform_float32(stream), met + 1
    for index in range(min(met, len(scratch.noise))):
        scratch.noise[index] = normal_float32(stream)
