"""L-BFGS: Newton's method, with the curvature guessed from how the gradient has changed lately."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..autograd import InputError, Tensor, enable_grad, functions, no_grad
from .line_search import Trial, strong_wolfe
from .optimizer import Optimizer, Params


class LBFGS(Optimizer):
    """For small, smooth problems on all the data at once. Each `step` takes many moves.

    Args:
        max_iter: the moves in one `step`, at most.
        max_eval: the calls of the closure in one `step`, at most: by default 1.25 * max_iter.
        tolerance_grad: stop once no entry of the gradient is larger.
        tolerance_change: stop once the weights or the loss change by less.
        history_size: how many earlier moves to guess the curvature from.
        line_search_fn: "strong_wolfe" searches for each move's length. None trusts `lr`.
    """

    def __init__(
        self,
        params: Params,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        if not lr >= 0 or history_size < 1:
            raise InputError(
                f"LBFGS needs lr >= 0 and history_size >= 1, not {lr} and {history_size}."
            )
        if line_search_fn not in (None, "strong_wolfe"):
            raise InputError(f'line_search_fn is None or "strong_wolfe", not {line_search_fn!r}.')
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        super().__init__(params, defaults)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """There can be only one group, since all the weights move as one vector."""
        if self.param_groups:
            raise InputError("LBFGS takes one group of parameters. Put them all in one list.")
        super().add_param_group(param_group)

    @no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Move downhill, and return the loss from before. `closure` clears the gradients,
        computes the loss, calls `backward` and returns the loss."""
        if closure is None:
            raise InputError(
                "LBFGS computes the loss many times in a step. Call step(closure), with a function "
                "that calls zero_grad(), computes the loss, calls backward() and returns the loss."
            )
        group = self.param_groups[0]
        state, tolerance = self.state[group["params"][0]], group["tolerance_change"]
        state.setdefault("n_iter", 0)
        calls_before = state.setdefault("func_evals", 0)

        def evaluate() -> tuple[Any, Tensor]:
            state["func_evals"] += 1
            if (loss := enable_grad(closure)()) is None:
                raise InputError("the closure gave None. End it with `return loss`.")
            parts = [p.new_zeros(p.shape) if p.grad is None else p.grad for p in group["params"]]
            return loss, _flat(parts)

        def attempt(start: Tensor, direction: Tensor, length: float) -> Trial:
            self._place(start + length * direction)
            loss, gradient = evaluate()
            return Trial(length, float(loss), gradient, gradient.dot(direction).item())

        first_loss, gradient = evaluate()
        loss = float(first_loss)
        for move in range(1, group["max_iter"] + 1):
            if gradient.abs().max() <= group["tolerance_grad"]:
                break
            state["n_iter"] += 1
            direction = _direction(gradient, state, group["history_size"])
            length = float(group["lr"])
            if state["n_iter"] == 1:  # nothing is known of the curvature yet, so go carefully
                length *= min(1, 1 / gradient.abs().sum().item())
            state.update(d=direction, t=length, prev_flat_grad=gradient, prev_loss=loss)
            here = Trial(0.0, loss, gradient, gradient.dot(direction).item())
            if here.slope > -tolerance:
                break

            start, reach = _flat(group["params"]), direction.abs().max().item()
            go = partial(attempt, start, direction)
            if group["line_search_fn"]:
                calls_left = group["max_eval"] - (state["func_evals"] - calls_before)
                there = strong_wolfe(go, here, length, reach, calls_left)
                self._place(start + there.length * direction)
            elif move < group["max_iter"]:
                there = go(length)
            else:  # the next step begins with a call of the closure anyway
                self._place(start + length * direction)
                break
            state["t"], loss, gradient = there.length, there.loss, there.gradient
            has_stalled = reach * there.length <= tolerance or abs(loss - here.loss) < tolerance
            if has_stalled or state["func_evals"] - calls_before >= group["max_eval"]:
                break
        return first_loss

    def _place(self, weights: Tensor) -> None:
        parameters = self.param_groups[0]["params"]
        for parameter, part in zip(parameters, weights.split([p.numel() for p in parameters])):
            parameter.copy_(part.reshape(parameter.shape))


def _flat(tensors: list[Tensor]) -> Tensor:
    return functions.cat([x.reshape(-1) for x in tensors])


def _direction(gradient: Tensor, state: dict[str, Any], history_size: int) -> Tensor:
    """Minus the gradient, times the guess at the inverse Hessian. The state has PyTorch's keys."""
    changes, moves, weights = (state.setdefault(key, []) for key in ("old_dirs", "old_stps", "ro"))
    if "d" in state:
        change, move = gradient - state["prev_flat_grad"], state["d"] * state["t"]
        if (curvature := change.dot(move)) > 1e-10:  # only a bowl tells where its bottom is
            for history, latest in (changes, change), (moves, move), (weights, 1 / curvature):
                history[:] = [*history, latest][-history_size:]
            state["H_diag"] = curvature / change.dot(change)

    # The two-loop recursion: back through the history, and then forward again.
    direction, amounts = -gradient, []
    for change, move, weight in reversed(list(zip(changes, moves, weights))):
        amounts.append(move.dot(direction) * weight)
        direction = direction - amounts[-1] * change
    direction = direction * state.setdefault("H_diag", 1)
    for change, move, weight, amount in zip(changes, moves, weights, reversed(amounts)):
        direction = direction + (amount - change.dot(direction) * weight) * move
    return direction
