"""Functions that watch a module's calls, or the gradients that pass through it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..autograd import Function, GradientError, RemovableHandle, Tensor, mode

if TYPE_CHECKING:
    from .module import Module

Values = tuple[Any, ...]


class Hook:
    """A user's function, and whether it wants to see keyword arguments."""

    def __init__(self, function: Callable[..., Any], with_kwargs: bool) -> None:
        self.function, self.with_kwargs = function, with_kwargs

    def __call__(self, module: Module, args: Values, kwargs: Any, *rest: Any) -> Any:
        return self.function(module, args, *([kwargs] if self.with_kwargs else []), *rest)


class Hooks:
    """All the hooks of one module."""

    def __init__(self) -> None:
        self.at: dict[str, dict[int, Hook]] = {"before": {}, "after": {}, "backward": {}}

    @staticmethod
    def of(module: Module) -> Hooks:
        """The module's hooks. Most modules have none, so this object is made on demand."""
        module._hooks = module._hooks or Hooks()
        return module._hooks

    def add(
        self, when: str, function: Callable[..., Any], with_kwargs: bool = False
    ) -> RemovableHandle:
        """Add a hook, to run after those that are there."""
        return RemovableHandle(self.at[when], Hook(function, with_kwargs))

    def call(self, module: Module, args: Values, kwargs: dict[str, Any]) -> Any:
        """Run `module.forward` among its hooks."""
        for hook in list(self.at["before"].values()):
            if (changed := hook(module, args, kwargs)) is not None:
                args, kwargs = changed if hook.with_kwargs else (_as_tuple(changed), kwargs)

        watch = BackwardWatch(module, self) if self.at["backward"] and mode.recording else None
        if watch:
            args = watch.inputs(args)
        output = module.forward(*args, **kwargs)

        for hook in list(self.at["after"].values()):
            if (changed := hook(module, args, kwargs, output)) is not None:
                output = changed
        return watch.outputs(output) if watch else output


class BackwardWatch:
    """For one call: notes the outputs' gradients, and runs the hooks at the inputs."""

    def __init__(self, module: Module, hooks: Hooks) -> None:
        self.module, self.hooks = module, hooks
        self.grad_output: Values = ()

    def inputs(self, args: Values) -> Values:
        """The arguments, made to report their gradients."""
        self.count, self.reaches_inputs = len(args), any(map(_needs_gradient, args))
        return _tapped(args, self._run_hooks)

    def outputs(self, output: Any) -> Any:
        """The result, made to report its gradients."""
        tapped = _tapped(_as_tuple(output), self._note_outputs)
        if not isinstance(output, tuple):
            return tapped[0]
        return getattr(output, "_make", tuple)(tapped)  # a named tuple stays one

    def _note_outputs(self, gradients: Values) -> Values:
        self.grad_output = gradients
        if not self.reaches_inputs:
            self._run_hooks((None,) * self.count)
        return gradients

    def _run_hooks(self, gradients: Values) -> Values:
        for hook in list(self.hooks.at["backward"].values()):
            if (changed := hook.function(self.module, gradients, self.grad_output)) is not None:
                if not isinstance(changed, tuple | list) or len(changed) != len(gradients):
                    raise GradientError(
                        f"a backward hook must return None, or a tuple of {len(gradients)}: one "
                        "gradient for each input."
                    )
                gradients = tuple(changed)
        return gradients


class Tap(Function):
    """The identity, whose backward shows all its gradients at once to a function."""

    @staticmethod
    def forward(ctx: Any, see: Callable[[Values], Values], *tensors: Tensor) -> Any:
        """Pass the tensors on."""
        ctx.see = see
        return tuple(tensor.clone() for tensor in tensors)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        """Pass on what the function makes of the gradients."""
        return None, *ctx.see(gradients)


def _tapped(values: Values, see: Callable[[Values], Values]) -> Values:
    """The values, with `see` on the way of their gradients. It gets None for those with none."""
    places, count = [i for i, x in enumerate(values) if _needs_gradient(x)], len(values)
    if not places:
        return values

    def see_in_place(gradients: Values) -> Values:
        by_place = dict(zip(places, gradients))
        seen = see(tuple(by_place.get(i) for i in range(count)))
        return tuple(seen[i] for i in places)

    tapped = dict(zip(places, Tap.apply(see_in_place, *(values[i] for i in places))))
    return tuple(tapped.get(i, x) for i, x in enumerate(values))


def _needs_gradient(value: Any) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _as_tuple(value: Any) -> Values:
    return value if isinstance(value, tuple) else (value,)
