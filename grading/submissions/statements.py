"""What one top-level statement defines, and which names it needs."""

import __future__

import ast
import copy
import dis
import functools
import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

from .reading import Cell

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
BLOCKS = (ast.If, ast.Try, ast.ExceptHandler, ast.With, ast.For)
FILLING_METHODS = ("append", "extend", "insert", "update", "add", "setdefault", "fill", "sort")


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

    @property
    def line(self) -> int:
        return self.node.lineno

    @functools.cached_property
    def names(self) -> set[str]:
        """The names that it binds or fills in. `from m import *` binds "*"."""
        return set(_names(self.node))

    @functools.cached_property
    def own_names(self) -> set[str]:
        """The names that it defines itself, rather than by importing them."""
        return set(_names(self.node, with_imports=False))

    @property
    def callees(self) -> set[str]:
        """The functions that it calls only for their effect, as in `setup()` or `@register`."""
        calls = getattr(self.node, "decorator_list", [])
        if isinstance(self.node, ast.Expr) and isinstance(self.node.value, ast.Call):
            calls = [self.node.value]
        return {name for call in calls for name in _roots(getattr(call, "func", call))}

    @functools.cached_property
    def side_effects(self) -> set[str]:
        """The globals that a call of this function sets or fills in, unless it tests or trains."""
        found = set()
        for node in () if self.uses_a_layer else ast.walk(self.node):
            if isinstance(node, ast.Global):
                found.update(node.names)
            elif isinstance(node, (*ASSIGNMENTS, ast.Expr)):
                found.update(self.needs.later.intersection(_names(node, only_fills=True)))
        return found

    @functools.cached_property
    def uses_a_layer(self) -> bool:
        """Whether it is, or mentions, something called a forward or a backward."""
        return any(
            str(getattr(node, field, "")).endswith(("forward", "backward"))
            for node in ast.walk(self.node)
            for field in ("id", "attr", "name")
        )

    @functools.cached_property
    def code(self) -> CodeType:
        """The statement compiled, less what defines nothing. May raise SyntaxError."""
        node = _pruned(self.node) if isinstance(self.node, BLOCKS) else self.node
        module = ast.Module([node], [])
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


def top_level(nodes: Iterable[ast.stmt], is_main: bool = False) -> Iterator[tuple[ast.stmt, bool]]:
    """Each statement, and whether it stands under `if __name__ == "__main__"`."""
    for node in nodes:
        if isinstance(node, ast.If) and _asks_if_main(node.test) and not is_main:
            yield from top_level(node.body, is_main=True)
            yield from top_level(node.orelse, is_main=True)
        elif isinstance(node, IMPORTS):
            for alias in node.names:  # in `import a, b`, b must load even if a fails
                single = copy.copy(node)
                single.names = [alias]
                yield single, is_main
        else:
            yield node, is_main


def _asks_if_main(test: ast.expr) -> bool:
    match test:
        case ast.Compare(left, [ast.Eq()], [right]):
            return "__name__" in (*_roots(left), *_roots(right))
    return False


def _names(node: ast.AST, with_imports: bool = True, only_fills: bool = False) -> Iterator[str]:
    """A loop counts only where it fills in a table: its variables are not constants."""
    if isinstance(node, DEFINITIONS):
        yield node.name
    elif isinstance(node, IMPORTS) and with_imports:
        yield from (alias.asname or alias.name.partition(".")[0] for alias in node.names)
    elif isinstance(node, ASSIGNMENTS) and node.value is not None:
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            if not only_fills or isinstance(target, ast.Subscript):
                yield from _roots(target)
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        method = node.value.func
        if isinstance(method, ast.Attribute) and method.attr in FILLING_METHODS:
            yield from _roots(method.value)
    elif isinstance(node, BLOCKS):
        for inner in ast.iter_child_nodes(node):
            yield from _names(inner, with_imports, only_fills or isinstance(node, ast.For))


def _roots(target: ast.expr) -> Iterator[str]:
    """`a, b.c[0]` has the roots a and b."""
    while isinstance(target, ast.Attribute | ast.Subscript | ast.Starred):
        target = target.value
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, ast.Tuple | ast.List):
        for part in target.elts:
            yield from _roots(part)


def _pruned(node: Any) -> Any:
    """Inside `if`, `try`, `with` and `for`, put `pass` for the statements that define nothing."""
    if isinstance(node, BLOCKS):
        node = copy.copy(node)
        for part in ("body", "orelse", "finalbody", "handlers"):
            if hasattr(node, part):
                setattr(node, part, [_pruned(inner) for inner in getattr(node, part)])
        return node
    if isinstance(node, ast.Break | ast.Continue) or any(_names(node)):
        return node
    return ast.copy_location(ast.Pass(), node)
