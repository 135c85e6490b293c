"""Pick out of a submission the statements that an exercise's functions need, and no others.

This only reads the code. Starting from the functions' names, it follows each global name to the
statements that define it. A training loop defines nothing that a layer needs, so it never runs.
"""

import ast
import base64
import bisect
import builtins
import difflib
import marshal
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from .parsing import Unparsed, parse_cell
from .results import Skipped
from .statements import DEFINITIONS, IMPORTS, Statement, split_imports
from .submissions import Cell, Submission

MAX_LISTED = 100  # skipped statements in the feedback, for each file
MAX_IMPORT_DEPTH = 20
_PARSER = threading.Lock()  # neither `ast` nor the warning filters may be shared between threads


class Step(NamedTuple):
    """A statement as the child gets it."""

    number: int
    code: str
    is_assignment: bool


class File:
    """The statements of one file, and which of them bind each name."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self.statements: list[Statement] = []
        self.unparsed: list[Unparsed] = []
        self.binders: dict[str, list[int]] = defaultdict(list)
        self.used: set[int] = set()
        self.failed: dict[int, str] = {}
        for cell in cells:
            nodes, unparsed = parse_cell(cell)
            self.unparsed += unparsed
            for node in nodes:
                for single in split_imports(node):
                    self._add(Statement(cell, single))

    def _add(self, statement: Statement) -> None:
        try:
            names = statement.names
        except RecursionError:
            self.unparsed.append(
                Unparsed(statement.cell, statement.node.lineno, "too deeply nested")
            )
            return
        for name in names:
            self.binders[name].append(len(self.statements))
        self.statements.append(statement)

    def defines(self, name: str) -> bool:
        return any(name in self.statements[i].own_names for i in self.binders.get(name, ()))

    def needed_for(self, names: Iterable[str]) -> set[int]:
        """The numbers of the statements that must run for `names` to work."""
        end = len(self.statements)
        needed: set[int] = set()
        waiting = [(name, end) for name in names]
        unseen = {name: list(numbers) for name, numbers in self.binders.items()}
        # `from numpy import *` changes what `sum` and `max` mean, though they look defined.
        if any(
            getattr(self.statements[i].node, "module", "") == "numpy" for i in unseen.get("*", ())
        ):
            waiting.append(("*", end))
        while waiting:
            name, before = waiting.pop()
            if name not in self.binders and not hasattr(builtins, name):
                name, before = "*", end
            for number in self._take_binders(before, unseen.get(name, [])):
                if number not in needed and self._can_run(number):
                    needed.add(number)
                    needs = self.statements[number].needs
                    waiting += [(name, number) for name in needs.now]
                    waiting += [(name, end) for name in needs.later]
        return needed

    def _take_binders(self, before: int, unseen: list[int]) -> list[int]:
        """Take from `unseen` the binders that give a name its value at statement `before`."""
        stop = bisect.bisect_left(unseen, before)
        start = stop
        while start > 0:
            start -= 1
            node = self.statements[unseen[start]].node
            if isinstance(node, DEFINITIONS) and self._can_run(unseen[start]):
                taken = unseen[start:stop]
                del unseen[start + 1 : stop]  # it stays, to hide the drafts above it next time too
                return taken
        taken = unseen[:stop]
        del unseen[:stop]
        return taken

    def _can_run(self, number: int) -> bool:
        statement = self.statements[number]
        try:
            needs = statement.needs
        except SyntaxError as error:  # some, such as a stray `return`, show only on compiling
            self.failed[number] = f"SyntaxError: {error.msg}"
            return False
        is_training = isinstance(statement.node, ast.For) and any(
            name.endswith(("forward", "backward")) for name in needs.words
        )
        return not is_training

    def step(self, number: int) -> Step:
        statement = self.statements[number]
        may_import = any(isinstance(node, IMPORTS) for node in ast.walk(statement.node))
        is_assignment = not (may_import or isinstance(statement.node, DEFINITIONS))
        return Step(number, base64.b64encode(marshal.dumps(statement.code)).decode(), is_assignment)


class Definitions:
    """All the code of a submission, and a record of which parts were loaded."""

    def __init__(self, submission: Submission) -> None:
        with _PARSER, warnings.catch_warnings(action="ignore"):
            self.files = {path: File(cells) for path, cells in submission.files.items()}
        self._cells = {cell.label: cell for cells in submission.files.values() for cell in cells}

    def files_defining(self, name: str) -> list[str]:
        """The files that define `name`. Exact copies count once."""
        texts = {
            tuple(dict.fromkeys(each.cell.text for each in file.statements)): path
            for path, file in reversed(self.files.items())
            if file.defines(name)
        }
        return sorted(texts.values())

    def rivals(self, names: list[str]) -> list[tuple[str, str]]:
        """Pairs of a file that was used and one that was not, but looks like another version."""
        used = [path for path, file in self.files.items() if any(map(file.defines, names))]
        used = [path for path in used if self.files[path].used]
        by_stem = {PurePosixPath(path).with_suffix(""): path for path in used}
        return [
            (twin or used[0], path)
            for path, file in self.files.items()
            if used and not file.used
            if (twin := by_stem.get(PurePosixPath(path).with_suffix("")))
            or any(map(file.defines, names))
        ]

    def plan(self, functions: list[tuple[str, str]]) -> dict[str, list[Step]]:
        """For functions given as (file, name), list the statements to run in each file."""
        with _PARSER, warnings.catch_warnings(action="ignore"):
            needed: dict[str, set[int]] = {}
            words: set[str] = set()
            for _ in range(MAX_IMPORT_DEPTH):  # each round reaches the files that the last imports
                for path, file in self.files.items():
                    names = {name for home, name in functions if home == path}
                    if _is_named(path, words):
                        names |= words & file.binders.keys() or {"*"}
                    if names:
                        needed[path] = file.needed_for(names)
                known = len(words)
                for path, numbers in needed.items():
                    words.update(*(self.files[path].statements[i].needs.words for i in numbers))
                if len(words) == known or len(self.files) == 1:
                    break
            for path, numbers in needed.items():
                self.files[path].used |= numbers
            return {path: [*map(self.files[path].step, sorted(needed[path]))] for path in needed}

    def quote(self, label: str, line: int) -> tuple[str, str] | None:
        """Where a line of the submission is, and what it says. None for any other line."""
        lines = (
            self._cells[label].text.split("\n", line)
            if label in self._cells and 0 < line < 10**7
            else []
        )
        if not 0 < line <= len(lines):
            return None
        return f"{label}, line {line}", lines[line - 1].strip()[:120]

    def record_failure(self, path: str, number: int, reason: str) -> None:
        """Note that a statement raised an error when the child ran it."""
        if path in self.files and number in self.files[path].used:
            self.files[path].failed[number] = reason

    def why_missing(self, name: str) -> Skipped | None:
        """The error that kept `name` from being defined, if there was one."""
        for file in self.files.values():
            for piece in reversed(file.unparsed):
                if piece.defines == name:
                    return self._skipped(piece.cell, piece.line, piece.reason)
            for number in reversed(file.binders.get(name, ())):
                if number in file.failed:
                    statement = file.statements[number]
                    return self._skipped(statement.cell, statement.node.lineno, file.failed[number])
        return None

    def name_like(self, name: str) -> str | None:
        """A name in the submission that may be a misspelling of `name`."""
        known = {each.lower(): each for file in self.files.values() for each in file.binders}
        # By its letters affine_forward is close to affine_backward, but it is no slip for it.
        other = "forward" if "backward" in name else "backward"
        candidates = [each for each in known if other not in each and known[each] != name]
        close = difflib.get_close_matches(name.lower(), candidates, n=1, cutoff=0.85)
        return known[close[0]] if close else None

    def skipped(self) -> list[Skipped]:
        """What did not run, in the files' own order. Unused functions go without saying."""
        found = []
        order = {label: i for i, label in enumerate(self._cells)}
        for path, file in self.files.items():
            if not file.used and len(self.files) > 1:
                found.append(Skipped(path, "", "no exercise was marked from this file"))
                continue
            reasons = {(piece.cell, piece.line): piece.reason for piece in file.unparsed}
            for number, statement in enumerate(file.statements):
                place = statement.cell, statement.node.lineno
                if number in file.failed:
                    reasons[place] = file.failed[number]
                elif number in file.used:
                    reasons.setdefault(place, "")  # one name of several on a line was imported
                elif not isinstance(statement.node, DEFINITIONS) and not _is_remark(statement.node):
                    reasons.setdefault(place, "not needed")
            places = sorted(
                filter(reasons.get, reasons), key=lambda at: (order[at[0].label], at[1])
            )
            found += [self._skipped(*place, reasons[place]) for place in places[:MAX_LISTED]]
            if len(places) > MAX_LISTED:
                found.append(Skipped(path, "", f"and {len(places) - MAX_LISTED} more statements"))
        return found

    def _skipped(self, cell: Cell, line: int, reason: str) -> Skipped:
        return Skipped(*(self.quote(cell.label, line) or (cell.label, "")), reason)


def _is_named(path: str, words: set[str]) -> bool:
    """Whether an import among `words` could mean the file at `path`."""
    file = PurePosixPath(path)
    return (
        file.suffix == ".py"
        and (file.parent.name if file.stem == "__init__" else file.stem) in words
    )


def _is_remark(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
