"""The steps from a Gazebo world, or from one model, to what the ground takes of it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from grouser.rovers.importing.documents import read_document
from grouser.rovers.importing.meshes import MeshLoader
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Body, Notes, listing, outlines
from grouser.rovers.importing.sdf.document import Document
from grouser.rovers.importing.sdf.frames import Frames
from grouser.rovers.importing.sdf.geometry import Geometry
from grouser.rovers.importing.sdf.links import Part, read_body, read_parts
from grouser.rovers.importing.sdf.model import finish_frames
from grouser.rovers.importing.unread import Node, report_unread
from grouser.support.arrays import Floats
from grouser.support.errors import InputError
from grouser.world.planets import Planet, PlanetName
from grouser.world.readers.sdf.entities import Entities, apply_state, holder_of, sort_links
from grouser.world.readers.sdf.environment import Location, read_location, read_planet, read_sun
from grouser.world.readers.sdf.ground_choice import GroundChoice, choose_ground
from grouser.world.readers.sdf.ground_grid import make_elevation
from grouser.world.readers.sdf.ground_image import paint_ground
from grouser.world.readers.sdf.ground_visuals import take_visuals
from grouser.world.readers.sdf.height_maps import HeightMap, HeightMapReader
from grouser.world.readers.sdf.props import LooseModel, Props
from grouser.world.terrain.elevation import Elevation
from grouser.world.terrain.obstacles import PlacedObject
from grouser.world.terrain.orthoimage import Orthoimage
from grouser.world.terrain.settings import TerrainSettings

MAX_LINKS = 5000
MAX_LOOSE = 500
_LARGEST_LOOSE = 10.0  # m across; a larger model is scenery that was not marked static
_KINDS = {"heightmap": "height map"}
# How Gazebo shows, steps and logs a world, which cannot change what is in it.
_WITHOUT_EFFECT = ("gui", "audio")
_OWN_SYSTEMS = re.compile(r"(physics|sensors|scene-broadcaster|user-commands|imu|navsat|contact|magnetometer)-system")


@dataclass(frozen=True, eq=False)
class GazeboWorld:
    planet: Planet
    location: Location
    sun: Floats | None  # the unit vector toward it
    elevation: Elevation | None  # without one, the ground is endless and at the height `level`
    level: float
    orthoimage: Orthoimage | None
    ground: tuple[str, ...]  # what was taken as the ground
    fixed: tuple[PlacedObject, ...]
    loose: tuple[LooseModel, ...]
    notes: tuple[str, ...]


def read_world(settings: TerrainSettings, planet: PlanetName | None) -> GazeboWorld:
    """`planet` is the scenario's, if it names one."""
    path, notes = Path(settings.source), Notes()
    try:
        return _WorldReader(path, settings, notes).read(planet)
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply; put its models directly in the world") from None
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None


class _WorldReader:
    def __init__(self, path: Path, settings: TerrainSettings, notes: Notes) -> None:
        self._path, self._settings, self._notes = path, settings, notes
        resolver = FileResolver(path, {}, notes)
        root = read_document(path, {}, resolver, notes)
        if root.tag != "sdf":
            raise InputError(f"begins with <{root.tag}>, where a Gazebo world or model has <sdf>; name another file")
        root = Document(root, path, {}, notes).root
        self._is_model = (world := root.find("world")) is None
        if world is None:
            if root.find("model") is None:
                raise InputError("\n".join(["has no <world> or <model>; name another file", *notes.lines()]))
            world = Element("world")
            world.extend(root)
        elif len(root) > 1:
            notes.add("Only the first <world> is read, and nothing beside it")
        self._frames = Frames(Node(world))
        if len(self._frames.of_kind("link")) > MAX_LINKS:
            raise InputError(f"has over {MAX_LINKS:,} links, the limit; merge some of its scenery into one mesh")
        self._geometry = Geometry(MeshLoader(resolver, notes, "z"), notes)  # Gazebo does not turn glTF meshes

    def read(self, chosen: PlanetName | None) -> GazeboWorld:
        frames, notes, settings = self._frames, self._notes, self._settings
        saved_lights = apply_state(frames)
        entities = sort_links(frames, self._is_model, notes)
        links = [*entities.fixed, *(link for own in entities.loose.values() for link in own)]
        parts = {link: read_parts(link, frames, self._geometry) for link in links}
        self._fix_scenery(entities, parts)

        fixed_parts = [part for link in entities.fixed for part in parts[link]]
        reader = HeightMapReader(settings, notes)
        maps = [one for part in fixed_parts if part.kind == "heightmap" and (one := reader.read(part))]
        ground = choose_ground(fixed_parts, maps, settings.ground, notes)
        elevation = make_elevation(ground, settings, notes) if ground.patches else None
        orthoimage = self._paint(ground, maps, fixed_parts, elevation)
        taken = {piece.part for piece in ground.pieces}
        left = {link: [part for part in own if part not in taken] for link, own in parts.items()}
        fixed, loose = self._solids(entities, left)
        level = self._level(ground, fixed)

        planet = read_planet(frames.top, chosen, notes)
        location, sun = read_location(frames.top, planet, notes), read_sun(frames, saved_lights, notes)
        self._name_the_rest()
        names = tuple(f"{one.part.name} ({_KINDS.get(one.part.kind, one.part.kind)})" for one in ground.pieces)
        taken_as = [f"The ground, which becomes soil, is {listing(list(names), 8)} (key: terrain.ground)"] * bool(names)
        lines = tuple(f"{self._path.name}: {line}." for line in (*taken_as, *notes.lines()))
        if elevation:
            elevation = replace(elevation, location_deg=location.degrees, north_deg=location.north_deg)
        return GazeboWorld(planet, location, sun, elevation, level, orthoimage, names, fixed, loose, lines)

    def _fix_scenery(self, entities: Entities, parts: dict[str, list[Part]]) -> None:
        """Take the models that are not static, but cannot be loose, as fixed."""
        for count, (name, links) in enumerate(list(entities.loose.items())):
            own = [part for link in links for part in parts[link]]
            points = outlines(shape for part in own for shape in part.shapes)
            if any(part.collides and part.kind in ("heightmap", "plane") for part in own):
                pass
            elif not any(part.collides and part.shapes for part in own):
                self._notes.add("Models that are not static, but collide with nothing, stay where they are", name)
            elif np.ptp(points, axis=0).max() > _LARGEST_LOOSE:
                self._notes.add(f"Models over {_LARGEST_LOOSE:g} m across are fixed, though they are not static", name)
            elif count >= MAX_LOOSE:
                self._notes.add(
                    f"Only the first {MAX_LOOSE} models that are not static are loose; these are fixed", name
                )
            else:
                continue
            entities.fixed.extend(entities.loose.pop(name))

    def _paint(
        self, ground: GroundChoice, maps: list[HeightMap], parts: list[Part], elevation: Elevation | None
    ) -> Orthoimage | None:
        drawn, meshes = [one for one in maps if not one.part.collides], take_visuals(ground, parts)
        for one in drawn:
            twins = (other for other in ground.patches if isinstance(other, HeightMap))
            if not any(one.path == other.path and np.allclose(one.bounds, other.bounds, atol=0.01) for other in twins):
                text = "Height maps that are drawn unlike any that collides give only their textures"
                self._notes.add(text, one.part.name)
        if self._settings.image:
            for one in drawn:
                one.node.skip_children("texture", "blend")
            return None
        size = elevation.size if elevation else self._settings.size or (np.inf, np.inf)
        return paint_ground(drawn, meshes, ground.level, np.divide(size, 2), self._notes)

    def _solids(
        self, entities: Entities, parts: dict[str, list[Part]]
    ) -> tuple[tuple[PlacedObject, ...], tuple[LooseModel, ...]]:
        frames, fixed, loose = self._frames, [], []
        props = Props((shape for own in parts.values() for part in own for shape in part.shapes), self._notes)
        for link in entities.fixed:
            frames.entries[link].node.skip_children("inertial")
            fixed.append(props.fixed(holder_of([link], frames), [self._body(link, parts[link])]))
        for name, links in entities.loose.items():
            bodies = [self._body(link, parts[link]) for link in links]
            placed = props.fixed(name, bodies)
            if model := placed and props.loose(placed, bodies, frames.pose(name)):
                loose.append(model)
            else:
                self._notes.add("Models with no usable mass are fixed, though they are not static", name)
                fixed.append(placed)
        return tuple(filter(None, fixed)), tuple(loose)

    def _body(self, link: str, parts: list[Part]) -> Body:
        """As in Gazebo, a link with no <inertial> has 1 kg."""
        body = read_body(link, parts, self._frames, self._notes)
        body.mass = body.mass if self._frames.entries[link].node.find("inertial") else 1.0
        return body

    def _level(self, ground: GroundChoice, fixed: tuple[PlacedObject, ...]) -> float:
        if ground.pieces:
            return ground.level or 0.0
        level = min((float(points[:, 2].min()) for one in fixed for points in one.pieces), default=0.0)
        self._notes.add(
            f"Nothing in it is taken as ground, so level soil is laid at z = {level:.4g} m (key: terrain.ground)"
        )
        return level

    def _name_the_rest(self) -> None:
        world, notes = self._frames.top, self._notes
        world.get("name")
        world.skip_children(*_WITHOUT_EFFECT)
        for physics in (child for child in world.children if child.tag == "physics"):
            notes.add("Its <physics> is not used; the scenario's [physics] table sets the step")
            physics.skip()
        for node in world.walk():
            if node.tag == "plugin" and not node.is_read:
                if not _OWN_SYSTEMS.search(node.get("filename")):
                    name = node.get("name").rpartition("::")[2] or node.get("filename") or "unnamed"
                    notes.add("Gazebo plugins are not run", name, in_full=True)
                node.skip()
        finish_frames(self._frames)
        report_unread(world, notes)
