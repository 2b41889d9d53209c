"""On a first start, a second process compiles the renderer into the cache while this one compiles the physics.

After the pilot's planners, that process begins with the last of the renderer's kernels. When this one needs them
it begins with the first, and soon meets those that are in the cache.
"""

import atexit
import subprocess
import sys

from grouser.support.compile_time import CLOCK, PROGRESS
from grouser.support.cores import usable_cores
from grouser.support.jit import signatures_of

_helpers: list["subprocess.Popen[bytes]"] = []


def compile_renderer_alongside(with_pilot: bool = False) -> None:
    """For a command that will probably take pictures. Nothing is started unless a kernel has to be compiled."""
    if usable_cores() > 1:
        PROGRESS.on_first.append(lambda: _start(["pilot"] * with_pilot))


def _start(arguments: list[str]) -> None:
    if "grouser.simulation.frames" not in sys.modules:  # else this process is already at it
        quiet = subprocess.DEVNULL
        _helpers.append(
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *arguments], stdin=quiet, stdout=quiet, stderr=quiet
            )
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

    from grouser.render.cpu import CpuRenderer
    from grouser.render.view import look_at
    from grouser.rovers.cameras import CameraSettings
    from grouser.sensors.camera_head import CameraHead
    from grouser.world.ground import Ground
    from grouser.world.settings import WorldSettings
    from grouser.world.terrain.obstacles import PlacedObject
    from grouser.world.terrain.settings import TerrainSettings

    ground = Ground(WorldSettings(), TerrainSettings(source="flat"), 0)
    ground.objects.add([PlacedObject("stone", "box", (np.vstack([np.eye(3), np.zeros(3)]),))])
    renderer = CpuRenderer(ground)
    renderer.set_scene(np.array([0.6, 0, 0.8]))
    head, X_WC = CameraHead(CameraSettings(width=16, height=16)), look_at(np.array([0, 0, 9.0]), np.zeros(3))
    head.start_depth(renderer, X_WC)
    head.picture(renderer, X_WC, 0)


def _plan_a_route() -> None:
    import numpy as np

    from grouser.autonomy.planning import coarse, lattice, slopes

    costs, to_go = np.ones((4, 4), np.float32), np.zeros((4, 4))
    coarse.way_down(coarse.cost_to_go(costs, 1.0, to_go), 0, 0)
    layer, wheels = lattice.Layer(costs, 0.0, 0.0, 1.0), np.zeros((2, 2))
    sloping = slopes.Slopes(slopes.NO_SLOPES.rule, costs, costs, costs > 0, costs > 0)
    maps = lattice.Costmaps(
        layer, costs, costs, costs, wheels, np.ones((2, 3)), 1.0, costs, wheels, sloping, costs, costs
    )
    target = lattice.SearchTarget(lattice.Layer(to_go, 0.0, 0.0, 1.0), (0.0, 0.0), (0.0, 0.0), 1.0, 1.0, 1.0, 1.0)
    lattice.search(maps, target, np.zeros(3))


if __name__ == "__main__":
    if "pilot" in sys.argv:
        _plan_a_route()
    for function, kinds in reversed(signatures_of(_take_a_picture)):
        function.compile(kinds)
