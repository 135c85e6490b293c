"""Whole Jacobians and Hessians, and their products with a vector, all built on `grad`.

Each takes a function and its inputs (a tensor or a tuple of them), and mirrors that structure.
"""

from collections.abc import Callable, Sequence
from typing import Any

from .api.backward import grad
from .api.creation import eye, ones_like, zeros, zeros_like
from .api.functions.cat_split import stack
from .engine import Tensor
from .support.errors import GradientError, ShapeError
from .support.modes import enable_grad

Func = Callable[..., Any]


@enable_grad()
def vjp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The output, and v times the Jacobian: one backward pass, with v as the upstream gradient."""
    xs = _starts(inputs, create_graph)
    output = func(*xs)
    ys = _tuple(output)
    products = _pull_back(ys, xs, _vectors(v, ys), create_graph, strict)
    return _like(output, ys, create_graph), _like(inputs, products, create_graph)


@enable_grad()
def jvp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The output, and the Jacobian times v: how the output moves when the inputs move along v."""
    xs = _starts(inputs, create_graph)
    output = func(*xs)
    ys = _tuple(output)
    # u @ J is linear in u, so going back through it with v gives J @ v, whatever u is.
    us = [zeros_like(y, requires_grad=True) for y in ys]
    pulled = _pull_back(ys, xs, us, True, strict)
    products = _pull_back(pulled, us, _vectors(v, xs), create_graph, strict)
    return _like(output, ys, create_graph), _like(output, products, create_graph)


@enable_grad()
def jacobian(
    func: Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
) -> Any:
    """Every derivative of every output, in the shape `(*output.shape, *input.shape)`.

    It takes one backward pass for each entry of the output. `vectorize` changes nothing.

    >>> cg.autograd.functional.jacobian(lambda x: x**2, cg.tensor([1.0, 3.0]))
    tensor([[2., 0.],
            [0., 6.]])
    """
    xs = _starts(inputs, create_graph)
    output = func(*xs)
    blocks = []
    for y in _tuple(output):
        units = (unit.view(y.shape) for unit in eye(y.numel(), dtype=y.dtype))
        rows = [_pull_back([y], xs, [unit], create_graph, strict) for unit in units]
        per_input = [
            stack([row[i] for row in rows]) if rows else zeros(0, dtype=x.dtype)
            for i, x in enumerate(xs)
        ]
        shaped = [block.view(y.shape + x.shape) for block, x in zip(per_input, xs)]
        blocks.append(_like(inputs, shaped, create_graph))
    return tuple(blocks) if isinstance(output, tuple | list) else blocks[0]


def hessian(
    func: Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
) -> Any:
    """Every second derivative of a scalar function: the Jacobian of its gradient."""
    return jacobian(_gradient_of(func, inputs, strict, []), inputs, create_graph, strict)


def vhp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """A scalar function's value, and v times its Hessian, which is never built."""
    values: list[Tensor] = []
    _, products = vjp(_gradient_of(func, inputs, strict, values), inputs, v, create_graph, strict)
    return values[0] if create_graph else values[0].detach(), products


def hvp(
    func: Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """A scalar function's value, and its Hessian times v. A Hessian is symmetric: this is `vhp`."""
    return vhp(func, inputs, v, create_graph, strict)


def _gradient_of(func: Func, inputs: Any, strict: bool, values: list[Tensor]) -> Func:
    """The function that gives the gradient of `func`. It leaves the value of `func` in `values`."""

    def gradient(*xs: Tensor) -> Any:
        y = func(*xs)
        if not isinstance(y, Tensor) or y.numel() != 1:
            raise ShapeError("a Hessian is of a function with one number as its output. Sum it.")
        values.append(y)
        return _like(inputs, _pull_back([y], xs, [ones_like(y)], True, strict), True)

    return gradient


def _pull_back(
    ys: Sequence[Tensor], xs: Sequence[Tensor], vs: Sequence[Tensor], record: bool, strict: bool
) -> Sequence[Tensor]:
    """`grad`, with zeros wherever an output does not depend on an input."""
    live = [(y, v) for y, v in zip(ys, vs) if y.requires_grad]
    if strict and len(live) < len(ys):
        raise GradientError("an output does not depend on the inputs. strict=False gives zeros.")
    if not live:
        return [zeros_like(x) for x in xs]
    ys, vs = zip(*live)
    return grad(ys, xs, vs, retain_graph=True, create_graph=record, materialize_grads=not strict)


def _starts(inputs: Any, create_graph: bool) -> list[Tensor]:
    """Fresh tensors to differentiate by. They keep their history only if that is asked for."""
    return [
        x.clone() if create_graph and x.requires_grad else x.detach().requires_grad_()
        for x in _tuple(inputs)
    ]


def _vectors(v: Any, like: Sequence[Tensor]) -> Sequence[Tensor]:
    if v is None and len(like) == 1 and like[0].numel() == 1:
        return [ones_like(like[0])]
    if v is None or [x.shape for x in _tuple(v)] != [x.shape for x in like]:
        raise ShapeError(f"v must have the shape {', '.join(str(x.shape) for x in like)}.")
    return _tuple(v)


def _tuple(value: Any) -> tuple[Tensor, ...]:
    tensors = tuple(value) if isinstance(value, tuple | list) else (value,)
    if not all(isinstance(x, Tensor) for x in tensors):
        raise GradientError("inputs and outputs must be tensors, or tuples of tensors.")
    return tensors


def _like(model: Any, tensors: Sequence[Tensor], keep_history: bool) -> Any:
    """The tensors as a tuple, or the only one, as `model` is."""
    tensors = tuple(x if keep_history else x.detach() for x in tensors)
    return tensors if isinstance(model, tuple | list) else tensors[0]
