"""A reader's wait for a stream's next message, which is the same in process, over a connection and in a recording."""

from grouser.interface.timeouts import READ_TIMEOUT, SensorTimeout
from grouser.sensors.timing import Schedule


class Wait:
    """Move the clock to `until`, and ask `is_over`, for as long as that says no. An outage can end at any trigger."""

    def __init__(self, stream: str, schedule: Schedule, after: int, now: float) -> None:
        self._stream, self._schedule, self._began = stream, schedule, now
        #: The reader has had the samples up to this one, or they are lost.
        self.after = after
        self._deadline = schedule.ready(max(after, schedule.newest(now))) + schedule.spacing + READ_TIMEOUT

    @property
    def until(self) -> float:
        return self._schedule.ready(self.after + 1)

    def is_over(self, now: float) -> bool:
        """Whether there is a message. Raises SensorTimeout if there has been none for too long."""
        schedule = self._schedule
        newest = schedule.newest(now)
        # The clock may stop a rounding error short of `until`.
        if schedule.latest(now) > self.after or not (newest > self.after or schedule.is_lost(self.after + 1)):
            return True
        self.after = max(newest, self.after + 1)
        if schedule.ready(self.after) >= self._deadline - 1e-9:
            raise SensorTimeout(
                f"the stream {self._stream} has given nothing in {now - self._began:.1f} s of waiting; "
                "ask ready() before read(), or catch grouser.SensorTimeout"
            )
        return False
