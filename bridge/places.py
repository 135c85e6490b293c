"""The user's line, when PyTorch's own Python lies between it and us."""

import sys
from types import FrameType

import torch

from ..autograd import Node, leaf

_APPLY = torch.autograd.Function.apply.__code__


def user_place() -> tuple[Node, bool]:
    """A leaf that marks the running line, and whether a Function's forward is running.

    Such a forward is one step, so the line is then the one that calls `apply`.
    """
    frame: FrameType | None = sys._getframe()
    found, in_function = None, False
    # A Function's forward runs with gradients off. Otherwise the nearest line is the answer.
    while frame and not (found and torch.is_grad_enabled()):
        if frame.f_code is _APPLY:
            found, in_function = None, True
        elif not found and not str(frame.f_globals.get("__name__")).startswith(_LIBRARIES):
            found = frame
        frame = frame.f_back
    return leaf(found), in_function


def put_at(place: Node, *nodes: Node) -> None:
    """Mark the nodes as made by the line, and in the module, that `place` marks."""
    for node in nodes:
        node.code, node.offset, node.scope = place.code, place.offset, place.scope


_LIBRARIES = "torch.", "chalkgrad."
