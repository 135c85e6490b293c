"""One call of PyTorch's becomes a node of ours.

The node comes from our function of the same name, if that gives PyTorch's value. It then has
formulas, like any other. Otherwise it is a step with numbers only: see opaque.py.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map

from ..autograd import Node, Tensor, wrap
from ..nn.functional.dropout import chooser
from .graph import base_after_write, building, gradient_edge, ours, without_formula
from .shadows import file, find, value_of, version
from .tensors import is_plain
from .twins import name_of, plain, twin_of


class Call:
    """One call of PyTorch's, with its inputs as they were before it."""

    def __init__(self, func: Any, args: Any, kwargs: Any, inputs: list[Any], place: Node) -> None:
        self.func, self.args, self.kwargs, self.place = func, args, kwargs, place
        self.inputs, self.before = inputs, {id(x): ours(x) for x in inputs}
        self.device, self.random_state = inputs[0].device, _random_state(inputs[0].device)

    def run(self, constants: bool) -> Any:
        """Make the call, and file a node for each new result."""
        first, recording = self.inputs[0], torch.is_grad_enabled()
        # Holding a leaf's edge keeps it alive until the graph does.
        edges = {
            gradient_edge(x) if recording and x.requires_grad else (None, -id(x)): self.before[
                id(x)
            ]
            for x in self.inputs
        }
        base, writes = first._base, version(first)
        base_before = ours(base) if base is not None and self._may_write() else None
        result = self.func(*self.args, **self.kwargs)

        outputs = tensors_in(first if name_of(self.func) == "__setitem__" else result)
        new: dict[int, Any] = {
            number: x
            for number, x in enumerate(outputs)
            if is_plain(x) and x.is_floating_point() and not find(x)
            if x.grad_fn or constants and not x.requires_grad
        }
        if not new:
            return result
        wrote_view = base_before is not None and version(first) != writes and first.grad_fn
        with building(self.place, recording) as nodes:
            twins = self._twins(new)
            if twins is None:
                nodes.clear()
                drew = not _random_state(self.device).equal(self.random_state)
                if drew and not any(x.grad_fn for x in new.values()):  # noise is an input
                    return result
                new = {0: base} if wrote_view else new
                twins = without_formula(name_of(self.func).strip("_"), edges, list(new.values()))
            elif wrote_view and base_before is not None:
                file(first._base, base_after_write(first, twins[0], base_before).node)
            for x, twin in zip(new.values(), twins):
                file(x, twin.node)
                _file_unseen_base(x, twin)
        return result

    def _may_write(self) -> bool:
        name = name_of(self.func)
        in_place = name.endswith("_") and not name.endswith("__") or name.startswith("__i")
        return in_place or name == "__setitem__" or bool(self.kwargs.get("inplace"))

    def _twins(self, new: dict[int, torch.Tensor]) -> list[Tensor] | None:
        """The new results as our own function computes them, or None if it cannot."""
        twin, start = twin_of(self.func), Node().order

        def convert(x: Any) -> Any:
            if isinstance(x, torch.Tensor):  # a Tensor of its own, since the twin may write it
                return wrap(self.before[id(x)].array, self.before[id(x)].node)
            return plain(x)

        # Whatever goes wrong in our function, the user's program must go on.
        with suppress(Exception), self._with_pytorchs_dropout():
            args, kwargs = tree_map(convert, (self.args, self.kwargs))
            result = twin(*args, **kwargs)  # type: ignore
            result = args[0] if name_of(self.func) == "__setitem__" else result
            made = [x for x in tree_leaves(_untyped(result)) if isinstance(x, Tensor)]
            twins = [made[number] for number in new]
            # Where PyTorch makes a new tensor, ours may hand back its input.
            twins = [x if x.node.op and x.node.order < start else x.clone() for x in twins]
            if all(map(_take_value, twins, new.values())):
                return twins
        return None

    @contextmanager
    def _with_pytorchs_dropout(self) -> Iterator[None]:
        """Have our dropout draw again what PyTorch's has just drawn."""
        after = _random_state(self.device)

        def kept(like: np.ndarray, p: float) -> np.ndarray:
            ones = torch.from_numpy(np.ones_like(like)).to(self.device, self.inputs[0].dtype)
            return (torch.dropout(ones, p, True) != 0).numpy(force=True)

        _set_random_state(self.device, self.random_state)
        token = chooser.set(kept)
        try:
            yield
        finally:
            chooser.reset(token)
            _set_random_state(self.device, after)


def _file_unseen_base(view: torch.Tensor, twin: Tensor) -> None:
    """A layer may return a view of a tensor that nobody has seen. A later write will need that."""
    base = view._base
    if base is not None and base.grad_fn and not find(base) and view.numel() == base.numel():
        file(base, base_after_write(view, twin, wrap(value_of(base))).node)


def _take_value(twin: Tensor, tensor: torch.Tensor) -> bool:
    """Give the twin's node PyTorch's own numbers, if they are its own but for rounding."""
    value = value_of(tensor)
    if (twin.shape, twin.dtype, twin.requires_grad) != (
        value.shape,
        value.dtype,
        tensor.requires_grad,
    ):
        return False
    rounding = torch.finfo(tensor.dtype).eps
    scale = max(map(_largest, (value, *twin.node.values[:-1])))
    tolerance = max(1e-4, 4 * rounding) * _largest(value) + 8 * rounding * scale
    if not np.allclose(twin.array, value, rtol=0, atol=tolerance, equal_nan=True):
        return False
    twin.node.values = (*twin.node.values[:-1], value)
    return True


def _largest(value: Any) -> float:
    if not isinstance(value, np.ndarray | np.floating) or value.dtype.kind != "f":
        return 0.0
    return float(np.abs(value).max(initial=0, where=np.isfinite(value)))


def _untyped(result: Any) -> Any:
    return list(result) if isinstance(result, tuple) else result


def tensors_in(tree: Any) -> list[torch.Tensor]:
    """The tensors among a call's arguments, or among its results."""
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor)]


def _random_state(device: torch.device) -> torch.Tensor:
    on_cpu = device.type == "cpu"
    return (
        torch.get_rng_state() if on_cpu else torch.get_device_module(device).get_rng_state(device)
    )


def _set_random_state(device: torch.device, state: torch.Tensor) -> None:
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        torch.get_device_module(device).set_rng_state(state, device)
