import pytest

import grouser


def test_a_client_hibernates_for_days_in_long_steps(serve):
    served = serve(duration=1e6, **{"rover.power": {"battery_wh": 1000, "sleep_w": 1}})
    with grouser.connect(served.name) as rover:
        rover.hibernate(until=360_000)
        assert rover.time == pytest.approx(360_000)
        assert rover.devices["power"].read().charge == pytest.approx(0.9, abs=1e-4)
        assert rover.imu.read().time == pytest.approx(360_000, abs=0.1)
