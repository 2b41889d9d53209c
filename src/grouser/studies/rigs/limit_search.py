"""The search that the slope and step rigs share: the greatest value at which a trial still passes."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

T = TypeVar("T")
Case = TypeVar("Case", bound=str)


def run_trials(
    trial: Callable[[Case, float], T],
    passed: Callable[[T], bool],
    cases: Iterable[Case],
    values: Sequence[float],
    stride: float,
    most: float,
    halvings: int,
) -> tuple[list[T], dict[str, float | None]]:
    """Run each case at the given values, or search for its limit with `find_limit` if no values are given.

    Returns every trial's reading, and the limit of each case that was searched.
    """
    readings: list[T] = []
    limits: dict[str, float | None] = {}
    for case in cases:
        if values:
            readings += [trial(case, value) for value in values]
        else:
            limits[case], tried = find_limit(partial(trial, case), passed, stride, most, halvings)
            readings += tried.values()
    return readings, limits


def find_limit(
    attempt: Callable[[float], T], passed: Callable[[T], bool], stride: float, most: float, halvings: int
) -> tuple[float | None, dict[float, T]]:
    """The greatest value up to which attempts pass, and every attempt by its value. None if even 0 fails.

    Values rise by `stride` until one fails, and the last gap is then halved several times.
    """
    attempts: dict[float, T] = {}

    def passes(value: float) -> bool:
        attempts[value] = attempt(value)
        return passed(attempts[value])

    if not passes(0.0):
        return None, attempts
    low = 0.0
    while (high := round(low + stride, 9)) <= most and passes(high):
        low = high
    for _ in range(halvings if high <= most else 0):
        middle = round((low + high) / 2, 9)
        low, high = (middle, high) if passes(middle) else (low, middle)
    return low, dict(sorted(attempts.items()))
