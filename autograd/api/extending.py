"""`autograd.op`: the engine's way to declare an op, with checks for code that is not ours."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..engine import Op
from ..inplace.views import ViewOp
from ..support.arrays import ARRAY_TYPES, Array
from ..support.errors import InputError


def op(
    formula: str | None = None, *, view: bool = False, **traits: Any
) -> Callable[[Callable[..., Array]], Op]:
    """Declare an op. Positional parameters are its inputs; keyword-only ones are its options.

    Args:
        formula: how to write the op, as a Python expression with each input and option in braces.
        view: whether the result shares its input's data.
        traits: `numpy`, the NumPy function that stands for the op; `promote`, whether the inputs
            are cast to the `"same"` dtype, to the same `"float"` dtype, or left alone (None);
            `keep_dtype`, inputs such as masks and labels that are never cast; `differentiable`;
            `fused`, if the forward is made of other ops and can be opened into them.

    >>> @cg.autograd.op("{a} ** 3")
    ... def cube(a):
    ...     return a**3
    >>> @cube.gradient("a")
    ... def _(upstream, a):
    ...     return upstream * 3 * a**2
    >>> x = cg.tensor(2.0, requires_grad=True)
    >>> cube(x).backward()
    >>> x.grad
    tensor(12.)
    """
    if callable(formula):
        raise InputError("@op takes the op's formula: write @op() or, say, @op('{a} ** 3').")
    return lambda forward: (ViewOp if view else _CheckedOp)(forward, formula, **traits)


class _CheckedOp(Op):
    """An op whose forward may return a Python number, or a piece of its input."""

    def __init__(self, forward: Callable[..., Array], *args: Any, **traits: Any) -> None:
        super().__init__(forward, *args, **traits)
        self.kernel(forward)

    def kernel(self, function: Any) -> Any:
        def compute(*values: Array, **options: Any) -> Any:
            result = function(*values, **options)
            out, cache = result if type(result) is tuple else (result, None)
            if not isinstance(cache, dict | None):
                raise InputError(
                    f"{self.name} must return one array, or one array and a dict of "
                    "intermediates. Its gradients come from its declared rules."
                )
            arrays = [x for x in values if isinstance(x, ARRAY_TYPES)]
            if not isinstance(out, ARRAY_TYPES):
                out = np.asarray(out, arrays[0].dtype) if arrays else out
            elif any(np.may_share_memory(out, x) for x in arrays):
                out = out.copy()  # or a later write to the input would change it
            return out, cache

        self.compute = compute
        return function
