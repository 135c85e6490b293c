"""An expression and its values on the command line, for `explain`, `draw` and `worksheet`."""

import argparse
import re
import sys
from collections.abc import Collection, Mapping
from typing import Any

from ..autograd import InputError, Tensor
from ..expressions.parser import Expression
from ..expressions.results import require_gradient
from ..expressions.values import read_names, read_values
from ..viz.debugging import find_nan


def add_expression(parser: argparse.ArgumentParser, *, required: bool = True) -> None:
    """Add the expression, its values and `--wrt` to a command."""
    parser.add_argument(
        "expression",
        nargs=None if required else "?",
        help='in quotes: "sigmoid(w*x + b)", or in steps: "z = W@x + b; L = sum(z^2)"',
    )
    parser.add_argument(
        "values", nargs="*", metavar="name=value", help="w=2, x=[1,2] or W=[[1,2],[3,4]]"
    )
    parser.add_argument(
        "--wrt",
        metavar="NAMES",
        type=read_names,
        help="find the gradients of these variables only, such as w,b (default: of all)",
    )
    # argparse would take "-log(p)" for an option. With a space before it, it does not.
    parse = parser.parse_intermixed_args

    def parse_formulas(words: Any) -> argparse.Namespace:
        return parse([re.sub(r"^-(?!-|h$|\d+$)", " -", word) for word in words])

    parser.parse_intermixed_args = parse_formulas  # pyright: ignore[reportAttributeAccessIssue]


def compute(args: argparse.Namespace) -> Tensor:
    """The expression's result. If a NaN or an infinity arises, its cause goes to stderr."""
    values = read_values(args.values)
    expression = Expression(args.expression, values)
    result = evaluate(expression, values, args.wrt)
    if report := find_nan(lambda: evaluate(expression, values, args.wrt)):
        print(f"Note: {report.headline} {report.cause}", file=sys.stderr)
    return result


def evaluate(expression: Expression, values: Mapping[str, Any], wrt: Collection[str] | None) -> Any:
    """The result, if every value was used and there is a gradient to find."""
    result = expression.evaluate(values, wrt)
    if unused := [name for name in values if name not in expression.variables]:
        raise InputError(f"{unused[0]} has a value, but the expression takes none. Is it misspelt?")
    require_gradient(result)
    return result
