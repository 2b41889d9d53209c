"""On a first start, a second process compiles the renderer into the cache while this one compiles the physics.

That process begins with the last of the renderer's kernels. When this one needs them it begins with the first, and soon
meets those that are in the cache.
"""

import atexit
import subprocess
import sys

from grouser.support.compile_time import CLOCK, PROGRESS
from grouser.support.cores import usable_cores
from grouser.support.jit import signatures_of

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


def finish_renderer() -> None:
    if _helpers and _helpers[0].poll() is None:
        with CLOCK.counting():
            for function, kinds in signatures_of(_take_a_picture):
                function.compile(kinds)
        _helpers[0].kill()


def _take_a_picture() -> None:
    import numpy as np

    from grouser.render.renderer import Renderer
    from grouser.render.view import look_at
    from grouser.rovers.cameras import CameraSettings
    from grouser.sensors.camera_head import CameraHead
    from grouser.world.ground import Ground
    from grouser.world.settings import WorldSettings
    from grouser.world.terrain.settings import TerrainSettings

    box = {"kind": "box", "position": (0, 0), "size": (1, 1, 1)}
    renderer = Renderer(Ground(WorldSettings(), TerrainSettings.model_validate({"source": "flat", "place": [box]}), 0))
    renderer.set_scene(np.array([0.6, 0, 0.8]))
    CameraHead(CameraSettings(width=16, height=16)).picture(renderer, look_at(np.array([0, 0, 9.0]), np.zeros(3)), 0)


if __name__ == "__main__":
    for function, kinds in reversed(signatures_of(_take_a_picture)):
        function.compile(kinds)
