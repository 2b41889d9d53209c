"""Every failure names its cause and the way back to the processor."""

import json
import os
import subprocess
import sys

import pytest
import wgpu

import grouser
from grouser.render.gpu import adapter

WAY_BACK = r'.*render\.backend = "cpu"'


@pytest.fixture
def own_device(gpu, monkeypatch):
    monkeypatch.setattr(adapter, "_opened", [])


def test_without_wgpu_a_run_stops_before_it_has_a_folder(tmp_path):
    code = "import sys; sys.modules['wgpu'] = None; from grouser.cli.app import main; main()"
    arguments = ["run", "lru-yard", "--set", "render.backend=gpu", "--out", str(tmp_path / "run")]
    result = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert result.returncode and "grouser[gpu]" in result.stderr and "render.backend=cpu" in result.stderr
    assert "Traceback" not in result.stderr and not (tmp_path / "run").exists()


def test_no_adapter(scene, own_device, monkeypatch, tmp_path):
    def find_none(**_):
        raise RuntimeError("No suitable graphics adapter found")

    monkeypatch.setattr(wgpu.gpu, "request_adapter_sync", find_none)
    with pytest.raises(grouser.GrouserError, match="no graphics adapter.*driver" + WAY_BACK):
        scene(terrain__source="flat").cameras.image("eye")
    (tmp_path / "study.toml").write_text('scenario = "lru-yard"\n[set]\nrender.backend = "gpu"')
    with pytest.raises(grouser.GrouserError, match="no graphics adapter"):
        grouser.run_sweep(tmp_path / "study.toml", tmp_path / "sweep")
    assert not (tmp_path / "sweep").exists()


def test_a_wrong_adapters_name_is_answered_with_those_that_exist(scene, gpu, own_device, monkeypatch):
    monkeypatch.setenv("WGPUPY_WGPU_ADAPTER_NAME", "no such card")
    with pytest.raises(grouser.GrouserError, match="WGPUPY_WGPU_ADAPTER_NAME.*no such card" + WAY_BACK) as caught:
        scene(terrain__source="flat").cameras.image("eye")
    assert gpu.wgpu.adapter.info["device"] in str(caught.value)


def test_a_forked_process(scene, gpu, monkeypatch):
    inherited = scene(terrain__source="flat")
    inherited.cameras.depth("eye")
    monkeypatch.setattr(gpu, "_process", os.getpid() + 1)
    for sim in (inherited, scene(terrain__source="flat")):
        with pytest.raises(grouser.GrouserError, match="forked.*spawn" + WAY_BACK):
            sim.cameras.image("eye")


@pytest.mark.parametrize(("name", "words"), [(["eye"], "takes names"), (None, "takes names"), ("eyes", "mean 'eye'")])
def test_a_request_for_what_is_no_camera(scene, name, words):
    with pytest.raises(grouser.InputError, match=words):
        scene(terrain__source="flat").cameras.request(name)


def test_a_picture_too_large_for_a_buffer_is_refused_and_smaller_ones_go_on(scene, gpu, monkeypatch):
    sim = scene(terrain__source="flat")
    before = sim.cameras.image("eye")
    monkeypatch.setattr(gpu, "largest_buffer", 100_000_000)
    with pytest.raises(grouser.GrouserError, match="too little memory.*need 1.. MB.*allows 100 MB" + WAY_BACK):
        sim.cameras.chase(width=4096, height=4096)
    assert (sim.cameras.image("eye") == before).all()


@pytest.mark.filterwarnings("ignore:Pictures are drawn")
def test_a_device_that_runs_out_of_memory_or_is_lost_is_replaced_for_the_next_simulation(
    scene, own_device, monkeypatch
):
    def refuse(**_):
        raise wgpu.GPUOutOfMemoryError("Not enough memory left.")

    monkeypatch.setattr(adapter.open_device().wgpu, "create_buffer", refuse)
    with pytest.raises(grouser.GrouserError, match="run out of memory" + WAY_BACK):
        scene(terrain__source="flat").cameras.image("eye")
    sim = scene(terrain__source="flat")
    assert sim.cameras.depth("eye").min() < 3
    sim.cameras.renderer.device.wgpu.destroy()
    with pytest.raises(grouser.GrouserError, match="was lost" + WAY_BACK):
        sim.cameras.depth("eye")


def test_a_device_that_never_answers(scene, gpu, monkeypatch):
    cameras = scene(terrain__source="flat").cameras
    monkeypatch.setattr(gpu, "failure", "")
    with monkeypatch.context() as patch, pytest.raises(grouser.GrouserError, match="without an answer" + WAY_BACK):
        request = cameras.request("eye")
        patch.setattr(gpu.batch._in_flight[-1].mapping._thread_event, "wait", lambda timeout: False)
        request()


def test_a_run_records_its_backend_and_a_software_adapter_is_named(scene, gpu, own_device, tmp_path, recwarn):
    keys = {"duration": 0.1, "report__picture": False, "terrain__source": "flat"}
    assert scene(backend="cpu", **keys).run(save=False)["render"] == {"backend": "cpu"}
    scene(**keys).run(tmp_path / "run")
    assert json.loads((tmp_path / "run/summary.json").read_text())["render"] == {"backend": "gpu", "adapter": gpu.name}
    assert grouser.load_scenario(tmp_path / "run").render.backend == "gpu"
    is_software = wgpu.gpu.request_adapter_sync(power_preference="high-performance").info["adapter_type"] == "CPU"
    assert ("software adapter" in gpu.name) == is_software == any("no GPU" in str(one.message) for one in recwarn)
