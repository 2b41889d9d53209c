"""Textures, markers, soils and orthoimages, as a camera shows them."""

import io
import math
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
import trimesh
from PIL import Image

from grouser import InputError
from grouser.world.terrain.placing import read_solid

NOON = {"world__sun": {"elevation_deg": 80}}
QUADRANTS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]], np.uint8).repeat(32, 0).repeat(32, 1)
CORNERS, UV = (
    np.array([(-1, -1, 0.2), (1, -1, 0.2), (1, 1, 0.2), (-1, 1, 0.2), (0, 0, 0)]),
    [(0, 0), (1, 0), (1, 1), (0, 1), (0.5, 0.5)],
)
FACES = [(0, 1, 2), (0, 2, 3), (1, 0, 4), (2, 1, 4), (3, 2, 4), (0, 3, 4)]
DAE = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><up_axis>Z_UP</up_axis></asset>
<library_images><image id="i"><init_from>top.png</init_from></image></library_images>
<library_effects><effect id="e"><profile_COMMON><newparam sid="f"><surface type="2D"><init_from>i</init_from></surface>
</newparam><newparam sid="s"><sampler2D><source>f</source></sampler2D></newparam><technique sid="t"><lambert><diffuse>
<texture texture="s" texcoord="uv"/></diffuse></lambert></technique></profile_COMMON></effect></library_effects>
<library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>
<library_geometries><geometry id="g"><mesh><source id="p"><float_array id="pa" count="15">{}</float_array>
<technique_common><accessor source="#pa" count="5" stride="3">
<param name="X" type="float"/><param name="Y" type="float"/>
<param name="Z" type="float"/></accessor></technique_common></source><source id="u"><float_array id="ua" count="10">{}
</float_array><technique_common><accessor source="#ua" count="5" stride="2"><param name="S" type="float"/>
<param name="T" type="float"/></accessor></technique_common></source><vertices id="v">
<input semantic="POSITION" source="#p"/></vertices><triangles material="m" count="6">
<input semantic="VERTEX" source="#v" offset="0"/><input semantic="TEXCOORD" source="#u" offset="0"/>
<p>{}</p></triangles>
</mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="c"><node id="n">
<instance_geometry url="#g">
<bind_material><technique_common><instance_material symbol="m" target="#m"/></technique_common></bind_material>
</instance_geometry></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#c"/></scene></COLLADA>"""


def slab(folder, kind):
    """A slab of 2 m, whose top is red, green, blue and yellow from the north-west as a page is read."""
    Image.fromarray(QUADRANTS).save(folder / "top.png")
    path = folder / f"slab.{kind}"
    if kind == "obj":
        lines = [
            "mtllib slab.mtl",
            "usemtl top",
            *(f"v {x} {y} {z}" for x, y, z in CORNERS),
            *(f"vt {u} {v}" for u, v in UV),
        ]
        path.write_text("\n".join(lines + ["f " + " ".join(f"{i + 1}/{i + 1}" for i in face) for face in FACES]) + "\n")
        (folder / "slab.mtl").write_text("newmtl top\nKd 0.8 0.8 0.8\nmap_Kd -s 1 1 1 textures\\TOP.png\n")
    elif kind == "dae":
        path.write_text(DAE.format(*(" ".join(map(str, np.ravel(one))) for one in (CORNERS, UV, FACES))))
    else:
        material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.open(folder / "top.png"))
        upright = CORNERS[:, [0, 2, 1]] * (1, 1, -1)
        mesh = trimesh.Trimesh(
            upright, FACES, visual=trimesh.visual.TextureVisuals(np.array(UV), material), process=False
        )
        files = (
            {path.name: mesh.export(file_type="glb")}
            if kind == "glb"
            else trimesh.exchange.gltf.export_gltf(mesh.scene())
        )
        for name, data in files.items():
            (folder / name.replace("model.gltf", path.name)).write_bytes(data)
    return str(path)


def from_above(sim, x, y, side):
    """North is up."""
    eye = (x, y, 5 * side)
    return sim.cameras.view(eye, (x, y, 0), width=64, height=64, fov_deg=math.degrees(2 * math.atan(0.1)), noise=False)


def assert_quadrants(picture):
    for row, column in ((16, 16), (16, 48), (48, 16), (48, 48)):
        seen = picture[row - 4 : row + 4, column - 4 : column + 4].mean(axis=(0, 1))
        assert ((seen > 0.6 * seen.max()) == (QUADRANTS[row, column] > 0)).all()


@pytest.mark.parametrize("kind", ["obj", "dae", "glb", "gltf"])
def test_an_object_has_its_files_texture(simulate, tmp_path, kind):
    sim = simulate(**NOON, objects__slab={"model": slab(tmp_path, kind), "position": [6, 0], "mass": 5})
    assert_quadrants(from_above(sim, 6, 0, 2))


@pytest.mark.parametrize(("line_end", "encoding"), [("\r", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")])
def test_an_obj_and_its_mtl_read_the_same_however_they_were_saved(tmp_path, line_end, encoding):
    path, notes = Path(slab(tmp_path, "obj")), [[], []]
    (clean,) = read_solid(path, None, None, None, notes[0]).visuals
    for file in (path, path.with_suffix(".mtl")):
        file.write_text(file.read_text(), encoding, newline=line_end)
    (other,) = read_solid(path, None, None, None, notes[1]).visuals
    assert notes[1] == notes[0] and other.texture and other.color == clean.color
    assert all(np.array_equal(getattr(other, key), getattr(clean, key)) for key in ("vertices", "faces", "uv"))


def test_a_placed_mesh_and_a_rovers_link_have_theirs(simulate, tmp_path):
    wheels = "".join(
        f'''<link name="w{x}{y}"><visual><origin rpy="1.5708 0 0"/>
        <geometry><cylinder radius="0.2" length="0.1"/></geometry>
        </visual></link><joint name="wheel{x}{y}" type="continuous"><parent link="base"/><child link="w{x}{y}"/>
        <origin xyz="{x * 0.8} {y * 1.1} -0.1"/><axis xyz="0 1 0"/></joint>'''
        for x in (-1, 1)
        for y in (-1, 1)
    )
    base = f'<link name="base"><visual><geometry><mesh filename="{slab(tmp_path, "dae")}"/></geometry></visual></link>'
    (tmp_path / "rover.urdf").write_text(f'<robot name="slab">{base}{wheels}</robot>')
    placed = [{"kind": "mesh", "file": slab(tmp_path, "obj"), "position": [6, 0]}]
    sim = simulate(**NOON, rover__model=str(tmp_path / "rover.urdf"), rover__mass=20, terrain__place=placed)
    assert_quadrants(from_above(sim, 0, 0, 2))
    assert_quadrants(from_above(sim, 6, 0, 2))


def huge_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0)
    Image.fromarray(QUADRANTS).save(small := io.BytesIO(), "png")
    return small.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + small.getvalue()[33:]


@pytest.mark.parametrize("kind", ["obj", "dae"])
@pytest.mark.parametrize(("fault", "words"), [("cut", "damaged"), ("huge", "million pixels"), ("gone", "missing")])
def test_a_bad_texture_is_named_and_left_out(simulate, tmp_path, kind, fault, words):
    model, picture = slab(tmp_path, kind), tmp_path / "top.png"
    picture.unlink() if fault == "gone" else picture.write_bytes(
        huge_png() if fault == "huge" else picture.read_bytes()[:90]
    )
    sim = simulate(**NOON, objects__slab={"model": model, "position": [6, 0]})
    assert any(words in note and "top.png" in note.lower() for note in sim.scene.objects.notes)
    assert np.ptp(from_above(sim, 6, 0, 1.5)) < 12


def test_a_damaged_picture_inside_a_glb_is_named(simulate, tmp_path):
    data = bytearray((path := tmp_path / "slab.glb", slab(tmp_path, "glb"))[0].read_bytes())
    data[data.index(b"IDAT") + 8 : data.index(b"IDAT") + 28] = bytes(20)
    path.write_bytes(data)
    sim = simulate(objects__slab={"model": str(path), "position": [6, 0]})
    assert any("damaged" in note and "picture 0 in slab.glb" in note for note in sim.scene.objects.notes)
    assert from_above(sim, 6, 0, 2).any()


def marker_pose(image, lens, dictionary, size):
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_APRILTAG
    corners, ids, _ = cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(dictionary), parameters).detectMarkers(
        image
    )
    assert ids is not None
    widest = max(range(len(ids)), key=lambda index: cv2.contourArea(corners[index]))
    square = size / 2 * np.array([(-1, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0)])
    return np.ravel(ids)[widest], cv2.solvePnP(square, corners[widest], lens.K, None, flags=cv2.SOLVEPNP_IPPE_SQUARE)[
        2
    ].ravel()


@pytest.mark.parametrize(
    ("backend", "sun"),
    [
        pytest.param(
            backend, sun, id=f"{backend}-{name}", marks=[pytest.mark.long] * (backend == "gpu" and name != "lit")
        )
        for backend in ("cpu", "gpu")
        for name, sun in {"lit": (250, 30), "shaded": (150, 18), "against the Sun": (100, 45)}.items()
    ],
    indirect=["backend"],
)
@pytest.mark.parametrize(
    ("name", "code"), [("4x4_50", cv2.aruco.DICT_4X4_50), ("tag36h11", cv2.aruco.DICT_APRILTAG_36h11)]
)
def test_opencv_reads_a_marker_from_one_to_six_metres(simulate, sun, name, code):
    box = {"shape": "box", "size": 0.3, "position": [9, 0], "marker": {"dictionary": name, "id": 7, "size": 0.2}}
    sim = simulate(rover__model="lru", world__sun={"azimuth_deg": sun[0], "elevation_deg": sun[1]}, objects__box=box)
    X_WC, errors = sim.cameras.pose("left"), []
    for distance, heading_deg in ((1, 0), (2, 20), (3, -30), (4.5, 10), (6, 0)):
        sim.move_object("box", [X_WC[0, 3] + distance + 0.15, 0.1, 0.6], heading_deg=heading_deg)
        expected = (np.linalg.inv(X_WC) @ sim.entities["box"].pose @ (-0.15, 0, 0, 1))[:3]
        number, place = marker_pose(sim.cameras.image("left"), sim.cameras.calibrations["left"], code, 0.2)
        assert number == 7
        errors.append(np.linalg.norm(place - expected) / np.linalg.norm(expected))
    assert max(errors) < 0.02, errors


def test_a_marker_on_a_link_moves_with_it(simulate):
    marker = {"link": "head", "position": [0.1, 0, 0.2], "id": 3, "size": 0.2}
    sim = simulate(rover__model="lru", rover__markers__top=marker, world__sun={"azimuth_deg": 20, "elevation_deg": 30})
    sim.rover.motors["pan"].set_position(math.pi / 2)
    sim.rover.sleep(5)
    head = sim.cameras.pose("color")[:3, 3]
    image = sim.cameras.view(head + np.array([0, 2, 0]), head, color=False, fov_deg=30)
    assert cv2.aruco.ArucoDetector(cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)).detectMarkers(image)[
        1
    ].ravel().tolist() == [3]


@pytest.mark.parametrize(
    ("marker", "message"),
    [
        ({"size": 0.5}, "fits on no upright face"),
        ({"size": 0.1, "id": 50}, "0 to 49"),
        ({"size": 0.1, "dictionary": "4x4"}, "4x4_"),
    ],
)
def test_a_marker_that_cannot_be_is_refused(simulate, marker, message):
    with pytest.raises(InputError, match=message):
        simulate(objects__box={"shape": "box", "size": 0.3, "position": [3, 0], "marker": marker})


def test_each_soil_has_its_look(simulate):
    soils = ["dry-sand", "clay", {"color": [0.05, 0.05, 0.4]}]
    patches = [{"kind": "soil", "position": [5, 4 * n], "diameter": 3, "soil": soil} for n, soil in enumerate(soils)]
    sim = simulate(**NOON, terrain__place=patches)
    sand, clay, blue, plain = (
        sim.cameras.view((5, y, 3), (5, y, 0), width=64, height=64, fov_deg=30, exposure=1.5, linear=True).mean(
            axis=(0, 1)
        )
        for y in (0, 4, 8, 12)
    )
    assert sand[0] > 1.25 * plain[0] > 1.7 * clay[0] and blue[2] / blue[0] == pytest.approx(8, rel=0.1)


def write_map(path, values, west, north, cell, crs="IAU_2015:30130"):
    keys = {
        "width": values.shape[2],
        "height": values.shape[1],
        "count": len(values),
        "dtype": values.dtype,
        "crs": crs,
    }
    with rasterio.open(path, "w", "GTiff", transform=rasterio.Affine(cell, 0, west, 0, -cell, north), **keys) as file:
        file.write(values)
    return str(path)


def test_an_orthoimage_lies_where_its_coordinates_say(simulate, tmp_path):
    """It is 16 m wide, and its middle is 10 m east and 5 m north of the site's."""
    heights = write_map(tmp_path / "site.tif", np.zeros((1, 100, 100), np.float32), 1000, 2100, 1)
    image = write_map(tmp_path / "ortho.tif", np.moveaxis(QUADRANTS, -1, 0), 1042, 2063, 0.25)
    sim = simulate(**NOON, terrain={"source": heights, "image": image, "center": [-10, 0], "size": 60})
    assert_quadrants(from_above(sim, 10, 5, 16))
    assert np.ptp(from_above(sim, -15, -15, 8).mean(axis=(0, 1))) < 15  # the rest is plain soil
    assert any("by its own coordinates" in note and "7 %" in note for note in sim.scene.ground.notes)


def test_a_plain_picture_covers_the_whole_file_or_its_given_size(simulate, tmp_path):
    Image.fromarray(QUADRANTS).save(image := str(tmp_path / "drone.jpg"))
    np.save(heights := str(tmp_path / "site.npy"), np.zeros((40, 40)))
    assert_quadrants(
        from_above(simulate(**NOON, terrain={"source": heights, "cell_size": 1, "image": image}), 0, 0, 40)
    )
    assert_quadrants(from_above(simulate(**NOON, terrain__image=image, terrain__image_size=20), 0, 0, 20))
    with pytest.raises(InputError, match="image_size: is missing"):
        simulate(terrain__image=image)


@pytest.mark.parametrize(
    ("data", "words"), [(b"nothing", "damaged"), (huge_png(), "million pixels")], ids=["damaged", "huge"]
)
def test_a_bad_orthoimage_is_named_and_left_out(simulate, tmp_path, data, words):
    (image := tmp_path / "ortho.png").write_bytes(data)
    sim = simulate(terrain__image=str(image), terrain__image_size=20)
    assert any(words in note and "ortho.png is left out" in note for note in sim.scene.ground.notes)
