"""Times in a table, through the wind series that users bring."""

import pytest

from grouser import InputError
from grouser.world.wind_series import read_wind


def read(tmp_path, *times, heading="time"):
    (tmp_path / "wind.csv").write_text(f"{heading};speed;direction\n" + "".join(f"{time};5;270\n" for time in times))
    return read_wind(tmp_path / "wind.csv", None)


@pytest.mark.parametrize(
    "times",
    [
        ("12/03/2024 23:59:30", "13/03/2024 00:00:30"),
        ("3/12/2024 11:59:30 PM", "3/13/2024 12:00:30 AM"),
        ("31.12.2023 23:59", "01.01.2024 00:00"),
        ("2024/03/04 23:59:30.5", "2024/03/05 00:00:30.5"),
        ("29-Feb-2024 23:59:30", "1-Mar-2024 00:00:30"),
        ("March 4, 2024 10:00", "March 4, 2024 10:01"),
        ("04/03/2024 10:00", "04/03/2024 10:01"),  # within one day, the order does not matter
    ],
)
def test_a_minute_is_a_minute_in_any_spelling(tmp_path, times):
    assert read(tmp_path, *times).duration == 60


def test_dates_that_can_be_read_two_ways_are_refused(tmp_path):
    with pytest.raises(InputError, match="the day or the month first"):
        read(tmp_path, "04/03/2024 23:59", "05/03/2024 00:00")


def test_the_line_that_is_no_time_is_named(tmp_path):
    with pytest.raises(InputError, match="line 3: 'noon' is no time"):
        read(tmp_path, "14/03/2024 10:00", "noon", "14/03/2024 14:00")


def test_a_spreadsheet_s_serial_dates_are_not_taken_for_seconds_without_a_note(tmp_path):
    assert "spreadsheet's dates" in read(tmp_path, 45365.5, 45365.75).notes[0]
    in_days = read(tmp_path, 45365.5, 45365.75, heading="time (days)")
    assert (in_days.duration, in_days.notes) == (21_600, [])
