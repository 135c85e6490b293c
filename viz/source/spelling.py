"""One step as a NumPy expression. It is the op's own forward, with the operands filled in."""

import ast
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...autograd import ARRAY, Index, Op, indexing
from ...autograd.ops import products
from .copying import Library, definition, parse, substituted
from .literals import literal
from .program import Value
from .stand_ins import FORWARDS

_NUMPYS_DEFAULTS = {"axis": None, "keepdims": False, "ddof": 0, "constant_values": 0}


def spell(step: Value, operands: list[ast.expr], library: Library) -> ast.expr:
    """The expression for a step, given an expression for each of its operands."""
    op, options = step.op, step.options
    if step.role == "constant":
        return parse(literal(step.example))
    if op in (indexing.slice_, indexing.pick):
        return subscript(operands[0], options["index"], operands[1:])
    if op is indexing.put:  # the write itself is a second line
        return _call("np.copy", operands[:1])
    if op is indexing.scatter:  # and so is each part
        return parse(f"np.zeros({options['shape']}, dtype={literal(step.example.dtype)})")
    if op is products.einsum:
        return _call("np.einsum", [ast.Constant(options["spec"]), *operands])

    settings = {name: parse(library.option(name, value)) for name, value in options.items()}
    formula = one_liner(op)
    if formula is None:
        changed = {k: v for k, v in settings.items() if not _is_default(op, k, options[k])}
        return _call(library.refer_to(op), operands, changed)
    places = dict(zip(op.inputs, operands)) | settings
    if op.rest:
        places[op.rest] = ast.List(operands[len(op.inputs) :], ast.Load())
    return _tidied(substituted(formula, places), step)


@lru_cache(maxsize=512)
def one_liner(op: Op) -> ast.expr | None:
    """The op's forward, if it is one short expression that names each input once."""
    tree, outside, _ = definition(FORWARDS.get(op, op.forward))
    body = tree.body[1:] if ast.get_docstring(tree) else tree.body
    if op.fused or len(body) > 1 or not isinstance(body[0], ast.Return) or not body[0].value:
        return None
    parts = list(ast.walk(body[0].value))
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    plain = not any(isinstance(p, ast.IfExp | ast.Lambda | ast.comprehension) for p in parts)
    known = {*op.inputs, op.rest, *op.options, *(["np"] if outside.get("np") is np else [])}
    once = all(names.count(name) <= 1 for name in [*op.inputs, op.rest])
    return body[0].value if plain and once and known.issuperset(names) else None


def subscript(target: ast.expr, index: Index, arrays: Sequence[ast.expr]) -> ast.expr:
    """`target[index]`, with the arrays in their places."""
    supply = iter(arrays)

    def part(entry: Any) -> ast.expr:
        if isinstance(entry, slice):
            bounds = (entry.start, entry.stop, entry.step)
            return ast.Slice(*[None if n is None else parse(str(n)) for n in bounds])
        return next(supply) if entry == ARRAY else parse(literal(entry))

    parts = [part(entry) for entry in index]
    key = parts[0] if len(parts) == 1 else ast.Tuple(parts, ast.Load())
    return ast.Subscript(target, key, ast.Load())


def _is_default(op: Op, option: str, value: Any) -> bool:
    return option in op.defaults and literal(op.defaults[option]) == literal(value)


def _call(function: str, args: list[ast.expr], keywords: dict[str, Any] | None = None) -> ast.expr:
    return ast.Call(parse(function), args, [ast.keyword(k, v) for k, v in (keywords or {}).items()])


def _tidied(expression: ast.expr, step: Value) -> ast.expr:
    """The habits of people: `W.T`, `x.sum()`, `x.reshape(2, 3)`."""
    ours = step.op.forward.__module__.startswith((indexing.__name__, products.__package__ or ""))
    match expression:
        case ast.Attribute(attr="mT") if len(step.shape) == 2:
            expression.attr = "T"
            match expression.value:  # (x.T @ dz).T is dz.T @ x
                case ast.BinOp(ast.Attribute(left, "T"), ast.MatMult(), right):
                    return ast.BinOp(ast.Attribute(right, "T"), ast.MatMult(), left)
        case ast.Call(ast.Attribute(attr="reshape" | "transpose"), [ast.Tuple([_, *_] as sizes)]):
            expression.args = list(sizes)
        case ast.Call() if ours:
            expression.keywords = [k for k in expression.keywords if not _goes_without_saying(k)]
    return expression


def _goes_without_saying(keyword: ast.keyword) -> bool:
    default = _NUMPYS_DEFAULTS.get(keyword.arg or "", ...)
    return isinstance(keyword.value, ast.Constant) and repr(keyword.value.value) == repr(default)
