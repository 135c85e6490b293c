"""Find the user's own line and variable names, for drawings and for error messages."""

import sys
from types import FrameType
from typing import NamedTuple


class _Ownership(dict[object, bool]):
    """Whether a module is chalkgrad's, by its name. Every op asks, so the answers are kept."""

    def __missing__(self, module: object) -> bool:
        self[module] = str(module).startswith("chalkgrad.")
        return self[module]


_IS_OURS = _Ownership()


def is_ours(kind: type) -> bool:
    """Whether a class is chalkgrad's own, and not a user's."""
    return _IS_OURS[kind.__module__]


def user_frame(skip: int = 1) -> FrameType:
    """The innermost running code that is not chalkgrad's, at least `skip` calls up."""
    frame = sys._getframe(skip)
    while _IS_OURS[frame.f_globals.get("__name__")] and (caller := frame.f_back):
        frame = caller
    return frame


def variable_name(target: object) -> str | None:
    """What the user's running code calls `target`: a variable, or an attribute of one."""
    frame = user_frame()
    variables = [*frame.f_locals.items(), *frame.f_globals.items()]
    # A notebook's `_` and `_3` hold earlier results under names that the user never chose.
    variables = [(name, value) for name, value in variables if not name.startswith("_")]
    for name, value in variables:
        if value is target:
            return name
    for name, value in variables:
        for attribute, member in getattr(value, "__dict__", {}).items():
            if member is target:
                return f"{name}.{attribute}"
    return None


class Named(NamedTuple):
    """An operand as a message speaks of it: `x (64, 784)`."""

    name: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.name} {self.shape}"


def named(operand: object, fallback: str) -> Named:
    """An operand under its given name, else its variable's name, else `fallback`."""
    if not hasattr(operand, "shape"):
        return Named(fallback, ())
    given = getattr(operand, "name", None)
    return Named(given or variable_name(operand) or fallback, getattr(operand, "shape"))  # noqa: B009
