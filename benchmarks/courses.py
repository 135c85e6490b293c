"""Time whole course programs that no tuning has looked at: python benchmarks/courses.py

They are those of tests/programs/courses, with only the import changed. Each engine runs in its own
process, with its default threads. A program's time is the best of four runs.
"""

import json
import re
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path
from timeit import repeat

PROGRAMS = sorted((Path(__file__).parent.parent / "tests" / "programs" / "courses").glob("*.py"))


def seconds(program, engine):
    """The time that a program takes, without its first run's imports."""
    code = compile(re.sub(r"\btorch\b", engine, program.read_text()), program, "exec")
    return min(
        repeat(partial(exec, code, {"__name__": "__main__"}), "gc.enable()", number=1, repeat=4)
    )


def main():
    """Print the table."""
    torch, ours = (
        json.loads(subprocess.check_output([sys.executable, __file__, engine]).splitlines()[-1])
        for engine in ("torch", "chalkgrad")
    )
    ratios = [theirs / own for theirs, own in zip(torch, ours)]
    print("| Program | ms | Speed-up |\n|---|--:|--:|")
    for program, own, ratio in zip(PROGRAMS, ours, ratios):
        print(f"| {program.stem} | {1000 * own:.0f} | {ratio:.2f} |")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps([seconds(program, sys.argv[1]) for program in PROGRAMS]))
    else:
        main()
