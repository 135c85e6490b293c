"""The true gradient of every value on a tape, in one backward pass.

The engine supplies the rule for each op that it knows. Any other op is measured: by the entries
that it picks if it only moves numbers about, and otherwise by finite differences.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np

from ...autograd import Tensor, enable_grad, functions, grad, tensor
from ..numerics.rounding import norm
from ..subject import Array
from .memory import Gather
from .replay import Values
from .tape import Node, ancestors, in_order

MAX_MEASURED = 20_000  # entries of an input to an op that has no rule


class CannotFollow(Exception):
    """The tape does not hold what is needed. The message says why."""


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return a @ b if a.ndim and b.ndim else a * b


def _tensordot(a: Tensor, b: Tensor, axes: Any = 2) -> Tensor:
    pairs = (range(a.ndim - axes, a.ndim), range(axes)) if isinstance(axes, int) else axes
    left, right = list("abcdefgh"[: a.ndim]), list("ijklmnop"[: b.ndim])
    for i, j in zip(*map(np.atleast_1d, pairs)):
        right[j] = left[i]
    kept = "".join(axis for axis in left + right if (axis in left) != (axis in right))
    return functions.einsum(f"{''.join(left)},{''.join(right)}->{kept}", a, b)


def _reduction(method: str, **fixed: Any) -> Callable[..., Tensor]:
    def reduce(x: Tensor, axis: Any = None, keepdims: bool = False) -> Tensor:
        axes = tuple(range(x.ndim)) if axis is None else axis
        return getattr(x, method)(dim=axes, keepdim=keepdims, **fixed)

    return reduce


# NumPy's names, and the same function of Tensors.
RULES: dict[str, Callable[..., Any]] = {
    **{
        name: getattr(operator, name)
        for name in ["add", "sub", "mul", "truediv", "pow", "neg", "matmul", "abs"]
    },
    **{
        name: getattr(functions, name)
        for name in ["exp", "log", "log1p", "sqrt", "tanh", "sin", "cos"]
    },
    **{name: getattr(functions, name) for name in ["maximum", "minimum", "where", "einsum"]},
    **{name: _reduction(name) for name in ("sum", "mean", "amax", "amin")},
    **{name: _reduction(name, correction=0) for name in ("var", "std")},
    "max": _reduction("amax"),
    "min": _reduction("amin"),
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "absolute": operator.abs,
    "square": lambda x: x * x,
    "expit": functions.sigmoid,
    "clip": functions.clamp,
    "dot": _dot,
    "outer": lambda a, b: a.reshape(-1, 1) * b.reshape(1, -1),
    "tensordot": _tensordot,
    "norm": lambda x, axis=None, keepdims=False: RULES["sum"](x * x, axis, keepdims).sqrt(),
}
ELEMENTWISE = {
    "add",
    "sub",
    "mul",
    "truediv",
    "pow",
    "neg",
    "abs",
    "where",
    "clip",
    "float",
    "astype",
}


def is_elementwise(node: Node) -> bool:
    """Whether each entry of the result comes from the same entry of each input."""
    if isinstance(node.function, np.ufunc):
        return node.function.signature is None
    if node.name in ("max", "min"):
        return all(part.size == 1 for part in node.inputs)
    return node.name in ELEMENTWISE or isinstance(node.function, np.vectorize)


class Slopes:
    """The gradients of a loss whose own gradients at some nodes are the `seeds`."""

    def __init__(
        self,
        values: Values,
        seeds: Mapping[Node, Any],
        live: Collection[Node],
        skipped: Mapping[Node, Node] | None = None,
    ) -> None:
        self.total: dict[Node, Array] = {}
        # For each node, what each of its uses adds to its gradient.
        self.shares: dict[Node, dict[Node | None, Array]] = defaultdict(dict)
        for node, seed in seeds.items():
            self.shares[node][None] = np.broadcast_to(seed, np.shape(values[node]))
        for node in reversed(in_order(ancestors(seeds, live))):
            if shares := list(self.shares[node].values()):
                self.total[node] = upstream = np.asarray(sum(shares[1:], shares[0]))
                if skipped and node in skipped:
                    self.shares[skipped[node]][node] = upstream
                elif wanted := list(dict.fromkeys(part for part in node.inputs if part in live)):
                    for part, share in zip(wanted, _pull_back(node, wanted, values, upstream)):
                        self.shares[part][node] = share


def _pull_back(node: Node, wanted: list[Node], values: Values, upstream: Array) -> list[Array]:
    if isinstance(node.function, Gather):
        gather, flat = node.function, upstream.ravel()
        parts = dict(zip(node.inputs, zip(gather.places, gather.positions)))
        return [_add_up(parts[n][1], flat[parts[n][0]], n.shape) for n in wanted]
    if node.name in RULES and (found := _by_the_engine(node, wanted, values, upstream)):
        return found
    if not is_elementwise(node) and (found := _by_picking(node, wanted, values, upstream)):
        return found
    return [_by_differences(node, part, values, upstream) for part in wanted]


def _by_the_engine(node: Node, wanted: list[Node], values: Values, upstream: Array) -> list[Array]:
    rule = RULES[node.name]
    tensors = {n: tensor(values.array(n), requires_grad=True) for n in wanted}

    def operand(part: Node) -> Any:
        if part in tensors:
            return tensors[part]
        is_mask = node.name == "where" and part is node.arguments[0]
        return tensor(np.asarray(values[part], bool if is_mask else np.float64))

    def call(*given: Any, **named: Any) -> Any:
        if node.name in ("maximum", "minimum", "dot"):
            given = tuple(
                x if isinstance(x, Tensor) else tensor(np.asarray(x, float)) for x in given
            )
        return rule(*given, **named)

    twin = Node(0, None, call, node.arguments, node.keywords, None)
    try:
        with enable_grad():
            result = twin.compute(operand)
            # A function of that name may mean something else, as Python's own `sum` does.
            got, expected = result.detach().numpy(), values.array(node)
            if (
                got.shape != expected.shape
                or norm(got.flat[:64] - expected.flat[:64])
                > 1e-9 * norm(expected.flat[:64]) + 1e-12
            ):
                return []
            found = grad(result, list(tensors.values()), tensor(upstream))
    except Exception:  # an argument that the engine does not take
        return []
    return [np.asarray(gradient.numpy()) for gradient in found]


def _by_picking(node: Node, wanted: list[Node], values: Values, upstream: Array) -> list[Array]:
    """Number the entries of the inputs, and see where the numbers land."""
    starts = np.cumsum([1, *(part.size for part in wanted)])
    numbered = {
        n: np.arange(a, b, dtype=float).reshape(n.shape)
        for n, a, b in zip(wanted, starts, starts[1:])
    }

    def operand(part: Node) -> Any:
        return (
            numbered[part]
            if part in numbered
            else 0 * values[part]
            if part.is_float
            else values[part]
        )

    try:
        picked = np.asarray(node.compute(operand), float).ravel()
        moved = np.concatenate([[0], *(values.array(n) for n in wanted)], axis=None)[
            picked.astype(np.intp)
        ]
    except Exception:
        return []
    real = values.array(node).ravel()
    if (
        not picked.any()
        or (picked % 1).any()
        or (picked < 0).any()  # a number of the call's own, as in `np.insert(x, 0, -1)`
        or not np.array_equal(moved[picked > 0], real[picked > 0])
    ):
        return []
    if node.name in ("max", "min", "amax", "amin", "sort", "median"):  # the values decide
        return []
    total = _add_up(picked.astype(np.intp), upstream.ravel(), (starts[-1],))
    return [total[a:b].reshape(n.shape) for n, a, b in zip(wanted, starts, starts[1:])]


def _add_up(positions: Array, amounts: Array, shape: tuple[int, ...]) -> Array:
    return np.bincount(positions, amounts, int(np.prod(shape))).reshape(shape)


def _by_differences(node: Node, part: Node, values: Values, upstream: Array) -> Array:
    x = values.array(part)

    def change(step: Array) -> Array:
        ends = [
            node.compute(lambda n, moved=moved: moved[()] if n is part else values[n])
            for moved in (np.asarray(x + step), np.asarray(x - step))
        ]
        return upstream * np.subtract(*ends) / 2

    steps = 1e-6 * np.maximum(np.abs(x), 1e-3)
    if is_elementwise(node) and x.shape == upstream.shape:
        return np.asarray(change(steps) / steps)
    if x.size > MAX_MEASURED:
        place = f" at {node.site.place}" if node.site else ""
        raise CannotFollow(
            f"The check has no rule for `{node.name}`{place}, and its input is too large to "
            "measure. Try a smaller network or batch."
        )
    return np.reshape([np.sum(change(step)) / step.sum() for step in _one_by_one(steps)], x.shape)


def _one_by_one(steps: Array) -> Iterator[Array]:
    for k in range(steps.size):
        step = np.zeros(steps.shape)
        step.flat[k] = steps.flat[k]
        yield step
