"""A rover's telemetry at this instant, whether or not any is being written."""

import functools
from collections.abc import Callable

from grouser.dynamics.protocol import Dynamics
from grouser.simulation.rover_entity import RoverEntity


def readout(rover: RoverEntity) -> Callable[[str], float]:
    """Gives the value of a column. Only what is asked for is worked out."""
    engine = rover.engine
    own_row = functools.cache(lambda: _row_now(engine))

    def value_of(column: str) -> float:
        if column in engine.columns:
            return own_row()[engine.columns.index(column)]
        device = next(one for one in rover.devices.values() if column in one.columns)
        return device.row(engine.time)[list(device.columns).index(column)]

    return value_of


def _row_now(engine: Dynamics) -> list[float]:
    engine.flush()
    writer, row = engine.on_rows, list[float]()
    engine.on_rows = lambda rows: row.extend(rows[-1].tolist())
    try:
        engine.log_now()
    finally:
        engine.on_rows = writer
    return row
