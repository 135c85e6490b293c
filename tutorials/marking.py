"""`mark` and `hint`: what a student calls under an exercise."""

import ast
import html
import inspect
import random
import re
import textwrap
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np

from .. import get_rng_state, set_rng_state
from ..autograd import InputError, enable_grad, manual_seed
from ..checker import Report, failing_line
from .exercise import Exercise, Unfinished, WrongAnswer

COLOURS = {"right": "#2e8540", "wrong": "#d1362f", "not yet": "#888888"}


@dataclass(frozen=True, repr=False)
class Mark:
    """The verdict on one answer. It is true if the answer is right, and a notebook shows it."""

    number: str
    verdict: Literal["right", "wrong", "not yet"]
    reason: str = ""
    report: Report | None = None
    hint: str = ""

    def __bool__(self) -> bool:
        return self.verdict == "right"

    def __repr__(self) -> str:
        blocks = [_fill(f"Exercise {self.number}: {self.verdict}. {self.reason}")]
        if self.report is not None:
            blocks.append(str(self.report))
        if self.hint:
            blocks.append(_fill(f"Hint: {self.hint}"))
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        blocks = [f"<p><b>Exercise {self.number}: {self.verdict}.</b> {_html(self.reason)}</p>"]
        if self.report is not None:
            blocks.append(self.report._repr_html_())
        if self.hint:
            blocks.append(f"<p><b>Hint:</b> {_html(self.hint)}</p>")
        style = f"border-left:4px solid {COLOURS[self.verdict]};padding:1px 12px;max-width:48em"
        return f'<div style="{style}">{"".join(blocks)}</div>'


def mark(number: str, *answers: Any) -> Mark:
    """Mark the answer to an exercise, such as "1.2". A mistake in the answer never raises.

    An answer that has a `...` left in it, or raises `NotImplementedError`, is not yet finished.
    """
    exercise = _find(number)
    if _has_blank(answers):
        return _not_yet(number)
    try:
        with enable_grad(), _fixed_seeds():
            exercise.check(*answers)
    except Unfinished as error:
        return _not_yet(number, str(error))
    except NotImplementedError as error:
        line = failing_line(error)
        return _not_yet(number, line.function if line else "")
    except Exception as error:
        if unfinished := next(filter(_has_blank_line, answers), None):
            return _not_yet(number, unfinished.__name__)
        if isinstance(error, WrongAnswer):
            return Mark(number, "wrong", str(error), error.report, exercise.hint)
        return Mark(number, "wrong", _describe(error), hint=exercise.hint)
    return Mark(number, "right")


def hint(number: str) -> None:
    """Print the hint for an exercise, such as "1.2"."""
    print(_fill(_find(number).hint))


def _find(number: str) -> Exercise:
    if parts := re.fullmatch(r"(\d+)\.(\d+)", str(number)):
        lesson = f"{__package__}.checks.lesson_{int(parts[1]):02}"
        if find_spec(lesson) and hasattr(checks := import_module(lesson), f"exercise_{parts[2]}"):
            return getattr(checks, f"exercise_{parts[2]}")
    raise InputError(f'there is no exercise {number!r}. Give its number as written, as in "1.2".')


@contextmanager
def _fixed_seeds() -> Iterator[None]:
    """Give an answer the same random numbers each time, and leave the student's own unchanged."""
    with ExitStack() as afterwards:
        afterwards.callback(set_rng_state, get_rng_state())
        afterwards.callback(np.random.set_state, np.random.get_state())
        afterwards.callback(random.setstate, random.getstate())
        for seed in (manual_seed, np.random.seed, random.seed):
            seed(0)
        yield


def _not_yet(number: str, function: str = "") -> Mark:
    unfinished = f"`{function}` is unfinished. " if function else ""
    return Mark(number, "not yet", f'{unfinished}For a hint, run `hint("{number}")`.')


def _has_blank(answer: Any) -> bool:
    if isinstance(answer, dict):
        answer = list(answer.values())
    return any(map(_has_blank, answer)) if isinstance(answer, list | tuple) else answer is ...


def _has_blank_line(answer: Any) -> bool:
    """Whether a function's source has a `...` that is not an index, as in `x[..., 0]`."""
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(answer)))))
    except (OSError, SyntaxError, TypeError):
        return False
    indices = {n for node in nodes if isinstance(node, ast.Subscript) for n in ast.walk(node.slice)}
    return any(isinstance(n, ast.Constant) and n.value is ... for n in nodes if n not in indices)


def _describe(error: Exception) -> str:
    """An exception, with the last line of the student's own that it passed through."""
    problem = f"{type(error).__name__}: {error}"
    line = failing_line(error)
    if line is None:
        return f"The answer does not have the form that the exercise asks for ({problem})."
    culprit = f"The line `{line.text}`" if line.text else "Your code"
    return f"{culprit} raised {problem}"


def _html(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))


def _fill(text: str) -> str:
    return textwrap.fill(text, 88, break_long_words=False, break_on_hyphens=False)
