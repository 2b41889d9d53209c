"""Whatever is done to a file, its reader gives a result or an InputError. The damage is seeded."""

import contextlib
import random
import re
from pathlib import Path

import pytest

import grouser
from grouser.cli.common import parse_overrides
from grouser.links.codec import read_briefing, write_briefing
from grouser.records.commands import read_commands
from grouser.simulation.scenario import BUNDLED
from grouser.simulation.state import State
from grouser.studies.sweep.plan import SweepPlan
from grouser.support.numerals import Numerals
from grouser.support.tables import read_table
from grouser.world.soil import load_soil
from grouser.world.wind_series import read_wind

ROUNDS = 150
VALUES = [
    *("0", "-1", "1e308", "-1e-320", "1e999", "9" * 30, "9" * 400, "9" * 5000, "nan", "inf", "NaN", "true", "null"),
    *("[]", "{}", "[[1]]", "[1, 2]", "{a = 1}", '""', '"x"', '"~nobody-has-this/x.toml"', f'"{"x" * 300}.toml"'),
    *('"\\u0000.toml"', '"/"', "1979-05-27", "07:32:00", "0001-01-01T00:00:00+23:00", "1,5", "1.234", "(3)", "½", "٣"),
]
MARKS = [*"\"'[]{}(),;:=.#\\\t\n\r -+e%|“”«−\0\ufeff", '"""', "\xa0", "İ", "ı"]
WORD = re.compile(rb'"[^"\n]{0,60}"|[\w.+-]+')

SOIL = "n = 1\nkc = 1400\nkphi = 8e5\ncohesion = 170\nfriction_angle_deg = 35\nshear_deformation_modulus = 0.018\n"
WIND = "time,speed [km/h],direction,boom\n2019-005T13:05:00,3.5,270,a\n2019-01-05 13:06,4,280,a\n2019-01-06,0,,a\n"
TABLE = 'A title\nslip;"load (N)";sinkage\n[-];[N];[mm]\n0,1;1.234,5;3\n0,2;n/a;(4)\n0,3;1 200;5\n'
STUDY = """samples = 1
success = "reached"
set = { duration = 5, terrain.source = "flat" }
require = { energy = { max = 10 } }
[grid]
drive.speed = { start = 0.1, stop = 0.2, count = 2, log = true }
seed = { start = 1, stop = 2, step = 1 }
[random]
terrain.slope_deg = { normal = [5, 1], min = 0 }
rover.heading_deg = { integers = [0, 90] }
world.soil = { choice = ["clay", "hit"] }
"""


def damaged(content, rounds):
    """Copies with a word replaced by an awkward value, a mark put in, a byte changed, or a part lost or doubled."""
    chance = random.Random(1)
    for _ in range(rounds):
        data = content
        for _ in range(chance.choice((1, 1, 2, 3))):
            start = chance.randrange(len(data) + 1)
            end = start + chance.choice((1, 8, 100))
            word = WORD.search(data, start)
            match chance.randrange(10):
                case 0:
                    data = data[:start]
                case 1:
                    data = data[:start] + data[start:end] * chance.choice((0, 2)) + data[end:]
                case 2 | 3:
                    data = data[:start] + chance.randbytes(1) + data[start + 1 :]
                case 4:
                    data = data[:start] + chance.choice(MARKS).encode() + data[start:]
                case _ if word:
                    data = data[: word.start()] + chance.choice(VALUES).encode() + data[word.end() :]
        yield data


def set_keys(path):
    assignments = path.read_text(errors="surrogateescape").splitlines()
    grouser.load_scenario("spacebot", parse_overrides(assignments)).to_toml()


def read_numerals(path):
    cells = path.read_text(errors="replace").split("|")
    numerals = Numerals.learn(cells, ";")
    for cell in cells:
        with contextlib.suppress(ValueError):
            assert isinstance(numerals.read(cell), float)


def play(path):
    with contextlib.suppress(grouser.RunEnded), grouser.open_recording(path) as rover:
        for _ in range(3):
            rover.imu.read(), rover.joints.read(), rover.sleep(0.02)


def load_scenario(path):
    grouser.load_scenario(path).to_toml()


@pytest.fixture(scope="module")
def formats(simulate, tmp_path_factory):
    """For each format, a sound file's content and its reader."""
    folder, simulation = tmp_path_factory.mktemp("sound"), simulate()
    start = simulation.save_state()
    simulation.scene.timeline.log.move_to(folder / "commands.jsonl")
    with simulation.record(folder / "drive.mcap", cameras=[]):
        simulation.rover.drive(0.1)
        simulation.adjust({"world.soil.cohesion": 300})
        simulation.rover.sleep(0.1)
    simulation.save_state().save(folder / "state.npz")
    simulation.scene.timeline.log.move_to(None)

    def replay(path):
        simulation.restore_state(start)
        try:
            simulation.replay(read_commands(path), until=0.01)
        except grouser.GrouserError:
            if simulation.outcome != "diverged":  # a log may well command the impossible
                raise

    sets = 'drive.speed=0.2\nworld.soil.n = 1.1\nrover.position[0]=3\nterrain.source="flat"\nworld.time=2027-01-01\n'
    return {
        "scenario": (grouser.load_scenario("spacebot").to_toml(), load_scenario),
        "template": ((BUNDLED.parent / "template.toml").read_text(), load_scenario),
        "overrides": (sets, set_keys),
        "study": (STUDY, SweepPlan),
        "soil": (SOIL, lambda path: load_soil(str(path))),
        "wind": (WIND, lambda path: read_wind(path, None)),
        "table": (TABLE, lambda path: read_table(path).numbers()),
        "numerals": ("1,5|1.234,5|(3)|3-|−2|1 200|1d3|∞|n/a", read_numerals),
        "briefing": (
            write_briefing(simulation.scene.first.backend.briefing),
            lambda path: read_briefing(path.read_text(errors="replace"), "file"),
        ),
        "commands": ((folder / "commands.jsonl").read_bytes(), replay),
        "state": ((folder / "state.npz").read_bytes(), lambda path: simulation.restore_state(State.load(path))),
        "recording": ((folder / "drive.mcap").read_bytes(), play),
    }


@pytest.mark.parametrize("piece", ['"\\', "„", "a.", "[", "{a.a.a.a.a.a="])
def test_a_toml_file_of_one_piece_repeated_is_refused(tmp_path, piece):
    """At this size, a reader whose time grew with the square would take hours."""
    (tmp_path / "file.toml").write_text(f"x{piece * (900_000 // len(piece.encode()))}b = 1", encoding="utf-8")
    with pytest.raises(grouser.InputError):
        grouser.load_scenario(tmp_path / "file.toml")


TEXTS = ("scenario", "template", "overrides", "study", "soil", "wind", "table", "numerals", "briefing", "commands")


@pytest.mark.parametrize("name", [*TEXTS, "state", "recording"])
def test_a_damaged_file_is_read_or_refused(formats, tmp_path, name):
    content, read = formats[name]
    path = Path(tmp_path, "file.toml")
    path.write_bytes(content := content.encode() if isinstance(content, str) else content)
    read(path)
    for data in damaged(content, ROUNDS):
        path.write_bytes(data)
        with contextlib.suppress(grouser.InputError):
            read(path)
