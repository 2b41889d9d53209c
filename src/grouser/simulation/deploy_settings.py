"""The scenario's `[deploy]` table: objects that are to be taken from a store, and set down level at their sites."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from grouser.simulation.object_settings import ObjectSettings
from grouser.support.errors import unknown_name
from grouser.support.settings import Point, Settings


class DeploySettings(Settings):
    store: str  # the object that they start on
    sites: Annotated[dict[str, Point], Field(min_length=1, max_length=16)]  # by the object's name, in their order
    tolerance: Annotated[float, Field(gt=0, le=100)] = 0.25
    max_tilt_deg: Annotated[float, Field(gt=0, le=180)] = 10.0
    survey: Annotated[float, Field(ge=0, le=10)] = 0.0  # m by which a site may be moved to level ground without rocks
    apron: Annotated[float, Field(ge=0, le=50)] = 0.0  # m round the store that seeded rocks keep clear of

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
