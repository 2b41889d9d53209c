"""Sweeps on a cluster whose workers pause and retire. The workers are threads of this process."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from grouser import GrouserError, run_sweep

distributed = pytest.importorskip("distributed")

CONTROLLER = """
import time
from pathlib import Path
from distributed import get_worker

def drive(rover):
    run, folder = round(rover.start_pose[0, 3]), Path({folder!r})
    with (folder / "diary").open("a") as diary:
        print(run, get_worker().address, file=diary)
    while (folder / f"hold-{{run}}").exists():
        time.sleep(0.05)
"""
STUDY = """
[set]
duration = 0.1
terrain.source = "flat"
drive.controller = "mine.py:drive"
[grid]
rover.position = [[0, 0], [1, 0], [2, 0]]
"""


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Cluster:
    def __init__(self, local, client, folder, background):
        self.local, self.client, self.folder, self.background = local, client, folder, background
        self.turns, self.ending = 0, False

    def add_worker(self):
        known = set(self.client.nthreads())
        self.local.scale(len(self.local.worker_spec) + 1)
        (address,) = wait_for(lambda: set(self.client.nthreads()) - known)
        wait_for(lambda: self.local.scheduler.workers[address].status.name == "running")
        return address

    def set_status(self, address, name):
        """As the worker's memory monitor does."""
        status = distributed.Status[name]
        self.client.run(lambda dask_worker: setattr(dask_worker, "status", status), workers=[address])
        wait_for(lambda: self.local.scheduler.workers[address].status == status)

    def occupy(self, address):
        """Gives the worker's one thread a task of another user, which lasts until the test ends."""
        (held := self.folder / "hold-other").touch()
        task = self.client.submit(lambda: wait_for(lambda: not held.exists()), workers=[address], pure=False)
        wait_for(lambda: self.client.call_stack())
        return task

    def start_sweep(self):
        def count(_):
            self.turns += 1
            if self.ending:
                raise KeyboardInterrupt

        study, address = self.folder / "study.toml", self.local.scheduler_address
        return self.background.submit(run_sweep, study, self.folder / "out", scheduler=address, on_progress=count)

    def let_the_sweep_turn(self):
        turns = self.turns
        wait_for(lambda: self.turns > turns + 3)

    def starts(self):
        lines = (self.folder / "diary").read_text().splitlines()
        return [SimpleNamespace(run=int(run), worker=worker) for run, worker in map(str.split, lines)]


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "mine.py").write_text(CONTROLLER.format(folder=str(tmp_path)))
    (tmp_path / "study.toml").write_text(STUDY)
    (tmp_path / "diary").touch()
    settings = {"n_workers": 0, "threads_per_worker": 1, "memory_limit": 0, "processes": False, "protocol": "tcp"}
    settings |= {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(scheduler_kwargs=scheduler, **settings) as local,
        distributed.Client(local, set_as_default=False) as client,
        ThreadPoolExecutor(1) as background,
    ):
        yield (cluster := Cluster(local, client, tmp_path, background))
        cluster.ending = True
        for held in tmp_path.glob("hold-*"):
            held.unlink()


def test_a_paused_worker_is_given_no_run(cluster):
    paused, running = cluster.add_worker(), cluster.add_worker()
    cluster.set_status(paused, "paused")
    assert cluster.start_sweep().result(300)["outcomes"] == {"completed": 3}
    assert [start.worker for start in cluster.starts()] == [running] * 3


def test_what_waits_on_a_worker_that_pauses_goes_to_another_and_is_no_death(cluster):
    """The first run and the input files both queue behind another user's task."""
    first = cluster.add_worker()
    other = cluster.occupy(first)
    sweep = cluster.start_sweep()
    for _ in range(3):
        cluster.set_status(first, "running")
        cluster.let_the_sweep_turn()
        cluster.set_status(first, "paused")
        cluster.let_the_sweep_turn()
    cluster.add_worker()
    assert sweep.result(300)["outcomes"] == {"completed": 3}
    assert not other.done()


def test_a_worker_that_pauses_finishes_its_run_while_another_does_the_rest(cluster):
    first = cluster.add_worker()
    (cluster.folder / "hold-0").touch()
    sweep = cluster.start_sweep()
    wait_for(cluster.starts)
    cluster.set_status(first, "paused")
    cluster.let_the_sweep_turn()
    second = cluster.add_worker()
    wait_for(lambda: len(cluster.starts()) == 3)
    (cluster.folder / "hold-0").unlink()
    assert sweep.result(300)["outcomes"] == {"completed": 3}
    assert [(start.run, start.worker) for start in cluster.starts()] == [(0, first), (1, second), (2, second)]


def test_a_run_whose_workers_are_retired_has_not_crashed(cluster):
    (cluster.folder / "hold-0").touch()
    worker = cluster.add_worker()
    sweep = cluster.start_sweep()
    for _ in range(3):
        wait_for(lambda worker=worker: any(one.worker == worker and one.run == 0 for one in cluster.starts()))
        retiring, worker = worker, cluster.add_worker()  # Dask retires none that alone holds the inputs
        assert cluster.client.retire_workers([retiring], close_workers=False)
    (cluster.folder / "hold-0").unlink()
    assert sweep.result(300)["outcomes"] == {"completed": 3}


def test_when_every_worker_stays_paused_the_sweep_says_why_and_can_be_resumed(cluster, monkeypatch):
    cluster.set_status(worker := cluster.add_worker(), "paused")
    with monkeypatch.context() as patch:
        patch.setattr("grouser.studies.sweep.dask_pool._LONGEST_PAUSE", 1.0)
        with pytest.raises(GrouserError, match=r"every worker has been paused .* --memory-limit"):
            cluster.start_sweep().result(300)
    sweep = cluster.start_sweep()
    cluster.let_the_sweep_turn()
    cluster.set_status(worker, "running")
    assert sweep.result(300)["outcomes"] == {"completed": 3}
