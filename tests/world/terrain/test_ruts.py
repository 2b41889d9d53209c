import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser.world.terrain.rut_view import RutView
from grouser.world.terrain.ruts import TILE, Ruts

CELL = 0.025
NODES = st.lists(st.tuples(st.integers(-3000, 3000), st.integers(-3000, 3000)), min_size=1, max_size=12, unique=True)


def press(ruts, nodes):
    """Visit each node, as a wheel would, and lower it by as many centimetres as its place in the list."""
    for count, (column, row) in enumerate(nodes, 1):
        ruts.follow(column * CELL, row * CELL)
        nodes = ruts.tile(tile := (column // TILE, row // TILE))
        nodes["depth"][row % TILE, column % TILE] = 0.01 * count
        ruts.write_tile(tile, nodes, 10.0 * count)
    return ruts


def depths(ruts, nodes):
    return RutView([ruts]).depth(*CELL * np.transpose(nodes))


@given(NODES)
def test_ruts_outlast_the_window_and_a_save(nodes):
    ruts, expected = press(Ruts(CELL, 1.0), nodes), 0.01 * np.arange(1, len(nodes) + 1)
    restored = press(Ruts(CELL, 1.0), [(5000, 5000), (0, 5000)])
    restored.restore(ruts.save())
    for copy in (ruts, restored):
        np.testing.assert_allclose(depths(copy, nodes), expected, atol=1e-7)  # float32
        copy.follow(*CELL * np.array(nodes[0]))
        np.testing.assert_allclose(depths(copy, nodes), expected, atol=1e-7)
    assert not depths(restored, [(5000, 5000), (0, 5000)]).any()


def test_depth_is_bilinear_across_a_tile_s_edge_and_does_not_repeat_with_the_window():
    ruts = press(Ruts(CELL, 1.0), [(31, 0), (32, 0)])
    side = len(ruts.window.ruts)
    assert depths(ruts, [(31.5, 0), (31.5, 0.5), (33, 0)]) == pytest.approx([0.015, 0.0075, 0])
    ruts.follow(side * CELL, 0)
    assert not depths(ruts, [(31 + side, 0)]).any()
    assert ruts.tiles_near(0.8, 0, 1) == {(0, 0), (1, 0)}


def test_only_touched_nodes_are_stored():
    ruts = press(Ruts(CELL, 1.0), [(400 * index, 0) for index in range(100)])  # a kilometre
    assert len(ruts.save()["nodes"]) <= 100 * 32  # bytes
    assert ruts.window.ruts.size == 256 * 256  # nodes
