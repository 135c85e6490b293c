"""What a drawing shows and how, as one value that is handed to all who write a label."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ...autograd import Array, Node, Tensor
from ..names import Names
from .themes import Theme


@dataclass
class Style:
    """The choices that `draw_nodes` was given, or made."""

    names: Names
    theme: Theme
    values: bool  # if not, only shapes
    gradients: Mapping[Node, Array] | None  # shown instead of the nodes' own
    blanks: Collection[str]
    all_names: bool  # show a made-up name even where it has no number beside it
    prefix: str
    legend: bool
    direction: str
    local_gradients: bool
    forward_only: bool  # the cards have no place for a gradient
    every_entry: bool  # even of an array that is longer than a card's table
    masked: set[Node]  # their −∞ is meant, and raises no alarm

    def gradient(self, node: Node) -> Array:
        """The node's gradient as an array, or None if it is not known."""
        gradient = node.grad if self.gradients is None else self.gradients.get(node)
        return gradient.array if isinstance(gradient, Tensor) else gradient
