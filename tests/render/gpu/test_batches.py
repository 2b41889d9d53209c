"""What goes to the device and when, and that none of it changes a picture."""

import gc
import weakref

import numpy as np
import pytest

import grouser.gym
from grouser.render.gpu import batch as batches
from grouser.render.gpu import device
from grouser.render.gpu.resident import Materials

STREAMS = ("left", "right", "color", "depth")
SMALL = {f"rover__cameras__{name}__{key}": 96 for name in STREAMS[:3] for key in ("width", "height")}


@pytest.fixture
def uploads(gpu, monkeypatch):
    """The bytes of each write to a buffer that stays on the device."""
    sizes, write = [], gpu.batch.write
    monkeypatch.setattr(gpu.batch, "write", lambda *a: (sizes.append(sum(one.nbytes for one in a[2])), write(*a)))
    return sizes


def driving(scene, **keys):
    sim = scene("lru-yard", rover__contact="soft", **SMALL, **keys)
    sim.rover.drive(0.4, 0.1)
    return sim


def test_only_changes_go_up(scene, uploads):
    sim = driving(scene, eye={"yaw_deg": 180, "pitch_deg": 40})
    sim.rover.sleep(5.0)
    sim.rover.cameras["eye"].read()
    first, uploads[:] = sum(uploads), []
    sim.cameras.image("eye", sim.time)
    uploads.clear()
    sim.cameras.image("eye", sim.time)
    assert first > 1e6 and not uploads
    sim.rover.cameras["eye"].read()
    assert 0 < sum(uploads) < 0.2 * first


def test_a_picture_after_many_changes_is_that_of_a_new_device_copy(scene):
    """The table of ruts moves with the rover, tiles give up their slots, and a restore takes the ruts back."""
    busy, idle = (driving(scene, eye={"yaw_deg": 180}) for _ in range(2))
    for step in range(6):
        state = busy.save_state()
        busy.rover.sleep(2.5)
        busy.rover.cameras["eye"].read()
        busy.cameras.view((3000 * step, 0, 60), (3000 * step + 9, 9, 56), width=16, height=16, fov_deg=120)
    busy.restore_state(state)
    idle.rover.sleep(busy.time)
    assert np.array_equal(busy.cameras.image("eye"), idle.cameras.image("eye"))


def test_a_rig_is_one_submission_and_gives_the_pictures_of_single_reads(scene, gpu):
    rig, single = driving(scene), driving(scene)
    for _ in range(3):
        before = gpu.batch.submissions
        frames = {name: rig.rover.cameras[name].read() for name in STREAMS}
    assert gpu.batch.submissions == before + 1
    single.rover.sleep(rig.time)
    for name in STREAMS[:3]:
        assert np.array_equal(frames[name].image, single.cameras.image(name, frames[name].time))
    assert np.array_equal(frames["depth"].image, single.cameras.depth("left", frames["depth"].time))


@pytest.mark.parametrize("backend", ["cpu", "gpu"])
def test_requests_keep_their_instants_while_the_run_goes_on(scene, backend):
    """There are more of them than the device keeps in flight, and they are collected in the other order."""
    early, prompt = driving(scene, backend=backend), driving(scene, backend=backend)
    requests, wanted = [], []
    for _ in range(6):
        for sim in (early, prompt):
            sim.rover.sleep(0.5)
        requests.append(early.cameras.request("depth", "left"))
        wanted.append({"depth": prompt.cameras.measured_depth(), "left": prompt.cameras.image("left")})
    for request, pictures in reversed(list(zip(requests, wanted, strict=True))):
        np.testing.assert_equal(request(), pictures)


def test_a_batch_that_outgrows_its_buffers_is_split_and_draws_the_same(scene, gpu, monkeypatch):
    wanted = driving(scene).cameras.request(*STREAMS)()
    monkeypatch.setattr(batches, "_READ_BYTES", 1)
    monkeypatch.setattr(gpu.batch, "_spare", [])
    gpu.batch._make_staging(1000)
    try:
        np.testing.assert_equal(driving(scene).cameras.request(*STREAMS)(), wanted)
    finally:
        gpu.batch._make_staging(batches._STAGED_WORDS)


def test_a_world_keeps_its_soils_textures_whatever_other_worlds_need(scene, gpu):
    cameras, textures = driving(scene).cameras, gpu.shared(Materials).soil
    cameras.image("left")
    textures.cache_clear()
    cameras.image("left")
    assert textures.cache_info().misses == 0


def test_dropped_worlds_give_back_their_buffers_before_many_more_are_made(scene, monkeypatch):
    monkeypatch.setattr(device, "_COLLECT_AFTER", 1e6)
    gc.disable()
    try:
        sim = driving(scene)
        sim.cameras.depth("left")
        tiles = weakref.ref(sim.cameras.renderer._world._tiles.buffer)
        del sim
        driving(scene).cameras.depth("left")
    finally:
        gc.enable()
    assert tiles() is None


def test_fragment_and_compute_shading_agree(scene):
    sim = driving(scene)
    computed = sim.cameras.image("color").astype(int)
    sim.cameras.image("eye")  # so that the workspace has other light in it
    sim.cameras.renderer.shades_fragments = True
    assert np.abs(sim.cameras.image("color") - computed).mean() < 0.05


def test_many_worlds_are_one_submission_and_each_sees_its_own(gpu):
    eye = {"link": "chassis", "position": [0.3, 0, 1], "pitch_deg": 20, "width": 32, "height": 32}
    options = {"overrides": {"render.backend": "gpu", "rover.cameras.eye": eye}, "cameras": ["eye"]}
    worlds, single = grouser.gym.RoverVectorEnv(3, **options), grouser.gym.RoverEnv(**options)
    worlds.reset(seed=5)
    single.reset(seed=7)
    for _ in range(2):
        before, actions = gpu.batch.submissions, np.full(worlds.action_space.shape, 0.5, np.float32)
        pictures = worlds.step(actions)[0]["camera_eye"]
        assert gpu.batch.submissions == before + 1
        assert np.array_equal(pictures[2], single.step(actions[2])[0]["camera_eye"])
    assert not np.array_equal(pictures[0], pictures[1])
