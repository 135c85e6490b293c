"""Catching layers that are kept in a plain list, where `parameters()` cannot see them.

Such a layer runs and gets gradients, but no optimizer ever updates it. The list alone is no
mistake: its layers may be frozen, be registered elsewhere too, or have an optimizer of their own.
So the error waits until a trainable layer runs, though `parameters()` has passed it by.

A layer whose own `parameters()` has been called counts as being trained. So the layers of this
package use `_gather` to reach their weights, which leaves no mark.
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
    """Mark the modules that `parameters()` has reached. If it found nothing, look for the cause."""
    for module in model.modules():
        vars(module)["_listed"] = True
        if not found:
            for attribute, member in _hidden(module):
                if _trainable(member):
                    raise _mistake(module, attribute, member)


def check_call(layer: Module, caller: Scope) -> None:
    """`layer`, which `parameters()` has never reached, is about to run inside another module."""
    if not (mode.recording and _trainable(layer)):
        return
    scope: Scope | None = caller
    while scope:
        owner: Any = scope.module()
        if getattr(owner, "_listed", False):
            for attribute, member in _hidden(owner):
                if member is layer and _left_untrained(layer, owner):
                    raise _mistake(owner, attribute, layer)
            vars(layer)["_listed"] = True  # all is well, so spare later calls the search
        scope = scope.parent


def _trainable(member: Any) -> set[Parameter]:
    """The parameters of a layer, unless it is frozen, only evaluated, or has been listed."""
    if isinstance(member, Parameter):
        return {member} if member.requires_grad else set()
    if member._listed or not member.training:
        return set()
    return {p for _, p in member._gather("parameter") if p.requires_grad}


def _left_untrained(layer: Module, owner: Module) -> bool:
    """Whether the layer has a parameter that is not the owner's, nor in anybody's list."""
    unseen = {p for _, p in layer._gather("parameter")} - {p for _, p in owner._gather("parameter")}
    # `layer.weight` may have been handed to an optimizer by name. Then a list refers to it.
    return any(
        p.requires_grad and not any(type(holder) is list for holder in gc.get_referrers(p))
        for p in unseen
    )


def _hidden(module: Module) -> Iterator[tuple[str, Any]]:
    """The layers and parameters in a module's plain containers, each with its attribute's name."""
    for attribute, value in vars(module).items():
        if attribute != "_tables" and not isinstance(value, Members | Parameter):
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
