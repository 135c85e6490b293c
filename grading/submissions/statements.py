"""A file as a list of top-level statements, with the names that each binds and reads.

The names never decide what runs: everything does. They say which file holds a definition, and
whether a statement that did not run may be the reason for a wrong answer.
"""

import __future__

import ast
import base64
import copy
import dis
import functools
import marshal
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import CodeType

from .parsing import Unparsed, parse_cell
from .reading import Cell

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass(eq=False)
class Statement:
    """A top-level statement, compiled."""

    path: str
    number: int  # its place among the statements of its file
    cell: Cell
    node: ast.stmt
    code: CodeType
    is_main: bool  # whether it stands under `if __name__ == "__main__"`

    @functools.cached_property
    def packed(self) -> str:
        """The code as the child gets it."""
        return base64.b64encode(marshal.dumps(self.code)).decode()

    @functools.cached_property
    def _top_nodes(self) -> list[ast.AST]:
        """Its parts, less the insides of functions and classes."""
        nodes: list[ast.AST] = [self.node]
        for node in nodes:  # the list grows
            if not isinstance(node, (*DEFINITIONS, ast.Lambda, ast.comprehension)):
                nodes += ast.iter_child_nodes(node)
        return nodes

    @functools.cached_property
    def definitions(self) -> set[str]:
        """The names of its functions and classes."""
        return {node.name for node in self._top_nodes if isinstance(node, DEFINITIONS)}

    @functools.cached_property
    def imports(self) -> set[str]:
        """The names that it imports. `from m import *` gives "*"."""
        aliases = (node for node in self._top_nodes if isinstance(node, ast.alias))
        return {alias.asname or alias.name.partition(".")[0] for alias in aliases}

    @functools.cached_property
    def variables(self) -> set[str]:
        """The names that it assigns to or writes into, as `a, b.c[0] = ...` does a and b."""
        found = set()
        for node in self._top_nodes:
            if isinstance(getattr(node, "ctx", None), ast.Store):
                while isinstance(node, ast.Attribute | ast.Subscript):
                    node = node.value
                found |= {node.id} if isinstance(node, ast.Name) else set()
        if "global " in self.cell.text:
            inner = (node for node in ast.walk(self.node) if isinstance(node, ast.Global))
            found.update(*(node.names for node in inner))
        return found

    @property
    def binds(self) -> set[str]:
        return self.definitions | self.imports | self.variables

    @functools.cached_property
    def reads(self) -> set[str]:
        """The global names in it. In the bytecode, Python has already told them from locals."""
        steps = (step for code in _within(self.code) for step in dis.get_instructions(code))
        return {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}

    @functools.cached_property
    def words(self) -> set[str]:
        """The global names and the attributes in it."""
        return {name for code in _within(self.code) for name in code.co_names}

    @functools.cached_property
    def lines(self) -> range:
        """The numbers of its lines in its cell."""
        return range(first_line(self.node), (self.node.end_lineno or self.node.lineno) + 1)

    @property
    def text(self) -> str:
        return "\n".join(self.cell.text.split("\n")[self.lines.start - 1 : self.lines.stop - 1])

    @property
    def is_harmless(self) -> bool:
        """Whether it can neither fail nor take time: a plain `def`, which looks up no name."""
        return isinstance(self.node, ast.FunctionDef) and all(
            isinstance(default, ast.Constant | None)
            for default in (
                *self.node.decorator_list,
                *self.node.args.defaults,
                *self.node.args.kw_defaults,
            )
        )

    @property
    def has_functions(self) -> bool:
        return any(isinstance(node, (*DEFINITIONS, ast.Lambda)) for node in self._top_nodes)


class File:
    """The statements of one file, which of them bind each name, and what is not Python."""

    def __init__(self, path: str, cells: Iterable[Cell]) -> None:
        self.cells = list(cells)
        self.statements: list[Statement] = []
        self.unparsed: list[Unparsed] = []
        self.binders: dict[str, list[Statement]] = defaultdict(list)
        for cell in self.cells:
            nodes, unparsed = parse_cell(cell)
            self.unparsed += unparsed
            for node, is_main in _top_level(nodes):
                try:
                    code = _compile(node, cell.label)
                except SyntaxError as error:  # some, such as a stray `return`, show only now
                    reason, name = f"SyntaxError: {error.msg}", getattr(node, "name", None)
                    self.unparsed.append(Unparsed(cell, error.lineno or node.lineno, reason, name))
                    continue
                statement = Statement(path, len(self.statements), cell, node, code, is_main)
                self.statements.append(statement)
                for name in statement.binds:
                    self.binders[name].append(statement)

    def broken_last_version(self, name: str) -> Unparsed | None:
        """The syntax error in the last definition of `name`, if it has one."""
        pieces = [piece for piece in self.unparsed if piece.defines == name]
        whole = [each for each in self.binders.get(name, ()) if name in each.definitions]
        if pieces and whole:
            broken = self.cells.index(pieces[-1].cell), pieces[-1].line
            if broken < (self.cells.index(whole[-1].cell), whole[-1].node.lineno):
                return None
        return pieces[-1] if pieces else None


def first_line(node: ast.stmt | ast.expr) -> int:
    """Where a piece of code starts. A function starts at its first decorator."""
    return [*getattr(node, "decorator_list", ()), node][0].lineno


def _compile(node: ast.stmt, label: str) -> CodeType:
    flags = __future__.annotations.compiler_flag  # so that annotations need no imports
    try:
        return compile(ast.Module([node], []), label, "exec", flags, dont_inherit=True)
    except (RecursionError, MemoryError, ValueError):
        raise SyntaxError("too deeply nested") from None


def _within(code: CodeType) -> list[CodeType]:
    codes = [code]
    for each in codes:  # the list grows
        codes += [inner for inner in each.co_consts if isinstance(inner, CodeType)]
    return codes


def _top_level(nodes: Iterable[ast.stmt], is_main: bool = False) -> Iterator[tuple[ast.stmt, bool]]:
    """Each statement, and whether it stands under `if __name__ == "__main__"`."""
    for node in nodes:
        if isinstance(node, ast.If) and _asks_if_main(node.test) and not is_main:
            yield from _top_level(node.body, is_main=True)
            yield from _top_level(node.orelse)
        elif isinstance(node, IMPORTS):
            for alias in node.names:  # in `import a, b`, b must load even if a fails
                single = copy.copy(node)
                single.names = [alias]
                yield single, is_main
        else:
            yield node, is_main


def _asks_if_main(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
        case ast.Compare(ast.Constant("__main__"), [ast.Eq()], [ast.Name("__name__")]):
            return True
    return False
