import pytest

import grouser


@pytest.mark.parametrize("order", [1, -1])
def test_a_soil_s_name_and_a_figure_of_it_both_count_in_either_order(order):
    keys = [("world.soil", "clay"), ("World.Soil.cohesion", 300)]
    soil = grouser.load_scenario(None, dict(keys[::order])).world.soil
    clay = grouser.load_scenario(None, {"world.soil": "clay"}).world.soil
    assert (soil.cohesion, soil.kphi) == (300, clay.kphi)


def test_a_key_does_not_replace_a_value_that_is_no_table():
    with pytest.raises(grouser.InputError, match=r"rover\.position.*would replace 'yutu'"):
        grouser.load_scenario({"rover": "yutu"}, {"rover.position": [1, 2]})
