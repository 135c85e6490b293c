"""Bringing an op's inputs to one dtype, by PyTorch's rules."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from .dtypes import as_array, bool_, get_default_dtype, int64
from .errors import DTypeError
from .surface import Surface

PLAIN = {bool, int, float, type(None)}  # inputs that reach an op as they are
KINDS = {"b": 0, "u": 1, "i": 1, "f": 2}  # booleans, integers, floats


def is_mixed(op: Any, types: Sequence[Any]) -> bool:
    """Whether inputs of these dtypes (for Tensors) and types (for others) may need converting."""
    if any(isinstance(kind, type) and kind not in PLAIN for kind in types):
        return True
    dtypes = {x for i, x in enumerate(types) if isinstance(x, np.dtype) and i not in op.uncast}
    is_one_float = len(dtypes) == 1 and next(iter(dtypes)).kind == "f"
    return bool(op.promote and dtypes and not is_one_float)


def promote(op: Any, inputs: Sequence[Any], wrap: Callable[..., Any]) -> list[Any] | None:
    """The inputs as Tensors and plain numbers, cast as the op asks; None if they are so already.

    A cast is a recorded op.
    """
    if not all(isinstance(x, Surface) or type(x) in PLAIN for x in inputs):
        return [as_operand(x, wrap) for x in inputs]
    chosen = {i: x for i, x in enumerate(inputs) if i not in op.uncast and x is not None}
    dtype = common_dtype(list(chosen.values()))
    if op.promote == "float" and dtype.kind != "f":
        dtype = get_default_dtype()
    odd = [i for i, x in chosen.items() if isinstance(x, Surface) and x.dtype != dtype]
    return [x._cast(dtype) if i in odd else x for i, x in enumerate(inputs)] if odd else None


def is_operand(value: Any) -> bool:
    """Whether an op can take this as an input."""
    return isinstance(value, Surface | int | float | np.generic | np.ndarray | list | tuple | range)


def as_operand(value: Any, wrap: Callable[..., Any]) -> Any:
    """A Tensor or a plain number. An array or a list is copied, and `wrap` makes it a Tensor."""
    if isinstance(value, Surface) or type(value) in PLAIN:
        return value
    if isinstance(value, np.floating):  # `item` would leave a long double as it is
        return float(value)
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if not is_operand(value) or isinstance(value, np.generic):
        raise DTypeError(f"expected a tensor or a number, but got a {type(value).__name__}.")
    return wrap(as_array(value))


def common_dtype(operands: Sequence[Any]) -> np.dtype:
    """Floats beat integers, which beat booleans. Within the winning kind, tensors with dimensions
    decide the width; failing those, 0-d tensors; failing those, plain numbers."""
    ranked = []
    for x in operands:
        if isinstance(x, Surface):
            dtype, weight = x.dtype, 2 if x.ndim else 1
        else:
            dtype, weight = {bool: bool_, int: int64}.get(type(x)) or get_default_dtype(), 0
        ranked.append(((KINDS[dtype.kind], weight), dtype))
    best = max(rank for rank, _ in ranked)
    return reduce(np.promote_types, [dtype for rank, dtype in ranked if rank == best])
