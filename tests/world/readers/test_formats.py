"""One asymmetric grid, written in every format, is one surface; a damaged copy of any of them is refused."""

import socket

import numpy as np
import pytest
import trimesh
from PIL import Image

from grouser.support.errors import InputError

CELL = 2.0
MOON = "+proj=eqc +R=1737400"
PLACED = {"transform": (CELL, 0, 100, 0, -CELL, 300), "crs": MOON}
LEVELS = {"cell_size": CELL, "height_scale": 0.01}
Y_UP = [[1, 0, 0], [0, 0, -1], [0, 1, 0]]


def points_of(hill):
    y, x = CELL * np.mgrid[len(hill) - 1 : -1 : -1, 0 : hill.shape[1]]
    return np.column_stack([x.ravel(), y.ravel(), hill.ravel()])


def mesh_of(hill, turn=None):
    index = np.arange(hill.size).reshape(hill.shape)
    a, b, c, d = (corner.ravel() for corner in (index[1:, :-1], index[1:, 1:], index[:-1, 1:], index[:-1, :-1]))
    return trimesh.Trimesh(points_of(hill) @ (turn or np.eye(3)), np.hstack([[a, b, c], [a, c, d]]).T, process=False)


def pds3_label(hill, pointer):
    return (
        f"PDS_VERSION_ID = PDS3\nRECORD_TYPE = FIXED_LENGTH\nRECORD_BYTES = 1024\n^IMAGE = {pointer}\n"
        f"TARGET_NAME = MOON\nOBJECT = IMAGE\n LINES = {len(hill)}\n LINE_SAMPLES = {hill.shape[1]}\n"
        " SAMPLE_TYPE = MSB_INTEGER\n SAMPLE_BITS = 16\n SCALING_FACTOR = 0.01\n UNIT = METER\nEND_OBJECT = IMAGE\n"
        'OBJECT = IMAGE_MAP_PROJECTION\n MAP_PROJECTION_TYPE = "EQUIRECTANGULAR"\n A_AXIS_RADIUS = 1737.4 <KM>\n'
        f" C_AXIS_RADIUS = 1737.4 <KM>\n MAP_SCALE = {CELL} <METERS/PIXEL>\n LINE_PROJECTION_OFFSET = 5\n"
        " SAMPLE_PROJECTION_OFFSET = 5\nEND_OBJECT = IMAGE_MAP_PROJECTION\nEND\n"
    ).encode()


@pytest.fixture
def written(tmp_path, raster, hill):
    """Writes the hill under a name, which chooses the format. Returns the keys that it needs."""
    centimetres = np.round(100 * hill)
    esri = f"ncols 17\nnrows 12\nxllcorner 5\nyllcorner 7\ncellsize {CELL}\nNODATA_value -9999"

    def pds3(path):
        pixels = centimetres.astype(">i2").tobytes()
        if path.name == "attached.img":
            path.write_bytes(pds3_label(hill, 2).ljust(1024) + pixels)
        else:
            path.with_suffix(".img").write_bytes(pixels)
            path.with_suffix(".lbl").write_bytes(pds3_label(hill, f'"{path.stem.upper()}.IMG"'))

    writers = {
        "float.tif": lambda path: raster(hill.astype("f4"), path.name, **PLACED),
        "scaled.tif": lambda path: raster((centimetres - 500).astype("i2"), path.name, scale=0.01, offset=5, **PLACED),
        "south-up.tif": lambda path: raster(hill[::-1], path.name, (CELL, 0, 100, 0, CELL, 300)),
        "east-first.tif": lambda path: raster(hill[:, ::-1], path.name, (-CELL, 0, 100, 0, -CELL, 300)),
        "feet.tif": lambda path: raster(hill / 0.3048, path.name, unit="foot", **PLACED),
        "pds4.xml": lambda path: raster(hill, path.name, driver="PDS4", **PLACED),
        "isis.cub": lambda path: raster(hill.astype("f4"), path.name, driver="ISIS3", **PLACED),
        "attached.img": pds3,
        "detached.lbl": pds3,
        "detached.img": pds3,
        "esri.asc": lambda path: np.savetxt(path, hill, "%.2f", header=esri, comments=""),
        "16-bit.png": lambda path: Image.fromarray(centimetres.astype("u2")).save(path),
        "array.npy": lambda path: np.save(path, hill),
        "fortran.npy": lambda path: np.save(path, np.asfortranarray(hill.astype(">f4"))),
        "points.npy": lambda path: np.save(path, points_of(hill)),
        "grid.csv": lambda path: np.savetxt(path, hill, "%.2f", ","),
        "points.xyz": lambda path: np.savetxt(path, np.random.default_rng(0).permutation(points_of(hill)), "%.2f"),
        "cloud.ply": lambda path: trimesh.PointCloud(points_of(hill)).export(path),
        "text.ply": lambda path: mesh_of(hill).export(path, encoding="ascii"),
        "text.stl": lambda path: mesh_of(hill).export(path, "stl_ascii"),
        "y-up.glb": lambda path: mesh_of(hill, Y_UP).export(path),
        "y-up.obj": lambda path: mesh_of(hill, Y_UP).export(path),
    }

    def write(name):
        writers.get(name, mesh_of(hill).export)(tmp_path / name)
        bare = name in ("array.npy", "fortran.npy", "grid.csv")
        return LEVELS if name.endswith(".png") else {"cell_size": CELL} if bare else {}

    return write


NAMES = """float.tif scaled.tif south-up.tif east-first.tif feet.tif pds4.xml isis.cub attached.img detached.lbl
detached.img esri.asc 16-bit.png array.npy fortran.npy points.npy grid.csv points.xyz cloud.ply text.ply text.stl
y-up.glb y-up.obj mesh.obj mesh.stl mesh.ply mesh.glb""".split()  # noqa: SIM905


@pytest.mark.parametrize("name", NAMES)
def test_every_format_gives_the_same_surface_north_up(name, written, tmp_path, hill, ground_of):
    keys = written(name)
    ground = ground_of(tmp_path / name, **keys)
    x, y, z = points_of(hill).T
    assert ground.size == pytest.approx((34, 24))
    np.testing.assert_allclose(ground.height(x - 16, y - 11), z, atol=1e-5)  # float32


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("points.xyz", "grid.csv")])
@pytest.mark.parametrize("share", [0.0, 0.02, 0.7])
def test_a_file_cut_short_is_refused(name, share, written, tmp_path, ground_of):
    """Bare text is left out: cut at the end of a line, it is a smaller whole file."""
    keys, path = written(name), tmp_path / name
    content = path.read_bytes()[: int(share * path.stat().st_size)]
    path.write_bytes(content[: content.rfind(b" ")] if name.endswith(".obj") else content)
    with pytest.raises(InputError, match=rf"{path.stem}.*(cut short|empty|damaged)"):
        ground_of(path, **keys)


@pytest.mark.parametrize(("name", "data"), [("pds4.xml", "pds4.img"), ("detached.lbl", "detached.img")])
def test_a_label_needs_all_of_its_data_even_outside_the_site(name, data, written, tmp_path, ground_of):
    written(name)
    (tmp_path / data).write_bytes((tmp_path / data).read_bytes()[:-20])
    with pytest.raises(InputError, match="cut short"):
        ground_of(tmp_path / name, center=[0, 8], size=4)
    (tmp_path / data).unlink()
    with pytest.raises(InputError, match="not beside it"):
        ground_of(tmp_path / name)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "LA", "P"])
def test_eight_bit_pictures_in_any_grey_mode(mode, tmp_path, hill, ground_of):
    levels = np.round(hill * 40).astype("u1")
    Image.fromarray(levels).convert(mode).save(tmp_path / "map.png")
    with pytest.raises(InputError, match=r"terrain\.cell_size.*terrain\.height_scale"):
        ground_of(tmp_path / "map.png")
    np.testing.assert_allclose(ground_of(tmp_path / "map.png", **LEVELS).elevation.heights[::-1], levels * 0.01)


@pytest.mark.parametrize("order", "<>")
def test_unity_raw_in_either_byte_order(order, tmp_path, hill, ground_of):
    square = np.round(hill[::-1, :12] * 1000)
    square.astype(f"{order}u2").tofile(tmp_path / "map.raw")
    np.testing.assert_allclose(ground_of(tmp_path / "map.raw", **LEVELS).elevation.heights, square * 0.01)


def test_files_that_are_not_heights_name_the_cause(tmp_path, ground_of):
    Image.new("RGB", (8, 8), "red").save(tmp_path / "colour.png")
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    np.save(tmp_path / "cube.npy", np.zeros((4, 4, 4)))
    np.save(tmp_path / "row.npy", np.zeros((1, 40)))
    (tmp_path / "pointer.tif").write_text("version https://git-lfs.github.com/spec/v1\n")
    (tmp_path / "bare.img").write_bytes(bytes(100))
    causes = {"colour.png": "colour", "objects.npy": "not an array of numbers", "cube.npy": "2-D", "row.npy": "2-D"}
    for name, cause in (causes | {"pointer.tif": "LFS", "bare.img": "no PDS label"}).items():
        with pytest.raises(InputError, match=cause):
            ground_of(tmp_path / name, **LEVELS)


@pytest.mark.parametrize("name", ["big.csv", "big.obj"])
def test_an_oversized_file_is_refused_unread(name, tmp_path, ground_of):
    with (tmp_path / name).open("wb") as file:
        file.write(b"1,2,3,4\n" * 2000)
        file.truncate(300_000_000)  # sparse
    with pytest.raises(InputError, match="too large: the limit"):
        ground_of(tmp_path / name)


@pytest.mark.parametrize(
    ("pointer", "cause"),
    [
        ("1", "points into the label"),
        ("MAP.IMG", "double quotes"),
        ("1025 <bytes>", "capitals"),
        ('"../map.img"', "outside its folder"),
        ("2\n^IMAGE = 3", "2 .IMAGE pointers"),
    ],
)
def test_a_bad_pds3_pointer_is_refused(pointer, cause, tmp_path, hill, ground_of):
    (tmp_path / "map.img").write_bytes(pds3_label(hill, pointer).ljust(4096))
    with pytest.raises(InputError, match=cause):
        ground_of(tmp_path / "map.img")


@pytest.mark.parametrize("route", ["itself", "mask", "compressed", "core"])
def test_no_file_makes_gdal_fetch_an_address(route, written, tmp_path, hill, ground_of, monkeypatch):
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        virtual = (
            '<VRTDataset rasterXSize="17" rasterYSize="12"><VRTRasterBand dataType="Byte" band="1"><SimpleSource>'
            f"<SourceFilename>/vsicurl/http://127.0.0.1:{server.getsockname()[1]}/a.tif</SourceFilename>"
            "</SimpleSource></VRTRasterBand></VRTDataset>"
        )
        written("float.tif")
        (tmp_path / ("float.tif.msk" if route == "mask" else "virtual.tif")).write_text(virtual)
        compressed = "OBJECT = COMPRESSED_FILE\nFILE_NAME = virtual.tif\nEND_OBJECT = COMPRESSED_FILE\nEND\n"
        (tmp_path / "compressed.lbl").write_text(f"PDS_VERSION_ID = PDS3\n{compressed}")
        (tmp_path / "core.lbl").write_text("Object = IsisCube\nObject = Core\n^Core = virtual.tif\nFormat = GeoTIFF\n")
        with pytest.raises(InputError, match=r"misnamed|should be a TIFF"):
            ground_of(tmp_path / {"itself": "virtual.tif", "mask": "float.tif"}.get(route, f"{route}.lbl"))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("pointer", "skipped"),
    [('"MAP_01.IMG"', 0), ('("map_01.img")', 0), ('("MAP_01.IMG", 3)', 2048), ('("MAP_01.IMG", 101 <BYTES>)', 100)],
)
def test_each_form_of_pds3_pointer(pointer, skipped, tmp_path, hill, ground_of):
    (tmp_path / "map.lbl").write_bytes(pds3_label(hill, pointer))
    (tmp_path / "map_01.img").write_bytes(bytes(skipped) + np.round(100 * hill).astype(">i2").tobytes())
    np.testing.assert_allclose(ground_of(tmp_path / "map.lbl").elevation.heights[::-1], hill)


def test_a_pds4_label_s_unit_and_radius(raster, hill, ground_of):
    label = raster(hill / 1000, "map.xml", driver="PDS4", offset=1737.4, unit="KILOMETER", **PLACED)
    np.testing.assert_allclose(ground_of(label).elevation.heights[::-1], hill, atol=1e-6)


@pytest.mark.parametrize("name", ["model.sdf", "moon.world"])
def test_gazebo_s_height_belongs_to_the_brightest_pixel(name, tmp_path, raster, ground_of):
    path = raster(np.tile(np.arange(0, 101, 10, dtype="u1"), (11, 1)), "hills.png", None, driver="PNG")
    other = "<heightmap><uri>file://foothills.png</uri><size>9 9 9</size></heightmap>"
    ours = "<heightmap><texture><size>2</size></texture><size>22 44 1e1</size><pos>0 0 0</pos><uri>hills.png</uri>"
    (tmp_path / name).write_text(f"<sdf>{other}{ours}</heightmap></sdf>")
    with pytest.raises(InputError, match=r"terrain\.cell_size=\[2,4\] --set terrain\.height_scale=0\.1$"):
        ground_of(path)
