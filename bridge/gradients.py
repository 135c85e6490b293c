"""Making sure that the gradients which our graph gives are PyTorch's."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import torch

from ..autograd import (
    Array,
    GradientError,
    InputError,
    Node,
    Recording,
    Tensor,
    dense,
    history,
    ops,
    walk,
)
from .graph import ours
from .opaque import observed_at
from .passes import Pass, running_pass
from .shadows import Shadow, filed_under, find
from .tensors import to_torch


def watched(tensor: torch.Tensor) -> Tensor:
    """Our Tensor for one that was computed while we watched."""
    if tensor.grad_fn and not find(tensor):
        raise InputError(
            "this PyTorch tensor was computed out of chalkgrad's sight, and PyTorch's own graph "
            "does not keep the values. Either pass the function or the model, and its inputs:\n"
            "    viz.draw(model, x)\n    viz.explain(lambda: loss_fn(model(x), y))\n"
            "or compute the tensor in a watch:\n"
            "    with chalkgrad.watch():\n        loss = loss_fn(model(x), y)\n    viz.draw(loss)"
        )
    return ours(tensor)


def last_pass(tensor: torch.Tensor) -> Pass | None:
    """The user's last `backward()` through the tensor, if there was one."""
    found = getattr(find(tensor), "last_pass", None)
    return found if found and found.reached_leaves else None


def pass_from(tensor: torch.Tensor, seed: Array) -> Pass:
    """A backward pass that vouches for the one from `tensor` with this gradient."""
    node, earlier = ours(tensor).node, last_pass(tensor)
    if earlier and node in earlier.seeds and np.array_equal(earlier.seeds[node], seed):
        return earlier
    try:
        return _run_pass(tensor, seed)
    except RuntimeError as error:
        # A pass from further on has tested all our rules. But what PyTorch alone can compute is
        # known only for the gradient that arrived then.
        if earlier and not any(observed_at(x) or x in earlier.hooked for x in history(node)):
            return earlier
        raise GradientError(
            "PyTorch cannot go back from this tensor, so there is nothing to check its gradients "
            "against. If backward() has freed the graph, explain the tensor before that. "
            f"PyTorch says: {error}"
        ) from None


def _run_pass(tensor: torch.Tensor, seed: Array) -> Pass:
    """Have PyTorch go back from the tensor. It frees nothing, and no `.grad` changes."""
    found, shadows = Pass(is_ours=True), _shadows_behind(tensor)
    tensors: list[tuple[Shadow, Any]] = [(x, t) for x in shadows if (t := x.tensor()) is not None]
    leaves = [(shadow, x) for shadow, x in tensors if shadow.node.op is None and x.requires_grad]
    retained = [(x, x.grad) for _, x in tensors if x.retains_grad]
    with torch.enable_grad():
        start = (
            tensor.clone()
        )  # its hook is the first to run, and tells the others whose pass it is
    start.register_hook(lambda _: running_pass(found) and None)
    try:
        gradients = torch.autograd.grad(
            start, [x for _, x in leaves], to_torch(seed, tensor), True, materialize_grads=True
        )
    finally:
        for x, gradient in retained:
            x.grad = gradient
    for (shadow, _), gradient in zip(leaves, gradients):
        shadow.see(gradient, found)
    return found


def _shadows_behind(tensor: torch.Tensor) -> set[Shadow]:
    seen, waiting = set(), [tensor.grad_fn]
    while waiting:
        if (grad_fn := waiting.pop()) is not None and grad_fn not in seen:
            seen.add(grad_fn)
            waiting += [parent for parent, _ in grad_fn.next_functions]
    shadows = {shadow for grad_fn in seen for shadow in filed_under(grad_fn).values()}
    return shadows | set(filter(None, [find(tensor)]))


def follow(theirs: Pass) -> dict[Node, Array]:
    """Set our graph to repeat one of PyTorch's passes, and return each node's gradient.

    Hooks are not run again: a node that has one takes what PyTorch's gave. If a leaf's gradient
    then differs from PyTorch's by more than rounding, this refuses.
    """
    noise: dict[Node, float] = defaultdict(float)  # the rounding error that each may have

    def agrees(node: Node, gradient: Array) -> bool:
        expected = theirs.gradients.get(node)
        if expected is None:
            return True
        if not np.isfinite(expected).all():
            return not np.isfinite(gradient).all()
        allowed = max(1e-3, 16 * theirs.epsilon) * _largest(expected) + noise[node]
        return _largest(gradient - expected) <= allowed

    def hook(node: Node, gradient: Array) -> Array:
        return gradient if agrees(node, gradient) else theirs.gradients[node]

    for node in history(*theirs.seeds):
        node.hooks = {0: partial(hook, node)} if node in theirs.hooked else None
        if observed := observed_at(node):
            observed.shares = theirs.shares[observed]

    gradients: dict[Node, Array] = {}
    with Recording(False), np.errstate(all="ignore"):
        for node, gradient, shares in walk(theirs.seeds):
            gradients[node] = gradient = dense(gradient)
            for position, share in shares.items():
                error = _noise(node, gradient, dense(share), noise[node], theirs.epsilon)
                noise[node.parents[position]] += error
        for node, expected in theirs.gradients.items():
            if node.op is None:
                gradients.setdefault(node, np.zeros_like(expected))
        wrong = [node for node, gradient in gradients.items() if not agrees(node, gradient)]
    # Inner gradients may rightly differ: PyTorch sends that of a written view straight to its base.
    if any(node.op is None for node in wrong):
        raise GradientError(_refusal(wrong[0], gradients, theirs))
    return gradients


def _noise(node: Node, upstream: Array, share: Array, inherited: float, epsilon: float) -> float:
    """A share's rounding error. Where its terms cancel, as for a bias before a batch norm, that is
    all there is to it, so it is measured against the terms and not against their sum."""
    error = inherited * (_largest(share) / _largest(upstream) if _largest(upstream) else 1.0)
    if node.op is not ops.arithmetic.mul or np.shape(share) != np.shape(upstream):
        # A loss spreads its gradient over the rows, and each row has a `p - 1` that may cancel.
        entries = len(share) if np.ndim(share) == 2 > np.ndim(upstream) else np.size(share)
        error += min(8 * epsilon, 1e-2) * float(np.abs(upstream).sum(dtype=float)) / max(entries, 1)
    return error if np.isfinite(error) else 0.0


def _largest(array: Array) -> float:
    return float(np.abs(array).max(initial=0))


def _refusal(node: Node, gradients: dict[Node, Array], theirs: Pass) -> str:
    users = dict.fromkeys(x.op.name for x in gradients if node in x.parents)
    gap = _largest(gradients[node] - theirs.gradients[node])
    return (
        "chalkgrad's gradients are not PyTorch's here, so it shows none. They first differ, by "
        f"{gap:.3g}, at an input of {' and '.join(users) or 'the last op'}. The usual causes are a "
        "hook on a grad_fn (put it on the tensor), a write through .data after a value was used "
        "(write to a copy), and a backward() from several tensors at once (add them up)."
    )
