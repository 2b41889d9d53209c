"""What a guided run needs of its rover's radio, whether or not the scenario models that."""

import math
from dataclasses import replace

from grouser.links.radio import RadioLink
from grouser.links.radio_settings import FIGURES, RadioSettings
from grouser.simulation.rover_entity import RoverEntity
from grouser.simulation.scene import Scene
from grouser.support.errors import InputError

_STILL = 1e-3  # m/s


class OnboardLink:
    """Without a modelled radio, only the rover's power and faults can end contact."""

    def __init__(self, scene: Scene, rover: RoverEntity) -> None:
        self._scene, self._rover, self._radio = scene, rover, rover.radio
        if self._rover.remote_station:
            self._rover.remote_station.disconnect()

    def now(self, before: RadioLink) -> RadioLink:
        if self._radio:
            return self._radio.link
        outage = self._rover.why_radio_is_off()
        return before if outage == before.outage else replace(before, outage=outage)

    def tuned(self, before: RadioLink, settings: RadioSettings) -> RadioLink:
        """The link with new settings. The preset of the scene's own planet keeps the light delay of the run's date."""
        for key, value in settings:
            if key not in FIGURES and value not in (None, getattr(before.settings, key)):
                raise InputError(f"set_radio: {key} cannot change during a run; give it in the scenario's [radio]")
        if not self._radio:
            return replace(before, settings=settings)
        is_own_preset = settings.preset == self._scene.ground.planet.name
        if is_own_preset and settings.delay == RadioSettings.model_validate(settings.preset).delay:
            settings = settings.model_copy(update={"delay": None})
        self._radio.tune(settings)
        return self._radio.link

    @property
    def room(self) -> float:
        return self._radio.room if self._radio else math.inf

    def store(self, bits: float) -> None:
        if self._radio:
            self._radio.store(bits)

    def is_lost_for_good(self, is_idle: bool) -> bool:
        """Whether an outage can never end. `is_idle` says that the rover will not move by itself."""
        scene, radio = self._scene, self._radio
        if self._rover.power and self._rover.power.is_spent:
            return True
        if not radio or radio.row(scene.physics.time)[1] or radio.patience() < math.inf:
            return False
        if not radio.geometry.depends_on_places:
            return True
        others = [name for name in radio.geometry.relays if name in scene.rovers and name != self._rover.name]
        return is_idle and not others and math.hypot(*self._rover.truth.velocity) < _STILL
