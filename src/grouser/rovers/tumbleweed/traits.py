"""A Tumbleweed's keys, its build, its size, its stop and its figures, for code that takes any kind of rover."""

import math
from collections.abc import Collection
from typing import Any

from grouser.rovers.description import RoverDescription
from grouser.rovers.settings import RoverDesign
from grouser.rovers.tumbleweed.build import build_tumbleweed
from grouser.rovers.tumbleweed.settings import TumbleweedDesign, TumbleweedStart
from grouser.rovers.tumbleweed.shapes import braced
from grouser.rovers.tumbleweed.statics import rest_height, tipping_slopes


class TumbleweedTraits:
    design_keys: Collection[str] = tuple(TumbleweedDesign.model_fields)
    start_keys: Collection[str] = tuple(TumbleweedStart.model_fields)
    chosen_by, identity = 'model = "tumbleweed"', "this is a Tumbleweed"

    def build(self, design: RoverDesign) -> RoverDescription:
        return build_tumbleweed(design)

    def radius(self, rover: RoverDescription) -> float:
        assert rover.tumbleweed
        return rover.tumbleweed.radius

    def brace(self, rover: RoverDescription) -> dict[str, float]:
        assert rover.tumbleweed
        return dict(zip(rover.joints, braced(rover.tumbleweed).tolist(), strict=True))

    def facts(self, rover: RoverDescription) -> dict[str, Any]:
        design, figures = rover.tumbleweed, ("inertia", "drag_coefficient", "stiffness", "damping", "friction")
        assert design
        return {
            "tumbleweed": {
                "diameter": 2 * design.radius,
                "legs": len(design.directions),
                **{key: getattr(design, key) for key in figures},
                "rest_height": rest_height(design),
                "tipping_slopes_deg": [math.degrees(slope) for slope in tipping_slopes(design)],
            }
        }

    def rows(self, facts: dict[str, Any]) -> list[list[str]]:
        own, leg = facts["tumbleweed"], facts["joints"][0]
        legs = "{legs}, of {stiffness:.4g} N/m and {damping:.4g} N s/m, with friction {friction:g}".format(**own)
        motors = "{limits[0]:.3g} to {limits[1]:.3g} m at {max_torque:.3g} N, {max_speed:.3g} m/s".format(**leg)
        slopes = ", ".join(f"{slope:.2f}" for slope in own["tipping_slopes_deg"])
        return [
            ["mass, inertia", f"{facts['mass']:.5g} kg, {own['inertia']:.4g} kg m²"],
            ["diameter", f"{own['diameter']:g} m, with a drag coefficient of {own['drag_coefficient']:g}"],
            ["legs", legs],
            ["leg motors", motors],
            ["on rigid legs", f"its hub is {own['rest_height']:.3f} m up, and it tips at {slopes} degrees"],
        ]
