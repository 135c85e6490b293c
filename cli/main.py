"""Choose a subcommand, and turn a user's mistake into one message.

A subcommand is a module of this folder with `configure(parser)` and `run(args) -> exit code`.
Only the chosen one is imported, so that the command starts quickly.
"""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence

from .. import __version__
from ..autograd import ChalkgradError

COMMANDS = {
    "demo": "train a small network, check its gradients, and draw and explain it",
    "explain": "walk through the backward pass of an expression, step by step",
    "draw": "draw the graph of an expression, with values and gradients",
    "worksheet": "make practice problems with an answer key, ready to print",
    "check": "find the wrong line in your backprop, or check your solution to an assignment",
    "grade": "mark a whole class's submissions",
    "gradescope": "build a Gradescope autograder for an assignment",
    "assignment": "write out an example assignment, or test and hand out your own",
    "tutorials": "write out the lessons as notebooks",
    "site": "build the playground and the manual, as a site for any file server",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    argv = sys.argv[1:] if argv is None else list(argv)
    parser = argparse.ArgumentParser(prog="chalkgrad", description="Backprop, step by step.")
    parser.add_argument("--version", action="version", version=f"chalkgrad {__version__}")
    choices = parser.add_subparsers(title="commands", metavar="COMMAND")
    parsers = {
        name: choices.add_parser(name, help=summary, description=summary)
        for name, summary in COMMANDS.items()
    }
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv)  # exits on --help, --version or an unknown command
        parser.print_help()
        return 0
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows could not take ∂ otherwise
        sys.stdout.reconfigure(encoding="utf-8")
    name, *arguments = argv
    command = importlib.import_module(f".{name}", __package__)
    command.configure(parsers[name])
    try:
        return command.run(parsers[name].parse_intermixed_args(arguments))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        sys.stdout = None
        return 0
    except (ChalkgradError, OSError) as error:
        print(f"chalkgrad {name}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print(f"chalkgrad {name}: interrupted.", file=sys.stderr)
        return 130
