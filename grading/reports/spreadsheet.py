"""Write tables that are safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

from ..results import Result, number, printable

# A lone dash is Moodle's "no date", and a signed number is no formula.
_FORMULA = re.compile(r"(?!-\Z|[-+]\d[\d.,]*%?\Z)(\s*[-+=@]|[\t\r])")


def as_text(cell: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def to_csv(rows: Iterable[Iterable[str]], delimiter: str = ",") -> bytes:
    """A CSV file. Excel reads it as UTF-8 only if it starts with a byte order mark."""
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows(rows)
    return file.getvalue().encode("ascii" if file.getvalue().isascii() else "utf-8-sig")


def grades_csv(results: list[Result]) -> bytes:
    """One row for each student. A held score is left empty."""
    header = ["student", *(mark.exercise for mark in results[0].marks), "total"]
    rows = (
        # Where ; is the separator, a spreadsheet would start a new cell inside the name.
        [re.sub(r"(?<=[;\t])(?=\s*[-+=@])", "'", printable(each.student))]
        + [number(mark.score) for mark in each.marks]
        + [number(each.total)]
        for each in results
    )
    return to_csv(map(as_text, row) for row in [header, *rows])
