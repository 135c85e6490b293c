"""Filling in the Jinja2 templates that our HTML pages are made of."""

from __future__ import annotations

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

ROOT = Path(__file__).parent


def render(template: str, **values: Any) -> str:
    """Fill in a template, named by its path in the package. Text is escaped unless marked safe."""
    return _environment().get_template(template).render(values)


@functools.cache
def asset(path: str) -> str:
    """A style sheet or a script, exactly as it is in its file."""
    return (ROOT / path).read_text(encoding="utf-8")


@functools.cache
def _environment() -> Environment:
    import jinja2  # here, so that a program that writes no page does not wait for it

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["asset"] = asset
    return environment
