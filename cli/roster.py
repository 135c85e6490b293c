"""The students' names, from a list with one a line or from a spreadsheet saved as CSV."""

import csv
import io
import re
import unicodedata
from collections import Counter
from pathlib import Path

from ..autograd import InputError

LARGEST = 5_000_000  # bytes

_WHOLE = ("fullname", "studentname", "student", "students", "name", "names")
_FIRST = ("firstname", "givenname", "forename", "first")
_LAST = ("lastname", "surname", "familyname", "last", "name")
# Rows of Canvas's export, and the last row of a spreadsheet.
_NOT_STUDENTS = ("points possible", "student, test", "total", "totals", "average")


def read_roster(path: Path) -> list[str]:
    """The names in their order. A second student of the same name is `Ada (2)`."""
    if path.stat().st_size > LARGEST:
        raise InputError(f"{path} is over {LARGEST // 10**6} MB. Is it the list of students?")
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".')
    names = [" ".join(name.split()) for name in _from_table(text) or _from_list(text, path)]
    names = [name for name in names if re.search(r"\w", name) and name.lower() not in _NOT_STUDENTS]
    if not names:
        raise InputError(f"{path} names no student. Write one name on each line.")
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered


def _from_table(text: str) -> list[str] | None:
    """The names under a header such as Name, or First name and Last name, below any title."""
    tables = []
    for delimiter in ",;\t|":
        try:
            rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            continue
        for start, header in enumerate(rows[:20]):
            if columns := _name_columns(header):
                tables.append((len(header), header, columns, rows[start + 1 :], delimiter))
    if not tables:
        return None
    width, header, columns, rows, delimiter = max(tables, key=lambda table: table[0])
    if width == 1:  # one column, in which `Lovelace, Ada` may stand without quotes
        return [f"{delimiter} ".join(row) for row in rows if row != header] or [""]
    rows = [row + [""] * width for row in rows if row != header]
    return [" ".join(row[column] for column in columns) for row in rows] or [""]


def _name_columns(header: list[str]) -> list[int]:
    titles = [re.sub(r"[\W_]", "", title).lower() for title in header]

    def find(choices: tuple[str, ...]) -> list[int]:
        return [titles.index(choice) for choice in choices if choice in titles][:1]

    return find(_FIRST) + find(_LAST) if find(_FIRST) and find(_LAST) else find(_WHOLE)


def _from_list(text: str, path: Path) -> list[str]:
    lines = [line.strip(' \t,;|"') for line in text.splitlines()]
    for number, line in enumerate(lines, 1):
        if re.search(r"[;\t|]|,.*[\d@]|\d.*,|,.*,.*,", line):
            raise InputError(
                f"line {number} of {path} has several columns, and no header says which holds the "
                "names. Call that column Name, or write one name on each line."
            )
    return lines
