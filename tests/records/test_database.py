import contextlib
import csv
import io
import os
import shutil
import sqlite3
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser import History, InputError, Simulation, load_scenario
from grouser.records.database import VERSION, connect, database_path
from grouser.records.export import table_csv
from grouser.records.folder import create_run_folder
from grouser.records.history import likeness
from grouser.records.journal import Decision, Journal

FACTS = {"rover": "yutu", "planet": "moon", "driver": "guided"}
SHORT = {"duration": 1, "terrain.source": "flat"}

WRITER = """
import itertools, sys
from grouser.records.folder import create_run_folder
from grouser.records.journal import Decision, Journal
journal = Journal()
print("ready", flush=True)
sys.stdin.readline()
folder = create_run_folder(None, "w", 'name = "w"\\nseed = 1')
journal.begin(folder, {"rover": "yutu", "planet": "moon", "driver": "guided"})
for number in itertools.count():
    assert journal.decide(Decision(number, "obstacle", "rock", "?", {}, "cross", picture=bytes(20_000))), journal.fault
    print(journal.run, number, flush=True)
"""


@contextlib.contextmanager
def journal_of(name="test", **facts):
    journal = Journal()
    journal.begin(create_run_folder(None, "test", load_scenario({"name": name}).to_toml()), FACTS | facts)
    with contextlib.closing(journal):
        yield journal


def crater(depth, choice="cross", **more):
    return Decision(0.0, "obstacle", "crater", "Cross it?", {"diameter": 3.0, "depth": depth}, choice, **more)


def test_runs_that_start_together_and_are_killed_keep_every_acknowledged_decision():
    with contextlib.ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        writers = [stack.enter_context(subprocess.Popen([sys.executable, "-c", WRITER], **pipes)) for _ in range(3)]
        for writer in writers:
            stack.callback(writer.kill)
            assert writer.stdout.readline() == "ready\n"
        for writer in writers:
            print(file=writer.stdin, flush=True)
        said = [[writer.stdout.readline() for _ in range(10)] for writer in writers]
        with History() as history:
            assert [run["outcome"] for run in history.runs()] == ["running"] * 3
        for writer, lines in zip(writers, said, strict=True):
            writer.kill()
            lines += [line for line in writer.stdout if line.endswith("\n")]
    with History() as history:
        assert [run["outcome"] for run in history.runs()] == ["interrupted"] * 3
        for lines in said:
            run, last = map(int, lines[-1].split())
            assert [decision["time"] for decision in history.decisions(run)][: last + 1] == list(range(last + 1))


def test_a_run_is_seen_as_running_from_its_own_process():
    with journal_of() as journal, History() as history:
        assert [history.run("last")["outcome"] for _ in range(2)] == ["running", "running"]
        journal.end({"outcome": "reached", "distance": 2.0})
        assert (history.run(1)["outcome"], history.run(1)["distance"]) == ("reached", 2.0)


def newer(path):
    with contextlib.closing(connect(path)) as connection:
        connection.execute(f"PRAGMA user_version = {VERSION + 1}")


def foreign(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE runs (kilometres)")


@pytest.mark.parametrize(
    ("make", "cause"),
    [(newer, "newer Grouser"), (foreign, "another program"), (lambda path: path.write_text("x" * 999), "move it away")],
)
def test_a_database_that_is_not_ours_to_write_is_refused_untouched_and_the_run_is_kept(runs_folder, make, cause):
    runs_folder.mkdir()
    make(database_path())
    before = database_path().read_bytes()
    with pytest.raises(InputError, match=cause):
        History()
    summary = Simulation(load_scenario(None, SHORT)).run()
    assert summary["outcome"] == "completed"
    assert cause in summary["notes"][-1]
    assert database_path().read_bytes() == before
    assert [file.name for file in runs_folder.glob("runs.sqlite*")] == ["runs.sqlite"]

    database_path().unlink()
    with History() as history:
        assert [run["run_dir"] for run in history.runs() + history.runs()] == [summary["run_dir"]] * 2


def test_a_runs_folder_can_be_moved(runs_folder, tmp_path):
    with journal_of():
        moved = tmp_path / "elsewhere"
    shutil.move(runs_folder, moved)
    with History(moved / "runs.sqlite") as history:
        assert history.run(1)["run_dir"].startswith(str(moved))


def test_reading_makes_no_database(runs_folder):
    with History() as history:
        assert history.runs() == []
        with pytest.raises(InputError, match="has no run"):
            history.run("1; DROP TABLE runs")
    assert not runs_folder.exists()


def test_the_likest_concluded_cases_come_first_and_undone_ones_count():
    with journal_of() as journal:
        mark = journal.mark()
        for depth, outcome in ((0.2, "passed"), (0.62, "tipped"), (0.9, "stuck")):
            journal.conclude(journal.decide(crater(depth)), outcome, {})
        journal.decide(crater(0.6))
        journal.undo(mark)
    with journal_of(rover="lru") as journal:
        journal.conclude(journal.decide(crater(0.62)), "passed", {})
    with History() as history:
        cases = history.similar("obstacle", "crater", {"diameter": 3.0, "depth": 0.6}, "yutu", "moon")
        assert [(case["outcome"], case["undone"]) for case in cases] == [
            ("tipped", True),
            ("stuck", True),
            ("passed", False),
        ]
        assert history.similar("obstacle", "rock", {}, "yutu", "moon") == []


measurements = st.dictionaries(st.sampled_from("abcd"), st.floats(-1e3, 1e3).filter(lambda x: not 0 < abs(x) < 1e-3))


@given(measurements, measurements)
def test_likeness_is_symmetric_bounded_and_free_of_units(one, other):
    assert likeness(one, one) == 1
    assert 0 <= likeness(one, other) == likeness(other, one) <= 1
    in_millimetres = [{key: 1e3 * value for key, value in case.items()} for case in (one, other)]
    assert likeness(*in_millimetres) == pytest.approx(likeness(one, other))


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", " -2", "'); DROP TABLE runs; --", 'a,"b"\nc', "月球"])
def test_names_and_notes_stay_text_in_sql_and_csv(text):
    with journal_of(text) as journal:
        journal.decide(crater(0.2, operator=text, note=text))
        journal.log(0.0, "note", text)
    with History() as history:
        assert history.runs()[0]["name"] == history.decisions(1)[0]["note"] == text
        for table, column in (("runs", "name"), ("decisions", "note"), ("decisions", "operator"), ("events", "text")):
            (row,) = csv.DictReader(io.StringIO(table_csv(history, table, history.runs()), newline=""))
            assert row[column] in (text, f"'{text}")
            assert not row[column].lstrip().startswith(("=", "+", "-", "@"))


@pytest.mark.parametrize("out", [None, "elsewhere"])
def test_a_run_that_is_killed_as_its_folder_is_made_is_listed(runs_folder, tmp_path, out):
    script = f"""
import os, sys, grouser
make = os.mkdir
def mkdir(path, *mode):
    make(path, *mode)
    if os.path.basename(path).endswith(("-doomed", "elsewhere")):
        os._exit(9)
os.mkdir = mkdir
grouser.Simulation(grouser.load_scenario({{"name": "doomed", "terrain.source": "flat"}})).run({out!r})
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 9
    with History() as history:
        (run,) = history.runs()
    assert (run["name"], run["outcome"], os.path.isdir(run["run_dir"])) == ("doomed", "interrupted", True)


def test_an_unfinished_folder_that_the_database_lacks_is_listed(runs_folder):
    (runs_folder / "cut").mkdir(parents=True)
    (runs_folder / "cut" / "scenario.toml").write_text(load_scenario().to_toml())
    with History() as history:
        assert [run["outcome"] for run in history.runs()] == ["interrupted"]


def test_a_folder_that_is_no_run_does_not_hide_the_others(runs_folder):
    scenario = load_scenario(None, {"seed": 12345}).to_toml()
    for name, text in (("good", scenario), ("list", scenario), ("seed", scenario.replace("12345", "9" * 30))):
        (runs_folder / name).mkdir(parents=True)
        (runs_folder / name / "scenario.toml").write_text(text)
    (runs_folder / "list" / "summary.json").write_text("[1]")
    with History() as history:
        assert [run["run_dir"] for run in history.runs()] == [str(runs_folder / "good")]


def test_a_run_whose_folder_cannot_be_made_is_not_listed(simulate, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="cannot be written"):
        simulate().run(tmp_path / "file" / "run")
    with History() as history:
        assert history.runs() == []
