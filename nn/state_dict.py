"""A module's state as a dict, and back; with a message that says what is wrong if it does not fit.

Each module saves and loads its own members, so a subclass can take part by overriding a method.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from ..autograd import InputError, ShapeError, Tensor, no_grad
from .members import Members

EXTRA = "_extra_state"  # the key of what `get_extra_state` returns
_SHOWN = 8  # names in one message
Undo = list[tuple[Callable[[Any], Any], Any]]  # functions that restore, each with its argument


class IncompatibleKeys(NamedTuple):
    """The names that only the model has, and those that only the state dict has."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"IncompatibleKeys(missing_keys={self[0]}, unexpected_keys={self[1]})"


class Saving(Members):
    """The part of `Module` that saves and loads."""

    _version = 1  # a subclass may raise this, and read it from `local_metadata` when it loads

    def state_dict(
        self, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and buffers by name. They follow the model: deepcopy them to keep them."""
        if destination is None:
            destination = OrderedDict()
            vars(destination)["_metadata"] = {}
        if hasattr(destination, "_metadata"):
            vars(destination)["_metadata"][prefix[:-1]] = {"version": self._version}
        self._save_to_state_dict(destination, prefix, keep_vars)
        for name, child in _children(self):
            child.state_dict(
                destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars
            )
        return destination

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True
    ) -> IncompatibleKeys:
        """Copy in the values of a `state_dict`. If they do not fit, nothing changes."""
        if not isinstance(state_dict, Mapping):
            raise InputError(
                f"load_state_dict takes a dict of tensors, not a {type(state_dict).__name__}. "
                "Pass load(path) for a file, or other.state_dict() for a model."
            )
        keys, misfits = IncompatibleKeys([], []), []
        metadata = getattr(state_dict, "_metadata", {})

        def load(module: Saving, given: dict[str, Any], prefix: str) -> None:
            facts = metadata.get(prefix[:-1], {})
            module._load_from_state_dict(given, prefix, facts, True, *keys, misfits)
            for name, child in _children(module):
                path = f"{prefix}{name}."
                load(child, {k: v for k, v in given.items() if str(k).startswith(path)}, path)

        with _all_or_nothing(self):
            load(self, dict(state_dict), "")
            if strict and any(keys):
                raise ShapeError(_different_names(keys, state_dict))
            if misfits:
                raise ShapeError(
                    f"{_some(misfits, '; ')}.\nBuild the model with the shapes that it was saved "
                    "with. To reuse only the rest, delete these entries and pass strict=False."
                )
        return keys

    def get_extra_state(self) -> Any:
        """Override this to save something that is no parameter or buffer, such as a vocabulary."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_extra_state.")

    def set_extra_state(self, state: Any) -> None:
        """Override this to take back what `get_extra_state` returned."""
        raise NotImplementedError(f"{type(self).__name__} does not define set_extra_state.")

    def _snapshot(self) -> Undo:
        """How to put this module's own state back as it is now."""
        undo: Undo = [(tensor.copy_, tensor.array.copy()) for tensor in _saved(self).values()]
        if _overrides(self, "get_extra_state") and _overrides(self, "set_extra_state"):
            with suppress(Exception):  # a new module may have no extra state to give yet
                undo.append((self.set_extra_state, deepcopy(self.get_extra_state())))
        return undo

    # These two have PyTorch's names and parameters, because programs override them.

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, tensor in _saved(self).items():
            destination[prefix + name] = tensor if keep_vars else tensor.detach()
        if _overrides(self, "get_extra_state"):
            destination[prefix + EXTRA] = self.get_extra_state()

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        tensors = _saved(self)
        names = [*tensors, EXTRA] if _overrides(self, "set_extra_state") else list(tensors)
        for name in names:
            if (key := prefix + name) not in state_dict:
                # Older checkpoints lack batch norm's counter, and PyTorch lets that pass.
                if strict and name != "num_batches_tracked":
                    missing_keys.append(key)
            elif name not in tensors:
                self.set_extra_state(state_dict[key])
            elif misfit := _copy(key, state_dict[key], tensors[name]):
                error_msgs.append(misfit)
        if strict:
            below = tuple(f"{prefix}{name}." for name, _ in _children(self))
            own = {prefix + name for name in names}
            others = (key for key in state_dict if key not in own and str(key).startswith(prefix))
            unexpected_keys.extend(key for key in others if not str(key).startswith(below))


def _saved(module: Saving) -> dict[str, Tensor]:
    members = module._tables["parameter"] | module._tables["buffer"]
    return {name: x for name, x in members.items() if x is not None and name not in module._unsaved}


def _children(module: Saving) -> list[tuple[str, Saving]]:
    return [(name, x) for name, x in module._tables["module"].items() if x is not None]


def _overrides(module: Saving, method: str) -> bool:
    return getattr(type(module), method) is not getattr(Saving, method)


def _copy(key: str, value: Any, tensor: Tensor) -> str | None:
    """Write the value into the tensor, or say why it does not fit."""
    if not isinstance(value, Tensor | np.ndarray):
        raise InputError(f"the checkpoint's {key} is a {type(value).__name__}, no tensor.")
    if value.shape != tensor.shape:
        shapes = f"{value.shape} in the checkpoint and {tensor.shape} in the model"
        return f"size mismatch: {key} is {shapes}"
    with no_grad():
        tensor.copy_(value)
    return None


@contextmanager
def _all_or_nothing(model: Saving) -> Iterator[None]:
    """If the block fails, put the model's state back as it was."""
    undo: Undo = []
    modules = [model]
    for module in modules:  # the list grows
        modules += [child for _, child in _children(module)]
        undo += module._snapshot()
    try:
        yield
    except BaseException:
        with no_grad():
            for restore, value in undo:
                restore(value)
        raise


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
