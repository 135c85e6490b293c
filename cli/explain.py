"""`chalkgrad explain`: the forward and the backward pass of a typed expression, step by step."""

import argparse
from pathlib import Path

from ..autograd import InputError
from ..viz import explain
from .expressions.arguments import add_expression, compute, require_scalar


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_expression(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write .html (a stepper), .md, .tex or .txt"
    )
    parser.add_argument(
        "--open", action="store_true", help="show sigmoid, softmax and the like as their steps"
    )
    parser.add_argument(
        "--quiz", action="store_true", help="have the stepper ask for each gradient first"
    )


def run(args: argparse.Namespace) -> int:
    """Print the steps, or write them to a file."""
    if args.quiz and (not args.out or args.out.suffix.lower() not in (".html", ".htm")):
        raise InputError("a quiz is a page for the browser. Add --out quiz.html")
    result = compute(args)
    require_scalar(result)
    steps = explain(result, open=args.open, limit=None)
    if args.out:
        print(f"Wrote {(steps.stepper(quiz=True) if args.quiz else steps).save(args.out)}")
    else:
        print(steps)
    return 0
