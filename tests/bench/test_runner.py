import importlib

import pytest

import grouser
from grouser.bench import runner
from grouser.cli.bench import bench

RELEASED = {"autonomy", "cameras", "console", "dynamics", "links", "perception", "shaking", "sweep", "tumbleweed"}


def test_every_benchmark_can_be_imported():
    assert all(callable(importlib.import_module(module).measure) for module in runner._modules())
    assert {"start", "endurance"} < set(runner.benchmark_names())


def test_an_installed_grouser_has_the_released_benchmarks_and_says_what_needs_a_clone(monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "is_in_a_clone", lambda: False)
    assert set(runner.benchmark_names()) > RELEASED and "start" not in runner.benchmark_names()
    with pytest.raises(grouser.InputError, match="clone"):
        bench(["cameras"], baseline=tmp_path)
