"""Parameter groups: each is a dict of some tensors, under "params", and their settings."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from ..autograd import InputError, Tensor

Group: TypeAlias = dict[str, Any]

# PyTorch's choices of how to compute an update. None of them changes its result.
HINTS = {"foreach": None, "fused": None, "capturable": False, "differentiable": False}

_NOT_NEGATIVE = ("lr", "lr_decay", "momentum", "weight_decay", "eps", "alpha", "rho")


def with_hints(given: dict[str, Any], *known: str) -> dict[str, Any]:
    """The hints that an optimizer accepts, at their given or default values."""
    names = ("foreach", "differentiable", *known)
    for name in given.keys() - names:
        mend = " The learning rate is called lr." if name == "learning_rate" else ""
        raise TypeError(f"this optimizer has no setting {name!r}.{mend}")
    return {name: given.get(name, HINTS[name]) for name in names}


def as_groups(params: Any) -> list[Group]:
    """What an optimizer was given, as a list of groups."""
    if isinstance(params, Tensor):
        raise TypeError("an optimizer takes a list of tensors: write [w] instead of w.")
    if callable(params) and not isinstance(params, Iterable):
        raise TypeError("an optimizer takes tensors: pass model.parameters(), with the brackets.")
    given = _in_order(params)
    if not given:
        raise InputError(
            "the optimizer got an empty parameter list. A model's tensors must be nn.Parameters, "
            "and its lists of layers nn.ModuleLists. model.parameters() can be read only once."
        )
    return given if isinstance(given[0], dict) else [{"params": given}]


def complete(group: Group, defaults: dict[str, Any], others: list[Group]) -> Group:
    """Check a new group's tensors, and fill in the settings that it leaves out."""
    if not isinstance(group, dict) or "params" not in group:
        raise TypeError("a parameter group is a dict such as {'params': [w, b], 'lr': 0.1}.")
    params = [group["params"]] if isinstance(group["params"], Tensor) else group["params"]
    params = _in_order(params)
    if params and all(isinstance(entry, tuple) for entry in params):  # named_parameters()
        group["param_names"] = [name for name, _ in params]
        params = [parameter for _, parameter in params]
    taken = {id(parameter) for other in others for parameter in other["params"]}
    for parameter in params:
        _check_trainable(parameter)
        if id(parameter) in taken:
            raise InputError(
                f"a parameter of shape {parameter.shape} is listed twice, so each step would move "
                "it twice. Give each to the optimizer once, in one group."
            )
        taken.add(id(parameter))
    group["params"] = params
    for name, value in defaults.items():
        group.setdefault(name, value)
    return group


def check_settings(group: Group) -> None:
    """Refuse settings with which no update makes sense."""
    for name in _NOT_NEGATIVE:
        if isinstance(group.get(name), str):  # as YAML reads 1e-3, and argparse everything
            raise InputError(f"{name} is the text {group[name]!r}. Convert it with float(...).")
        if not group.get(name, 0) >= 0:
            raise InputError(f"{name} must be 0 or more, not {group[name]}.")
    betas = group.get("betas", (0, 0))
    if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
        raise InputError(f"betas must be two numbers from 0 to below 1, not {betas}.")
    if group.get("rho", 0) > 1:
        raise InputError(f"rho must lie between 0 and 1, not {group['rho']}.")
    if group.get("nesterov") and (not group.get("momentum") or group.get("dampening")):
        raise InputError("nesterov=True needs a momentum, such as momentum=0.9, and no dampening.")
    if group.get("differentiable"):
        raise InputError(
            "differentiable=True is not supported. To differentiate through an update, write it "
            "out: w = w - lr * autograd.grad(loss, w, create_graph=True)[0]."
        )


def _in_order(params: Iterable[Any]) -> list[Any]:
    if isinstance(params, set | frozenset):
        raise TypeError("a set changes its order from run to run. Pass the parameters as a list.")
    return list(params)


def _check_trainable(parameter: Any) -> None:
    if not isinstance(parameter, Tensor):
        raise TypeError(
            f"an optimizer trains tensors, but got a {type(parameter).__name__}. Pass "
            "model.parameters(), or a list of tensors."
        )
    if not parameter.is_leaf:
        raise InputError(
            f"can't optimize a non-leaf tensor: this one of shape {parameter.shape} was computed "
            "from another. Compute it first and ask for the gradient last, as in "
            "(randn(3) * 0.1).requires_grad_()."
        )
