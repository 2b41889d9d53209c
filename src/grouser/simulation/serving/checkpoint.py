"""A saved state to which a served scene can return."""

from grouser.simulation.scene import Scene


class Checkpoint:
    """The scene's state, and the scenario's own drivers, which a client switches off when it takes over."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._state = scene, scene.save()
        self._drivers = [(rover, rover.driver, rover.pilot) for rover in scene.rovers.values()]

    def restore(self) -> None:
        for rover, driver, pilot in self._drivers:
            rover.driver, rover.pilot = driver, pilot
        self._scene.restore(self._state)
