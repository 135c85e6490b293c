"""The feedback page of each student, and the overview of the class. Neither loads anything."""

import functools
import html
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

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
    body = _header(title, result.student, f"<b>{out_of(result.total, result.points)}</b> points")
    body += _notices(result.problems)
    body += "".join(map(_exercise, result.marks))
    if result.skipped:
        rows = (
            [f"<small>{_text(where)}</small>", f"<code>{_text(code)}</code>", _text(reason)]
            for where, code, reason in result.skipped
        )
        body += "<h2>What was skipped</h2><p>Only the definitions that the exercises need "
        body += "are run.</p>"
        body += _table(["Where", "Code", "Why"], rows)
    return _page(f"{title}: {result.student}", body)


def _exercise(mark: Mark) -> str:
    verdict = MEANINGS.get(mark.mistake or "", mark.mistake) or "correct"
    parts = [
        f'<section class="{_level(mark)}"><h2>{_text(mark.exercise)} <small>{_text(verdict)}'
        f"</small><span>{out_of(mark.score, mark.points)}</span></h2>"
    ]
    if mark.mistake:
        parts.append(printable(mark.feedback_html) or f'<p class="said">{_text(mark.feedback)}</p>')
    if mark.printed:
        parts.append("<details><summary>What your code printed</summary>")
        parts.append(f"<pre>{_text(mark.printed)}</pre></details>")
    return "".join(parts) + "</section>"


def overview_page(title: str, results: list[Result], pages: list[str], notices: list[str]) -> str:
    """The class at a glance: what to teach again, and whom to look at."""
    links = [
        f'<a href="feedback/{quote(page)}">{_text(result.student)}</a>'
        for result, page in zip(results, pages)
    ]
    summary = f"<b>{len(results)}</b> submissions"
    if totals := [result.total for result in results if result.total is not None]:
        median = out_of(statistics.median(totals), results[0].points)
        summary += f", median <b>{median}</b>, mean <b>{statistics.mean(totals):.1f}</b>"
    body = _header(title, "Class overview", summary) + _notices(notices)

    if rows := list(_mistake_rows(results, links)):
        body += "<h2>Commonest mistakes</h2>" + _table(
            ["Students", "Exercise", "Mistake", "Who"], rows
        )
    columns = list(zip(*(result.marks for result in results)))
    body += "<h2>Exercises</h2>" + _table(["Exercise", "Correct", ""], map(_exercise_row, columns))
    header = ["Student", *(_text(marks[0].exercise) for marks in columns), "Total"]
    rows = (
        [link, *map(_score_chip, result.marks), f"<b>{number(result.total) or '?'}</b>"]
        for result, link in zip(results, links)
    )
    return _page(f"{title}: class overview", body + "<h2>Students</h2>" + _table(header, rows))


def _mistake_rows(results: list[Result], links: list[str]) -> Iterable[list[str]]:
    made_by = defaultdict(list)
    for result, link in zip(results, links):
        for mark in result.marks:
            if mark.mistake:
                made_by[mark.exercise, mark.mistake].append(link)
    for (exercise, mistake), who in sorted(made_by.items(), key=lambda item: -len(item[1])):
        meaning = f"<br><small>{MEANINGS[mistake]}</small>" if mistake in MEANINGS else ""
        more = f" and {len(who) - MAX_NAMED} more" if len(who) > MAX_NAMED else ""
        named = ", ".join(who[:MAX_NAMED]) + more
        yield [f"<b>{len(who)}</b>", _text(exercise), _text(mistake) + meaning, named]


def _exercise_row(marks: tuple[Mark, ...]) -> list[str]:
    right = sum(mark.mistake is None for mark in marks)
    bar = f'<div class="bar"><div style="width:{right / len(marks):.0%}"></div></div>'
    return [_text(marks[0].exercise), f"{right} of {len(marks)}", bar]


def _score_chip(mark: Mark) -> str:
    tip = _text(mark.mistake or "correct")
    return f'<span class="chip {_level(mark)}" title="{tip}">{number(mark.score) or "?"}</span>'


def _level(mark: Mark) -> str:
    if mark.mistake is None:
        return "right"
    return "wrong" if mark.score == 0 else "partly"


def _text(text: str) -> str:
    return html.escape(printable(text))


def _header(title: str, heading: str, summary: str) -> str:
    return f"<header><p>{_text(title)}</p><h1>{_text(heading)}</h1><p>{summary}</p></header>"


def _notices(notices: Iterable[str]) -> str:
    items = "".join(f"<li>{_text(notice)}</li>" for notice in notices)
    return f"<aside><h2>Needs a look</h2><ul>{items}</ul></aside>" if items else ""


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    head = "".join(f"<th>{cell}</th>" for cell in header)
    body = "\n".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in row) + "</tr>" for row in rows)
    return f'<div class="list"><table><tr>{head}</tr>\n{body}</table></div>'


@functools.cache
def _style() -> str:
    return (Path(__file__).with_name("templates") / "page.css").read_text(encoding="utf-8")


def _page(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{_text(title)}</title>\n<style>{_style()}</style>\n<body>{body}</body></html>\n"
    )
