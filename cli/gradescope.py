"""`chalkgrad gradescope`: build the autograder zip for an assignment."""

import argparse
from pathlib import Path

from ..grading.gradescope.building import build_autograder
from ..grading.gradescope.container import MEMORY_MB, MINUTES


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
        help="a package that students may import, such as scipy; may be repeated",
    )
    parser.add_argument(
        "--include",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="a file or folder that the assignment needs, if it is not found; may be repeated",
    )
    for option, default in (("--memory-mb", MEMORY_MB), ("--minutes", MINUTES)):
        text = f"the container's limit, as set on Gradescope (default: {default})"
        parser.add_argument(option, type=int, default=default, metavar="N", help=text)


def run(args: argparse.Namespace) -> int:
    """Write the zip."""
    limits = {"memory_mb": args.memory_mb, "minutes": args.minutes}
    path = build_autograder(args.assignment, args.out, args.require, args.include, **limits)
    print(f"Wrote {path}. Upload it as the autograder of a Gradescope programming assignment.")
    return 0
