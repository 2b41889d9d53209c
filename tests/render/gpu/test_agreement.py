"""The two renderers draw the same pictures, to 3 grey levels on average, 0.5 % of depth and 1 % of the classes."""

import numpy as np
import pytest
from PIL import Image

CLEAN = {"noise": False}
BACK = {"yaw_deg": 180, "position": [0.9, 0.3, 1.6], "pitch_deg": 30}
LAMP = {"kind": "lamp", "position": [0.3, 0.3, 0.9], "pitch_deg": 20, "level": 1}
MARKED = {"shape": "box", "size": 0.6, "position": [4.5, 0], "marker": {"dictionary": "4x4_50", "id": 3, "size": 0.4}}
PATCH = {"kind": "soil", "position": [5, 1], "diameter": 2, "soil": "clay"}
CASES = {
    "rocks and craters": ("lru-yard", {}, {}),
    "its own ruts and shadow": ("lru-yard", BACK | {"color": True}, {"rover__contact": "soft"}),
    "a Sun 3° high": ("lru-yard", {}, {"world__sun__elevation_deg": 3}),
    "the Sun's disc and glare": ("lru-yard", {"pitch_deg": 0}, {"world__sun": {"azimuth_deg": 95, "elevation_deg": 9}}),
    "the sky of Mars": ("lru-yard", {"color": True, "pitch_deg": 5}, {"world__planet": "mars"}),
    "lamps at night": ("lru-yard", {}, {"world__sun__elevation_deg": -20, "rover__devices__lamp": LAMP}),
    "a marker and a patch": (None, {"color": True}, {"objects__box": MARKED, "terrain__place": [PATCH]}),
    "other rovers and a lander": ("convoy", {"fov_deg": 100}, {"rover__position": [-7, -2]}),
    "a distorted, dusty lens": ("lru-yard", {"distortion": [-0.2, 0.03], "dust": 0.2, "vignetting": 0.3}, {}),
    "a fisheye": ("lru-yard", {"projection": "fisheye", "fov_deg": 185, "width": 171, "color": True}, {}),
    "a linear chip, out of focus": ("lru-yard", {"linear": True, "focus_distance": 0.05, "f_number": 1}, {}),
}


def assert_alike(on_cpu, on_gpu):
    pictures = [sim.cameras.image("eye").astype(int) for sim in (on_cpu, on_gpu)]
    assert pictures[0].std() > 5
    assert np.abs(pictures[0] - pictures[1]).mean() < 3
    truths = [sim.cameras.truth("eye") for sim in (on_cpu, on_gpu)]
    seen = np.isfinite(truths[0].depth)
    for depth in (truths[1].depth, on_gpu.cameras.depth("eye")):
        assert np.percentile(np.abs(depth[seen] / truths[0].depth[seen] - 1), 95, method="higher") < 0.005
        assert np.mean(np.isfinite(depth) != seen) < 0.01
    assert np.mean(truths[0].classes != truths[1].classes) < 0.01
    assert np.mean(truths[0].instances != truths[1].instances) < 0.01
    assert np.percentile(np.abs(truths[0].normals - truths[1].normals), 95) < 0.01


@pytest.mark.parametrize(("name", "eye", "keys"), CASES.values(), ids=CASES)
def test_a_drive_looks_the_same(scene, name, eye, keys):
    both = [scene(name, backend, CLEAN | eye, **keys) for backend in ("cpu", "gpu")]
    for sim in both:
        sim.rover.drive(0.4, 0.05)
        sim.rover.sleep(4.0)
    assert_alike(*both)


def test_heaps_and_pits_look_the_same(scene, pile_soil):
    both = [scene(None, backend, CLEAN | {"pitch_deg": 50}, terrain__source="flat") for backend in ("cpu", "gpu")]
    for sim in both:
        sim.cameras.image("eye")
        pile_soil(sim.scene.ground.ruts[0], lambda x, y: 0.15 * np.sin(5 * x) * np.sin(4 * y) * (x > 0.6))
        sim.rover.sleep(0.1)
    assert {5, 7} <= set(np.unique(both[1].cameras.labels("eye")))
    assert_alike(*both)


def test_an_orthoimage_looks_the_same(scene, tmp_path):
    Image.fromarray(np.random.default_rng(1).integers(40, 200, (200, 200, 3), np.uint8)).save(tmp_path / "map.png")
    terrain = {"source": "flat", "size": 40, "image": str(tmp_path / "map.png")}
    assert_alike(*(scene(None, backend, CLEAN | {"color": True}, terrain=terrain) for backend in ("cpu", "gpu")))


def test_the_noise_is_the_same_too(scene):
    """So the tests of the processor's noise hold for the GPU's."""
    eye, noise = {"exposure_time": 2e-5, "gain": 30, "color": True}, []
    for backend in ("cpu", "gpu"):
        noisy, clean = (scene(None, backend, eye | more, terrain__source="flat") for more in ({}, CLEAN))
        noise.append(np.ravel(noisy.cameras.image("eye").astype(int) - clean.cameras.image("eye")))
    assert noise[0].std() > 3 and np.corrcoef(noise)[0, 1] > 0.97
    assert noise[1].std() == pytest.approx(noise[0].std(), rel=0.02)
