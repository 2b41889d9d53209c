import gc
import weakref

import grouser
from grouser.studies.sweep.worker import execute


def test_a_short_run_is_freed_even_if_it_has_reached_the_oldest_generation(monkeypatch):
    scenes, run = [], grouser.Simulation.run

    def run_and_age(simulation, **options):
        scenes.append(weakref.ref(simulation.scene))
        gc.collect(1)
        return run(simulation, **options)

    monkeypatch.setattr(grouser.Simulation, "run", run_and_age)
    scenario = grouser.load_scenario("tumbleweed", {"duration": 1}).to_toml()
    for _ in range(3):
        assert execute(scenario)["outcome"] == "completed"
        assert scenes[-1]() is None
