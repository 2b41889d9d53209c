"""A laser range finder, as a kind of device that Grouser itself does not know.

    grouser run examples/range_finder.toml

A script reads it with `rover.devices["front"].read().range`, in process, over shared memory or from a recording.
ROS 2 has it on /devices/front, and Gymnasium observes `front_range`.
"""

from pathlib import Path

import grouser


class RangeFinder(grouser.Device):
    class Settings(grouser.Device.Settings):
        max_range: float = 20.0  # m

    ros_type = "sensor_msgs/msg/Range"  # a reading's fields go into the message's fields of the same names
    telemetry = ("range",)

    def sample(self, view, trigger):
        origin, forward = trigger.pose[:3, 3], trigger.pose[:3, 0]
        hits = view.cast_rays(origin, forward, self.settings.max_range)
        distance = hits.distance[0] + trigger.random.normal(0, self.settings.noise)
        return {"range": min(distance, self.settings.max_range), "max_range": self.settings.max_range}


if __name__ == "__main__":
    rover = grouser.Simulation(grouser.load_scenario(Path(__file__).with_suffix(".toml"))).rover
    while (reading := rover.devices["front"].read()).range > 1.0:
        rover.drive(0.2)
    rover.stop()
    print(f"The wall is {reading.range:.2f} m away at {reading.time:.1f} s.")
