"""The soil that a rover has lifted off the ground."""


def carried_soil(simulation):
    """The volume in m³ that is in the first rover's buckets, on its plates, or falling from them."""
    tools = simulation.scene.first.engine.step_data.tools.states
    return float(tools["load"].sum() + tools["falling"].sum())
