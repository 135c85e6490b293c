"""Small edits of one expression, each the undoing of a common slip.

Each comes with a sentence that says what was wrong, without giving the edit away.
"""

import ast
import math
import re
import types
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..tracing.source import Edit, Source

MISSING_FACTOR = "A factor of the chain rule is missing."
MISSING_SHARE = (
    "A share of the gradient is left out. Where a value is used twice, the shares from its uses "
    "add up."
)
SLOPES = ("{v}", "{v} > 0", "1 - {v} ** 2", "{v} * (1 - {v})", "1 - {np}.tanh({v}) ** 2")
OTHER_OPERATORS = {
    ast.Add: "- *", ast.Sub: "+", ast.Mult: "/ @", ast.Div: "*", ast.MatMult: "*",
    ast.Gt: "<=", ast.GtE: "<", ast.Lt: ">=", ast.LtE: ">", ast.Eq: "!=", ast.NotEq: "==",
}  # fmt: skip
OTHER_FUNCTIONS = {
    "sum": ["mean"], "mean": ["sum"], "dot": ["outer", "multiply"], "inner": ["outer"],
    "multiply": ["dot"], "matmul": ["outer", "multiply"], "add": ["multiply"],
}  # fmt: skip


class Change(NamedTuple):
    """Put `text` in the place of `part`."""

    part: ast.expr
    text: str
    why: str


class Vocabulary(NamedTuple):
    """What a statement could have mentioned."""

    arrays: dict[str, tuple[int, ...]]  # with their shapes
    shares: set[str]  # those of the arrays that are one share of a true gradient
    numbers: list[str]
    functions: dict[str, int]  # with the number of arguments that each needs
    numpy: str
    shapes: dict[ast.expr, tuple[int, ...]]  # of those parts of the expression that are arrays
    parents: dict[ast.AST, ast.AST]

    @property
    def is_small(self) -> bool:
        """Whether a product that is taken the wrong way still fits in memory."""
        return all(max(shape, default=1) <= 2000 for shape in self.shapes.values())

    def allows_outer(self, *parts: ast.expr) -> bool:
        """Whether these are vectors, or hardly more."""
        return all(math.prod(self.shapes.get(part, ())) <= 2000 for part in parts)

    def like(self, part: ast.expr) -> list[str]:
        """The arrays with the shape of `part`."""
        return [name for name, shape in self.arrays.items() if shape == self.shapes.get(part)]

    def slopes(self, part: ast.expr) -> Iterator[str]:
        """What an activation's slope may be, where the gradient has the shape of `part`."""
        for name in self.like(part):
            yield from (f"{f}({name})" for f, count in self.functions.items() if count == 1)
        for form in SLOPES:
            yield from (form.format(v=name, np=self.numpy) for name in self.like(part))


def parts_of(expression: ast.expr) -> list[ast.expr]:
    """The parts of an expression that can be evaluated on their own, the whole first."""
    match expression:
        case ast.Call(func=function, args=arguments):
            inner = (
                [function.value, *arguments] if isinstance(function, ast.Attribute) else arguments
            )
        case ast.Attribute(attr="T") | ast.BinOp() | ast.UnaryOp() | ast.Compare():
            inner = [n for n in ast.iter_child_nodes(expression) if isinstance(n, ast.expr)]
        case _:
            inner = []
    return [expression, *(part for each in inner for part in parts_of(each))]


def replacements(expression: ast.expr, words: Vocabulary) -> Iterator[Change]:
    """Edits that exchange or drop something, the smallest kinds first."""
    parts = parts_of(expression)
    kinds = (_indices, _transposes, _names, _drops, _constants, _operators, _calls, _brackets)
    for kind in kinds if words.is_small else (_indices, _names, _drops):
        for part in parts:
            for text, why in kind(part, words):
                yield Change(part, text, why)


def other_slopes(expression: ast.expr, words: Vocabulary) -> Iterator[Change]:
    """Edits that put a usual slope in the place of the whole, or of a factor."""
    why = "This is not the slope of what the forward pass did."
    yield from (Change(expression, slope, why) for slope in words.slopes(expression))
    for part in parts_of(expression):
        yield from (Change(part, text, why) for text, why in _slopes(part, words))


def insertions(expression: ast.expr, words: Vocabulary) -> Iterator[Change]:
    """Edits that put in something that was forgotten."""
    whole = _text(expression)
    for part in (part for part in parts_of(expression) if part in words.shapes):
        for slope in words.slopes(part):
            yield Change(part, f"{_text(part)} * ({slope})", MISSING_FACTOR)
    for name in words.like(expression):
        yield Change(expression, f"{whole} + {name}", MISSING_SHARE)
    for number in words.numbers:
        for sign in "/*":
            yield Change(expression, f"{whole} {sign} {number}", "A constant factor is missing.")


def other_shares(expression: ast.expr, words: Vocabulary) -> Iterator[Change]:
    """Edits that add what is known to be one share of a gradient."""
    for name in words.like(expression):
        if name in words.shares:
            yield Change(expression, f"{_text(expression)} + {name}", MISSING_SHARE)


Options = Iterator[tuple[str, str]]


def _indices(part: ast.expr, words: Vocabulary) -> Options:
    if isinstance(part, ast.Subscript) and part in words.shapes:
        why = f"`{ast.unparse(part)}` is off by one: it belongs to another layer or time step."
        holder, index = _text(part.value), part.slice
        if isinstance(index, ast.BinOp):
            yield f"{holder}[{ast.unparse(index.left)}]", why
        if isinstance(index, ast.Name | ast.BinOp | ast.Constant | ast.UnaryOp):
            yield from ((f"{holder}[{ast.unparse(index)} {sign} 1]", why) for sign in "-+")
        if not isinstance(index, ast.Constant) and (
            key := re.search(r"'([A-Za-z_]+)", text := ast.unparse(index))
        ):
            # A key that is put together, as in `cache["A" + str(i)]`.
            for shifted in (re.sub(r"(?<=[{(])([^{}()]+)", rf"\1 {sign} 1", text) for sign in "-+"):
                yield f"{holder}[{shifted}]", why
            why = f"`{ast.unparse(part)}` is not the value that the chain rule needs there."
            for stem in dict.fromkeys(re.findall(r"\['([A-Za-z_]+)\d", " ".join(words.arrays))):
                yield f"{holder}[{text.replace(key[0], chr(39) + stem, 1)}]", why


def _names(part: ast.expr, words: Vocabulary) -> Options:
    if (
        isinstance(part, ast.Name | ast.Subscript | ast.Attribute)
        and getattr(part, "attr", "") != "T"
    ):
        why = f"`{ast.unparse(part)}` is not the value that the chain rule needs there."
        if (
            isinstance(call := words.parents[part], ast.Call)
            and len(call.args) == 1
            and part in call.args
        ):
            why = f"`{ast.unparse(call)}` is taken at the wrong value."
        yield from ((name, why) for name in words.like(part))


def _transposes(part: ast.expr, words: Vocabulary) -> Options:
    if len(words.shapes.get(part, ())) == 2:
        bare = part.value if isinstance(part, ast.Attribute) and part.attr == "T" else None
        yield (
            _text(bare) if bare else f"{_text(part)}.T",
            f"`{ast.unparse(part)}` is the wrong way round.",
        )


def _drops(part: ast.expr, words: Vocabulary) -> Options:
    match part:
        case ast.BinOp(left=left, op=op, right=right):
            kind = "term" if isinstance(op, ast.Add | ast.Sub) else "factor"
            for kept, dropped in [(left, right), (right, left)]:
                if not isinstance(op, ast.Pow):
                    yield (
                        _text(kept),
                        f"The chain rule gives no {kind} `{ast.unparse(dropped)}` here.",
                    )
            if (
                isinstance(op, ast.Mult)
                and isinstance(left, ast.BinOp)
                and isinstance(left.op, ast.Mult)
            ):
                yield (
                    _text(left.left),
                    f"The chain rule gives no factor `{_text(left.right)} * {_text(right)}` here.",
                )
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            yield _text(operand), "Its sign is wrong."
        case ast.Call(func=function, args=[only]) if only in words.shapes:
            why = f"Has `{ast.unparse(only)}` been through it already, in the forward pass?"
            yield _text(only), f"`{ast.unparse(function)}` is applied once too often. {why}"


def _constants(part: ast.expr, words: Vocabulary) -> Options:
    if isinstance(part, ast.Constant) and type(c := part.value) in (int, float):
        for other in dict.fromkeys([c - 1, c + 1, 2, 0.5, c * 10, c / 10]):  # pyright: ignore
            if other != c:
                yield f"({other:g})", f"`{c}` is the wrong number here."


def _operators(part: ast.expr, words: Vocabulary) -> Options:
    match part:
        case ast.BinOp(left=a, op=op, right=b) | ast.Compare(left=a, ops=[op], comparators=[b]):
            text = ast.unparse(part)
            if isinstance(op, ast.Sub | ast.MatMult | ast.Div):
                why = (
                    f"The sign of `{text}` is wrong."
                    if isinstance(op, ast.Sub)
                    else f"The two sides of `{text}` are in the wrong order."
                )
                yield ast.unparse(ast.BinOp(b, op, a)), why
            for other in OTHER_OPERATORS.get(type(op), "").split():
                yield (
                    f"{_text(a)} {other} {_text(b)}",
                    f"The operator in `{text}` is the wrong one.",
                )
            if isinstance(op, ast.MatMult) and words.allows_outer(a, b):
                yield (
                    f"{words.numpy}.outer({_text(a)}, {_text(b)})",
                    f"`{text}` is the wrong kind of product.",
                )
    is_argument = isinstance(words.parents[part], ast.Call)
    if part in words.shapes and not is_argument and not isinstance(part, ast.BinOp | ast.Compare):
        yield f"{_text(part)} ** 2", f"`{ast.unparse(part)}` has the wrong power."


def _calls(part: ast.expr, words: Vocabulary) -> Options:
    if not isinstance(part, ast.Call):
        return
    name = ast.unparse(part.func)
    others = [f for f, count in words.functions.items() if count == words.functions.get(name)]
    if isinstance(part.func, ast.Attribute):
        others = [
            *others,
            *(f"{_text(part.func.value)}.{f}" for f in OTHER_FUNCTIONS.get(part.func.attr, [])),
        ]
    for other in others:
        if other.endswith(".outer") and not words.allows_outer(*part.args):
            continue
        yield (
            ast.unparse(ast.Call(ast.Name(other), part.args, part.keywords)),
            f"`{name}` is the wrong function here.",
        )
    if len(part.args) == 2:
        yield (
            ast.unparse(ast.Call(part.func, part.args[::-1], part.keywords)),
            f"The arguments of `{name}` are in the wrong order.",
        )
    if (
        getattr(part.func, "attr", "") in ("sum", "mean")
        and not words.shapes.get(part)
        and not part.keywords
    ):
        for more in ("axis=0", "axis=1, keepdims=True"):
            yield (
                ast.unparse(ast.Call(part.func, [*part.args, ast.Name(more)], [])),
                f"`{name}` runs over all the entries, but the gradient has one for each unit.",
            )
    for axis in (keyword for keyword in part.keywords if keyword.arg in ("axis", "dim")):
        for number in (0, 1):
            keywords = [
                ast.keyword(k.arg, ast.Constant(number)) if k is axis else k for k in part.keywords
            ]
            yield (
                ast.unparse(ast.Call(part.func, part.args, keywords)),
                f"`{name}` runs along the wrong axis.",
            )


def _brackets(part: ast.expr, words: Vocabulary) -> Options:
    why = (
        f"The operations in `{ast.unparse(part)}` happen in the wrong order: look at the brackets."
    )
    match part:
        case ast.BinOp(a, op, ast.BinOp(b, inner, c)):
            yield ast.unparse(ast.BinOp(ast.BinOp(a, op, b), inner, c)), why
    match part:
        case ast.BinOp(ast.BinOp(a, inner, b), op, c):
            yield ast.unparse(ast.BinOp(a, inner, ast.BinOp(b, op, c))), why


def _slopes(part: ast.expr, words: Vocabulary) -> Options:
    if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Mult):
        options = [(part.left, ast.unparse(part.right)), (part.right, ast.unparse(part.left))]
        if isinstance(part.left, ast.BinOp) and isinstance(part.left.op, ast.Mult):
            options.append((part.left.left, f"{_text(part.left.right)} * {_text(part.right)}"))
        for kept, dropped in options:
            why = f"`{dropped}` is not the slope of what the forward pass did."
            yield from ((f"{_text(kept)} * ({slope})", why) for slope in words.slopes(part))


def _text(part: ast.expr) -> str:
    """The source of `part`, safe to stand inside any other expression."""
    is_atom = isinstance(part, ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.Constant)
    return ast.unparse(part) if is_atom else f"({ast.unparse(part)})"


def as_edit(source: Source, change: Change) -> Edit:
    """The change as an edit of the source, with no more brackets than it needs."""
    text = ast.unparse(ast.parse(change.text, mode="eval"))
    outer = source.parents[change.part]
    binds = (
        isinstance(outer, ast.BinOp | ast.UnaryOp | ast.Attribute)
        or getattr(outer, "value", None) is change.part
        and isinstance(outer, ast.Subscript)
    )
    edit, bracketed = Edit(source, change.part, text), Edit(source, change.part, f"({text})")
    is_same = not binds or edit.outline == bracketed.outline
    return edit if is_same else bracketed


def arity(thing: Any) -> int:
    """How many arguments a Python function or method needs. For anything else, 0."""
    function = getattr(thing, "__func__", thing)
    if not isinstance(function, types.FunctionType):
        return 0
    count = function.__code__.co_argcount - isinstance(thing, types.MethodType)
    return count - len(function.__defaults__ or ())
