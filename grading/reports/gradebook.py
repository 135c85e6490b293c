"""Fill in the sheet that a teacher exported from Canvas or Moodle.

Both systems are strict about their columns, and Moodle translates its headers. So we never make a
sheet of our own: we change one column of theirs.
"""

import codecs
import math
import os
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path
from typing import Literal

from ...autograd import InputError
from ...tables import CsvFile
from ..results import Result, number
from ..submissions.reading import Submission
from .spreadsheet import to_csv

MAX_MB = 50
MOODLE_IDENTIFIER = re.compile(r"\s*[^\W\d][^\d,;]*?(\d+)\s*")  # "Participant 12", in any language
CANVAS_ASSIGNMENT = re.compile(r"(.*?)\s*\((\d+)\)\s*", re.DOTALL)  # "Homework 1 (4711)"
CANVAS_NAMES = ("student", "id", "sis user id", "sis login id", "integration id")


class Gradebook:
    """Canvas's gradebook export or Moodle's grading worksheet.

    Args:
        path: The CSV file. It is only read.
        column: The title of the column to fill, where there is more than one that it could be.
        points: What to do if the sheet's maximum is not the assignment's: write the scores "raw",
            or "scaled" to that maximum.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        column: str | None = None,
        points: Literal["raw", "scaled"] | None = None,
    ) -> None:
        self.path, self.points = Path(path), points
        file = CsvFile(self.path, MAX_MB)
        self.bom = codecs.BOM_UTF8 if file.has_bom else b""
        self.system, self.delimiter, self.header, self.rows = self._find_table(file)
        self.titles = [_plain(title) for title in self.header]
        self.column = self._find_column(column)
        self.output_name = f"{self.system}.csv"

    def check(self, points: float, out: Path) -> None:
        """Raise now, before any marking, if the sheet could not be filled in afterwards."""
        if self.path.resolve() in (
            (out / name).resolve() for name in (self.output_name, "grades.csv")
        ):
            raise InputError(f"{self.path} would be overwritten. Move it out of {out}.")
        self._factor(points)

    def filled(
        self, submissions: list[Submission], results: list[Result]
    ) -> tuple[bytes, list[str]]:
        """Return the new sheet, and notices. A row with no submission stays as it was."""
        rows, notices, replaced = [list(row) for row in self.rows], [], 0
        factor = self._factor(results[0].points)
        point = "," if "," in self._maximum() else "."
        places = self._rows_of(submissions)
        for place, result in zip(places, results):
            if place is None:
                notices.append(f"{result.student}: no single row of {self.path.name} is theirs.")
            elif result.total is not None:
                before = rows[place][self.column].strip()
                if before.upper() == "EX":  # Canvas's word for excused
                    notices.append(f"{result.student}: excused in {self.path.name}, and left so.")
                    continue
                score = round(result.total * factor, 2)
                replaced += bool(before) and _as_number(before) != score
                rows[place][self.column] = number(score).replace(".", point)
        if replaced:
            title = self.header[self.column]
            notices.append(
                f"{self.output_name} changes {replaced} earlier grade(s) under {title!r}."
            )
        return self.bom + to_csv([self.header, *rows], self.delimiter).encode(), notices

    def _find_table(self, file: CsvFile) -> tuple[str, str, list[str], list[list[str]]]:
        """Find the separator, and the header below any title, by what each system's sheet holds."""
        for delimiter, header, rows in file.tables():
            while not any(row[0].strip() for row in [header, *rows]):  # an empty first column
                header, rows = header[1:], [row[1:] for row in rows]
            if system := _system_of(header, rows):
                return system, delimiter, header, rows
        raise InputError(
            f"{self.path} is neither Canvas's gradebook export (with the columns Student and ID) "
            'nor Moodle\'s grading worksheet (whose rows start with "Participant" and a number).'
        )

    def _find_column(self, wanted: str | None) -> int:
        if self.system == "canvas":
            matches = enumerate(map(CANVAS_ASSIGNMENT.fullmatch, self.titles))
            short = {i: match[1] for i, match in matches if match}
            choices = found = list(short)
        else:
            choices, short = list(range(2, len(self.titles))), {}
            found = [i for i in choices if self.titles[i] == "grade"]
        if wanted is not None:
            # Canvas makes a new assignment of a column that the teacher has added.
            columns = {*choices, *range(2, len(self.titles))}
            found = [i for i in sorted(columns) if _plain(wanted) in (self.titles[i], short.get(i))]
        if len(found) != 1:
            listed = ", ".join(repr(self.header[i]) for i in found or choices)
            advice = f"Pass one of these as --column: {listed}."
            if not listed:
                advice = "Create the assignment in Canvas, and export again."
            raise InputError(f"cannot tell which column of {self.path} takes the grades. {advice}")
        return found[0]

    def _maximum(self) -> str:
        """Canvas has a row for the maximum. Moodle has a column, next to the grade."""
        if self.system == "moodle":
            return "".join(self.rows[0][self.column + 1 : self.column + 2])
        cells = (row[self.column] for row in self.rows if "points possible" in map(_plain, row))
        return next(cells, "")

    def _factor(self, points: float) -> float:
        maximum = _as_number(self._maximum())
        if self.points == "raw" or (
            maximum is not None and math.isclose(maximum, points, abs_tol=0.005)
        ):
            return 1
        if maximum is None and self.points is None and not self._maximum().strip():
            return 1
        if maximum is not None and self.points == "scaled" and points:
            return maximum / points
        raise InputError(
            f"the assignment is out of {number(points)}, but {self.header[self.column]!r} in "
            f"{self.path} is out of {self._maximum().strip() or 'nothing'}. Pass --sheet-points raw"
            + (", or --sheet-points scaled." if maximum is not None else ".")
        )

    def _rows_of(self, submissions: list[Submission]) -> list[int | None]:
        """Match by the id in a download's file names, or else by name, login or e-mail."""
        by_id: dict[str, set[int]] = defaultdict(set)
        by_name: dict[str, set[int]] = defaultdict(set)
        for place, row in enumerate(self.rows):
            lms_id, names = self._identity(row)
            if lms_id:
                by_id[lms_id].add(place)
                for name in filter(None, map(_letters, names)):
                    by_name[name].add(place)
        found = [
            by_id[each.lms_id] if each.lms_id else by_name[_letters(each.student)]
            for each in submissions
        ]
        claims = Counter(place for places in found if len(places) == 1 for place in places)
        return [
            min(places) if len(places) == 1 and claims[min(places)] == 1 else None
            for places in found
        ]

    def _identity(self, row: list[str]) -> tuple[str, list[str]]:
        if self.system == "moodle":
            match = MOODLE_IDENTIFIER.fullmatch(row[0])
            emails = [cell for cell in row[1 : self.column] if "@" in cell]
            lms_id, names = match[1] if match else "", [row[1], *emails]
        else:
            cells = dict(zip(self.titles, row))
            full = (
                cells.get("student") or f"{cells.get('lastname', '')}, {cells.get('firstname', '')}"
            )
            names = [
                full,
                "".join(reversed(full.split(","))),
                *(cells.get(t, "") for t in CANVAS_NAMES),
            ]
            lms_id = re.sub(r"[.,]0$", "", cells["id"].strip())
        return lms_id, names + [name.partition("@")[0] for name in names]


def _system_of(header: list[str], body: list[list[str]]) -> str | None:
    titles = {_plain(title) for title in header}
    if "id" in titles and titles & {"student", "lastname"}:
        return "canvas"
    is_header = sum(bool(title.strip()) for title in header) >= 4
    if is_header and body and MOODLE_IDENTIFIER.fullmatch(body[0][0]):
        return None if MOODLE_IDENTIFIER.fullmatch(header[0]) else "moodle"
    return None


def _plain(title: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", title).replace("_", " ").casefold().split())


def _letters(name: str) -> str:
    """A name without its case, spaces and punctuation, however its accents are stored."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def _as_number(cell: str) -> float | None:
    match = re.fullmatch(r"(\d+(?:[.,]\d+)?(?:e[-+]\d\d)?)", _plain(cell))
    return float(match[1].replace(",", ".")) if match else None
