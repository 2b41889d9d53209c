"""Builds the MuJoCo models in which groups of entities are solved, and the tables through which kernels reach them."""

from collections.abc import Sequence

import numpy as np

from grouser.dynamics.model import add_rover, empty_spec
from grouser.dynamics.native import view
from grouser.dynamics.scene.model import GroupModel
from grouser.dynamics.settings import PhysicsSettings
from grouser.rovers.description import RoverDescription
from grouser.support.mujoco_library import mujoco
from grouser.support.tuple_table import tuple_table

_KEPT = 64  # models, beyond those that one step needs
_PAD_ACCELERATION = 20.0  # m/s²
_MEMORY_FOR_A_BODY = 2**20  # bytes; a pile's solver needs more than in proportion


class GroupModels:
    """A model is made when its rovers and its number of bodies are first in contact."""

    def __init__(self, rovers: Sequence[RoverDescription], physics: PhysicsSettings, gravity: float) -> None:
        self._rovers, self._physics, self._gravity = rovers, physics, gravity
        self._models: dict[tuple[int, int], tuple[GroupModel, mujoco.MjModel, mujoco.MjData]] = {}
        self._grown_at = -1
        self.add((0, 1), -1)
        self.like = self._models[0, 1][0]

    def add(self, key: tuple[int, int], step: int) -> None:
        """`key` has the rovers as bits, and the number of bodies."""
        if len(self._models) > _KEPT and step != self._grown_at:
            self._models = {(0, 1): self._models[0, 1]}
        self._grown_at = step
        spec = empty_spec(self._physics, self._gravity)
        spec.memory = 2**23 + _MEMORY_FOR_A_BODY * key[1] * (1 + key[1] // 200)
        for index, rover in enumerate(self._rovers):
            if key[0] >> index & 1:
                add_rover(spec, rover, self._physics, f"{index}/")
        for _ in range(key[1]):
            body = spec.worldbody.add_body()
            body.add_freejoint()
            body.add_geom(size=(0.1, 0, 0))
        model = spec.compile()
        model.flg_adhesion = model.flg_surfacevel = any(rover.grippers or rover.carrier for rover in self._rovers)
        for index, rover in enumerate(self._rovers):
            if key[0] >> index & 1:
                _stiffen_pads(model, rover, f"{index}/")
        data = mujoco.MjData(model)
        masses = model.body_mass, model.body_subtreemass, model.body_inertia, model.body_invweight0
        self._models[key] = GroupModel(view(model, data), *masses, model.M_rownnz), model, data
        self.keys = np.array(list(self._models), np.int64)
        self.table = tuple_table([group for group, _, _ in self._models.values()])


def _stiffen_pads(model: mujoco.MjModel, rover: RoverDescription, prefix: str) -> None:
    """MuJoCo makes a contact as stiff as its bodies are heavy, so light fingers would sink into what they squeeze.

    Theirs are made as stiff as for the mass to which the gripper's force gives `_PAD_ACCELERATION`.
    """
    for gripper in rover.grippers.values():
        for pad in gripper.pads:
            weights = model.body(f"{prefix}link:{pad}").invweight0
            weights *= min(_PAD_ACCELERATION / gripper.force / weights[0], 1.0)
