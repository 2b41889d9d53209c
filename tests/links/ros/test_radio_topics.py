"""`serve.over_radio` for ROS 2 nodes."""

import numpy as np
import pytest

from grouser.links.ros.types import message, vector

AHEAD = message("geometry_msgs/Twist", vector((0.2, 0, 0)), vector((0, 0, 0)))


def stamps(messages):
    return np.array([one.header.stamp.sec + one.header.stamp.nanosec / 1e9 for one in messages])


def test_topics_are_late_both_ways_and_silent_in_an_outage_while_the_odometry_goes_on(serve_to, small_lru):
    def script(one):
        speeds = []
        for _ in range(35):
            one.node.send("/cmd_vel", AHEAD)
            yield from [None] * 2
            yield from one.node.call("step")
            speeds.append(one.sim.truth.velocity[0])
        assert abs(speeds[3]) < 0.005 and speeds[13] > 0.1 and abs(speeds[23]) < 0.01 and speeds[-1] > 0.1
        heard = one.node.heard
        for topic, period in (("/imu", 0.01), ("/odom", 0.02), ("/camera/left/image_raw", 1 / 15)):
            times = stamps(heard[topic])
            assert times[-1] == pytest.approx(3, abs=period + 1e-6)
            assert np.diff(times).max() == pytest.approx(1, abs=2 * period)
            assert not ((times > 1.501) & (times < 2.499)).any()
        estimated, true = (heard[topic][-1].pose.pose.position.x for topic in ("/odom", "/ground_truth"))
        assert estimated == pytest.approx(true, abs=0.02) and true > 0.15
        assert heard["/devices/radio"][-1].data.tolist() == [1, 0, 0.5]
        one.node.send("/cmd_vel", AHEAD)
        yield from [None] * 2
        yield from one.node.call("reset")
        for _ in range(8):
            yield from one.node.call("step")
        assert abs(one.sim.truth.position[0]) < 0.005  # what was in flight is gone

    serve_to(script, small_lru(radio={"passes": [[0, 1.5], [2.5, 9]], "delay": 0.5}, serve__over_radio=True))
