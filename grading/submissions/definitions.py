"""All the code of a submission: where each name is defined, and what a definition leans on."""

import ast
import builtins
import contextlib
import difflib
import threading
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from ..results import Skipped
from ..sandbox.runner.importer import module_parts
from .reading import Cell, Submission
from .statements import File, Statement, first_line

MAX_LISTED = 100  # skipped statements in the feedback, for each file
_PARSER = threading.Lock()  # neither `ast` nor the warning filters may be shared between threads


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    with _PARSER, warnings.catch_warnings(action="ignore"):
        yield


class Definitions:
    """The files of a submission, read but never run: only the child runs them."""

    def __init__(self, submission: Submission) -> None:
        with _compiling():
            self.files = {path: File(path, cells) for path, cells in submission.files.items()}
        self.cells = [cell for cells in submission.files.values() for cell in cells]
        self._cells = {cell.label: cell for cell in self.cells}
        defined, assigned = defaultdict(list), defaultdict(list)
        for path, file in self.files.items():
            for name, statements in file.binders.items():
                if any(name in each.definitions for each in statements):
                    defined[name].append(path)
                elif any(name in each.variables for each in statements):
                    assigned[name].append(path)
        self._homes: dict[str, list[str]] = {**assigned, **defined}

    def homes(self, beside: Collection[str]) -> dict[str, str]:
        """The file that defines each name. Of several, the one that has most of `beside` too."""

        def shared(path: str) -> int:
            return sum(path in self._homes.get(name, ()) for name in beside)

        return {name: max(reversed(paths), key=shared) for name, paths in self._homes.items()}

    def versions(self, name: str) -> list[str]:
        """A file for each version of `name`. Comments, spacing and cells make no difference."""
        paths = self._homes.get(name, [])
        if len(paths) < 2:
            return paths
        with _compiling():
            code = {
                tuple(ast.dump(each.node) for each in self.behind([name], [path])): path
                for path in paths
            }
        return sorted(code.values())

    def rivals(self, names: Iterable[str], used: Collection[str]) -> list[list[str]]:
        """Groups of files that look like versions of one another, and of which some were used."""
        stems = defaultdict(list)
        for path, file in self.files.items():
            stem = module_parts(path)[-1].removesuffix("_ipynb")
            # A notebook that imports its namesake is no version of it.
            imports = (each for each in file.statements if each.imports)
            if not (path.endswith("__init__.py") or any(stem in each.words for each in imports)):
                stems[stem].append(path)
        groups = [*stems.values(), *(self._homes.get(name, []) for name in names)]
        return [
            [path if path in used else f"{path} (not used)" for path in paths]
            for paths in dict.fromkeys(tuple(sorted(paths)) for paths in groups)
            if len(paths) > 1 and any(path in used for path in paths)
        ]

    def behind(self, names: Iterable[str], paths: Collection[str]) -> list[Statement]:
        """The statements in `paths` that bind `names`, or what those read, and so on."""
        found: set[Statement] = set()
        waiting = [(name, path) for name in names for path in paths]
        seen = set(waiting)
        for name, path in waiting:  # the list grows
            for statement in self.files[path].binders.get(name, ()):
                found.add(statement)
                # An attribute, as in `config.SIZE`, may be a name in another file.
                more = {(word, other) for other in paths for word in statement.words}
                more = {(w, other) for w, other in more if other != path or w in statement.reads}
                waiting += more - seen
                seen |= more
        return sorted(found, key=lambda each: (each.path, each.number))

    def overrides(self, behind: list[Statement], names: Collection[str]) -> set[Statement]:
        """Those of `behind` that give a new meaning to a name that a function above them reads.

        A new version of one of the marked `names` is not among them: the last one counts.
        """
        found = set()
        for path in {each.path for each in behind}:
            bound, read = set(vars(builtins)), set()
            for statement in (each for each in behind if each.path == path):
                changed = statement.variables | statement.definitions
                if changed & bound & read and not changed & set(names):
                    found.add(statement)
                bound |= statement.binds
                read |= statement.reads if statement.has_functions else set()
        return found

    def functions_at(self, places: Collection[tuple[str, int]]) -> list[tuple[Statement, ast.AST]]:
        """The functions that start at these (cell, line)s, each with its top-level statement."""
        statements = (each for file in self.files.values() for each in file.statements)
        return [
            (statement, node)
            for statement in statements
            if any(label == statement.cell.label and n in statement.lines for label, n in places)
            for node in ast.walk(statement.node)
            if isinstance(node, ast.FunctionDef | ast.Lambda)
            and (statement.cell.label, first_line(node)) in places
        ]

    def quote(self, label: str, line: int) -> tuple[str, str] | None:
        """Where a line of the submission is, and what it says. None for any other line."""
        lines = self._cells[label].text.split("\n") if label in self._cells else []
        if not 0 < line <= len(lines):
            return None
        return f"{label}, line {line}", lines[line - 1].strip()[:120]

    def broken(self, name: str, paths: Iterable[str]) -> Skipped | None:
        """The syntax error in the last version of `name` in one of `paths`, if there is one."""
        for path in paths:
            if piece := self.files[path].broken_last_version(name):
                return self.describe(piece.cell, piece.line, piece.reason)
        return None

    def name_like(self, name: str) -> str | None:
        """A name in the submission that may be a misspelling of `name`."""
        known = {each.lower(): each for each in self._homes}
        # By its letters affine_forward is close to affine_backward, but it is no slip for it.
        other = "forward" if "backward" in name else "backward"
        candidates = [each for each in known if other not in each and known[each] != name]
        close = difflib.get_close_matches(name.lower(), candidates, n=1, cutoff=0.85)
        return known[close[0]] if close else None

    def skipped(self, used: Collection[str], reasons: dict[Statement, str]) -> list[Skipped]:
        """What did not run in the files that were used, in their own order."""
        found = []
        order = {label: i for i, label in enumerate(self._cells)}
        for path, file in self.files.items():
            if path not in used and len(self.files) > 1:
                continue
            at = {(piece.cell, piece.line): piece.reason for piece in file.unparsed}
            at |= {(s.cell, s.node.lineno): reasons[s] for s in file.statements if s in reasons}
            places = sorted(at, key=lambda place: (order[place[0].label], place[1]))
            found += [self.describe(*place, at[place]) for place in places[:MAX_LISTED]]
            if len(places) > MAX_LISTED:
                found.append(Skipped(path, "", f"and {len(places) - MAX_LISTED} more statements"))
        if used and (unused := [path for path in self.files if path not in used]):
            more = f" and {len(unused) - 3} more" if len(unused) > 3 else ""
            found.append(Skipped(", ".join(unused[:3]) + more, "", "no exercise needs this"))
        return found

    def describe(self, cell: Cell, line: int, reason: str) -> Skipped:
        return Skipped(*(self.quote(cell.label, line) or (cell.label, "")), reason)
