import numpy as np
import pytest

from grouser.records.telemetry import TelemetryWriter, read_telemetry


def rows(times):
    return np.column_stack([times, 1e6 + np.asarray(times) / 1000])


def test_a_long_file_is_thinned_and_a_cut_line_left_out(tmp_path):
    writer = TelemetryWriter(tmp_path / "t.csv", ["time", "x"])
    writer.write(rows(np.arange(10_001.0)))
    writer.close()
    with (tmp_path / "t.csv").open("a") as file:
        file.write("10001.0,10")
    read = read_telemetry(tmp_path / "t.csv", most=100)
    assert 50 <= len(read["time"]) <= 101
    assert read["time"][[0, -1]].tolist() == [0, 10_000]
    assert read["x"] == pytest.approx(1e6 + read["time"] / 1000, abs=1e-6)


def test_going_back_drops_the_abandoned_rows(tmp_path):
    writer = TelemetryWriter(tmp_path / "t.csv", ["time", "=cmd"])
    writer.write(rows(np.arange(5000.0)))
    writer.rewind(2.0)
    writer.write(rows([2.0, 2.5]))
    writer.close()
    read = read_telemetry(tmp_path / "t.csv")
    assert list(read) == ["time", "'=cmd"]
    assert read["time"].tolist() == [0, 1, 2, 2.5]
