"""`explain`: the forward and the backward pass of a tensor, step by step."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np

from ...autograd import Array, InputError, Recording
from ...files import write_atomically
from ..descent import check_rate, descend
from ..drawing.drawing import check_choice
from ..either import is_tensor, node_of
from ..network.layers import read_network
from ..replay import replay
from ..running import to_explain
from .formats import as_latex, as_markdown, as_text
from .formats.deck import deck
from .formats.outline import section_of
from .scene import Scene
from .step import Step
from .stepper import Stepper
from .story import Story
from .telling.by_neuron import narrate_network
from .telling.by_statement import narrate_statements
from .telling.narration import narrate
from .telling.summary import summarise
from .telling.updating import graph_moves, update_steps


def explain(
    output: Any,
    *inputs: Any,
    gradient: Any = None,
    open: bool | str | Iterable[str] = False,
    names: Mapping[str, Any] | None = None,
    limit: int | None = 60,
    wrt: Any = None,
    detail: Literal["ops", "named", "neurons", "layers"] = "ops",
    lr: float | None = None,
) -> Explanation:
    """Tell how `output` was computed, and how its gradient flows back. No `.grad` changes.

    Args:
        output: a scalar, such as a loss, before or after its `backward()`. Or a function or a
            module that computes one, ours or PyTorch's. It is run once and left as it was.
        inputs: what to call that function or module with. A module that takes only x may also be
            given the targets y, and then has the loss that `draw_network` gives it.
        gradient: the upstream gradient, if `output` is not a scalar. After a tensor, it may also
            be passed by position.
        open: the fused ops to show as their primitive steps, by name; True for all of them.
        names: names for tensors, where their variables' names will not do.
        limit: a graph of more ops than this is summarised by module. None tells any.
        wrt: tensors, or their names. Only the chain to these is told, and only they are updated.
        detail: what a step is: an op; a variable that has a name; or, for a stack of dense layers,
            a neuron or a layer, beside a picture of the network.
        lr: go on to one step of gradient descent, and the next loss. It needs a function.

    >>> from chalkgrad import viz
    >>> w = cg.tensor(3.0, requires_grad=True)
    >>> z = 2 * w
    >>> L = z**2
    >>> viz.explain(L)[-2]
      6. Back through z = 2w, to w
         ∂L/∂w = ∂L/∂z · ∂z/∂w = ∂L/∂z · 2
               = 12 · 2 = 24
    """
    check_choice("detail", detail, ["ops", "named", "neurons", "layers"])
    fn, as_network = output, detail in ("neurons", "layers")
    if lr is not None:
        check_rate(lr, fn)
    output, gradient, known = to_explain(output, inputs, gradient, constants=as_network)
    if gradient is not None and (lr is not None or as_network):
        raise InputError("an update or a network needs a loss, and not an upstream gradient.")
    if as_network and (wrt is not None or open):
        raise InputError(f'detail="{detail}" shows the whole network, so it takes no wrt or open.')
    if not all(map(is_tensor, (names or {}).values())):
        raise InputError('names takes a tensor for each name, as in names={"W": layer.weight}.')
    if limit is not None and (not hasattr(limit, "__index__") or limit < 0):
        raise InputError(f"limit must be a number of ops, or None, but it is {limit!r}.")
    known |= {node_of(x): str(name) for name, x in (names or {}).items()}
    story = Story(output, gradient, open, known, limit, wrt, detail)
    with Recording(False), np.errstate(all="ignore"):
        steps, visits = [], {}
        if story.too_long:
            steps, gradients = summarise(story)
        else:
            visits = {v.node: v for v in replay(story.nodes, story.seed, keep_shares=True)}
            gradients = {node: visit.gradient for node, visit in visits.items()}
        found = {node: value for node, value in gradients.items() if value is not None}
        descent = None if lr is None else descend(fn, inputs, found, story.nodes, lr)
        network = read_network(story.nodes, story.names, found, descent) if as_network else None
        if network:
            steps += narrate_network(story, visits, network)
        elif visits:
            steps += (narrate_statements if detail == "named" else narrate)(story, visits)
        if descent and not network:
            steps += update_steps(story, descent, graph_moves(story, descent))
    scene = Scene(story, found, network)
    scene.steps = [replace(step, number=n, scene=scene) for n, step in enumerate(steps, 1)]
    return Explanation(scene.steps, scene)


class Explanation(Sequence[Step]):
    """A sequence of steps. Print it, let a notebook show it, or `save` it; so too any slice."""

    def __init__(self, steps: Sequence[Step], scene: Scene) -> None:
        self._steps, self._scene = steps, scene

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> Explanation: ...
    def __getitem__(self, index: int | slice) -> Step | Explanation:
        return self._only(self._steps[index]) if isinstance(index, slice) else self._steps[index]

    def __len__(self) -> int:
        return len(self._steps)

    def _only(self, steps: Iterable[Step]) -> Explanation:
        return Explanation(list(steps), self._scene)

    @property
    def forward(self) -> Explanation:
        """The steps of the forward pass."""
        return self._only(step for step in self if step.is_forward)

    @property
    def backward(self) -> Explanation:
        """The steps of the backward pass."""
        return self._only(step for step in self if section_of(step) == "Backward pass")

    @property
    def update(self) -> Explanation:
        """The steps that `lr` adds."""
        return self._only(step for step in self if section_of(step) == "Update")

    @property
    def gradients(self) -> dict[str, Array]:
        """A copy of each tensor's gradient, by its name."""
        names = self._scene.story.names | self._scene.story.full_names
        return {names[node]: np.array(x) for node, x in self._scene.gradients.items()}

    @property
    def text(self) -> str:
        """The steps as Unicode text."""
        return as_text.document(self)

    @property
    def markdown(self) -> str:
        """The steps as Markdown, with formulas between dollar signs."""
        return as_markdown.document(self)

    @property
    def latex(self) -> str:
        """The steps as a whole LaTeX document."""
        return as_latex.document(self)

    @property
    def latex_body(self) -> str:
        """The steps as LaTeX for a document of your own, which loads amsmath and color."""
        return as_latex.body(self)

    @property
    def html(self) -> str:
        """The stepper as one page, which needs no network."""
        return self.stepper().html

    def stepper(self, *, quiz: bool = False) -> Stepper:
        """The graph beside one step at a time. In a `quiz`, each gradient is asked for first."""
        return Stepper(self, self._scene, quiz=quiz)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the stepper (.html), slides (.pptx), Markdown (.md), LaTeX (.tex) or .txt."""
        suffix = Path(path).suffix.lower()
        formats = {".html": "html", ".htm": "html", ".md": "markdown", ".tex": "latex"}
        if suffix == ".pptx":
            return write_atomically(path, deck(self))
        if suffix == ".txt":
            return write_atomically(path, self.text + "\n")
        if suffix not in formats:
            raise InputError(
                f"cannot tell how to write {path}. End its name in .html (a stepper), .md, .tex, "
                ".txt or .pptx. For a picture of the graph, use viz.draw."
            )
        return write_atomically(path, getattr(self, formats[suffix]))

    def _repr_markdown_(self) -> str:
        return self.markdown

    def __repr__(self) -> str:
        return as_text.printable(self.text)
