import pytest

from grouser.records.commands import CommandLog, Entry, read_commands
from grouser.support.errors import InputError

ENTRIES = [Entry(step, "motors", [["pan", "speed", step / 7]]) for step in range(3)]


@pytest.fixture
def stored(tmp_path):
    log = CommandLog()
    log.append(ENTRIES[0])
    log.move_to(tmp_path / "commands.jsonl")
    for entry in ENTRIES[1:]:
        log.append(entry)
    return tmp_path / "commands.jsonl"


def test_a_log_cut_by_a_kill_opens_up_to_its_last_whole_entry(stored):
    assert list(read_commands(stored)) == ENTRIES
    stored.write_bytes(stored.read_bytes()[:-9])
    assert list(read_commands(stored)) == ENTRIES[:2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [('"version": 1', '"version": 2', "newer Grouser"), ('"step":1', '"stop":1', "line 3"), ("format", "", "not a")],
)
def test_a_damaged_log_is_refused(stored, old, new, message):
    stored.write_text(stored.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        list(read_commands(stored))
