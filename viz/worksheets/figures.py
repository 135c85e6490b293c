"""Each problem's graph, turned and scaled for the page."""

from collections.abc import Sequence
from typing import NamedTuple

from ..drawing import draw_nodes
from ..drawing.drawing import Direction
from ..drawing.layout import render_svgs, scaled, size_of
from .problems import Problem, Sheet

_WIDTH, _HEIGHT = 510, 540  # points: what A4 and Letter both leave, under a heading and a question
_LEAST_SCALE = 0.68  # at which a box for a number is 12 by 6 mm


class Figure(NamedTuple):
    """A graph that fits the page. If its boxes would be too small, it shows only its names."""

    svg: str
    readable: bool


def figures(sheets: Sequence[Sheet], *, blank: bool) -> list[list[Figure]]:
    """A figure for each problem of each sheet. The variants of a problem are drawn alike."""
    plans = [_plan(problem, blank) for problem in sheets[0].problems]
    jobs = [(problem, *plan) for sheet in sheets for problem, plan in zip(sheet.problems, plans)]
    svgs = render_svgs([_dot(*job, blank, f"p{number}-") for number, job in enumerate(jobs)])
    scaled = map(_scaled, svgs)
    return [[Figure(next(scaled), readable) for _, readable in plans] for _ in sheets]


def _plan(problem: Problem, blank: bool) -> tuple[Direction, bool]:
    """The direction, and whether the numbers have room. Left to right takes less paper."""
    plans: list[tuple[Direction, bool]] = [("LR", True), ("TB", True), ("LR", False), ("TB", False)]
    scales = dict(zip(plans, map(_scale, render_svgs([_dot(problem, *x, blank) for x in plans]))))
    fitting = (plan for plan in plans[:2] if scales[plan] >= _LEAST_SCALE)
    return next(fitting, max(plans[2:], key=scales.__getitem__))


def _dot(
    problem: Problem, direction: Direction, numbers: bool, blank: bool, prefix: str = ""
) -> str:
    return draw_nodes(
        [problem.result.node],
        problem.names,
        gradients=problem.gradients,
        values=numbers,
        local_gradients=numbers,
        blanks=("values", "gradients", "locals") if blank else (),
        every_entry=True,
        prefix=prefix,
        direction=direction,
        legend=False,
        max_nodes=300,
    ).dot


def _scale(svg: str) -> float:
    width, height = size_of(svg)
    return min(1, _WIDTH / width, _HEIGHT / height)


def _scaled(svg: str) -> str:
    return scaled(svg, _scale(svg))
