"""Reading a table that a person saved as CSV: a class's roster, or a gradebook."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .autograd import InputError

MAX_TITLE_ROWS = 20  # that may stand above the header


class Table(NamedTuple):
    """One way to read a file. No row is blank, or shorter than the header."""

    delimiter: str
    header: list[str]
    rows: list[list[str]]


class CsvFile:
    """The text of a CSV file, and the tables that it could hold."""

    def __init__(self, path: Path, max_mb: int) -> None:
        if path.stat().st_size > max_mb * 10**6:
            raise InputError(f"{path} is larger than {max_mb} MB. Is it the right file?")
        try:
            text = path.read_bytes().decode()
        except UnicodeDecodeError:
            text = None
        if text is None or "\0" in text:  # UTF-16 may decode, with a zero after each letter
            raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".')
        self.text = text.removeprefix("\ufeff")
        self.has_bom = self.text != text

    def tables(self, *, skip_spaces: bool = False) -> Iterator[Table]:
        """Try each separator, and each early row as the header. The caller knows its own table."""
        for delimiter in ",;\t|":
            lines = io.StringIO(self.text, newline="")
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=skip_spaces)
            try:
                rows = [row for row in reader if "".join(row).strip()]
            except csv.Error:
                continue
            for start, header in enumerate(rows[:MAX_TITLE_ROWS]):
                body = [row + [""] * (len(header) - len(row)) for row in rows[start + 1 :]]
                yield Table(delimiter, header, body)
