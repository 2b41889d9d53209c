"""The compiled loop of a vector environment. Each thread takes the next world that waits, until none is left."""

import math
from typing import NamedTuple

from grouser.dynamics.loop import StepData
from grouser.dynamics.metrics import DIVERGED, RUNNING
from grouser.gym.commands import Controls, apply_action
from grouser.gym.height_scan import Scan
from grouser.gym.readings import SAMPLING, Motion, add_errors, read_encoders, read_imu, store_bounded
from grouser.gym.rut_store import TileBuffer, has_tiles_near, move_window
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel, load_tuple
from grouser.support.linking import call_at, take_number
from grouser.support.undo_log import CAPACITY
from grouser.world.terrain.obstacles import Obstacles
from grouser.world.terrain.rut_window import TILE, RutWindow

#: A world's stage. In the last three it waits for Python: to read devices, to judge a step that may be its episode's
#: last, or to be reset.
WAITING, MOVING, DONE, OBSERVED, ENDING, ENDED = range(6)
JOB = record_type(
    stage="i8",
    end="i8",  # the count of physics steps at which this step ends
    steps_left="i8",  # of the environment, until the episode is cut off
    before=("f8", 2),  # where this step began
    landmark=("f8", 2),  # the next waypoint or the goal; or, if not `has_goal`, the start
    goal=("f8", 2),
    has_goal="?",
    tolerance="f8",
    duration="f8",
    gravity="f8",
    pause="i8",  # Python follows the route once in so many physics steps; 0 for never
    keeps_log="?",  # whether Python may read all the log of moved soil
    forgets_until="i8",  # if not, the count of physics steps up to which it is emptied
    lacks_room="?",  # whether Python has to refill the buffer of ruts, or to enlarge a lidar's clipmap
    is_attended="?",  # whether Python has a part in every step
    imu=SAMPLING,
    encoders=SAMPLING,
    reward="f8",
    # For `info`.
    time="f8",
    distance="f8",
    energy="f8",
    power="f8",
    collisions="i8",
)


class Sensors(NamedTuple):
    motion: Motion
    scan: Scan
    coordinates: Array  # [joint, first and last index in qpos]
    rows: Floats  # room for two of the history's
    streams: Records  # STREAM: of the IMU's noise and of the encoders'
    errors: Floats  # [bias and spread, the IMU's numbers and then the encoders']
    sensed: Floats  # room for the observations, but for the lidars'


class World(NamedTuple):
    step_data: StepData
    obstacles: Obstacles
    controls: Controls
    tiles: TileBuffer
    sensors: Sensors
    timers: Records  # TIMER [lidar]
    sweepers: Array  # a table of Sweeper


class Batch(NamedTuple):
    worlds: Array  # a table of World
    jobs: Records  # JOB
    order: Array  # in which the worlds are taken
    taken: Array  # one count
    period: float
    actions: Floats
    #: float32 [world, column]: the IMU, the joints' positions and speeds, the pose, the twist, the way to the goal, the
    #: height scan and each lidar's ranges.
    observed: Array
    advance: int  # the addresses of those four kernels
    scan_heights: int
    copy_moved_soil: int
    sweep: int


@kernel
def step_worlds(batch: Batch, like: World, resumed: int) -> int:
    """Go on with one world, unless that is −1, and then take others. Returns one that needs Python, or else −1."""
    index = resumed
    while True:
        if index < 0:
            place = take_number(batch.taken)
            if place >= len(batch.order):
                return -1
            index = batch.order[place]
        world, job = load_tuple(batch.worlds[index], like), batch.jobs[index]
        motion, observed = world.sensors.motion, batch.observed[index]
        if job.stage == WAITING:
            apply_action(world.controls, batch.actions[index], world.step_data.drives)
            _begin(job, motion, world.timers, batch.period)
        if job.stage == MOVING and _move(job, world, batch):
            _judge(job, motion)
            if job.stage != ENDING and _sweep(job, world.timers, world.sweepers, motion, batch.sweep, observed):
                _observe(job, world.sensors, batch.scan_heights, observed)
        if job.stage != DONE:
            return index
        index = -1


@kernel
def _begin(job: Record, motion: Motion, timers: Records, period: float) -> None:
    metrics, qpos, step = motion.metrics[0], motion.qpos, motion.control[0].step
    until = metrics.time + min(period, max(job.duration - metrics.time, 0.0))
    job.end = metrics.steps + math.ceil((until - metrics.time) / step - 1e-6)
    job.stage, job.steps_left, job.before[0], job.before[1] = MOVING, job.steps_left - 1, qpos[0], qpos[1]
    ending = metrics.epoch_time + (job.end - metrics.epoch_steps) * step
    job.forgets_until = -1 if job.keeps_log else job.end
    for timer in timers:
        timer.sequence = math.floor((ending - timer.delay + 1e-9) * timer.rate)
        due = metrics.epoch_steps + math.floor((timer.sequence / timer.rate - metrics.epoch_time + 1e-9) / step)
        timer.due = min(max(due, metrics.steps), job.end)
        # Python sweeps in an episode's last step, and needs the changes since the trigger. A short last step's trigger
        # may be in the step before.
        job.forgets_until = min(job.forgets_until, timer.due if ending + period < job.duration else -1)


@kernel(forceinline=True)
def _move(job: Record, world: World, batch: Batch) -> bool:
    """Returns whether the step is over. If not, it lacks room, the log is full, or the route needs a look."""
    step_data = world.step_data
    window, metrics = step_data.terrain.window, step_data.metrics[0]
    changes = window.log.cursor[0]
    while _keep_up_ruts(world.sensors.motion, window, world.tiles):
        if metrics.steps <= job.forgets_until:
            changes.count, world.tiles.state[0].forgotten = 0, metrics.time
        stop = min(job.end, (metrics.steps // job.pause + 1) * job.pause) if job.pause else job.end
        for index in range(len(world.timers)):
            timer = world.timers[index]
            if timer.due == metrics.steps:
                call_at(batch.copy_moved_soil, (world.sweepers[index], None, timer, window, world.tiles))
                timer.due = -1
            stop = min(stop, timer.due) if timer.due > metrics.steps else stop
        if metrics.steps >= job.end or metrics.outcome == DIVERGED:
            return True
        call_at(batch.advance, (step_data, world.obstacles, stop - metrics.steps, True, True))
        step_data.logs.cursor[0].rows_waiting = 0  # nobody reads the telemetry
        is_full = changes.count > CAPACITY // 2 and metrics.steps > job.forgets_until
        if is_full or (job.pause and metrics.steps % job.pause == 0 and metrics.steps < job.end):
            return False
    job.lacks_room = True
    return False


@kernel
def _keep_up_ruts(motion: Motion, window: RutWindow, tiles: TileBuffer) -> bool:
    """Let the window follow the rover, as the engine's `service` does. Returns False if the buffer needs Python."""
    control, x, y = motion.control[0], motion.qpos[0], motion.qpos[1]
    if motion.metrics[0].outcome == DIVERGED:
        return True
    if not has_tiles_near(tiles, x, y):
        return False
    size = TILE * window.cell
    if control.left_window and move_window(window, tiles, (round(x / size), round(y / size))):
        control.window_center[0], control.window_center[1] = round(x / size) * size, round(y / size) * size
        control.left_window = False
    return not control.left_window


@kernel
def _judge(job: Record, motion: Motion) -> None:
    metrics, x, y = motion.metrics[0], motion.qpos[0], motion.qpos[1]
    east, north = job.landmark[0], job.landmark[1]
    receded = math.hypot(x - east, y - north) - math.hypot(job.before[0] - east, job.before[1] - north)
    job.reward, job.time, job.collisions = -receded if job.has_goal else receded, metrics.time, metrics.collisions
    job.distance, job.energy, job.power = metrics.distance, metrics.energy, metrics.power
    near = job.has_goal and math.hypot(x - job.goal[0], y - job.goal[1]) <= job.tolerance + 1e-9
    late = metrics.time >= job.duration - 1e-9 or job.steps_left == 0
    job.stage = ENDING if near or late or metrics.outcome != RUNNING else OBSERVED if job.is_attended else DONE


@kernel
def _sweep(job: Record, timers: Records, sweepers: Array, motion: Motion, sweep: int, observed: Array) -> bool:
    """If a lidar lacks room it returns False. The world is then still moving, and comes here again."""
    for index in range(len(timers)):
        call_at(sweep, (sweepers[index], None, timers[index], motion, observed))
        if timers[index].is_crowded:
            job.stage, job.lacks_room = MOVING, True
            return False
    for timer in timers:
        timer.last_read = timer.sequence
    return True


@kernel
def _observe(job: Record, sensors: Sensors, scan_heights: int, observed: Array) -> None:
    motion, sensed, bias, spread = sensors.motion, sensors.sensed, sensors.errors[0], sensors.errors[1]
    first = len(bias)
    read_imu(motion, job.imu, job.gravity, sensors.rows, sensed[:6])
    add_errors(job.imu, sensors.streams[0], bias[:6], spread[:6], sensed[:6])
    read_encoders(motion, job.encoders, sensors.coordinates, sensors.rows[0], sensed[6:first])
    add_errors(job.encoders, sensors.streams[1], bias[6:], spread[6:], sensed[6:first])
    for axis in range(7):
        sensed[first + axis] = motion.qpos[axis]
    for axis in range(6):
        sensed[first + 7 + axis] = motion.qvel[axis]
    for axis in range(2):
        sensed[first + 13 + axis] = job.landmark[axis] - motion.qpos[axis]
    if len(sensors.scan.points):
        call_at(scan_heights, (sensors.scan, motion.qpos, sensed[first + 15 :]))
    store_bounded(sensed, observed)
