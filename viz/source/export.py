"""`to_numpy`: record a function and its backward pass, check that nothing is frozen, and write."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .recording import record
from .writing import write


class Source(str):
    """The text of a Python module. `arguments` holds the arrays that it was recorded with."""

    arguments: dict[str, np.ndarray]

    def _repr_markdown_(self) -> str:
        return "\n".join(f"    {line}" for line in self.splitlines())


def to_numpy(fn: Callable[..., Any], /, **inputs: Any) -> Source:
    """Run `fn(**inputs)`, and write its forward and backward pass as a module of plain NumPy.

    The module defines `gradients(...)`, which returns `{argument name: gradient}` and is right for
    any arguments of the same shapes. These are the inputs, then the other tensors that `fn` uses,
    such as a model's parameters, and then `dout` if the result is not one number.

    Args:
        fn: takes the inputs by keyword, and returns one tensor.
        inputs: tensors, arrays or numbers. There is a gradient for each tensor that requires one,
            and for each array or number of floats.

    Raises:
        InputError: if the source would be right at this point only, as when `fn` branches on a
            value. The message names the line and a mend.

    >>> source = cg.viz.to_numpy(lambda w, x: (w * x).tanh(), w=2.0, x=0.0)
    >>> module = {}
    >>> exec(source, module)
    >>> float(module["gradients"](w=0.0, x=3.0)["w"])
    3.0
    """
    text, arguments = write(record(fn, inputs))
    source = Source(text)
    source.arguments = arguments
    return source
