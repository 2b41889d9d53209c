import itertools

import pytest

from grouser.support.errors import InputError
from grouser.support.text import decode, read_text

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


WORDS = ["°", "µm", "Jürgen Größe", "ÉTÉ", "m²", "±0.5", "€", "“sand”", "…", "1\xa0001,25", "−2,5", "玉兔号", "Луноход"]
FILES = [
    "# {}\nseed = 1\n",
    "x\ty\t{}\n1\t2\t3\n",
    "{};;;\n;;;\n1;2;3;\n",
    '<?xml version="1.0" encoding="utf-8"?>\n<robot name="{}"/>',
    '<?xml version="1.0" encoding="windows-1252"?>\n<robot name="{}"/>',
    "1.25,2.5,3\n" * 20_000 + "# {}\n",
]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le"])
def test_one_word_beyond_ascii_is_read_in_a_tiny_file_and_at_the_end_of_a_long_one(encoding):
    for file, word, padding in itertools.product(FILES, WORDS, ("", "\n")):  # bytes of even length pass for UTF-16
        text = file.format(word) + padding
        if word.encode(encoding, "ignore").decode(encoding) == word:
            assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b"", ""),
        (b"1,2\r\n3,4\r\n\x1a", "1,2\n3,4\n"),
        (b"\xef\xbb\xbf# 20 \xb0C\n", "# 20 °C\n"),
        (b"# \x81 20 \xb0C\n", "# \ufffd 20 °C\n"),
    ],
    ids=["empty", "from DOS", "marked as UTF-8 but not", "a byte that Windows-1252 lacks"],
)
def test_odd_files_are_read(content, text):
    assert decode(content) == text
