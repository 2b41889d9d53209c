import pytest

import grouser


@pytest.fixture(scope="session")
def scene():
    """Makes a Simulation from a scenario's tables. The ground is flat, and a rover without a driver is parked."""

    def make(**tables):
        if "rovers" in tables:
            tables["rovers"] = {name: {"drive": {"mode": "external"}} | one for name, one in tables["rovers"].items()}
        else:
            tables = {"drive": {"mode": "external"}} | tables
        return grouser.Simulation(grouser.load_scenario({"terrain": {"source": "flat"}} | tables))

    return make
