"""Whether a model keeps its samples apart, found by watching one of them: the witness.

If samples do not interact, the witness's output is the same whatever else is in the batch.
"""

from contextlib import suppress

import numpy as np

from ...autograd import Array, ChalkgradError, GradientError, Tensor, is_ours, no_grad, rng
from ..module import Module
from .rules import NoBatchedRule


def independent_outputs(model: Module, x: Tensor) -> Tensor:
    """The model's output, once it has shown that a sample's row does not depend on the others."""
    if len(x) == 1:
        raise NoBatchedRule
    out = _if_same_alone(model, x, len(x) // 2)
    if out is None:
        out = _if_same_among_copies(model, x, len(x) // 2)
    if not out.requires_grad:
        raise NoBatchedRule
    return out


def _if_same_alone(model: Module, x: Tensor, witness: int) -> Tensor | None:
    """The quick test, which runs the witness by itself. It gives None if that settles nothing."""
    # A user's own code might keep something of a batch of one, or warn about it.
    if not all(is_ours(type(layer)) and not layer._hooks for layer in model.modules()):
        return None
    stream, rows, alone = rng.source().bit_generator, slice(witness, witness + 1), None
    start = stream.state
    with no_grad(), suppress(ChalkgradError):  # a layer may insist on the size of the batch
        alone = model(x[rows])
    if isinstance(alone, Tensor) and stream.state == start:  # dropout would draw other masks
        out = model(x)
        if out.shape == (len(x), *alone.shape[1:]) and alone.shape[:1] == (1,):
            a, b = out.array[rows], alone.array
            if np.isfinite(a).all() and np.isfinite(b).all() and not _moved(a, b).any():
                return out
    stream.state = start
    return None


def _if_same_among_copies(model: Module, x: Tensor, witness: int) -> Tensor:
    """The full test, which runs a batch of copies of the witness. It raises if that fails."""
    n, stream = len(x), rng.source().bit_generator
    start = stream.state
    with no_grad():
        among_copies = model(x[[witness] * n])
    stream.state = start  # so that dropout draws the same masks again
    out = model(x)
    if not isinstance(out, Tensor) or out.shape != among_copies.shape or out.numel() % n:
        raise NoBatchedRule
    moved = _moved(out.array, among_copies.array)
    # Along whichever axis the samples lie, the output in C order takes them in turn, in equal runs.
    each = moved.size // n
    runs = (run for run in range(each, 0, -1) if each % run == 0)
    if each and all(moved.reshape(-1, n, run)[:, witness].any() for run in runs):
        raise GradientError(
            "the samples interact: one sample's output changes with the rest of the batch, so it "
            "has no gradient of its own. Look for a mean, a softmax or attention along dimension "
            "0, and for a missing batch_first=True."
        )
    if len(out) != n or moved[witness].any():
        raise NoBatchedRule
    return out


def _moved(a: Array, b: Array) -> Array:
    """Where two results differ by more than rounding."""
    with np.errstate(invalid="ignore"):  # inf - inf
        return abs(a - b) > 1e-4 * (abs(a) + abs(a[np.isfinite(a)]).mean())
