"""The colours and textures of OBJ, COLLADA and glTF meshes. A picture that cannot be used is named and left out."""

import base64
import hashlib
import io
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from trimesh.resolvers import FilePathResolver

from grouser.rovers.description import Vec3
from grouser.rovers.importing.packages import FileResolver
from grouser.rovers.importing.raw_model import Notes
from grouser.rovers.solids import vec3
from grouser.support.pictures import MAX_PIXELS, Texture, open_picture, paint_albedo, painted
from grouser.support.text import decode

_MAX_BYTES = 200_000_000
_FAULTS = {
    "missing": "Textures and materials that are missing are left out",
    "damaged": "Textures that are damaged, or are not pictures, are left out",
    "huge": f"Textures of over {MAX_PIXELS / 1e6:.0f} million pixels are left out",
}
_OTHER_MAPS = ("normalTexture", "emissiveTexture", "metallicRoughnessTexture", "occlusionTexture")


class Material(NamedTuple):
    color: Vec3 | None = None  # with a texture, its mean
    texture: Texture | None = None


def read_texture(file: str, tint: Vec3, notes: Notes) -> Texture | None:
    """The picture at an absolute path, times a display colour. Any other name is one that was not found."""
    path = Path(file)
    try:
        if not (path.is_absolute() and os.path.isfile(path)):
            raise ValueError("missing")
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError("huge")
        return painted(open_picture(path.read_bytes()), tint)
    except ValueError as error:
        notes.add(_FAULTS[str(error)], path.name)
        return None


class MaterialReader(FilePathResolver):
    """Finds the files that one mesh names, for trimesh, which would drop a bad one without a word."""

    def __init__(self, path: Path, notes: Notes) -> None:
        super().__init__(str(path))
        self._path, self._notes, self._finder = path, notes, FileResolver(path, {}, notes)
        self._buffers: list[str] = []
        self._textures: dict[bytes, Texture] = {}

    def get(self, name: str) -> bytes:
        name = re.sub(r"^(-\w+( +([-\d.]+|on|off))+ +)+", "", name.strip())  # the options of an OBJ's map
        found, short = self._finder.file(name), name.replace("\\", "/").rpartition("/")[2]
        try:
            if not found or found.stat().st_size > _MAX_BYTES:
                raise ValueError("huge" if found else "missing")
            data = found.read_bytes()
            if found.suffix.lower() not in (".mtl", ".bin") and name not in self._buffers:
                open_picture(data)
        except ValueError as error:
            self._notes.add(_FAULTS[str(error)], short)
            raise FileNotFoundError(name) from None
        return decode(data).encode() if found.suffix.lower() == ".mtl" else data

    def check_embedded(self) -> None:
        """Name the bad pictures that are inside a glTF file."""
        if (kind := self._path.suffix.lower()) not in (".glb", ".gltf"):
            return
        data = self._path.read_bytes()
        length = int.from_bytes(data[12:16], "little") if kind == ".glb" else 0
        header = json.loads(data[20 : 20 + length] if length else data)
        self._buffers = [buffer.get("uri", "") for buffer in header.get("buffers", ())]
        for index, image in enumerate(header.get("images", ())):
            if "bufferView" in image:
                view = header["bufferViews"][image["bufferView"]]
                uri = self._buffers[view["buffer"]]
                whole = self._at(uri) if uri else data[28 + length :]
                picture = whole[view.get("byteOffset", 0) :][: view["byteLength"]]
            elif image.get("uri", "").startswith("data:"):
                picture = self._at(image["uri"])
            else:
                continue
            try:
                open_picture(picture)
            except ValueError as error:
                self._notes.add(_FAULTS[str(error)], f"{image.get('name') or f'picture {index}'} in {self._path.name}")

    def _at(self, uri: str) -> bytes:
        return base64.b64decode(uri.partition(",")[2]) if uri.startswith("data:") else self.get(uri)

    def material(self, mesh: Any, replacement: Texture | None = None) -> Material:
        if replacement:
            return self._mapped(mesh, replacement)
        given, tint = getattr(mesh.visual, "material", None), np.ones(3)
        factor, image = getattr(given, "baseColorFactor", None), getattr(given, "baseColorTexture", None)
        options = getattr(given, "kwargs", {})
        if factor is not None:
            tint = np.asarray(factor[:3]) / 255
        elif "kd" in options:
            factor = mesh.visual.material.diffuse
        if any(getattr(given, key, None) for key in _OTHER_MAPS) or any(
            re.match("map_|bump|norm", key) for key in options
        ):
            self._notes.add("Texture maps other than the colour's are left out", self._path.name)
        image = image or getattr(given, "image", None)
        if getattr(image, "format", None) and (texture := self._texture(image, tint)):
            return self._mapped(mesh, texture)
        return Material(None if factor is None else vec3(paint_albedo(np.asarray(factor[:3]) / 255)))

    def _mapped(self, mesh: Any, texture: Texture) -> Material:
        has_uv = getattr(mesh.visual, "uv", None) is not None and np.isfinite(mesh.visual.uv).all()
        if not has_uv:
            self._notes.add("Textures of parts without texture coordinates give only their mean", self._path.name)
        return Material(vec3(texture.mean), texture if has_uv else None)

    def _texture(self, image: Any, tint: Any) -> Texture | None:
        """Parts that share a picture share its texture. The image is lazy, and still has its bytes."""
        if not isinstance(stream := getattr(image, "fp", None), io.BytesIO):
            return painted(image, tint)
        key = hashlib.sha256(stream.getvalue() + tint.tobytes()).digest()
        if key not in self._textures:
            try:
                self._textures[key] = painted(open_picture(stream.getvalue()), tint)
            except ValueError:  # it has been named
                return None
        return self._textures[key]
