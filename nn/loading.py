"""Copying a state dict into a model, and saying what is wrong when it does not fit."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..autograd import InputError, ShapeError, Tensor, no_grad

_SHOWN = 8  # names in one message


class IncompatibleKeys(NamedTuple):
    """The names that only the model has, and those that only the state dict has."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"IncompatibleKeys(missing_keys={self[0]}, unexpected_keys={self[1]})"


def load_state(own: Mapping[str, Tensor], given: Any, strict: bool) -> IncompatibleKeys:
    """Check everything first, then copy: a failed load leaves the model as it was."""
    if not isinstance(given, Mapping):
        raise InputError(
            f"load_state_dict takes a dict of tensors, not a {type(given).__name__}. Pass "
            "load(path) for a file, or other.state_dict() for a model."
        )
    # Older checkpoints lack batch norm's counter, and PyTorch lets that pass.
    missing = [key for key in own if key not in given and not key.endswith("num_batches_tracked")]
    keys = IncompatibleKeys(missing, [key for key in given if key not in own])
    if strict and any(keys):
        raise ShapeError(_different_names(keys, given))

    shared = [key for key in own if key in given]
    for key in shared:
        if not isinstance(given[key], Tensor | np.ndarray):
            raise InputError(f"the checkpoint's {key} is a {type(given[key]).__name__}, no tensor.")
    misfits = [
        f"{key} is {given[key].shape} in the checkpoint and {own[key].shape} in the model"
        for key in shared
        if given[key].shape != own[key].shape
    ]
    if misfits:
        raise ShapeError(
            f"size mismatch: {_some(misfits, '; ')}.\nBuild the model with the shapes that it was "
            "saved with. To reuse only the rest, delete these entries and pass strict=False."
        )
    with no_grad():
        for key in shared:
            own[key].copy_(given[key])
    return keys


def _different_names(keys: IncompatibleKeys, given: Mapping[str, Any]) -> str:
    lines = ["the checkpoint's names are not this model's."]
    if keys.missing_keys:
        lines.append(f"Missing key(s): {_some(keys.missing_keys)}.")
    if keys.unexpected_keys:
        lines.append(f"Unexpected key(s): {_some(keys.unexpected_keys)}.")
    for key, value in given.items():
        if isinstance(value, Mapping) and any(name in value for name in keys.missing_keys):
            return "\n".join([*lines, f"Did you mean load_state_dict(checkpoint[{key!r}])?"])
    mend = (
        "Build the model as it was when saved, or pass strict=False to load the names that match."
    )
    return "\n".join([*lines, mend])


def _some(items: list[str], separator: str = ", ") -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return separator.join(map(str, items[:_SHOWN])) + more
