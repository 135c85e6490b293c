"""Starting a backward pass: `backward` stores gradients in `.grad`, and `grad` returns them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graph import Node
from ..handle import Handle
from ..inplace.views import lend, own_handle
from ..inplace.writes import rebind
from ..scalars import sweep_scalars
from ..support.arrays import ARRAY_TYPES, SMALL, Array
from ..support.errors import GradientError, ShapeError
from ..support.modes import Recording, mode
from ..support.provenance import named
from ..walk import walk
from .hooks import RETAIN

if TYPE_CHECKING:
    from .tensor import Tensor

_ADDING = Lock()  # threads that go back to one leaf take turns to add to its gradient


def backward(
    tensors: Tensor | Sequence[Tensor],
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensor | Iterable[Tensor] | None = None,
) -> None:
    """Add the gradient of `tensors` to the `.grad` of each leaf, or of `inputs` only."""
    outputs = _listed(tensors)
    seeds = _seeds(outputs, grad_tensors, create_graph)
    targets = None if inputs is None else set(_nodes_of(_listed(inputs)))
    wrap = outputs[0]._wrap if create_graph else None
    release = _releases(retain_graph, create_graph)
    short_cut = None if create_graph or targets else sweep_scalars
    with Recording(create_graph):
        steps = walk(seeds, release=release, wrap=wrap, targets=targets, short_cut=short_cut)
        for node, gradient in steps:
            if targets is not None:
                if node in targets:
                    with _ADDING:
                        _accumulate(node, gradient)
            elif node.op is None:  # a leaf
                if node.requires_grad:  # it may have been frozen since the forward pass
                    with _ADDING:
                        _accumulate(node, gradient)
            elif node.hooks and RETAIN in node.hooks:  # after retain_grad()
                _accumulate(node, gradient)
            elif node.values[-1].size <= SMALL:  # a small intermediate keeps its gradient unasked
                _accumulate(node, lend(gradient) if create_graph else gradient)


def grad(
    outputs: Tensor | Sequence[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    *,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """The gradient of `outputs` with respect to each of `inputs`. No `.grad` changes.

    With `create_graph=True` the results have a history, and can be differentiated in turn.

    >>> x = cg.tensor(2.0, requires_grad=True)
    >>> (slope,) = cg.autograd.grad(x**3, x, create_graph=True)
    >>> cg.autograd.grad(slope, x)
    (tensor(12.),)
    """
    if not only_inputs:
        raise GradientError("only_inputs=False is not supported. Call backward() instead.")
    roots, wanted = _listed(outputs), _listed(inputs)
    seeds, nodes = _seeds(roots, grad_outputs, create_graph), _nodes_of(wanted)
    wrap, targets = roots[0]._wrap, set(nodes)
    release = _releases(retain_graph, create_graph)
    with Recording(create_graph):
        steps = walk(seeds, release=release, wrap=wrap if create_graph else None, targets=targets)
        found = {node: gradient for node, gradient in steps if node in targets}

    results = []
    for position, (x, node) in enumerate(zip(wanted, nodes)):
        gradient = found.get(node)
        if gradient is None and materialize_grads:
            results.append(wrap(np.zeros(x.shape, x.dtype)).requires_grad_(create_graph))
        elif gradient is None and not allow_unused:
            raise GradientError(
                f"the outputs do not depend on {named(x, f'input {position}')}. Pass the very "
                "tensor that they were computed from, or allow_unused=True to get None for it."
            )
        else:
            results.append(None if gradient is None else own_handle(gradient, wrap))
    return tuple(results)


def _seeds(outputs: list[Tensor], gradients: Any, create_graph: bool) -> dict[Node, Array]:
    """The gradient that each output starts with: the one given, or dL/dL = 1."""
    gradients = [None] * len(outputs) if gradients is None else _listed(gradients)
    if len(gradients) != len(outputs):
        raise GradientError(f"got {len(gradients)} gradients for {len(outputs)} outputs.")
    seeds: dict[Node, Array] = {}
    for output, given in zip(outputs, gradients):
        seed, node = _seed(output, given, create_graph), output.node
        seeds[node] = seeds[node] + seed if node in seeds else seed
    if mode.trace:
        mode.trace.roots.append(seeds)
    return seeds


def _seed(output: Tensor, given: Any, create_graph: bool) -> Array:
    if not output.requires_grad:
        raise GradientError(
            f"{named(output, 'this tensor').name} does not depend on any tensor that requires a "
            "gradient. Create the inputs with requires_grad=True, and check that nothing on the "
            "way is under no_grad() or goes through .detach(), .item() or argmax(). If it is "
            "itself a gradient, compute it with create_graph=True."
        )
    if given is None:
        value = output._array
        if value.size != 1:
            x = named(output, "y")
            raise GradientError(
                f"backward() needs a scalar, but got {x}. Reduce it, as in "
                f"{x.name}.sum().backward(), or pass an upstream gradient of the same shape."
            )
        one = np.ones_like(value) if value.ndim else value.dtype.type(1)
        return output._wrap(one) if create_graph else one
    if not isinstance(given, Handle):
        given = output._wrap(np.array(given, output.dtype))
    if given.shape != output.shape:
        raise ShapeError(
            f"the upstream gradient {named(given, 'given')} must have the shape of "
            f"{named(output, 'the output')}."
        )
    given = given.to(output.dtype)  # pyright: ignore[reportAttributeAccessIssue]
    return given if create_graph else lend(given)


def _accumulate(node: Node, gradient: Array) -> None:
    """Add to a node's `grad`, which is an array until someone asks for it as a Tensor."""
    total = node.grad
    if not isinstance(gradient, ARRAY_TYPES):  # a Tensor
        node.grad = own_handle(gradient, gradient._wrap) if total is None else gradient + total
    elif total is None:
        is_small_view = gradient.base is not None and gradient.size <= SMALL
        node.grad = gradient.copy() if is_small_view else gradient  # or it would pin its large base
    elif isinstance(total, Handle):
        rebind(total, total.array + gradient)
    else:
        node.grad = total + gradient


def _releases(retain_graph: bool | None, create_graph: bool) -> bool:
    return not (create_graph if retain_graph is None else retain_graph) and not mode.trace


def _nodes_of(inputs: list[Tensor]) -> list[Node]:
    if not inputs:
        raise GradientError("inputs is empty. Was it a generator that had been used up?")
    for position, x in enumerate(inputs):
        if not (isinstance(x, Handle) and x.requires_grad):
            raise GradientError(
                f"{named(x, f'input {position}').name} does not require a gradient. Call "
                ".requires_grad_() on it before you compute the outputs."
            )
    return [x.node for x in inputs]


def _listed(tensors: Any) -> list[Any]:
    return [tensors] if isinstance(tensors, (Handle, np.ndarray)) else list(tensors)
