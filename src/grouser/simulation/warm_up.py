"""On a first start, a second process compiles the renderer into the cache while this one compiles the physics."""

import atexit
import contextlib
import subprocess
import sys

from grouser.support.compile_time import CLOCK, PROGRESS
from grouser.support.cores import usable_cores

_helpers: list["subprocess.Popen[bytes]"] = []


def compile_renderer_alongside() -> None:
    """For a command that will probably take pictures. Nothing is started unless a kernel has to be compiled."""
    if usable_cores() > 1:
        PROGRESS.on_first.append(_start)


def _start() -> None:
    if "grouser.simulation.frames" not in sys.modules:  # else this process is already at it
        quiet = subprocess.DEVNULL
        _helpers.append(
            subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet)
        )
        atexit.register(_helpers[0].kill)


def wait_for_renderer() -> None:
    """If the other process has failed, this one compiles what is missing, and shows the error."""
    with CLOCK.waiting():
        while _helpers and _helpers[0].poll() is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                _helpers[0].wait(1)
            PROGRESS.report("render")


def _take_a_picture() -> None:
    import numpy as np

    from grouser.render.renderer import Renderer
    from grouser.render.view import look_at
    from grouser.rovers.cameras import CameraSettings
    from grouser.sensors.camera_head import CameraHead
    from grouser.world.ground import Ground
    from grouser.world.settings import WorldSettings
    from grouser.world.terrain.settings import TerrainSettings

    renderer = Renderer(Ground(WorldSettings(), TerrainSettings(), 0))
    renderer.set_scene(np.array([0.6, 0, 0.8]))
    CameraHead(CameraSettings(width=16, height=16)).picture(renderer, look_at(np.array([0, 0, 9.0]), np.zeros(3)), 0)


if __name__ == "__main__":
    _take_a_picture()
