"""Objects against closed forms, and the commands that change them."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grouser

MOON = 1.62
ASIDE = {"position": [0, -20], "heading_deg": 90}  # for a rover that takes no part


def box(size, position, mass=2.0, **keys):
    return {"shape": "box", "size": size, "position": position, "mass": mass} | keys


def slope(degrees):
    return {"source": "flat", "slope_deg": degrees}


@pytest.mark.parametrize(("friction", "angle"), [(0.3, math.degrees(math.atan(0.3))), (None, 35.0), (1.5, 35.0)])
@pytest.mark.parametrize("excess", [-1.0, 1.0, 6.0])
def test_a_box_slides_only_beyond_its_friction_angle(scene, friction, angle, excess):
    """It then gains g (sin θ − μ cos θ). The soil's own angle, 35°, is the most that a box can have."""
    sim = scene(
        terrain=slope(angle + excess), rover=ASIDE, objects={"box": box([0.4, 0.4, 0.1], [0, 0], friction=friction)}
    )
    start = sim.entities["box"].position
    sim.rover.sleep(4.0)
    slid, theta = math.dist(start, sim.entities["box"].position), math.radians(angle + excess)
    expected = 0.5 * MOON * (math.sin(theta) - math.tan(math.radians(angle)) * math.cos(theta)) * 4.0**2
    assert slid == (pytest.approx(expected, rel=0.05) if excess > 0 else pytest.approx(0, abs=1e-3))


@pytest.mark.parametrize(("slope_deg", "tips"), [(12, False), (16, True)])
def test_a_tall_box_tips_when_its_weight_falls_outside_its_base(scene, slope_deg, tips):
    """That is at atan(0.1 / 0.4) = 14°."""
    sim = scene(terrain=slope(slope_deg), rover=ASIDE, objects={"post": box([0.1, 0.3, 0.4], [0, 0])})
    sim.rover.sleep(6.0)
    assert (sim.entities["post"].pose[2, 2] < 0.5) == tips


@pytest.mark.parametrize(
    ("keys", "share"),
    [({"shape": "sphere", "size": 0.3}, 5 / 7), ({"shape": "cylinder", "size": [0.3, 0.4], "roll_deg": 90}, 2 / 3)],
)
def test_round_things_roll_down_hard_ground_as_their_inertia_says(scene, keys, share):
    hard = {"soil": {"base": "lunar-nominal", "kphi": 1e9}}
    sim = scene(terrain=slope(20), world=hard, rover=ASIDE, objects={"it": keys | {"mass": 0.05, "position": [0, 0]}})
    sim.rover.sleep(3.0)
    speed = np.linalg.norm(sim.entities["it"].velocity)
    assert speed == pytest.approx(
        share * MOON * math.sin(math.radians(20)) * 3.0, rel=0.06
    )  # the soil resists a little
    assert np.linalg.norm(sim.entities["it"].angular_velocity) * 0.15 == pytest.approx(speed, rel=0.02)


def test_a_ball_falls_freely_sinks_as_bekker_says_and_rolls_to_a_stop(scene):
    ball = {"shape": "sphere", "size": 0.2, "mass": 3.0, "position": [5, 0, 1.5], "velocity": [0.3, 0, 0]}
    sim = scene(objects={"ball": ball})
    sim.rover.sleep(1.0)
    assert sim.entities["ball"].position == pytest.approx([5.3, 0, 1.5 - MOON / 2], abs=0.005)  # g h t / 2 by Euler
    sim.rover.sleep(8.0)
    sinkage = math.sqrt(2 * 3.0 * MOON / (math.pi * 0.2 * (1400 / 0.2 + 820e3)))
    assert sim.entities["ball"].position[2] == pytest.approx(0.1 - sinkage, abs=2e-4)
    assert not sim.entities["ball"].velocity.any()


@pytest.mark.parametrize("roll_deg", [0, 15])
def test_a_heavy_box_sinks_by_its_pressure_over_the_modulus(scene, roll_deg):
    sim = scene(world={"planet": "earth"}, objects={"box": box(0.2, [5, 0], mass=40.0, roll_deg=roll_deg)})
    sim.rover.sleep(2.0)
    assert 0.1 - sim.entities["box"].position[2] == pytest.approx(40 * 9.81 / 0.04 / (1400 / 0.2 + 820e3), rel=0.03)


def test_a_stack_stands_and_falls_when_its_foot_is_removed(scene):
    sim = scene(
        objects={f"box{n}": box([0.4 - 0.05 * n, 0.3, 0.2], [5, 0.02 * n], heading_deg=20 * n) for n in range(4)}
    )
    sim.rover.sleep(5.0)
    assert [sim.entities[f"box{n}"].position[2] for n in range(4)] == pytest.approx([0.1, 0.3, 0.5, 0.7], abs=2e-3)
    sim.remove_object("box0")
    sim.rover.sleep(3.0)
    assert [sim.entities[f"box{n}"].position[2] for n in (1, 2, 3)] == pytest.approx([0.1, 0.3, 0.5], abs=3e-3)
    assert "box0" not in sim.entities


@pytest.mark.parametrize("model", ["rocker-bogie", "yutu", "lru"])
def test_a_payload_loads_the_wheels_with_its_weight_and_its_moment(scene, model):
    def loads(**objects):
        sim = scene(rover={"model": model}, objects=objects)
        sim.rover.sleep(3.0)
        on_ground = [one for one in sim.contacts if one.bodies[1] == "ground"]
        return (
            sim,
            sum(wheel.load for wheel in sim.truth.wheels.values()),
            sum(np.cross(one.position, one.force)[0] for one in on_ground),
        )

    (_, empty, level), (sim, laden, leaning) = loads(), loads(load=box(0.1, [-0.1, 0.05], mass=10.0))
    assert sim.entities["load"].position[2] > sim.truth.position[2]
    assert laden - empty == pytest.approx(10.0 * MOON, rel=0.01)
    assert leaning - level == pytest.approx(10.0 * MOON * 0.05, rel=0.3)  # the rover leans a little too


def test_a_payload_rides_along_and_is_no_collision(scene):
    drive = {"speed": 0.2, "turn_rate_deg": 3}
    sim = scene(
        terrain={"rocks": False, "craters": False}, drive=drive, duration=20, objects={"load": box(0.15, [-0.1, 0])}
    )
    aboard = np.linalg.inv(sim.truth.pose) @ sim.entities["load"].pose
    summary = sim.run(save=False)
    assert np.linalg.inv(sim.truth.pose) @ sim.entities["load"].pose == pytest.approx(aboard, abs=0.01)
    assert summary["collisions"] == 0 and summary["distance"] > 3
    assert summary["objects"]["load"]["final_position"] == pytest.approx(sim.entities["load"].position)


def test_a_rover_pushes_a_light_crate_and_is_held_by_a_fixed_one(scene):
    def push(mass):
        sim = scene(
            drive={"speed": 0.2, "stuck_after": 5}, duration=20, objects={"crate": box([0.4, 1.5, 0.7], [1.5, 0], mass)}
        )
        return sim, sim.run(save=False)

    (light, moved), (_, held) = push(3.0), push(None)
    assert light.entities["crate"].position[0] > 3.5 and moved["outcome"] == "completed"
    assert (
        held["outcome"] == "stuck"
        and "crate" in held["reason"]
        and held["objects"]["crate"]["final_position"][0] == 1.5
    )


@pytest.mark.parametrize("mass", [None, 900.0])
def test_a_rover_starts_on_a_lander_and_drives_down_its_ramp(scene, tmp_path, mass):
    import trimesh

    profile = [(-1.2, 0), (-1.2, 0.5), (1.2, 0.5), (3.4, 0)]
    trimesh.convex.convex_hull([(x, y, z) for x, z in profile for y in (-1, 1)]).export(tmp_path / "lander.stl")
    sim = scene(
        drive={"speed": 0.2},
        duration=28,
        objects={"lander": {"model": tmp_path / "lander.stl", "position": [0, 0], "mass": mass}},
    )
    on_deck = sim.truth.position[2]
    summary = sim.run(save=False)
    assert on_deck - summary["final_position"][2] == pytest.approx(0.5, abs=0.04)
    assert summary["final_position"][0] > 4.5 and summary["collisions"] == 0


def busy(scene):
    """A rover that carries one box and drives into a stack, while objects come and go."""
    objects = {"load": box(0.15, [-0.1, 0]), "low": box([0.3, 1.2, 0.4], [1.3, 0]), "high": box(0.2, [1.3, 0.1])}
    return scene(
        terrain={"craters": False, "rocks": {"coverage": 0.1, "max_diameter": 0.15, "loose": True}}, objects=objects
    )


def play(sim):
    sim.add_object("ball", shape="sphere", size=0.2, mass=1.0, position=[2.5, 0.1, 1.0])
    sim.rover.sleep(1.5)
    sim.move_object("high", [2.2, -0.3], heading_deg=30)
    sim.rover.sleep(2.0)
    sim.remove_object("ball")
    sim.rover.sleep(2.0)
    return np.array([entity.pose for entity in sim.entities.values()])


def test_saved_states_and_replays_are_exact_with_objects_in_contact(scene, tmp_path):
    sim = busy(scene)
    sim.rover.drive(0.25, 0.02)
    while not {"load", "low"} <= {contact.bodies[1] for contact in sim.contacts}:
        sim.rover.sleep(0.05)
        assert sim.time < 6
    sim.save_state().save(tmp_path / "state.npz")
    first, commands, late = play(sim), sim.commands, sim.save_state()
    sim.restore_state(tmp_path / "state.npz")
    assert np.array_equal(play(sim), first)
    fresh = busy(scene)
    fresh.restore_state(tmp_path / "state.npz")
    assert np.array_equal(play(fresh), first)
    replayed = busy(scene)
    replayed.replay(commands, until=sim.time)
    assert np.array_equal([entity.pose for entity in replayed.entities.values()], first)
    other = busy(scene)
    other.restore_state(late)
    for one in (sim, other):
        one.rover.sleep(2.0)
    assert np.array_equal(other.entities["low"].pose, sim.entities["low"].pose)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["box", "cylinder", "sphere"]),
            st.floats(0.08, 0.5),
            st.floats(0.1, 50),
            st.floats(-0.2, 0.2),
        ),
        min_size=2,
        max_size=5,
    )
)
def test_dropped_objects_gain_no_energy_and_stay_above_the_ground(scene, things):
    objects = {
        f"o{n}": {
            "shape": shape,
            "size": size,
            "mass": mass,
            "position": [5 + shift, shift * n / 3, 0.6 + n],
            "roll_deg": 200 * shift,
        }
        for n, (shape, size, mass, shift) in enumerate(things)
    }
    sim = scene(objects=objects)

    def energy():
        return sum(
            one["mass"] * (MOON * sim.entities[name].position[2] + 0.5 * (sim.entities[name].velocity ** 2).sum())
            for name, one in objects.items()
        )

    start = energy()
    for _ in range(12):
        sim.rover.sleep(0.5)
        assert energy() <= start
    assert all(sim.entities[name].position[2] > 0.2 * one["size"] for name, one in objects.items())


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (
            {"objects": {"a": box(0.3, [3, 0, 0.15]), "b": box(0.3, [3.1, 0, 0.2])}},
            "objects.b.position: 'b' would start inside 'a'",
        ),
        (
            {"objects": {"a": box(0.3, [3, 0, 0.15], None), "b": box(0.3, [3, 0, 0.2], None)}},
            "'b' would start inside 'a'",
        ),
        ({"objects": {"a": box(0.3, [0, 0, 0.5])}}, "'a' would start inside 'rover'"),
        ({"objects": {"a": box([0.2, 0.2, 2], [0, 0], None)}}, "'rover' starts inside 'a'"),
        ({"objects": {"a": box(0.3, [3, 0, -1])}}, "inside the ground"),
        ({"rovers": {"a": {}, "b": {"position": [0.3, 0]}}}, "rovers.b.position: 'b' starts inside 'a'"),
        ({"rovers": {"a": {}, "b": {"model": "tumbleweed"}}}, "'b' starts inside 'a'"),
        (
            {"rovers": {"scout": {}}, "objects": {"Scout": box(0.3, [3, 0])}},
            "the name 'Scout' is already that of rovers.scout",
        ),
        ({"objects": {"rover": box(0.3, [3, 0])}}, "already that of rover"),
        ({"objects": {"../a": box(0.3, [3, 0])}}, "cannot be a name"),
        ({"rovers": {f"r{n}": {} for n in range(17)}}, "the limit is 16"),
        ({"objects": {f"o{n}": {} for n in range(1001)}}, "the limit is 1,000"),
        ({"objects": {"a": {"position": [3, 0]}}}, "needs a shape and a size"),
        ({"objects": {"a": box([0.3, 0.2], [3, 0])}}, r"\[length, width, height\]"),
        ({"objects": {"a": box([0.3, 0.2, 0.1], [3, 0], shape="sphere")}}, "a sphere is round"),
        ({"rovers": {"a": {}}, "drive": {"speed": 1}}, "belongs to a .rover. table"),
    ],
)
def test_a_scene_that_cannot_be_is_refused(scene, tables, message):
    with pytest.raises(grouser.InputError, match=message):
        scene(**tables)


def test_a_refused_command_changes_nothing(scene):
    sim = scene(objects={"a": box(0.3, [3, 0])})
    for command, message in [
        (lambda: sim.add_object("A", **box(0.3, [5, 0])), "already that of"),
        (lambda: sim.add_object("b", **box(0.3, [3, 0, 0.2])), "inside 'a'"),
        (lambda: sim.move_object("a", [0, 0, 0.5]), "inside 'rover'"),
        (lambda: sim.remove_object("aa"), "did you mean 'a'"),
    ]:
        with pytest.raises(grouser.InputError, match=message):
            command()
    sim.add_object("b", **box(0.2, [3, 0]))
    sim.rover.sleep(1.0)
    assert list(sim.entities) == ["rover", "a", "b"] and len(sim.commands) == 1
    assert sim.entities["b"].position == pytest.approx([3, 0, 0.4], abs=2e-3)


def test_a_light_box_is_not_squashed_by_a_heavy_one(scene):
    objects = {"light": box(0.2, [3, 0], mass=0.05), "heavy": box(0.3, [3, 0], mass=200.0)}
    sim = scene(world={"planet": "earth"}, objects=objects)
    sim.rover.sleep(2.0)
    assert [sim.entities[name].position[2] for name in objects] == pytest.approx([0.1, 0.35], abs=0.002)
