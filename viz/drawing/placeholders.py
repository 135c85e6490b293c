"""Keeping the machine's fonts out of a layout.

Graphviz measures words in whatever font it finds. So for an SVG it gets no words: each becomes
an empty box of the size that it has in our own font, and is written into that box afterwards.
Both steps are plain text work, so any Graphviz may run between them, such as a browser's viz.js.
"""

import html
import json
import math
import re

from .fonts import svg_text, text_width

_LINE_HEIGHT = 1.15
_WORDS = re.compile(  # as `markup.text` writes them, with the cell that they stand in
    r'(?P<cell><TD[^>]*>)?<FONT COLOR="(?P<colour>[^"]*)" POINT-SIZE="(?P<size>[\d.]+)">'
    r"(?P<bold><B>)?(?P<words>[^<]*)(?:</B>)?</FONT>"
)
_BOX = re.compile(
    r'<g id="(?:a_)?words_(?P<code>[0-9a-f]+)">.*?points="(?P<corners>[^"]*)".*?</g>', re.DOTALL
)


def without_words(dot: str) -> str:
    """The DOT with a box for each piece of text. The box's id says what belongs in it."""

    def box(found: re.Match[str]) -> str:
        cell, size, bold = found["cell"] or "", float(found["size"]), bool(found["bold"])
        words = html.unescape(found["words"].replace("\\\\", "\\"))
        anchor = (
            "start" if 'ALIGN="left"' in cell else "end" if 'ALIGN="right"' in cell else "middle"
        )
        code = json.dumps([words, size, found["colour"], bold, anchor]).encode().hex()
        width = max(1, math.ceil(text_width(words, size, bold=bold)))
        return (
            f'{cell}<TABLE ID="words_{code}" HREF="#" BGCOLOR="black" WIDTH="{width}" '
            f'HEIGHT="{round(_LINE_HEIGHT * size)}" BORDER="0" CELLSPACING="0" '
            'CELLPADDING="0"><TR><TD></TD></TR></TABLE>'
        )

    return _WORDS.sub(box, dot)


def with_words(svg: str) -> str:
    """The SVG of such a DOT, with the words in place of their boxes."""

    def written(found: re.Match[str]) -> str:
        words, size, colour, bold, anchor = json.loads(bytes.fromhex(found["code"]))
        numbers = [float(number) for number in re.split("[ ,]", found["corners"])]
        (left, *_, right), (top, *_, bottom) = sorted(numbers[::2]), sorted(numbers[1::2])
        x = {"start": left, "middle": (left + right) / 2, "end": right}[anchor]
        y = (top + bottom) / 2
        return svg_text(words, x, y, size, colour, bold=bold, anchor=anchor, room=right - left)

    return _BOX.sub(written, svg)
