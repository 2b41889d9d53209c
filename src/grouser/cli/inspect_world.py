"""`grouser inspect` for a Gazebo world: what became the ground, the objects, the gravity and the Sun."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grouser.support.errors import InputError

if TYPE_CHECKING:
    from grouser.simulation.scenario import Scenario
    from grouser.world.ground import Ground

_NAMES_SHOWN = 8


def holds_rover(path: Path) -> bool:
    """Whether an SDF file, or a model's folder, has a model with joints that move. Any other is shown as terrain."""
    from grouser.rovers.importing.sdf.document import open_document
    from grouser.rovers.importing.sdf.resources import model_file

    try:
        model = open_document(model_file(path) if path.is_dir() else path).root.find("model")
    except InputError:
        return False  # reading it as terrain gives the same message, with the file's name
    if model is None or model.findtext("static", "").strip().lower() in ("true", "1"):
        return False
    return any(joint.get("type", "fixed") != "fixed" for joint in model.iter("joint"))


def world_facts(scenario: "Scenario", ground: "Ground") -> dict[str, Any]:
    """Nothing, unless the terrain is a Gazebo world. The Sun's azimuth is from true north, as in a scenario."""
    from grouser.world.sun import make_sun

    if not (world := ground.gazebo):
        return {}
    azimuth, elevation = map(math.degrees, make_sun(scenario.world, ground).angles(0.0))
    facts = {
        "ground": list(world.ground),
        "fixed": [one.name for one in world.fixed],
        "loose": {
            one.placed.name: {"mass": one.mass.mass, "position": one.X_WM[:3, 3].tolist()} for one in world.loose
        },
        "gravity": ground.planet.gravity,
        "altitude": ground.altitude,
        "sun": {"azimuth_deg": (azimuth - ground.north_deg) % 360, "elevation_deg": elevation},
    }
    return {"world": facts}


def world_rows(facts: dict[str, Any]) -> list[list[str]]:
    from grouser.rovers.importing.raw_model import listing

    if not (world := facts.get("world")):
        return []
    rows = [[key, listing(list(world[key]), _NAMES_SHOWN) or "none"] for key in ("ground", "fixed", "loose")]
    sun = "azimuth {azimuth_deg:.1f}°, elevation {elevation_deg:.1f}°".format(**world["sun"])
    return [*rows, ["gravity", f"{world['gravity']:.4g} m/s²"], ["Sun", sun]]
