"""What a rover is told of a `[deploy]` mission, with its sites surveyed on the true ground."""

import math

import numpy as np

from grouser.interface.messages import Deploy, Item
from grouser.rovers.arms import working_arm
from grouser.rovers.description import RoverDescription
from grouser.rovers.markers import MarkerSettings
from grouser.rovers.solids import vec3
from grouser.simulation.map_edges import is_off_map
from grouser.simulation.scenario import Scenario
from grouser.simulation.scene_objects import SceneObjects
from grouser.support.errors import InputError
from grouser.world.ground import Ground

_SPACING = 0.25  # m between the places that a survey tries
_LEVEL_SHARE = 0.7  # of the tilt that is allowed
_GREY = (0.5, 0.5, 0.5)


def brief_deployment(scenario: Scenario, rover: RoverDescription, ground: Ground, objects: SceneObjects) -> Deploy:
    deploy, origin = scenario.deploy, scenario.name
    assert deploy
    if not working_arm(rover):
        raise InputError(f'{origin}: deploy: needs a rover whose arm has a gripper, such as model = "lru-arm"')
    gripper, items, sites = rover.grippers[rover.arms[working_arm(rover)].gripper], [], []
    for name, site in deploy.sites.items():
        one, port = scenario.objects[name], objects.named[name][1].port
        assert one.marker and one.shape
        if gripper.kind == "dock" and port[5] < 0.99:
            raise InputError(f"{origin}: objects.{name}.port: the dock comes from above; set port = true")
        marker = MarkerSettings(**one.marker.model_dump(exclude={"top"}))
        items.append(
            Item(name, one.color or _GREY, vec3(one.extent), one.shape, marker, vec3(port[:3]) if one.port else None)
        )
        if is_off_map(ground, *site):
            raise InputError(f"{origin}: deploy.sites.{name}: [{site[0]:g}, {site[1]:g}] is off the map; move it")
        surveyed = _level_place(ground, site, deploy.survey, max(one.extent[:2]), deploy.tolerance, deploy.max_tilt_deg)
        if not surveyed:
            fix = "move it, or widen deploy.survey"
            raise InputError(f"{origin}: deploy.sites.{name}: no ground near it is level and free of rocks; {fix}")
        sites.append(surveyed)
    store, solid = scenario.objects[deploy.store].scattered(scenario.seed, deploy.store), objects.named[deploy.store][1]
    plan = (np.vstack(solid.placed.pieces) @ solid.X_OB[:3, :3].T + solid.X_OB[:3, 3])[:, :2]
    place, radius = (store.position[0], store.position[1]), float(np.hypot(*plan.T).max())
    for name, site in zip(deploy.sites, sites, strict=True):
        if math.dist(site, place) < radius:
            raise InputError(
                f"{origin}: deploy.sites.{name}: is within the store's {radius:.2g} m; move it farther off"
            )
    return Deploy(tuple(items), tuple(sites), deploy.tolerance, math.radians(deploy.max_tilt_deg), place, radius)


def _level_place(
    ground: Ground, site: tuple[float, float], survey: float, width: float, tolerance: float, tilt_deg: float
) -> tuple[float, float] | None:
    """The nearest place round which, to half the tolerance, an item of that width would stand level."""
    if not survey:
        return site
    steps = _SPACING * np.arange(-(count := int(survey / _SPACING)), count + 1)
    offsets = sorted((math.hypot(x, y), x, y) for x in steps.tolist() for y in steps.tolist())
    half = tolerance / 2 + width / 2
    across = np.linspace(-half, half, 2 * math.ceil(half / width * 2) + 1)
    for x, y in ((site[0] + x, site[1] + y) for distance, x, y in offsets if distance <= survey):
        heights = ground.height(*np.meshgrid(x + across, y + across))
        steepest = np.hypot(*np.gradient(heights, across[1] - across[0]))[1:-1, 1:-1].max()
        is_level = steepest < math.tan(_LEVEL_SHARE * math.radians(min(tilt_deg, 60)))
        if is_level and not len(ground.obstacles_in((x - half, y - half, x + half, y + half), 0.0)):
            return x, y
    return None
