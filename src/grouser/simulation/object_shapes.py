"""Builds a rigid object from its settings: a primitive or a model file, with its markers and its docking port."""

import functools
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from grouser.dynamics.scene.rigid_objects import RigidObject, from_pieces, primitive
from grouser.rovers.markers import top_plate, upright_plates
from grouser.rovers.solids import moved_shapes
from grouser.simulation.object_settings import ObjectSettings
from grouser.support.errors import InputError
from grouser.world.terrain.obstacles import PlacedObject


class ObjectShapes:
    """Builds objects. Each file is read once, however often it is used."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._read = functools.cache(self._read_model)

    def _read_model(self, file: str, units: str | None, scale: float | None, up: str | None) -> Any:
        from grouser.simulation.object_models import read_object_model

        return read_object_model(Path(file), units, scale, up, self.notes)

    def build(self, name: str, settings: ObjectSettings, key: str) -> RigidObject:
        solid = self._build_body(name, settings, key)
        if not (settings.marker or settings.port):
            return solid
        R_OB, p_OB = solid.X_OB[:3, :3], solid.X_OB[:3, 3]
        points = (solid.placed.mesh[0] if solid.placed.mesh else solid.placed.pieces[0]) @ R_OB.T + p_OB
        low, high = points.min(axis=0), points.max(axis=0)
        if port := settings.port:
            outward, middle = np.divide(port.direction, math.hypot(*port.direction)), (low + high) / 2
            position = port.position or middle + ((points - middle) @ outward).max() * outward
            if (gap := math.dist(position, np.clip(position, low, high))) > math.dist(low, high):
                fix = "give it in metres, in the object's own frame"
                raise InputError(f"{key}.port.position: is {gap:.3g} m outside the object; {fix}")
            if settings.shape and (position - middle) @ outward <= 0:
                fix = "give the one that points out of the face that the port is on"
                raise InputError(f"{key}.port.direction: {list(port.direction)} leads through the object; {fix}")
            solid = replace(solid, port=(*((position - p_OB) @ R_OB).tolist(), *(outward @ R_OB).tolist()))
        if not settings.marker:
            return solid
        plates = upright_plates(settings.marker, low, high)
        if not plates:
            length, width, height = (high - low).tolist()
            fix = f"make it {min(max(length, width), height):.3g} m or less"
            raise InputError(f"{key}.marker.size: {settings.marker.size:g} m fits on no upright face; {fix}")
        if len(plates) < 4:
            self.notes.append(f"The marker of {name} is on two of its faces, since the others are too narrow.")
        if settings.marker.top:
            if settings.marker.size > (high - low)[:2].min() + 1e-9:
                raise InputError(f"{key}.marker.size: {settings.marker.size:g} m does not fit on top; make it smaller")
            plates += (top_plate(settings.marker, low, high),)
        decals = moved_shapes(plates, lambda points: (points - p_OB) @ R_OB)
        return replace(solid, placed=replace(solid.placed, decals=decals))

    def _build_body(self, name: str, settings: ObjectSettings, key: str) -> RigidObject:
        mass, friction = settings.mass or 0.0, settings.friction or 0.0
        if settings.shape:
            return primitive(name, settings.shape, settings.extent, mass, friction, settings.color)
        try:
            model = self._read(settings.model, settings.units, settings.scale, settings.up)
        except InputError as error:
            raise InputError(f"{key}.model: {error}") from None
        placed = PlacedObject(name, "mesh", model.pieces, settings.color, model.mesh, visuals=model.visuals)
        return from_pieces(placed, mass, friction, model.center_of_mass, model.inertia_per_kg)
