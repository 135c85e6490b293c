"""NumPy's way to say what ops take from elsewhere, so that emitted source imports nothing else."""

import ast
import math
from typing import Any

import numpy as np

from ...autograd import Array
from ...autograd.ops import elementary, reductions


def erf(a: Array) -> Array:
    """The Gauss error function, which NumPy lacks, by its power series."""
    x = np.clip(a, -6, 6).astype(np.float64)  # beyond 6 it is 1, to 16 digits
    term = total = x
    for n in range(1, 120):
        term = term * 2 * x * x / (2 * n + 1)
        total = total + term
    return (2 / np.sqrt(np.pi) * np.exp(-x * x) * total).astype(a.dtype)


# The ops take care over very long sums in float32. A person would leave that to NumPy.
def sum_(a: Array, *, axis: Any = None, keepdims: bool = False) -> Array:
    """The sum of the entries."""
    return a.sum(axis=axis, keepdims=keepdims)


def mean(a: Array, *, axis: Any = None, keepdims: bool = False) -> Array:
    """The average of the entries."""
    return a.mean(axis=axis, keepdims=keepdims)


def var(a: Array, *, axis: Any = None, ddof: float = 0, keepdims: bool = False) -> Array:
    """The variance."""
    return a.var(axis=axis, ddof=ddof, keepdims=keepdims)


def std(a: Array, *, axis: Any = None, ddof: float = 0, keepdims: bool = False) -> Array:
    """The standard deviation."""
    return a.std(axis=axis, ddof=ddof, keepdims=keepdims)


def cumsum(a: Array, *, axis: int) -> Array:
    """The running sum along an axis."""
    return np.cumsum(a, axis)


FORWARDS = {
    elementary.erf: erf,
    reductions.sum_: sum_,
    reductions.mean: mean,
    reductions.var: var,
    reductions.std: std,
    reductions.cumsum: cumsum,
}

# Each result stays a Python number, which cannot widen an array of float32.
_RESULTS = {"prod": "int", "sqrt": "float", "log": "float", "exp": "float"}


class WithoutMath(ast.NodeTransformer):
    """Turns `math.pi` into `np.pi`, and `math.sqrt(2)` into `float(np.sqrt(2))`."""

    def __init__(self, scope: dict[str, Any]) -> None:
        self.applies = scope.get("math") is math and scope.get("np", np) is np

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        match node:
            case ast.Attribute(ast.Name("math"), "pi" | "e" | "inf") if self.applies:
                return ast.Attribute(ast.Name("np", ast.Load()), node.attr)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Attribute(ast.Name("math"), name), [_], []) if self.applies:
                if name in _RESULTS:
                    node.func = ast.Attribute(ast.Name("np", ast.Load()), name)
                    return ast.Call(ast.Name(_RESULTS[name], ast.Load()), [node], [])
        return node
