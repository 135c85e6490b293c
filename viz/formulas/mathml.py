"""Formulas as MathML, which browsers draw without a script or a font to download."""

from html import escape

from .typesetting import Typesetter


def _tag(name: str, *inside: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f"<{name}{attribute}>{''.join(inside)}</{name}>"


class MathML(Typesetter):
    """Each piece is one element. Brackets that grow are borders, drawn by the page's style sheet:
    a browser stretches a bracket's glyph only if a mathematics font is installed."""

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
        if sign in ",∑":
            return _tag("mo", sign)
        return f'<mo lspace="0" rspace="0">{escape(sign)}</mo>'

    def infix(self, sign: str) -> str:
        return f'<mo lspace="0.22em" rspace="0.22em">{escape(sign)}</mo>'

    def row(self, *pieces: str) -> str:
        return _tag("mrow", *pieces)

    def fenced(self, fences: str, inside: str) -> str:
        tall = "<mfrac" in inside or "<mtable" in inside
        if tall and fences in ("()", "[]"):
            return _tag("mrow", inside, style="round" if fences == "()" else "square")
        attributes = f'stretchy="{str(tall).lower()}" lspace="0" rspace="0"'
        left, right = (f"<mo {attributes}>{fence}</mo>" for fence in fences)
        return self.row(left, inside, right)

    def fraction(self, top: str, bottom: str) -> str:
        return _tag("mfrac", top, bottom)

    def script(self, base: str, script: str, *, raised: bool) -> str:
        if raised and base.startswith("<msub>"):  # one above the other, as in W₁ᵀ
            return _tag("msubsup", base.removeprefix("<msub>").removesuffix("</msub>"), script)
        return _tag("msup" if raised else "msub", base, script)

    def root(self, inside: str) -> str:
        return _tag("msqrt", inside)

    def matrix(self, rows: list[list[str]]) -> str:
        lines = [_tag("mtr", *(_tag("mtd", cell) for cell in row)) for row in rows]
        return _tag("mrow", _tag("mtable", *lines), style="square")

    def marked(self, role: str, inside: str, *, labelled: bool) -> str:
        if not labelled:
            return _tag("mrow", inside, style=role)
        return _tag("munder", _tag("mrow", inside, style="braced"), self.word(role), style=role)


mathml = MathML()
