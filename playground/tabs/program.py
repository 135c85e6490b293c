"""The My code tab: running a program and showing what it makes, or checking its backward pass."""

import ast
import io
import linecache
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from ... import checker
from ...viz.drawing import Drawing
from ...viz.explaining import Explanation, Stepper
from .substitutes import substitutes

FILE = "my_code.py"
MOST_LINES, MOST_LETTERS = 5_000, 500_000  # so that a loop that prints cannot freeze the page


class Console(io.TextIOBase):
    """Sends each printed line and each picture to the page at once."""

    def __init__(self, emit: Callable[..., None]) -> None:
        self.emit = emit
        self.waiting, self.lines, self.letters = "", 0, 0

    def write(self, text: str) -> int:
        self.waiting += text
        if "\n" in text or len(self.waiting) > 1000:
            self.flush()
        return len(text)

    def flush(self) -> None:
        text, self.waiting = self.waiting, ""
        if text and self.lines < MOST_LINES and self.letters < MOST_LETTERS:
            self.emit(text=text[:MOST_LETTERS])
            self.lines, self.letters = self.lines + 1, self.letters + len(text)
            if self.lines >= MOST_LINES or self.letters >= MOST_LETTERS:
                self.emit(text="\n(The rest of the printing is left out.)\n")

    def show(self, thing: Any, is_last: bool = True) -> None:
        """Show a picture or a page. As in a notebook, any other value is printed if it is last."""
        self.flush()
        if isinstance(thing, Drawing):
            self.emit(svg=thing.svg)
        elif isinstance(thing, Explanation | Stepper):
            self.emit(page=thing.html)
        elif isinstance(thing, Path) and thing.suffix in (".svg", ".html") and thing.is_file():
            kind = "svg" if thing.suffix == ".svg" else "page"  # what `.save` has just written
            self.emit(**{kind: thing.read_text(encoding="utf-8")})
        elif is_last and thing is not None:
            print(repr(thing), file=self)


def run(console: Console, source: str) -> dict[str, Any]:
    """Run the program. An exception gives its traceback, and the line to mark."""
    linecache.cache[FILE] = len(source), None, source.splitlines(keepends=True), FILE
    scope = {"__name__": "__main__", "display": console.show, "_show": console.show}
    try:
        with substitutes(), redirect_stdout(console), redirect_stderr(console):
            exec(_compiled(source), scope)
    except SystemExit:
        pass
    except BaseException as error:
        return _failure(error)
    finally:
        console.flush()
    return {"verdict": "done"}


def _compiled(source: str) -> Any:
    """The program, with `_show(...)` around each expression that stands alone at its top level."""
    tree = ast.parse(source.removeprefix("\ufeff"), FILE)
    for statement in tree.body:
        if isinstance(statement, ast.Expr) and not isinstance(statement.value, ast.Constant):
            arguments = [statement.value, ast.Constant(statement is tree.body[-1])]
            statement.value = ast.Call(ast.Name("_show", ast.Load()), arguments, [])
    return compile(ast.fix_missing_locations(tree), FILE, "exec")


def _failure(error: BaseException) -> dict[str, Any]:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE
    ]
    line = frames[-1].lineno if frames else getattr(error, "lineno", None)
    lines = traceback.format_list(frames[-8:]) + traceback.format_exception_only(error)
    remark = lines[-1].strip()
    if isinstance(error, ModuleNotFoundError):
        lines.append("This page has NumPy, chalkgrad and Python's standard library.")
    return {"verdict": "failed", "line": line, "remark": remark, "text": "".join(lines)}


def check(source: str) -> dict[str, Any]:
    """Check the backward pass of a NumPy program, and say which line is wrong."""
    with substitutes():
        report = checker.check_script(source, FILE)
    verdict = "right" if report.ok else "wrong" if report.findings else "undecided"
    line = report.line.number if report.line else None
    return {"verdict": verdict, "line": line, "remark": report.cause, "text": str(report)}
