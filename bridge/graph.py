"""Our Tensor for any PyTorch tensor, also for one that no watched call has made."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ..autograd import Array, Node, Outline, Recording, Tensor, mode, tracing, wrap
from .opaque import Observed, opaque_step, stretch_behind
from .places import put_at
from .shadows import Edge, birthplace, edge_of, file, filed_under, find, listen, value_of

_STEP = "chalkgrad step"


@contextmanager
def building(place: Node | None, recording: bool = True) -> Iterator[list[Node]]:
    """Make nodes that keep all their values, and that belong to the user's line at `place`."""
    with tracing(replayable=False) as trace, Recording(recording), np.errstate(all="ignore"):
        yield trace.nodes
    put_at(place or Node(), *trace.nodes)
    if mode.trace:
        mode.trace.nodes += trace.nodes


def ours(tensor: torch.Tensor) -> Tensor:
    """A Tensor with the value that `tensor` has now, and with its history."""
    return (find(tensor) or file(tensor, _unwatched(tensor))).now(tensor)


def _unwatched(tensor: torch.Tensor) -> Node:
    grad_fn: Any = tensor.grad_fn
    place, base = birthplace(tensor), tensor._base
    if grad_fn is None:
        node = Node()
        node.requires_grad = tensor.requires_grad
        put_at(place or node, node)
        return node
    if base is not None and grad_fn.name().startswith("AsStrided"):  # its base has been written
        whole = ours(base)
        with building(place):
            return whole[_index_in_base(tensor)].node
    # An autograd.Function, TorchScript, or a part of the graph that was built before watching.
    name = grad_fn.name().rpartition("::")[2].partition("Backward")[0] or "hook"
    if len(stretch_behind([grad_fn])[0]) > 1 and not hasattr(grad_fn, "_forward_cls"):
        name = "unwatched"
    shapes = [tuple(output.shape) for output in grad_fn._input_metadata]
    with building(place):
        if len(shapes) == 1:
            return _step(name, {}, [grad_fn], value_of(tensor)).node
        if _STEP not in grad_fn.metadata:  # we meet its outputs one at a time
            blank = np.zeros(sum(map(math.prod, shapes)), value_of(tensor).dtype)
            grad_fn.metadata[_STEP] = packed = _step(name, {}, [grad_fn], blank)
            packed.node.values = (*packed.node.values[:-1], Outline(blank))
        part = _part(grad_fn.metadata[_STEP], shapes, tensor.output_nr).node
    first = part.parents[0] if part.parents[0] is not grad_fn.metadata[_STEP].node else part
    first.values = (Outline(first.values[0]), value_of(tensor).reshape(first.values[-1].shape))
    if first is not part:
        part.values = (first.values[-1], value_of(tensor))
    return part


def without_formula(
    name: str, inputs: dict[Edge, Tensor], results: Sequence[torch.Tensor]
) -> list[Tensor]:
    """Our Tensors for the results of a call that we have no op for."""
    values, grad_fns = [value_of(x) for x in results], [x.grad_fn for x in results if x.grad_fn]
    if len(values) == 1:
        return [_step(name, inputs, grad_fns, values[0])]
    # A node has one output, so several travel as one vector.
    packed = _step(name, inputs, grad_fns, np.concatenate([np.ravel(x) for x in values]))
    return [_part(packed, [x.shape for x in values], number) for number in range(len(values))]


def _step(name: str, inputs: dict[Edge, Tensor], grad_fns: list[Any], value: Array) -> Tensor:
    stretch, ends = stretch_behind(grad_fns)
    inputs = inputs | {edge: _at_edge(edge) for edge in ends if edge not in inputs}
    observed = Observed()
    observed.listen(stretch, {edge: position for position, edge in enumerate(inputs)})
    return opaque_step(name, list(inputs.values()), value, observed if stretch else None)


def _at_edge(edge: Edge) -> Tensor:
    grad_fn, number = edge
    if hasattr(grad_fn, "variable"):
        tensor = ours(grad_fn.variable)
        gradient_edge(grad_fn.variable)
        return tensor
    node = filed_under(grad_fn)[number].node
    return wrap(node.values[-1], node)


def gradient_edge(tensor: torch.Tensor) -> Edge:
    """Where a tensor's gradient goes. A leaf's edge is listened to from now on."""
    if tensor.grad_fn:
        return edge_of(tensor)
    edge = torch.autograd.graph.get_gradient_edge(tensor).node, 0
    if shadow := find(tensor):
        listen(edge, shadow)
    return edge


def _part(packed: Tensor, shapes: Sequence[tuple[int, ...]], number: int) -> Tensor:
    start = sum(map(math.prod, shapes[:number]))
    return packed[start : start + math.prod(shapes[number])].reshape(shapes[number])


def base_after_write(view: torch.Tensor, written: Tensor, before: Tensor) -> Tensor:
    """Our Tensor for the base of `view`, which was `before` until the view became `written`."""
    base: Any = view._base
    if view.numel() == base.numel() and view.is_contiguous() and base.is_contiguous():
        return written.reshape(tuple(base.shape))
    after = wrap(before.array, before.node)
    after[_index_in_base(view)] = written
    return after


def _index_in_base(view: torch.Tensor) -> tuple[np.ndarray, ...]:
    """For each entry of a view, its index in the base."""
    base: Any = view._base
    numbers = torch.empty_strided(base.shape, base.stride(), dtype=torch.long)
    numbers.copy_(torch.arange(base.numel()).view(base.shape))
    offset = view.storage_offset() - base.storage_offset()
    return np.unravel_index(
        numbers.as_strided(view.shape, view.stride(), offset).numpy(), base.shape
    )
