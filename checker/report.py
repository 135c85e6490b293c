"""The result of a check, as text for a terminal and as HTML for a notebook."""

import html
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from .diagnoses.evidence import Evidence
from .diagnoses.mistakes import diagnose
from .exceptions import Line
from .names import listing
from .subject import Variable

TABLE_ROWS = 5
MAX_FINDINGS = 4  # shown in full
WIDTH = 88

Format = Callable[[Any], str]


class Row(NamedTuple):
    """One entry of a gradient."""

    entry: tuple[int, ...]
    expected: float
    got: float
    agrees: bool


@dataclass(frozen=True)
class Finding:
    """One wrong gradient."""

    name: str  # of the input, such as "W"
    gradient: str  # such as "dW"
    position: int | None  # of the argument that holds the input; None for a parameter
    fault: str
    hint: str
    rows: tuple[Row, ...] = ()
    weighted: bool = False  # whether the rows are for a random upstream gradient, rather than 1
    inherited: bool = False  # whether a wrong layer nearer the loss would spoil it anyway

    @classmethod
    def about(cls, variable: Variable, fault: str, hint: str) -> "Finding":
        """A finding without a table."""
        return cls(variable.name, variable.gradient, variable.position, fault, hint)

    @classmethod
    def from_evidence(cls, e: Evidence) -> "Finding":
        """Diagnose a wrong gradient, and pick the entries that show it best."""
        fault, hint = diagnose(e)
        weighted = e.upstream.size > 1 or fault == "upstream-ignored"
        unit, rows = 1.0 if weighted else e.unit, []
        if (
            e.gradients[e.index] is not None
            and e.gradient.shape == e.x.shape
            and not e.agrees.all()
        ):
            error = np.nan_to_num(np.abs(e.got - e.expected), nan=np.inf)
            worst = np.argsort(-error, kind="stable")[: min(TABLE_ROWS, np.sum(~e.agrees))]
            right = np.flatnonzero(e.agrees)
            right = right[np.argsort(-np.abs(e.expected[right]), kind="stable")][:2]
            for k in sorted([*worst[: TABLE_ROWS - len(right)], *right]):
                index = tuple(int(i) for i in np.unravel_index(e.entries[k], e.x.shape))
                expected, got = float(e.expected[k] / unit), float(e.got[k] / unit)
                rows.append(Row(index, expected, got, bool(e.agrees[k])))
        finding = cls.about(e.variables[e.index], fault, hint)
        return replace(finding, rows=tuple(rows), weighted=weighted)

    def cells(self) -> list[tuple[str, str, str, str]]:
        """The table's text, header first, with enough digits to show every difference."""
        wrong = [row for row in self.rows if not row.agrees]
        digits = next(
            (
                n
                for n in range(4, 9)
                if all(f"{r.expected:.{n}g}" != f"{r.got:.{n}g}" for r in wrong)
            ),
            9,
        )
        stem = self.gradient if self.gradient.isidentifier() else ""
        return [
            ("entry", "expected", "got", "(for a random upstream gradient)" * self.weighted)
        ] + [
            (
                stem + (str(list(row.entry)) if row.entry else ""),
                f"{row.expected + 0.0:#.{digits}g}",  # adding 0.0 turns -0.0 into 0.0
                f"{row.got + 0.0:#.{digits}g}",
                "" if row.agrees else "<- wrong",
            )
            for row in self.rows
        ]


@dataclass(frozen=True, repr=False)
class Report:
    """What a gradient check found. It is true if every gradient is right; print it to see why not.

    `ok` is false also where the code raised an exception (`error`), and where the check could not
    tell (`undecided`).
    """

    findings: tuple[Finding, ...] = ()  # the most telling first
    right: tuple[str, ...] = ()  # the names of the gradients that are right
    undecided: str | None = None  # why the check could not tell
    error: str | None = None  # the exception, with the student's line
    layer: str | None = None  # in a network, the wrong layer nearest the loss
    notes: tuple[str, ...] = ()
    line: Line | None = None  # the first line that is wrong
    cause: str | None = None  # what goes wrong on that line, in the student's own names
    mend: str | None = None  # that line, edited so that the check passes; never shown unasked

    @property
    def ok(self) -> bool:
        """Whether every gradient was checked and found right."""
        return not (self.findings or self.undecided or self.error)

    @property
    def fault(self) -> str | None:
        """The name of the mistake; None if there is none, or the check could not tell."""
        if self.findings:
            return self.findings[0].fault
        return "other" if self.error else None

    @property
    def wrong_inputs(self) -> tuple[int, ...]:
        """The positions of the arguments whose gradients are wrong."""
        return tuple(sorted({f.position for f in self.findings if f.position is not None}))

    @property
    def wrong_names(self) -> tuple[str, ...]:
        """The names of the inputs and parameters whose gradients are wrong."""
        return tuple(finding.name for finding in self.findings)

    @property
    def summary(self) -> str:
        """The verdict in one line."""
        if self.error:
            return "The code could not be checked."
        parts = [_are([f.gradient for f in self.findings], "wrong"), _are(self.right, "right")]
        if self.undecided and not self.findings:
            parts[0] = "Cannot tell whether the backward pass is right"
        return _sentence("; ".join(part for part in parts if part) + ".")

    def with_line_of(self, other: "Report") -> "Report":
        """Add the line from another check of the same code, if that finds as many things wrong."""
        if other.line is None or len(other.findings) != len(self.findings):
            return self
        return replace(self, line=other.line, cause=other.cause, mend=other.mend)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        first = _fill(f"{self._heading} {self._blame or self.summary}")
        return "\n\n".join([first, *self._body(_fill, str, _text_table)])

    def __repr__(self) -> str:
        # One line with the diagnosis in it, since pytest shows no more of `assert report`.
        gist = _sentence(self.findings[0].hint) if self.findings else self.undecided
        if self.line:
            gist = f"{self._blame} {self.cause if self.fault == 'other' else gist}"
        return " ".join(f"<{self._heading} {self.error or gist or self.summary}>".split())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        colour = "#2e8540" if self.ok else "#d1362f" if self.fault else "#b8860b"
        first = f"<p><b>{self._heading}</b> {html.escape(self._blame or self.summary)}</p>"
        body = self._body(
            lambda text: f"<p>{html.escape(text)}</p>",
            lambda code: f'<pre style="white-space:pre-wrap">{html.escape(code.strip())}</pre>',
            _html_table,
        )
        style = f"border-left:4px solid {colour};padding:1px 12px;max-width:46em"
        return f'<div style="{style}">{first}{"".join(body)}</div>'

    def _body(self, paragraph: Format, code: Format, table: Format) -> Iterator[str]:
        """All that follows the first sentence, in the given formats."""
        if self.line:
            yield code(f"    {self.line.text}")
            yield from map(paragraph, filter(None, [self.cause, self.summary]))
        if self.error:
            yield code(self.error)
        yield from map(paragraph, filter(None, [self.undecided, *self.notes]))
        for finding in self._shown:
            if finding.hint:
                yield paragraph(_sentence(finding.hint))
            if finding.rows:
                yield table(finding.cells())

    @property
    def _heading(self) -> str:
        has_failed = self.findings or (self.error and not self.undecided)
        state = "passed" if self.ok else "failed" if has_failed else "undecided"
        return f"Gradient check {state}."

    @property
    def _blame(self) -> str | None:
        line = self.line
        return line and f"The mistake is on line {line.number} of {PurePath(line.file).name}:"

    @property
    def _shown(self) -> list[Finding]:
        """The first few findings that have a cause of their own, each hint once."""
        by_hint: dict[str, Finding] = {}
        for finding in self.findings:
            if not finding.inherited:
                by_hint.setdefault(finding.hint, finding)
        return list(by_hint.values())[:MAX_FINDINGS]


def _are(gradients: Sequence[str], state: str) -> str:
    long = "the gradient of "
    if len(gradients) > 1 and any(gradient.startswith(long) for gradient in gradients):
        names = [g.removeprefix(long) if g.startswith(long) else g[1:] for g in gradients]
        return f"the gradients of {listing(names)} are {state}"
    verb = "is" if len(gradients) == 1 else "are"
    return f"{listing(gradients)} {verb} {state}" if gradients else ""


def _sentence(text: str) -> str:
    """Start with a capital, unless the first word is the student's own name for something."""
    return "T" + text[1:] if text.startswith("the ") else text


def _fill(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_long_words=False, break_on_hyphens=False)


def _text_table(cells: list[tuple[str, str, str, str]]) -> str:
    a, b, c = (max(len(row[column]) for row in cells) for column in range(3))
    return "\n".join(
        f"    {entry:<{a}}   {expected:>{b}}   {got:>{c}}   {mark}".rstrip()
        for entry, expected, got, mark in cells
    )


def _html_table(cells: list[tuple[str, str, str, str]]) -> str:
    rows = []
    for number, row in enumerate(cells):
        tag = "td" if number else "th"
        mark = "color:#d1362f" if number else "font-weight:normal;opacity:0.7"
        styles = [
            "text-align:left",
            "text-align:right",
            "text-align:right",
            f"text-align:left;{mark}",
        ]
        rows.append(
            "".join(
                f'<{tag} style="padding:1px 10px;{style}">{html.escape(cell)}</{tag}>'
                for cell, style in zip(row, styles)
            )
        )
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table style="font-family:monospace;margin:0 0 10px">{body}</table>'
