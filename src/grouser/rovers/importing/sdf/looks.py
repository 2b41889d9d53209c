"""The colour or texture that a visual's <material> gives, by its own figures, a PBR map or an Ogre script."""

import functools
import re
from pathlib import Path

from grouser.rovers.description import Vec3
from grouser.rovers.importing.materials import Material, read_texture
from grouser.rovers.importing.meshes import albedo
from grouser.rovers.importing.packages import in_any_case
from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.importing.sdf.elements import skip_defaults, text
from grouser.rovers.importing.unread import Node
from grouser.rovers.importing.values import parse_numbers
from grouser.rovers.solids import vec3
from grouser.support.errors import InputError
from grouser.support.text import read_text

_MAX_SCRIPT_BYTES = 5_000_000
# Near the plain colours of Gazebo's own script, whose materials are called Gazebo/Red, Gazebo/RedBright and so on.
_STOCK_COLORS = {
    "white": (1, 1, 1),
    "grey": (0.7, 0.7, 0.7),
    "gray": (0.7, 0.7, 0.7),
    "darkgrey": (0.175, 0.175, 0.175),
    "darkgray": (0.175, 0.175, 0.175),
    "black": (0, 0, 0),
    "flatblack": (0.1, 0.1, 0.1),
    "red": (1, 0, 0),
    "green": (0, 1, 0),
    "blue": (0, 0, 1),
    "skyblue": (0.13, 0.44, 0.7),
    "yellow": (1, 1, 0),
    "orange": (1, 0.51, 0.05),
    "purple": (1, 0, 1),
    "turquoise": (0, 1, 1),
    "gold": (0.8, 0.65, 0.12),
}


class Looks:
    """Each picture and script is read once."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._texture = functools.cache(functools.partial(read_texture, notes=notes))
        self._scripted = functools.cache(self._from_script)

    def of(self, visual: Node) -> Material:
        """Without a colour, the shape keeps its own."""
        if (material := visual.find("material")) is None:
            return Material()
        diffuse, ambient = _color(material, "diffuse"), _color(material, "ambient")
        material.skip_children("specular", "shininess", "shader", "double_sided", "render_order")
        skip_defaults(material, emissive=(0, 0, 0, 1), lighting=1)
        found = Material()
        if script := material.find("script"):
            found = self._scripted(text(script, "name"), tuple(uri.text() for uri in script.findall("uri")))
        for workflow in pbr.findall("metal", "specular") if (pbr := material.find("pbr")) else ():
            workflow.skip_children("metalness", "roughness", "glossiness")
            if picture := text(workflow, "albedo_map"):
                found = self._painted(picture, diffuse if diffuse and any(diffuse) else (1, 1, 1)) or found
        color = diffuse or ambient
        return Material(albedo(color)) if color and not found.texture else found

    def _painted(self, picture: str, tint: Vec3) -> Material | None:
        texture = self._texture(picture, tint)
        return Material(vec3(texture.mean), texture) if texture else None

    def _from_script(self, name: str, uris: tuple[str, ...]) -> Material:
        """The first texture or colour of a material in the scripts at `uris`, which also hold the pictures."""
        places = [path for uri in uris if (path := Path(uri)).is_absolute()]
        scripts = [one for path in places for one in (path, *sorted(path.glob("*.material"))) if one.is_file()]
        for script in scripts:
            source = re.sub(r"//.*", "", read_text(script, _MAX_SCRIPT_BYTES))
            start = rf'(?ms)^\s*material\s+"?{re.escape(name)}"?(?=[\s{{:])'
            if not (match := re.search(rf"{start}(.*?)(?=^\s*material\s|\Z)", source)):
                continue
            if picture := re.search(r'\btexture[ \t]+(?:"([^"]+)"|([^\s}]+))', match[1]):
                file, folders = picture[1] or picture[2], (*places, script.parent, script.parent.parent / "textures")
                image = next(filter(None, (in_any_case(folder / file) for folder in folders)), file)
                if re.search(r"\b(scale|rotate|scroll)\s", match[1]):
                    self._notes.add("The scale, turn and shift of a script's texture are left out", name)
                if found := self._painted(str(image), (1, 1, 1)):
                    return found
            colors = dict(re.findall(r"\b(diffuse|ambient)((?:[ \t]+\d*\.?\d+){3})", match[1]))
            if colors:
                return Material(albedo([float(part) for part in (colors.get("diffuse") or colors["ambient"]).split()]))
        stock = re.fullmatch(r"gazebo/(\w+?)(bright|glow|transparent)?", name.lower())
        if stock and stock[1] in _STOCK_COLORS:
            return Material(albedo(_STOCK_COLORS[stock[1]]))
        if name and name != "__default__":
            self._notes.add("Material scripts that are not found, or give no colour or picture, are left out", name)
        return Material()


def _color(material: Node, tag: str) -> Vec3 | None:
    if not (given := text(material, tag)):
        return None
    for count in (4, 3):
        if (found := parse_numbers(given, count)) is not None:
            return vec3(found[:3])
    raise InputError(f"<{tag}>{given[:60]}</{tag}> must be 3 or 4 numbers from 0 to 1, with spaces between")
