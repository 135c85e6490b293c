"""Noticing a forgotten `zero_grad()`.

The mistake is a step whose gradient still contains the one that the last step used. Counting calls
cannot tell: right programs run several backward passes for one step, send gradients through a
network that they are not training, and clear `.grad` by hand. So we follow one parameter's
gradient from one step to the next.
"""

import warnings
import weakref
from typing import Any

import numpy as np

from ..autograd import Array, RemovableHandle, Tensor


class PileUpWatch:
    """Warns, once, when two steps in a row use the same share of a gradient."""

    def __init__(self) -> None:
        self.used: weakref.ref[Tensor] | None = None  # the `.grad` that the last step used
        self.hook: RemovableHandle | None = None
        self.pile: Array = None  # that gradient, plus all that has arrived since
        self.warned = False
        self.cleared = False  # whether zero_grad() has run since the last step
        self.was_cleared = False  # and whether it ran before that step

    def after_step(self, parameter: Tensor) -> None:
        """Judge the gradient that a step has just used, and get ready for the next."""
        is_habit = self.cleared and self.was_cleared
        self.cleared, self.was_cleared = False, self.cleared
        if self.warned or is_habit:  # a program that clears at each step needs no watching
            self.used = None
            return
        grad = parameter.grad
        # Most programs set `.grad` to None, and so have a new one at each step. They need no hook.
        suspect = self.used is None or self.used() is grad
        self.warned = suspect and self.pile is not None and self._is_pile(grad)
        self.stop()
        self.used = weakref.ref(grad)
        if self.warned:
            warnings.warn(
                "this step's gradients still contain those of the last step, because backward() "
                "adds to .grad. Call optimizer.zero_grad() before each loss.backward().",
                stacklevel=3,
            )
        elif suspect:
            parameter.node.hooks = parameter.node.hooks or {}
            self.hook = RemovableHandle(parameter.node.hooks, self._on_arrival)

    def after_zero_grad(self) -> None:
        """The optimizer has cleared the gradients."""
        self.cleared = True
        self.stop()

    def stop(self) -> None:
        """The gradient has been cleared: there is nothing to follow until the next step."""
        if self.hook:
            self.hook.remove()
        self.hook = self.pile = None

    def _on_arrival(self, share: Array) -> Array:
        """A backward pass has reached the parameter. Is the old gradient still there?"""
        grad = self.used() if self.used else None
        if grad is None or not grad.array.any():
            self.stop()
        else:
            self.pile = grad.array + (share.array if isinstance(share, Tensor) else share)
        return share

    def _is_pile(self, grad: Tensor) -> bool:
        """Clipping may have scaled the pile. But a `.grad` that `copy_` or `.data` has touched may
        hold anything, so there the numbers must agree."""
        return grad._alias is None or np.array_equal(grad.array, self.pile)

    def __reduce__(self) -> tuple[Any, ...]:
        return PileUpWatch, ()  # a copied optimizer trains copied parameters, and starts afresh
