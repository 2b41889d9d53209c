"""A run's summary as named figures, and the bounds that a scenario or a study sets on one."""

from collections.abc import Iterator
from typing import Any

from grouser.support.settings import Settings


class Bounds(Settings):
    """Inclusive limits on a result. A result that is missing or not a number fails them."""

    min: float = -1e300
    """Lowest allowed value. Default: unlimited."""
    max: float = 1e300
    """Highest allowed value. Default: unlimited."""

    def admits(self, value: Any) -> bool:
        """A figure that is missing, or is no number, is outside all bounds."""
        return isinstance(value, int | float) and self.min <= value <= self.max

    @property
    def terms(self) -> list[str]:
        """Each bound that was given, such as "≤ 2"."""
        return [f"{'≥' if end == 'min' else '≤'} {getattr(self, end):g}" for end in sorted(self.model_fields_set)]


def flat_figures(summary: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A table's keys become figures of their own, as a position's x, y and z do."""
    for key, value in summary.items():
        if isinstance(value, dict):
            yield from flat_figures(value, f"{prefix}{key}_")
        elif key.endswith("position") and isinstance(value, list):
            yield from ((f"{prefix}{key}_{axis}", number) for axis, number in zip("xyz", value, strict=False))
        elif key == "notes":
            yield prefix + key, "; ".join(value)
        elif key == "faults":
            yield f"{prefix}faults_fired", len(value)
            yield f"{prefix}first_fault_time", value[0]["time"] if value else None
        elif key == "requirements":
            yield f"{prefix}requirements_missed", sum(not one["met"] for one in value)
        else:
            yield prefix + key, value
