"""Time the default threads against one thread, on an idle machine and beside one busy process.

python benchmarks/busy.py [ROW ...]
"""

import os
import subprocess
import sys

from measure import seconds_per_step
from workloads import networks, programs

import chalkgrad as cg


def ratio(step):
    """The time with a thread for each core, over the time with one thread."""
    seconds = []
    for threads in (os.cpu_count() or 1, 1):
        cg.set_num_threads(threads)
        seconds.append(seconds_per_step(step))
    return seconds[0] / seconds[1]


def main():
    """Print the table."""
    print("| Row | Idle | Beside a busy process |\n|---|--:|--:|")
    for row in sys.argv[1:] or ["P2", "P4", "P6", "C1", "C2", "D", "E", "F"]:
        step = (programs.WORKLOADS | networks.WORKLOADS)[row](cg).step
        idle = ratio(step)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as neighbour:
            try:
                print(f"| {row} | {idle:.2f} | {ratio(step):.2f} |", flush=True)
            finally:
                neighbour.kill()


if __name__ == "__main__":
    main()
