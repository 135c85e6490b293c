"""The feedback page of each student, and the overview of the class. Neither loads anything."""

import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ...templating import render
from ..results import Mark, Result, number, out_of, printable

MAX_NAMED = 12  # students linked beside a mistake

MEANINGS = {
    "backward: sign": "a gradient has the wrong sign",
    "backward: scale": "a gradient is off by a constant factor",
    "backward: transpose": "a transpose is missing or misplaced",
    "backward: shape": "a gradient has the wrong shape",
    "backward: upstream-ignored": "the upstream gradient is ignored",
    "backward: overwrite": "contributions are overwritten, not summed",
    "backward: mask": "the gradient goes through the wrong entries",
    "backward: diagonal-only": "only the Jacobian's diagonal is used",
    "backward: flipped-kernel": "the kernel is flipped",
    "backward: swapped": "gradients are returned in the wrong order",
    "backward: zero": "a gradient is all zeros",
    "backward: non-finite": "a gradient holds NaN or infinity",
    "backward: partial": "a gradient is right only in part",
    "backward: other": "a gradient is wrong, in no common way",
    "forward: shape": "the output has the wrong shape",
    "forward: values": "the output is wrong",
}


def page_names(students: list[str]) -> list[str]:
    """A file name for each student: safe, and distinct even on a disk that ignores case."""
    taken = {"con", "prn", "aux", "nul"}  # devices on Windows
    names, encoding = [], sys.getfilesystemencoding()
    for student in students:
        spelt = student.encode(encoding, "replace").decode(encoding)
        stem = name = re.sub(r"[^\w.-]+", "_", spelt)[:60].strip(".-") or "student"
        count = 1
        while name.casefold() in taken:
            count += 1
            name = f"{stem}-{count}"
        taken.add(name.casefold())
        names.append(f"{name}.html")
    return names


def feedback_page(title: str, result: Result) -> str:
    """One student's marks. It says nothing of any other student."""
    return _page("feedback.html", title, result.student, result.problems, result=result)


def overview_page(title: str, results: list[Result], pages: list[str], notices: list[str]) -> str:
    """The class at a glance: what to teach again, and whom to look at."""
    students = list(zip(results, pages))
    totals = [result.total for result in results if result.total is not None]
    made_by = defaultdict(list)
    for result, page in students:
        for mark in result.marks:
            if mark.mistake and not mark.is_held:
                made_by[mark.exercise, mark.mistake].append((result, page))
    return _page(
        "overview.html",
        title,
        "Class overview",
        notices,
        students=students,
        median=out_of(statistics.median(totals), results[0].points) if totals else None,
        mean=statistics.mean(totals) if totals else None,
        mistakes=sorted(made_by.items(), key=lambda item: -len(item[1])),
        max_named=MAX_NAMED,
        columns=list(zip(*(result.marks for result in results))),
    )


def _page(template: str, title: str, heading: str, notices: Iterable[str], **values: Any) -> str:
    values |= {"meanings": MEANINGS, "level": _level, "number": number, "out_of": out_of}
    path = f"grading/reports/templates/{template}"
    return printable(render(path, title=title, heading=heading, notices=notices, **values))


def _level(mark: Mark) -> str:
    if mark.mistake is None:
        return "right"
    return "wrong" if mark.score == 0 else "partly"
