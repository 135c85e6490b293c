"""Steps as HTML, with the formulas in MathML. The templates are in ../assets/."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .... import templating
from ...formulas.expressions import Entries, Expression, Word, parts
from ...formulas.mathml import mathml
from ..wording import Equation

if TYPE_CHECKING:
    from ..step import Step


def step(step: Step) -> str:
    """One step, as a piece of a page."""
    return render("viz/explaining/assets/step.html", step=step, form=None)


def render(template: str, **values: Any) -> str:
    """Fill in a template that writes formulas with the macros of assets/formulas.html."""
    return templating.render(
        template, mathml=mathml, is_word=_is_word, has_numbers=_has_numbers, **values
    )


def _is_word(formula: Expression) -> bool:
    return type(formula) is Word


def _has_numbers(side: Expression, equation: Equation) -> bool:
    numbers = any(isinstance(part, Entries) for part in parts(side))
    return numbers or side is equation.sides[-1]
