"""Renders the pictures in this folder: python docs/images/make.py"""

import contextlib
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import grouser

HERE = Path(__file__).absolute().parent
YUTU = {"rover.model": "yutu", "drive.speed": 0.05, "drive.turn_rate_deg": 0.3, "terrain.rocks.coverage": 0.03}
MARS = {"world.planet": "mars", "terrain.rocks.coverage": 0.05, "terrain.craters.density": 0.005}


def picture(azimuth_deg, elevation_deg, size, changes=None):
    """Yutu after two minutes in the LRU's yard, from the south."""
    sun = {"world.sun": {"azimuth_deg": azimuth_deg, "elevation_deg": elevation_deg}}
    sim = grouser.Simulation(grouser.load_scenario("lru-yard", YUTU | sun | (changes or {})))
    sim.rover.sleep(120)
    eye, target = sim.truth.position + np.array([(-1.2, -5.0, 0.9), (-1.0, 0.0, 0.1)])
    return Image.fromarray(sim.cameras.view(eye, target, width=2 * size[0], height=2 * size[1])).reduce(2)


sheet = Image.new("RGB", (1280, 720))
polar = {"terrain.hills": False, "terrain.craters.max_diameter": 10}
for index, (azimuth, elevation, changes) in enumerate([(130, 1, polar), (185, 20, {}), (120, 50, {}), (140, 30, MARS)]):
    sheet.paste(picture(azimuth, elevation, (640, 360), changes), (index % 2 * 640, index // 2 * 360))
sheet.save(HERE / "suns.jpg", quality=88)

rocky = {"terrain.rocks.coverage": 0.07, "world.sun": {"azimuth_deg": 220, "elevation_deg": 40}}
sim = grouser.Simulation(grouser.load_scenario("tumbleweed", rocky))
sim.rover.sleep(12)
eye, target = sim.truth.position + np.array([(0.0, -14.0, 1.0), (0.8, 0.0, -0.5)])
Image.fromarray(sim.cameras.view(eye, target, width=1920, height=1080)).reduce(2).save(
    HERE / "tumbleweed.jpg", quality=88
)

SMALL = {f"rover.cameras.color.{key}": value for key, value in (("width", 640), ("height", 360))}
crater = {"kind": "crater", "position": [0, 0], "diameter": 100, "depth": 15}
lamps = {
    f"rover.devices.{n}": {"kind": "lamp", "link": "head", "position": [0.02, y, 0.1]}
    for n, y in (("a", 0.15), ("b", -0.15))
}
post = {"shape": "box", "size": 0.35, "position": [3.5, 0.9], "heading_deg": 20, "marker": {"id": 1, "size": 0.25}}
floor = {
    "terrain": {"place": [crater], "rocks": {"coverage": 0.03}},
    "world.sun.elevation_deg": 3,
    "objects.post": post,
}
sim = grouser.Simulation(grouser.load_scenario("lru-yard", SMALL | lamps | floor))
tiles = [sim.cameras.image("color")]
for name in "ab":
    sim.rover.devices[name].set(1)
tiles.append(sim.cameras.image("color"))
sky = {"world.sun": {"azimuth_deg": 112, "elevation_deg": 9}, "world.earth": {"azimuth_deg": 70, "elevation_deg": 10}}
sim = grouser.Simulation(grouser.load_scenario("lru-yard", sky))
here = sim.truth.position
tiles.append(sim.cameras.view(*here + np.array([(1, 0, 0.6), (9, 0, 0.6)]), width=640, height=360))
tiles.append(
    sim.cameras.view(
        *here + np.array([(0.6, -1.1, 0.5), (0, 0, 0)]), width=640, height=360, projection="fisheye", fov_deg=170
    )
)
for index, tile in enumerate(tiles):
    sheet.paste(Image.fromarray(tile), (index % 2 * 640, index // 2 * 360))
sheet.save(HERE / "light.jpg", quality=85)

sim = grouser.Simulation(grouser.load_scenario("sand-trap", {"drive.mode": "constant"}))
sim.rover.sleep(90)
eye, target = sim.truth.position + np.array([(-2.2, -2.6, 1.1), (-0.3, 0.0, -0.1)])
Image.fromarray(sim.cameras.view(eye, target, width=1920, height=1080)).reduce(2).save(
    HERE / "sand-trap.jpg", quality=85
)

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    section = (HERE.parent / "how-to" / "power.md").read_text("utf-8").partition("## Find when the Sun shines")[2]
    mountains, scenario, command = re.findall(r"```\w+\n(.*?)```", section, re.S)[:3]
    exec(mountains)
    Path("pole.toml").write_text(scenario)
    subprocess.run(command, shell=True, check=True)
    Image.open("sky.png").convert("RGB").quantize(64).save(HERE / "sky.png", optimize=True)
