"""`chalkgrad draw`: the graph of a typed expression, with its values and gradients."""

import argparse
import sys
from pathlib import Path

import numpy as np

from ..autograd import lend
from ..viz.drawing import draw_nodes
from .arguments import add_expression, compute


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add_expression(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("graph.svg"),
        metavar="FILE",
        help="a .svg, .png, .pdf or .dot file (default: graph.svg)",
    )
    parser.add_argument("--forward", action="store_true", help="leave the gradients out")
    parser.add_argument(
        "--detail", choices=["ops", "named"], default="ops", help="what gets a box (default: ops)"
    )
    parser.add_argument("--direction", choices=["LR", "TB"], help="left to right, or top to bottom")
    parser.add_argument("--theme", choices=["light", "dark"], default="light")


def run(args: argparse.Namespace) -> int:
    """Write the picture."""
    result = compute(args)
    if result.numel() != 1 and not args.forward:
        print("Note: for gradients the result must be one number. Try sum(...).", file=sys.stderr)
    with np.errstate(all="ignore"):  # `compute` has reported any NaN
        if result.numel() == 1 and not args.forward:
            result.backward(retain_graph=True)
        drawing = draw_nodes(
            [result.node],
            root_values={result.node: lend(result)},
            forward_only=args.forward,
            detail=args.detail,
            direction=args.direction,
            theme=args.theme,
        )
        print(f"Wrote {drawing.save(args.out)}")
    return 0
