"""An op's forward formula: its declared text, such as "{a} * {b}", with the fields filled in."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from ...autograd import ARRAY, Array, Node, Op, Outline, shape_of
from .expressions import (
    Call,
    Expression,
    Number,
    Symbol,
    Word,
    call,
    has_head,
    parts,
    setting,
    swap,
)
from .vectors import reshaped

Fields = Mapping[str, Sequence[Expression]]  # a field such as {parts} stands for several arguments

NOTHING = Word("None")  # an optional input that was left out

_FIELD = "field_"  # put before a field's name, so that the formula parses as Python
_OPERATORS = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.MatMult: "@"},
    **{ast.Mod: "%", ast.FloorDiv: "//", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.USub: "neg", ast.Invert: "~"},
}
_TOLD_BY_SHAPES = {"keepdims", "shape", "image", "classes", "index", "indices"}
_USUAL = {"stride": 1, "padding": 0, "dilation": 1, "groups": 1, "reduction": "mean", "eps": 1e-5}
_READABLE = (int, float, str, tuple, np.dtype)
_WITHOUT_SETTINGS = {"log", "exp", "sqrt", "abs"}


def forward_formula(node: Node, names: Mapping[Node, str]) -> Expression:
    """How the node's value was computed, in the names of its inputs."""
    return fill_formula(node, inputs_of(node, names))


def function_name(op: Op) -> str | None:
    """The name under which formulas call the op; None if they spell it out, as `exp(a) - 1`."""
    called = re.fullmatch(r"(\w+)\([^()+]*\)", op.formula or f"{op.name}()")
    return called[1] if called else None


def spoken_name(op: Op) -> str:
    """The name that users know an op by."""
    return function_name(op) or op.name


def inputs_of(node: Node, names: Mapping[Node, str]) -> list[Expression]:
    """A symbol or a number for each of the node's inputs."""
    return [
        literal(value) if parent is None else symbol(names.get(parent, "?"), value)
        for parent, value in zip(node.parents, node.values)
    ]


def symbol(name: str, value: Array) -> Symbol:
    """A symbol for a value that a graph holds, or of which it holds only the outline."""
    return Symbol(name, shape=shape_of(value), value=None if type(value) is Outline else value)


def fill_formula(node: Node, inputs: Sequence[Expression]) -> Expression:
    """The formula of the node's op, with these expressions as its inputs."""
    op: Op = node.op
    rest = inputs[len(op.inputs) :]
    fields: dict[str, Sequence[Expression]] = {name: [x] for name, x in zip(op.inputs, inputs)}
    if op.rest:
        fields[op.rest] = rest
    for name, value in node.options.items():
        fields[name] = index_parts(value, rest) if _is_index(name, value) else [literal(value)]
    try:
        (formula,) = _convert(_parsed(op), fields)
        declared = op.formula or ""
    except (SyntaxError, ValueError, LookupError, AttributeError):  # none, or not Python
        given = [x for x in inputs[: op.shown_inputs] if x != NOTHING]
        formula, declared = call(op.name, *given), ""
    if isinstance(formula, Call) and formula.head == "+" and NOTHING in formula.arguments:
        formula = formula.arguments[0]  # a layer with no bias
    if declared.endswith(")") or not declared:
        unsaid = {name: x for name, x in node.options.items() if f"{{{name}}}" not in declared}
        settings = [at(index_parts(x, rest)) for name, x in unsaid.items() if _is_index(name, x)]
        settings += [setting(name, literal(x)) for name, x in worth_saying(node, unsaid)]
        formula = _with_settings(formula, settings)
    if formula in inputs:  # a copy: it keeps its own shape and value
        return formula
    out = symbol("", node.values[-1])
    return replace(formula, shape=out.shape, value=out.value)


def literal(value: Any) -> Expression:
    """A plain number, or an option's value."""
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        return Number(value.item() if isinstance(value, np.number) else value)
    return Word(f'"{value}"' if isinstance(value, str) else str(value))


def index_parts(index: Sequence[Any], arrays: Sequence[Expression]) -> list[Expression]:
    """What stands between the brackets of `a[index]`."""
    supply = iter(arrays)

    def written(part: Any) -> Expression:
        if isinstance(part, slice):
            ends = [part.start, part.stop, *([] if part.step in (None, 1) else [part.step])]
            return Word(":".join("" if end is None else str(end) for end in ends))
        return next(supply) if part == ARRAY else Word("..." if part is ... else str(part))

    return [written(part) for part in index]


def at(index: Sequence[Expression]) -> Expression:
    """The setting `at=[index]`."""
    return setting("at", call("[]", Word(""), *index))


def _is_index(name: str, value: Any) -> bool:
    return name == "index" and isinstance(value, tuple)


@cache
def _parsed(op: Op) -> ast.expr:
    fields = [*op.inputs, *op.options, op.rest or "rest"]
    source = (op.formula or "").format(**{name: _FIELD + name for name in fields})
    return ast.parse(source.strip(), mode="eval").body


def _convert(tree: ast.expr, fields: Fields) -> Sequence[Expression]:
    """The expressions that a piece of Python stands for: one, unless it is a field of several."""

    def each(*trees: ast.expr) -> list[Expression]:
        return [expression for tree in trees for expression in _convert(tree, fields)]

    match tree:
        case ast.Name(name) if name.startswith(_FIELD):
            return fields[name.removeprefix(_FIELD)]
        case ast.Name(name):
            return [Symbol(name)]
        case ast.Constant(value):
            return [literal(value)]
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
            first, second = each(left, right)
            if NOTHING in (first, second):  # x @ W.T + None
                return [first if second == NOTHING else second]
            return [call(_OPERATORS[type(operator)], first, second)]
        case ast.UnaryOp(operator, operand):
            return [call(_OPERATORS[type(operator)], *each(operand))]
        case ast.Attribute(matrix, "T" | "mT"):
            return [call("T", *each(matrix))]
        case ast.Subscript(array, ast.Tuple(index)):
            return [call("[]", *each(array, *index))]
        case ast.Subscript(array, index):
            return [call("[]", *each(array, index))]
        case ast.IfExp(condition, chosen, other):
            return [call("where", *each(condition, chosen, other))]
        case ast.Call(ast.Name("outer"), [left, right], []):
            first, second = (reshaped(x, (*(x.shape or ()), 1)) for x in each(left, right))
            return [call("@", first, call("T", second))]
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name), given, keywords):
            arguments = each(*given)
            while arguments and arguments[-1] == NOTHING:
                arguments.pop()
            settings = [setting(str(word.arg), *each(word.value)) for word in keywords]
            return [call(name, *arguments, *settings)]
    raise ValueError("a formula has no way to write this")


def worth_saying(node: Node, options: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Those of an op's options that a reader needs: not the usual, nor what the shapes tell."""
    for name, value in options.items():
        if isinstance(value, dict):  # a group, such as a window's stride and padding
            yield from worth_saying(node, value)
        elif name == "axis":
            axes = value if isinstance(value, tuple) else () if value is None else (value,)
            ndim = max(len(shape_of(x)) for x in (node.values[0], node.values[-1]))
            along_rows = "softmax" in node.op.name and value in (-1, ndim - 1)
            if 0 < len(axes) < ndim and not along_rows:
                yield name, axes[0] if len(axes) == 1 else axes
        elif name == "size" and (type(value) is int or len(node.parents) > 1):
            continue  # only a pooling window's size cannot be read from the shapes
        elif isinstance(value, _READABLE) and name not in _TOLD_BY_SHAPES:
            usual = node.op.defaults.get(name, _USUAL.get(name))
            if _once(value) != _once(usual):
                yield name, _once(value)


def _once(value: Any) -> Any:
    """A stride of (2, 2) as 2."""
    while isinstance(value, tuple) and len(set(map(repr, value))) == 1:
        value = value[0]
    return value


def _with_settings(formula: Expression, settings: list[Expression]) -> Expression:
    """Give the settings to the outermost function that can have any: the sum of log(sum(…))."""
    for part in parts(formula):
        is_function = isinstance(part, Call) and part.head.isidentifier()
        if is_function and not has_head(part, "neg", "T", *_WITHOUT_SETTINGS):
            assert isinstance(part, Call)
            arguments = (*part.arguments, *settings)
            return swap(formula, part, replace(part, arguments=arguments))
    return formula
