"""What a benchmark reports."""

import sys
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float | None  # None if it could not be measured, which `note` explains
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def met(self) -> bool | None:
        """None where there is no target, or no value."""
        if self.value is None or (self.at_least is None and self.at_most is None):
            return None
        high_enough = self.at_least is None or self.value >= self.at_least
        return bool(high_enough and (self.at_most is None or self.value <= self.at_most))


def resident_memory() -> float:
    """This process's present resident size in MB."""
    return float(psutil.Process().memory_info().rss) / 1e6


def peak_memory(of_children: bool = False) -> float | None:
    """This process's largest resident size so far in MB, where the system tells; or its ended children's."""
    if sys.platform == "win32":
        return None
    import resource

    who = resource.RUSAGE_CHILDREN if of_children else resource.RUSAGE_SELF
    return resource.getrusage(who).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
