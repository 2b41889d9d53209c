"""Rovers with wheels, as a kind of rover: how one is built, its size and its figures."""

import math
from collections.abc import Collection
from pathlib import Path
from typing import Any

from grouser.rovers.description import RoverDescription
from grouser.rovers.draft import Draft
from grouser.rovers.finishing import finish_rover
from grouser.rovers.layouts import build_layout
from grouser.rovers.settings import RoverDesign, WheeledDesign
from grouser.support.errors import InputError

_LAYOUT_KEYS = ("layout", "wheelbase", "track", "clearance", "steering", "body", "mast")
_MODEL_KEYS = ("up", "forward", "scale", "gltf_up", "ignore", "args", "packages", "controllers")


class WheeledTraits:
    design_keys: Collection[str] = tuple(WheeledDesign.model_fields)
    start_keys: Collection[str] = ()
    chosen_by, identity = "a rover with wheels", "this rover has wheels"

    def build(self, design: RoverDesign) -> RoverDescription:
        if any(arm.model for arm in (design.arms or {}).values()):
            from grouser.rovers.importing.mounting import with_mounted_arms

            return finish_rover(*with_mounted_arms(design, _draft))
        return finish_rover(_draft(design), design)

    def radius(self, rover: RoverDescription) -> float:
        return max(math.hypot(*wheel.center[:2]) + wheel.radius for wheel in rover.wheels)

    def brace(self, rover: RoverDescription) -> dict[str, float]:
        return {}

    def facts(self, rover: RoverDescription) -> dict[str, Any]:
        return {}

    def rows(self, facts: dict[str, Any]) -> list[list[str]]:
        steered = sum(wheel["steered"] for wheel in facts["wheels"])
        return [
            ["mass", f"{facts['mass']:.5g} kg"],
            ["wheels", f"{len(facts['wheels'])}, " + (f"{steered} steered" if steered else "skid steering")],
            ["wheelbase, track", f"{facts['wheelbase']:.3f} m, {facts['track']:.3f} m"],
            ["differential", "yes" if facts["differential"] else "no"],
        ]


def _draft(design: RoverDesign) -> Draft:
    if design.model is not None:
        from grouser.rovers.importing.model import import_model

        _refuse(design, _LAYOUT_KEYS, "is for a rover built from a layout, and a model file has its own")
        if design.wheels and design.wheels.count:
            raise InputError("wheels.count: is for the rigid layout, and a model file has its own; remove the key")
        return import_model(Path(design.model), design)
    if design.layout is None:
        raise InputError('has neither a layout nor a model; add one, such as layout = "rocker-bogie"')
    _refuse(design, _MODEL_KEYS, "is for a model file, and this rover is built from a layout")
    return build_layout(design, design.layout)


def _refuse(design: RoverDesign, keys: tuple[str, ...], reason: str) -> None:
    for key in keys:
        if getattr(design, key) is not None:
            raise InputError(f"{key}: {reason}; remove the key")
