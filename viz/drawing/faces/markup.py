"""Graphviz's HTML-like labels. Every piece of text goes through `text`, and so stays text."""

import html
from typing import Any

_LONGEST = 60  # characters


def text(words: str, colour: str, size: float = 14, *, bold: bool = False) -> str:
    """Some words, in a colour and a size."""
    words = "".join(c if c.isprintable() else " " for c in words)
    # Even here, Graphviz would replace \N and its kin by the names of things.
    escaped = html.escape(words, quote=False).replace("\\", "\\\\") or " "
    inner = f"<B>{escaped}</B>" if bold else escaped
    return f'<FONT COLOR="{colour}" POINT-SIZE="{size:g}">{inner}</FONT>'


def shortened(words: str, limit: int = _LONGEST) -> str:
    """The words, without their middle if they are too long."""
    return words if len(words) <= limit else f"{words[: limit // 2]}…{words[1 - limit // 2 :]}"


def cell(content: str = "", id: str | None = None, **attributes: Any) -> str:
    """A table's cell. Graphviz keeps its id in the SVG only if it is a link: see `layout.py`."""
    if id:
        attributes |= {"id": id, "href": "#"}
    return f"<TD{_attributes(attributes)}>{content}</TD>"


def table(rows: list[list[str]], **attributes: Any) -> str:
    """A table of cells, with no borders or gaps unless they are asked for."""
    attributes = {"border": 0, "cellspacing": 0, "cellpadding": 1} | attributes
    body = "".join(f"<TR>{''.join(row)}</TR>" for row in rows)
    return f"<TABLE{_attributes(attributes)}>{body}</TABLE>"


def stack(lines: list[str], **attributes: Any) -> str:
    """Lines of marked-up text, one under another."""
    return table([[cell(line, **attributes)] for line in lines], cellpadding=0)


def _attributes(attributes: dict[str, Any]) -> str:
    return "".join(f' {name.upper()}="{value}"' for name, value in attributes.items())
