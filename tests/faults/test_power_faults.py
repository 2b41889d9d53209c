"""Faults of a rover with a battery, whose scene comes to rest."""

import pytest

PANELS = [{"name": name, "area": 0.1, "efficiency": 0.2, "normal": [0, 0, 1]} for name in ("one", "two")]
POWER = {"battery_wh": 500, "charge": 0.5, "idle_w": 50, "panels": PANELS}
KEYS = {"rover__model": "lru", "rover__power": POWER, "world__sun": {"elevation_deg": 30}, "duration": 4000}


def test_a_lost_panel_gives_what_is_left_of_it_for_just_as_long_as_it_is_lost(simulate):
    faults = [
        {"time": 1000, "duration": 500, "target": "one", "kind": "lost"},
        {"time": 3000, "target": "two", "kind": "lost", "loss": 0.4},
    ]
    sound, faulty = (simulate(faults=given, **KEYS).run(save=False)["energy_generated"] for given in ([], faults))
    assert faulty / sound == pytest.approx(1 - (500 + 0.4 * 1000) / 2 / 4000, rel=1e-6) and sound > 0


def test_a_condition_on_the_charge_lets_the_scene_rest_and_repeats(simulate):
    faults = [{"when": "charge < 0.48", "target": "radio", "kind": "dropout"}]
    sim, rings = simulate(faults=faults, **KEYS), []
    alarms = sim.scene.timeline.alarms
    alarms[-1] = alarms[-1]._replace(run=lambda run=alarms[-1].run: rings.append(run()))
    sim.rover.sleep(100)
    state, charge, load = sim.save_state(), sim.scene.first.power.charge, sim.rover.devices["power"].read()
    sim.rover.sleep(3900)
    crossing = 100 + (charge - 0.48) * 500 * 3600 / (load.load - load.generated)
    (fault,) = sim.faults
    assert crossing - 10 < fault["time"] < crossing + 600 and sim.scene.first.outages.is_off("radio")
    assert len(rings) < 300  # and not ten a second
    commands, final_charge = sim.commands, sim.scene.first.power.charge
    sim.restore_state(state)
    sim.replay(commands, until=4000)
    assert (sim.faults, sim.commands, sim.scene.first.power.charge) == ([fault], commands, final_charge)
