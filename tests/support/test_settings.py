"""The wording of what is wrong with a setting."""

import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

import grouser
from grouser.simulation.scenario import Scenario
from grouser.support.errors import unknown_name


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("drive.goal", [1, 2, 3], "drive.goal: must have at most 2 items, not [1, 2, 3]"),
        ("drive.goal", [1], "drive.goal[1]: is missing: the list [1] is too short"),
        ("drive.speed", "fast", "drive.speed: must be a number, not 'fast'"),
        ("drive.skid", "perhaps", "drive.skid: must be true or false"),
        ("seed", 1.5, "seed: must be a whole number, not 1.5"),
        ("name", 7, "name: must be text in quotes"),
        ("name", "x" * 300, "name: must have at most 200 characters"),
    ],
)
def test_a_fault_is_in_the_words_of_a_scenario_file(key, value, message):
    with pytest.raises(grouser.InputError) as error:
        grouser.load_scenario(None, {key: value})
    assert message in str(error.value)


@pytest.mark.parametrize("key", ["power", "cover", "drill", "weather", "arm", "thermal", "battery", "lidar"])
def test_another_word_is_answered_with_the_keys_and_not_with_a_guess(key):
    assert "choose from" in unknown_name("key", key, Scenario.model_fields)


@given(st.sampled_from([key for key in Scenario.model_fields if len(key) > 4]), st.data())
def test_one_wrong_letter_after_the_first_is_answered_with_the_key(key, data):
    place, letter = data.draw(st.integers(1, len(key) - 1)), data.draw(st.sampled_from(["", *string.ascii_lowercase]))
    typed = key[:place] + letter + key[place + 1 :]
    answer = unknown_name("key", typed, Scenario.model_fields)
    if key in ("rover", "rovers") and typed.startswith("rover"):  # which is as near to the one as to the other
        assert "did you mean 'rover" in answer
    else:
        assert f"did you mean {key!r}" in answer
