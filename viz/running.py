"""From what the user passes to a graph of ours: tensors, or a function or module and its inputs."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from ..autograd import (
    Array,
    InputError,
    Node,
    Recording,
    Tensor,
    dense,
    enable_grad,
    tracing,
    walk,
)
from .either import is_module, is_tensor, node_of, tensors_in
from .evaluating import as_input
from .restoring import OURS, untouched


class Graph(NamedTuple):
    """The tensors that a computation ended in, and what else is known of it."""

    results: list[Tensor]
    names: dict[Node, str]  # of the function's inputs
    gradients: dict[Node, Array] | None = None  # None if the nodes hold their own


def run(fn: Callable[..., Any], *inputs: Any, constants: bool = False) -> Graph:
    """Call a function or a module once, and leave it as it was.

    With `constants`, the graph also has the ops that no gradient goes through.
    """
    if is_module(fn):
        inputs = tuple(as_input(x, fn) if isinstance(x, np.ndarray) else x for x in inputs)
    with untouched([fn, inputs], OURS), enable_grad(), tracing() if constants else nullcontext():
        result = fn(*inputs)
    if not (results := list(tensors_in(result))):
        raise InputError(
            f"the function returned {type(result).__name__}, and no tensor. Have it return the "
            "loss itself, not its .item() or its .backward()."
        )
    return Graph(results, _input_names(fn, inputs))


def to_draw(arguments: Sequence[Any]) -> Graph:
    """The graph that `draw`'s arguments stand for."""
    if arguments and callable(arguments[0]):
        results, names, _ = run(*arguments, constants=True)
        losses = [x for x in results if x.requires_grad and x.numel() == 1]
        return Graph(results, names, _gradients(losses[0]) if len(losses) == 1 else {})
    if len(arguments) == 1 and isinstance(arguments[0], list | tuple):
        arguments = arguments[0]
    for x in arguments or [None]:
        if not is_tensor(x):
            raise InputError(
                f"draw takes the tensor that a computation ended in, not {type(x).__name__}. "
                "Write draw(loss) or, for a model, draw(model, x)."
            )
    return Graph(list(arguments), {})


def to_explain(
    output: Any, inputs: Sequence[Any], gradient: Any
) -> tuple[Any, Any, dict[Node, str]]:
    """The tensor that `explain`'s arguments stand for, its upstream gradient, and known names."""
    names = {}
    if callable(output):
        results, names, _ = run(output, *inputs)
        # A model may return its scores and its loss, or its output and its state.
        output = next((x for x in results if x.requires_grad and x.numel() == 1), results[0])
    elif len(inputs) > (gradient is None):
        raise InputError(
            "explain takes a tensor and at most its upstream gradient, or else a function and its "
            "inputs: explain(loss), or explain(fn, x, y)."
        )
    elif inputs:
        gradient = inputs[0]
    return output, gradient, names


def _gradients(loss: Tensor) -> dict[Node, Array]:
    with Recording(False), np.errstate(all="ignore"):
        steps = walk({loss.node: np.ones_like(loss.array)[()]})
        return {node: dense(gradient) for node, gradient, _ in steps}


def _input_names(fn: Any, inputs: Sequence[Any]) -> dict[Node, str]:
    """The user's own function names its inputs, so that the formulas read as its code does."""
    if not inspect.isfunction(fn) or str(fn.__module__).startswith(("chalkgrad.", "torch.")):
        return {}
    pairs = zip(inspect.getfullargspec(fn).args, inputs)
    nodes = {node_of(x): name for name, x in pairs if is_tensor(x) and name.strip("_")}
    return {node: name for node, name in nodes.items() if not node.name}
