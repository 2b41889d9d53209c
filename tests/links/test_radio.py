from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grouser import InputError, load_scenario
from grouser.links.radio import RadioChannel, RadioLink, StoringChannel


def radio_of(table, seed=1):
    return RadioLink(load_scenario({"radio": table}).radio, seed)


def test_a_preset_gives_light_time_and_any_of_its_figures_can_be_changed():
    assert radio_of("Moon").settings.delay == pytest.approx(384_400 / 299_792, abs=0.005)
    changed = load_scenario({"radio": "mars"}, {"radio.delay": 1200}).radio
    assert (changed.delay, changed.bandwidth) == (1200, radio_of("mars").settings.bandwidth)
    with pytest.raises(InputError, match="did you mean 'moon'"):
        radio_of("mon")


def test_messages_queue_for_the_bandwidth_and_then_travel():
    radio, channel = radio_of({"delay": 2, "bandwidth": 16_000}), RadioChannel(share=0.5)
    assert [channel.send(radio, 0.0, name, 1000) for name in "ab"] == [3, 4]  # 8,000 bits at 8,000 a second
    assert (channel.idle(1.9), channel.idle(2)) == (False, True)
    assert [channel.receive(time) for time in (2.99, 3, 9)] == [[], ["a"], ["b"]]


def test_dropouts_take_their_share_of_the_time_and_depend_on_the_seed():
    times = np.arange(0, 400, 0.02)
    one, other = (
        [radio_of_seed.in_contact(time) for time in times]
        for radio_of_seed in (radio_of({"dropouts": 0.25}, seed) for seed in (1, 2))
    )
    assert np.mean(one) == pytest.approx(0.75, abs=0.003)  # 50 dropouts, each sampled to one part in 100
    assert one != other


@given(st.lists(st.tuples(st.floats(0, 5), st.integers(0, 5000)), max_size=30), st.floats(0, 9), st.floats(0, 0.9))
def test_nothing_arrives_early_or_out_of_order_and_only_an_unreliable_lane_loses_anything(sends, delay, dropouts):
    radio = radio_of({"delay": delay, "bandwidth": 1e5, "dropouts": dropouts})
    reliable, lossy, now, heard = RadioChannel(), RadioChannel(reliable=False), 0.0, []
    for number, (pause, size) in enumerate(sends):
        now += pause
        assert reliable.send(radio, now, number, size) >= now + delay + 8 * size / 1e5 - 1e-9
        heard += [number] if radio.in_contact(lossy.send(radio, now, number, size)) else []
    assert reliable.receive(1e9) == list(range(len(sends)))
    assert lossy.receive(1e9) == heard


@given(st.lists(st.tuples(st.floats(0, 3), st.integers(1, 2000), st.booleans()), max_size=30))
def test_what_waits_through_outages_arrives_in_order_and_takes_its_time_in_contact(steps):
    radio, channel, now, contact, heard = radio_of({"bandwidth": 8000}), StoringChannel(1.0, 100), 0.0, 0.0, []
    for number, (pause, size, is_out) in enumerate(steps):
        now, contact = now + pause, contact + pause * (not radio.outage)
        heard += channel.receive(now)
        assert sum(steps[one][1] for one in heard) <= 1000 * contact + 1e-3
        channel.follow(radio := replace(radio, outage="hidden" * is_out), now)
        channel.post(radio, now, number, size)
    channel.follow(replace(radio, outage=""), now)
    assert heard + channel.receive(1e9) == list(range(len(steps)))
