"""From mathematics as people type it to Python's syntax: `2x^2`, `w·x`, `sin x`, `|x|`, `e⁻ˣ`.

Where a spelling could mean two things, as `1/2x` does, we ask and do not guess. In the result
`%` stands for a dot or for two factors side by side, and each name ends in `_`, so that even
`lambda` can be a variable.
"""

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass

from ..autograd import InputError

LONGEST = 4000  # characters
MOST_TOKENS = 1000
DEEPEST = 50  # brackets within brackets

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(rf"({NUMBER}|{NAME}|\*\*|\S)")
_MODULE = re.compile(r"\b(?:(?:np|numpy|torch|math|cg|chalkgrad|nn|functional|F)\.)+(?=\w\w)")
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿˣʸᶻᵀ"
_SIGNS = str.maketrans(
    dict.fromkeys("−–—‐‑‒", "-")
    | dict.fromkeys("×∗⊙∘", "*")
    | dict.fromkeys("÷⁄∕", "/")
    | dict.fromkeys("⋅•∙·", " · ")
    | dict.fromkeys("\u200b\ufeff", "")
    | {"√": " sqrt ", "∑": " sum ", "π": " pi ", "⊤": "T", "\n": ";", "ˆ": "^", "{": "(", "}": ")"}
)
_SAYS = {"^": "**", "·": "%"}
_MENDS = {
    "\\": "LaTeX is not read: write a/b for \\frac{a}{b}, and sin(x) for \\sin x.",
    "'": "For a transpose write W.T.",
    "%": "For a percentage write a decimal, such as 0.05.",
    "‖": "For a length write norm(x).",
    "<": "For a choice between values use max(a, b), min(a, b) or relu(x).",
    ">": "For a choice between values use max(a, b), min(a, b) or relu(x).",
}


def plain(text: str) -> str:
    """The text with ordinary signs in place of typographic ones."""
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"^({raised[0]}) ", text)
    text = re.sub(r"(\d*)\s*([¼-¾⅐-⅞])", lambda x: f" ({x[1] or 0}+{x[2]})", text)
    return unicodedata.normalize("NFKC", text).translate(_SIGNS)


def to_python(text: str, functions: Collection[str], variables: Collection[str]) -> str:
    """Python source with the same meaning, given the names that have values."""
    if len(text) > LONGEST:
        raise InputError(f"the expression has {len(text):,} characters; the limit is {LONGEST:,}.")
    text = _MODULE.sub("", plain(text)).replace(".*", "*").strip("; \t\r")
    text = re.sub(r"^\s*(\w+)\s*\([\w\s,]*\)\s*=", r"\1 =", text)  # f(x, y) = ...
    known = {*variables, *re.findall(rf"(?:^|;)\s*({NAME})\s*=", text)}
    if "T" not in known:
        text = re.sub(r"\^\s*(?:T\b|\(T\))", ".T ", text)
    if text.count("||") > 1:
        raise InputError("for a length write norm(x), and for nested bars abs(...).")
    pieces = _TOKEN.split(text)  # by turns the space before a token, and the token
    if len(pieces) // 2 > MOST_TOKENS:
        raise InputError(f"the expression has over {MOST_TOKENS:,} symbols. Write it in Python.")
    reader = _Reader({name for name in pieces if name.lower() in functions} - known, known)
    tokens = [*pieces[1::2], "", ""]
    for at, gap in enumerate(pieces[:-1:2]):
        reader.take(tokens[at], bool(gap), tokens[at + 1], tokens[at + 2])
    return reader.finish()


@dataclass
class _Level:
    """The state within one pair of brackets."""

    closer: str
    divided: bool = False  # the current term has a `/`
    raised: bool = False  # the last factor is an exponent


class _Reader:
    def __init__(self, functions: set[str], variables: set[str]) -> None:
        self.functions, self.variables = functions, variables
        self.out: list[str] = []
        self.levels = [_Level("")]
        self.after_operand = False
        self.bare_call = False  # in `sin x`, between the two

    def take(self, token: str, spaced: bool, following: str, then: str) -> None:
        if token == self.levels[-1].closer and (token != "|" or self.after_operand):
            self.levels.pop()
            self._put("]" if token == "]" else ")", operand=True)
        elif token in ")]":
            raise InputError(f"the bracket {token} closes nothing. Check that brackets pair up.")
        elif token in "([|":
            self._open(token, spaced)
        elif re.fullmatch(NUMBER, token):
            if self.after_operand:
                raise InputError(f"an operator is missing before {token}. For a product write *.")
            self._operand(repr(float(token)).replace("inf", "1e999"), spaced)
        elif token.isidentifier():
            self._name(token, spaced, following, then)
        else:
            self._operator(token)

    def finish(self) -> str:
        if len(self.levels) > 1:
            raise InputError(f"a bracket is never closed. Add the missing {self.levels[-1].closer}")
        if not self.out:
            raise InputError('the expression is empty. Try "sigmoid(w*x + b)" w=2 x=-1 b=0.5')
        if not self.after_operand:
            raise InputError("the expression ends in an operator. What should follow it?")
        return " ".join(self.out)

    def _put(self, *words: str, operand: bool) -> None:
        self.out += words
        self.after_operand = operand

    def _operand(self, word: str, spaced: bool) -> None:
        self._multiply(spaced)
        self._put(word, *[")"] * self.bare_call, operand=True)
        self.bare_call = False

    def _name(self, name: str, spaced: bool, following: str, then: str) -> None:
        if self.out[-1:] == ["."]:
            self._put(f"{name}_", operand=following != "(" or name == "T")
        elif name in self.functions and (
            following == "(" or _is_atom(following) or following in "^|"
        ):
            self._multiply(spaced)
            self._put(f"{name}_", operand=False)
            if following != "(":
                self._call_without_brackets(name, following, then)
        elif name in self.variables or following == "=":
            self._operand(f"{name}_", spaced)
        elif factors := _factors(name, self.variables):
            for position, factor in enumerate(factors):
                self._operand(f"{factor}_", spaced and not position)
        elif following == "(" and name not in ("e", "pi"):  # no such function: that is said later
            self._multiply(spaced)
            self._put(f"{name}_", operand=False)
        else:
            self._operand(f"{name}_", spaced)

    def _call_without_brackets(self, name: str, argument: str, then: str) -> None:
        simple = _is_atom(argument) and argument not in self.functions
        simple = simple and not _factors(argument, self.variables)
        if not simple or not (then in ("", *"+-*·),;|") or then in self.functions):
            raise InputError(
                f"it is not clear how far {name} reaches. Use brackets, as in {name}(2*x), "
                f"{name}(x^2) or {name}(x)^2."
            )
        self.out.append("(")
        self.bare_call = True

    def _open(self, bracket: str, spaced: bool) -> None:
        if bracket != "[":
            self._multiply(spaced)
        self._put(*(["abs_", "("] if bracket == "|" else [bracket]), operand=False)
        self.levels.append(_Level({"(": ")", "[": "]", "|": "|"}[bracket]))
        if len(self.levels) > DEEPEST + 1:
            raise InputError(f"brackets nest over {DEEPEST} deep. Name the parts: z = ...; L = ...")

    def _operator(self, sign: str) -> None:
        if sign != "**" and sign not in "+-*/^·@=,;.:":
            mend = _MENDS.get(sign, "Use numbers, names, brackets and + - * / ^ @.")
            raise InputError(f"the sign {sign!r} cannot stand in an expression. {mend}")
        level = self.levels[-1]
        if self.after_operand:  # else it is a sign, as in e^-x
            level.raised = sign in ("^", "**")
            level.divided = sign == "/" or level.divided and level.raised
        self._put(_SAYS.get(sign, sign), operand=False)

    def _multiply(self, spaced: bool) -> None:
        """If a factor has just ended and another begins, put the product between them."""
        if not self.after_operand:
            return
        level = self.levels[-1]
        if self.levels[-1].closer == "]":
            raise InputError("inside [ ], separate entries by commas, and write products with *.")
        is_fraction = re.search(rf"(^| ){NUMBER} / {NUMBER}$", " ".join(self.out[-3:]))
        if level.divided and not (spaced and is_fraction):
            raise InputError("a/2x could mean two things. Write a/(2*x), or a/2 * x.")
        if level.raised and not spaced:
            raise InputError("a^2x could mean two things. Write a^(2*x), or a^2 * x.")
        level.divided = level.raised = False
        self.out.append("%")


def _is_atom(token: str) -> bool:
    return token.isidentifier() or bool(re.fullmatch(NUMBER, token))


def _factors(name: str, variables: Collection[str]) -> list[str] | None:
    """`wx` as `w` and `x`, if there is just one way to cut it into names that have values."""
    if name in variables or name == "pi" or len(name) > 20:
        return None
    ways: list[list[list[str]]] = [[[]]]  # up to two ways to cut each beginning of the name
    for end in range(1, len(name) + 1):
        starts = [start for start in range(end) if name[start:end] in variables]
        ways.append([[*way, name[start:end]] for start in starts for way in ways[start]][:2])
    return ways[-1][0] if len(ways[-1]) == 1 else None
