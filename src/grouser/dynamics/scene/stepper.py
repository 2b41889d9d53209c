"""Runs the scene's compiled loop over the rovers with wheels and the bodies."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from grouser.dynamics.assembly import blank_contact
from grouser.dynamics.collisions import MAX_NEARBY
from grouser.dynamics.engine import Engine
from grouser.dynamics.loop import StepData
from grouser.dynamics.narrowphase import Narrowphase
from grouser.dynamics.scene.body_set import BodySet
from grouser.dynamics.scene.group_models import GroupModels
from grouser.dynamics.scene.loop import advance
from grouser.dynamics.scene.model import MAX_PAIRS, PAIR, SceneData, SoilData
from grouser.dynamics.settings import PhysicsSettings
from grouser.rovers.load import load_rover
from grouser.rovers.settings import RoverSettings
from grouser.support.arrays import Records
from grouser.support.jit import undispatched
from grouser.support.tuple_table import tuple_table
from grouser.support.undo_log import CAPACITY
from grouser.world.ground import Ground
from grouser.world.settings import WorldSettings
from grouser.world.terrain.obstacles import OBSTACLE
from grouser.world.terrain.settings import TerrainSettings


@functools.cache
def _any_step_data() -> StepData:
    """Gives the loop the type of a rover in a scene that has none with wheels."""
    ground = Ground(WorldSettings(), TerrainSettings(source="flat"), 0)
    return Engine(load_rover(RoverSettings()), ground, PhysicsSettings(), "soft").step_data


class Stepper:
    """It is made anew when the step changes. `control` is one SCENE."""

    def __init__(self, engines: Sequence[Engine], bodies: BodySet, physics: PhysicsSettings, control: Records) -> None:
        self._engines, self._bodies, self._control = engines, bodies, control
        self._groups = GroupModels([engine.rover for engine in engines], physics, bodies.ground.planet.gravity)
        self._rovers = tuple_table([engine.step_data for engine in engines])
        self._like = engines[0].step_data if engines else _any_step_data()
        self._hooks = [hook for engine in engines for hook in engine.hooks]
        self._narrowphase = Narrowphase()
        self._scratch = np.zeros(MAX_NEARBY, OBSTACLE), np.zeros(MAX_PAIRS, PAIR), blank_contact(physics.step)
        self._revision = -1
        self._loop: Callable[..., None] = advance

    def _refresh(self) -> None:
        bodies, groups, ground = self._bodies, self._groups, self._bodies.ground
        self._scene = SceneData(
            self._control,
            self._rovers,
            groups.table,
            groups.keys,
            bodies.views(len(self._engines)),
            ground.surface,
            ground.obstacles,
            bodies.soils,
            self._narrowphase.views,
            *self._scratch,
        )
        self._soil = SoilData(bodies.beds.soil.view, bodies.beds.views, bodies.beds.probing)
        self._revision = bodies.revision

    def take(self, steps: int) -> None:
        """Take at least one step and at most `steps`, unless the scene diverges."""
        beds = self._bodies.beds
        beds.soil.expire()
        if self._revision != self._bodies.revision or self._soil.moved is not beds.soil.view:
            self._refresh()
        control = self._control[0]
        if self._hooks:
            self._call(1, True, False)
            for hook in self._hooks:
                hook()
        self._call(1 if self._hooks else steps, not self._hooks, True)
        while beds.views.any_due[0] or control["missing_model"].any():
            if beds.views.any_due[0]:
                beds.load_due()
            else:
                self._groups.add(tuple(control["missing_model"].tolist()), int(control["steps"]))
                control["missing_model"] = 0
            self._refresh()
            self._call(1, False, True)
        for engine in self._engines:
            engine.service()
        if self._bodies.objects.log.buffer.cursor[0]["count"] > CAPACITY // 2:
            self._bodies.objects.log.drain()

    def _call(self, steps: int, sense: bool, move: bool) -> None:
        self._loop(self._scene, self._soil, self._like, self._groups.like, int(steps), sense, move)
        if self._loop is advance:
            self._loop = undispatched(advance)
