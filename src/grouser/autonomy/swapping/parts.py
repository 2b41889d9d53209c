"""The parts of one pilot that are not its own."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from grouser.autonomy.localisation.slam import Slam
from grouser.autonomy.perception_pipeline import Perception
from grouser.autonomy.swapping.follower import UserFollower
from grouser.autonomy.swapping.localiser import SwappedLocaliser
from grouser.autonomy.swapping.planner import UserPlanner
from grouser.autonomy.swapping.true_map import BlindPerception, TrueMap, TrueMapPerception
from grouser.autonomy.swapping.user_part import UserPart
from grouser.interface.rover import Rover
from grouser.support.arrays import Array, Floats
from grouser.support.errors import InputError
from grouser.support.serialization import checkpoint_classes, decode, encode


class SwappedParts:
    """`names` has the users' parts by their roles, and `key` is their table. The truth is a simulation's."""

    def __init__(
        self,
        rover: Rover,
        names: Mapping[str, str] | None = None,
        key: str = "drive",
        true_pose: Callable[[], Floats] | None = None,
        true_map: TrueMap | None = None,
    ) -> None:
        self._rover, self._true_map, modules = rover, true_map, dict[str, ModuleType]()
        self._users = users = {
            role: UserPart(role, name, f"{key}.{role}", modules, rover.backend.now)
            for role, name in (names or {}).items()
        }
        self.planner = UserPlanner(users["planner"], rover.mission.orbital_map) if "planner" in users else None
        self.follower = UserFollower(users["follower"]) if "follower" in users else None
        self._pose_source = true_pose or users.get("localiser")
        self._localiser: SwappedLocaliser | None = None
        #: Whether the pilot needs no pictures.
        self.is_blind = bool(true_pose and true_map and true_map.is_enough)
        #: Whether the map comes from its sensors.
        self.maps = not true_map

    def load(self) -> None:
        """Run the users' files now, so that a mistake in one shows before the rover moves."""
        for part in self._users.values():
            _ = part.function

    def make_localiser(self, cell: float) -> Slam:
        rover = self._rover
        self._localiser = SwappedLocaliser(rover, cell, self._pose_source) if self._pose_source else None
        return self._localiser or Slam(rover.description, rover.start_pose, rover.gravity, cell)

    def make_perception(self, *arguments: Any) -> Perception:
        """The arguments are those of `Perception`."""
        if not self._true_map:
            return Perception(*arguments)
        perception = (BlindPerception if self.is_blind else TrueMapPerception)(*arguments)
        perception.true_map = self._true_map
        return perception

    def save(self, arrays: dict[str, Array]) -> dict[str, Any]:
        """As JSON values. The arrays are added to `arrays`."""
        own = self.planner and self.planner.state, self._localiser and self._localiser.history
        return {"own": encode(own, arrays), "users": {role: part.save(arrays) for role, part in self._users.items()}}

    def restore(self, saved: dict[str, Any], arrays: dict[str, Array]) -> None:
        try:
            course, history = decode(saved["own"], checkpoint_classes("grouser.autonomy"), arrays)
            for role, part in self._users.items():
                part.restore(saved["users"][role], arrays)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"the saved pilot's parts cannot be read ({error}); use the code that saved them"
            ) from None
        if self.planner:
            self.planner.state = course
        if self._localiser:
            self._localiser.history = history


def served_parts(rover: Rover) -> SwappedParts:
    """Those that a served rover's scenario names. Only a scenario that names some has the service."""
    try:
        named = rover.backend.call("parts", {})
    except InputError as error:
        if not str(error).startswith("unknown service"):
            raise
        return SwappedParts(rover)
    parts = SwappedParts(rover, named["names"], named["key"])
    parts.load()
    return parts
