"""Objects, Tumbleweeds and other rovers meet the ruts, pits and heaps of the one ground."""

import math

import numpy as np
import pytest

from grouser.dynamics.slumping import unsettle
from grouser.world.terrain import rut_cache
from grouser.world.terrain.obstacles import ASLEEP
from grouser.world.terrain.rut_cache import RutCache
from grouser.world.terrain.rut_window import TILE, lowering_at
from grouser.world.terrain.ruts import Ruts

MOON = 1.62
NEAR, FAR = (0.0, 2.0), (40.0, -30.0)  # in the window of a rover at the origin, and where tiles have spilled
WEED = {"model": "tumbleweed", "diameter": 1.0, "mass": 2.0}


def sculpt(ruts, place, height, radius=0.8):
    """Raise a lattice by `height(east, north)` round a place, as if its rover had been there."""
    home = ruts.center
    ruts.follow(*place)
    first, last = (np.floor(np.add(place, side * radius) / ruts.tile_size).astype(int) for side in (-1, 1))
    for tile in ((c, r) for c in range(first[0], last[0] + 1) for r in range(first[1], last[1] + 1)):
        east, north = np.meshgrid(*(ruts.cell * (TILE * tile[i] + np.arange(TILE)) - place[i] for i in (0, 1)))
        nodes = ruts.tile(tile)
        nodes["depth"] -= height(east, north)
        ruts.write_tile(tile, nodes, 0.0)
    ruts.follow(*home)


def mesa(height, top, slope=0.6):
    """A cone that is cut off at the radius `top`. A negative height makes a pit."""
    return lambda east, north: (
        np.sign(height) * np.clip(abs(height) - slope * (np.hypot(east, north) - top), 0, abs(height))
    )


def let_slump(ruts, place, radius):
    columns, rows = (range(round((at - radius) / ruts.cell), round((at + radius) / ruts.cell)) for at in place)
    for column in columns:
        for row in rows:
            unsettle(ruts.window, column, row)


def is_asleep(sim, name):
    return sim.scene.physics.bodies.states[sim.scene.objects.named[name][0]]["mobility"] == ASLEEP


def track(sim, name, seconds, interval=0.02):
    """Rows of position and velocity."""
    rows = []
    for _ in range(round(seconds / interval)):
        sim.rover.sleep(interval)
        rows.append([*sim.entities[name].position, *sim.entities[name].velocity])
    return np.array(rows)


def test_kernels_read_the_one_ground_with_a_bounded_cache(scene, monkeypatch):
    monkeypatch.setattr(rut_cache, "_MOST_TILES", 20)
    ground = scene().scene.ground
    ground.ruts.append(Ruts(cell=0.011))
    cache, places = RutCache(ground.ruts), [(3.1 * n, -2.9 * n) for n in range(-6, 7)]
    for place in places:
        for ruts, height in zip(ground.ruts, (0.1, -0.04), strict=True):
            sculpt(ruts, place, mesa(height, 0.1), 0.4)
    for place in places:
        x, y = np.random.default_rng(0).uniform(-0.4, 0.4, (2, 50)) + np.c_[list(place)]
        assert -cache.lowering(x, y) == pytest.approx(ground.height(x, y), abs=1e-9)
        assert len(cache.view.pages) < 40
    ground.ruts[0].follow(*place)
    sculpt(ground.ruts[0], place, mesa(0.05, 0.2), 0.4)
    ground.ruts[0].follow(0, 0)
    assert -cache.lowering(x, y) == pytest.approx(ground.height(x, y), abs=1e-9)


@pytest.mark.parametrize("place", [NEAR, FAR])
@pytest.mark.parametrize(
    ("keys", "ground", "rise"),
    [
        ({"shape": "box", "size": 0.2}, mesa(-0.1, 0.3), -0.1),
        ({"shape": "box", "size": [0.28, 0.28, 0.2]}, mesa(0.05, 0.06), 0.05),  # the heap is between its corners
        ({"shape": "box", "size": [0.5, 0.5, 0.2]}, mesa(-0.1, 0.0), 0.0),  # it bridges the pit
        ({"shape": "box", "size": 0.2, "mass": None}, mesa(0.1, 0.3), 0.1),
        ({"shape": "cylinder", "size": [0.4, 0.2]}, mesa(0.05, 0.08), 0.05),
        ({"shape": "cylinder", "size": [0.2, 0.5], "roll_deg": 90}, mesa(0.05, 0.1), 0.05),
        ({"shape": "sphere", "size": 0.2}, mesa(0.1, 0.2), 0.1),
        # It touches a cone of slope s on a circle, and its centre is r √(1 + s²) above the tip.
        ({"shape": "sphere", "size": 0.2}, mesa(-0.15, 0.0), -0.15 + 0.1 * (math.hypot(1, 0.6) - 1)),
    ],
)
def test_an_object_is_set_down_on_moved_soil_and_rests_there(scene, place, keys, ground, rise):
    """2 mm allow for its sinkage, and for the lattice's rounding of a cone."""
    sim = scene()
    sculpt(sim.scene.ground.ruts[0], place, ground)
    sim.add_object("it", **{"mass": 0.1, "position": list(place)} | keys)
    start = sim.entities["it"].position
    assert start == pytest.approx((*place, 0.1 + rise), abs=2e-3)
    sim.rover.sleep(1.0)
    assert sim.entities["it"].position == pytest.approx(start, abs=1e-3)
    assert is_asleep(sim, "it") or not keys.get("mass", True)


@pytest.mark.parametrize(
    "keys", [{"shape": "sphere", "size": 0.16}, {"shape": "cylinder", "size": [0.16, 0.2], "roll_deg": 90}]
)
def test_a_round_thing_rolls_into_a_far_trench_and_gains_no_energy(scene, keys):
    sim = scene()
    sculpt(sim.scene.ground.ruts[0], FAR, lambda east, north: mesa(-0.12, 0.05)(east, 0 * north))
    sim.add_object("it", **keys, mass=0.2, position=[FAR[0] - 0.4, FAR[1]], velocity=[0.5, 0, 0])
    rows = track(sim, "it", 8.0, 0.05)
    assert abs(rows[-1, 0] - FAR[0]) < 0.05 and rows[-1, 2] == pytest.approx(0.08 - 0.12, abs=0.003)
    assert (MOON * (rows[:, 2] - 0.08) + 0.5 * (rows[:, 3:] ** 2).sum(axis=1)).max() < 0.5 * 0.5**2
    assert is_asleep(sim, "it")


def test_a_sleeping_box_goes_down_with_the_soil_that_slumps_from_under_it(scene):
    sim = scene()
    ruts = sim.scene.ground.ruts[0]
    sculpt(ruts, NEAR, mesa(0.25, 0.08, slope=20))
    for name in ("box", "top"):
        sim.add_object(name, shape="box", size=[0.1, 0.1, 0.03], mass=0.1, position=list(NEAR))
    sim.rover.sleep(1.0)
    assert is_asleep(sim, "box") and sim.entities["box"].position[2] == pytest.approx(0.265, abs=1e-3)
    let_slump(ruts, NEAR, 0.15)
    sim.rover.sleep(5.0)
    x, y, z = sim.entities["box"].position
    assert z < 0.17 and z - sim.scene.ground.height(x, y) == pytest.approx(0.015, abs=0.015)
    assert sim.entities["top"].position[2] < 0.2 and is_asleep(sim, "box")


@pytest.mark.parametrize("shape", ["box", "sphere"])
def test_soil_that_slumps_over_an_object_does_not_lift_it(scene, shape):
    """Not when it wakes afterwards, either. Set down anew, it lies on top."""
    sim = scene()
    ruts, beside = sim.scene.ground.ruts[0], (NEAR[0] + 0.2, NEAR[1])
    sculpt(ruts, beside, mesa(0.6, 0.09, slope=40))
    sim.add_object("it", shape=shape, size=0.1, mass=0.1, position=list(NEAR))
    sim.rover.sleep(0.5)
    start = sim.entities["it"].position
    let_slump(ruts, beside, 0.15)
    rows = track(sim, "it", 2.0, 0.1)
    heap = float(sim.scene.ground.height(*NEAR))
    sim.scene.physics.bodies.wake(np.array([True]))
    rows = np.vstack([rows, track(sim, "it", 0.5)])
    assert heap > 0.04 and abs(rows[:, :3] - start).max() < 2e-4
    sim.move_object("it", list(NEAR))
    assert sim.entities["it"].position[2] > heap + 0.03


def convoy_of(scene, **more):
    """A rover with a coarse lattice, and one with a fine one."""
    small = {"wheels": {"width": 0.06}, "mass": 60}
    sim = scene(rovers={"big": {"model": "yutu"}, "small": small | more.pop("small")} | more.pop("rovers", {}), **more)
    assert sim.scene.ground.ruts[0].cell > 2 * sim.scene.ground.ruts[1].cell
    return sim


def disagreement(sim, name):
    """The most by which a rover's window differs from the one ground, and the most that others have moved it."""
    ground, ruts = sim.scene.ground, sim.scene.rovers[name].engine.ruts
    worst = most = 0.0
    for tile in ruts.tiles_in_window():
        x, y = np.meshgrid(*(ruts.cell * (TILE * start + np.arange(TILE)) for start in tile))
        nodes = ruts.tile(tile)
        worst = max(worst, abs(nodes["depth"] + nodes["others"] + ground.height(x, y)).max())
        most = max(most, abs(nodes["others"]).max())
    return worst, most


def test_windows_of_two_cells_agree_with_the_one_ground_as_their_rovers_pass(scene):
    """Their tracks cross the edges of each other's windows, and those windows move. Single precision leaves 1 µm."""
    sim = convoy_of(scene, small={"position": [7, 1.6], "heading_deg": 180})
    for rover in sim.rovers.values():
        rover.drive(0.2)
    for seconds in (12, 8):
        sim.rover.sleep(seconds)
        for name in sim.rovers:
            worst, most = disagreement(sim, name)
            assert worst < 1e-6 and most > 1e-3


@pytest.mark.parametrize(("maker", "comer"), [("big", "small"), ("small", "big")])
def test_a_rover_that_comes_from_afar_climbs_anothers_heap_and_dips_into_its_pit(scene, maker, comer):
    sim = convoy_of(scene, small={"position": [0, 30]})
    entity, maker = sim.scene.rovers[comer], sim.scene.rovers[maker].engine.ruts
    (x, y, level), wheel = entity.truth.position, entity.engine.rover.wheels[0]
    places = [(x + ahead, y + wheel.center[1]) for ahead in (4.2, 5.4)]
    for place, height in zip(places, (0.04, -0.04), strict=True):
        sculpt(maker, place, mesa(height, 0.25, slope=0.3), 0.45)
    assert lowering_at(entity.engine.ruts.window, *places[0]) == 0
    sim.rovers[comer].drive(0.3)
    rolls = []
    while entity.truth.position[0] < 5.4:
        sim.rover.sleep(0.25)
        rolls.append(entity.truth.pose[2, 1] * np.sign(wheel.center[1]))
    assert max(rolls) > 0.008 and min(rolls) < -0.008 and abs(entity.truth.position[2] - level) < 0.03
    worst, most = disagreement(sim, comer)
    assert worst < 1e-6 and most == pytest.approx(0.04)


@pytest.mark.parametrize("place", [NEAR, FAR])
@pytest.mark.parametrize("rise", [0.1, -0.1])
def test_a_tumbleweed_lands_on_moved_soil(scene, place, rise):
    def rest(height):
        sim = scene(rovers={"cart": {}, "weed": WEED | {"position": place, "launch": {"height": 0.15}}})
        sculpt(sim.scene.ground.ruts[0], place, mesa(height, 0.6))
        sim.rover.sleep(4.0)
        return sim.entities["weed"].position[2]

    assert rest(rise) - rest(0.0) == pytest.approx(rise, abs=0.005)


def test_a_resting_tumbleweed_goes_down_with_soil_that_slumps(scene):
    sim = scene(rovers={"cart": {}, "weed": WEED | {"position": NEAR, "launch": {"height": 0.3}}})
    ruts = sim.scene.ground.ruts[0]
    sculpt(ruts, NEAR, mesa(0.25, 0.35, slope=20))
    sim.rover.sleep(6.0)
    before = sim.entities["weed"].position[2]
    let_slump(ruts, NEAR, 0.45)
    sim.rover.sleep(2.0)
    tips = np.array([contact.position for contact in sim.scene.rovers["weed"].engine.contacts])
    assert len(tips) and tips[:, 2] == pytest.approx(sim.scene.ground.height(*tips[:, :2].T), abs=0.003)
    assert sim.entities["weed"].position[2] < before - 0.02


def test_a_tumbleweed_that_meets_no_ruts_moves_exactly_as_alone(scene):
    weed = {"weed": WEED | {"launch": {"height": 0.2, "velocity": [2, 0, 0]}}}
    alone, beside = (
        scene(rovers=weed | other) for other in ({}, {"cart": {"position": [2, 2.5], "drive": {"speed": 0.3}}})
    )
    for sim in (alone, beside):
        sim.rovers["weed"].sleep(2.0)
    assert np.array_equal(alone.entities["weed"].pose, beside.entities["weed"].pose)


def test_a_restored_state_goes_on_exactly_however_the_steps_are_batched(scene):
    """Two rovers dig, a heap slumps over a box, a ball rolls through a far pit, and a Tumbleweed crosses fresh ruts."""

    def start():
        weed = WEED | {"position": [-1.2, -2.2], "launch": {"height": 0.05, "velocity": [0, 1.2, 0]}}
        objects = {
            "box": {"shape": "box", "size": 0.1, "mass": 0.1, "position": list(NEAR)},
            "ball": {"shape": "sphere", "size": 0.2, "mass": 0.2, "position": [38.5, -30], "velocity": [1.2, 0, 0]},
        }
        return convoy_of(scene, small={"position": [0.5, -2]}, rovers={"weed": weed}, objects=objects)

    sim, again = start(), start()
    ruts = sim.scene.ground.ruts[0]
    sculpt(ruts, FAR, mesa(-0.1, 0.1))
    sculpt(ruts, (0.2, 2.0), mesa(0.6, 0.09, slope=40))
    let_slump(ruts, (0.2, 2.0), 0.15)
    for name in ("big", "small"):
        sim.rovers[name].drive(0.3)
    sim.rover.sleep(1.0)
    again.restore_state(sim.save_state())
    sim.rover.sleep(4.0)
    for _ in range(32):
        again.rover.sleep(0.125)
    ours, theirs = sim.scene.physics.save(), again.scene.physics.save()
    assert not ours["rover2_planar"] and ours["bodies_beds"]["moved"].any()
    for name in ("big", "small", "weed", "box", "ball"):
        assert np.array_equal(sim.entities[name].pose, again.entities[name].pose), name
    assert np.array_equal(ours["bodies_bed_lowerings"], theirs["bodies_bed_lowerings"])
