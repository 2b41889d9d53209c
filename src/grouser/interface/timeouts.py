"""The timeout of a read from a sensor that has stopped producing samples."""

from grouser.support.errors import GrouserError

READ_TIMEOUT = 10.0  # s on the rover's clock, from when the first missing message was due


class SensorTimeout(GrouserError, TimeoutError):
    """A `GrouserError` and `TimeoutError`: a sensor has given nothing for 10 s of the rover's clock.

    It can be read again.
    """
