import numpy as np
import pytest

from grouser.autonomy.localisation.graph import Edge, PoseGraph
from grouser.autonomy.localisation.poses import rotation
from grouser.rovers.solids import rigid

STRIDE = np.diag([0.02, 0.02, 0.02, 1e-3, 1e-3, 0.01]) ** 2
EXACT = 1e-8 * np.eye(6)


def chain(step, count):
    start = np.eye(4)[None]
    graph = PoseGraph([0.0], start.copy(), start.copy(), start.copy(), np.zeros((1, 6, 6)))
    for node in range(1, count + 1):
        graph.add(float(node), np.linalg.matrix_power(step, node), STRIDE)
    return graph


def test_equal_strides_share_an_error_in_length_equally():
    """Least squares with equal weights; the tolerance is the solver's."""
    graph = chain(rigid(np.eye(3), np.array([1.01, 0, 0])), 10)
    graph.close(Edge(0, 10, rigid(np.eye(3), np.array([10.0, 0, 0])), EXACT))
    assert graph.poses[:, 0, 3] == pytest.approx(np.arange(11), abs=1e-4)
    assert graph.X_WO[0, 3] == pytest.approx(-0.1, abs=1e-4)


def test_a_loop_takes_a_drift_in_heading_out_of_the_whole_ring():
    true, drifting = (
        rigid(rotation(np.array([0, 0, np.pi / 20 + drift])), np.array([1.5, 0, 0])) for drift in (0, 2e-3)
    )
    graph, truth = chain(drifting, 40), chain(true, 40).poses
    before = np.abs(graph.poses - truth)[:, :3, 3].max()
    graph.close(Edge(0, 40, np.eye(4), EXACT))
    assert np.abs(graph.poses - truth)[:, :3, 3].max() < 0.1 * before
    assert graph.poses[:, 2, 2] == pytest.approx(1)  # it stays level


def test_a_graph_without_most_of_its_nodes_closes_a_loop_as_the_whole_one_does():
    """Joining strides is exact to first order, and the ring's drift is 8 % of a radian."""
    step = rigid(rotation(np.array([0, 0, np.pi / 20 + 2e-3])), np.array([1.5, 0, 0]))
    whole, thin = chain(step, 40), chain(step, 40)
    kept = thin.keep([7, 8, 23])
    assert kept == [0, 7, 8, 23, 40]
    whole.close(Edge(0, 40, np.eye(4), EXACT))
    thin.close(Edge(0, 4, np.eye(4), EXACT))
    assert np.abs(whole.poses - whole.odometry)[23].max() > 0.3
    assert thin.poses == pytest.approx(whole.poses[kept], abs=0.03)
    assert thin.keep([]) == [0, 4] and thin.loops[0][:2] == (0, 1)
