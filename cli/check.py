"""`chalkgrad check`: a student's own check of their solution."""

import argparse

from ..grading import check


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("assignment", help="the Python file that defines EXERCISES")
    parser.add_argument("solution", help="your .py file, notebook or folder")


def run(args: argparse.Namespace) -> int:
    """Print the feedback. The exit code is 0 only if every exercise is right."""
    result = check(args.assignment, args.solution)
    print(result)
    return 0 if result.ok else 1
