"""`chalkgrad check`: a program's first training step, or a student's solution to an assignment."""

import argparse
import multiprocessing
import re
import sys
import tokenize
from multiprocessing.connection import Connection
from pathlib import Path

from ..autograd import InputError
from ..checker import Report, check_cells
from .shell import quoted

SECONDS = 30.0
MAX_BYTES = 1_000_000  # of a script
PATIENCE = 3  # times the limit, for the program and then for the check's own work


def configure(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.epilog = (
        "This runs your program, into its second training step. What it writes to files is thrown "
        "away. The exit code is 0 if the gradients are right, 1 if not, and 2 if it cannot tell."
    )
    parser.add_argument("program", help="your .py file or notebook; or an assignment's file")
    parser.add_argument("solution", nargs="?", help="after an assignment: your file or folder")
    parser.add_argument("--mend", action="store_true", help="also show how to mend the wrong line")
    parser.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"how long the program may take to reach its second step (default {SECONDS:g})",
    )


def run(args: argparse.Namespace) -> int:
    """Print the report, or an assignment's feedback."""
    if args.solution is not None:
        return _check_solution(args)
    seconds = SECONDS if args.timeout is None else args.timeout
    if not 0 < seconds < 100_000:
        raise InputError(f"--timeout must be a number of seconds above 0, not {seconds:g}.")
    path = Path(args.program)
    cells = _read(path)
    if any(re.search(r"(?m)^EXERCISES\b", text) and "chalkgrad" in text for _, text in cells):
        raise InputError(
            f"{path.name} is an assignment. Name your solution after it: "
            f"chalkgrad check {quoted(path)} FILE"
        )
    print(f"Running {path.name} up to its first training step.\n", file=sys.stderr, flush=True)
    report = _in_another_process(cells, path, seconds)
    print(report)
    if args.mend and report.findings:
        found = f"The check passes if that line reads:\n\n    {report.mend}"
        print("\n" + (found if report.mend else "No small edit of one line mends it."))
    return 0 if report.ok else 1 if report.findings else 2


def _check_solution(args: argparse.Namespace) -> int:
    from ..grading import check

    if args.mend or args.timeout is not None:
        raise InputError("an assignment gives no mends, and sets its own time limits.")
    result = check(args.program, args.solution)
    print(result)
    return 0 if result.ok else 1


def _read(path: Path) -> list[tuple[str, str]]:
    """The program's pieces, each with its name."""
    if not path.is_file():
        what = "is a folder. Name the file that trains" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {what}.")
    if path.suffix.lower() == ".ipynb":
        from ..grading.submissions.parsing import without_magics
        from ..grading.submissions.reading import read_one

        notebook = read_one(path)
        if notebook.problems:
            raise InputError(notebook.problems[0])
        # The cells that `%%writefile` makes into modules are not run, as in Jupyter.
        cells = next(iter(notebook.files.values()), ())
        return [(cell.label, without_magics(cell)) for cell in cells]
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too long for a script: the limit is {MAX_BYTES:,} bytes.")
    try:
        with tokenize.open(path) as file:  # as Python itself reads it
            return [(str(path.absolute()), file.read())]
    except (SyntaxError, UnicodeError):
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _in_another_process(cells: list[tuple[str, str]], path: Path, seconds: float) -> Report:
    """A process of its own can be ended when the program is stuck inside a library."""
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_check, args=(sender, cells, path, seconds))
    child.start()
    sender.close()
    try:
        if receiver.poll(PATIENCE * seconds + 2):
            return receiver.recv()
        reason = (
            f"The check was stopped after {PATIENCE * seconds + 2:g} seconds. Is the program "
            "waiting for something? If it is only slow, try less data, or a longer --timeout."
        )
    except EOFError:
        reason = (
            "The program ended its whole process before its first training step could be checked. "
            "It may have run out of memory."
        )
    finally:
        child.kill()
        child.join()
    return Report(undecided=reason)


def _check(sender: Connection, cells: list[tuple[str, str]], path: Path, seconds: float) -> None:
    try:
        report = check_cells(cells, path, seconds=seconds)
    except Exception as error:  # those of the program itself are in the report
        reason = "The check itself failed on this program. That is a fault in chalkgrad"
        report = Report(undecided=f"{reason} ({type(error).__name__}: {error}).")
    sender.send(report)
