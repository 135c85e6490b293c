"""Reading a table that a person saved as CSV or .xlsx, such as a roster or a gradebook."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .autograd import InputError

MAX_TITLE_ROWS = 20  # that may stand above the header


class Table(NamedTuple):
    """One way to read a file. No row is blank, or shorter than the header."""

    delimiter: str
    header: list[str]
    rows: list[list[str]]


class TableFile:
    """A file's text as CSV, and the tables that it could hold."""

    def __init__(self, path: Path, max_mb: int) -> None:
        _refuse_large(path, path.stat().st_size, max_mb)
        text = _workbook_text(path, max_mb) if path.suffix.lower() == ".xlsx" else _text(path)
        self.text = text.removeprefix("\ufeff")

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


def as_number(cell: str) -> float | None:
    """The number, not negative, that a cell holds with a decimal point or comma. Or None."""
    text = unicodedata.normalize("NFKC", cell).strip().lower().replace(",", ".")
    return float(text) if re.fullmatch(r"\+?\d*\.?\d+(e[-+]\d\d)?", text) else None


def _refuse_large(path: Path, size: int, max_mb: int) -> None:
    if size > max_mb * 10**6:
        raise InputError(f"{path} is larger than {max_mb} MB. Is it the right file?")


def _text(path: Path) -> str:
    """Excel saves plain CSV in the computer's code page, and does not say which that is."""
    import chardet

    data = path.read_bytes()
    era = chardet.EncodingEra.MODERN_WEB
    found = chardet.detect(data, encoding_era=era, prefer_superset=True, max_bytes=len(data) + 1)
    if found["encoding"] is None:
        raise InputError(f'{path} is not text. Save it as "CSV UTF-8" or as .xlsx.')
    return data.decode(found["encoding"], errors="replace")


def _workbook_text(path: Path, max_mb: int) -> str:
    """The sheet that was showing when the workbook was saved, as Excel would save it to CSV."""
    import openpyxl

    text = io.StringIO()
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            _refuse_large(path, size, 10 * max_mb)
            sheet: Any = openpyxl.load_workbook(file, read_only=True, data_only=True).active
            sheet.reset_dimensions()  # some programs state them wrongly
            csv.writer(text).writerows(sheet.values)
    except InputError:
        raise
    except Exception as error:  # the library has no error class for a damaged file
        raise InputError(
            f"{path} is damaged or needs a password ({error}). Save it again from Excel."
        ) from error
    return text.getvalue()
