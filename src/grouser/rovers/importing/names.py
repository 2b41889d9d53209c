"""Removes control characters from a model's names, so that each fits on one line of a table or a log."""

from xml.etree.ElementTree import Element

from grouser.rovers.importing.raw_model import CONTROL_CHARACTERS, Notes, unique

_NAMING_KEYS = ("name", "link", "model", "prefix")


def replace_control_characters(root: Element, notes: Notes) -> None:
    """Rename whatever has a line break, a tab or the like in its name, wherever that name is used."""
    names = dict.fromkeys(element.get(key, "").strip() for element in root.iter() for key in _NAMING_KEYS)
    renamed: dict[str, str] = {}
    for name in filter(CONTROL_CHARACTERS.search, list(names)):
        renamed[name] = unique(CONTROL_CHARACTERS.sub("_", name), names)
        names[renamed[name]] = None
        notes.add("Line breaks and other control characters in names are replaced by _", renamed[name])
    for element in root.iter():
        for key, text in element.items():
            if text.strip() in renamed:
                element.set(key, renamed[text.strip()])
            elif CONTROL_CHARACTERS.search(text):  # at the ends of a name, or between numbers
                element.set(key, CONTROL_CHARACTERS.sub(" ", text).strip())
