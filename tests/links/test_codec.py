import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import grouser
from grouser.links.codec import decode, encode, read_briefing, to_json, write_briefing

KEYS = st.text(max_size=2) | st.just("$") | st.integers()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


@given(VALUES)
def test_plain_values_come_back_as_they_were(value):
    assert repr(decode(json.loads(to_json(encode(value))))) == repr(value)


@pytest.mark.parametrize("model", ["rocker-bogie", "lru", "yutu", "tumbleweed"])
def test_a_briefing_crosses_whole(simulate, model):
    briefing = simulate(rover__model=model).rover.backend.briefing
    text = write_briefing(briefing)
    copy = read_briefing(text, "test")
    assert write_briefing(copy) == text
    assert copy.description.joints == briefing.description.joints
    assert copy.description.cameras == briefing.description.cameras
    assert np.array_equal(copy.description.links[-1].inertia, briefing.description.links[-1].inertia)


def test_fields_that_one_side_lacks_do_no_harm():
    mission = decode({"$": "Mission", "goal": {"$": "tuple", "items": [1, 2]}, "invented_later": 3})
    assert (mission.goal, mission.tolerance) == ((1, 2), 1.0)


@pytest.mark.parametrize(
    "briefing", [{"$": "Popen", "args": "true"}, {"$": "array", "dtype": "O", "shape": [1], "data": "AAAAAAAAAAA="}, 3]
)
def test_nothing_but_messages_is_built(briefing):
    with pytest.raises(grouser.InputError, match="somewhere: the rover's description cannot be read"):
        read_briefing(json.dumps({"version": 1, "briefing": briefing}), "somewhere")


def test_a_newer_version_is_named():
    with pytest.raises(grouser.InputError, match="a newer Grouser wrote it"):
        read_briefing('{"version": 99}', "somewhere")
