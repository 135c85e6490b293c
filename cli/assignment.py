"""`chalkgrad assignment`: write out the example assignment and its synthetic class."""

import argparse
import shlex
from pathlib import Path

from ..grading.example import CLASS, write_example


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("folder", type=Path, help="where to write it; no file is overwritten")


def run(args: argparse.Namespace) -> int:
    """Write the files, and say what to try."""
    write_example(args.folder)
    print(
        f"Wrote to {args.folder}:\n"
        "  assignment.py      six exercises: hand this out\n"
        "  starter.ipynb      the students' notebook: hand this out too\n"
        "  solution.py        a worked solution\n"
        f"  submissions/       {len(CLASS)} synthetic submissions, with planted mistakes\n"
        "  canvas-export.csv  their gradebook\n"
        "Try:\n"
        f"  cd {shlex.quote(str(args.folder))}\n"
        "  chalkgrad check assignment.py submissions/synthetic-03.py\n"
        "  chalkgrad grade assignment.py submissions --sheet canvas-export.csv"
    )
    return 0
