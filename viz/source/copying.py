"""Copy an op's forward, and all that it calls, from its declaration into the emitted module."""

import ast
import builtins
import inspect
import sys
import textwrap
from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ...autograd import Op, indexing
from .identifiers import Identifiers
from .literals import Unwritable, literal
from .stand_ins import FORWARDS, WithoutMath


class Definition(NamedTuple):
    """A function's syntax tree, and what each name that it takes from outside refers to."""

    tree: ast.FunctionDef
    outside: dict[str, Any]
    local: set[str]


@lru_cache(maxsize=512)
def parse(source: str) -> Any:
    """The syntax tree of one expression. It is shared, so do not change it."""
    return ast.parse(source, mode="eval").body


def definition(function: Callable[..., Any]) -> Definition:
    """Read a function's source. Decorators and annotations are left out."""
    if not inspect.isfunction(function) or hasattr(function, "__wrapped__"):
        raise Unwritable("it is not a plain function")
    tree, free, local = _read(function)
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    scope = {"np": np, **function.__globals__, **{name: x.cell_contents for name, x in cells}}
    if any(name not in scope and not hasattr(builtins, name) for name in free):
        raise Unwritable("it uses a name that is not defined")
    return Definition(tree, {name: scope[name] for name in free if name in scope}, local)


@lru_cache(maxsize=512)
def _read(function: Any) -> tuple[ast.FunctionDef, list[str], set[str]]:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, SyntaxError) as error:
        raise Unwritable("its source cannot be read") from error
    if not isinstance(tree, ast.FunctionDef) or tree.name != function.__code__.co_name:
        raise Unwritable("it was not written with def")
    tree.decorator_list = []
    given = function.__kwdefaults__ or {}
    tree.args.defaults = [parse(literal(value)) for value in function.__defaults__ or ()]
    tree.args.kw_defaults = [
        parse(literal(given[arg.arg])) if arg.arg in given else None for arg in tree.args.kwonlyargs
    ]
    _Unannotated().visit(tree)
    WithoutMath(function.__globals__).visit(tree)
    bound, used = set(), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Global | ast.Nonlocal):
            raise Unwritable("it imports something, or changes a variable outside itself")
        if isinstance(node, ast.Name):
            used[node.id] = None
            bound.update([node.id] if isinstance(node.ctx, ast.Store) else [])
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.FunctionDef) and node is not tree:
            bound.add(node.name)
    return tree, [name for name in used if name not in bound], bound


class _Unannotated(ast.NodeTransformer):
    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        plain = ast.Assign([node.target], node.value) if node.value else ast.Pass()
        return ast.copy_location(plain, node)


def substituted(tree: Any, expressions: dict[str, ast.expr]) -> Any:
    """A copy of a syntax tree, with an expression in the place of each of some names."""
    if type(tree) is ast.Name:
        return expressions.get(tree.id, tree)
    if type(tree) is list:
        return [substituted(item, expressions) for item in tree]
    if not getattr(tree, "_fields", None):  # a number, a string or an operator
        return tree
    return type(tree)(**{name: substituted(x, expressions) for name, x in vars(tree).items()})


class Library:
    """The imports and the functions that stand above `gradients` in the emitted module."""

    def __init__(self, identifiers: Identifiers) -> None:
        self.identifiers = identifiers
        self.imports: list[str] = []  # from the standard library
        self.functions: list[str] = []
        self.settings: dict[str, str] = {}  # the variable for each long option, by its literal
        self._names: dict[int, str] = {}

    def option(self, name: str, value: Any) -> str:
        """An expression for an op's option. A dict of settings is written once, at the top."""
        text = literal(value)
        if isinstance(value, dict) and text not in self.settings:
            self.settings[text] = self.identifiers.numbered(name.upper())
        return self.settings.get(text, text)

    def refer_to(self, thing: Any) -> str:
        """An expression for a function, an op, a module or a constant. It is added if need be."""
        thing = FORWARDS.get(thing, thing.forward) if isinstance(thing, Op) else thing
        if thing is np:
            return "np"
        if isinstance(thing, type) and issubclass(thing, Exception):
            return "ValueError" if issubclass(thing, ValueError) else "Exception"
        if not (callable(thing) or isinstance(thing, ModuleType)):
            return literal(thing)
        if id(thing) not in self._names:
            self._add(thing)
        return self._names[id(thing)]

    def _add(self, thing: Any) -> None:
        name = getattr(thing, "__name__", "")
        home = name if isinstance(thing, ModuleType) else getattr(thing, "__module__", None) or ""
        if getattr(np, name, None) is thing:
            self._names[id(thing)] = f"np.{name}"
        elif home.partition(".")[0] in sys.stdlib_module_names:
            self._import(thing, home, name)
        else:
            self._copy(thing, name.strip("_") or "f")

    def _copy(self, function: Any, name: str) -> None:
        tree, outside, local = definition(function)
        name = self.identifiers.claim(f"{name}_" if hasattr(builtins, name) else name)
        self._names[id(function)] = name
        references = {}
        for key, value in outside.items():
            reference = self.refer_to(value)
            while reference in local:  # a variable of this function would hide it
                alias = self.identifiers.claim(reference)
                self.functions.append(f"{alias} = {reference}")
                reference = alias
            references[key] = parse(reference)
        tree = substituted(tree, references)
        tree.name = name
        self.functions.append(ast.unparse(tree))

    def _import(self, thing: Any, home: str, name: str) -> None:
        is_module = isinstance(thing, ModuleType)
        if not is_module and getattr(sys.modules[home], name, None) is not thing:
            raise Unwritable(f"{name} cannot be imported")
        alias = self._names[id(thing)] = self.identifiers.claim(name)
        statement = f"import {name}" if is_module else f"from {home} import {name}"
        self.imports.append(statement if alias == name else f"{statement} as {alias}")


@lru_cache(maxsize=512)
def can_copy(op: Op) -> bool:
    """Whether the op's forward can stand in a module that has only NumPy."""
    if op in (indexing.slice_, indexing.pick, indexing.put):  # these have a syntax of their own
        return True
    try:
        Library(Identifiers()).refer_to(op)
    except Unwritable:
        return False
    return True
