"""Starting a backward pass: `backward` stores gradients in `.grad`, and `grad` returns them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from .. import engine
from ..engine import Node, Tensor, walk, wrap
from ..graph import towards
from ..inplace.patches import dense
from ..inplace.views import lend, twin
from ..support.arrays import Array
from ..support.errors import GradientError, ShapeError
from ..support.memory import accumulate, release
from ..support.modes import Recording, mode
from ..support.provenance import named
from ..support.threads import one_blas_thread

_NOTHING = nullcontext()


def backward(
    tensors: Tensor | Sequence[Tensor],
    grad_tensors: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensor | Iterable[Tensor] | None = None,
) -> None:
    """Add the gradient of `tensors` to the `.grad` of each leaf, or of `inputs` only."""
    seeds = _seeds(_listed(tensors), grad_tensors, create_graph)
    retain_graph = _retains(retain_graph, create_graph)
    with Recording(create_graph), _threads():
        if inputs is None:
            engine.backward(seeds, retain_graph)
        else:
            for node, gradient in gradients_at(_nodes_of(_listed(inputs)), seeds, retain_graph):
                accumulate(node, gradient, asked=True)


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
    with Recording(create_graph), _threads():
        found = dict(gradients_at(nodes, seeds, _retains(retain_graph, create_graph)))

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
            results.append(None if gradient is None else twin(gradient))
    return tuple(results)


def gradients_at(
    nodes: Iterable[Node], seeds: dict[Node, Array], retain_graph: bool
) -> Iterator[tuple[Node, Array]]:
    """Walk only as far as these nodes, and yield the gradient of each that is reached."""
    targets = set(nodes)
    for node, gradient, shares in walk(seeds, towards(targets, list(seeds))):
        if node in targets:
            yield node, dense(gradient)
        if shares and not retain_graph:
            release(node)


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
        value = output.array
        if value.size != 1:
            x = named(output, "y")
            raise GradientError(
                f"backward() needs a scalar, but got {x}. Reduce it, as in "
                f"{x.name}.sum().backward(), or pass an upstream gradient of the same shape."
            )
        one = np.ones_like(value) if value.ndim else value.dtype.type(1)
        return wrap(one) if create_graph else one
    if not isinstance(given, Tensor):
        given = wrap(np.array(given, output.dtype))
    if given.shape != output.shape:
        raise ShapeError(
            f"the upstream gradient {named(given, 'given')} must have the shape of "
            f"{named(output, 'the output')}."
        )
    given = given.to(output.dtype)
    return twin(given) if create_graph else lend(given)


def _threads() -> Any:
    """Rules multiply with a plain `@`. If any product has been large, BLAS is held for them too."""
    return one_blas_thread if one_blas_thread.threads > 1 else _NOTHING


def _retains(retain_graph: bool | None, create_graph: bool) -> bool:
    return bool((create_graph if retain_graph is None else retain_graph) or mode.trace)


def _nodes_of(inputs: list[Tensor]) -> list[Node]:
    if not inputs:
        raise GradientError("inputs is empty. Was it a generator that had been used up?")
    for position, x in enumerate(inputs):
        if not (isinstance(x, Tensor) and x.requires_grad):
            raise GradientError(
                f"{named(x, f'input {position}').name} does not require a gradient. Call "
                ".requires_grad_() on it before you compute the outputs."
            )
    return [x.node for x in inputs]


def _listed(tensors: Any) -> list[Any]:
    return [tensors] if isinstance(tensors, (Tensor, np.ndarray)) else list(tensors)
