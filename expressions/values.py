"""The values after an expression: `w=2 x=-1/2 v=[1,2] W=[[1,2],[3,4]]`, or `W=[1 2; 3 4]`."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..autograd import InputError
from .notation import NAME, plain
from .parser import LONGEST_SIDE, Expression

LONGEST = 1_000_000  # characters in all
_FORMS = "Write a number (w=0.5), a vector (x=[1,2]) or a matrix (W=[[1,2],[3,4]])."


def read_values(words: Sequence[str], blanks: bool = False) -> dict[str, np.ndarray]:
    """Each name's value. If `blanks` are allowed, an entry `?` is read as NaN."""
    text = " ".join(words)  # the shell may have cut `x = [1, 2]` into four words
    if len(text) > LONGEST:
        raise InputError(f"the values take over {LONGEST:,} characters. Use Python for these.")
    before, *pairs = re.split(rf"(?<!\w)({NAME})\s*=", plain(text))
    if before.strip():
        raise InputError(
            f"expected name=value, but got {before.strip()[:40]!r}. Put the whole expression in "
            'quotes, and the values after it: "w*x + b" w=2 x=-1 b=0.5'
        )
    values = {}
    for name, value in zip(pairs[::2], pairs[1::2]):
        if name in values:
            raise InputError(f"{name} is given two values. Keep one.")
        try:
            values[name] = _array(value.strip(" \t,;"), blanks)
        except InputError as error:
            raise InputError(f"cannot read {name}={value.strip()[:40]}: {error}") from None
    return values


def read_names(text: str) -> list[str]:
    """The names in a list such as `w,b` or `w b`."""
    return plain(text).replace(",", " ").split()


def _array(text: str, blanks: bool) -> np.ndarray:
    if "[" not in text:
        if "," in text:
            raise InputError(f"a decimal takes a point, and a vector square brackets. {_FORMS}")
        return np.array(_number(text, blanks))
    if not (text.startswith("[") and text.endswith("]")):
        raise InputError(_FORMS)
    inside = text[1:-1].strip()
    if inside.startswith("[") and inside.endswith("]"):
        rows = re.split(r"\]\s*[,;]?\s*\[", inside[1:-1])
    else:
        rows = inside.split(";")
    tight, loose = re.search(r"\d,\d", text), any(re.search(r",\s|;", row) for row in rows)
    if tight and (loose and len(rows) == 1 or ";" in text and "[" not in inside):
        raise InputError(f"are these decimal commas? Decimals take a point. {_FORMS}")
    cells = [_cells(row.strip().removesuffix(",")) for row in rows]
    if len({len(row) for row in cells}) > 1:
        raise InputError("its rows differ in length.")
    if max(len(cells), len(cells[0])) > LONGEST_SIDE:
        raise InputError(f"a vector or a matrix may have at most {LONGEST_SIDE} entries a side.")
    matrix = np.array([[_number(cell, blanks) for cell in row] for row in cells])
    return matrix if len(rows) > 1 or "[" in inside else matrix[0]


def _cells(row: str) -> list[str]:
    cells = [cell.strip() for cell in row.split(",")] if "," in row else row.split()
    if not cells or any(re.search(r"[][]|\d\s+-?\d", cell) for cell in cells):
        raise InputError(f"separate all entries by commas; decimals take a point. {_FORMS}")
    return cells


def _number(text: str, blanks: bool) -> Any:
    if text == "?" and blanks:
        return np.nan
    if re.fullmatch(r"[-+]?[0-9]{1,30}(\.[0-9]*)?", text):
        return float(text)
    if not text or ";" in text or re.search(r"\d\s+-\d", text):
        raise InputError(_FORMS)
    formula = Expression(text)  # such as 1/3, 1e-4 or pi/2
    if formula.variables or not isinstance(number := formula.evaluate({}), float):
        raise InputError(f"{text[:40]} is not a number. {_FORMS}")
    return number
