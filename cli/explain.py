"""`chalkgrad explain`: the forward and the backward pass of a typed expression, step by step."""

import argparse
import sys
from functools import partial
from pathlib import Path

from ..autograd import InputError
from ..expressions.parser import Expression
from ..expressions.results import require_scalar
from ..expressions.values import read_values
from ..viz import explain
from .arguments import add_expression, compute


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_expression(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="write .html (a stepper), .pptx, .md, .tex or .txt"
    )
    parser.add_argument(
        "--open", action="store_true", help="show sigmoid, softmax and the like as their steps"
    )
    parser.add_argument(
        "--lr", type=float, metavar="RATE", help="go on to one step of gradient descent"
    )
    parser.add_argument(
        "--detail",
        choices=["ops", "named", "neurons", "layers"],
        default="ops",
        help="what one step is (default: ops)",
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
    if args.lr is not None:
        values = read_values(args.values)
        result = partial(Expression(args.expression, values).evaluate, values, args.wrt, {})
        if not args.wrt and len(values) > 1:
            print("Note: --lr moves every variable. --wrt names those that learn.", file=sys.stderr)
    steps = explain(result, open=args.open, limit=None, lr=args.lr, detail=args.detail)
    if args.out:
        print(f"Wrote {(steps.stepper(quiz=True) if args.quiz else steps).save(args.out)}")
    else:
        print(steps)
    return 0
