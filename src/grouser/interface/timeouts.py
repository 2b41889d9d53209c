"""What a reader meets when a sensor has fallen silent."""

from grouser.support.errors import GrouserError

READ_TIMEOUT = 10.0  # s on the rover's clock, from when the first missing message was due


class SensorTimeout(GrouserError, TimeoutError):
    """A `GrouserError` and `TimeoutError`: a sensor has given nothing for 10 s of the rover's clock.

    It can be read again.
    """
