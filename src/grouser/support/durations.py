"""A span of time in the unit that suits it."""


def duration_text(seconds: float) -> str:
    for unit, length, longest in (("s", 1, 600), ("min", 60, 7200), ("h", 3600, 3 * 86_400)):
        if seconds < longest:
            return f"{seconds / length:.3g} {unit}"
    return f"{seconds / 86_400:,.1f} days"
