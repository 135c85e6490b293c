"""The students' names, from a list with one a line or from a spreadsheet."""

import re
import unicodedata
from collections import Counter
from pathlib import Path

from ..autograd import InputError
from ..tables import TableFile

MAX_MB = 5

_WHOLE = ("fullname", "studentname", "student", "students", "name", "names")
_FIRST = ("firstname", "givenname", "forename", "first")
_LAST = ("lastname", "surname", "familyname", "last", "name")
# Rows of Canvas's export, and the last row of a spreadsheet.
_NOT_STUDENTS = ("points possible", "student, test", "total", "totals", "average")


def read_roster(path: Path) -> list[str]:
    """The names in their order. A second student of the same name is `Ada (2)`."""
    file = TableFile(path, MAX_MB)
    names = _from_table(file) or _from_list(file.text, path)
    names = [unicodedata.normalize("NFC", " ".join(name.split())) for name in names]
    names = [name for name in names if re.search(r"\w", name) and name.lower() not in _NOT_STUDENTS]
    if not names:
        raise InputError(f"{path} names no student. Write one name on each line.")
    return _numbered(names)


def _numbered(names: list[str]) -> list[str]:
    """Number the namesakes. A number is passed over if the roster has that name already."""
    listed, counts, numbered = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while counts[name] > 1 and f"{name} ({counts[name]})" in listed:
            counts[name] += 1
        numbered.append(name if counts[name] == 1 else f"{name} ({counts[name]})")
    return numbered


def _from_table(file: TableFile) -> list[str] | None:
    """The names under a header such as Name, or First name and Last name, below any title."""
    tables = (table for table in file.tables(skip_spaces=True) if _name_columns(table.header))
    widest = max(tables, key=lambda table: len(table.header), default=None)
    if widest is None:
        return None
    delimiter, header, rows = widest
    rows, columns = [row for row in rows if row != header], _name_columns(header)
    if len(header) == 1:  # one column, in which `Lovelace, Ada` may stand without quotes
        return [f"{delimiter} ".join(row) for row in rows] or [""]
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
