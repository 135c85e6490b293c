"""Formulas as LaTeX: for pdflatex with amsmath, and for the MathJax or KaTeX of a notebook."""

import unicodedata

from .typesetting import Typesetter

_SIGNS = {
    **{"−": "-", "·": r"\cdot", "×": r"\times", "⊙": r"\odot", "mod": r"\bmod", "∂": r"\partial"},
    **{"←": r"\leftarrow"},
    **{"≤": r"\le", "≥": r"\ge", "≠": r"\ne", "∧": r"\land", "∨": r"\lor", "⊕": r"\oplus"},
    **{"¬": r"\lnot", "⊤": r"\top", "∑": r"\sum", "𝟏": r"\mathbf{1}", "…": r"\dots"},
    **{"‖": r"\Vert", "|": r"\vert", "⌊": r"\lfloor", "⌋": r"\rfloor", "⌈": r"\lceil"},
    **{"⌉": r"\rceil", "∞": r"\infty", "∇": r"\nabla", "→": r"\to", "ℓ": r"\ell"},
}
# Text is set in math mode, where LaTeX, MathJax and KaTeX agree on how to escape it.
_ESCAPES = {
    **{c: f"\\{c}" for c in "#$%&_{} "},
    **{c: f"{{{c}}}" for c in "<>=+:;,!?"},
    **{c: rf"\text{{{c}}}" for c in "-'\""},
    **{"\\": r"{\backslash}", "^": r"\hat{\ }", "~": r"{\sim}", "`": r"\grave{\ }", "*": r"{\ast}"},
    **{"[": r"{\lbrack}", "]": r"{\rbrack}"},
    **{sign: f"{{{command}}}" for sign, command in _SIGNS.items()},
}
# GitHub reads a formula as Markdown first, and so drops a backslash that stands before a sign.
_MARKDOWN_ESCAPES = {
    **{c: rf"\text{{{wide}}}" for c, wide in zip("#$%&", "＃＄％＆")},
    **{"_": r"\underline{\ }", "{": r"{\lbrace}", "}": r"{\rbrace}", "<": r"{\lt}", ">": r"{\gt}"},
}
_GREEK_NAMES = """
    alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma
    sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
"""
_GREEK = dict(zip("αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))
_COLOURS = {"upstream": "0.71,0.2,0.04", "local": "0,0.41,0.37"}  # as in the drawings


class Latex(Typesetter):
    """Each piece is math-mode source. A notebook shows any character, but has no named colours."""

    def __init__(self, *, notebook: bool) -> None:
        self.notebook = notebook
        self.new_row = r"\cr" if notebook else "\\\\"
        self._below = " _ " if notebook else "_"  # between spaces, it cannot start italics

    def word(self, text: str) -> str:
        return rf"\mathrm{{{''.join(map(self._character, text))}}}" if text else ""

    def _character(self, c: str) -> str:
        if self.notebook and c in _MARKDOWN_ESCAPES:
            return _MARKDOWN_ESCAPES[c]
        if c in _ESCAPES:
            return _ESCAPES[c]
        if c in _GREEK:
            return f"{{\\{_GREEK[c]}}}"
        if c.isascii() and c.isprintable():
            return c
        kind, _, plain = unicodedata.decomposition(c).partition(" ")
        if kind in ("<sub>", "<super>") and " " not in plain:
            return self.script("{}", self._character(chr(int(plain, 16))), raised=kind != "<sub>")
        accented = c.isalpha() and ("À" <= c <= "ÿ" or c <= "ž" and plain and kind[0] != "<")
        if accented or self.notebook and c.isprintable():
            return rf"\text{{{c}}}"
        return rf"{{\langle}}U{{+}}{ord(c):04X}{{\rangle}}"  # pdflatex has no glyph for it

    def letter(self, letter: str, *, hat: bool = False) -> str:
        source = f"\\{_GREEK[letter]}" if letter in _GREEK else self._character(letter)
        return rf"\hat{{{source}}}" if hat else source

    def function(self, name: str) -> str:
        upright = super().function(name)  # GitHub refuses \operatorname
        return upright if self.notebook else upright.replace(r"\mathrm", r"\operatorname", 1)

    def numeral(self, text: str) -> str:
        return self.word(text) if text == "NaN" else "".join(_SIGNS.get(c, c) for c in text)

    def sign(self, sign: str) -> str:
        return _SIGNS.get(sign, sign)

    def row(self, *pieces: str) -> str:
        return " ".join(filter(None, pieces)).replace(" ,", ",")

    def fenced(self, fences: str, inside: str) -> str:
        left, right = map(self.sign, fences)
        if fences in ("()", "[]") and not any(x in inside for x in (r"\frac", r"\begin", r"\sum")):
            return f"{left}{inside}{right}"
        return rf"{{\left{left} {inside} \right{right}}}"

    def fraction(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def script(self, base: str, script: str, *, raised: bool) -> str:
        mark = "^" if raised else self._below
        return f"{{{base}}}{mark}{{{script}}}" if mark in base else f"{base}{mark}{{{script}}}"

    def root(self, inside: str) -> str:
        return rf"\sqrt{{{inside}}}"

    def matrix(self, rows: list[list[str]]) -> str:
        body = f" {self.new_row} ".join(" & ".join(row) for row in rows)
        return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"

    def marked(self, role: str, inside: str, *, labelled: bool) -> str:
        if labelled:
            inside = rf"\underbrace{{{inside}}}{self._below}{{\text{{{role}}}}}"
        colour = "" if self.notebook else rf"\color[rgb]{{{_COLOURS[role]}}} "
        return f"{{{colour}{inside}}}" if labelled or colour else inside


latex = Latex(notebook=False)
notebook_latex = Latex(notebook=True)
