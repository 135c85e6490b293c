"""Bringing an op's inputs to one dtype, by PyTorch's rules. A first reading can skip it."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ..declaration import Op
from ..handle import Handle
from ..ops.shapes import cast
from .dtypes import as_array, bool_, get_default_dtype, int64
from .errors import DTypeError

PLAIN = {bool, int, float, type(None)}  # inputs that reach an op as they are
KINDS = {"b": 0, "u": 1, "i": 1, "f": 2}  # booleans, integers, floats


def promoted(first: Handle, op: Op, inputs: Sequence[Any]) -> list[Any] | None:
    """The inputs as Tensors and plain numbers, cast as the op asks; None if they are so already.

    Casts are recorded ops.
    """
    dtypes, to_cast = set(), []
    for i, x in enumerate(inputs):
        if isinstance(x, Handle):
            if i not in op.uncast:
                dtypes.add(x._array.dtype)
        elif type(x) not in PLAIN:
            return [as_operand(x, first) for x in inputs]
        if i not in op.uncast and x is not None:
            to_cast.append(x)
    if op.promote is None or not dtypes or len(dtypes) == 1 and next(iter(dtypes)).kind == "f":
        return None
    dtype = common_dtype(to_cast)
    if op.promote == "float" and dtype.kind != "f":
        dtype = get_default_dtype()
    if dtypes == {dtype}:
        return None
    return [
        cast(x, dtype=dtype)
        if isinstance(x, Handle) and x.dtype != dtype and i not in op.uncast
        else x
        for i, x in enumerate(inputs)
    ]


def is_operand(value: Any) -> bool:
    """Whether an op can take this as an input."""
    return isinstance(value, Handle | int | float | np.generic | np.ndarray | list | tuple | range)


def as_operand(value: Any, like: Handle) -> Any:
    """A Tensor or a plain number. An array or a list is copied into a constant Tensor."""
    if isinstance(value, Handle) or type(value) in PLAIN:
        return value
    if isinstance(value, np.floating):  # `item` would leave a long double as it is
        return float(value)
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if not is_operand(value) or isinstance(value, np.generic):
        raise DTypeError(f"expected a tensor or a number, but got a {type(value).__name__}.")
    return like._wrap(as_array(value))


def common_dtype(operands: Sequence[Any]) -> np.dtype:
    """Floats beat integers, which beat booleans. Within the winning kind, tensors with dimensions
    decide the width; failing those, 0-d tensors; failing those, plain numbers."""
    ranked = []
    for x in operands:
        if isinstance(x, Handle):
            dtype, weight = x.dtype, 2 if x.ndim else 1
        else:
            dtype, weight = {bool: bool_, int: int64}.get(type(x)) or get_default_dtype(), 0
        ranked.append(((KINDS[dtype.kind], weight), dtype))
    best = max(rank for rank, _ in ranked)
    return reduce(np.promote_types, [dtype for rank, dtype in ranked if rank == best])
