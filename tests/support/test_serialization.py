"""The checkpoint form. `tests/links/test_codec.py` has the message form."""

import json
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

from grouser.support.serialization import checkpoint_classes, decode, encode


@dataclass
class Disc:
    centre: np.ndarray
    radius: float = 1.0


class Goal(NamedTuple):
    tolerance: np.float32


CLASSES = {f"{kind.__module__}:{kind.__name__}": kind for kind in (Disc, Goal)}


def test_a_state_comes_back_with_its_types_and_apart_from_the_original():
    arrays, state = {}, {3: (Disc(np.ones(3)), Goal(np.float32(0.1)), [None, "a"])}
    saved = json.loads(json.dumps(encode(state, arrays)))
    state[3][0].centre[:] = 5
    disc, goal, rest = decode(saved, CLASSES, arrays)[3]
    assert disc.centre.tolist() == [1, 1, 1] and isinstance(goal, Goal) and rest == [None, "a"]
    assert goal.tolerance.dtype == np.float32


def test_a_read_only_array_is_shared():
    arrays, array = {}, np.ones(3)
    array.flags.writeable = False
    assert decode(encode(array, arrays), {}, arrays) is array


def test_a_checkpoint_that_lacks_a_field_is_refused():
    saved = encode(Disc(np.ones(3)), arrays := {})
    del saved["radius"]
    with pytest.raises(ValueError, match="which this Grouser does not know"):
        decode(saved, CLASSES, arrays)


@pytest.mark.parametrize("name", ["pathlib:Path", "grouser.support.settings:BaseModel", "grouser.support.errors:Gone"])
def test_only_a_packages_own_data_classes_are_built(name):
    with pytest.raises(ValueError, match="which this Grouser does not know"):
        decode({"$": name}, checkpoint_classes("grouser.support"), {})
