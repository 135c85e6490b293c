"""`overrides.csv`: the scores that a teacher has set by hand. We never write over it."""

import difflib
from dataclasses import replace
from pathlib import Path

from ...autograd import InputError
from ...tables import TableFile, as_number
from ..results import TOTAL, Override, Result, number
from .matching import letters, plain_id

MAX_MB = 5
NAMES = ("overrides.csv", "overrides.xlsx")
TITLES = ("student", "exercise", "points", "reason")


def read_overrides(
    out: Path, students: list[str], points: dict[str, float]
) -> dict[str, list[Override]]:
    """Each student's overrides. `points` has what each exercise is worth."""
    points = points | {TOTAL: sum(points.values())}
    found: dict[str, list[Override]] = {}
    for path in sorted(path for path in out.glob("*") if path.name.lower() in NAMES):
        for student, exercise, text, reason in _rows(path):
            where = f"{path}, the row for {student!r} and {exercise!r}"
            student = _one_of(students, student, f"{where}: no single student has that name")
            exercise = _one_of(list(points), exercise, f"{where}: no exercise has that name")
            score, most = as_number(text), points[exercise]
            if score is None or score > round(most, 4):
                raise InputError(f"{where}: {text!r} is not a number from 0 to {number(most)}.")
            if (override := Override(exercise, score, reason)) in found.setdefault(student, []):
                continue  # as after "Save as" in Excel, which leaves both files
            if any(each.exercise == exercise for each in found[student]):
                raise InputError(f"{where}: there are two such rows. Keep one.")
            found[student].append(override)
    return found


def unread_overrides(out: Path) -> list[str]:
    """A notice for each file that seems meant for regrades, such as `overrides (1).csv`."""
    names = sorted(path.name for path in out.glob("*") if path.name.lower().startswith("override"))
    unread = (name for name in names if name.lower() not in NAMES)
    return [f"{name} was not read. Save regrades as {' or '.join(NAMES)}." for name in unread]


def overridden(result: Result, overrides: list[Override]) -> Result:
    """The result with the teacher's scores in place of ours."""
    scores = {each.exercise: each.score for each in overrides}
    marks = []
    for mark in result.marks:
        if (score := scores.get(mark.exercise)) is not None:
            mistake = None if score >= mark.points else mark.mistake or "regraded"
            mark = replace(mark, score=score, mistake=mistake)
        marks.append(mark)
    return replace(result, marks=tuple(marks), overrides=tuple(overrides))


def _rows(path: Path) -> list[list[str]]:
    file = TableFile(path, MAX_MB)
    for delimiter, header, rows in file.tables(skip_spaces=True):
        titles = list(map(letters, header))
        if set(TITLES) <= set(titles):
            for row in rows:
                _join_overflow(row, titles, delimiter, path)
            return [[row[titles.index(title)].strip() for title in TITLES] for row in rows]
    if file.text.strip():
        raise InputError(f"{path} must start with the line {','.join(TITLES)}.")
    return []


def _join_overflow(row: list[str], titles: list[str], delimiter: str, path: Path) -> None:
    """People who type the file leave a reason with commas unquoted. A score they must quote."""
    if overflow := list(filter(str.strip, row[len(titles) :])):
        reason = titles.index("reason")
        if reason != len(titles) - 1 or row[reason].strip().isdigit():
            raise InputError(
                f"{path}: the row {delimiter.join(row)!r} has too many cells. Write 1.5 for 1,5, "
                "and put quotes around text that has a comma."
            )
        row[reason] = f"{delimiter} ".join([row[reason], *overflow])


def _one_of(choices: list[str], typed: str, problem: str) -> str:
    if typed in choices:
        return typed
    for spelt in (letters, lambda name: plain_id(name).lstrip("0") or name):  # Excel's 7 for 007
        if len(alike := [each for each in choices if spelt(each) == spelt(typed)]) == 1:
            return alike[0]
    close = difflib.get_close_matches(typed, choices, cutoff=0.5)
    hint = (
        f"Did you mean {' or '.join(map(repr, close))}?"
        if close
        else "Spell it as grades.csv does."
    )
    raise InputError(f"{problem}. {hint}")
