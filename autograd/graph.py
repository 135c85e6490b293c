"""What a graph is made of: one Node for each time that an op ran.

A node points to the nodes that made its inputs, and never to a Tensor or to a later node. So a
graph has no cycles, and it is freed as soon as the last Tensor that leads into it is gone.

A first reading needs only a node's `op`, `parents`, `values`, `order` and `grad`. Most of the rest
frees memory early, or serves drawings and messages.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeAlias

from .support.arrays import Array, keep_if_small
from .support.modes import mode

if TYPE_CHECKING:
    from .declaration import Op
    from .plans import Plan

Parents: TypeAlias = "tuple[Node | None, ...]"


clock = count(0, -1)  # 0, -1, -2, ...: the walk's heap hands out the smallest, so the newest, first


class Node:
    """One run of an op, or a leaf: a tensor that no op made."""

    __slots__ = (
        *("op", "parents", "values", "options", "plan", "order", "requires_grad"),
        *("grad", "hooks", "backward", "spent", "bulky", "name", "scope", "code", "offset"),
    )

    def __init__(
        self,
        op: Op | None,
        parents: Parents,
        values: tuple[Array, ...],
        options: dict[str, Any],
        plan: Plan | None,
        frame: FrameType | None,
    ) -> None:
        self.op: Any = op  # None for a leaf
        self.parents = parents  # the node of each input; None for a plain number
        self.values = values  # each input's value, then the output's
        self.options = options  # the op's settings, such as an axis
        self.plan = plan  # which gradient rules will run; None if no input needs a gradient
        self.order = next(clock)  # when it was made
        self.requires_grad = plan is not None
        self.grad: Array = None  # what backward passes have added up here
        self.hooks: dict[object, Callable[[Array], Array]] | None = None
        self.backward: Callable[..., Any] | None = None  # set by an op's fast kernel
        self.spent = False  # True once backward() has let go of what the rules read
        self.bulky = True  # False if it is known that no value is large, or a view
        # The rest only says where the node came from, for drawings and messages.
        self.name: str | None = None
        self.scope = mode.scope  # the module that was running
        self.code = frame and frame.f_code  # the user's function, and the place in its bytecode
        self.offset = frame.f_lasti if frame else 0

    def release(self) -> None:
        """Let go of the large arrays, once the backward pass has gone through."""
        # Spent even if all its values are small, so that a forgotten detach() shows on a toy too.
        self.spent = bool(self.plan and self.plan.reads)
        self.backward = None
        if self.bulky:
            self.values = tuple(map(keep_if_small, self.values))

    @property
    def next_functions(self) -> tuple[tuple[Node | None, int], ...]:
        """The parents that a gradient goes on to, as PyTorch lists them."""
        return tuple((node if node and node.requires_grad else None, 0) for node in self.parents)

    def __repr__(self) -> str:
        return f"<{self.op.name.title().replace('_', '')}Backward>" if self.op else "<Leaf>"


def leaf(frame: FrameType | None = None) -> Node:
    """A node for a tensor that no op made. `frame` is the code that created the tensor."""
    return Node(None, (), (), {}, None, frame)


def history(*roots: Node, since: int = 0) -> list[Node]:
    """The roots and all that led to them, oldest first: a topological order.

    `since` is the `order` of the oldest node of interest.
    """
    found, stack = set(roots), list(roots)
    while stack:
        for parent in stack.pop().parents:
            if parent is not None and parent not in found and parent.order <= since:
                found.add(parent)
                stack.append(parent)
    return sorted(found, key=lambda node: -node.order)
