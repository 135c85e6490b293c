"""Measuring words and writing them in SVG, without asking the machine for any font.

Each text states its own length. So it keeps to its place even in a program that ignores the
font inside the picture, or for a letter that this font lacks.
"""

import base64
import html
import json
import math
import re
import unicodedata
from functools import cache
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent
FAMILY = "Chalkgrad Sans,Arial,Helvetica,sans-serif"
_MIDDLE = 0.35  # from the baseline up to the middle of a digit, as a part of the font's size


def text_width(words: str, size: float, *, bold: bool = False) -> float:
    """How wide the words are, in the units of `size`."""
    widths = _widths()["bold" if bold else "regular"]
    return size * sum(widths.get(c) or _guessed_width(c) for c in words)


def svg_text(
    words: str,
    x: float,
    y: float,
    size: float,
    colour: str,
    *,
    bold: bool = False,
    anchor: str = "middle",
    room: float = math.inf,
    **attributes: Any,
) -> str:
    """A `<text>` whose "start", "middle" or "end" is at `x`, and whose middle is at height `y`.

    Words that are wider than their `room` are squeezed.
    """
    words = "".join(c if c.isprintable() else " " for c in words)
    words = re.sub(r"^ | $|(?<= ) ", "\N{NO-BREAK SPACE}", words)  # SVG would drop these spaces
    attributes |= {"x": f"{x:.1f}", "y": f"{y + _MIDDLE * size:.1f}", "text-anchor": anchor}
    attributes |= {"font-size": f"{size:g}", "fill": colour}
    attributes |= {"font-weight": "bold"} if bold else {}
    attributes["textLength"] = f"{min(text_width(words, size, bold=bold), room):.1f}"
    attributes["lengthAdjust"] = "spacingAndGlyphs"
    written = "".join(f' {name}="{html.escape(str(value))}"' for name, value in attributes.items())
    return f"<text{written}>{html.escape(words, quote=False)}</text>"


def with_font(svg: str) -> str:
    """The SVG with the font inside it. A page of many pictures needs `font_style` just once."""
    return svg.replace(">", f">\n{font_style()}", 1)


@cache
def font_style() -> str:
    """A `<style>` that holds the font. The root of each SVG must have `FAMILY` as font-family."""
    rules = []
    for name, weight in ("regular", "normal"), ("bold", "bold"):
        data = base64.b64encode((FOLDER / f"{name}.woff2").read_bytes()).decode()
        source = f"url(data:font/woff2;base64,{data})"
        rules.append(f"@font-face{{font-family:Chalkgrad Sans;font-weight:{weight};src:{source}}}")
    return f"<style>{''.join(rules)}</style>"


@cache
def _widths() -> dict[str, dict[str, float]]:
    return json.loads((FOLDER / "widths.json").read_text(encoding="utf-8"))


def _guessed_width(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me"):  # an accent stands over its letter
        return 0
    return 1 if unicodedata.east_asian_width(character) in "WF" else 0.6
