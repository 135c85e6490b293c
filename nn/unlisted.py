"""Catching layers that are kept in a plain list, where `parameters()` cannot see them.

Such a layer runs and gets gradients, but no optimizer ever updates it. The list alone is no
mistake: its layers may be frozen, be registered elsewhere too, or be trained separately. So the
error waits until a trainable layer runs, though its owner's `parameters()` has passed it by.

A call of the layer's own `parameters()` proves nothing: programs also count weights and set their
first values that way. A layer counts as trained if some list holds its parameters, as an optimizer
does; or if it is updated by hand, which shows when a program clears or reads its gradients.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..autograd import GradientError, Scope, mode
from .members import Members
from .parameter import Parameter

if TYPE_CHECKING:
    from .module import Module

_DEPTH = 3  # how far to look into lists of lists


def note_listing(model: Module, found: list[tuple[str, Parameter]]) -> None:
    """`parameters()` has found these. Watch the layers that it has passed by."""
    if not model._listed:
        for module in model.modules():
            vars(module)["_listed"] = True
            for _, layer in _hidden_layers(module):
                vars(layer)["_overlooked"] = None
    if any(parameter.node.grad is not None for _, parameter in found):
        note_training(model)
    if not found and not _lists_by_itself(model):  # an optimizer would only say "no parameters"
        for module in model.modules():
            for attribute, member in _hidden(module):
                if _untrained(member):
                    raise _mistake(module, attribute, member)


def note_training(model: Module) -> None:
    """The program attends to these layers' gradients."""
    if not model._tended:
        for module in model.modules():
            vars(module)["_tended"] = True


def check_call(layer: Module, caller: Scope) -> None:
    """`layer` is about to run inside another module. Most are cleared at their first call."""
    if layer._overlooked is None:
        vars(layer)["_overlooked"] = _overlooked(layer, caller)
    overlooked = layer._overlooked or ()
    if mode.recording and layer.training and any(p.requires_grad for p in overlooked):
        place = _hiding_place(layer, caller)
        if place and not layer._tended and any(map(_is_abandoned, overlooked)):
            raise _mistake(*place, layer)
        vars(layer)["_overlooked"] = ()


def _overlooked(layer: Module, caller: Scope) -> tuple[Parameter, ...]:
    """If the layer is in a plain container: its parameters that no module around it lists."""
    if not _hiding_place(layer, caller):
        return ()
    own = {parameter for _, parameter in layer._gather("parameter")}
    for owner in _owners(caller):
        own.difference_update(owner.parameters() if owner._listed else ())
    return tuple(own)


def _hiding_place(layer: Module, caller: Scope) -> tuple[Module, str] | None:
    """The listed module, and its attribute, whose plain container holds the layer."""
    for owner in _owners(caller):
        if owner._listed:
            for attribute, hidden in _hidden_layers(owner):
                if hidden is layer:
                    return owner, attribute
    return None


def _owners(scope: Scope | None) -> Iterator[Any]:
    while scope:
        if isinstance(owner := scope.module(), Members):
            yield owner
        scope = scope.parent


def _lists_by_itself(model: Module) -> bool:
    """Whether the model's class has a `parameters` of its own, which may know its plain lists."""
    return sum("parameters" in vars(base) for base in type(model).__mro__) > 1


def _untrained(member: Any) -> bool:
    if isinstance(member, Parameter):
        return member.requires_grad
    parameters = (parameter for _, parameter in member._gather("parameter"))
    return member.training and not member._tended and any(map(_is_abandoned, parameters))


def _is_abandoned(parameter: Parameter) -> bool:
    """Whether it wants training, though no list holds it. Every optimizer has such a list."""
    holders = gc.get_referrers(parameter) if parameter.requires_grad else None
    return holders is not None and not any(type(holder) is list for holder in holders)


def _hidden_layers(module: Module) -> Iterator[tuple[str, Module]]:
    for attribute, member in _hidden(module):
        if not isinstance(member, Parameter):
            yield from ((attribute, layer) for layer in member.modules())


def _hidden(module: Module) -> Iterator[tuple[str, Any]]:
    """The layers and parameters in a module's plain containers, each with its attribute's name."""
    for attribute, value in list(vars(module).items()):
        is_ours = attribute in ("_tables", "_overlooked")
        if not is_ours and not isinstance(value, Members | Parameter):
            for member in _contents(value, _DEPTH):
                yield attribute, member


def _contents(value: Any, depth: int) -> Iterator[Any]:
    if isinstance(value, Members | Parameter):
        yield value
    elif depth and isinstance(value, list | tuple | set | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _contents(item, depth - 1)


def _mistake(owner: Module, attribute: str, member: Any) -> GradientError:
    container = getattr(owner, attribute)
    mend = "Parameter" if isinstance(member, Parameter) else "Module"
    mend += "Dict" if isinstance(container, dict) else "List"
    return GradientError(
        f"{type(owner).__name__}.{attribute} is a plain {type(container).__name__}, so "
        f"parameters() cannot see the {type(member).__name__} in it, and it would never be "
        f"trained or saved. Write self.{attribute} = nn.{mend}(...). If it "
        "is meant to stay fixed, call .requires_grad_(False) on it."
    )
