"""The same ground and rocks in MuJoCo's own renderer, on Mesa's software OpenGL."""

import ctypes.util
import math
import os
import time
from typing import Any

import numpy as np

from grouser.rovers.load import load_rover
from grouser.simulation.scenario import Scenario

# It draws less than Grouser does: this square of ground and the rocks in its front half, with no texture or rover.
_HALF_SIDE, _CELL = 30.0, 0.25  # m


def time_opengl(scenario: Scenario, frames: int) -> tuple[list[float], str]:
    """The CPU seconds of each frame and the driver's name; or no frames, and why. Call it in a fresh process."""
    os.environ.update(MUJOCO_GL="osmesa", PYOPENGL_PLATFORM="osmesa")
    camera, needs = load_rover(scenario.rover).cameras["left"], "needs OSMesa (libosmesa6) and the extra bench"
    if not ctypes.util.find_library("OSMesa"):  # MuJoCo would print a traceback
        return [], needs
    try:
        from mujoco.osmesa import GLContext
        from OpenGL import GL

        context = GLContext(camera.width, camera.height)
        context.make_current()
    except Exception as error:  # PyOpenGL raises whatever it meets when a library is missing
        return [], f"{needs}: {error!s:.80}"
    from grouser.support.mujoco_library import mujoco

    model = _model(scenario, camera.width, camera.height, camera.focal)
    data, scene, view = mujoco.MjData(model), mujoco.MjvScene(model, model.ngeom + 10), mujoco.MjvCamera()
    view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
    mujoco.mj_forward(model, data)
    drawing = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, drawing)
    frame = mujoco.MjrRect(0, 0, camera.width, camera.height)
    image = np.empty((camera.height, camera.width, 3), np.uint8)
    times = []
    for _ in range(frames + 1):
        start = time.process_time()
        mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, view, mujoco.mjtCatBit.mjCAT_ALL, scene)
        mujoco.mjr_render(frame, scene, drawing)
        mujoco.mjr_readPixels(image, None, frame, drawing)
        times.append(time.process_time() - start)
    driver = GL.glGetString(GL.GL_RENDERER).decode()
    drawing.free()
    context.free()
    if not image.any():
        return [], "OpenGL drew nothing"
    return times[1:], f"{driver}, default settings"


def _model(scenario: Scenario, width: int, height: int, focal: float) -> Any:
    from grouser.support.mujoco_library import mujoco
    from grouser.world.ground import Ground
    from grouser.world.sun import make_sun
    from grouser.world.terrain.rocks import rock_shapes

    ground, spec = Ground(scenario.world, scenario.terrain, scenario.seed), mujoco.MjSpec()
    spec.visual.global_.offwidth, spec.visual.global_.offheight = width, height
    axis = np.arange(-_HALF_SIDE, _HALF_SIDE + _CELL / 2, _CELL)
    heights = ground.undisturbed_height(axis, axis[:, None])
    size = [_HALF_SIDE, _HALF_SIDE, np.ptp(heights), 0.1]
    spec.add_hfield(name="ground", nrow=len(axis), ncol=len(axis), size=size, userdata=heights.ravel())
    world = spec.worldbody
    world.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="ground", pos=[0, 0, heights.min()])
    for index, rock in enumerate(ground.obstacles_in((0, -_HALF_SIDE, _HALF_SIDE, _HALF_SIDE))):
        spec.add_mesh(name=f"{index}", uservert=(rock_shapes()[rock["shape"]] @ rock["matrix"].reshape(3, 3).T).ravel())
        world.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=f"{index}", pos=rock["position"])
    sun = make_sun(scenario.world, ground).direction(0.0)
    world.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=-sun, pos=_HALF_SIDE * sun)
    eye, tilt = [0, 0, float(ground.undisturbed_height(0, 0)) + 0.9], math.radians(16)
    fovy = math.degrees(2 * math.atan(height / 2 / focal))
    world.add_camera(pos=eye, xyaxes=[0, -1, 0, math.sin(tilt), 0, math.cos(tilt)], fovy=fovy)
    return spec.compile()
