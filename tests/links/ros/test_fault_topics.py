"""Faults as ROS 2 nodes meet them."""

import numpy as np
import pytest


def _stamps(messages):
    return np.array([one.header.stamp.sec + one.header.stamp.nanosec / 1e9 for one in messages])


def test_a_dead_sensors_topics_fall_silent_while_the_truth_goes_on(serve_to, small_lru):
    def script(one):
        for _ in range(12):
            yield from one.node.call("step")
        heard = one.node.heard
        for topic in ("/joint_states", "/odom", "/camera/left/image_raw", "/camera/left/camera_info"):
            times = _stamps(heard[topic])
            assert times[0] < 0.3 and times[-1] > 1.1 and not ((times > 0.399) & (times < 0.799)).any()
        assert np.diff(_stamps(heard["/ground_truth"])) == pytest.approx(0.02)
        turning = np.array([imu.angular_velocity.z for imu in heard["/imu"]])
        assert turning == pytest.approx(0.5 * (_stamps(heard["/imu"]) > 0.599), abs=0.01)

    faults = [{"time": 0.4, "duration": 0.4, "target": target, "kind": "dropout"} for target in ("left", "encoders")]
    faults.append({"time": 0.6, "target": "imu", "kind": "bias", "bias": {"angular_velocity": [0, 0, 0.5]}})
    serve_to(script, small_lru(faults=faults))
