"""Scattered points and irregular meshes. Their surface is a plane, which linear interpolation keeps exactly."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import Delaunay

from grouser.support.errors import InputError
from grouser.world.readers import points as points_module


def scatter(count=300):
    """Points on a slope, 12 x 8 m about the origin."""
    plan = np.vstack([np.random.default_rng(2).uniform(-1, 1, (count, 2)), [(-1, -1), (-1, 1), (1, -1), (1, 1)]]) * (
        6,
        4,
    )
    return np.column_stack([plan, 1 + plan @ (0.1, -0.05)])


def assert_is_the_slope(ground, tolerance=1e-3):
    assert ground.size == pytest.approx((12, 8), rel=2e-3)
    np.testing.assert_allclose(ground.height([0, 5, 0], [0, 0, 3]), [1, 1.5, 0.85], atol=tolerance)


@pytest.mark.parametrize(
    ("header", "arrange"),
    [
        ("", lambda p: p),
        ("X,Y,Z", lambda p: np.add(p, (500_000, 4_100_000, 0))),
        ("Northing (m),Easting (m),Elevation (m),Z error", lambda p: np.column_stack([p[:, [1, 0, 2]], 0 * p[:, 0]])),
        ("x [mm],y [mm],z [mm]", lambda p: 1000 * p),
        ("x_m,y_m,height_ft", lambda p: p / (1, 1, 0.3048)),
        ("x,y,z", lambda p: p[:, [0, 2, 1]] * (1, 1, -1)),
        ("lat,lon,alt", lambda p: np.column_stack([np.degrees(p[:, 1::-1] / 1737400) * (1, 2) + (60, 9), p[:, 2]])),
    ],
)
def test_a_survey_by_its_header(header, arrange, tmp_path, ground_of):
    np.savetxt(tmp_path / "survey.csv", arrange(scatter()), "%.10f", ",", header=header, comments="")
    assert_is_the_slope(ground_of(tmp_path / "survey.csv", "moon"))


def test_unnamed_columns_are_asked_for(tmp_path, ground_of):
    rows = (f"{index},{y},{x},{z},GND" for index, (x, y, z) in enumerate(scatter()))
    (tmp_path / "survey.csv").write_text("\n".join(rows))
    with pytest.raises(InputError, match=r"terrain\.columns"):
        ground_of(tmp_path / "survey.csv")
    assert_is_the_slope(ground_of(tmp_path / "survey.csv", columns=[3, 2, 4]))


def test_points_without_a_height_are_left_out(tmp_path, ground_of):
    points = scatter()
    points[:3, 2] = -9999, np.nan, -9999
    np.savetxt(tmp_path / "survey.xyz", points)
    assert_is_the_slope(ground_of(tmp_path / "survey.xyz"))


def test_a_dense_cloud_is_averaged_in_cells(tmp_path, ground_of, monkeypatch):
    monkeypatch.setattr(points_module, "_MAX_TRIANGULATED", 1000)
    np.save(tmp_path / "cloud.npy", scatter(20_000))
    assert_is_the_slope(ground_of(tmp_path / "cloud.npy", cell_size=0.2), tolerance=0.01)  # the rise over half a cell


def test_a_scan_in_millimetres_with_y_up(tmp_path, ground_of):
    points = scatter()
    trimesh.Trimesh(1000 * points[:, [0, 2, 1]] * (1, 1, -1), Delaunay(points[:, :2]).simplices).export(
        tmp_path / "a.stl"
    )
    with pytest.raises(InputError, match=r"12,000 units wide.*terrain\.units"):
        ground_of(tmp_path / "a.stl")
    ground = ground_of(tmp_path / "a.stl", units="mm")
    assert_is_the_slope(ground)
    assert "y is taken as up" in ground.notes[0]


def test_an_arena_of_solids_is_seen_from_above_with_its_parts_in_place(tmp_path, ground_of):
    scene = trimesh.Scene(trimesh.creation.box((6, 4, 0.2)))
    scene.add_geometry(
        trimesh.creation.box((1, 1, 0.4)), transform=trimesh.transformations.translation_matrix((2, 1, 0.2))
    )
    scene.export(tmp_path / "arena.glb")
    np.testing.assert_allclose(
        ground_of(tmp_path / "arena.glb").height([2, -2, 2], [1, 1, -1]), [0.4, 0.1, 0.1], atol=1e-6
    )


def test_points_on_a_line_are_refused(tmp_path, ground_of):
    np.savetxt(tmp_path / "line.xyz", np.outer(np.arange(30) ** 1.5, (1, 1, 0.01)))
    with pytest.raises(InputError, match="no area"):
        ground_of(tmp_path / "line.xyz")


@pytest.mark.parametrize("name", ["hall.xyz", "hall.ply"])
def test_a_scanned_roof_is_noticed_and_can_be_left_out(name, tmp_path, ground_of):
    floor = scatter(1500)
    part = trimesh.Trimesh(floor, Delaunay(floor[:, :2]).simplices)
    hall = part + part.copy().apply_translation((0.01, 0, 1.9))
    hall.export(tmp_path / name) if name.endswith(".ply") else np.savetxt(tmp_path / name, hall.vertices)
    assert "terrain.ceiling" in " ".join(ground_of(tmp_path / name, up="z").notes)
    assert_is_the_slope(ground_of(tmp_path / name, up="z", ceiling=2))


def test_the_keys_for_points_are_named_when_a_grid_does_not_use_them(tmp_path, hill, ground_of):
    keys = {"up": "z", "ceiling": 2, "columns": [1, 2, 3]}
    np.save(tmp_path / "grid.npy", hill)
    notes = " ".join(ground_of(tmp_path / "grid.npy", cell_size=1, **keys).notes)
    assert all(f"terrain.{key} is not used" in notes for key in keys)
    np.savetxt(tmp_path / "points.xyz", [(x, y, 0.1 * x) for x in range(5) for y in range(5)])
    assert "is not used" not in " ".join(ground_of(tmp_path / "points.xyz", **keys).notes)
