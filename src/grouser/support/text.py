"""Decodes the text files that users bring, however their editor or spreadsheet saved them."""

import codecs
from pathlib import Path

from grouser.support.errors import InputError

# UTF-32 comes first, since its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_END_OF_FILE_MARK = "\x1a"  # left by DOS programs


def read_text(path: Path, max_bytes: int) -> str:
    """A file's text with "\\n" line ends. A file over `max_bytes` is refused unread."""
    try:
        with path.open("rb") as file:
            oversized = path.stat().st_size > max_bytes
            content = b"" if oversized else file.read(max_bytes + 1)  # a pipe has no size
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if oversized or len(content) > max_bytes:
        raise InputError(f"{path}: is too large: the limit for this kind of text file is {max_bytes / 1e6:g} MB")
    text, typed = decode(content), content.endswith("\ufffd".encode())
    del content
    if "\0" in text:
        raise InputError(f"{path}: is not plain text, or is damaged (it holds zero bytes); save it again as text")
    if text.endswith("\ufffd") and not typed:
        raise InputError(f"{path}: is cut short in the middle of a character; copy or save it again")
    return text


def decode(content: bytes) -> str:
    """Text from UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, or else from Windows-1252."""
    try:
        text = content.decode(encoding := _encoding(content))
    except UnicodeDecodeError:
        text = content.removeprefix(codecs.BOM_UTF8).decode("cp1252" if encoding == "utf-8" else encoding, "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip(_END_OF_FILE_MARK)


def _encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    # Unmarked UTF-16 shows by the zero high byte of each ASCII character.
    even, odd = content[0:400:2], content[1:400:2]
    if odd.count(0) > len(odd) / 2 and even.count(0) < len(even) / 10:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and odd.count(0) < len(odd) / 10:
        return "utf-16-be"
    return "utf-8"
