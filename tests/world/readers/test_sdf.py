"""Gazebo worlds as terrain. Heights are checked against Gazebo's rules, worked out by hand."""

import json
import math

import numpy as np
import pytest
import trimesh
from PIL import Image
from typer.testing import CliRunner

import grouser
from grouser import InputError
from grouser.cli.app import app
from grouser.studies.sweep.inputs import with_companions
from grouser.support.pictures import paint_albedo
from grouser.world.ground import Ground
from grouser.world.readers.sdf import props
from grouser.world.soil import load_soil
from grouser.world.sun import make_sun
from grouser.world.terrain.obstacles import obstacle_points

PLANE = "<include><uri>model://ground_plane</uri></include>"
RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)


def model(name, geometry, pose="0 0 0 0 0 0", static=True, visual="", link="", kinds=("collision", "visual")):
    parts = {kind: f"<{kind} name='{kind}'><geometry>{geometry}</geometry>" for kind in kinds}
    inside = "".join(f"{part}{visual * (kind == 'visual')}</{kind}>" for kind, part in parts.items())
    return (
        f"<model name='{name}'><static>{static}</static><pose>{pose}</pose><link name='l'>{link}{inside}</link></model>"
    )


def box(size):
    return f"<box><size>{size}</size></box>"


def height_map(file, size, more=""):
    return f"<heightmap><uri>{file}</uri><size>{size}</size>{more}</heightmap>"


@pytest.fixture
def world(tmp_path):
    """Writes a world with these contents. Beside it are a ramp that rises to the east and north, and four colours."""
    y, x = np.mgrid[16:-1:-1, 0:17]
    Image.fromarray((40 + 2 * x + 8 * y).astype(np.uint8)).save(tmp_path / "ramp.png")  # 40 to 200
    Image.fromarray(np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8).repeat(8, 0).repeat(8, 1)).save(
        tmp_path / "4.png"
    )

    def write(contents, version="1.9"):
        (path := tmp_path / "w.world").write_text(f"<sdf version='{version}'><world name='w'>{contents}</world></sdf>")
        return path

    return write


@pytest.fixture
def read(world):
    def read(contents, version="1.9", **keys):
        keys = {key.replace("__", "."): value for key, value in keys.items()}
        scenario = grouser.load_scenario(None, {"terrain.source": world(contents, version), **keys})
        ground = Ground(scenario.world, scenario.terrain, 1)
        ground.sun, ground.told = make_sun(scenario.world, ground), "\n".join(ground.notes)
        return ground

    return read


def color_at(ground, x, y):
    image = ground.orthoimage
    row, column = (np.array([0.5 - y / image.size[1], 0.5 + x / image.size[0]]) * image.covered.shape).astype(int)
    return pytest.approx(image.values[row, column].astype(float), abs=0.01) if image.covered[row, column] else None


def paint(color):
    return paint_albedo(np.divide(color, 255))


def extent(ground, name):
    index = next(index for index, one in enumerate(ground.objects) if one.name == name)
    points = obstacle_points(ground.obstacles, ground.obstacles.placed[slice(*ground.objects.spans[index])])
    return pytest.approx(np.array([points.min(axis=(0, 1)), points.max(axis=(0, 1))]), abs=1e-5)


def test_a_picture_spans_its_size_and_its_brightest_pixel_is_at_the_top(read):
    ground = read(model("hill", height_map("ramp.png", "32 16 10", "<pos>0 0 -3</pos>")))
    assert ground.size == (32, 16) and "hill::l::collision (height map)" in ground.told and not len(ground.objects)
    heights = ground.undisturbed_height([-16, 16, -16, 16, 1], [-8, -8, 8, 8, 0.5])
    np.testing.assert_allclose(heights, np.array([40, 72, 168, 200, 125]) / 20 - 3, atol=1e-5)


@pytest.mark.parametrize(
    ("pose", "pos", "corner"),
    [
        ("100 50 2 0 0 0", "0 0 0", (116, 58, 12)),
        ("0 0 0 0 0 0", "100 50 2", (116, 58, 12)),
        ("100 50 2 0 0 0", "100 50 2", (116, 58, 12)),
        (f"100 50 2 0 0 {math.pi / 2}", "0 0 1", (92, 66, 13)),
    ],
)
def test_a_moved_height_map_keeps_the_worlds_coordinates(read, pose, pos, corner):
    ground = read(model("hill", height_map("ramp.png", "32 16 10", f"<pos>{pos}</pos>"), pose))
    assert ground.undisturbed_height(*corner[:2]) == pytest.approx(corner[2], abs=1e-5)
    assert ground.undisturbed_height(100, 50) == pytest.approx(corner[2] - 4, abs=1e-5)
    assert ground.size[0] >= 2 * corner[0] and "check where the middle is" in ground.told


def test_a_dem_keeps_its_lowest_elevation_and_not_its_place(read, raster):
    y, x = np.mgrid[8:-1:-1, 0:9]
    raster((1000.0 + x + 3 * y).astype(np.float32), transform=(30, 0, 5e5, 0, -30, 4e6), crs="EPSG:32612")
    ground = read(model("hill", height_map("map.tif", "80 80 16", "<pos>0 0 -1000</pos>")))
    np.testing.assert_allclose(ground.undisturbed_height([-40, 40, 40], [-40, -40, 40]), [0, 4, 16], atol=1e-5)
    assert ground.location_deg is None and "own place on its planet is not used" in ground.told


def test_a_plane_cuts_a_height_map_and_goes_on_round_it(read):
    ground = read(PLANE + model("hill", height_map("ramp.png", "32 16 10", "<pos>0 0 -5</pos>")))
    np.testing.assert_allclose(ground.undisturbed_height([-10, 10, 40], [-5, 5, 40]), [0, 170 / 20 - 5, 0], atol=1e-5)
    assert ground.size == (100, 100)


def test_textures_tile_from_the_north_west_and_blend_by_height(read, tmp_path):
    Image.new("RGB", (4, 4), (255, 255, 0)).save(tmp_path / "snow.png")
    layers = "".join(f"<texture><diffuse>{name}.png</diffuse><size>16</size></texture>" for name in ("4", "snow"))
    blend = "<blend><min_height>9</min_height><fade_dist>0.1</fade_dist></blend>"
    ground = read(model("hill", height_map("ramp.png", "32 16 10", layers + blend)))
    for place, color in {
        (-12, 4): RED,
        (-4, 4): GREEN,
        (-12, -4): BLUE,
        (4, -4): BLUE,
        (15, 7.5): (255, 255, 0),
    }.items():
        assert color_at(ground, *place) == paint(color)


def write_mesh(path, height, side=20.0):
    """A square of ground about its origin, with texture coordinates."""
    v, u = np.mgrid[0:1:21j, 0:1:21j].reshape(2, -1)
    x, y, index = side * (u - 0.5), side * (v - 0.5), np.arange(21 * 21).reshape(21, 21) + 1
    quads = np.dstack([index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]]).reshape(-1, 4)
    lines = [f"v {a} {b} {c}" for a, b, c in zip(x, y, height(x, y), strict=True)]
    lines += [f"vt {a} {b}" for a, b in zip(u, v, strict=True)]
    path.write_text("\n".join(lines + ["f " + " ".join(f"{i}/{i}" for i in quad) for quad in quads]))


def test_a_wide_mesh_becomes_soil_with_its_texture_and_a_rock_on_it_stays_solid(read, tmp_path):
    write_mesh(tmp_path / "yard.obj", lambda x, y: 0.1 * x + 0.05 * y)
    trimesh.creation.box((1, 1, 1)).export(tmp_path / "rock.stl")
    texture = "<material><pbr><metal><albedo_map>4.png</albedo_map></metal></pbr></material>"
    yard = model("yard", "<mesh><uri>yard.obj</uri></mesh>", f"3 0 7 0 0 {math.pi / 2}", visual=texture)
    ground = read(yard + model("rock", "<mesh><uri>rock.stl</uri><scale>2 1 1</scale></mesh>", "5 5 8 0 0 0"))
    np.testing.assert_allclose(ground.undisturbed_height([3, 7, 3], [0, 0, 4]), [7, 6.8, 7.4], atol=1e-5)
    assert color_at(ground, -2, -5) == paint(RED) and color_at(ground, -2, 5) == paint(GREEN)
    assert color_at(ground, -10, 0) is None and "yard::l::collision (mesh)" in ground.told
    assert len(ground.objects) == 1 and extent(ground, "rock") == [[4, 4.5, 7.5], [6, 5.5, 8.5]]


def test_buildings_roofs_and_scattered_rocks_are_not_ground(read, tmp_path):
    def boxes(name, *pairs):
        meshes = [trimesh.creation.box(size).apply_translation(at) for size, at in pairs]
        trimesh.util.concatenate(meshes).export(tmp_path / f"{name}.stl")
        return model(name, f"<mesh><uri>{name}.stl</uri></mesh>")

    hall = boxes("hall", ((40, 40, 6), (0, 0, 3)))
    maze = boxes("maze", ((8, 8, 0.1), (0, 0, 0)), *(((0.1, 6, 2), (x, 0, 1)) for x in (-2, 0, 2)))
    rocks = boxes("rocks", *(((1, 1, 0.1), (x, y, 0)) for x in (-45, 45) for y in (-45, 45)))
    ground = read(PLANE + hall + maze + rocks)
    assert [one.name for one in ground.objects] == ["hall", "maze", "rocks"] and ground.elevation is None
    chosen = read(PLANE + hall + maze, terrain__ground="hall", terrain__cell_size=0.5)
    assert [one.name for one in chosen.objects] == ["maze"] and chosen.undisturbed_height(0, 0) == pytest.approx(6)


def test_a_wide_box_is_the_ground_of_a_world_with_no_other(read):
    ground = read(model("roof", box("10 10 0.2"), "0 0 4 0 0 0") + model("floor", box("10 10 1"), "0 0 1 0 0 0"))
    assert ground.undisturbed_height(2, 2) == pytest.approx(1.5) and [one.name for one in ground.objects] == ["roof"]


def test_many_copies_of_a_mesh_share_a_bounded_number_of_pieces(read, tmp_path, monkeypatch):
    monkeypatch.setattr(props, "_CUTS", 20)
    trimesh.creation.torus(1, 0.2).export(tmp_path / "ring.stl")
    ground = read(PLANE + "".join(model(f"ring{n}", "<mesh><uri>ring.stl</uri></mesh>") for n in range(10)))
    assert len(ground.objects) == 10 and len(ground.obstacles.placed) <= 10 + 20
    assert "far from the surface" in ground.told


def test_a_raised_plane_has_no_edge(read):
    ground = read(PLANE.replace("</uri>", "</uri><pose>0 0 -2.5 0 0 0</pose>"))
    assert ground.size == (math.inf, math.inf) and ground.undisturbed_height(900, 0) == -2.5


def test_a_saved_state_moves_models_and_the_sun(read):
    sun = "<light name='sun' type='directional'><direction>-1 0 -1</direction></light>"
    state = f"""<state world_name='w'><sim_time>5 0</sim_time>
      <model name='a'><pose frame=''>5 0 1 0 0 0</pose><scale>1 1 1</scale></model>
      <model name='b'><pose>0 0 0 0 0 0</pose><scale>2 2 2</scale><link name='l'><pose>0 7 1 0 0 0</pose></link></model>
      <model name='gone'/><light name='sun'><pose>0 0 9 0 0 {math.pi / 2}</pose></light></state>"""
    ground = read(PLANE + sun + model("a", box("2 2 2")) + model("b", box("2 2 2")) + state, "1.6")
    assert extent(ground, "a") == [[4, -1, 0], [6, 1, 2]] and extent(ground, "b") == [[-1, 6, 0], [1, 8, 2]]
    np.testing.assert_allclose(ground.sun.direction(0), (0, 0.5**0.5, 0.5**0.5), atol=1e-12)
    assert "Not read in <state>: <model><scale> (b)" in ground.told


@pytest.mark.parametrize(
    ("contents", "planet", "gravity", "words"),
    [
        ("", "earth", 9.81, "gives no gravity"),
        ("<gravity>0 0 -3.711</gravity>", "mars", 3.711, ""),
        ("<physics type='ode'><gravity>0 0 -1.62</gravity></physics>", "moon", 1.62, ""),
        ("<gravity>0 0 -1.35</gravity>", "moon", 1.35, "gravity of 1.35 m/s² is used"),
        ("<gravity>3 0 -4</gravity>", "mars", 5, "leans by 37°"),
    ],
)
def test_gravity_chooses_the_planet(read, contents, planet, gravity, words):
    ground = read(PLANE + contents)
    assert (ground.planet.name, ground.planet.gravity) == (planet, pytest.approx(gravity)) and words in ground.told


SITE = """<gravity>0 0 -9.8</gravity><include><uri>https://fuel.gazebosim.org/1.0/OpenRobotics/models/Sun</uri></include>
  <spherical_coordinates><surface_model>EARTH_WGS84</surface_model><latitude_deg>38.4</latitude_deg>
  <longitude_deg>-110.8</longitude_deg><elevation>1380</elevation><heading_deg>30</heading_deg></spherical_coordinates>"""


def test_the_location_and_the_sun(read):
    """With a heading of 30°, gz-math puts north at (0.5, 0.866) in the world."""
    ground = read(PLANE + SITE)
    assert (ground.location_deg, ground.altitude, ground.north_deg) == ((38.4, -110.8), 1380, 30)
    np.testing.assert_allclose(ground.sun.direction(0), np.array([0.5, -0.1, 0.9]) / 1.07**0.5)


def test_the_scenarios_keys_win(read):
    keys = {
        "world__planet": "mars",
        "world__latitude_deg": 4,
        "world__longitude_deg": 5,
        "world__sun__elevation_deg": 7,
    }
    ground = read(PLANE + SITE, **keys)
    assert (ground.planet.gravity, ground.location_deg) == (3.71, (4, 5)) and "9.8 m/s² is not used" in ground.told
    assert ground.sun.angles(0)[1] == pytest.approx(math.radians(7))


def test_what_is_not_used_is_named(read):
    wheels = "".join(
        f"<link name='w{n}'/><joint name='j{n}' type='revolute'><parent>l</parent><child>w{n}</child></joint>"
        for n in range(4)
    )
    robot = model("husky", box("1 1 1"), "2 3 0 0 0 1.5707963", static=False).replace("</model>", f"{wheels}</model>")
    rest = """<population name='cans'><model name='can'/><model_count>9</model_count></population><actor name='walker'/>
      <light name='lamp' type='spot'/><wind><linear_velocity>1 0 0</linear_velocity></wind>
      <plugin name='tide' filename='libtide.so'/><include><uri>model://shed</uri></include>"""
    ground = read(PLANE + robot + rest + model("sign", "<polyline><height>1</height></polyline>"))
    for words in (
        "husky at [2, 3] heading 90°",
        "cans",
        "walker",
        "lamp",
        "<wind>",
        "tide",
        "model://shed",
        "polyline",
    ):
        assert words in ground.told
    assert not len(ground.objects) and not ground.gazebo.loose and "j0" not in ground.told


@pytest.mark.parametrize(
    ("contents", "keys", "message"),
    [
        (model("hill", height_map("gone.png", "1 1 1")), {}, "hill::l::collision: the height map 'gone.png' is not"),
        (model("hill", height_map("ramp.png", "9 0 1")), {}, "ramp.png: the <size> of its <heightmap> must be"),
        (model("hill", height_map("w.world", "9 9 1")), {}, "w.world: is in no format"),
        ("<gravity>0 0 0</gravity>", {}, "must pull down"),
        (model("a", box("1 1 1"), static="yes"), {}, "<static>yes</static> must be true or false"),
        (model("yard", box("1 1 1")), {"terrain__ground": "yrad"}, "terrain.ground: .*did you mean 'yard'"),
        (PLANE, {"terrain__center": [1, 1]}, "center is for an elevation file"),
    ],
)
def test_a_bad_world_is_refused(read, contents, keys, message):
    with pytest.raises(InputError, match=message):
        read(contents, **keys)


def test_a_rover_pushes_a_loose_model_and_passes_through_one_that_is_only_drawn(world, simulate):
    light = "<inertial><mass>0.5</mass></inertial>"
    contents = PLANE + model("crate", box("0.4 1.5 0.4"), "2 0 0.5 0 0 0", static=False, link=light)
    contents += model("buried", box("0.4 0.4 0.4"), "0 5 -1 0 0 0", static=False)
    contents += model("ghost", box("0.1 2 2"), "1.2 0 1 0 0 0", kinds=["visual"])
    sim = simulate(terrain__source=world(contents))
    while sim.truth.position[0] < 2:
        assert sim.time < 40
        sim.rover.drive(0.2, 0.0)
        sim.rover.sleep(0.5)
    ends = {name: one["final_position"] for name, one in sim.scene.objects.results()["objects"].items()}
    assert ends["crate"][0] > 2.3 and ends["buried"] == pytest.approx((0, 5, 0.2), abs=0.01)
    assert any("buried would start inside something" in note for note in sim.scene.objects.notes)


def test_inspect_shows_a_world(world):
    result = CliRunner().invoke(app, ["inspect", str(world(PLANE + SITE + model("post", box("1 1 1")))), "--json"])
    facts = json.loads(result.stdout)
    assert (facts["format"], facts["latitude_deg"], facts["world"]["fixed"]) == ("SDF", 38.4, ["post"])


def test_a_sweep_sends_the_files_that_a_world_includes(world, tmp_path):
    (folder := tmp_path / "models/hill").mkdir(parents=True)
    (folder / "model.sdf").write_text(f"<sdf>{model('hill', height_map('../../ramp.png', '9 9 1'))}</sdf>")
    files = with_companions([world("<include><uri>model://hill</uri></include>")])
    assert {folder / "model.sdf", tmp_path / "ramp.png"} <= files


def test_the_rocks_of_the_erc_yard_lie_on_its_ground(field_data, ground_of):
    """The height map and the meshes were exported apart, so a wrong flip, scale or offset would part them."""
    ground = ground_of(field_data / "worlds/erc2021/worlds/marsyard2021.sdf")
    rocks = [shape.vertices for shape in ground.objects[0].visuals if shape.texture]
    heights = np.concatenate([z - ground.undisturbed_height(x, y) for x, y, z in map(np.transpose, rocks)])
    assert len(rocks) == 3 and abs(np.percentile(heights, 25)) < 0.1 and np.percentile(heights, 99) < 1
    assert ground.location_deg is None and ground.orthoimage is None and ground.planet.name == "earth"


def test_leo_and_curio_drive_in_the_erc_yard_with_their_own_sensors(field_data):
    models = {
        "leo": "leo/leo_description/urdf/leo_sim.urdf.xacro",
        "curio": "sawppy_curio/curio_description/urdf/curio.urdf.xacro",
    }
    rovers = {
        name: {"model": str(field_data / "rovers" / file), "position": [3 * lane, 2], "drive": {"speed": 0.2}}
        for lane, (name, file) in enumerate(models.items())
    }
    world = {"source": str(field_data / "worlds/erc2021/worlds/marsyard2021.sdf")}
    sim = grouser.Simulation(grouser.load_scenario({"terrain": world, "rovers": rovers, "duration": 10}))
    summary = sim.run(save=False)
    assert [one["distance"] > 1.5 for one in summary["rovers"].values()] == [True, True]
    assert sim.scene.ground.soil == load_soil("sandy-loam")
    assert [note for note in summary["notes"] if "soil is named" in note] == [
        "No soil is named, so the world's ground is sandy-loam (keys: world.soil, rover.contact)"
    ]
    assert sim.rovers["leo"].cameras["camera"].calibration.distortion[0] == pytest.approx(-0.279817)
    assert sim.rovers["leo"].description.cameras["camera"].near == 0.2
    assert len(sim.rovers["curio"].devices["laser_sensor"].read().points) > 50
