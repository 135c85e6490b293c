"""Catching layers that are kept in a plain list, where `parameters()` cannot see them.

Such a layer runs and gets gradients, but no optimizer ever updates it. The list alone is no
mistake: its layers may be frozen, be registered elsewhere too, or have an optimizer of their own.
So the error waits until a trainable layer runs, though `parameters()` has passed it by.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..autograd.errors import GradientError
from ..autograd.modes import Scope, mode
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
                if _left_untrained(member):
                    raise _mistake(module, attribute, member)


def check_call(layer: Module, caller: Scope) -> None:
    """`layer`, which `parameters()` has never reached, is about to run inside another module."""
    if not mode.recording:
        return
    scope: Scope | None = caller
    while scope:
        owner: Any = scope.module()
        if getattr(owner, "_listed", False) and _left_untrained(layer, owner):
            for attribute, member in _hidden(owner):
                if member is layer:
                    raise _mistake(owner, attribute, layer)
        scope = scope.parent


def _left_untrained(member: Any, owner: Module | None = None) -> bool:
    if isinstance(member, Parameter):
        return member.requires_grad
    if member._listed or not member.training:
        return False
    trainable = {p for _, p in member._gather("parameter") if p.requires_grad}
    if trainable and owner is not None:
        trainable -= {p for _, p in owner._gather("parameter")}
    return bool(trainable)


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
        " is meant to stay fixed, call .requires_grad_(False) on it."
    )
