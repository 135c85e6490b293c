"""Backpropagation told step by step: as text, Markdown, LaTeX, or a page to step through."""

from .explanation import Explanation, explain
from .step import Step
from .stepper import Stepper

__all__ = ["Explanation", "Step", "Stepper", "explain"]
