"""The time that an import takes, and whether memory stays flat: python benchmarks/footprint.py"""

import os
import subprocess
import sys
import tempfile

from measure import megabytes
from workloads.networks import WORKLOADS

import chalkgrad

IMPORTS = ["import chalkgrad", "from chalkgrad import nn, optim, viz", "import torch"]


def import_milliseconds(statement):
    """What a statement takes in a new process that has NumPy already: the best of five."""
    program = f"import numpy, time; t = time.time(); {statement}; print(time.time() - t)"
    command = [sys.executable, "-c", program]
    with tempfile.TemporaryDirectory() as folder:
        # The first run leaves compiled bytecode for the others, as an install does.
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        runs = [subprocess.check_output(command, cwd=folder, env=env) for _ in range(5)]
    return 1e3 * min(map(float, runs))


def main():
    """Print both."""
    for statement in IMPORTS:
        print(f"{statement}: {import_milliseconds(statement):.0f} ms on top of NumPy")
    for row in ("B", "C1", "D"):
        step, memory = WORKLOADS[row](chalkgrad).step, []
        for steps in (100, 9_900):
            for _ in range(steps):
                step()
            memory.append(megabytes("VmRSS"))
        print(f"Row {row}: {memory[0]:.1f} MB after 100 steps, {memory[1]:.1f} MB after 10,000")


if __name__ == "__main__":
    main()
