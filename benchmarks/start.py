"""How long the first `grouser run moon-traverse` on a machine takes to drive a metre, with no kernels cached."""

import csv
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.support.versions import versions
from grouser.bench.measurement import Measurement
from grouser.support.errors import GrouserError


def measure(quick: bool) -> Iterator[Measurement]:
    rounds = [[_first_metre(environment) for environment in versions()] for _ in range(1 if quick else 2)]
    own, *others = (sum(times) / len(times) for times in zip(*rounds, strict=True))
    yield Measurement("To the first driven metre", own, "s")
    ratio, note = (own / others[0], f"which takes {others[0]:.0f} s") if others else (None, "it needs --baseline")
    yield Measurement("The same / the baseline's", ratio, at_most=0.55, note=note)


def _first_metre(environment: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        began, run = time.perf_counter(), Path(folder, "run")
        command = [sys.executable, "-P", "-m", "grouser", "run", "moon-traverse", "--out", str(run)]
        command += ["--set", "report.picture=false"]
        environment = environment | {"NUMBA_CACHE_DIR": str(Path(folder, "kernels")), "GROUSER_RUNS": folder}
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while _driven(run / "telemetry.csv") < 1:
                if process.poll() is not None:
                    raise GrouserError("`grouser run moon-traverse` ended before it had driven a metre")
                time.sleep(0.2)
            process.kill()
            return time.perf_counter() - began


def _driven(telemetry: Path) -> float:
    """The last row may be half written."""
    rows = list(csv.DictReader(telemetry.read_text().splitlines()[:-1])) if telemetry.exists() else []
    return math.dist(*([float(row[axis]) for axis in "xy"] for row in (rows[0], rows[-1]))) if rows else 0.0
