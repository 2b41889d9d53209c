"""The arrays that make up a wheeled rover's saved physics, by the names under which they are stored."""

import numpy as np

from grouser.dynamics.loop import StepData
from grouser.support.arrays import Array, Floats
from grouser.support.mujoco_library import mujoco


def state_arrays(step_data: StepData, data: mujoco.MjData, rest: Floats) -> dict[str, Array]:
    """The live arrays, not copies. `rest` holds when the rover came to rest, and its motors' energy then."""
    return {
        "qpos": data.qpos,
        "qvel": data.qvel,
        "warmstart": data.qacc_warmstart,
        "wheels": step_data.wheels.states,
        "patches": step_data.wheels.patches,
        "wrenches": step_data.wheels.wrenches,
        "soils": step_data.wheels.soils,
        **optional_arrays(step_data, rest),
        "drives": step_data.drives,
        "collider": step_data.collisions.settings,
        "parts": step_data.collisions.parts,
        "probes": step_data.collisions.probes,
        "nearby": step_data.collisions.nearby,
        "contacts": step_data.collisions.contacts,
        "metrics": step_data.metrics,
        "history": step_data.logs.history,
        **({"loads": step_data.logs.loads} if len(step_data.logs.loads) else {}),
        "cursor": step_data.logs.cursor,
        "control": step_data.control,
    }


def optional_arrays(step_data: StepData, rest: Floats) -> dict[str, Array]:
    """The arrays that a state saved by an earlier version may lack."""
    tools, own = step_data.tools, step_data.collisions.own
    arms = {"grips": step_data.grips.states, "own_pairs": own.pairs, "own_levers": own.levers}
    return {"tools": tools.states, "pads": tools.pads, "tool_wrenches": tools.wrenches, "rest": rest} | arms


def as_bytes(array: Array) -> Array:
    """A view of records as raw bytes, which NumPy copies many times faster. Any other array is returned as it is."""
    return array.view((np.void, array.itemsize)) if array.dtype.names else array
