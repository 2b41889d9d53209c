"""From a scenario's `[rover]` table to a rover: finds the files, merges their tables and builds it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from grouser.rovers.description import RoverDescription
from grouser.rovers.importing import sidecar_of
from grouser.rovers.kinds import build_rover
from grouser.rovers.power.settings import PowerDesign
from grouser.rovers.settings import BUNDLED, RoverDesign, RoverSettings, bundled_rovers
from grouser.support.errors import InputError, unknown_name
from grouser.support.settings import merge, validate
from grouser.support.tomlfile import read_toml


def load_rover(settings: RoverSettings) -> RoverDescription:
    """Return the `RoverDescription` for a scenario's `rover`.

    For example, `load_rover(load_scenario(None, {"rover.model": "lru"}).rover)`. The contact model is the scenario's,
    else that of the rover's file, else `soft`.
    """
    origin = settings.model or "rover"
    table = _gather(settings, ())
    if table.get("power", {}).get("enabled") is False:
        table |= {"power": None, "thermal": None}
    design = validate(RoverDesign, table, origin)
    sidecar = sidecar_of(Path(design.model)) if design.model else None
    try:
        rover = build_rover(design)
    except InputError as error:
        beside = f" (with {sidecar.name})" if sidecar and sidecar.is_file() and str(sidecar) != origin else ""
        raise InputError(f"{origin}{beside}: {error}") from None
    rover = replace(rover, devices=rover.devices or design.devices or {})
    if sidecar and sidecar.is_file():
        return replace(rover, assumptions=(f"Overrides are read from {sidecar.name}", *rover.assumptions))
    return rover


def on_mains(settings: RoverSettings) -> RoverSettings:
    """The same rover with no battery to run out and no limits of temperature, as on a test rig."""
    return settings.model_copy(update={"power": PowerDesign(enabled=False)})


def bundled_rover_text(name: str) -> str:
    """The commented TOML file of a bundled rover, for a user to copy and edit."""
    if name not in bundled_rovers():
        raise InputError(unknown_name("rover", name, bundled_rovers()))
    return (BUNDLED / f"{name}.toml").read_text(encoding="utf-8")


def _gather(design: RoverDesign, visited: tuple[Path, ...]) -> dict[str, Any]:
    """`design`'s keys merged over those of the TOML file that it names, recursively down to a layout or a model."""
    table = _table(design)
    if design.model is None:
        return table
    path = BUNDLED / f"{design.model}.toml" if design.model in bundled_rovers() else Path(design.model)
    if path.suffix.lower() != ".toml":
        sidecar = sidecar_of(path)
        if not sidecar.is_file() or sidecar.resolve() in visited:
            return table
        return merge(_table(_read(sidecar)), table)
    if path.resolve() in visited:
        raise InputError(f"{path}: model: leads back to this file; name a layout or a model file")
    del table["model"]
    return merge(_gather(_read(path), (*visited, path.resolve())), table)


def _read(path: Path) -> RoverDesign:
    return validate(RoverDesign, read_toml(path), str(path), path.parent)


def _table(design: RoverDesign) -> dict[str, Any]:
    return design.model_dump(mode="json", exclude_none=True, include=set(RoverDesign.model_fields))
