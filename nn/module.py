"""The Module: a function that owns its parameters, and may be built of other modules."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Self

from ..autograd import (
    DTypeError,
    InputError,
    RemovableHandle,
    Scope,
    Tensor,
    dtypes,
    functions,
    is_ours,
    mode,
    wrap,
)
from . import unlisted
from .hooks import Hooks
from .members import Kind
from .parameter import Parameter
from .state_dict import Saving


class Module(Saving):
    """The base of all layers and models. Assign the parts in `__init__`, and write `forward`.

    >>> class Line(nn.Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.slope = nn.Parameter(cg.tensor(2.0))
    ...     def forward(self, x):
    ...         return self.slope * x
    >>> [name for name, _ in Line().named_parameters()]
    ['slope']
    """

    training = True
    _hooks: Hooks | None = None
    # For unlisted.py, which catches layers in plain lists.
    _listed = _tended = False  # whether `parameters()` has come by; whether gradients were tended
    _overlooked: tuple[Parameter, ...] | None = None  # what it has missed here; None if not known

    _is_ours = False  # whether the class is one of chalkgrad's layers

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls._is_ours = is_ours(cls)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """What the module computes. Call the module itself, not this method."""
        raise NotImplementedError(
            f"{type(self).__name__} has no forward method. Check its spelling and indentation."
        )

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Run `forward`. The nodes that it makes remember this call, so drawings can group them."""
        if not (mode.recording or mode.trace or self._hooks):  # it will make no nodes
            return self.forward(*args, **kwargs)
        caller = mode.scope
        if caller and self._overlooked != ():
            unlisted.check_call(self, caller)
        mode.scope = Scope(caller, self, self._is_ours and not self._hooks)
        try:
            if self._hooks:
                return self._hooks.call(self, args, kwargs)
            return self.forward(*args, **kwargs)
        finally:
            mode.scope = caller

    # The tree of modules. What is shared, such as a tied weight, is listed once.

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """The modules directly inside this one, with their names."""
        return _distinct(self._own("module"))

    def named_modules(
        self, *, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all inside it, with dotted names such as `features.0`."""
        seen, stack = set(), [(prefix, self)]
        while stack:
            path, module = stack.pop()
            if id(module) not in seen:
                if remove_duplicate:
                    seen.add(id(module))
                yield path, module
                stack += reversed(module._own("module", path))

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """The parameters, with dotted names such as `features.0.weight`."""
        found = self._gather("parameter", prefix, recurse, remove_duplicate)
        if recurse and not (found and self._listed and self._tended):
            unlisted.note_listing(self, found)
        return iter(found)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """The buffers, with dotted names."""
        return iter(self._gather("buffer", prefix, recurse, remove_duplicate))

    def children(self) -> Iterator[Module]:
        """The modules directly inside this one."""
        return (child for _, child in self.named_children())

    def modules(self) -> Iterator[Module]:
        """This module and all inside it."""
        return (module for _, module in self.named_modules())

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """The tensors to train: hand them to an optimizer."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """The tensors that belong to the model but are not trained."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def get_submodule(self, target: str) -> Module:
        """The module with a dotted name."""
        return self._find("module", target) if target else self

    def get_parameter(self, target: str) -> Parameter:
        """The parameter with a dotted name."""
        return self._find("parameter", target)

    def get_buffer(self, target: str) -> Tensor:
        """The buffer with a dotted name."""
        return self._find("buffer", target)

    def _own(self, kind: Kind, path: str = "") -> list[tuple[str, Any]]:
        dotted = f"{path}." if path else ""
        return [(dotted + name, x) for name, x in self._tables[kind].items() if x is not None]

    def _gather(
        self, kind: Kind, prefix: str = "", recurse: bool = True, distinct: bool = True
    ) -> list[tuple[str, Any]]:
        tree = self.named_modules(prefix=prefix, remove_duplicate=distinct)
        modules = tree if recurse else [(prefix, self)]
        found = [member for path, module in modules for member in module._own(kind, path)]
        return list(_distinct(found)) if distinct else found

    def _find(self, kind: Kind, target: str) -> Any:
        path, _, name = target.rpartition(".")
        table = self.get_submodule(path)._tables[kind]
        if name not in table:
            raise AttributeError(f"there is no {kind} {target!r}. Choose from {list(table)}.")
        return table[name]

    # Changing the whole tree

    def apply(self, fn: Callable[[Module], Any]) -> Self:
        """Call `fn` on every module, children first. Programs set initial weights this way."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Switch to training, in which dropout drops and batch norm uses the batch's statistics."""
        if not isinstance(mode, bool):
            raise InputError("train() only switches the mode: it takes True or False, not data.")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Switch to evaluation. Gradients are still recorded: `no_grad()` stops that."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze every parameter."""
        for _, parameter in self._gather("parameter"):
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients of earlier backward passes."""
        unlisted.note_training(self)
        for parameter in self.parameters():
            if set_to_none:
                parameter.node.grad = None
            elif parameter.grad is not None:
                parameter.grad.detach_().zero_()

    def to(self, *where: Any, non_blocking: bool = False, **named: Any) -> Self:
        """Convert the float parameters and buffers to a dtype. The only device is the CPU."""
        dtype = functions.conversion.target_dtype(*where, **named)
        if dtype is None:
            return self
        if dtype.kind != "f":
            raise DTypeError(f"a module can only be converted to a float dtype, not to {dtype}.")
        for _, tensor in self._gather("parameter") + self._gather("buffer"):
            if tensor.dtype.kind == "f" and tensor.dtype != dtype:
                # The tensor stays the same object, so an optimizer that holds it keeps working.
                tensor.data = wrap(tensor.array.astype(dtype))
                if tensor.grad is not None:
                    tensor.grad = wrap(tensor.grad.array.astype(dtype))
        return self

    type = to

    def float(self) -> Self:
        """Convert to float32."""
        return self.to(dtypes.float32)

    def double(self) -> Self:
        """Convert to float64, as a gradient check needs."""
        return self.to(dtypes.float64)

    def cpu(self) -> Self:
        """The module itself, which is on the CPU already."""
        return self

    def cuda(self, device: Any = None) -> Self:
        """Raise an error that says what to do instead: there is no GPU."""
        return self.to("cuda")

    # Hooks. Each method returns a handle, whose `remove()` takes the hook out again.

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args)` before `forward`. What it returns replaces the arguments."""
        return Hooks.of(self).add("before", hook, with_kwargs)

    def register_forward_hook(
        self, hook: Callable[..., Any], *, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Call `hook(module, args, output)` after `forward`. Its result replaces the output."""
        return Hooks.of(self).add("after", hook, with_kwargs)

    def register_full_backward_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        """Call `hook(module, grad_input, grad_output)` as a backward pass leaves the module.

        What it returns replaces `grad_input`.
        """
        return Hooks.of(self).add("backward", hook)

    # Printing

    def extra_repr(self) -> str:
        """The settings that `print(module)` shows between the parentheses."""
        return ""

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._tables["module"].items()]

    def __repr__(self) -> str:
        settings, children = self.extra_repr().splitlines(), self._child_lines()
        if not children and len(settings) <= 1:
            return f"{type(self).__name__}({''.join(settings)})"
        body = "\n".join(settings + children).replace("\n", "\n  ")
        return f"{type(self).__name__}(\n  {body}\n)"


def _distinct(members: list[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Each object once, under its first name."""
    first: dict[int, tuple[str, Any]] = {}
    for member in members:
        first.setdefault(id(member[1]), member)
    return iter(first.values())
