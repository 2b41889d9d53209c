import json

import numpy as np
import pytest

import grouser
from grouser.autonomy.knowledge import Mark
from grouser.autonomy.planning.planner import Goal
from grouser.autonomy.saving import pack, unpack


def test_a_state_comes_back_with_its_types_and_apart_from_the_original():
    arrays, state = {}, {3: (Mark("ban", np.ones(3), 0.1), Goal(np.zeros(2), np.float32(0.1)), [None, "a"])}
    packed = json.loads(json.dumps(pack(state, arrays)))
    state[3][0].disc[:] = 5
    mark, goal, rest = unpack(packed, arrays)[3]
    assert mark.disc.tolist() == [1, 1, 1] and isinstance(goal, Goal) and rest == [None, "a"]
    assert goal.tolerance.dtype == np.float32


@pytest.mark.parametrize("name", ["pathlib:Path", "grouser.autonomy.saving:BaseModel", "grouser.autonomy.pilot:Gone"])
def test_only_the_pilots_own_data_classes_are_built(name):
    with pytest.raises(grouser.InputError, match="which this Grouser lacks"):
        unpack({"class": name, "fields": {}}, {})
