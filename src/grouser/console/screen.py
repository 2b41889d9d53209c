"""What the pages of one seat are shown of one rover."""

from collections.abc import Iterable, Mapping

import numpy as np

from grouser.console.entities import EntityFeed
from grouser.console.landscape import Landscape
from grouser.console.topic_cache import TopicCache
from grouser.operations.previews import CameraPreviews
from grouser.rovers.description import RoverDescription


class Screen:
    """The first of `rovers` is the screen's own rover. `sensors` are the cameras and lidars that a page can show."""

    def __init__(self, landscape: Landscape, rovers: Mapping[str, RoverDescription], sensors: tuple[str, ...]) -> None:
        self.name, self.landscape, self.sensors = next(iter(rovers)), landscape, sensors
        self.topics = TopicCache()
        self.entities = EntityFeed(rovers, landscape, self.topics)
        #: The server's thread sets these two: how many pages are open, and the sensors that any of them looks at.
        self.viewers = 0
        self.looked_at: tuple[str, ...] = ()


def publish_live(topics: TopicCache, previews: CameraPreviews, sensors: Iterable[str]) -> None:
    """The pictures and sweeps of this instant, for a view of the truth."""
    for name in sensors:
        if name in previews.lidars:
            topics.publish(f"scan/{name}", previews.scan(name, np.eye(4)).points.astype("<f8").tobytes())
        else:
            topics.publish(f"picture/{name}", previews.picture(name).jpeg)
