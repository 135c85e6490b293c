"""The schedules that follow a cosine wave."""

import math
from collections.abc import Sequence

from ..autograd import InputError
from .optimizer import Optimizer
from .schedule import LRScheduler, some_epochs


def _cosine(progress: float) -> float:
    """Falls smoothly from 1 to 0 as progress goes from 0 to 1."""
    return (1 + math.cos(math.pi * progress)) / 2


class CosineAnnealingLR(LRScheduler):
    """Lower the rate to `eta_min` over `T_max` epochs, along half a cosine wave."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = some_epochs(T_max, "T_max"), eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        epoch, low = self.last_epoch, self.eta_min
        now, before = (_cosine(t / self.T_max) for t in (epoch, epoch - 1))
        if self._step_count == 1:
            return self._rates()
        if (epoch - 1 - self.T_max) % (2 * self.T_max) == 0:  # up from the trough, where before = 0
            return [rate + (base - low) * now for rate, base in zip(self._rates(), self.base_lrs)]
        return [low + (rate - low) * now / before for rate in self._rates()]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Lower the rate along half a cosine wave, then jump back up and start again.

    The first descent takes `T_0` epochs, and each later one `T_mult` times as many as the last.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        if not T_mult >= 1:
            raise InputError(f"T_mult must be 1 or more, not {T_mult}.")
        self.T_0, self.T_mult, self.eta_min = some_epochs(T_0, "T_0"), T_mult, eta_min
        super().__init__(optimizer, last_epoch)

    def step(self, epoch: float | None = None) -> None:
        """Go on to the next epoch, or to `epoch`, which may be a fraction."""
        if epoch is None:
            super().step()
        else:
            self.last_epoch = epoch
            self._set_rates(self.get_lr())
            self.last_epoch = math.floor(epoch)

    def get_lr(self) -> list[float]:
        elapsed, period = self.last_epoch, self.T_0
        while self.T_mult > 1 and elapsed >= period:
            elapsed, period = elapsed - period, period * self.T_mult
        height = _cosine(elapsed % period / period)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]


class OneCycleLR(LRScheduler):
    """Raise the rate to `max_lr`, then lower it to almost 0. Step it after each batch.

    The rate starts at max_lr / div_factor, peaks after the share `pct_start` of the steps, and ends
    `final_div_factor` times below its start. The momentum (Adam's beta1) moves the other way.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        *,
        last_epoch: int = -1,
    ) -> None:
        self.optimizer = optimizer
        self.total_steps = total_steps or (epochs or 0) * (steps_per_epoch or 0)
        if self.total_steps < 1:
            raise InputError("OneCycleLR needs total_steps, or else epochs and steps_per_epoch.")
        if anneal_strategy not in ("cos", "linear") or not 0 <= pct_start <= 1:
            raise InputError("anneal_strategy must be 'cos' or 'linear', and pct_start in [0, 1].")
        if cycle_momentum and not {"momentum", "betas"} & optimizer.defaults.keys():
            raise InputError("this optimizer has no momentum. Pass cycle_momentum=False.")
        self.pct_start, self.anneal_strategy = pct_start, anneal_strategy
        self.cycle_momentum = cycle_momentum
        if last_epoch == -1:
            peaks = self._for_each_group(max_lr, "max_lr")
            lows = self._for_each_group(base_momentum, "base_momentum")
            highs = self._for_each_group(max_momentum, "max_momentum")
            for group, peak, low, high in zip(optimizer.param_groups, peaks, lows, highs):
                start = peak / div_factor
                group.update(initial_lr=start, max_lr=peak, min_lr=start / final_div_factor)
                group.update(base_momentum=low, max_momentum=high)
        super().__init__(optimizer, last_epoch)

    def step(self) -> None:
        if self.last_epoch >= self.total_steps:
            raise InputError(
                f"this cycle of {self.total_steps} steps is over. Is total_steps the number of "
                "epochs times len(loader)?"
            )
        super().step()
        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            high = group["max_momentum"]
            momentum = self._along(high, group["base_momentum"], high)
            if "betas" in group:
                group["betas"] = (momentum, group["betas"][1])
            else:
                group["momentum"] = momentum

    def get_lr(self) -> list[float]:
        groups = self.optimizer.param_groups
        return [self._along(g["initial_lr"], g["max_lr"], g["min_lr"]) for g in groups]

    def _along(self, first: float, middle: float, last: float) -> float:
        """Today's value, on a path through these three."""
        turn, end = self.pct_start * self.total_steps - 1, self.total_steps - 1
        if self.last_epoch <= turn or turn == end:
            start, stop, progress = first, middle, self.last_epoch / turn if turn else 1
        else:
            start, stop, progress = middle, last, (self.last_epoch - turn) / (end - turn)
        remaining = _cosine(progress) if self.anneal_strategy == "cos" else 1 - progress
        return stop + (start - stop) * remaining
