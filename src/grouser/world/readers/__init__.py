"""Reads users' elevation files.

`formats` opens a file as a `StoredGrid`, `georeference` puts it on its `globe` and `sites` chooses a part. `sampling`
reads that part, with `heights` for the scale, `voids` for the holes and `terraces` for coarse rounding.
"""

from dataclasses import replace
from pathlib import Path

from grouser.support.errors import InputError
from grouser.world.planets import PlanetName
from grouser.world.readers.formats import open_grid
from grouser.world.readers.georeference import find_georef
from grouser.world.readers.heights import check_grid
from grouser.world.readers.sampling import SiteReader
from grouser.world.readers.sites import choose_site
from grouser.world.readers.stored import StoredGrid
from grouser.world.terrain.elevation import Elevation
from grouser.world.terrain.settings import TerrainSettings


def read_elevation(settings: TerrainSettings, planet: PlanetName | None, survey: bool = False) -> Elevation:
    """The site that `settings` chooses from its file. `planet` is the scenario's, if it names one.

    A `survey` is for looking, not driving: a site too large to hold is read in strips and thinned.
    """
    try:
        with open_grid(settings) as grid:
            check_grid(grid, settings)
            grid.notes += _unused_keys(grid, settings)
            georef = find_georef(grid, settings, planet, grid.notes)
            if planet and georef.planet and planet != georef.planet:
                note = f"The file is a map of {georef.planet}, but world.planet, {planet}, sets the gravity."
                grid.notes.append(note)
            site = choose_site(georef, settings, survey, grid.notes)
            reader = SiteReader(grid, georef, site, settings)
            elevation = reader.read(survey)
            if not settings.image or survey:
                return elevation
            from grouser.world.readers.orthoimages import SiteMap, read_orthoimage

            notes = list(elevation.notes)
            where = SiteMap(elevation.size, reader.pixels_at, georef, grid.crs, grid.transform is not None)
            return replace(elevation, orthoimage=read_orthoimage(settings, where, notes), notes=tuple(notes))
    except InputError as error:
        named = str(error).startswith(str(Path(settings.source)))
        raise InputError(str(error) if named else f"{settings.source}: {error}") from None


def _unused_keys(grid: StoredGrid, settings: TerrainSettings) -> list[str]:
    """A note for each key that is given, and that does nothing for this kind of file."""
    unused = {} if grid.from_points else dict.fromkeys(("up", "ceiling"), "a mesh or a point cloud")
    if grid.format != "text points":
        unused["columns"] = "a text file of points"
    return [
        f"terrain.{key} is not used, because it is only for {purpose}."
        for key, purpose in unused.items()
        if getattr(settings, key) is not None
    ]
