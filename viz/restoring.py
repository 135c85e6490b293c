"""Putting back what a run of the user's code has changed.

Our library and PyTorch have the same names, so one piece of code serves both.
"""

import copy
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from ..reaching import reachable
from .either import library_of, modules_of


@contextmanager
def untouched(code: Any, library: Any) -> Iterator[None]:
    """Afterwards, all of `library`'s state within the reach of `code` is as it was: weights,
    buffers, gradients, modes, optimizers and random generators."""

    def within_reach(kind: Any) -> list[Any]:
        return list(reachable({"": code}, kind).values())

    with ExitStack() as afterwards:
        afterwards.callback(random.setstate, random.getstate())
        afterwards.callback(np.random.set_state, np.random.get_state())
        for generator in {library.default_generator, *within_reach(library.Generator)}:
            afterwards.callback(generator.set_state, generator.get_state())
        for optimizer in within_reach(library.optim.Optimizer):
            afterwards.callback(optimizer.load_state_dict, copy.deepcopy(optimizer.state_dict()))
        for schedule in within_reach(library.optim.lr_scheduler.LRScheduler):
            afterwards.callback(vars(schedule).update, dict(vars(schedule)))
        found = within_reach(library.Tensor)
        for module in {m for top in within_reach(library.nn.Module) for m in top.modules()}:
            # The search gives up in a very large model, so ask each module as well.
            found += [*module.parameters(recurse=False), *module.buffers(recurse=False)]
            afterwards.callback(_reassign, module, "training", module.training)
            # A forward may replace a tensor, as in `self.mean = 0.9 * self.mean + ...`.
            for name, value in [*vars(module).items(), *module.named_buffers(recurse=False)]:
                if isinstance(value, library.Tensor):
                    afterwards.callback(_reassign, module, name, value)
        tensors = {id(x): x for x in found if _has_numbers(x)}.values()
        for device in {x.device for x in tensors if x.device.type != "cpu"}:
            gpu = library.get_device_module(device)
            afterwards.callback(gpu.set_rng_state, gpu.get_rng_state(device), device)
        for tensor in tensors:
            afterwards.callback(_refill, tensor, tensor.detach().clone())
            if tensor.is_leaf and tensor.requires_grad:
                afterwards.callback(_reassign, tensor, "grad", tensor.grad)
                if tensor.grad is not None and _has_numbers(tensor.grad):
                    afterwards.callback(_refill, tensor.grad, tensor.grad.detach().clone())
        yield


@contextmanager
def evaluating(model: Any) -> Iterator[None]:
    """No gradients, no dropout and no running statistics. Each module gets its own mode back.

    `model` is a module or a function, ours or PyTorch's.
    """
    library = library_of(model)
    with untouched(model, library), library.no_grad():
        for module in modules_of(model).values():
            module.eval()
        yield


def has_weights(tensor: Any) -> bool:
    """A lazy layer has none yet. It keeps those that its first run gives it."""
    return not type(tensor).__name__.startswith("Uninitialized")


def _has_numbers(tensor: Any) -> bool:
    unusual = (getattr(tensor, kind, False) for kind in ("is_meta", "is_sparse", "is_nested"))
    return has_weights(tensor) and not any(unusual)


def _reassign(holder: Any, name: str, value: Any) -> None:
    if getattr(holder, name, None) is not value:
        setattr(holder, name, value)


def _refill(tensor: Any, before: Any) -> None:
    if tensor.shape == before.shape and not tensor.detach().equal(before):
        tensor.data.copy_(before)
