"""One step of an explanation: what it says, and the numbers behind that."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from ...autograd import Array, Node
from ..formulas import text
from .formats import as_html, as_latex, as_markdown, as_text
from .wording import Equation, Sentence, spell

if TYPE_CHECKING:
    from ..drawing.finished import FinishedDrawing
    from .scene import Scene

Kind = Literal[
    "given", "forward", "start", "backward", "sum", "hook", "result", "update", "next", "change"
]


class Marks(NamedTuple):
    """What a step does to the picture, by the ids in its SVG."""

    found: tuple[str, ...] = ()  # lit brightly
    path: tuple[str, ...] = ()  # lit too: what leads there
    shows: tuple[str, ...] = ()  # the numbers that are hidden before this step


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """A step of the forward or the backward pass. Print it, or read its numbers.

    Attributes:
        kind: `given` lists the inputs, and a `forward` step computes one value. After the
            `start`, a `backward` step sends one input of one op its share of the gradient; `sum`
            adds the shares at a fork; `hook` shows a hook's change; `result` lists the gradients.
            With `lr`, an `update` moves parameters, `next` is the next forward pass, and `change`
            compares the change in the loss with the prediction.
        name: the tensor whose value or gradient the step finds.
        value: what a forward step computed, or an updated parameter.
        gradient: what a step of the backward pass found. At a fork, that is one share.
        upstream: the gradient that a backward step started from.
        local: the local gradient, where the step is upstream times that, entry by entry.
    """

    kind: Kind
    heading: Sentence
    equations: tuple[Equation, ...] = ()
    notes: tuple[Sentence, ...] = ()
    shapes: Equation | None = None
    number: int = 0
    name: str | None = None
    value: Array = None
    gradient: Array = None
    upstream: Array = None
    local: Array = None
    # Where in the graph the step happens.
    nodes: tuple[Node, ...] = ()  # whose values or gradients it finds
    through: tuple[Node, ...] = ()  # the ops that it goes through
    position: int | None = None  # which input of its one op a backward step goes to
    complete: bool = True  # False for one share of several
    marks: Marks | None = None  # in a network's picture, which has no box for each node
    scene: Scene | None = None

    @property
    def picture(self) -> FinishedDrawing:
        """The graph or the network as it is lit at this step, with the numbers found so far."""
        assert self.scene
        return self.scene.picture(self)

    @property
    def is_forward(self) -> bool:
        """Whether the step belongs to the forward pass."""
        return self.kind in ("given", "forward")

    @property
    def title(self) -> str:
        """The heading, as plain text."""
        return spell(self.heading, text)

    @property
    def latex(self) -> str:
        """The step as LaTeX, to paste into a document or a slide that loads amsmath and color."""
        return as_latex.step(self)

    @property
    def html(self) -> str:
        """The step as a piece of a page, which needs the style sheet assets/steps.css."""
        return as_html.step(self)

    def _repr_markdown_(self) -> str:
        return as_markdown.step(self)

    def __repr__(self) -> str:
        return as_text.printable(as_text.step(self))
