"""How many of the cameras' frames a radio link can carry."""

import math
from collections.abc import Mapping

from grouser.interface.messages import Calibration
from grouser.links.radio_settings import RadioSettings
from grouser.simulation.scenario import Scenario

_SHARE = 0.6  # of the downlink, as in a guided run
_BITS_A_PIXEL = 1.0  # assumed, as for JPEG of fair quality


def frame_stride(settings: RadioSettings, cameras: Mapping[str, Calibration]) -> int:
    """One frame in so many is sent, of every camera alike. It fits the narrowest of the ways."""
    own = [way.bandwidth for way in settings.ways] + [one.bandwidth for one in settings.passes or ()]
    bandwidth = min(one or settings.bandwidth or math.inf for one in own)
    needed = _BITS_A_PIXEL * sum(one.width * one.height * one.rate for one in cameras.values())
    return max(math.ceil(needed / (_SHARE * bandwidth)), 1)


def frame_notes(scenario: Scenario, cameras: Mapping[str, Calibration]) -> list[str]:
    stride = frame_stride(scenario.radio, cameras) if scenario.serve.over_radio else 1
    return [f"Clients on the ground get one frame in {stride:,} of each camera (key: radio.bandwidth)"] * (stride > 1)
