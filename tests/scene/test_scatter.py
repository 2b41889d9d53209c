import math

import numpy as np

from grouser.simulation.object_settings import ObjectSettings

POST = {"shape": "box", "size": [0.2, 0.2, 1.0], "position": [20, 5], "scatter": [3, 6]}


def test_scattered_places_fill_their_ring_evenly():
    post = ObjectSettings(**POST)
    offsets = np.array([post.scattered(seed, "post").position for seed in range(500)]) - (20, 5)
    distances = np.hypot(*offsets.T)
    assert 3 <= distances.min() < 3.1 and 5.9 < distances.max() <= 6
    assert abs(np.median(distances) - math.sqrt((3**2 + 6**2) / 2)) < 0.2  # the circle that halves the ring's area
    assert np.abs(offsets.mean(axis=0)).max() < 0.5


def test_the_seed_and_the_name_decide_where_an_object_stands(simulate):
    first, again, other = (simulate(seed=seed, objects={"a": POST, "b": POST}) for seed in (1, 1, 2))
    first.add_object("c", **POST)
    places = [sim.entities[name].position[:2] for sim, name in [(first, "a"), (first, "b"), (first, "c"), (other, "a")]]
    assert all(3 <= math.dist(place, (20, 5)) <= 6 for place in places) and len(set(map(tuple, places))) == 4
    assert (again.entities["a"].position == first.entities["a"].position).all()
