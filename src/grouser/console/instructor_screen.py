"""An instructor's screen: the truth of this instant, beside what the operator believes."""

import math
import time
from typing import Any

from grouser.console.operator_screen import OperatorScreen
from grouser.console.rover_states import RoverState, true_state
from grouser.console.screen import publish_live
from grouser.simulation.faults.parts import KINDS, parts_of
from grouser.simulation.scene_poses import ScenePoses
from grouser.support.arrays import Floats
from grouser.world.ground import Ground

_PICTURE_PERIOD = 0.3  # s of wall time. These pictures are rendered for the instructor, and do not use the link.


class InstructorScreen(OperatorScreen):
    """Plans, requests and commands in flight are shown as the operator has them."""

    _pictured_at = -math.inf
    _picture_times: dict[str, float] | None = None

    def _ground(self) -> Ground:
        return self.guidance.session.scene.ground

    def _own_setup(self) -> dict[str, Any]:
        faults: dict[str, list[str]] = {}
        for part in parts_of(self._guided.entity):
            if part.sort != "motor" or self.guidance.description.wheels:
                faults[part.name] = list(dict.fromkeys([*faults.get(part.name, ()), *KINDS[part.sort]]))
        return {"seat": "instructor", "shows": "truth", "faults": faults}

    def _plots(self) -> tuple[str, ...]:
        return ("slip", "sinkage", "torque", "attitude") if self.guidance.description.wheels else ("speed", "height")

    def _rover(self) -> RoverState:
        entity, onboard = self._guided.entity, self._guided.executive.state
        state, status = true_state(self.guidance.session.scene, entity, onboard.heading), entity.ground_station.status
        own = {"mode": onboard.mode, "status": status and status.as_json(), "arms": super()._rover()["arms"]}
        tasks = {"agenda": [task.name for task in onboard.agenda], "done": [task.name for task in onboard.done]}
        return state | own | tasks

    def _surroundings(self) -> ScenePoses:
        return self._guided.executive.poses.sample(self.name)

    def _sun(self) -> Floats:
        return self.guidance.session.scene.view().sun

    def _events(self) -> list[dict[str, Any]]:
        return list(self.guidance.session.run.journal.recent)

    def _publish_sensors(self) -> dict[str, float]:
        previews, now = self._guided.previews, self.guidance.time
        is_stale = self._picture_times != dict.fromkeys(self.looked_at, now)
        if is_stale and time.monotonic() > self._pictured_at + _PICTURE_PERIOD:
            self._pictured_at, self._picture_times = time.monotonic(), dict.fromkeys(self.looked_at, now)
            publish_live(self.topics, previews, self._picture_times)
        return self._picture_times or {}

    def _now(self, rover: RoverState) -> dict[str, Any]:
        link = self.guidance.link._asdict() | {"waiting": len(self._guided.traffic.pending)}
        return super()._now(rover) | {"belief": super()._rover(), "link": link}

    def _publish_slow_topics(self, rover: RoverState) -> None:
        super()._publish_slow_topics(rover)
        faults = [one for one in self.guidance.session.scene.faults.faults if one.rover.name == self.name]
        waiting = [one.settings.title for one in faults if one.is_waiting]
        self.topics.publish("faults", {"active": [one.result() for one in faults if one.is_active], "waiting": waiting})

    def publish_settings(self, is_locked: bool) -> None:
        super().publish_settings(False)
        scene = self.guidance.session.scene
        azimuth, elevation = map(math.degrees, scene.sun_placement.sun().angles(self.guidance.time))
        sun = {"azimuth_deg": round((azimuth - scene.ground.north_deg) % 360, 1), "elevation_deg": round(elevation, 1)}
        self.topics.publish(
            "instruction", {"is_locked": is_locked, "sun": sun, "is_held": bool(scene.sun_placement.angles())}
        )
