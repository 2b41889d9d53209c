"""A run that leaves a model's range says so, and one that stays within it says nothing."""

import tomllib

import pytest

import grouser
from grouser.simulation.scenario import BUNDLED

SMALL_AND_FAST = {
    "rover__mass": 2,
    "rover__motors__wheel__max_speed": 20,
    "drive__speed": 1.7,
    "terrain__slope_deg": 22,
    "world__soil": "toyoura",
    "duration": 5,
}


def notes_of(simulate, **keys):
    return " ".join(simulate(**({"drive__mode": "constant", "duration": 10} | keys)).run(save=False)["notes"])


@pytest.mark.parametrize("model", ["rocker-bogie", "yutu", "lru"])
def test_ordinary_driving_has_no_note(simulate, model):
    assert not notes_of(simulate, rover__model=model, drive__turn_rate_deg=2, terrain__slope_deg=5)


def test_wheels_sunk_past_the_axle_are_in_the_summary_and_the_report(simulate, tmp_path):
    keys = {"rover__mass": 1500, "world__planet": "earth", "world__soil": "toyoura", "report__picture": False}
    summary = simulate(drive__mode="constant", duration=10, **keys).run(tmp_path / "run")
    assert "sank past its axle" in " ".join(summary["notes"])
    assert "sank past its axle" in (tmp_path / "run" / "report.html").read_text()


def test_the_step_that_a_note_asks_for_gives_the_result_of_a_much_shorter_one(simulate):
    def run(step):
        return simulate(drive__mode="constant", physics__step=step, **SMALL_AND_FAST).run(save=False)

    (note,) = [note for note in run(0.02)["notes"] if "physics.step" in note]
    advised = run(float(note.split("physics.step = ")[1].split()[0]))
    assert not any("physics.step" in note for note in advised["notes"])
    # 3 % of the 8.5 m that the wheels are told to roll, as docs/validation/soil.md states.
    assert advised["final_position"][0] == pytest.approx(run(0.001)["final_position"][0], abs=0.25)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"drive__speed": 1.5, "rover__motors__wheel__max_speed": 20, "physics__step": 0.005}, "inertia"),
        ({"terrain__slope_deg": 34, "rover__heading_deg": 90}, "slip angles"),
        ({"world__soil": "clay"}, "cohesion"),
        ({"world__sun": {"elevation_deg": -5}}, "below the horizon"),
        ({"world__time": "1969-07-10T00:00Z", "world__latitude_deg": 0.7, "world__longitude_deg": 23.5}, "horizon"),
        ({"drive__goal": [5, 0]}, "drive.goal is not used"),
        ({"drive__mode": "external", "drive__crab_deg": 10}, "drive.crab_deg is not used"),
        ({"drive__slow_on_slopes": False}, "drive.slow_on_slopes is not used"),
        ({"world__latitude_deg": 5, "world__longitude_deg": 5}, "world.latitude_deg"),
    ],
)
def test_other_ranges_and_unused_keys_are_named(simulate, keys, words):
    assert words in notes_of(simulate, **keys)


def test_a_sun_that_sets_during_the_run_is_named(simulate):
    """On the equator at an equinox, the Sun's centre sets at about 18:07 on the Greenwich meridian."""
    site = {"world__planet": "earth", "world__soil": "dry-sand", "world__latitude_deg": 0, "world__longitude_deg": 0}
    sim = simulate(world__time="2026-03-20T18:05Z", **site)
    assert not sim.notes
    sim.rover.sleep(300)
    assert "for part of the run" in sim.notes[0]


@pytest.mark.parametrize(
    ("soil", "noted"), [(None, True), ({"cohesion": 300}, True), ("lunar-nominal", False), ("mars-m90", False)]
)
def test_lunar_soil_that_nobody_chose_is_named_on_mars_and_again_from_the_saved_scenario(soil, noted):
    scenario = grouser.load_scenario({"world.planet": "mars", "terrain.source": "flat"}, {"world.soil": soil})
    for one in (scenario, grouser.load_scenario(tomllib.loads(scenario.to_toml()))):
        assert any("lunar regolith" in note for note in grouser.Simulation(one).run(save=False)["notes"]) == noted


def test_the_template_moved_to_mars_names_its_lunar_soil():
    scenario = grouser.load_scenario(BUNDLED.parent / "template.toml", {"world.planet": "mars", "duration": 1})
    assert any("lunar regolith" in note for note in grouser.Simulation(scenario).run(save=False)["notes"])


@pytest.mark.parametrize(("step", "is_noted"), [(0.02, False), (0.05, True)])
def test_a_tumbleweed_s_step_can_be_too_long_too(simulate, step, is_noted):
    notes = simulate(rover__model="tumbleweed", physics__step=step, duration=1).run(save=False)["notes"]
    assert any("physics.step is too long" in note for note in notes) == is_noted
