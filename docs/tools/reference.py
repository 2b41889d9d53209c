"""Writes the generated pages of docs/reference. With --check, it only fails if one is out of date."""

import sys
from pathlib import Path

import api
import commands
import keys

for name, generator in {"keys": keys, "commands": commands, "python": api}.items():
    file, text = Path(__file__).parents[1] / "reference" / f"{name}.md", generator.page()
    if "--check" not in sys.argv:
        file.write_text(text, encoding="utf-8")
    elif file.read_text(encoding="utf-8") != text:
        sys.exit(f"{file} is out of date; run make reference")
