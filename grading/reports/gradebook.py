"""Fill in the sheet that a teacher exported from Canvas or Moodle.

Both systems are strict about their columns, and Moodle translates its headers. So we never make a
sheet of our own: we change one column of theirs.
"""

import math
import os
import re
import unicodedata
from pathlib import Path
from typing import Literal

from ...autograd import InputError
from ...tables import TableFile, as_number
from ..results import Result, number
from ..submissions.reading import Submission
from .matching import Person, letters, match_rows, plain_id
from .spreadsheet import as_text, to_csv
from .teams import with_teams

MAX_MB = 50
MOODLE_IDENTIFIER = re.compile(r"\s*[^\W\d][^\d,;]*?(\d+)\s*")  # "Participant 12", in any language
CANVAS_ASSIGNMENT = re.compile(r"(.*?)\s*\((\d+)\)\s*", re.DOTALL)  # "Homework 1 (4711)"
CANVAS_NAMES = ("student", "id", "sis user id", "sis login id", "integration id")
CANVAS_WORDS = {"ex": "excused", "n/a": "not assigned this work"}  # in place of a grade


class Gradebook:
    """Canvas's gradebook export or Moodle's grading worksheet.

    Args:
        path: The CSV or .xlsx file. It is only read.
        column: The title of the column to fill, where there is more than one that it could be.
        points: What to do if the sheet's maximum is not the assignment's: write the scores "raw",
            or "scaled" to that maximum.
        teams: A table of who is in which team, such as Canvas's export of a group set. Moodle's
            worksheet needs none.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        column: str | None = None,
        points: Literal["raw", "scaled"] | None = None,
        teams: str | os.PathLike[str] | None = None,
    ) -> None:
        self.path, self.points = Path(path), points
        file = TableFile(self.path, MAX_MB)
        self.system, self.delimiter, self.header, self.rows = self._find_table(file)
        self.titles = [_plain(title) for title in self.header]
        self.column = self._find_column(column)
        self.output_name = f"{self.system}.csv"
        people = (self._person(place, row) for place, row in enumerate(self.rows))
        self.people, self.strangers = [person for person in people if person.lms_id], []
        if teams:
            self.people, self.strangers = with_teams(self.people, Path(teams))

    def check(self, points: float, out: Path) -> None:
        """Raise now, before any marking, if the sheet could not be filled in afterwards."""
        if self.path.resolve() in (
            (out / name).resolve() for name in ("canvas.csv", "moodle.csv", "grades.csv")
        ):
            raise InputError(f"{self.path} would be overwritten. Move it out of {out}.")
        self._factor(points)

    def filled(
        self, submissions: list[Submission], results: list[Result]
    ) -> tuple[bytes, list[str]]:
        """Return the new sheet, and notices. A row with no submission stays as it was."""
        rows, replaced = [list(row) for row in self.rows], 0
        notices = [f"{name} is in a team, but not in {self.path.name}." for name in self.strangers]
        factor = self._factor(results[0].points)
        point = "," if "," in self._maximum() else "."
        matches = match_rows(submissions, self._with_moodles_teams(submissions))
        for (places, problem), result in zip(matches, results):
            if problem:
                notices.append(f"{result.student}: not in {self.output_name}, since {problem}.")
            for row in (rows[place] for place in places):
                before = row[self.column].strip()
                if word := CANVAS_WORDS.get(before.lower()):
                    notices.append(f"{result.student}: {word} in {self.path.name}, and left so.")
                elif result.total is not None:
                    score = round(result.total * factor, 2)
                    replaced += bool(before) and as_number(before) != score
                    row[self.column] = number(score).replace(".", point)
                elif before:
                    notices.append(f"{result.student}: held, so the earlier grade {before} stays.")
        if replaced:
            title = self.header[self.column]
            notices.append(
                f"{self.output_name} changes {replaced} earlier grade(s) under {title!r}."
            )
        for column in self._students_columns():
            for row in rows:
                row[column] = as_text(row[column])
        return to_csv([self.header, *rows], self.delimiter), notices

    def _students_columns(self) -> list[int]:
        """Where students' own text can stand. An upload ignores these, and reads the comments."""
        if self.system == "canvas":
            names = ("student", "lastname", "firstname")
            return [i for i, title in enumerate(self.titles) if title in names]
        return [i for i, title in enumerate(self.titles[:-1]) if "comment" not in title]

    def _find_table(self, file: TableFile) -> tuple[str, str, list[str], list[list[str]]]:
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
        maximum = as_number(self._maximum())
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

    def _with_moodles_teams(self, submissions: list[Submission]) -> list[Person]:
        """The Group column's title is translated, so we know it by the teams that handed in."""
        names = {letters(each.student) for each in submissions} - {""}
        for column in range(2, self.column) if self.system == "moodle" else ():
            cells = [self.rows[person.row][column].strip() for person in self.people]
            is_other = self.titles[column] == "status" or any("@" in cell for cell in cells)
            if (self.titles[column] == "group" or not is_other) and names & set(
                map(letters, cells)
            ):
                return [each._replace(team=each.team or c) for each, c in zip(self.people, cells)]
        return self.people

    def _person(self, place: int, row: list[str]) -> Person:
        if self.system == "moodle":
            match = MOODLE_IDENTIFIER.fullmatch(row[0])
            emails = [cell for cell in row[1 : self.column] if "@" in cell]
            anonymous = row[0].rstrip("0123456789 ")  # the name on files under blind marking
            lms_id, names = match[1] if match else "", [row[1], *emails, anonymous]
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
            lms_id = plain_id(cells["id"])
        return Person(place, lms_id, names + [name.partition("@")[0] for name in names])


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
