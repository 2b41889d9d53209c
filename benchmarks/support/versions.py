"""The versions of Grouser that take turns in a comparison."""

import os

from grouser.bench.runner import BASELINE


def versions() -> list[dict[str, str]]:
    """The environments of processes that run this version of Grouser, and the baseline if there is one."""
    own = dict(os.environ)
    return [own, own | {"PYTHONPATH": own[BASELINE]}] if BASELINE in own else [own]
