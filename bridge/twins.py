"""For each of PyTorch's functions, ours that does the same. Most simply have the same name."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from .. import linalg
from ..autograd import Tensor, default_generator, functions, grad, ops
from ..nn import functional
from ..nn.recurrent import GRU, LSTM, RNN
from ..nn.recurrent.packing import PackedSequence, pack_padded_sequence, pad_packed_sequence

Function = Callable[..., Any]


def name_of(func: Function) -> str:
    """The name of a function or, as for `x.T`, of the property that it reads."""
    name = getattr(func, "__name__", "op")
    return getattr(func.__self__, "__name__", name) if name == "__get__" else name  # type: ignore


@cache
def twin_of(func: Function) -> Function | None:
    """Our function that takes the same arguments, once they have been through `plain`."""
    name, module = name_of(func), getattr(func, "__module__", None) or ""
    if name in _OTHERWISE_NAMED:
        twin = _OTHERWISE_NAMED[name]
    elif func.__name__ == "__get__":
        twin = partial(_attribute, name)
    elif "Tensor" in func.__qualname__:
        twin = getattr(Tensor, name, None)
    elif name.startswith("linalg_"):
        twin = getattr(linalg, name.removeprefix("linalg_"), None)
    else:
        homes = (functional, functions) if "nn" in module else (functions, functional)
        name = name.removeprefix("special_")
        twin = next((getattr(home, name) for home in homes if hasattr(home, name)), None)
    return twin and partial(_without_defaults, twin, _defaults(func))


def plain(argument: Any) -> Any:
    """An argument that is not a tensor, as our functions take it."""
    if isinstance(argument, torch.dtype):
        return np.dtype(str(argument).removeprefix("torch.").replace("bfloat16", "float32"))
    if isinstance(argument, torch.Size):
        return tuple(argument)
    return "cpu" if isinstance(argument, torch.device) else argument


def _attribute(name: str, tensor: Tensor) -> Any:
    return getattr(tensor, name)


def _defaults(func: Function) -> dict[str, Any]:
    if not inspect.isfunction(func):
        return {}
    parameters = inspect.signature(func, follow_wrapped=False).parameters
    return {name: p.default for name, p in parameters.items()}


def _without_defaults(
    twin: Function, defaults: dict[str, Any], /, *args: Any, **kwargs: Any
) -> Any:
    """PyTorch's wrappers pass on every keyword that they have, also those that we lack."""

    def matters(name: str, value: Any) -> bool:
        default = defaults.get(name, inspect.Parameter.empty)
        usual = type(value) is type(default) and value == default
        return not (usual or name in ("_stacklevel", "memory_format", "non_blocking"))

    return twin(*args, **{name: x for name, x in kwargs.items() if matters(name, x)})


def _recurrent(kind: Any, *args: Any, **settings: Any) -> tuple[Tensor, ...]:
    """What nn.LSTM and its kin call. One of our layers runs, on the weights that were passed."""
    packed = isinstance(args[3], list | tuple)
    if packed:
        data, batch_sizes, state, weights, bias, layers, dropout, training, both = args
        x, batch_first = PackedSequence(data, batch_sizes), False
    else:
        data, state, weights, bias, layers, dropout, training, both, batch_first = args
        x = data
    before = default_generator.get_state()  # a new layer draws weights, which we throw away
    settings |= {"batch_first": batch_first, "dropout": dropout, "bidirectional": both}
    layer = kind(1, 1, layers, bias=bias, **settings).train(training)
    default_generator.set_state(before)
    layer.input_size, layer.hidden_size = data.shape[-1], weights[1].shape[1]
    for (name, _), weight in zip(layer.named_parameters(recurse=False), weights, strict=True):
        delattr(layer, name)
        setattr(layer, name, weight)
    output, last = layer.forward(x, state)
    return output.data if packed else output, *(last if kind is LSTM else [last])


def _lstm_cell(x: Tensor, state: Any, *weights: Any) -> tuple[Tensor, Tensor]:
    both = ops.recurrent.lstm.lstm_cell(x, *state, *weights)
    return both[0], both[1]


def _instance_norm(
    x: Tensor, weight: Any = None, bias: Any = None, eps: float = 1e-5, **_: Any
) -> Any:
    return functional.group_norm(x, x.shape[1], weight, bias, eps)


def _grad(*args: Any, **kwargs: Any) -> Any:
    return grad(*args, **kwargs | {"retain_graph": True})


def _unpack(data: Tensor, batch_sizes: Tensor, *settings: Any) -> Any:
    return pad_packed_sequence(PackedSequence(data, batch_sizes), *settings)


_OTHERWISE_NAMED: dict[str, Function] = {
    "lstm": partial(_recurrent, LSTM),
    "gru": partial(_recurrent, GRU),
    "rnn_tanh": partial(_recurrent, RNN),
    "rnn_relu": partial(_recurrent, RNN, nonlinearity="relu"),
    "lstm_cell": _lstm_cell,
    "gru_cell": ops.recurrent.gru.gru_cell,
    "rnn_tanh_cell": partial(ops.recurrent.rnn.rnn_cell, nonlinearity="tanh"),
    "rnn_relu_cell": partial(ops.recurrent.rnn.rnn_cell, nonlinearity="relu"),
    "_pack_padded_sequence": pack_padded_sequence,
    "_pad_packed_sequence": _unpack,
    "instance_norm": _instance_norm,
    "__rdiv__": Tensor.__rtruediv__,
    "baddbmm": lambda input, a, b: input + a @ b,
    "log_sigmoid": functional.logsigmoid,
    "grad": _grad,
    "bfloat16": functions.clone,
    "cuda": functions.clone,
}
