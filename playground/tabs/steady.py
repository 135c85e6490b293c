"""A layout that stays still while the numbers in it change.

Graphviz is given boxes in place of words (see viz/drawing/placeholders.py). Here every number gets
a box of the same width, and the boxes' ids no longer say what goes into them. So other values give
the very same DOT, which is laid out only once.
"""

import json
import math
import re
from collections.abc import Callable
from functools import lru_cache

from ...viz.drawing.fonts import text_width

_BOX = re.compile(r'ID="words_(?P<code>[0-9a-f]+)"(?P<between>[^>]*) WIDTH="(?P<width>\d+)"')
_NUMBER = re.compile(r"(?P<before>.*= |‖grad‖ )?−?[\d.]+(e−?\d+)?")
_ROOM = "−0.0000"  # a longer number is squeezed


class SteadyLayout:
    """Turns DOT into SVG, as `graphviz` does."""

    def __init__(self, graphviz: Callable[[str], str]) -> None:
        self.graphviz = lru_cache(maxsize=16)(graphviz)

    def __call__(self, dot: str) -> str:
        codes = []

        def numbered(box: re.Match[str]) -> str:
            codes.append(box["code"])
            words, size, *_ = json.loads(bytes.fromhex(box["code"]))
            width = box["width"]
            if number := _NUMBER.fullmatch(words):
                width = math.ceil(text_width((number["before"] or "") + _ROOM, size))
            return f'ID="words_{len(codes) - 1}"{box["between"]} WIDTH="{width}"'

        svg = self.graphviz(_BOX.sub(numbered, dot))
        return re.sub(r'(id="(?:a_)?words_)(\d+)', lambda id: id[1] + codes[int(id[2])], svg)
