"""Reads the TOML files that users write.

Valid TOML means what TOML says. In any other file, the mistakes that have only one meaning are corrected, and a title
is left out with a warning.
"""

import re
import tomllib
import warnings
from pathlib import Path
from typing import Any

from grouser.support.errors import InputError, InputWarning
from grouser.support.numerals import reads_two_ways, to_ascii
from grouser.support.text import read_text

MAX_BYTES = 1_000_000
_MAX_DEPTH = 30  # tables and lists within each other

# Comments and strings. While the code between them is corrected, each string is replaced by _PLACEHOLDER.
_OPAQUE = re.compile(
    r"""
    (?P<comment> \#.* | ^[ \t]*(?:(?:;|//).*|(?:```|~~~)\w*[ \t]*$) )
    | (?P<exact> (?<!\\)"{3}(?:\\[\s\S]|[^\\])*?"{3,5} | '{3}[\s\S]*?'{3,5} | '[^'\n]*' )
    | (?<!\\)"(?P<basic> (?:\\.|[^"\\\n])* )"
    | [“”„«"](?P<curly> [^“”»"\n]* )[“”»"]
    | [‘’‚'](?P<curly_single> [^‘’'\n]* )[‘’']
    | (?P<unclosed> ["“”„«‘’‚].* )
    """,
    re.MULTILINE | re.VERBOSE,
)
_PLACEHOLDER = "\0"  # which `read_text` never returns
_WINDOWS_PATH = re.compile(r"[A-Za-z]:\\.*|[^\"\\]*\\[^\"]*\.\w{1,8}(:\w+)?")
_VALID_ESCAPES = re.compile(r'([^\\]|\\[btnfr"\\]|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8})*')
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*[\w\0-]+[ \t]*){{{_MAX_DEPTH}}}")  # tomllib's time grows with its square
_VALUE_ENDS = r"(?=[ \t]*(?:[,}]|$)|[ \t]+#)"  # the # in run#2 may be part of the value
# These keys take a number or a list, so 80,60 may be either. No size is 0, so 0,5 is a half.
_NUMBER_OR_LIST = re.compile(r"(cell_)?size\s*=\s*[1-9]|nodata", re.IGNORECASE)
_WORDS_AT_TOP = re.compile(r"(?:[ \t]*(?:#|[^\s=\[:#][^\n=\[:\0]*)?\n)+(?=[ \t]*(?:\[|[\w.-]+[ \t]*=))")
# Words that may be a setting without its =: a dotted key, a key and a number, or a key and a word.
_LIKE_A_SETTING = re.compile(r"^[ \t]*(?:\w+[._][^\W\d]|[\w-]+[ \t]+[-+.]?\d|[a-z]+[ \t]+\S+[ \t]*#?$)", re.MULTILINE)
_HINTS = (
    (r"^\s*[\w.-]+\s*:", "write = between a key and its value"),
    (r"^\s*[^\W\d][^=]*$", "write = between a key and its value, or # before a title"),
    (r"\d[⁻⁰¹²³⁴-⁹^]", "write a power of ten as 1e3"),
    (r"=\s*$", "give the key a value, or remove the line"),
    (r"=\s*[+-]?\d{1,3},\d{3}\b", "that comma may be a decimal mark or group thousands; write 1.234 or 1234"),
    (
        r"=\s*[+-]?[\d.,]+\s*[^\W\d][\w/]*\s*$|\d\s*[°%]",
        "leave out the unit: values are SI, or degrees if the key says",
    ),
    (r"=\s*\(?[+-]?[\d.]+\s*[, ;]\s*[+-]?[\d.]+", "write a decimal point, or a list in square brackets as [1.5, 2]"),
    (r"=\s*\{[^}]*$", "a table in braces must close on the same line"),
)


def read_toml(path: Path) -> dict[str, Any]:
    """The table in a TOML file, or an InputError that says where it goes wrong."""
    text = read_text(path, MAX_BYTES)
    try:
        corrected, title = _corrected(text)  # which also refuses the keys that would stall tomllib
        try:
            table = tomllib.loads(text)
        except tomllib.TOMLDecodeError:
            table = tomllib.loads(corrected)
            for number, line in title.items():
                note = f"{path}: line {number} ({line[:60]!r}) is left out as a title; put # before it"
                warnings.warn(note, InputWarning, stacklevel=1)
        _check_depth(table, _MAX_DEPTH)
    except RecursionError:
        raise InputError(f"{path}: has brackets or keys nested too deeply: the limit is {_MAX_DEPTH}") from None
    except ValueError as error:
        raise InputError(f"{path}: {_explain(str(error), text)}") from None
    return table


def _check_depth(value: Any, levels: int) -> None:
    if isinstance(value, dict | list):
        if levels < 0:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, levels - 1)


def _corrected(text: str) -> tuple[str, dict[int, str]]:
    """The text corrected to strict TOML, line for line; and the lines that were dropped as a title, by number."""
    strings = []

    def stash(match: re.Match[str]) -> str:
        if match["comment"] or match["unclosed"]:
            return match["unclosed"] or "#"
        if match["curly_single"] is not None:
            strings.append(f"'{match['curly_single']}'")
        else:
            strings.append(match["exact"] or _basic_string(match["basic"] or match["curly"] or ""))
        return _PLACEHOLDER

    code = _fix_code(_OPAQUE.sub(stash, text))
    if _DEEP_KEY.search(code):
        raise RecursionError
    title = {}
    if (top := _WORDS_AT_TOP.match(code)) and not _LIKE_A_SETTING.search(top[0]):
        lines = enumerate(top[0].split("\n"), start=1)
        title = {number: words for number, line in lines if (words := line.strip(" \t#"))}
        code = "\n" * top[0].count("\n") + code[top.end() :]
    return "".join(part + string for part, string in zip(code.split(_PLACEHOLDER), [*strings, ""], strict=True)), title


def _basic_string(content: str) -> str:
    """A Windows path that TOML refuses, such as "C:\\Users\\me\\top.tif", keeps its backslashes."""
    if _WINDOWS_PATH.fullmatch(content) and not _VALID_ESCAPES.fullmatch(content):
        content = content.replace("\\", "\\\\")
    return f'"{content}"'


def _fix_code(code: str) -> str:
    code = to_ascii(re.sub("[\u200b-\u200f\u2060\ufeff]", "", code))
    code = re.sub(rf"(=[ \t]*)([A-Za-z][\w./\\:+-]*){_VALUE_ENDS}", _fix_word, code, flags=re.M)
    code = re.sub(r"\[[^\[\]\n;]*;[^\[\]\n]*\]", _fix_semicolon_list, code)
    comma = rf"(?<!\w)\w*[ \t]*=[ \t]*([+-]?\d+,\d+(?:[eE][+-]?\d+)?){_VALUE_ENDS}"
    code = re.sub(comma, _fix_decimal_comma, code, flags=re.M)
    code = re.sub(r"(?<=[=\[,\s])([+-]?)\.(?=\d)", r"\g<1>0.", code)  # .5
    return re.sub(r"(?<=\d)\.(?=[ \t]*(?:[,}\]#]|$))", ".0", code, flags=re.M)  # 5.


def _fix_semicolon_list(match: re.Match[str]) -> str:
    """[1,5; 2] has decimal commas. [1, 2; 3, 4] and [1,250; 2] are left to be refused."""
    items = [item.strip() for item in match[0][1:-1].split(";")]
    if not all(re.fullmatch(r"[+-]?\d+([.,]\d+)?", item) for item in items):
        return match[0]
    if any("," in item and reads_two_ways(item) for item in items):
        return match[0]
    return f"[{', '.join(item.replace(',', '.') for item in items)}]"


def _fix_decimal_comma(match: re.Match[str]) -> str:
    return match[0] if _NUMBER_OR_LIST.match(match[0]) or reads_two_ways(match[1]) else match[0].replace(",", ".")


def _fix_word(match: re.Match[str]) -> str:
    """Lower-case a keyword such as True, or put quotes round a bare word."""
    word = match[2]
    return match[1] + (word.lower() if word.lower() in ("true", "false", "nan", "inf") else f"'{word}'")


def _explain(fault: str, text: str) -> str:
    cause, _, place = fault.partition(" (at ")
    lines = text.rstrip().split("\n")
    located = re.match(r"line (\d+)", place)
    number = min(int(located[1]), len(lines)) if located else len(lines)
    line = lines[number - 1].strip()[:100]
    code = _OPAQUE.sub(lambda match: "" if match["comment"] else '""', line)
    hint = next((hint for pattern, hint in _HINTS if re.search(pattern, code)), None)
    if "overwrite" in cause or "twice" in cause:
        hint = "this is given twice; keep one"
    elif number == len(lines) and not (located and text.endswith("\n")):
        hint = f"{hint or 'close every quote and bracket'}; or the file may be cut short"
    return f"line {number} is not valid TOML ({cause})" + (f": {hint}" if hint else "") + f"\n    {line}"
