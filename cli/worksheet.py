"""`chalkgrad worksheet`: practice problems with an answer key, ready to print."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..autograd import InputError, Tensor
from ..expressions.parser import Expression
from ..expressions.results import require_scalar
from ..expressions.values import read_values
from ..files import write_atomically
from ..viz.worksheets import LEVELS, Exercise, Sheet, answer_key, deal, invent, worksheet
from .arguments import add_expression, evaluate
from .roster import read_roster

MOST_PROBLEMS = 30  # on a sheet
MOST_IN_ALL = 5000


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_expression(parser, required=False)
    parser.epilog = (
        "With no expression, problems are invented. A variable with no value gets round numbers, "
        'and so does each ? in a value such as "x=[?,?]".'
    )
    levels = "; ".join(f"{number}: {what}" for number, what in LEVELS.items())
    add = parser.add_argument
    add("--problems", type=int, metavar="N", help="how many (default: 4, or 1 of an expression)")
    add("--level", type=int, choices=LEVELS, help=f"{levels} (default: rising)")
    add("--seed", type=int, default=0, help="the same seed gives the same sheets (default: 0)")
    variants = parser.add_mutually_exclusive_group().add_argument
    variants("--students", type=int, metavar="N", help="make N numbered variants")
    variants("--roster", type=Path, metavar="FILE", help="a variant for each name in a list or CSV")
    add("--lr", type=float, metavar="RATE", help="also ask for one step of gradient descent")
    add("--title", default="Backpropagation by hand")
    add(
        "--out",
        type=Path,
        default=Path("worksheet.html"),
        metavar="FILE",
        help="default: worksheet.html, with its key beside it as worksheet-key.html",
    )


def run(args: argparse.Namespace) -> int:
    """Write the worksheet and its key."""
    out: Path = args.out
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"end the name {out} in .html. For a PDF, print it from a browser.")
    count = args.problems if args.problems is not None else 4 if args.expression is None else 1
    if not 1 <= count <= MOST_PROBLEMS:
        raise InputError(f"--problems must be from 1 to {MOST_PROBLEMS}, not {count}.")
    if args.lr is not None and not 0 < args.lr < np.inf:
        raise InputError(f"--lr must be a number above 0, such as 0.5, not {args.lr}.")
    students = _students(args)
    if count * len(students) > MOST_IN_ALL:
        raise InputError(f"that makes over {MOST_IN_ALL:,} problems. Split the class in two.")

    if args.expression is None:
        if args.wrt:
            raise InputError("--wrt needs an expression of your own.")
        exercises = invent(count, args.level, args.seed)
    else:
        exercises = [_typed(args, varied=count * len(students) > 1)] * count
    sheets = deal(exercises, students, args.seed)
    questions = worksheet(sheets, args.title, ask_name=not args.roster, lr=args.lr)
    answers = answer_key(sheets, args.title, args.seed, args.lr)
    key = out.with_stem(f"{out.stem}-key")
    write_atomically(out, questions)
    write_atomically(key, answers)

    whom = f" for {len(students)} students, {students[0]} to {students[-1]}" if students[0] else ""
    print(f"Wrote {out} and {key}{whom}. Print them from a browser.")
    if twins := _twins(sheets):
        note = f"{twins} of the sheets have the same answers as another. Leave more values open."
        print(f"Note: {note}", file=sys.stderr)
    return 0


def _students(args: argparse.Namespace) -> list[str | None]:
    if args.roster:
        return [*read_roster(args.roster)]
    if args.students is None:
        return [None]
    if not 1 <= args.students <= MOST_IN_ALL:
        raise InputError(f"--students must be from 1 to {MOST_IN_ALL:,}, not {args.students}.")
    return [f"Variant {number + 1}" for number in range(args.students)]


def _typed(args: argparse.Namespace, varied: bool) -> Exercise:
    if args.level:
        raise InputError("--level is for invented problems. Leave it out, or the expression.")
    given = read_values(args.values, blanks=True)
    expression = Expression(args.expression, given)
    values = {name: np.array(np.nan) for name in expression.variables} | given
    if varied and not any(np.isnan(value).any() for value in values.values()):
        raise InputError("every value is fixed, so all variants would be alike. Leave some out.")

    def compute(chosen: Mapping[str, np.ndarray]) -> Tensor:
        result = evaluate(expression, chosen, args.wrt)
        require_scalar(result)
        return result

    return Exercise(compute, values)


def _twins(sheets: list[Sheet]) -> int:
    return len(sheets) - len({tuple(p.solution for p in sheet.problems) for sheet in sheets})
