"""Find the statements of one file that some names need, and no others.

This only reads the code. Starting from the names, it follows each global name to the statements
that give it a value. A training loop defines nothing that a layer needs, so it is never reached.
"""

import ast
import bisect
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .parsing import Unparsed, parse_cell
from .reading import Cell
from .statements import ASSIGNMENTS, DEFINITIONS, Statement, top_level


class File:
    """The statements of one file, and which of them bind each name."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self.statements: list[Statement] = []
        self.unparsed: list[Unparsed] = []
        self.binders: dict[str, list[int]] = defaultdict(list)
        self.used: set[int] = set()
        self.failed: dict[int, str] = {}
        self._helpers: dict[str, int] = {}
        main_binders: dict[str, list[int]] = defaultdict(list)
        for cell in cells:
            nodes, unparsed = parse_cell(cell)
            self.unparsed += unparsed
            for node, is_main in top_level(nodes):
                self._add(Statement(cell, node), main_binders if is_main else self.binders)
        # A main block is for trying things out. It supplies only what nothing else does.
        for name in main_binders.keys() - self.binders.keys() - vars(builtins).keys():
            self.binders[name] = main_binders[name]

    def _add(self, statement: Statement, binders: dict[str, list[int]]) -> None:
        try:
            names = set(statement.names)
            for callee in statement.callees & self._helpers.keys():
                if self._can_run(self._helpers[callee]):
                    names |= self.statements[self._helpers[callee]].side_effects
        except RecursionError:
            self.unparsed.append(Unparsed(statement.cell, statement.line, "too deeply nested"))
            return
        if isinstance(statement.node, ast.FunctionDef):
            self._helpers[statement.node.name] = len(self.statements)
        for name in names:
            binders[name].append(len(self.statements))
        self.statements.append(statement)

    def defines(self, name: str) -> bool:
        """Whether the file defines `name` itself, rather than by importing it."""
        return any(name in self.statements[i].own_names for i in self.binders.get(name, ()))

    def version_of(self, name: str) -> tuple[str, ...]:
        """The code behind `name`, whatever its comments, spacing and cells."""
        return tuple(ast.dump(self.statements[i].node) for i in sorted(self.needed_for([name])))

    def needed_for(self, names: Iterable[str]) -> set[int]:
        """The numbers of the statements that must run for `names` to work."""
        end = len(self.statements)
        needed: set[int] = set()
        waiting = [(name, end) for name in names]
        unseen = {name: list(numbers) for name, numbers in self.binders.items()}
        starred = [getattr(self.statements[i].node, "module", "") for i in unseen.get("*", ())]
        if "numpy" in starred:  # which changes what `sum` and `max` mean, though they look defined
            waiting.append(("*", end))
        while waiting:
            name, before = waiting.pop()
            if name not in self.binders and not hasattr(builtins, name):
                name, before = "*", end
            for number in self._take_binders(name, before, unseen.get(name, [])):
                if number not in needed and self._can_run(number):
                    needed.add(number)
                    needs = self.statements[number].needs
                    waiting += [(name, number) for name in needs.now]
                    waiting += [(name, end) for name in needs.later]
        return needed

    def overrides(self, numbers: Iterable[int]) -> Iterator[int]:
        """Those of `numbers` that assign anew a name that a function above them reads."""
        bound, read = set(vars(builtins)), set()
        for number in numbers:
            statement = self.statements[number]
            if isinstance(statement.node, ASSIGNMENTS) and statement.names & bound & read:
                yield number
            bound |= statement.names
            read |= statement.needs.later

    def _take_binders(self, name: str, before: int, unseen: list[int]) -> list[int]:
        """Take from `unseen` the binders that give `name` its value at statement `before`."""
        stop = bisect.bisect_left(unseen, before)
        for start in reversed(range(stop)):
            node = self.statements[unseen[start]].node
            if isinstance(node, DEFINITIONS) and node.name == name and self._can_run(unseen[start]):
                taken = unseen[start:stop]
                del unseen[start + 1 : stop]  # it stays, to hide the drafts above it next time too
                return taken
        taken = unseen[:stop]
        del unseen[:stop]
        return taken

    def _can_run(self, number: int) -> bool:
        statement = self.statements[number]
        try:
            _ = statement.code
        except SyntaxError as error:  # some, such as a stray `return`, show only on compiling
            self.failed[number] = f"SyntaxError: {error.msg}"
            return False
        return not (isinstance(statement.node, ast.For) and statement.uses_a_layer)
