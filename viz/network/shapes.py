"""The pieces of SVG that a network is painted with, and their ids."""

from typing import Any

from ..drawing.fonts import svg_text, text_width
from .placing import Point

SMALL = 14  # points: the least that the back of a lecture hall can read
LINE = 18

Words = tuple[str, str, str]  # a piece of a line: the words, their colour, and their id or ""


def part_id(layer: int, neuron: int, part: str = "") -> str:
    """The id of a neuron in the SVG, or of its "in3" (an edge), "value", "gradients" and so on."""
    return f"n{layer}-{neuron}-{part}".rstrip("-")


def pill(
    paper: str,
    lines: list[list[Words]],
    centre: Point,
    outline: str = "none",
    size: float = SMALL,
    least: float = 0,
) -> str:
    """Lines of words on a patch of paper, so that no edge runs through them."""
    lines, framed = [line for line in lines if line], outline != "none"
    width = max(least, *(width_of(line, size) for line in lines)) + (12 if framed else 6)
    height = LINE * len(lines) + 5 * framed
    box = {"x": centre.x - width / 2, "y": centre.y - height / 2}
    shapes = [tag("rect", **box, width=width, height=height, rx=7, fill=paper, stroke=outline)]
    for row, line in enumerate(lines):
        y = centre.y + LINE * (row - (len(lines) - 1) / 2)
        shapes.append(words_at(line, Point(centre.x, y), size))
    return "".join(shapes)


def words_at(line: list[Words], centre: Point, size: float = SMALL) -> str:
    """One line of words in several colours."""
    x, pieces = centre.x - width_of(line, size) / 2, []
    for words, colour, id in line:
        if words.strip():
            shape = svg_text(words, x, centre.y, size, colour, anchor="start")
            pieces.append(group(id, "", shape))
        x += text_width(words, size)
    return "".join(pieces)


def group(id: str, kind: str, *shapes: str) -> str:
    """Shapes that the stepper can light up or hide together."""
    if not id:
        return "".join(shapes)
    attributes = f'id="{id}" class="{kind}"' if kind else f'id="{id}"'
    return f"<g {attributes}>{''.join(shapes)}</g>"


def width_of(line: list[Words], size: float = SMALL) -> float:
    """In points."""
    return sum(text_width(words, size) for words, _, _ in line)


def tag(name: str, **attributes: Any) -> str:
    """An empty element. `stroke_width` is written as stroke-width."""
    values = {key: round(x, 2) if isinstance(x, float) else x for key, x in attributes.items()}
    written = "".join(f' {key.replace("_", "-")}="{value}"' for key, value in values.items())
    return f"<{name}{written}/>"
