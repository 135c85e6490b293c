"""The same formula with numbers, or with shapes, in place of its symbols."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...autograd.graph import Array, shape_of
from ..numbers import format_number, format_shape, norm
from .expressions import Call, Entries, Expression, Partial, Symbol, Word, call, is_mask, parts
from .typesetting import DIGITS

MOST_ROWS, MOST_COLUMNS = 8, 10  # of an array that is written out


def written_out(value: Array, *, column: bool = False) -> Expression:
    """A value as its entries or, if they are too many, as a few words. A vector is a row or a
    `column`, and axes of size 1 are left out of a stack."""
    shape = shape_of(value)
    array = np.asarray(value)
    if array.ndim > 2:
        stack = [size for size in shape[:-2] if size != 1]
        array = array.reshape(*stack, *shape[-2:]) if shape[-2:] != (1, 1) else array.squeeze()
    if array.ndim == 1 and column and array.size <= MOST_ROWS:
        array = array[:, None]
    rows = array.shape[-2] if array.ndim > 1 else 1
    if array.size and array.ndim <= 3 and rows <= MOST_ROWS and array.size // rows <= MOST_COLUMNS:
        return Entries(shape=shape, value=array)
    length = f"of norm {format_number(norm(array), DIGITS)}"
    kind = {"b": "of true and false", "f": length}.get(array.dtype.kind, "of integers")
    return Word(f"a {format_shape(shape)} array {kind}", shape=shape)


def with_numbers(formula: Expression, *, column: bool = False) -> Expression | None:
    """The formula with each symbol's value; None if one is not known, or too large to write."""
    result = _numbers(formula, column)
    missing = any(
        isinstance(part, Symbol | Partial) or isinstance(part, Word) and part.shape is not None
        for part in parts(result)
    )
    return None if missing else result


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
    return replace(formula, arguments=tuple(_numbers(x, column) for x in formula.arguments))
