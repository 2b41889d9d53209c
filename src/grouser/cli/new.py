"""`grouser new`."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

from grouser.support.errors import InputError
from grouser.support.files import write_new


def new(
    name: Annotated[str, typer.Argument(help="The file to write. `.toml` is added if it is missing.")],
    source: Annotated[
        str | None, typer.Option("--from", metavar="SCENARIO", help="Copy this scenario instead of the template.")
    ] = None,
    rover: Annotated[str | None, typer.Option(metavar="NAME", help="Write a bundled rover's file instead.")] = None,
) -> None:
    """Write a commented scenario, or a rover, to edit."""
    from grouser.rovers.load import bundled_rover_text
    from grouser.simulation.scenario import BUNDLED, find_scenario, load_scenario
    from grouser.support.text import decode

    path = Path(name if name.lower().endswith(".toml") else f"{name}.toml")
    if rover and source:
        raise InputError("--from copies a scenario and --rover a rover; give one of them")
    if rover:
        write_new(path, bundled_rover_text(rover))
        print(f'Wrote {path}. A scenario uses it with model = "{path.name}" under [rover].')
        return
    original = find_scenario(source) if source else BUNDLED.parent / "template.toml"
    load_scenario(original)
    write_new(path, _moved(decode(original.read_bytes()), original.parent, path.parent))
    print(f"Wrote {path}. Run it with: grouser run {path}")


def _moved(text: str, old: Path, new: Path) -> str:
    """Rewrite the relative file names in a scenario's text for a move from the folder `old` to `new`."""

    def renamed(quoted: re.Match[str]) -> str:
        file = old / quoted["file"].replace("\\", "/")
        if not os.path.isfile(file) or os.path.isabs(quoted["file"]):
            return quoted[0]
        same_drive = file.absolute().drive == new.absolute().drive
        moved = Path(os.path.relpath(file, new)) if same_drive else file.absolute()
        return quoted[0].replace(quoted["file"], moved.as_posix())

    return re.sub(r"""(["'])(?P<file>[^"'\n:]+\.\w+)(:\w+)?\1""", renamed, text)
