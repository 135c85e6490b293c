"""Formulas for any op, forward and backward, as Unicode text, LaTeX and MathML."""

from .brief import local_gradient
from .expressions import Expression, Symbol
from .latex import latex
from .mathml import mathml
from .parsing import fill_formula, forward_formula
from .text import text

__all__ = [
    "Expression",
    "Symbol",
    "fill_formula",
    "forward_formula",
    "latex",
    "local_gradient",
    "mathml",
    "text",
]
