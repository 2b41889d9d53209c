"""A span of time in the unit that suits it."""


def duration_text(seconds: float) -> str:
    for unit, length, longest in (("s", 1, 600), ("min", 60, 7200), ("h", 3600, 3 * 86_400)):
        if seconds < longest:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds / 86_400:,.1f} days"


def time_unit(span: float) -> tuple[str, float]:
    """The unit for a plot's axis of time, and its seconds."""
    return ("days", 86_400.0) if span >= 4 * 86_400 else ("hours", 3600.0) if span >= 3 * 3600 else ("s", 1.0)
