"""The bundled desert trial is as hard as its page says. `.ci/desert-trial` has the example stack drive it."""

import math
import re
from pathlib import Path

import grouser
from grouser.world.geodesy import GeodeticPoint, locate

COURSE = Path(__file__).parents[2] / "examples" / "desert-trial" / "course.yaml"


def given_places(ground):
    latitudes, longitudes = (
        map(float, re.search(rf"{key}: \[(.*)\]", COURSE.read_text())[1].split(","))
        for key in ("latitudes", "longitudes")
    )
    points = [GeodeticPoint(latitude_deg=a, longitude_deg=b) for a, b in zip(latitudes, longitudes, strict=True)]
    return [locate(point, ground, "course") for point in points]


def trial(seed, **drive):
    return grouser.Simulation(grouser.load_scenario("desert-trial", {"seed": seed, "drive": drive}))


def test_the_seed_moves_the_posts_well_away_from_the_given_coordinates_and_moves_the_gnss_error():
    sims = [trial(seed, mode="external") for seed in (1, 2)]
    _, first, second, _ = given_places(sims[0].scene.ground)
    for name, given, least, most in (("post1", first, 4, 6), ("post2", second, 5, 8)):
        posts = [sim.entities[name].position[:2] for sim in sims]
        assert all(least < math.dist(post, given) < most for post in posts) and math.dist(*posts) > 1
    assert len({round(sim.rover.devices["gnss"].read().latitude_deg, 6) for sim in sims}) == 2


def test_a_driver_that_knows_the_truth_but_sees_no_rocks_fails():
    route = given_places(trial(1, mode="external").scene.ground)
    summary = trial(1, waypoints=route, speed=1.0, stuck_after=5).run(save=False)
    assert summary["collisions"] > 0 and not summary["success"]
