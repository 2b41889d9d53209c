"""The controller of controller.py, unchanged, with the simulator in another process.

You would start the simulator in a terminal of its own: grouser serve lru-yard --lockstep
"""

import os
import subprocess
import sys

from controller import drive

import grouser

name = f"example-{os.getpid()}"
command = [sys.executable, "-m", "grouser", "serve", "lru-yard", "--name", name, "--lockstep", "--once"]
with subprocess.Popen(command) as simulator:
    try:
        with grouser.connect(name, timeout=60) as rover:
            drive(rover)
            frame = rover.cameras["left"].read()
            print(f"done after {rover.time:.1f} s; the left camera's frame {frame.sequence} is {frame.image.shape}")
    except BaseException:
        simulator.terminate()
        raise
assert simulator.returncode == 0
