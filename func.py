"""Running a module on other weights than its own, as meta-learning does."""

from collections.abc import Mapping, Sequence
from typing import Any

from .autograd import InputError, Tensor
from .import_paths import stands_for_pytorch
from .nn.module import Module


def functional_call(
    module: Module,
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = (),
    kwargs: dict[str, Any] | None = None,
) -> Any:
    """`module(*args, **kwargs)`, with the named tensors in place of its parameters and buffers.

    Gradients flow to those tensors. Tied weights stay tied, and the module is left as it was.

    >>> weights = {"weight": cg.ones(1, 2), "bias": cg.zeros(1)}
    >>> cg.func.functional_call(nn.Linear(2, 1), weights, cg.tensor([3.0, 4.0]))
    tensor([7.])
    """
    dicts = parameter_and_buffer_dicts
    groups = [dicts] if isinstance(dicts, Mapping) else dicts
    given = {name: tensor for group in groups for name, tensor in group.items()}
    places = [  # for each tensor: its dotted name, its table, its key there, and itself
        (f"{path}.{name}" if path else name, table, name, own)
        for path, part in module.named_modules(remove_duplicate=False)
        for table in (part._parameters, part._buffers)
        for name, own in table.items()
        if own is not None
    ]
    if unknown := given.keys() - {path for path, *_ in places}:
        raise InputError(f"{type(module).__name__} has no parameters or buffers {sorted(unknown)}.")
    stand_ins = {own: given[path] for path, _, _, own in places if path in given}
    if any(given[path] is not stand_ins[own] for path, _, _, own in places if path in given):
        raise InputError("tied weights were given different tensors. Name only one of them.")
    try:
        for _, table, name, own in places:
            table[name] = stand_ins.get(own, own)
        return module(*(args if isinstance(args, tuple) else (args,)), **(kwargs or {}))
    finally:
        for _, table, name, own in places:
            table[name] = own


stands_for_pytorch(__name__)
