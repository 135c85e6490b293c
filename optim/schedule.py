"""What the learning-rate schedules share."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from ..autograd import InputError
from .optimizer import Optimizer


class Schedule:
    """What every schedule has: an optimizer, the rates that it last set, and a state to save."""

    def __init__(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"a schedule takes an optimizer, not a {type(optimizer).__name__}.")
        self.optimizer = optimizer
        self._last_lr = self._rates()

    def get_last_lr(self) -> list[float]:
        """The rate that this schedule last gave each parameter group."""
        return self._last_lr

    def state_dict(self) -> dict[str, Any]:
        """Where the schedule stands. The rates themselves are in the optimizer's state dict."""
        return self._state_without()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from a `state_dict()`."""
        vars(self).update(deepcopy(state_dict))

    def _state_without(self, *names: str) -> dict[str, Any]:
        return deepcopy({k: v for k, v in vars(self).items() if k not in ("optimizer", *names)})

    def _rates(self) -> list[float]:
        return [group["lr"] for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Iterable[float]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates):
            group["lr"] = rate
        self._last_lr = self._rates()

    def _for_each_group(self, value: Any, name: str) -> list[Any]:
        count = len(self.optimizer.param_groups)
        values = list(value) if isinstance(value, list | tuple) else [value] * count
        if len(values) != count:
            raise InputError(f"got {len(values)} of {name} for {count} parameter groups.")
        return values


class LRScheduler(Schedule):
    """The base of the schedules that count epochs. A new one defines `get_lr`.

    `last_epoch` is the count so far, and `base_lrs` are the rates at the start.
    """

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        super().__init__(optimizer)
        for group in optimizer.param_groups:
            if last_epoch != -1 and "initial_lr" not in group:
                raise InputError("to resume with last_epoch, load the optimizer's state first.")
            group.setdefault("initial_lr", group["lr"])
        self.base_lrs = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch, self._step_count = last_epoch, 0
        self.step()

    def get_lr(self) -> list[float]:
        """Each group's rate for the epoch `self.last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr().")

    def step(self) -> None:
        """Go on to the next epoch."""
        self._step_count += 1
        self.last_epoch += 1
        self._set_rates(self.get_lr())

    def _restart(self) -> None:
        """Begin at epoch 0 and at the first rates, whatever another schedule has done to them."""
        self._set_rates(self.base_lrs)
        self.last_epoch, self._step_count = -1, 0
        self.step()

    def _scaled(self, factor: float) -> list[float]:
        return [rate * factor for rate in self._rates()]


def some_epochs(epochs: int, name: str) -> int:
    """A schedule's period, checked."""
    if not epochs > 0:
        raise InputError(f"{name} is a number of epochs, so it must be above 0, not {epochs}.")
    return epochs
