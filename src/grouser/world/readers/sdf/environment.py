"""A world's gravity, its Sun and its place on its planet."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.sdf.elements import skip_defaults, switch, text, value, values
from grouser.rovers.importing.sdf.frames import Frames
from grouser.rovers.importing.unread import Node
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.planets import PLANETS, Planet, PlanetName

_SURFACES = {"EARTH_WGS84": "earth", "MOON_SCS": "moon"}
_GRAVITIES = 0.01, 100.0  # m/s², the least and the most that is simulated


class Location(NamedTuple):
    degrees: tuple[float, float] | None = None  # the latitude and east longitude of the origin
    altitude: float = 0.0  # of z = 0
    north_deg: float = 0.0  # the azimuth of north, clockwise from y


def read_planet(world: Node, chosen: PlanetName | None, notes: Notes) -> Planet:
    """The planet that the scenario has `chosen`; or else the one whose gravity is nearest, with the world's gravity."""
    holders = [world, *(child for child in world.children if child.tag == "physics")]  # there, up to SDF 1.5
    holder = next((one for one in holders if text(one, "gravity")), None)
    if holder is None:
        if not chosen:
            notes.add("It gives no gravity, so it is on the Earth, as in Gazebo (key: world.planet)")
        return PLANETS[chosen or "earth"]
    holder.is_read, gravity = True, values(holder, "gravity", (0, 0, 0))
    strength = float(np.linalg.norm(gravity))
    if chosen:
        if not math.isclose(-gravity[2], PLANETS[chosen].gravity, rel_tol=0.01):
            notes.add(f"Its gravity of {strength:.4g} m/s² is not used, because world.planet is {chosen}")
        return PLANETS[chosen]
    if not (gravity[2] < 0 and _GRAVITIES[0] <= strength <= _GRAVITIES[1]):
        raise InputError(
            f"<gravity>{text(holder, 'gravity')[:60]}</gravity> must pull down along z, with {_GRAVITIES[0]:g} to "
            f"{_GRAVITIES[1]:g} m/s²; correct it, or set world.planet"
        )
    if math.hypot(*gravity[:2]) > 1e-3 * strength:
        tilt = math.degrees(math.acos(-gravity[2] / strength))
        notes.add(f"Its gravity leans by {tilt:.2g}°, and is taken as straight down")
    planet = min(PLANETS.values(), key=lambda planet: abs(math.log(planet.gravity / strength)))
    if not math.isclose(strength, planet.gravity, rel_tol=0.02):
        notes.add(
            f"Its gravity of {strength:.4g} m/s² is used, under the sky of the nearest planet, {planet.name} "
            "(key: world.planet)"
        )
    return replace(planet, gravity=strength)


def read_location(world: Node, planet: Planet, notes: Notes) -> Location:
    """The world's x is `heading_deg` anticlockwise from east, so north is that far clockwise from y."""
    if (given := world.find("spherical_coordinates")) is None:
        return Location()
    latitude, longitude = value(given, "latitude_deg", 0), value(given, "longitude_deg", 0)
    if abs(latitude) > 90 or abs(longitude) > 360:
        raise InputError(
            f"<spherical_coordinates>: {latitude:g}, {longitude:g} is off the globe; keep <latitude_deg> within ±90 "
            "and <longitude_deg> within ±180"
        )
    if _SURFACES.get(surface := text(given, "surface_model") or "EARTH_WGS84") != planet.name:
        notes.add(f"Its latitude and longitude are for {surface[:30]}, but are taken to be on {planet.name}")
    if (axes := text(given, "world_frame_orientation") or "ENU") != "ENU":
        notes.add(f"Its world_frame_orientation, {axes[:30]}, is taken as ENU, the only one that gz-sim has")
    heading = math.remainder(value(given, "heading_deg", 0), 360)
    return Location((latitude, math.remainder(longitude, 360)), value(given, "elevation", 0), heading)


def read_sun(frames: Frames, saved: dict[str, Floats], notes: Notes) -> Floats | None:
    """The unit vector toward the brightest directional light. `saved` holds the poses in the world's <state>."""
    holders = [("", frames.top, "")] + [(name, *entry) for name, entry in frames.of_kind("link").items()]
    suns = []
    for owner, holder, scope in holders:
        for light in holder.findall("light"):
            name = light.get("name") or "unnamed"
            if not (switch(light, "light_on", True)):
                light.skip()
            elif light.get("type") == "directional":
                X_WL = frames.pose_of(light, scope, owner)
                toward = -saved.get(name, X_WL)[:3, :3] @ values(light, "direction", (0, 0, -1))
                if not toward.any():
                    raise InputError(f"light {name!r}: its <direction> is all zeros; straight down is 0 0 -1")
                suns.append((_brightness(light), name, toward / np.linalg.norm(toward)))
                light.skip_children("attenuation", "spot", "specular", "visualize")  # none matters to the Sun
                skip_defaults(light, cast_shadows=1)
            else:
                notes.add("Point and spot lights are left out", name, in_full=True)
                light.skip()
    if not suns:
        notes.add("It has no directional light, so the Sun is where world.sun puts it")
        return None
    _, name, toward = max(suns, key=lambda sun: sun[0])
    notes.add(f"The light {name} gives the Sun's direction, but its brightness and colour are the planet's")
    for _, other, _ in (sun for sun in suns if sun[2] is not toward):
        notes.add("Directional lights other than the brightest are left out", other)
    return toward


def _brightness(light: Node) -> float:
    colors = values(light, "diffuse", (1,) * (3 if len(text(light, "diffuse").split()) == 3 else 4))
    return float(colors[:3].sum()) * value(light, "intensity", 1)
