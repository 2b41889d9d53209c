import numpy as np
import pytest
import trimesh
from scipy.spatial import ConvexHull

from grouser.support.errors import InputError
from grouser.world.terrain.convex_decomposition import convex_pieces
from grouser.world.terrain.obstacles import MAX_VERTICES, obstacle_points


def box(size, center):
    return trimesh.creation.box(size, trimesh.transformations.translation_matrix(center))


def bounds(ground):
    points = obstacle_points(ground.obstacles, ground.obstacles_in((-50, -50, 50, 50))).reshape(-1, 3)
    return np.array([points.min(axis=0), points.max(axis=0)])


def outside(pieces, points):
    """How far each point is beyond the faces of the nearest piece; negative inside one."""
    planes = [ConvexHull(piece).equations for piece in pieces]
    return np.min([(points @ plane[:, :3].T + plane[:, 3]).max(axis=1) for plane in planes], axis=0)


def test_a_box_and_a_rock_stand_on_the_ground_at_their_size(ground_of):
    block = {"kind": "box", "position": [4, 1], "size": [2, 1, 0.3], "heading_deg": 90}
    low, high = bounds(ground_of("flat", slope_deg=45, place=[block]))
    assert [*low[:2], *high] == pytest.approx([3.5, 0, 4.5, 2, 4.3])
    assert low[2] < 3.5
    low, high = bounds(ground_of("flat", place=[{"kind": "rock", "position": [4, 1], "diameter": 1, "height": 0.2}]))
    assert [*(low + high)[:2] / 2, high[2]] == pytest.approx([4, 1, 0.2])


@pytest.mark.parametrize(
    ("name", "keys", "expected"),
    [
        ("a.obj", {}, [[3, 0.5, 4], [5, 1.5, 4.4]]),
        ("a.stl", {"units": "cm", "scale": 50, "lift": 1}, [[3.5, 0.75, 5], [4.5, 1.25, 5.2]]),
        ("a.glb", {}, [[3, 0.8, 4], [5, 1.2, 5]]),
        ("a.ply", {"anchor": "origin", "heading_deg": 90}, [[3.5, 10, 6.8], [4.5, 12, 7.2]]),
    ],
)
def test_a_mesh_is_scaled_turned_and_set_down(name, keys, expected, tmp_path, ground_of):
    box((2, 1, 0.4), (10, 0, 7)).export(tmp_path / name)
    ground = ground_of(
        "flat", slope_deg=45, place=[{"kind": "mesh", "file": tmp_path / name, "position": [4, 1], **keys}]
    )
    drawn = ground.objects[0].mesh[0]
    np.testing.assert_allclose([bounds(ground), [drawn.min(axis=0), drawn.max(axis=0)]], [expected] * 2, atol=1e-5)


def open_bowl():
    ball = trimesh.creation.icosphere(2, 0.6)
    return trimesh.Trimesh(ball.vertices, ball.faces[ball.triangles_center[:, 2] < 0])


@pytest.mark.parametrize(
    ("mesh", "free"),
    [
        (trimesh.creation.icosphere(3, 0.2), (0.3, 0, 0)),
        (
            trimesh.creation.annulus(
                0.6, 0.8, 1, transform=trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0))
            ),
            (0, 0, 0.4),
        ),
        (open_bowl(), (0, 0, -0.2)),
        (box((1, 1, 1), (-2, 0, 0)) + box((1, 1, 1), (2, 0, 0)), (0, 0, 0)),
        (trimesh.Trimesh([(0, 0, 0), (2, 0, 1), (0, 2, 0)], [(0, 1, 2)]), (0.5, 0.5, 0.4)),
    ],
    ids=["ball", "tunnel", "open bowl", "two blocks", "one triangle"],
)
def test_pieces_hold_the_surface_and_leave_hollows_free(mesh, free):
    pieces, misfit = convex_pieces(np.array(mesh.vertices), np.array(mesh.faces))
    assert max(map(len, pieces)) <= MAX_VERTICES
    assert misfit <= 0.04
    assert outside(pieces, mesh.triangles_center).max() <= 0.04
    assert outside(pieces, np.array([free]))[0] > 0.05


def test_real_rocks_that_are_not_watertight(field_data, ground_of):
    rocks = {"kind": "mesh", "file": field_data / "terrain/yard_erc2021/meshes/rocks_big.obj", "position": [0, 0]}
    placed = ground_of("flat", place=[rocks]).objects[0]
    assert outside(placed.pieces, placed.mesh[0][::10]).max() < 0.06  # vertices stand prouder than the faces' samples


def test_a_wheel_climbs_a_placed_mesh(tmp_path, simulate):
    box((3, 4, 0.06), (0, 0, 0)).export(tmp_path / "slab.stl")
    sim = simulate(
        terrain__place=[{"kind": "mesh", "file": tmp_path / "slab.stl", "position": [2.5, 0]}], rover__contact="rigid"
    )
    sim.rover.sleep(1)
    start = sim.truth.position[2]
    sim.rover.drive(speed=0.25, turn_rate=0)
    sim.rover.sleep(11)
    assert sim.truth.position[2] - start == pytest.approx(0.06, abs=0.005)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"kind": "rock"}, "needs diameter"),
        ({"kind": "rock", "diameter": -1}, "greater than 0"),
        ({"kind": "box", "size": [1, 1]}, "3 lengths"),
        ({"kind": "crater", "diameter": 1, "lift": 1}, "takes no lift"),
        ({"kind": "soil", "soil": "clay"}, "diameter .* or size"),
        ({"kind": "mesch"}, "did you mean 'mesh'"),
        ({"kind": "mesh", "file": __file__}, "not a mesh"),
    ],
)
def test_a_bad_place_names_its_fault(keys, cause, ground_of):
    with pytest.raises(InputError, match=rf"terrain\.place\[0\].*{cause}"):
        ground_of("flat", place=[{"position": [0, 0], **keys}])
