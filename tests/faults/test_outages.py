"""A device that is off gives no samples, and its readers neither hang nor get a stale one."""

import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import grouser
from grouser.sensors.timing import KEPT_SECONDS, Schedule


@given(
    st.sampled_from([0.3, 15, 100]),
    st.lists(st.floats(0, 8), max_size=5, unique=True).map(sorted),
    st.floats(0, 10),
    st.integers(-1, 40),
    st.sampled_from([1, 7, 1000]),
)
def test_the_unread_samples_are_the_newest_that_are_kept_and_not_lost(rate, edges, time, after, most):
    schedule = Schedule(rate, 0.05, list(itertools.zip_longest(edges[::2], edges[1::2], fillvalue=math.inf)))
    newest = schedule.newest(time)
    kept = [k for k in range(after + 1, newest + 1) if newest - k <= KEPT_SECONDS * rate]
    assert list(schedule.unread(time, after, most)) == [k for k in kept if not schedule.is_lost(k)][-most:]


def test_a_device_is_off_while_any_cause_holds_and_a_restored_state_knows(simulate):
    sim = simulate()
    outages, imu = sim.scene.first.outages, sim.rover.imu
    before = sim.save_state()
    sim.rover.sleep(0.5)
    outages.switch_off("cold", ["imu", "radio"])
    outages.switch_off("fault", ["imu"])
    sim.rover.sleep(0.5)
    outages.switch_off("cold", [])
    assert outages.is_off("imu") and not outages.is_off("radio") and not outages.is_off("encoders")
    assert imu.read().time == pytest.approx(0.5)  # triggered before, and so sound
    assert not imu.ready()
    during = sim.save_state()
    outages.switch_off("fault", [])
    sim.rover.sleep(0.1)
    assert imu.read_all()[0].time == pytest.approx(1.01)

    sim.restore_state(during)
    with pytest.raises(grouser.SensorTimeout, match=r"imu has given nothing in 10\.0 s"):
        imu.read()
    assert sim.time == pytest.approx(11.01)
    sim.restore_state(before)
    sim.rover.sleep(1)
    assert len(imu.read_all()) == 101


def test_depth_is_off_with_the_cameras_that_it_is_made_from(simulate):
    sim = simulate(rover__model="lru", sensors__depth__source="stereo")
    sim.scene.first.outages.switch_off("cold", ["right"])
    sim.rover.sleep(0.5)
    assert {name for name, camera in sim.rover.cameras.items() if camera.ready()} == {"left", "color"}
