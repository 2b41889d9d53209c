"""The compiled loop of a vector environment. Each thread takes the next world that waits, until none is left."""

import math
from typing import NamedTuple

from grouser.dynamics.loop import StepData
from grouser.dynamics.metrics import DIVERGED, RUNNING
from grouser.gym.commands import Controls, apply_action
from grouser.gym.height_scan import Scan
from grouser.gym.readings import SAMPLING, read_encoders, read_imu
from grouser.support.arrays import Array, Floats, Record, Records, record_type
from grouser.support.jit import kernel, load_tuple
from grouser.support.linking import call_at, take_number
from grouser.support.undo_log import CAPACITY
from grouser.world.terrain.obstacles import Obstacles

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
    keeps_log="?",  # whether anything reads the log of moved soil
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


class World(NamedTuple):
    step_data: StepData
    obstacles: Obstacles
    controls: Controls
    scan: Scan
    coordinates: Array  # [joint, first and last index in qpos]
    rows: Floats  # room for two of the history's


class Batch(NamedTuple):
    worlds: Array  # a table of World
    jobs: Records  # JOB
    order: Array  # in which the worlds are taken
    taken: Array  # one count
    period: float
    actions: Floats
    sensed: Floats  # [world]: the IMU, the joints' positions and speeds, the pose, the twist and the way to the goal
    heights: Floats  # [world, point]
    advance: int  # the addresses of those two kernels
    scan_heights: int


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
        if job.stage == WAITING:
            apply_action(world.controls, batch.actions[index], world.step_data.drives)
            _begin(job, world.step_data, batch.period)
        if job.stage == MOVING and _move(job, world, batch.advance):
            _judge(job, world.step_data)
            if job.stage != ENDING:
                _observe(job, world, batch.sensed[index])
            if job.stage != ENDING and len(world.scan.points):
                call_at(batch.scan_heights, (world.scan, world.step_data.body.qpos, batch.heights[index]))
        if job.stage != DONE:
            return index
        index = -1


@kernel
def _begin(job: Record, step_data: StepData, period: float) -> None:
    metrics, qpos = step_data.metrics[0], step_data.body.qpos
    until = metrics.time + min(period, max(job.duration - metrics.time, 0.0))
    job.end = metrics.steps + math.ceil((until - metrics.time) / step_data.control[0].step - 1e-6)
    job.stage, job.steps_left, job.before[0], job.before[1] = MOVING, job.steps_left - 1, qpos[0], qpos[1]


@kernel
def _move(job: Record, world: World, advance: int) -> bool:
    """Returns whether the step is over. If not, the engine needs its `service`, or the route a look."""
    step_data = world.step_data
    metrics, changes = step_data.metrics[0], step_data.terrain.window.log.cursor[0]
    while metrics.steps < job.end and metrics.outcome != DIVERGED:
        stop = min(job.end, (metrics.steps // job.pause + 1) * job.pause) if job.pause else job.end
        call_at(advance, (step_data, world.obstacles, stop - metrics.steps, True, True))
        step_data.logs.cursor[0].rows_waiting = 0  # nobody reads the telemetry
        changes.count = changes.count if job.keeps_log else 0
        if step_data.control[0].left_window or changes.count > CAPACITY // 2 or metrics.steps == stop < job.end:
            return False
    return True


@kernel
def _judge(job: Record, step_data: StepData) -> None:
    metrics, x, y = step_data.metrics[0], step_data.body.qpos[0], step_data.body.qpos[1]
    east, north = job.landmark[0], job.landmark[1]
    receded = math.hypot(x - east, y - north) - math.hypot(job.before[0] - east, job.before[1] - north)
    job.reward, job.time, job.collisions = -receded if job.has_goal else receded, metrics.time, metrics.collisions
    job.distance, job.energy, job.power = metrics.distance, metrics.energy, metrics.power
    near = job.has_goal and math.hypot(x - job.goal[0], y - job.goal[1]) <= job.tolerance + 1e-9
    late = metrics.time >= job.duration - 1e-9 or job.steps_left == 0
    job.stage = ENDING if near or late or metrics.outcome != RUNNING else OBSERVED if job.is_attended else DONE


@kernel
def _observe(job: Record, world: World, sensed: Floats) -> None:
    body, first = world.step_data.body, 6 + 2 * len(world.coordinates)
    read_imu(world.step_data, job.imu, job.gravity, world.rows, sensed[:6])
    read_encoders(world.step_data, job.encoders, world.coordinates, world.rows[0], sensed[6:first])
    for axis in range(7):
        sensed[first + axis] = body.qpos[axis]
    for axis in range(6):
        sensed[first + 7 + axis] = body.qvel[axis]
    for axis in range(2):
        sensed[first + 13 + axis] = job.landmark[axis] - body.qpos[axis]
