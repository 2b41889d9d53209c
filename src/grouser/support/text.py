"""Decodes the text files that users bring, however their editor or spreadsheet saved them."""

import codecs
import sys
from pathlib import Path

import chardet

from grouser.support.errors import InputError

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252")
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
    """Text with "\\n" line ends. Bytes that are no text come back with zeros or replacement characters."""
    encoding = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=sys.maxsize)["encoding"]
    text = content.removeprefix(codecs.BOM_UTF8).decode(encoding or "utf-8", "replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").rstrip(_END_OF_FILE_MARK)
