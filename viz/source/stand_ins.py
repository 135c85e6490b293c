"""NumPy's way to say what ops take from `math`, so that emitted source imports nothing else."""

import ast
import math
from typing import Any

import numpy as np

from ...autograd import Array
from ...autograd.ops import elementary


def erf(a: Array) -> Array:
    """The Gauss error function, which NumPy lacks, by its power series."""
    x = np.clip(a, -6, 6).astype(np.float64)  # beyond 6 it is 1, to 16 digits
    term = total = x
    for n in range(1, 120):
        term = term * 2 * x * x / (2 * n + 1)
        total = total + term
    return (2 / np.sqrt(np.pi) * np.exp(-x * x) * total).astype(a.dtype)


FORWARDS = {elementary.erf: erf}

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
