"""`chalkgrad grade`: mark a whole class."""

import argparse
import contextlib
import sys
from collections import Counter

from ..autograd import InputError
from ..grading import Gradebook, Grades, grade
from ..grading.marking.cluster import dask_executor
from ..grading.reports.pages import MEANINGS
from ..grading.results import printable

MAX_NOTICES = 20


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("assignment", help="the Python file that defines EXERCISES")
    add("submissions", help="a folder of submissions, or the zip from Canvas or Moodle")
    add("--out", default="results", metavar="FOLDER", help="where to write (default: results)")
    add(
        "--sheet",
        metavar="FILE",
        help="Canvas's gradebook export or Moodle's worksheet, to fill in",
    )
    add("--column", metavar="TITLE", help="the sheet's column for this assignment")
    add(
        "--sheet-points",
        choices=["raw", "scaled"],
        help="what to write if the sheet's maximum is not the assignment's",
    )
    add("--teams", metavar="FILE", help="who is in which team, such as Canvas's export of groups")
    add("--fresh", action="store_true", help="mark everyone again, not only what is new or changed")
    add("--jobs", type=int, metavar="N", help="submissions at a time (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="mark on this Dask cluster")
    add("--unconfined", action="store_true", help="run students' code with no sandbox (unsafe)")


def run(args: argparse.Namespace) -> int:
    """Mark the class, and say what came of it."""
    options = (args.column, args.sheet_points, args.teams)
    if not args.sheet and any(options):
        raise InputError("--column, --sheet-points and --teams need a --sheet.")
    gradebook = Gradebook(args.sheet, *options) if args.sheet else None
    with dask_executor(args.scheduler) if args.scheduler else contextlib.nullcontext() as executor:
        grades = grade(
            args.assignment,
            args.submissions,
            args.out,
            gradebook=gradebook,
            executor=executor,
            jobs=args.jobs,
            unconfined=args.unconfined,
            fresh=args.fresh,
            progress=sys.stderr.isatty(),
        )
    _summarise(grades)
    return 0


def _summarise(grades: Grades) -> None:
    resumed = f" ({grades.resumed} kept from an earlier run)" if grades.resumed else ""
    perfect = sum(result.ok for result in grades.results)
    print(f"Submissions: {len(grades.results)}{resumed}. With full marks: {perfect}.")
    if held := sum(result.total is None for result in grades.results):
        print(f"Held, and left empty: {held}. Run this again, or add them to overrides.csv.")
    marks = (mark for result in grades.results for mark in result.marks if mark.mistake)
    marks = (mark for mark in marks if not mark.is_held)
    if commonest := Counter((mark.exercise, str(mark.mistake)) for mark in marks).most_common(3):
        print("Commonest mistakes:")
    for (exercise, mistake), count in commonest:
        print(f"{count:>5}  {exercise}: {MEANINGS.get(mistake, mistake)}")
    print("Wrote", ", ".join(map(str, grades.files)), flush=True)
    for notice in grades.notices[:MAX_NOTICES]:
        print(f"Needs a look: {printable(notice)}", file=sys.stderr)
    if len(grades.notices) > MAX_NOTICES:
        print(f"The overview lists {len(grades.notices) - MAX_NOTICES} more.", file=sys.stderr)
