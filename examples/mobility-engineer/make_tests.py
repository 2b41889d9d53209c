"""Makes wheel-tests.csv. It is synthetic: Grouser's own wheel rig on the soil grc-1, with a lab's scatter added."""

import json
import random
import subprocess
import sys
from pathlib import Path

RIG = "rig wheel --json --soil grc-1 --radius 0.15 --width 0.12 --grouser-height 0.01 --grouser-count 20"
SLIPS = " ".join(f"--slip {slip}" for slip in (0.05, 0.1, 0.2, 0.3, 0.5, 0.7))

scatter = random.Random(1)
lines = [
    "SYNTHETIC: made by make_tests.py and not measured",
    "Load (N);Slip (%);Drawbar pull (N);Torque (Nm);Sinkage (mm)",
]
for load in (40, 80):
    command = [sys.executable, "-m", "grouser", *f"{RIG} --load {load} {SLIPS}".split()]
    for run in json.loads(subprocess.check_output(command)):
        pull = run["drawbar_pull"] + scatter.gauss(0, 0.01 * load)
        torque, sinkage = (run[key] * scatter.gauss(1, 0.04) for key in ("torque", "sinkage"))
        lines.append(f"{load};{100 * run['slip']:.0f};{pull:.1f};{torque:.2f};{1000 * sinkage:.1f}".replace(".", ","))
Path(__file__).with_name("wheel-tests.csv").write_text("\n".join(lines) + "\n")
