"""PyTorch computes, and each of its calls leaves a node of ours behind."""

import inspect
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from ..autograd import Scope, mode
from .calls import Call, tensors_in
from .graph import ours
from .passes import Pass
from .places import user_place
from .shadows import file, find
from .tensors import is_plain
from .twins import name_of, twin_of

_QUESTIONS = {"size", "dim", "numel", "item", "stride", "tolist", "__len__", "__repr__", "__set__"}
_COMPUTED = {"T", "mT", "H", "mH"}  # the properties that are ops
_WRITTEN_IN_PYTHON = "torch.nn.functional", "torch.functional"


@contextmanager
def watch(constants: bool = False) -> Iterator[list[Pass]]:
    """Shadow this thread's calls of PyTorch. Under `tracing`, yield its backward passes.

    With `constants`, also shadow the calls that no gradient goes through.
    """
    watcher, thread, outside = Watcher(constants), threading.get_ident(), mode.scope

    def enter(module: torch.nn.Module, _: Any) -> None:
        if threading.get_ident() == thread:  # PyTorch's hooks on all modules serve every thread
            mode.scope = Scope(mode.scope, module)

    def leave(module: torch.nn.Module, _: Any, output: Any) -> None:
        if mode.scope and mode.scope.module() is module and threading.get_ident() == thread:
            mode.scope = mode.scope.parent

    for outer in torch.overrides._get_current_function_mode_stack():
        if isinstance(outer, Watcher):  # one watcher is enough: it serves this block as well
            before = outer.constants, outer.passes
            outer.constants, outer.passes = constants or outer.constants, watcher.passes
            try:
                yield watcher.passes
            finally:
                outer.constants, outer.passes = before
            return
    try:
        with (
            register_module_forward_pre_hook(enter),
            register_module_forward_hook(leave, always_call=True),
            watcher,
        ):
            yield watcher.passes
    finally:
        mode.scope = outside
    _catch_up([x for made in watcher.made_by_functions if (x := made()) is not None])


class Watcher(torch.overrides.TorchFunctionMode):
    """PyTorch hands every call to this. It never sees `Function.apply`, only what that calls."""

    def __init__(self, constants: bool) -> None:
        super().__init__()
        self.constants, self.passes = constants, []
        self.made_by_functions: list[weakref.ref[torch.Tensor]] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, name_of(func)
        if name in _QUESTIONS or func.__name__ == "__get__" and name not in _COMPUTED:
            return func(*args, **kwargs)
        inputs = tensors_in((args, kwargs))
        if not all(map(is_plain, inputs)):
            return func(*args, **kwargs)
        _catch_up(inputs)
        if name in ("backward", "register_hook"):
            return self._about_gradients(name, inputs[0], lambda: func(*args, **kwargs))

        place, in_function = user_place()
        flowing = torch.is_grad_enabled() and any(x.requires_grad for x in inputs)
        is_op = inputs and not (name.endswith("_like") or name.startswith("new_"))
        if name == "grad":
            is_op = kwargs.get("create_graph")
        if not is_op or not (flowing or self.constants and not in_function):
            result = func(*args, **kwargs)
        elif not twin_of(func) and _can_be_opened(func):  # such as multi-head attention
            with self:
                return torch.overrides.redispatch_function(func, types, args, kwargs)
        else:
            result = Call(func, args, kwargs, inputs, place).run(self.constants)
        for x in filter(is_plain, tensors_in(result)):
            if not x.grad_fn and not find(x):  # a new leaf: its line will give it a name
                place = user_place()[0]
                place.requires_grad = x.requires_grad
                file(x, place)
            if in_function:
                self.made_by_functions.append(weakref.ref(x))
        return result

    def _about_gradients(self, name: str, tensor: torch.Tensor, call: Callable[[], Any]) -> Any:
        result, shadow = call(), find(tensor)
        if shadow and name == "register_hook":
            shadow.hooked = True
        elif shadow and shadow.last_pass and mode.trace:
            self.passes.append(shadow.last_pass)
        return result


def _catch_up(tensors: Sequence[torch.Tensor]) -> None:
    """Give nodes to results that no watched call made, while they are as they were made."""
    for x in tensors:
        if is_plain(x) and x.grad_fn and not find(x):
            ours(x)


def _can_be_opened(func: Any) -> bool:
    in_python = inspect.isfunction(func) and func.__module__ in _WRITTEN_IN_PYTHON
    return in_python and hasattr(torch.overrides, "redispatch_function")
