"""Exports a dataset to its end, or from where it was left."""

import contextlib
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

import numpy as np

from grouser import __version__
from grouser.simulation.scene import Scene
from grouser.studies.dataset.drive import checked_rig, chosen_rover
from grouser.studies.dataset.folder import DatasetFolder
from grouser.studies.dataset.layouts.base import Layout
from grouser.studies.dataset.plan import DatasetPlan
from grouser.studies.dataset.rig import Rig, mounted_devices
from grouser.studies.dataset.sequence import Sequence
from grouser.studies.dataset.worker import LAYOUTS, FramesJob, SurveyJob, Worker, work
from grouser.studies.sweep.dask_pool import DaskPool
from grouser.studies.sweep.inputs import InputBundle
from grouser.studies.sweep.pools import LocalPool, Pool, Summary
from grouser.studies.sweep.sweep import ATTEMPTS, check_workers
from grouser.support.cores import usable_cores
from grouser.support.errors import GrouserError, InputError

_MOST_FRAMES, _MOST_PIXELS = 16, 8e6  # of one job
_MOST_NOTES = 50
# Bytes, as measured on lunar ground and rounded up: for each pixel of a picture's channel, and of the truth.
_PICTURE_BYTES, _TRUTH_BYTES = 0.75, {"kitti": 4.2, "euroc": 4.2, "tum": 6.5, "coco": 6.5}
_FRAME_BYTES, _IMU_BYTES = 30e3, 330

Job = SurveyJob | FramesJob
Progress = Callable[[tuple[int, int, int]], None]  # takes the finished frames, their total, and the workers


def export_dataset(
    plan: DatasetPlan,
    out: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    on_progress: Progress = lambda _: None,
) -> dict[str, Any]:
    """Write the files that `out` does not hold yet, and sum the dataset up. One worker is this process."""
    check_workers(workers, scheduler)
    options, layout = plan.options, LAYOUTS[plan.options.format](plan.options)
    with contextlib.closing(DatasetFolder(out, plan.identity())) as folder:
        folder.check_room(_estimated_size(plan))
        count = min(workers or usable_cores(), options.frames)
        pool: Pool
        if scheduler:
            pool = DaskPool(scheduler, InputBundle(plan.inputs), work)
        else:
            pool = LocalPool(count, work) if count > 1 else _ThisProcess()
        with contextlib.closing(pool):
            dispatcher = _Dispatcher(plan, layout, folder, pool)
            dispatcher.work(on_progress)
        summary = _finish(layout, folder)
    summary["notes"] += sorted(dispatcher.warnings)
    return summary | {"format": options.format, "resumed": dispatcher.resumed, "dataset_dir": str(out.absolute())}


def _estimated_size(plan: DatasetPlan) -> float:
    """In bytes, from the first sequence's rover. Building it also finds most faults before any worker starts."""
    options, scene = plan.options, Scene(plan.scenario(0), None, None)
    rig, rover = checked_rig(scene, options), chosen_rover(scene, options)
    pictures = sum(one.width * one.height * (1 + 3 * one.color) for one in rig.cameras.values())
    lidars = [mounted_devices(rover)[name].device.settings for name in rig.lidars]
    frame = _FRAME_BYTES + _PICTURE_BYTES * pictures + _TRUTH_BYTES[options.format] * _pixels(rig)
    frame += 16 * sum(lidar.channels * lidar.samples for lidar in lidars)
    return options.frames * (frame + options.is_drive * _IMU_BYTES * rover.member.sensors.imu.rate / rig.rate)


def _pixels(rig: Rig) -> int:
    return rig.left.width * rig.left.height


class _ThisProcess:
    """A pool of one, which does each job as it is submitted."""

    def __init__(self) -> None:
        self._worker = Worker()

    def size(self) -> int:
        return 1

    def submit(self, job: Job) -> Future[Summary]:
        future: Future[Summary] = Future()
        future.set_result(self._worker.work(job))
        return future

    def result(self, future: Future[Summary]) -> Summary:
        return future.result()

    def close(self) -> None:
        self._worker = Worker()


class _Dispatcher:
    """Surveys each sequence, and then hands out its missing frames in order, so that every replay only goes forward."""

    def __init__(self, plan: DatasetPlan, layout: Layout, folder: DatasetFolder, pool: Pool) -> None:
        self._plan, self._layout, self._folder, self._pool = plan, layout, folder, pool
        self._unopened = deque(range(plan.options.sequences))
        self._ready: deque[Job] = deque()
        self._running: dict[Future[Summary], Job] = {}
        self._losses: Counter[tuple[int, int, str]] = Counter()
        self._finished, self._total, self.resumed = 0, plan.options.frames, 0
        self.warnings: set[str] = set()

    def work(self, on_progress: Progress) -> None:
        while self._unopened or self._ready or self._running:
            size = self._pool.size()
            while self._unopened and len(self._ready) + len(self._running) < size:
                self._open(self._unopened.popleft())
            on_progress((self._finished, self._total, size))
            while self._ready and len(self._running) < size:
                job = self._ready.popleft()
                self._running[self._pool.submit(job)] = job
            if not size:
                time.sleep(0.2)
            wait(self._running, timeout=1.0, return_when=FIRST_COMPLETED)
            for future in [future for future in self._running if future.done()]:
                self._collect(future)

    def _open(self, number: int) -> None:
        options, root = self._plan.options, self._layout.root(number)
        scenario = self._plan.scenario(number).to_toml()
        needed = [f"{root}sequence.json", f"{root}scenario.toml"]
        needed += self._layout.drive_paths(number).values() if options.is_drive else ()
        if all(map(self._folder.has, needed)):
            self._queue_frames(number, scenario)
        else:
            self._ready.append(SurveyJob(options, number, scenario, self._plan.values(number)))

    def _queue_frames(self, number: int, scenario: str) -> None:
        options, layout, folder = self._plan.options, self._layout, self._folder
        sequence = _read_sequence(layout, folder, number)
        missing = [
            (index, trigger)
            for index, trigger in enumerate(sequence.triggers)
            if not all(map(folder.has, layout.frame_files(number, sequence.rig, index, trigger.time)))
        ]
        self._total -= options.frames_of(number) - len(sequence.triggers)
        self._finished += len(sequence.triggers) - len(missing)
        self.resumed += len(sequence.triggers) - len(missing)
        commands = folder.read(layout.drive_paths(number)["commands"]) if options.is_drive else b""
        fair = len(missing) / (2 * max(self._pool.size(), 1))
        count = max(
            math.floor(min(_MOST_FRAMES if options.is_drive else 1, _MOST_PIXELS / _pixels(sequence.rig), fair)), 1
        )
        self._ready.extend(
            FramesJob(options, number, scenario, sequence.rig, commands, dict(missing[first : first + count]))
            for first in range(0, len(missing), count)
        )

    def _collect(self, future: Future[Summary]) -> None:
        job, result = self._running.pop(future), self._pool.result(future)
        which = f"sequence {self._layout.name(job.sequence)}: " * (job.options.sequences > 1)
        if isinstance(result, str):
            loss = job.sequence, min(job.frames) if isinstance(job, FramesJob) else -1, result
            self._losses[loss] += 1
            if self._losses[loss] >= ATTEMPTS[result]:
                raise GrouserError(
                    f"{which}a worker {result} each time that one job was tried. If memory is short, take fewer "
                    "--workers; the same command resumes"
                )
            self._ready.appendleft(job)
            return
        if result["grouser"] != __version__:
            raise GrouserError(f"a worker has Grouser {result['grouser']}; install {__version__} on every worker")
        if "error" in result:
            raise (InputError if result["is_refusal"] else GrouserError)(f"{which}{result['error']}")
        self.warnings.update(result.get("warnings", ()))
        for name, content in result["files"].items():
            self._folder.write(name, content)
        if isinstance(job, FramesJob):
            self._finished += len(job.frames)
        else:
            root = self._layout.root(job.sequence)
            self._folder.write(f"{root}scenario.toml", job.scenario.encode())
            self._folder.write(f"{root}sequence.json", result["sequence"])
            self._queue_frames(job.sequence, job.scenario)


def _read_sequence(layout: Layout, folder: DatasetFolder, number: int) -> Sequence:
    return Sequence.from_json(folder.read_json(f"{layout.root(number)}sequence.json"))


def _finish(layout: Layout, folder: DatasetFolder) -> dict[str, Any]:
    """Write the files that list the frames, and last the manifest."""
    options, frames, shortfalls, notes = layout.options, 0, [], Counter[str]()

    def sequences() -> Iterator[Sequence]:
        return (_read_sequence(layout, folder, number) for number in range(options.sequences))

    for sequence in sequences():
        poses, own = np.empty((len(sequence.triggers), 4, 4)), dict.fromkeys(sequence.notes)
        for index, trigger in enumerate(sequence.triggers):
            record = folder.read_json(layout.record_path(sequence.number, index, trigger.time))
            poses[index] = record["pose"]
            own |= dict.fromkeys(record["notes"])
        for name, content in layout.tables(sequence, poses) if len(poses) else ():
            folder.write(name, content)
        frames += len(poses)
        notes.update(list(own))
        if sequence.shortfall:
            shortfalls.append(
                f"sequence {layout.name(sequence.number)}: " * (options.sequences > 1) + sequence.shortfall
            )
    for name, content in layout.catalogue(sequences, folder.read_json):
        folder.write(name, content)
    told = [
        note if count == options.sequences else f"In {count:,} of {options.sequences:,} sequences: {note}"
        for note, count in notes.most_common(_MOST_NOTES)
    ]
    told += ["Each sequence.json has further notes"] * (len(notes) > _MOST_NOTES)
    summary = {"frames": frames, "sequences": options.sequences, "shortfalls": shortfalls, "notes": told}
    folder.mark({"finished": True} | summary)
    return summary
