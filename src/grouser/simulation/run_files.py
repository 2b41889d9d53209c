"""Writes a run's folder: its scenario, telemetry, command log, recording, summary and report."""

import contextlib
import functools
from pathlib import Path
from typing import Any

import numpy as np

from grouser.records.folder import RunFolder, create_run_folder
from grouser.records.journal import Journal
from grouser.records.telemetry import TelemetryWriter
from grouser.sensors.device import DeviceBase, DeviceError
from grouser.sensors.mounted import MountedDevice
from grouser.sensors.timing import KEPT_SECONDS
from grouser.simulation.scene import Scene
from grouser.simulation.timeline import PeriodicTask
from grouser.support.arrays import Floats
from grouser.support.errors import GrouserError


class RunFiles:
    """The files are written as the run goes, until `close`."""

    def __init__(self, scene: Scene, out: Path | None, journal: Journal, driver: str) -> None:
        self._scene = scene
        self._telemetry: list[TelemetryWriter] = []
        with contextlib.ExitStack() as files:
            files.callback(journal.close)
            self.folder = self._make_folder(out, journal, driver)
            self._open(files)
            self.close = files.pop_all().close

    def _make_folder(self, out: Path | None, journal: Journal, driver: str) -> RunFolder:
        scene, rovers = self._scene, self._scene.rovers.values()
        # A mistake in the recording's settings must leave no folder.
        scene.scenario.record.choose({camera for rover in rovers for camera in rover.onboard.cameras})
        models = ", ".join(rover.kind.description.name for rover in rovers)
        facts = {"rover": models, "planet": scene.ground.planet.name, "driver": driver}
        scenario = scene.scenario.to_toml()
        try:
            enter = functools.partial(journal.begin, facts=facts, scenario=scenario)
            return create_run_folder(out, scene.scenario.name, scenario, enter)
        except GrouserError:
            journal.cancel()
            raise

    def _open(self, files: contextlib.ExitStack) -> None:
        scene = self._scene
        for rover in scene.rovers.values():
            devices = [device for device in rover.devices.values() if device.columns]
            columns = [*rover.engine.columns, *(column for device in devices for column in device.columns)]
            writer = TelemetryWriter(self.folder.telemetry_of(None if rover.is_first else rover.name), columns)
            self._telemetry.append(writer)
            files.callback(writer.close)
            rover.engine.on_rows = functools.partial(_write_rows, writer, devices)
            # A mounted device's samples can be read only for a short while, so its rows are written often.
            if any(isinstance(device, MountedDevice) for device in devices):
                scene.timeline.tasks.append(task := PeriodicTask(KEPT_SECONDS / 2, rover.engine.flush, at_rest=False))
                files.callback(scene.timeline.tasks.remove, task)
            files.callback(setattr, rover.engine, "on_rows", None)
        scene.timeline.log.move_to(self.folder.commands)
        files.callback(scene.timeline.log.move_to, None)
        self._log_now()
        if scene.scenario.record.enabled and not scene.recording:
            from grouser.simulation.recorder import Recorder

            files.enter_context(Recorder(scene, self.folder.recording, scene.scenario.record))

    def _log_now(self) -> None:
        for rover in self._scene.rovers.values():
            rover.engine.log_now()

    def rewind(self) -> None:
        for writer in self._telemetry:
            writer.rewind(self._scene.physics.time)

    def write_summary(self, summary: dict[str, Any]) -> None:
        self.folder.write_summary(summary)
        # A device that has ended the run by failing would fail again here, and hide its first error.
        with contextlib.suppress(*[DeviceError] * (summary["outcome"] == "interrupted")):
            self._log_now()

    def write_report(self, summary: dict[str, Any]) -> None:
        from grouser.simulation.run_report import write_run_report

        write_run_report(self._scene, self.folder, summary)


def _write_rows(writer: TelemetryWriter, devices: list[DeviceBase], rows: Floats) -> None:
    writer.write(np.hstack([rows, *(np.asarray(device.rows(rows[:, 0])) for device in devices)]))
