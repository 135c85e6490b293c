"""An optimizer's state dict, in PyTorch's layout: parameters are numbered through the groups."""

from copy import deepcopy
from itertools import count
from typing import Any

from ..autograd import InputError, ShapeError, Tensor, tensor
from .groups import HINTS, Group

States = dict[Tensor, dict[str, Any]]

# Switches that some versions of PyTorch do not save. Any other missing setting means that the
# state is another kind of optimizer's.
_OPTIONAL = {*HINTS, "maximize", "decoupled_weight_decay"}


def pack(groups: list[Group], states: States) -> dict[str, Any]:
    """The groups and the states, with a number in place of each parameter."""
    parameters = [parameter for group in groups for parameter in group["params"]]
    numbers = count()
    return {
        "state": {n: states[p] for n, p in enumerate(parameters) if p in states},
        "param_groups": [
            group | {"params": [next(numbers) for _ in group["params"]]} for group in groups
        ],
    }


def unpack(
    saved: dict[str, Any], groups: list[Group], defaults: dict[str, Any]
) -> tuple[list[Group], States]:
    """The saved groups and states, joined to the parameters in `groups`."""
    sizes, saved_sizes = ([len(g["params"]) for g in gs] for gs in (groups, saved["param_groups"]))
    if sizes != saved_sizes:
        raise InputError(
            f"the saved optimizer had groups of {saved_sizes} parameters, but this one has "
            f"{sizes}. Build the same model and the same groups before loading."
        )
    loaded, states = [], {}
    for group, saved_group in zip(groups, saved["param_groups"]):
        if missing := sorted(defaults.keys() - saved_group.keys() - _OPTIONAL):
            raise InputError(
                f"the saved optimizer has no {missing[0]!r}, so it was of another kind. Load its "
                "state into the kind that saved it, or start this one afresh."
            )
        loaded.append(group | deepcopy(saved_group) | {"params": group["params"]})
        for parameter, number in zip(group["params"], saved_group["params"]):
            if number in saved["state"]:
                entries = saved["state"][number].items()
                states[parameter] = {k: _fitted(v, k, parameter, number) for k, v in entries}
    return loaded, states


def _fitted(value: Any, name: str, parameter: Tensor, number: int) -> Any:
    """A copy of one saved value, in the parameter's dtype."""
    if not hasattr(value, "shape"):
        return deepcopy(value)
    copy = tensor(value.detach() if hasattr(value, "detach") else value)
    if name == "step":
        return copy
    is_for_all_parameters = name in ("d", "prev_flat_grad")  # as L-BFGS keeps them
    if copy.ndim and not is_for_all_parameters and copy.shape != parameter.shape:
        raise ShapeError(
            f"the saved {name} of parameter {number} has shape {copy.shape}, but the parameter "
            f"has {parameter.shape}. Build the model with the sizes that it was saved with."
        )
    return copy.to(parameter.dtype) if copy.is_floating_point() else copy
