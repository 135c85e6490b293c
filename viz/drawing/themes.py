"""The colours. Blue against orange survives colour blindness, and no meaning rests on colour alone:
each kind of card has its own border too, so a picture can be printed in grey."""

from typing import NamedTuple


class Theme(NamedTuple):
    """A colour for each thing that is drawn. A pair is a fill and its outline."""

    paper: str
    ink: str
    faint: str  # small print
    line: str  # arrows
    rule: str  # between the cells of a table
    gradient: str
    local: str
    alarm: str  # NaN and infinity
    panels: tuple[str, str]  # open modules, by turns
    op: tuple[str, str]
    fold: tuple[str, str]
    input: tuple[str, str]
    parameter: tuple[str, str]
    result: tuple[str, str]
    constant: tuple[str, str]


THEMES = {
    "light": Theme(
        paper="#ffffff",
        ink="#1b2330",
        faint="#5b6675",
        line="#6b7685",
        rule="#d5dae1",
        gradient="#b4320a",
        local="#00695f",
        alarm="#c4007a",
        panels=("#f5f6f9", "#e9ecf2"),
        op=("#334155", "#334155"),
        fold=("#e6e1f7", "#5b4ba6"),
        input=("#dcedfb", "#0b6cb0"),
        parameter=("#fff0cf", "#c77f00"),
        result=("#ffffff", "#8d97a5"),
        constant=("#ffffff", "#8d97a5"),
    ),
    "dark": Theme(
        paper="#15191f",
        ink="#eef1f5",
        faint="#a9b3c1",
        line="#98a3b3",
        rule="#414a57",
        gradient="#ffa07d",
        local="#62d6c3",
        alarm="#ff7ac8",
        panels=("#1d222a", "#272e38"),
        op=("#cbd5e1", "#cbd5e1"),
        fold=("#322b57", "#ab9cf2"),
        input=("#12334d", "#62b5f0"),
        parameter=("#3d2f0e", "#eab03c"),
        result=("#15191f", "#7d8898"),
        constant=("#15191f", "#7d8898"),
    ),
}

# Graphviz's style and pen width for each kind of card.
BORDERS = {
    "input": ("filled", 1.4),
    "parameter": ("filled,rounded", 2.4),
    "result": ("filled,rounded", 1.0),
    "constant": ("filled,rounded,dashed", 1.0),
}
