"""`chalkgrad assignment`: write out the examples, test an assignment, or hand one out."""

import argparse
from pathlib import Path

from ..autograd import InputError
from ..grading.assignment.blind_spots import blind_spots
from ..grading.assignment.handout import without_hidden_cases
from ..grading.assignment.loading import AssignmentFile
from ..grading.example import CLASS, write_example, write_new_files
from ..installing import SOURCE_HELP
from .shell import quoted


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "folder", type=Path, nargs="?", help="where to write; no file is overwritten"
    )
    parser.add_argument("--source", help=SOURCE_HELP)
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "--test", metavar="FILE", help="list the mistakes that this assignment would not show"
    )
    task.add_argument(
        "--hand-out", metavar="FILE", help="write this assignment without its hidden cases"
    )


def run(args: argparse.Namespace) -> int:
    """Write the files, and say what to try. With --test, exit with 1 if a mistake could hide."""
    if args.hand_out and args.folder is None:
        raise InputError("name a folder to write into: assignment FOLDER --hand-out FILE")
    if (args.folder is None) != bool(args.test):
        raise InputError("give either a folder to write into, or --test FILE.")
    if args.test:
        return _test(AssignmentFile.read(args.test))
    if args.hand_out:
        file = AssignmentFile.read(args.hand_out)
        write_new_files({args.folder / file.path.name: without_hidden_cases(file)})
        print(f"Wrote {args.folder / file.path.name}, without the hidden cases.")
        return 0
    write_example(args.folder, args.source)
    print(
        f"Wrote to {args.folder}:\n"
        "  assignment.py      six exercises: hand this out\n"
        "  starter.ipynb      the students' notebook: hand this out too\n"
        "  solution.py        a worked solution\n"
        f"  submissions/       {len(CLASS)} synthetic submissions, with planted mistakes\n"
        "  canvas-export.csv  their gradebook\n"
        "  classes/           a second assignment, with layer classes and hidden cases\n"
        "Try:\n"
        f"  cd {quoted(args.folder)}\n"
        "  chalkgrad check assignment.py submissions/synthetic-03.py\n"
        "  chalkgrad grade assignment.py submissions --sheet canvas-export.csv"
    )
    return 0


def _test(file: AssignmentFile) -> int:
    found = {exercise.name: blind_spots(exercise) for exercise in file.run().exercises}
    for name, spots in found.items():
        print(f"{name}:", *(spots or ["no blind spot found"]), sep="\n    " if spots else " ")
    return int(any(found.values()))
