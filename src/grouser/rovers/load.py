"""From a scenario's `[rover]` table to a rover: finds the files, lays the tables over each other and builds it."""

from pathlib import Path
from typing import Any

from grouser.rovers.description import RoverDescription
from grouser.rovers.draft import Draft
from grouser.rovers.fitting import fit_out
from grouser.rovers.layouts import build_layout
from grouser.rovers.settings import BUNDLED, RoverDesign, RoverSettings, bundled_rovers
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import merge, validate
from grouser.support.tomlfile import read_toml


def load_rover(settings: RoverSettings) -> RoverDescription:
    """The rover that a scenario asks for. Its `contact` is the scenario's, else its own file's, else "soft"."""
    origin = settings.model or "rover"
    design = validate(RoverDesign, _gather(settings, ()), origin)
    try:
        return fit_out(_draft(design), design)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def bundled_rover_text(name: str) -> str:
    """The commented TOML file of a bundled rover, for a user to copy and edit."""
    if name not in bundled_rovers():
        raise InputError(unknown_name("rover", name, bundled_rovers()))
    return (BUNDLED / f"{name}.toml").read_text(encoding="utf-8")


def _gather(design: RoverDesign, visited: tuple[Path, ...]) -> dict[str, Any]:
    """`design`'s keys, laid over those of the TOML file that it names, and so on down to a layout or a model file."""
    table = design.model_dump(mode="json", exclude_none=True, include=set(RoverDesign.model_fields))
    if design.model is None:
        return table
    path = BUNDLED / f"{design.model}.toml" if design.model in bundled_rovers() else Path(design.model)
    if path.suffix.lower() != ".toml":
        return table
    if path.resolve() in visited:
        raise InputError(f"{path}: model: leads back to this file; name a layout or a model file")
    del table["model"]
    below = validate(RoverDesign, read_toml(path), str(path), path.parent)
    return merge(_gather(below, (*visited, path.resolve())), table)


def _draft(design: RoverDesign) -> Draft:
    if design.layout is None:
        raise InputError('has neither a layout nor a model; add one, such as layout = "rocker-bogie"')
    return build_layout(design, design.layout)
