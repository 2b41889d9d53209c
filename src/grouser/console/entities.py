"""The rovers, the objects and the moved soil as the page draws them."""

from collections.abc import Mapping, Sequence
from typing import Any

from grouser.console.landscape import Landscape
from grouser.console.meshes import merged_mesh, packed, rover_meshes
from grouser.console.topic_cache import TopicCache
from grouser.rovers.description import RoverDescription
from grouser.rovers.kinds import rover_radius
from grouser.simulation.scene_poses import PoseSampler, ScenePoses
from grouser.simulation.soil_patch import UNIT, SoilPatch

_SHAPES_AT_ONCE = 100


class EntityFeed:
    """The first of `rovers` is the screen's own rover. The page fetches each object's shape once, by number."""

    def __init__(self, rovers: Mapping[str, RoverDescription], landscape: Landscape, topics: TopicCache) -> None:
        self.rovers, self._landscape, self._topics = rovers, landscape, topics
        self._shapes: list[dict[str, Any]] = []
        self._present: list[float] = []
        self._loosened: list[int] = []
        self._revision = 0
        self._soil: SoilPatch | None = None

    @property
    def known_shapes(self) -> int:
        return len(self._shapes)

    def describe(self) -> dict[str, Any]:
        """The entities' keys of the topic "setup"."""
        return {
            "others": [
                {"name": name, "radius": rover_radius(rover), "has_wheels": bool(rover.wheels)}
                for name, rover in list(self.rovers.items())[1:]
            ]
        }

    def rover_meshes(self, name: str) -> list[dict[str, Any]]:
        return rover_meshes(self.rovers[name])

    def object_shapes(self, first: int) -> list[dict[str, Any]]:
        rock = self._landscape.describe()["rock"]
        return [
            {key: shape[key] for key in ("name", "center", "pieces")}
            | {"mesh": merged_mesh([(points, faces, shape["color"] or rock) for points, faces in shape["meshes"]])}
            for shape in self._shapes[max(first, 0) :][:_SHAPES_AT_ONCE]
        ]

    def publish_from(self, poses: ScenePoses, sampler: PoseSampler) -> None:
        """Publish the poses. A shape is held back until its object, or a later one, has appeared in them."""
        newest = int(poses.objects[:, 0].max(initial=-1))
        is_new = newest >= self.known_shapes
        self.publish(poses, sampler.shapes(self.known_shapes)[: newest + 1 - self.known_shapes] if is_new else ())

    def publish(self, poses: ScenePoses, new_shapes: Sequence[dict[str, Any]]) -> None:
        """The topic "objects" is the float64 rows of the poses. "ground" counts the changes to the seeded rocks."""
        self._shapes += new_shapes
        rows = poses.objects[poses.objects[:, 0] < len(self._shapes)]
        self._topics.publish("others", [{"name": name, **pose._asdict()} for name, pose in poses.rovers.items()])
        self._topics.publish("objects", rows.round(4).astype("<f8").tobytes())
        if (soil := poses.soil) is not self._soil:
            self._soil = soil
            self._topics.publish("soil", soil and soil._asdict() | {"packed": packed(soil.packed, "u1"), "unit": UNIT})
        if (present := rows[:, 0].tolist()) != self._present:
            self._present, keys = present, (self._shapes[int(number)]["rock_key"] for number in present)
            if (loosened := [key for key in keys if key is not None]) != self._loosened:
                self._loosened, self._revision = loosened, self._revision + 1
                self._landscape.hide_rocks(loosened)
                self._topics.publish("ground", self._revision)
