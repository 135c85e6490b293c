"""The mistakes that a loss can see in its arguments. Most would train quietly, and badly."""

import math
import warnings
from typing import Any
from weakref import WeakSet

import numpy as np

from ...autograd import (
    Array,
    DTypeError,
    InputError,
    Node,
    Op,
    ShapeError,
    Tensor,
    bounds,
    mode,
    named,
    user_frame,
)

_warned: WeakSet[Any] = WeakSet()  # the layers, or failing those the code, already warned about


class RangeError(InputError, IndexError, RuntimeError):
    """A label, token or probability out of range. PyTorch raises either of the last two kinds."""


def require_tensors(input: Any, target: Any) -> None:
    """Refuse anything but two tensors."""
    if not (isinstance(input, Tensor) and isinstance(target, Tensor)):
        raise DTypeError(
            f"a loss takes two tensors, but got a {type(input).__name__} and a "
            f"{type(target).__name__}. Wrap data in tensor(...), and unpack a model's tuple."
        )


def paired(input: Tensor, target: Tensor, broadcast: bool = True) -> tuple[Tensor, Tensor]:
    """A prediction and its target in one shape, unless that would pair up unrelated samples."""
    require_tensors(input, target)
    if input.array.shape == target.array.shape:
        return input, target
    sizes = input.numel(), target.numel()
    try:
        shape = np.broadcast_shapes(input.shape, target.shape)
    except ValueError:
        shape = None
    if not broadcast or shape is None or math.prod(shape) > max(sizes):
        x, y = named(input, "input"), named(target, "target")
        harm = ""
        if shape and math.prod(shape) > max(sizes):
            harm = f" Broadcasting to {shape} would compare every sample with every other's target."
        if sizes[0] == sizes[1]:
            mend = f"Write {y.name}.view_as({x.name}), or squeeze the extra dimension of size 1."
        else:
            mend = "Give the model one output for each entry of the target."
        raise ShapeError(
            f"a loss needs its input and target in one shape, but got {x} and {y}.{harm}\n{mend}"
        )
    if sizes[0] != sizes[1] and target.ndim:
        warn_once(
            input.node,
            f"this loss repeats entries to match {named(input, 'input')} with "
            f"{named(target, 'target')}. If that is meant, say so with .expand({shape}).",
        )
    return input.expand(shape), target.expand(shape)


def check_labels(scores: Tensor, labels: Tensor, ignore_index: int | None) -> bool:
    """Refuse labels that do not fit the scores. Return whether any may have to be ignored."""
    shape, values = scores.array.shape, labels.array
    if values.dtype.kind not in "iu" or not shape or values.shape != _one_for_each_sample(shape):
        raise _unfit_labels(scores, labels)
    classes = shape[1] if len(shape) > 1 else shape[0]
    if all_below(values, classes):
        # A trace may be replayed on other labels, and some of those may have to be ignored.
        return ignore_index is not None and (mode.may_replay or 0 <= ignore_index < classes)
    wrong = values[((values < 0) | (values >= classes)) & (values != ignore_index)]
    if wrong.size:
        label = wrong.min() if wrong.min() < 0 else wrong.max()
        if label < 0 and ignore_index is None:  # this loss cannot skip samples
            mend = "Number the classes from 0."
        elif label < 0:
            mend = f"Number the classes from 0 or, to skip these samples, ignore_index={label}."
        else:
            mend = f"Give the last layer {int(label) + 1} outputs, or number the classes from 0."
        raise RangeError(
            f"the label {label} is out of range: {named(scores, 'input')} scores {classes} "
            f"classes, so labels run from 0 to {classes - 1}.\n{mend}"
        )
    return True


def all_below(integers: Array, limit: int) -> bool:
    """Whether all lie in [0, limit)."""
    return not integers.size or (bounds.lowest(integers) >= 0 and bounds.highest(integers) < limit)


def _one_for_each_sample(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape[:1] + shape[2:] if len(shape) > 1 else ()


def _unfit_labels(scores: Tensor, labels: Tensor) -> Exception:
    x, y = named(scores, "input"), named(labels, "target")
    wanted = _one_for_each_sample(x.shape)
    if x.shape and y.shape == wanted:
        return DTypeError(
            f"class labels must be integers, but {y.name} holds {labels.dtype}. "
            f"Write {y.name}.long()."
        )
    if y.shape == x.shape and len(x.shape) > 1:
        mend = f"If the rows of {y.name} are one-hot, write {y.name}.argmax(1)."
    elif y.shape == x.shape:
        mend = "For one score a sample, use binary_cross_entropy_with_logits."
    elif y.shape == x.shape[:-1]:
        mend = (
            f"The classes go in dimension 1: pass {x.name}.flatten(0, -2) and {y.name}.flatten()."
        )
    elif math.prod(y.shape) == math.prod(wanted):
        mend = (
            f"Drop the extra dimension with .squeeze(), or write {y.name}.view{wanted or '(())'}."
        )
    else:
        mend = "Check that both come from the same batch, and that no view() changed its size."
    return ShapeError(f"the scores {x} need labels of shape {wanted}, but got {y}.\n{mend}")


def warn_if_made_by(squashing: Op, input: Tensor, message: str) -> None:
    """Warn if `input` comes straight from an op that the loss does not expect."""
    node: Any = input._node
    while node and node.op and node.op.view:
        node = node.parents[0]
    if node and node.op is squashing:
        warn_once(node, message)


def warn_once(node: Node, message: str) -> None:
    """Warn at the user's line, once for the layer that made `node`."""
    frame = user_frame()
    scope = next((n.scope for n in (node, *node.parents) if n and n.scope), None)
    culprit = scope.module() if scope else None
    if culprit is None:
        culprit = frame.f_code
    if culprit not in _warned:
        _warned.add(culprit)
        module = frame.f_globals.get("__name__", "")
        warnings.warn_explicit(
            message, UserWarning, frame.f_code.co_filename, frame.f_lineno, module
        )
