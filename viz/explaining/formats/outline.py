"""How steps fall into sections, in every format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..step import Step


def section_of(step: Step) -> str:
    """The title of the section that a step stands in."""
    if step.kind in ("update", "next", "change"):
        return "Update"
    return "Forward pass" if step.is_forward else "Backward pass"


def sections(steps: Sequence[Step]) -> Iterator[tuple[str, list[Step]]]:
    """Each section's title and steps."""
    return ((title, list(group)) for title, group in groupby(steps, section_of))


def needs_heading(step: Step) -> bool:
    """On paper, `z = w · x` needs no "Compute z" above it."""
    return not (step.kind == "forward" and step.heading[0] == "Compute ")
