import io
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pyproj
import pytest
import rasterio
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from grouser.interface.guidance import BLOCKED, FREE, UNKNOWN, Chart, HazardMap
from grouser.records.maps import COLORS, GlobalMap
from grouser.records.trajectories import Trajectory
from grouser.world.planets import PLANETS


def plane(x, y):
    return -2500 + 0.1 * x - 0.3 * y


def chart(west, south, rock):
    x, y = west + 0.25 + 0.5 * np.arange(8), south + 0.25 + 0.5 * np.arange(6)[:, None]
    heights, marks = plane(x, y), np.where((x == rock[0]) & (y == rock[1]), BLOCKED, FREE)
    heights[0, 0], marks[0, 0] = np.nan, UNKNOWN
    return Chart.of(0.0, HazardMap.of(marks, (west, south), 0.5), heights)


@pytest.fixture(scope="module")
def whole():
    return GlobalMap.of([chart(-3, 1, (-1.25, 2.25)), chart(0, 2, (2.75, 3.25))])


def test_the_geotiff_has_each_height_and_mark_at_its_place(whole):
    """Heights travel in steps of 5 mm."""
    with rasterio.open(io.BytesIO(whole.geotiff(SimpleNamespace(elevation=None)))) as file:
        for x, y, mark in ((-1.25, 2.25, BLOCKED), (2.75, 3.25, BLOCKED), (0.25, 2.25, FREE)):
            assert next(file.sample([(x, y)])) == pytest.approx([plane(x, y), mark], abs=0.003)
        height, mark = next(file.sample([(-2.75, 4.75)]))
    assert np.isnan(height) and mark == UNKNOWN


@pytest.mark.parametrize(
    ("latitude", "north_deg"), [(20.0, 0.0), (-89.0, 40.0), (-70.0, -130.0), (-89.9995, 40.0), (89.9995, -130.0)]
)
def test_a_map_of_a_real_site_lies_on_its_planet(whole, latitude, north_deg):
    site = SimpleNamespace(location_deg=(latitude, 31.0), north_deg=north_deg)
    with rasterio.open(io.BytesIO(whole.geotiff(SimpleNamespace(elevation=site, planet=PLANETS["moon"])))) as file:
        project = pyproj.Proj(file.crs.to_wkt())
    away = -100 * np.sign(latitude)  # metres north, which lead away from the nearer pole
    place = away * np.array([np.sin(np.radians(north_deg)), np.cos(np.radians(north_deg))])
    assert project(31.0, latitude) == pytest.approx((0, 0), abs=0.05)
    assert project(31.0, latitude + np.degrees(away / PLANETS["moon"].radius)) == pytest.approx(place, abs=0.05)


def test_the_ply_is_a_surface_that_faces_up_with_its_rocks_in_red(whole):
    mesh = trimesh.load(io.BytesIO(b"".join(whole.ply_parts())), "ply", process=False)
    x, y, z = mesh.vertices.T
    assert z == pytest.approx(plane(x, y), abs=0.003)
    assert (mesh.face_normals[:, 2] > 0.9).all()
    red = (mesh.visual.vertex_colors[:, :3] == COLORS[BLOCKED]).all(axis=1)
    assert mesh.vertices[red, :2].tolist() == [[-1.25, 2.25], [2.75, 3.25]]


def test_tum_lines_hold_the_pose_and_follow_revisions():
    track = [[time, time, 0, 0, np.pi / 2, 1, 2, 3, 0.3, 0, 0, 0.2, -0.1] for time in (0.0, 1.0, 2.0, 2.0)]
    estimate, truth = Trajectory.pair(track)
    rows = np.loadtxt(io.StringIO(truth.tum()))
    assert rows[:, :4].tolist() == [[time, 1, 2, 3] for time in (0, 1, 2)]
    assert Rotation.from_quat(rows[0, 4:]).as_euler("ZYX") == pytest.approx([0.3, 0.2, -0.1], abs=1e-7)
    revised = estimate.revised([(0, 0, 0, 0, 0, 0, 0), (2, 0, 0, 1, 0, 0, np.pi / 2)])
    assert revised.positions == pytest.approx(np.array([[0, 0, 0], [1, 0, 0], [0, 2, 1]]))


def test_the_memory_for_a_long_traverse_follows_the_ground_seen():
    """A 1.4 km diagonal in cells of 0.12 m: 70 million cells in its bounding box, of which 0.3 million are seen."""
    patch = np.zeros((60, 60))
    charts = [Chart.of(0.0, HazardMap.of(patch + FREE, (12.0 * k, 12.0 * k), 0.12), patch + k) for k in range(84)]
    tracemalloc.start()
    whole = GlobalMap.of(charts)
    tif, ply = whole.geotiff(SimpleNamespace(elevation=None)), b"".join(whole.ply_parts())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6  # the PLY is 16 MB, and one float for each cell of the box would be 280 MB
    assert b"element vertex 302400\n" in ply
    with rasterio.open(io.BytesIO(tif)) as file:
        assert [list(one) for one in file.sample([(1, 1), (997, 997)])] == [[0, FREE], [83, FREE]]


@given(st.lists(st.tuples(st.integers(-200, 200), st.integers(-200, 200)), min_size=1, max_size=3))
@settings(max_examples=10)
def test_the_mesh_has_no_seam_between_tiles(corners):
    """Every square of four seen cells is two triangles."""
    seen, patch = np.zeros((550, 550), bool), np.zeros((140, 150))
    for column, row in corners:
        seen[row + 200 : row + 340, column + 200 : column + 350] = True
    whole = GlobalMap.of([Chart.of(0.0, HazardMap.of(patch + FREE, corner, 1.0), patch) for corner in corners])
    mesh = trimesh.load(io.BytesIO(b"".join(whole.ply_parts())), "ply", process=False)
    diagonal = seen[:-1, :-1] & seen[1:, 1:]
    assert mesh.area == pytest.approx(((diagonal & seen[1:, :-1]).sum() + (diagonal & seen[:-1, 1:]).sum()) / 2)
    assert seen[tuple((mesh.vertices[:, 1::-1] + 200).astype(int).T)].all() and len(mesh.vertices) == seen.sum()


def test_the_desk_keeps_the_first_chart_of_a_long_drive(simulate):
    """With cells of 1 mm, a chart is kept every 0.1 m, so 40 m stand for 5 km with the pilot's own."""
    sim, patch = simulate(), np.zeros((2, 2))
    sim.rover.drive(0.25)
    for _ in range(320):
        sim.rover.operator.publish(Chart.of(sim.time, HazardMap.of(patch, (0, 0), 0.001), patch))
        sim.rover.sleep(0.5)
    assert sim.desk.charts[0].time == 0
