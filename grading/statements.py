"""What one top-level statement defines, and which names it needs."""

import __future__

import ast
import copy
import dis
import functools
import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

from .submissions import Cell

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
BLOCKS = (ast.If, ast.Try, ast.With, ast.For)
FILLING_METHODS = ("append", "extend", "insert", "update", "add", "setdefault")


class Needs(NamedTuple):
    """The global names that a statement reads as it runs, and that its functions read later."""

    now: set[str]
    later: set[str]
    words: set[str]  # every name, attribute and imported module in it


@dataclass(eq=False)
class Statement:
    """A top-level statement of a cell."""

    cell: Cell
    node: ast.stmt

    @functools.cached_property
    def names(self) -> set[str]:
        """The names that it binds or fills in. `from m import *` binds "*"."""
        return set(_names(self.node))

    @functools.cached_property
    def own_names(self) -> set[str]:
        """The names that it defines itself, rather than by importing them."""
        return set(_names(self.node, with_imports=False))

    @functools.cached_property
    def code(self) -> CodeType:
        """The statement compiled, less what defines nothing. May raise SyntaxError."""
        module = ast.Module([_pruned(self.node)], [])
        # Annotations are left as text, so that they need no imports.
        flags = __future__.annotations.compiler_flag
        try:
            return compile(module, self.cell.label, "exec", flags, dont_inherit=True)
        except (RecursionError, MemoryError, ValueError):
            raise SyntaxError("too deeply nested") from None

    @functools.cached_property
    def needs(self) -> Needs:
        """Read off the bytecode, where Python has already told locals from globals."""
        needs = Needs(set(), set(), set())
        waiting = [(self.code, needs.now)]
        while waiting:
            code, found = waiting.pop()
            needs.words.update(word for name in code.co_names for word in name.split("."))
            steps = dis.get_instructions(code)
            found.update(
                step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
            )
            for inner in code.co_consts:
                if isinstance(inner, CodeType):
                    is_function = inner.co_flags & inspect.CO_OPTIMIZED
                    waiting.append((inner, needs.later if is_function else found))
        return needs


def split_imports(node: ast.stmt) -> list[ast.stmt]:
    """Make `import a, b` two statements, so that b loads even if a fails."""
    if not isinstance(node, IMPORTS):
        return [node]
    singles = [copy.copy(node) for _ in node.names]
    for single, alias in zip(singles, node.names):
        single.names = [alias]
    return list(singles)


def _names(node: ast.AST, with_imports: bool = True, in_loop: bool = False) -> Iterator[str]:
    """A loop counts only where it fills in a table: its variables are not constants."""
    if isinstance(node, DEFINITIONS):
        yield node.name
    elif isinstance(node, IMPORTS) and with_imports:
        yield from (alias.asname or alias.name.partition(".")[0] for alias in node.names)
    elif isinstance(node, ASSIGNMENTS) and node.value is not None:
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if not in_loop or isinstance(target, ast.Subscript):
                yield from _roots(target)
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        method = node.value.func
        if isinstance(method, ast.Attribute) and method.attr in FILLING_METHODS:
            yield from _roots(method.value)
    elif isinstance(node, (*BLOCKS, ast.ExceptHandler)) and not _is_main_guard(node):
        for inner in ast.iter_child_nodes(node):
            yield from _names(inner, with_imports, in_loop or isinstance(node, ast.For))


def _roots(target: ast.expr) -> Iterator[str]:
    """`a, b.c[0]` has the roots a and b."""
    while isinstance(target, ast.Attribute | ast.Subscript | ast.Starred):
        target = target.value
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, ast.Tuple | ast.List):
        for part in target.elts:
            yield from _roots(part)


def _is_main_guard(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.If)
        and isinstance(node.test, ast.Compare)
        and isinstance(node.test.ops[0], ast.Eq)
        and "__name__" in (*_roots(node.test.left), *_roots(node.test.comparators[0]))
    )


def _pruned(node: Any) -> Any:
    """Inside `if`, `try`, `with` and `for`, put `pass` for the statements that define nothing."""
    if isinstance(node, (*BLOCKS, ast.ExceptHandler)) and not _is_main_guard(node):
        node = copy.copy(node)
        for part in ("body", "orelse", "finalbody", "handlers"):
            if hasattr(node, part):
                setattr(node, part, [_pruned(inner) for inner in getattr(node, part)])
        return node
    if isinstance(node, ast.Break | ast.Continue) or any(_names(node)):
        return node
    return ast.copy_location(ast.Pass(), node)
