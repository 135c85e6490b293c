"""The steps as a PowerPoint deck: a slide for each, with its picture and editable text."""

from __future__ import annotations

import io
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ....autograd import ChalkgradError
from ...drawing.layout import size_of
from ...drawing.structure.wrapping import SLIDE
from ...drawing.themes import THEMES
from ...formulas.text import text, width
from ..step import Step
from ..wording import side_by_side, spell
from . import as_text
from .outline import section_of

_THEME = THEMES["light"]
_WIDTH, _HEIGHT = SLIDE
_MARGIN, _TOP = 20, 48
_LETTER, _LINE = 0.61, 1.2  # of a font in which all letters are equally wide, as parts of its size
_SIZES = 14, 20  # of the formulas: the least that is wanted, and the most
_LEAST_PICTURE = 230  # points of height
_DPI = 144  # a slide is then 1920 pixels wide, as a projector is
_TITLE_ONLY = 5  # among the layouts of python-pptx's template


class Box(NamedTuple):
    """A part of a slide, in points."""

    left: float
    top: float
    width: float
    height: float


def deck(steps: Sequence[Step]) -> bytes:
    """The bytes of a .pptx file."""
    try:
        from pptx import Presentation
    except ImportError:
        raise ChalkgradError("a deck needs python-pptx: pip install python-pptx") from None
    slides: Any = Presentation()
    slides.slide_width, slides.slide_height = _units(_WIDTH, _HEIGHT)
    slides.core_properties.title = "Backpropagation, step by step"
    slides.core_properties.last_modified_by = ""
    for step in steps:
        _fill(slides.slides.add_slide(slides.slide_layouts[_TITLE_ONLY]), step)
    slides.save(file := io.BytesIO())
    return file.getvalue()


def _fill(slide: Any, step: Step) -> None:
    title = slide.shapes.title
    title.left, title.top, title.width, title.height = _units(_MARGIN, 10, 740, 36)
    _write(title, [step.title], max(12, min(24, 1250 / len(step.title))), _THEME.ink, bold=True)
    place = slide.shapes.add_textbox(*_units(770, 20, 170, 22))
    _write(place, [f"{section_of(step)} · {step.number}"], 14, _THEME.faint, right=True)

    picture = step.picture
    across, down = size_of(picture.svg)
    whole = Box(_MARGIN, _TOP, _WIDTH - 2 * _MARGIN, _HEIGHT - _TOP - 10)
    notes = [spell(note, text) for note in step.notes]
    blocks = [as_text.equations(row).splitlines() for row in side_by_side(step.equations)]
    blocks = [[*x, ""] if "⎡" in "".join(x) and x is not blocks[-1] else x for x in blocks]
    if across < 1.2 * down:  # a tall picture stands beside the text
        frame = Box(10, _TOP, 400, whole.height)
        area = whole._replace(left=420, width=_WIDTH - _MARGIN - 420)
    else:
        needed = _arrange(blocks, whole.width, 0)[2] + _notes_height(notes, whole.width)
        height = min(down * _WIDTH / across, max(_LEAST_PICTURE, whole.height - needed - 4))
        frame = Box(0, _TOP, _WIDTH, height)
        area = whole._replace(top=_TOP + height + 4, height=whole.height - height - 4)
    scale = min(frame.width / across, frame.height / down)
    corner = frame.left + (frame.width - scale * across) / 2, frame.top
    png = io.BytesIO(picture.png_at(_DPI * scale))
    image = slide.shapes.add_picture(png, *_units(*corner, scale * across))
    image._element.nvPicPr.cNvPr.set("descr", f"The picture at step {step.number}: {step.title}")

    below = _notes_height(notes, area.width)
    columns, size, height = _arrange(blocks, area.width, area.height - below)
    left = area.left
    for lines in columns:
        each = area.width * _letters(lines) / sum(map(_letters, columns))
        shape = slide.shapes.add_textbox(*_units(left, area.top, each, height))
        left += each
        _write(shape, lines, size, _THEME.ink, font="Consolas")
    if notes:
        shape = slide.shapes.add_textbox(*_units(area.left, area.top + height, area.width, below))
        _write(shape, notes, _SIZES[0], _THEME.faint)


def _arrange(
    blocks: list[list[str]], across: float, down: float
) -> tuple[list[list[str]], float, float]:
    """Equations in one column or two, their font's size, and their height.

    With 0 for `down`, the lowest layout at a size that can be read.
    """
    layouts = []
    for cut in range(len(blocks), 0, -1):
        columns = [sum(part, []) for part in (blocks[:cut], blocks[cut:]) if part]
        rows = max(map(len, columns))
        fits = across / (sum(map(_letters, columns)) * _LETTER)
        size = math.floor(min(_SIZES[1], fits, down / (rows * _LINE) if down else _SIZES[0]))
        layouts.append((columns, max(size, 6), rows * _LINE * max(size, 6) + 4))
    return max(layouts, key=lambda x: (x[1], 0 if down else -x[2]), default=([], _SIZES[0], 0))


def _letters(lines: list[str]) -> int:
    return max(map(width, lines)) + 1


def _notes_height(notes: list[str], across: float) -> float:
    return _LINE * _SIZES[0] * sum(math.ceil(len(x) * 0.55 * _SIZES[0] / across) for x in notes) + 4


def _write(
    shape: Any,
    lines: list[str],
    size: float,
    colour: str,
    *,
    font: str = "Calibri",
    bold: bool = False,
    right: bool = False,
) -> None:
    from pptx.dml.color import RGBColor
    from pptx.enum.text import MSO_AUTO_SIZE, PP_ALIGN

    frame = shape.text_frame
    frame.text, frame.word_wrap, frame.auto_size = "\n".join(lines), True, MSO_AUTO_SIZE.NONE
    frame.margin_left = frame.margin_right = frame.margin_top = frame.margin_bottom = 0
    for paragraph in frame.paragraphs:
        paragraph.alignment = PP_ALIGN.RIGHT if right else PP_ALIGN.LEFT
        for look in (run.font for run in paragraph.runs or [paragraph.add_run()]):
            look.name, look.size, look.bold = font, *_units(round(size)), bold
            look.color.rgb = RGBColor.from_string(colour.removeprefix("#"))


def _units(*points: float) -> list[int]:
    """Office counts 12,700 units to a point."""
    return [round(12_700 * x) for x in points]
