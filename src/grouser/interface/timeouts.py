"""What a reader meets when a sensor has fallen silent."""

from grouser.support.errors import GrouserError

READ_TIMEOUT = 10.0  # s on the rover's clock, from when the first missing message was due


class SensorTimeout(GrouserError, TimeoutError):
    """A `read` has waited in vain. The sensor may come back, so it can be read again."""
