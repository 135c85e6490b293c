"""The same formula with numbers, or with shapes, in place of its symbols."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...autograd import Array, shape_of
from ..numbers import format_number, format_shape, norm
from .expressions import (
    Call,
    Entries,
    Expression,
    Partial,
    Symbol,
    Word,
    call,
    is_mask,
    is_scalar,
    parts,
    rewrite,
)
from .rounding import digits_needed
from .text import text, width

_MOST_ROWS, _MOST_COLUMNS, _WIDEST = 10, 10, 60  # of an array that is written out
LONGEST_VECTOR = 16


def written_out(value: Array, *, column: bool = False) -> Expression:
    """A value as its entries or, if they take too much room, in a few words. A vector is a row or
    a `column`, and a stack of matrices loses its axes of size 1."""
    array = np.asarray(value)
    if array.ndim > 2:
        stack = [size for size in array.shape[:-2] if size != 1]
        matrix = array.shape[-2:]
        array = array.squeeze() if matrix == (1, 1) else array.reshape(*stack, *matrix)
    if array.ndim == 1 and column:
        array = array[:, None]
    rows = array.shape[-2] if array.ndim > 1 else 1
    table = array.ndim <= 3 and rows <= _MOST_ROWS and array.size <= rows * _MOST_COLUMNS
    if array.size and (table or np.ndim(value) == 1 and array.size <= LONGEST_VECTOR):
        entries = Entries(shape=shape_of(value), value=array)
        if width(text(entries)) <= _WIDEST:
            return entries
    return described(value)


def described(array: Array) -> Word:
    """An array by its shape and its norm."""
    kinds = {"b": "true and false", "i": "integers", "u": "integers"}
    kind = kinds.get(array.dtype.kind) or f"norm {format_number(norm(array))}"
    return Word(f"a {format_shape(array.shape)} array of {kind}", shape=array.shape)


def with_numbers(formula: Expression, *, column: bool = False) -> Expression | None:
    """The formula with each symbol's value; None if one is not known, or too large to write."""
    result = _numbers(formula, column)
    missing = any(
        isinstance(part, Symbol | Partial) or isinstance(part, Word) and part.shape is not None
        for part in parts(result)
    )
    return None if missing else with_digits(result, digits_needed(formula))


def with_digits(formula: Expression, digits: int) -> Expression:
    """The formula with each of its tensors written to so many digits."""
    return rewrite(formula, lambda x: replace(x, digits=digits) if isinstance(x, Entries) else x)


def with_shapes(formula: Expression) -> Expression:
    """The formula with each symbol's shape, and each transpose carried out."""
    match formula:
        case Call("T", (Symbol(shape=(*stack, m, n)) | Partial(shape=(*stack, m, n)),)):
            return _shape((*stack, n, m))
        case Call(head, arguments) if head != "ones":
            return replace(formula, arguments=tuple(map(with_shapes, arguments)))
    return formula if formula.shape is None else _shape(formula.shape)


def _shape(shape: tuple[int, ...]) -> Word:
    return Word(format_shape(shape) if shape else "scalar", shape=shape)


def _numbers(formula: Expression, column: bool) -> Expression:
    if not isinstance(formula, Call):
        known = isinstance(formula, Symbol | Partial | Entries) and formula.value is not None
        return written_out(formula.value, column=column) if known else formula
    match formula:
        case Call("T", (a,)) if not isinstance(a, Call) and np.ndim(a.value) > 1:
            return written_out(a.value.mT)
        case Call("@", (a, b)):
            return call("@", _numbers(a, False), _numbers(b, True), like=formula)
        case Call(head) if formula.value is not None and (head == "ones" or is_mask(formula)):
            return written_out(formula.value, column=column)
        case Call("[]", (a, *index)):
            return call(
                "[]", _numbers(a, False), *(_numbers(x, False) for x in index), like=formula
            )
    # Beside a matrix, a vector is broadcast as a row.
    column = column and all(len(x.shape or ()) < 2 for x in (formula, *formula.arguments))
    arguments = [_worked_out(x, column) or _numbers(x, column) for x in formula.arguments]
    return replace(formula, arguments=tuple(arguments))


def _worked_out(part: Expression, column: bool) -> Expression | None:
    """A function of arrays inside a formula as its result: softmax(z) as the probabilities."""
    if not isinstance(part, Call) or not part.head.isidentifier() or part.head == "neg":
        return None
    plain = all(is_scalar(x) for x in part.arguments) or part.value is None
    return None if plain else written_out(part.value, column=column)
