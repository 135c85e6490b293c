"""Rewrite source so that it tells the recorder what it computes. It behaves as before.

`a * b` becomes `hooks.binary(7, a, b)`, where 7 is the number of that site in the source.
"""

import ast
import contextvars
import functools
import operator
import types
import warnings
from collections.abc import Callable
from typing import Any

from .limit import check_time
from .source import Site, Source

listener: contextvars.ContextVar[Any] = contextvars.ContextVar("listener", default=None)

OPERATORS = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.MatMult: "matmul",
    ast.Pow: "pow", ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.BitAnd: "and", ast.BitOr: "or",
    ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift", ast.USub: "neg",
    ast.UAdd: "pos", ast.Invert: "invert", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt",
    ast.GtE: "ge", ast.Eq: "eq", ast.NotEq: "ne",
}  # fmt: skip
PLACEHOLDER = "\0the hooks\0"  # a constant in the code, which is then exchanged for the hooks


def function_of(op: ast.AST, in_place: bool = False) -> Callable[..., Any]:
    """The function that an operator stands for."""
    return getattr(operator, f"__{'i' * in_place}{OPERATORS[type(op)]}__")


class Hooks:
    """What rewritten code calls. With no recorder listening, each hook does the plain thing."""

    def __init__(self) -> None:
        self.sites: list[Site] = []
        self.functions: list[Any] = []

    def operate(self, k: int, *operands: Any) -> Any:
        """An operator, or square brackets."""
        if recorder := listener.get():
            return recorder.operate(self.sites[k], self.functions[k], operands)
        return self.functions[k](*operands)

    def in_place(self, k: int, old: Any, change: Any) -> Any:
        """`old += change`, and the like."""
        if recorder := listener.get():
            return recorder.in_place(self.sites[k], *self.functions[k], old, change)
        return self.functions[k][1](old, change)

    def in_place_at(self, k: int, container: Any, index: Any, change: Any) -> None:
        """`container[index] += change`, and the like."""
        recorder = listener.get()
        old = recorder.item(self.sites[k], container, index) if recorder else container[index]
        self.store(k, container)[index] = self.in_place(k, old, change)

    def store(self, k: int, container: Any) -> Any:
        """What stands for `container` in `container[index] = value`."""
        recorder = listener.get()
        return (
            _Store(functools.partial(recorder.store, self.sites[k], container))
            if recorder
            else container
        )

    def tick(self, k: int, value: None) -> None:
        """One more round of a loop."""
        check_time()
        if recorder := listener.get():
            recorder.tick(self.sites[k], value)

    def __getattr__(self, name: str) -> Callable[[int, Any], Any]:
        """The hooks `callee`, `items`, `fresh` and `result` hand a value on."""
        if name.startswith("_"):
            raise AttributeError(name)

        def hook(k: int, value: Any) -> Any:
            recorder = listener.get()
            return getattr(recorder, name)(self.sites[k], value) if recorder else value

        setattr(self, name, hook)
        return hook


class _Store:
    def __init__(self, store: Callable[[Any, Any], None]) -> None:
        self.store = store

    def __setitem__(self, index: Any, value: Any) -> None:
        self.store(index, value)


@functools.lru_cache(maxsize=64)
def rewritten(source: Source) -> types.CodeType:
    """Compile `source` with the hooks in it."""
    rewriter = _Rewriter(source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        code = compile(rewriter.copy(source.tree), source.file, "exec", dont_inherit=True)
    return _with_hooks(code, rewriter.hooks)


def _with_hooks(constant: Any, hooks: Hooks) -> Any:
    if isinstance(constant, types.CodeType):
        return constant.replace(co_consts=tuple(_with_hooks(c, hooks) for c in constant.co_consts))
    return hooks if isinstance(constant, str) and constant == PLACEHOLDER else constant


class _Rewriter:
    """Builds a new tree, since the sites point into the old one."""

    def __init__(self, source: Source) -> None:
        self.source, self.hooks = source, Hooks()
        self.statement: Any = None

    def copy(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.copy(part) for part in node]
        if (
            not isinstance(node, ast.AST)
            or isinstance(node, ast.pattern | ast.arg)
            or not node._fields
        ):
            return node
        outer = self.statement
        self.statement = node if isinstance(node, ast.stmt) else outer
        fields = {name: self.copy(part) for name, part in ast.iter_fields(node)}
        new = self._rewrite(node, ast.copy_location(type(node)(**fields), node))
        self.statement = outer
        return new

    def _hook(self, name: str, at: Any, *arguments: ast.expr, function: Any = None) -> ast.expr:
        self.hooks.sites.append(Site(self.source, self.statement, at))
        self.hooks.functions.append(function)
        hooks, k = (
            ast.copy_location(ast.Constant(c), at) for c in (PLACEHOLDER, len(self.hooks.sites) - 1)
        )
        method = ast.copy_location(ast.Attribute(hooks, name, ast.Load()), at)
        return ast.copy_location(ast.Call(method, [k, *arguments], []), at)

    def _rewrite(self, old: Any, new: Any) -> Any:
        match old:
            case ast.BinOp(op=op):
                return self._hook("operate", old, new.left, new.right, function=function_of(op))
            case ast.UnaryOp(op=op) if type(op) in OPERATORS:
                return self._hook("operate", old, new.operand, function=function_of(op))
            case ast.Compare(ops=[op]) if type(op) in OPERATORS:
                return self._hook(
                    "operate", old, new.left, *new.comparators, function=function_of(op)
                )
            case ast.Subscript(ctx=ast.Load()):
                return self._hook("operate", old, new.value, new.slice, function=operator.getitem)
            case ast.Subscript(ctx=ast.Store()) if (
                getattr(self.statement, "target", None) is not old
            ):
                new.value = self._hook("store", old, new.value)
                if isinstance(old.slice, ast.Compare):  # the mask in `dh[h <= 0] = 0`
                    new.slice = self._result(old.slice, new.slice)
            case ast.Call():
                new.func = self._hook("callee", old, new.func)
            case ast.Starred(ctx=ast.Load()):
                new.value = self._hook("items", old, new.value)
            case ast.comprehension():
                new.iter = self._hook("items", old.iter, new.iter)
            case ast.For():
                new.iter = self._hook("items", old.iter, new.iter)
                new.body.insert(0, self._tick(old))
            case ast.While():
                new.body.insert(0, self._tick(old))
            case ast.AugAssign():
                return self._in_place(old, new)
            case ast.Assign() | ast.AnnAssign() | ast.Return() if old.value:
                new.value = self._result(old.value, new.value)
                if isinstance(old, ast.Assign) and isinstance(old.targets[0], ast.Tuple | ast.List):
                    new.value = self._hook("items", old.value, new.value)
            case ast.ListComp():
                new.elt = self._result(old.elt, new.elt)
            case ast.Lambda():
                new.body = self._result(old.body, new.body)
            case ast.Expr(
                value=ast.Call(func=ast.Attribute(attr="append" | "insert"), args=[*_, last])
            ):
                new.value.args[-1] = self._result(last, new.value.args[-1])
        return new

    def _tick(self, loop: ast.stmt) -> ast.stmt:
        nothing = ast.copy_location(ast.Constant(None), loop)
        return ast.copy_location(ast.Expr(self._hook("tick", loop, nothing)), loop)

    def _result(self, old: ast.expr, new: Any) -> ast.expr:
        """Mark each value that a statement stores or returns."""
        match old:
            case ast.Tuple(elts=parts) | ast.List(elts=parts) if len(parts) <= 32:
                new.elts = [self._result(*pair) for pair in zip(parts, new.elts)]
            case ast.Dict():
                new.values = [self._result(*pair) for pair in zip(old.values, new.values)]
            case ast.Constant(value=value):
                is_number = type(value) is float or (type(value) is int and value in (0, 1))
                return self._hook("fresh", old, new) if is_number else new
            case ast.Starred():
                pass
            case ast.BinOp(op=ast.Add() | ast.Sub(), right=ast.BinOp(op=ast.Mult()) as step):
                new.args[-1] = self._hook("result", step, new.args[-1])  # as in `w - rate * g`
                return self._hook("result", old, new)
            case _:
                return self._hook("result", old, new)
        return new

    def _in_place(self, old: ast.AugAssign, new: Any) -> ast.stmt:
        functions = function_of(old.op), function_of(old.op, in_place=True)
        target, change = new.target, self._hook("result", old.value, new.value)
        if isinstance(target, ast.Subscript):
            call = self._hook(
                "in_place_at", old, target.value, target.slice, change, function=functions
            )
            return ast.copy_location(ast.Expr(call), old)
        read = ast.copy_location(
            type(target)(**dict(ast.iter_fields(target), ctx=ast.Load())), target
        )
        call = self._hook("in_place", old, read, change, function=functions)
        return ast.copy_location(ast.Assign([target], call), old)
