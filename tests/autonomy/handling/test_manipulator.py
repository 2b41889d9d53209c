from types import SimpleNamespace

import numpy as np

import grouser
from grouser.autonomy.handling.gaze import Gaze
from grouser.autonomy.handling.manipulator import Manipulator
from grouser.autonomy.limits import Limits
from grouser.autonomy.safety import StreamMonitor
from grouser.interface.messages import Briefing, Calibration, StreamInfo
from grouser.rovers.load import load_rover


def test_the_wrist_sensor_and_lamp_are_found_in_any_spelling_of_their_kinds():
    devices = {
        "sensor": {"kind": "Force-Torque", "joint": "arm_wrist_roll"},
        "lamp": {"kind": "Lamp", "link": "flange"},
    }
    scenario = grouser.load_scenario(None, {"rover.model": "lru-arm", "rover.devices": devices})
    description = load_rover(scenario.rover)
    lens = Calibration(8, 8, np.eye(3), np.zeros(5), description.device_mounts["lamp"][0], np.eye(4), 10.0)
    streams = {f"device/{name}": StreamInfo(name, "Reading") for name in devices}
    briefing = Briefing(description, np.eye(4), 1.62, {"wrist": lens}, streams=streams)
    rover = grouser.Rover(SimpleNamespace(briefing=briefing))

    assert Manipulator(rover, rover.arm, Limits.of(description, 1.62))._sensor is rover.devices["sensor"]
    assert Gaze(rover, "wrist", StreamMonitor())._lamps == [rover.devices["lamp"]]
