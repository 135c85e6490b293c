"""From what the user passes to a graph of ours: tensors, or a function or module and its inputs."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from ..autograd import (
    Array,
    InputError,
    Node,
    Tensor,
    tracing,
)
from ..pytorch import bridge, is_torch, loaded_torch
from .either import OURS, is_module, is_tensor, known_node, tensors_in
from .inputs import as_example, as_input, has_target, usual_loss
from .replay import gradients_of
from .restoring import untouched
from .variables import LIBRARIES


class Graph(NamedTuple):
    """The tensors that a computation ended in, and what else is known of it."""

    results: list[Tensor]
    names: dict[Node, str]  # of the function's inputs
    gradients: dict[Node, Array] | None = None  # None if the nodes hold their own


def run(
    fn: Callable[..., Any], *inputs: Any, constants: bool = False, gradient: Any = None
) -> Graph:
    """Call a function or a module once, and leave it as it was.

    With `constants`, the graph also has the ops that no gradient goes through. If the results are
    PyTorch's, the backward pass from their loss, or from `gradient`, is checked against PyTorch's.
    """
    fn, inputs = as_call(fn, inputs)
    keeping = tracing(replayable=False) if constants else nullcontext()
    with sparing(fn, inputs):
        with keeping, watching(constants):
            results = list(tensors_in(result := fn(*inputs)))
        if not results:
            raise InputError(
                f"the function returned {type(result).__name__}, and no tensor. Have it return the "
                "loss itself, not its .item() or its .backward(). If its inputs are plain numbers, "
                "make them tensors: tensor(2.0, requires_grad=True)."
            )
        ours = [bridge().ours(x) if is_torch(x) else x for x in results]
        gradients = _checked(loss_of(results), gradient)
        return Graph(ours, _input_names(fn, inputs), gradients)


def as_call(fn: Any, inputs: Sequence[Any]) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """A module takes an array as a tensor of its own library. With a target, it gives a loss."""
    if has_target(fn, inputs):

        def objective(x: Any, y: Any) -> Any:
            return usual_loss(fn(x), y)

        objective.__module__ = ""  # like a user's function, it names its inputs
        return objective, as_example(fn, *inputs)
    convert = is_module(fn)
    return fn, tuple(
        as_input(x, fn) if convert and isinstance(x, np.ndarray) else x for x in inputs
    )


@contextmanager
def sparing(*code: Any) -> Iterator[None]:
    """Have each library that is in use record gradients, and afterwards put its state back."""
    with ExitStack() as stack:
        for library in filter(None, (OURS, loaded_torch())):
            stack.enter_context(untouched(code, library))
            stack.enter_context(library.enable_grad())
        yield


def watching(constants: bool) -> AbstractContextManager[list[Any]]:
    """If PyTorch is in use, follow its calls. Under `tracing`, yield its backward passes."""
    return bridge().watch(constants) if loaded_torch() else nullcontext([])


def loss_of(results: Sequence[Any]) -> Any:
    """A model may return its scores and its loss, or its output and its state."""
    return next((x for x in results if x.requires_grad and x.numel() == 1), results[0])


def to_draw(arguments: Sequence[Any]) -> Graph:
    """The graph that `draw`'s arguments stand for."""
    if arguments and callable(arguments[0]):
        results, names, gradients = run(*arguments, constants=True)
        loss = loss_of(results)
        if gradients is None and loss.requires_grad and loss.numel() == 1:
            gradients = gradients_of(loss)
        return Graph(results, names, gradients or {})
    if len(arguments) == 1 and isinstance(arguments[0], list | tuple):
        arguments = arguments[0]
    for x in arguments or [None]:
        if not is_tensor(x):
            raise InputError(
                f"draw takes the tensor that a computation ended in, not {type(x).__name__}. "
                "Write draw(loss) or, for a model, draw(model, x)."
            )
    if not any(map(is_torch, arguments)):
        return Graph(list(arguments), {})
    if not all(map(is_torch, arguments)):
        raise InputError("draw takes chalkgrad's tensors or PyTorch's, but not both at once.")
    results, gradients = [bridge().watched(x) for x in arguments], {}
    for backward_pass in dict.fromkeys(filter(None, map(bridge().last_pass, arguments))):
        gradients |= bridge().follow(backward_pass)
    return Graph(results, {}, gradients)


def to_explain(
    output: Any, inputs: Sequence[Any], gradient: Any, constants: bool = False
) -> tuple[Any, Any, dict[Node, str]]:
    """The tensor that `explain`'s arguments stand for, its upstream gradient, and known names."""
    if inputs and not callable(output):
        if len(inputs) > (gradient is None):
            raise InputError(
                "explain takes a tensor and at most its upstream gradient, or else a function and "
                "its inputs: explain(loss), or explain(fn, x, y)."
            )
        gradient = inputs[0]
    if is_torch(gradient):
        gradient = bridge().to_array(gradient)
    if callable(output):
        results, names, _ = run(output, *inputs, constants=constants, gradient=gradient)
        return loss_of(results), gradient, names
    if not is_torch(output):
        return output, gradient, {}
    ours = bridge().watched(output)
    _checked(output, gradient)
    return ours, gradient, {}


def _checked(output: Any, gradient: Any) -> dict[Node, Array] | None:
    """If the output is PyTorch's and has a backward pass, have our graph follow that."""
    seed = np.ones(output.shape) if gradient is None and output.numel() == 1 else gradient
    if not (is_torch(output) and output.grad_fn) or seed is None or np.shape(seed) != output.shape:
        return None
    return bridge().follow(bridge().pass_from(output, np.asarray(seed)))


def _input_names(fn: Any, inputs: Sequence[Any]) -> dict[Node, str]:
    """The user's own function names its inputs, so that the formulas read as its code does."""
    if not inspect.isfunction(fn) or str(fn.__module__).startswith(LIBRARIES):
        return {}
    pairs = zip(inspect.getfullargspec(fn).args, inputs)
    nodes = {known_node(x): name for name, x in pairs if is_tensor(x) and name.strip("_")}
    return {node: name for node, name in nodes.items() if node and not node.name}
