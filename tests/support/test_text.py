import pytest

from grouser.support.errors import InputError
from grouser.support.text import read_text

TEXT = "height = 3  # 20 °C, Café\nsecond line\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_encoding_and_line_end_gives_the_same_text(tmp_path, encoding, line_end):
    (tmp_path / "a").write_bytes(TEXT.replace("\n", line_end).encode(encoding))
    assert read_text(tmp_path / "a", 1000) == TEXT


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"x" * 1001, "too large"), (b"seed = 1\n" + bytes(90), "damaged"), (TEXT.encode("utf-16")[:-1], "cut short")],
)
def test_refusals_name_the_cause(tmp_path, content, cause):
    (tmp_path / "a").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path / "a", 1000)


def test_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        read_text(tmp_path, 1000)
