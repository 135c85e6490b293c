"""What marking finds out: plain data, which can be saved and sent between machines."""

import textwrap
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

# Mistakes that the teacher is told of, since the mark may be theirs to change.
AUTOGRAD_LIBRARY, MISSING_MODULE = "autograd library", "missing module"

TOTAL = "total"


class Override(NamedTuple):
    """A score that the teacher has set, for one exercise or for the total."""

    exercise: str
    score: float
    reason: str


class Skipped(NamedTuple):
    """A part of a submission that did not run."""

    where: str
    code: str
    reason: str


@dataclass(frozen=True)
class Mark:
    """The outcome of one exercise: a fact about the student's work, or else held."""

    exercise: str
    score: float | None  # None if the mark is held: `feedback` then says why
    points: float
    mistake: str | None  # a few words, the same for all who made it; None if all is right
    feedback: str
    feedback_html: str = ""  # the checker's report, where there is one
    printed: str = ""

    @classmethod
    def held(cls, exercise: str, points: float, kind: str, reason: str) -> "Mark":
        """A mark that is left empty in every table, listed for the teacher, and tried again.

        `kind` is a few words, such as "two files". The student reads `reason` too.
        """
        return cls(exercise, None, points, kind, reason)

    @property
    def is_held(self) -> bool:
        return self.score is None


@dataclass(frozen=True)
class Result:
    """One student's marks. Printing it gives their feedback."""

    student: str
    marks: tuple[Mark, ...]
    skipped: tuple[Skipped, ...]
    problems: tuple[str, ...]  # what the teacher should look at
    overrides: tuple[Override, ...] = ()

    @property
    def total(self) -> float | None:
        """The score, or None while any exercise waits for a person's decision."""
        for override in self.overrides:
            if override.exercise == TOTAL:
                return override.score
        scores = [mark.score for mark in self.marks if mark.score is not None]
        return sum(scores) if len(scores) == len(self.marks) else None

    @property
    def points(self) -> float:
        return sum(mark.points for mark in self.marks)

    @property
    def ok(self) -> bool:
        return all(mark.mistake is None for mark in self.marks)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Result":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        marks = tuple(Mark(**mark) for mark in data["marks"])
        skipped = tuple(Skipped(*each) for each in data["skipped"])
        return cls(data["student"], marks, skipped, tuple(data["problems"]))

    def doubted(self, reason: str) -> "Result":
        """Hold each mark that lost points, if there is a reason to think that work is missing."""
        marks = (
            Mark.held(mark.exercise, mark.points, "not marked", f"{reason}\n{details(mark)}")
            if reason and mark.mistake and not mark.is_held
            else mark
            for mark in self.marks
        )
        return replace(self, marks=tuple(marks))

    def holds(self) -> list[str]:
        """One line for each reason for which marks are held."""
        exercises: dict[str, list[str]] = {}
        for mark in self.marks:
            if mark.is_held:
                exercises.setdefault(mark.feedback.partition("\n")[0], []).append(mark.exercise)
        return [f"Held ({', '.join(names)}): {reason}" for reason, names in exercises.items()]

    def notes(self) -> str:
        """What was regraded, what could not be read and what was skipped, as text."""
        lines = [f"Regraded: {name}, {number(score)}. {why}" for name, score, why in self.overrides]
        lines += self.problems
        if self.skipped:
            lines.append("Skipped, while the rest of your code ran:")
        for where, code, reason in self.skipped:
            lines.append(f"    {where}: {code}  ({reason})" if code else f"    {where}: {reason}")
        return "\n".join(lines)

    def __str__(self) -> str:
        parts = []
        width = max(len(mark.exercise) for mark in self.marks)
        for mark in self.marks:
            score = out_of(mark.score, mark.points)
            parts.append(f"{mark.exercise:<{width}}  {score}  {mark.mistake or 'correct'}")
            if mark.mistake:
                parts.append(textwrap.indent(details(mark), "    ") + "\n")
        parts.append(f"{'total':<{width}}  {out_of(self.total, self.points)}")
        return printable("\n".join(parts + ["", self.notes()]).rstrip())

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def details(mark: Mark) -> str:
    """The feedback on one exercise as text, with what the student's code printed."""
    if not mark.printed:
        return mark.feedback
    return f"{mark.feedback}\nYour code printed:\n{textwrap.indent(mark.printed, '    ')}"


def number(score: float | None) -> str:
    """A score without needless digits, or nothing if there is none."""
    return "" if score is None else f"{score:.4f}".rstrip("0").rstrip(".")


def out_of(score: float | None, points: float) -> str:
    """A score as people write it, such as "3/4"."""
    return f"{number(score) or '?'}/{number(points)}"


def printable(text: str) -> str:
    """Keep students' text from steering a terminal, or failing to encode."""
    used = set(text) - set("\n\t")
    odd = (c for c in used if not (c.isprintable() or c.isspace() and c > "\x85"))
    table = dict.fromkeys(map(ord, odd), "\ufffd")
    return text.translate(table) if table else text
