"""The scenario's `[deploy]` table: objects that are to be taken from a store, and set down level at their sites."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from grouser.simulation.object_settings import ObjectSettings
from grouser.support.errors import unknown_name
from grouser.support.settings import Point, Settings


class DeploySettings(Settings):
    """A mission for the first rover: take objects from a store and set them down level at their sites."""

    store: str
    """The object that the items start on. The rover is told its position and radius, but not the items' positions."""
    sites: Annotated[dict[str, Point], Field(min_length=1, max_length=16)]
    """Target `[x, y]` in m by object name, in delivery order. Each object needs a `shape`, a `mass`, a unique `marker`
    with `top = true` and, for a dock, a `port`.
    """
    tolerance: Annotated[float, Field(gt=0, le=100)] = 0.25
    """Largest distance in m from an item's centre to its site."""
    max_tilt_deg: Annotated[float, Field(gt=0, le=180)] = 10.0
    """Largest tilt of a deployed item."""
    survey: Annotated[float, Field(ge=0, le=10)] = 0.0
    """Distance in m by which a site may be moved, before the rover is told, to rock-free ground under 70 % of
    `max_tilt_deg`.
    """
    apron: Annotated[float, Field(ge=0, le=50)] = 0.0
    """Distance in m around the store kept free of random rocks."""

    def check(self, objects: Mapping[str, ObjectSettings]) -> None:
        """Raises ValueError unless the scenario's objects are such that a pilot could find and take them."""
        if self.store not in objects:
            raise ValueError(f"deploy.store: {unknown_name('object', self.store, objects)}")
        codes: dict[tuple[str, int], str] = {}
        for name in self.sites:
            if name not in objects:
                raise ValueError(f"deploy.sites: {unknown_name('object', name, objects)}")
            if name == self.store:
                raise ValueError(f"deploy.store: {name!r} is one of the items; name the object that they start on")
            one = objects[name]
            if not (one.mass and one.shape):
                raise ValueError(f"deploy.sites: objects.{name} needs a mass and a shape to be carried; give it both")
            if not (one.marker and one.marker.top):
                fix = "give it one, such as marker = { id = 1, size = 0.09, top = true }"
                raise ValueError(f"deploy.sites: objects.{name} needs a marker on its sides and its top; {fix}")
            if (other := codes.setdefault((one.marker.dictionary, one.marker.id), name)) != name:
                raise ValueError(f"objects.{name}.marker.id: is that of {other} too; give each its own")
