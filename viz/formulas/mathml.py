"""Formulas as MathML, which browsers draw without a script or a font to download."""

import re
from html import escape

from .expressions import Expression
from .typesetting import Typesetter

_LONG = 36  # characters. A longer part is written so that it can run on in the next line.
_WIDE = 8  # entries of a row. The same goes for a wider one.
_BREAK = ""  # among a row's pieces, a place where a line may end


class _Row(str):
    """An `<mrow>` that remembers its pieces, with those of the rows inside it."""

    pieces: list[str]


def _pieces(element: str) -> list[str]:
    return element.pieces if isinstance(element, _Row) else [element]


def _breakable(element: str, pieces: list[str]) -> _Row:
    row = _Row(element)
    row.pieces = pieces
    return row


def _is_long(element: str) -> bool:
    return "<mtable" not in element and len(re.sub(r"<[^>]*>|&#160", "", element)) > _LONG


def _tag(name: str, *inside: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{''.join(inside)}</{name}>"


class MathML(Typesetter):
    """Each piece is one element. Brackets that grow are borders, drawn by the page's style sheet:
    a browser stretches a bracket's glyph only if a mathematics font is installed."""

    def runs(self, formula: Expression) -> list[str]:
        """The formula in parts, between which a line may end. Browsers do not wrap MathML."""
        runs = [""]
        for piece in _pieces(self(formula)):
            if piece == _BREAK:
                runs.append("")
            runs[-1] += piece
        return [run for run in runs if run]

    def word(self, text: str) -> str:
        return _tag("mtext", escape(text).replace(" ", "&#160;"))

    def letter(self, letter: str, *, hat: bool = False) -> str:
        variable = _tag("mi", letter)
        return f'<mover accent="true">{variable}<mo>ˆ</mo></mover>' if hat else variable

    def numeral(self, text: str) -> str:
        return _tag("mn", text)

    def sign(self, sign: str) -> str:
        if sign == "𝟏":
            return _tag("mn", "1", style="bold")
        if sign == ",":
            return _breakable(_tag("mo", sign), [_tag("mo", sign), _BREAK])
        if sign == "∑":
            return _tag("mo", sign)
        return f'<mo lspace="0" rspace="0">{escape(sign)}</mo>'

    def infix(self, sign: str) -> str:
        operator = f'<mo lspace="0.22em" rspace="0.22em">{escape(sign)}</mo>'
        return _breakable(operator, [_BREAK, operator])

    def row(self, *pieces: str) -> str:
        return _breakable(_tag("mrow", *pieces), [x for piece in pieces for x in _pieces(piece)])

    def fenced(self, fences: str, inside: str) -> str:
        tall = ("<mfrac" in inside or "<mtable" in inside) and not _is_long(inside)
        if tall and fences in ("()", "[]"):
            return _tag("mrow", inside, style="round" if fences == "()" else "square")
        attributes = f'stretchy="{str(tall).lower()}" lspace="0" rspace="0"'
        left, right = (f"<mo {attributes}>{fence}</mo>" for fence in fences)
        return _tag("mrow", left, inside, right) if tall else self.row(left, inside, right)

    def fraction(self, top: str, bottom: str) -> str:
        if _is_long(top) or _is_long(bottom):
            top, bottom = (
                x if len(_pieces(x)) < 2 else self.fenced("()", x) for x in (top, bottom)
            )
            return self.fenced("()", self.row(top, self.infix("/"), bottom))
        return _tag("mfrac", top, bottom)

    def script(self, base: str, script: str, *, raised: bool) -> str:
        if _is_long(script) and raised:
            return self.row(base, self.sign("^"), self.fenced("()", script))
        if _is_long(base) and len(_pieces(base)) > 1:  # it goes on the closing bracket
            *first, last = _pieces(base)
            return self.row(*first, self.script(last, script, raised=raised))
        if raised and base.startswith("<msub>"):  # one above the other, as in W₁ᵀ
            return _tag("msubsup", base.removeprefix("<msub>").removesuffix("</msub>"), script)
        return _tag("msup" if raised else "msub", base, script)

    def root(self, inside: str) -> str:
        if _is_long(inside):
            return self.row(self.sign("√"), self.fenced("()", inside))
        return _tag("msqrt", inside)

    def matrix(self, rows: list[list[str]]) -> str:
        if len(rows) == 1 and len(rows[0]) > _WIDE and "<mtable" not in rows[0][0]:
            gap = '<mspace width="0.7em"></mspace>', _BREAK
            entries = [piece for cell in rows[0] for piece in (*gap, cell)]
            return self.fenced("[]", self.row(*entries[len(gap) :]))
        lines = [_tag("mtr", *(_tag("mtd", cell) for cell in row)) for row in rows]
        return _tag("mrow", _tag("mtable", *lines), style="square")

    def marked(self, role: str, inside: str, *, labelled: bool) -> str:
        if not labelled or _is_long(inside):
            coloured = [piece and _tag("mrow", piece, style=role) for piece in _pieces(inside)]
            return _breakable(_tag("mrow", inside, style=role), coloured)
        # The gaps are spaces, as Firefox would set the label into a padding.
        braced = _tag("munder", inside, '<mspace height="0.2em"></mspace>', style="braced")
        label = _tag("mrow", '<mspace height="1em"></mspace>', self.word(role))
        return _tag("munder", braced, label, style=role)


mathml = MathML()
