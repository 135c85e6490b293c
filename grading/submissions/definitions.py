"""Plan what to load from a submission's files, and keep a record of what was left out."""

import ast
import base64
import contextlib
import difflib
import marshal
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..results import Skipped
from ..sandbox.runner.importer import module_parts
from .reading import Cell, Submission
from .slicing import File
from .statements import DEFINITIONS, IMPORTS, Statement

MAX_LISTED = 100  # skipped statements in the feedback, for each file
MAX_IMPORT_DEPTH = 20
_PARSER = threading.Lock()  # neither `ast` nor the warning filters may be shared between threads


class Step(NamedTuple):
    """A statement as the child gets it."""

    number: int
    code: str
    is_assignment: bool

    @classmethod
    def of(cls, number: int, statement: Statement) -> "Step":
        may_import = any(isinstance(node, IMPORTS) for node in ast.walk(statement.node))
        is_assignment = not (may_import or isinstance(statement.node, DEFINITIONS))
        return cls(number, base64.b64encode(marshal.dumps(statement.code)).decode(), is_assignment)


Plan = dict[str, list[Step]]  # what to run in each file


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    with _PARSER, warnings.catch_warnings(action="ignore"):
        yield


class Definitions:
    """All the code of a submission, and a record of which parts were loaded."""

    def __init__(self, submission: Submission) -> None:
        with _compiling():
            self.files = {path: File(cells) for path, cells in submission.files.items()}
        self._cells = {cell.label: cell for cells in submission.files.values() for cell in cells}

    def files_defining(self, name: str, beside: Sequence[str]) -> list[str]:
        """A file for each version of `name`. Of copies, the one that has most of `beside` too."""
        paths = [path for path, file in self.files.items() if file.defines(name)]
        if len(paths) < 2:
            return paths
        paths.sort(key=lambda path: sum(map(self.files[path].defines, beside)))
        with _compiling():
            return sorted({self.files[path].version_of(name): path for path in paths}.values())

    def rivals(self, names: list[str]) -> list[list[str]]:
        """Groups of files that look like versions of one another, and of which some were used."""
        groups = defaultdict(list)
        for path, file in self.files.items():
            if not path.endswith("__init__.py"):
                groups[module_parts(path)[-1].removesuffix("_ipynb")].append(path)
            for name in filter(file.defines, names):
                groups[name, "defined"].append(path)
        distinct = dict.fromkeys(tuple(paths) for paths in groups.values() if len(paths) > 1)
        return [
            [path if self.files[path].used else f"{path} (not used)" for path in sorted(paths)]
            for paths in distinct
            if any(self.files[path].used for path in paths)
        ]

    def plan(self, functions: list[tuple[str, str]]) -> Plan:
        """For functions given as (file, name), list the statements to run in each file."""
        needed: dict[str, set[int]] = {}
        words: set[str] = set()
        with _compiling():
            for _ in range(MAX_IMPORT_DEPTH):  # each round reaches the files that the last imports
                for path, file in self.files.items():
                    names = {name for home, name in functions if home == path}
                    if module_parts(path)[-1] in words:  # an import may mean this file
                        names |= words & file.binders.keys() or {"*"}
                    if names:
                        needed[path] = file.needed_for(names)
                known = len(words)
                for path, numbers in needed.items():
                    words.update(*(self.files[path].statements[i].needs.words for i in numbers))
                if len(words) == known or len(self.files) == 1:
                    break
        steps = {}
        for path, numbers in needed.items():
            file = self.files[path]
            file.used |= numbers
            steps[path] = [Step.of(number, file.statements[number]) for number in sorted(numbers)]
        return steps

    def without_overrides(self, plan: Plan) -> Plan:
        """The plan less what a later cell changes, as when it reuses the name `alpha` or `sum`."""
        earlier = {}
        for path, steps in plan.items():
            overrides = set(self.files[path].overrides(step.number for step in steps))
            earlier[path] = [step for step in steps if step.number not in overrides]
        return earlier

    def record_left_out(self, plan: Plan, kept: Plan) -> None:
        """Note that `kept` was marked in place of `plan`."""
        for path, steps in plan.items():
            for step in set(steps) - set(kept[path]):
                self.record_failure(path, step.number, "it would break a function above it")

    def globals_read(self, path: str, function: str) -> set[str]:
        """The file's own variables that the last definition of `function` reads."""
        file = self.files[path]
        numbers = [number for number in file.binders[function] if number in file.used]
        return {
            name
            for number in numbers[-1:]
            for name in filter(file.defines, file.statements[number].needs.later)
        }

    def quote(self, label: str, line: int) -> tuple[str, str] | None:
        """Where a line of the submission is, and what it says. None for any other line."""
        lines = self._cells[label].text.split("\n") if label in self._cells else []
        if not 0 < line <= len(lines):
            return None
        return f"{label}, line {line}", lines[line - 1].strip()[:120]

    def record_failure(self, path: str, number: int, reason: str) -> None:
        """Note why a statement that was planned had no effect."""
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
                    return self._skipped(statement.cell, statement.line, file.failed[number])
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
                place = statement.cell, statement.line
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


def _is_remark(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
