"""`chalkgrad gradescope`: build the autograder zip for an assignment."""

import argparse
from pathlib import Path

from ..grading.gradescope import build_autograder


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("assignment", type=Path, help="the Python file that defines EXERCISES")
    parser.add_argument(
        "--out", type=Path, default="autograder.zip", help="the zip (default: autograder.zip)"
    )
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        metavar="PACKAGE",
        help="a package to install besides NumPy, such as scipy; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    """Write the zip."""
    path = build_autograder(args.assignment, args.out, args.require)
    print(f"Wrote {path}. Upload it as the autograder of a Gradescope programming assignment.")
    return 0
