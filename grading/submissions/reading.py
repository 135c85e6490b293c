"""Work out who handed in which files, and keep the code in them."""

import functools
import hashlib
import json
import re
import textwrap
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...autograd import InputError
from .folders import MAX_STUDENT_MB, Entry, list_files, list_student_zip

CODE_SUFFIXES = (".py", ".ipynb")
MAX_FILES = 500
MAX_CODE = 1_000_000  # characters in one submission, not counting a notebook's text and pictures

MOODLE = re.compile(r"(?P<name>.*)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)", re.DOTALL)
CANVAS = re.compile(
    r"(?:(?:LATE_)?(?P<anonymous>anon_[0-9A-Za-z]{5})|(?P<name>[\w'-]*?)(?:_LATE)?_(?P<id>\d+))"
    r"_(?:\d+_(?P<file>.+)|(?:text|link)\.html)"
)
WRITEFILE = re.compile(r"\s*%%(?:write)?file +(?:-a +)?[\"']?(?:\./)?([\w/-]+\.py)\b")


class Cell(NamedTuple):
    """A notebook's code cell, or the whole of a .py file."""

    label: str  # "layers.py" or "homework.ipynb, cell 3"
    text: str


@dataclass(frozen=True)
class Submission:
    """One student's code, by file, and what could not be read."""

    student: str
    files: dict[str, tuple[Cell, ...]]
    problems: tuple[str, ...] = ()
    lms_id: str | None = None  # Canvas's user id, or Moodle's participant number

    @functools.cached_property
    def digest(self) -> str:
        content = json.dumps([self.student, self.files, self.problems])
        return hashlib.sha256(content.encode()).hexdigest()


class _Owner(NamedTuple):
    name: str
    lms_id: str | None
    file: tuple[str, ...]  # the file's path within this student's work


def read_class(
    source: Path, leave_out: tuple[Path, ...] = ()
) -> tuple[list[Submission], list[str]]:
    """Return the submissions in a folder or zip, and the names of files that are nobody's."""
    owned: dict[tuple[str, str | None], list[tuple[_Owner, Entry]]] = defaultdict(list)
    strays = []
    with list_files(source, leave_out) as entries:
        for entry in _unwrapped(entries, is_zip=not source.is_dir()):
            if owner := _owner(entry.parts):
                name = unicodedata.normalize("NFC", owner.name).casefold()
                owned[name, owner.lms_id].append((owner, replace(entry, parts=owner.file)))
            else:
                strays.append(entry.parts[0])
        namesakes = Counter(name for name, _ in owned)
        submissions = []
        for (name, lms_id), files in sorted(
            owned.items(), key=lambda item: (item[0][0], item[0][1] or "")
        ):
            student = files[0][0].name
            if namesakes[name] > 1 and lms_id:
                student = f"{student} ({lms_id})"
            submissions.append(_read(student, [entry for _, entry in files], lms_id))
    if not submissions:
        raise InputError(f"{source} holds no submissions: no .py files, notebooks or folders.")
    return submissions, strays


def read_one(source: Path) -> Submission:
    """Read a file, a folder or a zip as one student's work."""
    with list_files(source) as entries:
        return _read(source.resolve().stem, entries, None)


def _unwrapped(entries: list[Entry], is_zip: bool) -> list[Entry]:
    """Look inside the one folder that zipping or unzipping wraps a class in."""
    if len({entry.parts[0] for entry in entries}) != 1 or len(entries[0].parts) == 1:
        return entries
    inner = [replace(entry, parts=entry.parts[1:]) for entry in entries if entry.parts[1:]]
    names = {entry.parts[0] for entry in inner}
    if MOODLE.fullmatch(entries[0].parts[0]):
        return entries
    is_download = any(MOODLE.fullmatch(name) or CANVAS.fullmatch(name) for name in names)
    return inner if is_download or (is_zip and len(names) > 1) else entries


def _owner(parts: tuple[str, ...]) -> _Owner | None:
    first, rest = parts[0], parts[1:]
    if match := MOODLE.fullmatch(first):
        return _Owner(match["name"], match["id"], rest or (match["file"],))
    if rest:
        return _Owner(first, None, rest)
    if match := CANVAS.fullmatch(first):
        name = match["anonymous"] or match["name"] or match["id"]
        return _Owner(name, match["id"], (match["file"] or first,))
    path = PurePosixPath(first)
    if path.suffix.lower() not in (*CODE_SUFFIXES, ".zip"):
        return None
    return _Owner(re.sub(r"(?<=\S) ?\(\d\)$", "", path.stem), None, parts)  # "ada (1)" is Ada's


def _read(student: str, entries: list[Entry], lms_id: str | None) -> Submission:
    files: dict[str, tuple[Cell, ...]] = {}
    problems: list[str] = []
    others = []
    room, bytes_read = MAX_CODE, 0
    for entry in _with_zips_opened(entries, problems):
        path = "/".join(entry.parts)
        if not path.lower().endswith(CODE_SUFFIXES):
            others.append(path)
            continue
        if len(files) >= MAX_FILES or bytes_read > MAX_STUDENT_MB * 10**6:
            limit = f"{MAX_FILES} files of code or {MAX_STUDENT_MB} MB"
            problems.insert(
                0, f"{path} and the files after it were not read: the limit is {limit}."
            )
            break
        while path in files:  # two uploads of one name
            path = f"again/{path}"
        try:
            bytes_read += len(data := entry.read())
            cells = _cells(path, data)
            if (size := sum(len(cell.text) + 1 for cell in cells)) > room:
                raise InputError(f"a submission may hold {MAX_CODE:,} characters of code")
        except InputError as error:
            problems.append(f"{path} was not read: {error}.")
        else:
            room -= size
            files |= _by_file(path, cells)
    if not files and not problems:
        found = f", only {', '.join(others[:5])}" if any(others) else ""
        problems.append(f"There is no .py file or notebook{found}.")
    return Submission(student, files, tuple(problems[:20]), lms_id)


def _by_file(path: str, cells: tuple[Cell, ...]) -> dict[str, tuple[Cell, ...]]:
    """A notebook's `%%writefile` cells are files of their own, which its other cells import."""
    found: dict[str, list[Cell]] = {path: []}
    for cell in cells:
        written = WRITEFILE.match(cell.text)
        found.setdefault(f"{path}/{written[1]}" if written else path, []).append(cell)
    return {name: tuple(cells) for name, cells in found.items()}


def _with_zips_opened(entries: Iterable[Entry], problems: list[str]) -> Iterator[Entry]:
    for entry in entries:
        if not entry.parts[-1].lower().endswith(".zip"):
            yield entry
            continue
        try:
            inside = list_student_zip(entry)
        except InputError as error:
            problems.append(f"{entry.parts[-1]} was not read: {str(error).rstrip('.')}.")
        else:
            yield from (replace(file, parts=entry.parts + file.parts) for file in inside)


def _cells(path: str, data: bytes) -> tuple[Cell, ...]:
    if path.lower().endswith(".py"):
        cells = [Cell(path, data.decode("utf-8-sig", errors="replace"))]
        if "\0" in cells[0].text:
            raise InputError("it is not UTF-8 text. Save it as UTF-8")
    else:
        try:
            cells = [
                # Jupyter runs a cell that is indented as a whole.
                Cell(f"{path}, cell {number}", textwrap.dedent("".join(cell["source"])))
                for number, cell in enumerate(json.loads(data)["cells"], start=1)
                if cell["cell_type"] == "code"
            ]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise InputError("it is not a whole notebook. Save it again from Jupyter") from None
    return tuple(Cell(label, re.sub(r"\r\n?", "\n", text)) for label, text in cells if text)
