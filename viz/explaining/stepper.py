"""The stepper: one page with the graph beside one step at a time.

All the steps are written into the page here. Its scripts (assets/stepper.js comes first) only show
and hide them, light up the graph and mark the quiz, by the plan that `_plan` gives them.
"""

from __future__ import annotations

import os
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from ...autograd import Array, InputError, Node
from ...files import write_atomically
from ..drawing import Drawing
from ..drawing.fonts import text_width
from ..drawing.themes import THEMES
from ..numbers import format_number
from . import quizzing
from .formats import as_html, as_text
from .formats.outline import section_of
from .scene import Scene
from .step import Step


class Stepper:
    """A page that needs no network. It shows itself in a notebook.

    Attributes:
        html: the whole page.
        drawing: its picture, with all the numbers.
    """

    def __init__(
        self, steps: Sequence[Step], scene: Scene, *, quiz: bool, overview: bool = False
    ) -> None:
        """Step through `steps`, which are some or all of the scene's.

        An `overview` accepts smaller print, so as to have more of the picture in sight.
        """
        if not steps:
            raise InputError("there are no steps to step through: this slice is empty.")
        story, forms = scene.story, [quizzing.form(step) for step in steps]
        if quiz and not any(forms):
            raise InputError(
                "this quiz would have no question. A question is one op's backward step, with a "
                f"gradient of at most {quizzing.MOST_ENTRIES} entries and inputs that fit a page. "
                + ("Pass limit=None, to go op by op." if story.too_long else "Use smaller arrays.")
            )
        drawing, is_low = scene.for_the_screen(overview=overview)
        self.drawing = drawing
        plan = {
            "quiz": quiz,
            "overview": overview,
            "low": is_low,
            "gradientColour": THEMES["light"].gradient,
            "steps": [_plan(step, drawing) for step in steps],
            "appear": scene.appearances(drawing),
            "subtotals": list(_subtotals(scene.steps, drawing)),
        }
        # By this, a reloaded page knows that the answers it remembers are to its own questions.
        plan["fingerprint"] = zlib.crc32(repr(plan).encode())
        self._to_read = [] if quiz else steps
        self.html = as_html.render(
            "viz/explaining/assets/stepper.html",
            name=story.names[story.root],
            svg=drawing.svg,
            steps=list(zip(steps, forms)),
            plan=plan,
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the page."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"a stepper is a web page: end the name {path} in .html.")
        return write_atomically(path, self.html)

    def _repr_html_(self) -> str:
        text = "\n\n".join(map(as_text.step, self._to_read))
        # In a frame of its own, the page shares no ids, styles or keys with the notebook.
        return (
            '<iframe title="Backpropagation, step by step" sandbox="allow-scripts" '
            'style="box-sizing:border-box;width:100%;height:620px;'
            'border:1px solid #d5dae1;border-radius:8px" '
            f'srcdoc="{escape(self.html)}"></iframe>'
            # In a notebook from another computer, Jupyter removes the frame and this style.
            "<style>.chalkgrad-untrusted{display:none}</style>"
            '<div class="chalkgrad-untrusted"><p>Run this cell again to get the buttons.</p>'
            f"<pre>{escape(text)}</pre></div>"
        )

    def __repr__(self) -> str:
        return "<Stepper: .save('steps.html') writes it>"


def _plan(step: Step, drawing: Drawing) -> dict[str, Any]:
    """What lights up at a step: the boxes that it finds, and the path that leads there."""
    assert step.scene
    found, path, _ = step.scene.marks(step, drawing)
    return {
        "number": step.number,
        "section": section_of(step),
        "forward": step.is_forward,
        "found": found,
        "path": path,
        "question": quizzing.question(step),
    }


def _subtotals(steps: Sequence[Step], drawing: Drawing) -> Iterator[dict[str, Any]]:
    """At a fork, what a scalar's gradient has grown to after each share."""
    totals: dict[Node, Array] = defaultdict(float)
    for step in steps:
        if not step.complete and step.gradient is not None and not np.ndim(step.gradient):
            (node,) = step.nodes
            totals[node] = totals[node] + step.gradient
            for id in drawing.ids(node).gradient:
                text = format_number(totals[node])
                yield {"id": id, "number": step.number, "text": text, "width": text_width(text, 1)}
