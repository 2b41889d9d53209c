"""The history as an operator may read it while a run goes on."""

from grouser.records.history import History, Row

#: The suffix to the name of whoever acts from the instructor's seat.
INSTRUCTOR = " (instructor)"
_FROM_THE_TRUTH = ("request", "mishap", "fault")  # these are written when they happen, and not when they arrive


class LiveHistory(History):
    """For the run `live`, this shows only what its operators did. Outcomes would reveal the ground truth."""

    def __init__(self, live: int | None) -> None:
        super().__init__()
        self._live = live

    def events(self, run: int) -> list[Row]:
        events = super().events(run)
        if run != self._live:
            return events
        return [
            one for one in events if one["kind"] not in _FROM_THE_TRUTH and not one["operator"].endswith(INSTRUCTOR)
        ]

    def decisions(self, run: int) -> list[Row]:
        withheld: Row = {"outcome": None, "aftermath": {}} if run == self._live else {}
        return [decision | withheld for decision in super().decisions(run)]
