"""What all optimizers share: groups of parameters, the loop over them, and the saved state.

An optimizer itself is one method, `update`, which takes a weight and its gradient as NumPy arrays
and returns the new weight.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from ..autograd import Array, InputError, Tensor, enable_grad, lend, rebind, wrap
from . import groups, saving
from .groups import Group
from .pile_up import PileUpWatch

Params: TypeAlias = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[Group]
State: TypeAlias = dict[str, Array]  # what an optimizer remembers about one parameter


class Optimizer:
    """The base of all optimizers. A new one defines `update` or, as in PyTorch, `step`.

    Args:
        params: the tensors to train, or dicts that each hold some under "params", beside the
            settings that differ for them.
        defaults: the settings, such as "lr", of each group that does not name its own.

    >>> class SignDescent(cg.optim.Optimizer):
    ...     def update(self, weight, gradient, state, group):
    ...         return weight - group["lr"] * np.sign(gradient)
    >>> w = cg.tensor(1.0, requires_grad=True)
    >>> (3 * w).backward()
    >>> SignDescent([w], {"lr": 0.25}).step()
    >>> w.item()
    0.75
    """

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        self.defaults = defaults
        self.param_groups: list[Group] = []
        self._state: saving.States = defaultdict(dict)
        self._shown = False  # until someone asks for `state`, it holds plain arrays
        self._watch = PileUpWatch()
        for group in groups.as_groups(params):
            self.add_param_group(group)

    @property
    def state(self) -> saving.States:
        """For each parameter, a dict of the tensors that the optimizer remembers about it."""
        if not self._shown:
            self._shown = True
            for kept in self._state.values():
                kept.update(_as_tensors(kept))
        return self._state

    @state.setter
    def state(self, state: saving.States) -> None:
        self._state, self._shown = state, True

    def update(self, weight: Array, gradient: Array, state: State, group: Group) -> Array:
        """One parameter's next value. Store new arrays in `state`; never write those given."""
        raise NotImplementedError(f"{type(self).__name__} must define update() or step().")

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update each parameter that has a gradient. `closure` runs first, and returns the loss."""
        loss = None if closure is None else enable_grad(closure)()
        last = None
        for group in self.param_groups:
            for parameter in group["params"]:
                gradient = parameter.node.grad
                if gradient is not None:
                    self._move(parameter, gradient, group)
                    last = parameter
        if last is not None:
            self._watch.after_step(last)
        return loss

    def _move(self, parameter: Tensor, gradient: Array, group: Group) -> None:
        """Hand `update` plain arrays, and give the parameter its new value."""
        if isinstance(gradient, Tensor):
            gradient = lend(gradient)
        if not gradient.flags.c_contiguous:  # arithmetic on mixed memory orders is slow
            gradient = np.ascontiguousarray(gradient)
        if group.get("maximize"):
            gradient = -gradient
        weight, kept = parameter.array, self._state.get(parameter) or {}
        state = {name: _as_array(x) for name, x in kept.items()} if self._shown else {**kept}
        moved = self.update(weight, gradient, state, group)
        rebind(parameter, moved if moved.dtype == weight.dtype else moved.astype(weight.dtype))
        if state and self._shown:
            _refresh(self._state[parameter], state)
        elif state:
            self._state[parameter] = state

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Forget the gradients, since each backward pass adds to what is there."""
        self._watch.after_zero_grad()
        for group in self.param_groups:
            for parameter in group["params"]:
                if set_to_none:
                    parameter.node.grad = None
                elif parameter.grad is not None:
                    parameter.grad.detach_().zero_()

    def add_param_group(self, param_group: Group) -> None:
        """Train more tensors, such as a layer that has just been unfrozen."""
        group = groups.complete(param_group, self.defaults, self.param_groups)
        if type(self).step is Optimizer.step:  # another `step` may give the names other meanings
            groups.check_settings(group)
        self.param_groups.append(group)

    def state_dict(self) -> dict[str, Any]:
        """The settings and the state, with each parameter known by its number.

        As in PyTorch, later steps change the state in it. To keep it, use `copy.deepcopy`.
        """
        return saving.pack(self.param_groups, self.state)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from a `state_dict()`, ours or PyTorch's, that was taken of the same model."""
        if not {"state", "param_groups"} <= state_dict.keys():
            raise InputError(
                f"an optimizer's state dict has the keys 'state' and 'param_groups', but this one "
                f"has {list(state_dict)[:4]}. Pass what optimizer.state_dict() returned."
            )
        self.param_groups, state = saving.unpack(state_dict, self.param_groups, self.defaults)
        self.state = defaultdict(dict, state)

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines.append(f"Parameter Group {number}")
            lines += [f"    {name}: {group[name]}" for name in sorted(group) if name != "params"]
        return "\n".join([*lines, ")"])


def _as_array(value: Any) -> Any:
    return lend(value) if isinstance(value, Tensor) else value


def _refresh(kept: dict[str, Any], state: State) -> None:
    """As in PyTorch, whoever holds one of the state's tensors sees its new values."""
    for name, value in _as_tensors(state).items():
        old = kept.get(name)
        if isinstance(old, Tensor) and isinstance(value, Tensor) and old.shape == value.shape:
            rebind(old, state[name])
        else:
            kept[name] = value


def _as_tensors(state: State) -> dict[str, Any]:
    return {name: wrap(x) if hasattr(x, "dtype") else x for name, x in state.items()}
